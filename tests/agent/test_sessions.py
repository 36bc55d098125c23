import asyncio

import pytest

from tests.scripts import Answer, both_formats, prompt, scripted
from thinkact import Agent, InputError, ScriptedModel, ThinkactError, tool
from thinkact.core import limits


@tool(approval=True)
def refund(amount: int) -> str:
    """Refund the customer."""
    return f"Refunded {amount}."


def test_a_session_goes_on_from_any_agent_and_belongs_to_its_owner(tmp_path):
    def turn(question, **names):
        agent = scripted([Answer("noted")], store=tmp_path)
        agent.run(question, **names)
        return [word for word in ("red", "blue", "lime") if f"my {word}" in prompt(agent.model.requests[0])]

    turn("my red", owner="alice", session="chat")
    assert turn("my blue", owner="bob", session="chat") == ["blue"]
    assert turn("my lime", owner="alice", session="chat") == ["red", "lime"]
    assert (
        turn("?", owner="alice", session="other") == turn("?", session="chat") == turn("?", owner="bob") == []
    )
    with pytest.raises(InputError, match="either"):
        turn("?", after="last", session="chat")


@both_formats
@pytest.mark.parametrize(("decision", "ending"), [(True, "Refunded 5."), (False, "denied this call")])
def test_a_turn_is_told_of_a_waiting_call_and_later_ones_of_its_ending(format, decision, ending):
    moves = [("refund", {"amount": 5}), *map(Answer, ["Soon.", "Still.", "Settled.", "It is.", "Bye."])]
    agent = scripted(moves, format, [refund])
    paused = agent.run("Refund me.", session="s")
    between = [agent.run("Is it done?", session="s") for _ in range(2)]
    assert all("waits for a person's approval" in prompt(request) for request in agent.model.requests[1:])
    agent.resume(paused.id, decision=decision)
    later = [agent.run(question, session="s") for question in ("And now?", "Thanks.")]
    for seen in map(prompt, agent.model.requests[-2:]):
        assert "waits for" not in seen and seen.index(ending) < seen.index("Settled.") < seen.index("Soon.")
    assert [agent.replay(result.id) for result in (*between, *later)] == [*between, *later]


def test_a_deleted_turn_that_waited_is_not_read_again():
    agent = scripted([("refund", {"amount": 5}), Answer("a"), Answer("b")], tools=[refund])
    paused = agent.run("My secret.", session="s")
    agent.run("Hello?", session="s")
    agent.delete(paused.id)
    agent.run("And?", session="s")
    assert "secret" not in prompt(agent.model.requests[-1]) and "Hello?" in prompt(agent.model.requests[-1])


def test_turns_sent_together_take_turns(tmp_path, monkeypatch):
    async def reply(request):
        await asyncio.sleep(0.02)
        return f"Answer: {prompt(request).count('Question:')}"

    async def together():
        agents = [Agent(ScriptedModel(reply), store=tmp_path) for _ in range(4)]
        return await asyncio.gather(*(agent.arun("?", session="s") for agent in agents))

    assert sorted(result.answer for result in asyncio.run(together())) == ["1", "2", "3", "4"]
    monkeypatch.setattr(limits, "TURN_WAIT_SECONDS", 0)
    agent = Agent(ScriptedModel(reply), store=tmp_path)
    with agent.store.lock_session(None, "s"), pytest.raises(ThinkactError, match="middle of a turn"):
        agent.run("?", session="s")

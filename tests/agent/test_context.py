import functools
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from tests.command import thinkact
from tests.scripts import Answer, both_formats, calls, prompt, scripted
from thinkact import Agent, Context, InputError, ScriptedModel, ThinkactError, tool


@tool(approval=True)
def refund(ctx: Context[list], amount: int) -> str:
    """Refund the customer."""
    ctx.deps.append((ctx.owner, amount, ctx.call_key))
    return "Refunded."


REFUND = [("refund", {"amount": 5}), Answer("done")]


@both_formats
def test_a_tool_gets_its_context_and_the_model_and_store_do_not(format, tmp_path):
    shop = ["a-secret-connection"]
    agent = scripted(REFUND, format, [refund], store=tmp_path, instructions=lambda ctx: f"Help {ctx.owner}.")
    paused = agent.run("?", deps=shop, owner="alice")
    result = agent.resume(paused.id, decision=True, deps=shop, owner="alice")
    assert (shop[1:], result.owner) == ([("alice", 5, f"{paused.id}:react/1/0")], "alice")
    assert all("Help alice." in prompt(r) and "ctx" not in repr(r) for r in agent.model.requests)
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.glob("*.sqlite*") if file.is_file())
    assert agent.replay(paused.id, owner="alice") == result


def last(word: str, ctx: Context): ...
def keyword(word: str, *, ctx: "Context[OnlyForMypy]"): ...  # noqa: F821
def starred(ctx: Context | None, *word: str): ...
async def open_ended(ctx: "Context[dict[str, int]] | None" = None, word: str = "", **more): ...


@pytest.mark.parametrize("shape", [last, keyword, starred, open_ended])
def test_the_context_may_stand_anywhere_and_the_model_cannot_give_it(shape):
    @functools.wraps(shape)
    def look(*args, **named):
        return [value.deps for value in (*args, *named.values()) if isinstance(value, Context)]

    name = shape.__name__
    moves = [(name, {"word": "x"}), (name, {"word": "x", "ctx": {"deps": 0}}), Answer("done")]
    agent = scripted(moves, "native", [look])
    given, forged = calls(agent.run("?", deps=7))
    assert (given.observation, "Leave it out" in forged.error) == ("[7]", True)
    assert list(agent.model.requests[0].tools[0].parameters["properties"]) == ["word"]


def test_a_nested_agent_has_the_callers_context():
    async def instructions(ctx):
        return f"Serve {ctx.owner}."

    clerk, shop = scripted(REFUND, tools=[refund], instructions=instructions), []
    agent = scripted([("ask_agent", {"question": "?"}), Answer("ok")], tools=[clerk], approve=lambda _: True)
    run = agent.run("?", deps=shop, owner="bob").id
    assert shop == [("bob", 5, f"{run}:react/1/0/agent/react/1/0")]
    assert "Serve bob." in prompt(clerk.model.requests[0])


def test_a_call_keeps_its_key_however_often_it_is_repeated_in_doubt():
    keys = []

    @tool(timeout=0.05)
    def pay(ctx: Context, amount: int):
        keys.append(ctx.call_key)
        if len(keys) < 3:
            threading.Event().wait()

    same, other = ("pay", {"amount": 1}), ("pay", {"amount": 2})
    agent = scripted([same, Answer("unsure"), same, Answer("unsure"), same, other, Answer("ok")], tools=[pay])
    agent.run("Pay.", session="s")
    for _ in range(2):
        result = agent.resume(agent.run("Again.", session="s").id, decision=True)
    assert (result.answer, len(keys), len(set(keys[:3])), len(set(keys))) == ("ok", 4, 1, 2)


@pytest.mark.parametrize("stranger", ["bob", "Alice", None])
def test_anothers_run_is_as_if_it_did_not_exist(stranger, tmp_path):
    agent, shop = scripted(REFUND, tools=[refund]), []
    run = agent.run("?", owner="alice").id
    tries = [
        lambda id: agent.resume(id, decision=True, deps=shop, owner=stranger),
        lambda id: list(agent.stream_resume(id, position=0, owner=stranger)),
        lambda id: list(agent.follow(id, owner=stranger)),
        lambda id: agent.decide(id, True, owner=stranger),
        lambda id: agent.fork(id, step=1, owner=stranger),
        lambda id: agent.run("And?", after=id, owner=stranger),
        lambda id: agent.replay(id, owner=stranger),
        lambda id: agent.export(id, tmp_path / "run.json", owner=stranger),
        lambda id: agent.delete(id, owner=stranger),
        lambda id: agent.runs(before=id, owner=stranger),
    ]
    for attempt in tries:
        messages = set()
        for id in (run, run[:6], "last", "no-such-run"):
            with pytest.raises(ThinkactError) as refusal:
                attempt(id)
            messages.add(str(refusal.value).replace(id, "ID"))
        assert len(messages) == 1
    assert (agent.runs(owner=stranger), shop) == ([], [])
    assert agent.resume("last", decision=True, deps=shop, owner="alice").answer == "done"


def test_runs_are_listed_and_deleted_by_owner():
    agent = Agent(
        ScriptedModel(lambda r: "Action: refund[1]" if "Pay" in prompt(r) else "Answer: 1"), tools=[refund]
    )
    ids = [
        agent.run(q, owner=o, session=s).id
        for q, o, s in (("A", "al", "x"), ("Pay", "al", "y"), ("B", "bo", "x"))
    ]
    fork, nobodys = agent.fork(ids[0], step=1, owner="al").id, agent.run("C").id

    def listed(**filters):
        return [result.id for result in agent.runs(**filters)]

    assert (listed(owner="al"), listed(), listed(owner="al", session="x")) == (
        [fork, ids[1], ids[0]],
        [nobodys],
        ids[:1],
    )
    assert listed(owner="al", limit=1, before=fork) == [ids[1]]
    assert agent.runs(owner="al", stop_reason="paused")[0].pending[0].tool == "refund"
    with pytest.raises(InputError, match="Name the runs"):
        agent.delete()
    assert (agent.delete(owner="al", session="x"), agent.delete(owner="al"), agent.delete(owner="al")) == (
        1,
        2,
        0,
    )
    assert [record.id for record in agent.store.records()] == [nobodys, ids[2]]


@pytest.mark.parametrize("name", ["", " ", 42, "x" * 257])
@pytest.mark.parametrize("argument", ["owner", "session"])
def test_a_name_that_is_no_name_is_refused(argument, name):
    with pytest.raises(InputError, match=argument):
        scripted([]).run("?", **{argument: name})


def test_the_command_line_sees_every_run():
    run = scripted([Answer("42")], tools=[], store=True).run("?", owner="alice").id
    assert thinkact("replay", run[:6]).stdout == "42\n"


def test_mypy_knows_the_answers_type(tmp_path):
    (tmp_path / "app.py").write_text(
        "from typing import assert_type\n"
        "from thinkact import Agent, Context\n"
        "class Moon: ...\n"
        "assert_type(Agent(output=Moon).run('?').answer, Moon | None)\n"
        "assert_type(Agent(output=list[int]).runs()[0].answer, list[int] | None)\n"
        "assert_type(Agent(output=int).resume('x').answer, int | None)\n"
        "def look(ctx: Context[Moon]) -> Moon:\n    return ctx.deps\n"
    )
    # From the project's folder, whose cache `make lint` has filled.
    done = subprocess.run([sys.executable, "-m", "mypy", tmp_path / "app.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_killed_run_is_listed_as_paused_and_a_live_one_as_running():
    agent = scripted(REFUND, tools=[refund])
    paused = agent.store.record(agent.run("?", owner="al").id)
    for name in ("killed", "live"):
        agent.store.create(replace(paused, id=name, created=time.time(), summary={}))
    with agent.store.lock_run("live"):
        assert [run.stop_reason for run in agent.runs(owner="al")] == ["running", "paused", "paused"]
        assert [run.id for run in agent.runs(owner="al", stop_reason="paused")] == ["killed", paused.id]
        assert [run.id for run in agent.runs(owner="al", stop_reason="running")] == ["live"]

import asyncio
import threading
from collections import Counter

import pytest

from tests.scripts import Answer, both_formats, calls, scripted
from tests.store.every_kind import Corridor
from thinkact import Agent, Decision, InputError, Library, Reply, Retry, ScriptedModel, Stop, events, tool
from thinkact.agent.files import ClientTurn
from thinkact.core.errors import HookFailed
from thinkact.strategies import Outcome

CARD = "4111222233334444"


def masked(text):
    return text.replace(CARD, "[card]")


class Mask:
    def before_run(self, ctx, question):
        return masked(question)

    async def before_tool(self, ctx, call):
        return {name: masked(value) for name, value in call.args.items()}

    def after_tool(self, ctx, call, output):
        return masked(output)

    async def check_answer(self, ctx, answer):
        return masked(answer)


def hook(name, function):
    function.__name__ = name
    return function


def raising(name, error):
    def refuse(*_):
        raise error

    return hook(name, refuse)


def look(what: str) -> str:
    """Look something up."""
    if what == "fault":
        raise ValueError(f"No card {CARD}.")
    return f"It is {CARD}." if what == "card" else f"Saw {what}."


@both_formats
def test_what_hooks_redact_goes_nowhere(format, traces, tmp_path):
    said = Reply(f"Thought: It is {CARD}.\nAnswer: Yours is {CARD}.", reasoning=CARD, state={"signed": CARD})
    moves = [*(("look", {"what": what}) for what in ("card", "fault", f"my {CARD}")), said]
    result, everything = traces(
        scripted(moves, format, [look], hooks=[Mask()], store=tmp_path), f"Is {CARD} mine?"
    )
    assert CARD not in everything
    assert (result.question, result.answer) == ("Is [card] mine?", "Yours is [card].")
    observations = [call.observation for call in calls(result)]
    assert observations == ["It is [card].", "ValueError: No card [card].", "Saw my [card]."]


def test_an_answer_without_its_label_is_redacted_too(traces, tmp_path):
    result, everything = traces(
        scripted([f"It is {CARD}.", f"It is {CARD}!"], hooks=[Mask()], store=tmp_path)
    )
    assert (result.answer, CARD in everything) == ("It is [card]!", False)


def test_a_nested_agent_passes_its_callers_hooks_once(traces, tmp_path):
    tag = hook("after_tool", lambda ctx, call, output: f"<{call.tool}>{masked(output)}")
    clerk = scripted([("look", {"what": "card"}), Answer(CARD)], tools=[look])
    agent = scripted(
        [("ask_agent", {"question": "?"}), Answer("ok")], tools=[clerk], hooks=[tag], store=tmp_path
    )
    result, everything = traces(agent)
    [call] = calls(result)
    assert (call.observation, call.steps[0].calls[0].observation) == (
        "<ask_agent>[card]",
        "<look>It is [card].",
    )
    assert CARD not in everything + repr(clerk.model.requests)


def test_redacted_passages_still_bear_out_an_answer(traces, tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    (docs := tmp_path / "docs").mkdir()
    (docs / "refunds.md").write_text(f"# Refunds\n\nCard {CARD} is refunded within 14 days.")
    signed = hook("check_answer", lambda ctx, answer: f"{answer} Call Acme on 555 0100.")
    moves = [("search", {"query": "refunded"}), Answer("Within 14 days.")]
    result, everything = traces(
        scripted(moves, tools=[Library(docs)], hooks=[Mask(), signed], store=tmp_path)
    )
    assert (result.answer, CARD in everything) == ("Within 14 days. Call Acme on 555 0100.", False)
    assert "14 days" in result.citations[0].quote and "refunds.md" in result.citations[0].source


def test_a_late_result_is_redacted():
    gate, kept = threading.Event(), threading.Event()

    @tool(timeout=0.05)
    def slow():
        gate.wait(20)
        return CARD

    agent = scripted([("slow", {}), Answer("unsure")], tools=[slow], hooks=[Mask()])
    agent.run("?")
    gate.set()
    for _ in range(500):
        if late := calls(agent.runs()[0])[0].late:
            break
        kept.wait(0.01)
    assert late == "[card]"


@both_formats
@pytest.mark.parametrize("name", ["before_run", "before_tool", "after_tool", "check_answer"])
def test_stop_ends_the_run_and_keeps_its_cause_out(format, name, traces, tmp_path):
    def carry(place):
        return CARD if name == place else "x"

    ran = []

    def send(text: str):
        ran.append(text)
        return carry("after_tool")

    moves = [("send", {"text": carry("before_tool")}), Answer(carry("check_answer"))]
    agent = scripted(moves, format, [send], hooks=[raising(name, Stop("Not allowed."))], store=tmp_path)
    result, everything = traces(agent, carry("before_run"))
    assert (result.stop_reason, result.answer, result.error) == ("stopped", None, "Not allowed.")
    assert (CARD in everything, bool(ran)) == (False, not name.startswith("before"))
    assert agent.resume(result.id) == result


@both_formats
def test_retry_sends_a_call_an_output_and_an_answer_back(format):
    class Picky:
        def before_tool(self, ctx, call):
            if call.args["what"] == "a":
                raise Retry("Not a.")

        def after_tool(self, ctx, call, output):
            if output == "Saw b.":
                raise Retry("Not b.")

        def check_answer(self, ctx, answer):
            if answer == "rude":
                raise Retry("Be kind.")

    moves = [*(("look", {"what": what}) for what in "abc"), Answer("rude"), Answer("kind")]
    agent = scripted(moves, format, [look], hooks=[Picky()])
    seen = list(agent.stream("?"))
    result = seen[-1].result
    assert [(call.observation, bool(call.error)) for call in calls(result)] == [
        ("Not a.", True),
        ("Not b.", True),
        ("Saw c.", False),
    ]
    assert (result.answer, agent.model.requests[-1].messages[-1].text) == ("kind", "Be kind.")
    assert "rude" not in repr(seen) and [e for e in seen if isinstance(e, events.Delta)][-1].text.endswith(
        "kind"
    )
    assert scripted([], format, [look], store=agent.store).replay(result.id) == result


def test_retries_run_out():
    result = scripted([Answer("no")] * 9, hooks=[raising("check_answer", Retry("Again."))]).run("?")
    assert (result.stop_reason, result.answer, "Again." in result.error) == ("stopped", None, True)


@both_formats
@pytest.mark.parametrize(
    ("decision", "paid", "times"), [(True, 100, 1), (Decision(True, {"amount": 500}), 100, 2)]
)
def test_a_resumed_run_asks_no_hook_twice_but_a_persons_arguments_are_checked(format, decision, paid, times):
    asked, keys = Counter(), set()

    class Cap:
        def before_run(self, ctx, question):
            asked["run"] += 1

        def before_tool(self, ctx, call):
            asked[call.tool] += 1
            keys.add(ctx.call_key)
            return {"amount": min(call.args["amount"], ctx.deps)} if call.tool == "pay" else None

        def after_tool(self, ctx, call, output):
            asked["output"] += 1
            keys.add(ctx.call_key)

        def check_answer(self, ctx, answer):
            asked["answer"] += 1

    @tool(approval=True)
    def pay(amount: int) -> str:
        return f"Paid {amount}."

    moves = [("look", {"what": "a"}), ("pay", {"amount": "900"}), Answer("done")]
    agent = scripted(moves, format, [look, pay], hooks=[Cap()])
    paused = agent.run("?", deps=100)
    assert agent.resume(paused.id, deps=100).pending[0].args == {"amount": 100}
    result = agent.resume(paused.id, decision=decision, deps=100)
    assert calls(result)[1].observation.endswith(f"Paid {paid}.") and agent.replay(result.id) == result
    assert (asked, len(keys)) == ({"run": 1, "look": 1, "pay": times, "output": 2, "answer": 1}, 2)


def test_a_broken_hook_lets_nothing_through(traces, tmp_path, caplog):
    def agent(name, moves):
        return scripted(moves, tools=[look], hooks=[raising(name, KeyError(CARD))], store=tmp_path)

    with pytest.raises(HookFailed, match="KeyError"):
        agent("before_run", []).run(CARD)
    result, everything = traces(agent("after_tool", [("look", {"what": "card"}), Answer("none")]))
    assert "has run, but its output is withheld" in calls(result)[0].error and CARD not in everything
    result, everything = traces(agent("check_answer", [Answer(CARD)]))
    assert (result.stop_reason, CARD in everything, "KeyError" in caplog.text) == ("failed", False, True)
    assert (
        scripted([Answer(CARD)], tools=[look], hooks=[Mask()], store=tmp_path).resume("last").answer
        == "[card]"
    )


@pytest.mark.parametrize(
    ("name", "returned"), [("check_answer", False), ("before_tool", "x"), ("before_tool", {})]
)
def test_a_hook_that_returns_the_wrong_thing_is_named(name, returned):
    moves = [("look", {"what": "a"}), Answer("a")]
    result = scripted(moves, tools=[look], hooks=[hook(name, lambda *_: returned)]).run("?")
    assert result.stop_reason == "failed" and "cannot be used" in result.error


def test_what_is_no_hook_is_refused():
    for wrong, cause in ((Mask, r"Write Mask\(\)"), (print, "no hook")):
        with pytest.raises(InputError, match=cause):
            scripted([], hooks=[wrong])
    with pytest.raises(InputError, match="world"):
        scripted([], hooks=[Mask()]).run("", world=Corridor())


def test_a_tool_may_retry_or_stop_too():
    def send(text: str):
        raise Stop("Enough.") if text == "b" else Retry("Try b.")

    result = scripted([("send", {"text": "a"}), ("send", {"text": "b"})], tools=[send]).run("?")
    assert (calls(result)[0].observation, result.stop_reason, result.error) == (
        "Try b.",
        "stopped",
        "Enough.",
    )


def test_an_answer_that_a_strategy_makes_up_is_checked():
    async def own(run, task):
        return Outcome(f"It is {CARD}.")

    agent = Agent(ScriptedModel([]), strategy=own, hooks=[Mask()])
    assert agent.replay(agent.run("?").id).answer == "It is [card]."


def test_text_streams_as_it_is_written_unless_a_hook_may_change_it():
    def deltas(format, name):
        model = ScriptedModel([])

        async def complete(request, on_delta=None):
            for piece in ("Answer: ", "4") if on_delta else ():
                on_delta(piece)
            return Reply("Answer: 4")

        model.complete = complete
        agent = Agent(model, format=format, hooks=[hook(name, lambda *_: None)])
        return [event.text for event in agent.stream("?") if isinstance(event, events.Delta)]

    assert deltas("text", "after_tool") == deltas("native", "before_tool") == ["Answer: ", "4"]
    assert deltas("native", "check_answer") == deltas("text", "before_tool") == ["Answer: 4"]


def test_a_tools_hidden_causes_and_its_reason_to_stop_are_redacted(traces, tmp_path):
    def send(text: str):
        raise Stop(f"Not {CARD}.") if text == "b" else ValueError("No.") from KeyError(CARD)

    moves = [("send", {"text": "a"}), ("send", {"text": "b"})]
    result, everything = traces(scripted(moves, tools=[send], hooks=[Mask()], store=tmp_path))
    assert (result.error, CARD in everything) == ("Not [card].", False)


def test_earlier_questions_that_a_client_sends_again_are_redacted():
    agent = scripted([Answer("ok")], hooks=[Mask()])
    asyncio.run(agent.arun("And?", _client_turns=[ClientTurn(f"Mine is {CARD}.", "Noted.")]))
    assert "Mine is [card]." in repr(agent.model.requests) and CARD not in repr(agent.store.records())

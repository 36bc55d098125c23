import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripts import Answer, both_formats, calls, get_planet_mass, in_format, mass, prompt, scripted
from tests.store.every_kind import Corridor
from thinkact import (
    Agent,
    Budget,
    Decision,
    Diverged,
    InputError,
    ModelError,
    Retry,
    ScriptedModel,
    events,
    tool,
)
from thinkact.store import Store
from thinkact.strategies import react

FIXTURES = Path(__file__).parents[1] / "fixtures"
REFUND = ("refund", {"amount": 5})


@pytest.fixture
def store():
    return Store()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def version(paid):
    def make(doc="Refund.", approval=True, renamed=False):
        def refund(amount: int):
            paid.append(amount)
            return "Refunded."

        def in_cents(cents: int):
            return refund(cents)

        function = in_cents if renamed else refund
        function.__doc__ = doc
        return tool(name="refund", approval=approval)(function)

    return make


@both_formats
def test_a_paused_run_goes_on_with_the_new_prompt_and_tools(format, store, version, paid):
    old = scripted(
        [mass("Mars"), REFUND], format, [get_planet_mass, version()], instructions="Be kind.", store=store
    )
    paused = old.run("?")
    recorded = store.entries(paused.id)

    def thank(name: str):
        """Say thanks."""
        return f"Thanks, {name}."

    moves = [("thank", {"name": "Al"}), Answer("done")]
    new = scripted(moves, format, [thank, version("Give money back.")], instructions="Be terse.", store=store)
    seen = list(new.stream_resume(paused.id, decision=True))
    result, asked = seen[-1].result, repr(new.model.requests[0])
    assert [call.observation for call in calls(result)] == ["6.417e+23", "Refunded.", "Thanks, Al."]
    assert (
        all(text in asked for text in ("Be terse.", "Give money back.", "6.417e+23"))
        and "Be kind." not in asked
    )
    assert (store.entries(paused.id)[: len(recorded)], paid) == (recorded, [5])
    [change] = [entry.result for entry in store.entries(paused.id) if entry.kind == "settings"]
    assert change["instructions"] == "Be terse."
    assert [event.text for event in seen if isinstance(event, events.Notice)] == [
        "The run goes on after a change of: instructions, tools."
    ]
    assert new.replay(paused.id) == result
    with pytest.raises(Diverged, match="step 3"):
        old.replay(paused.id)


def test_an_agent_that_has_not_changed_records_no_change(store, version):
    options = {
        "examples": "Question: a\nAction: refund[1]\nObservation: ok\nAnswer: b",
        "budget": Budget(steps=9),
    }
    paused = scripted([REFUND], tools=[version()], store=store, **options).run("?")
    scripted([Answer("done")], tools=[version()], store=store, **options).resume(paused.id, decision=True)
    assert "settings" not in [entry.kind for entry in store.entries(paused.id)]


@both_formats
@pytest.mark.parametrize("decided_before", [False, True])
@pytest.mark.parametrize(("gone", "reason"), [(False, "cents"), (True, "no longer a tool refund")])
def test_a_call_that_no_longer_fits_stays_paused(format, decided_before, gone, reason, store, version, paid):
    old = scripted([REFUND, Answer("done")], format, [version()], store=store)
    run = old.run("?").id
    if decided_before:
        old.decide(run, True)
    new = scripted([], format, [] if gone else [version(renamed=True)], store=store)
    for decision in (None, True):
        result = new.resume(run, decision=decision)
        [waiting] = result.pending
        assert (result.stop_reason, paid, reason in result.error) == ("paused", [], True)
        assert reason in waiting.problem and new.runs()[0].pending == [waiting]
    assert old.resume(run).pending[0].problem == ""  # the deploy is rolled back
    assert (old.resume(run, decision=True).answer, paid, old.replay(run).answer) == ("done", [5], "done")


@pytest.mark.parametrize(("decision", "expected"), [(Decision(True, {"cents": 500}), [500]), (False, [])])
def test_a_call_that_no_longer_fits_can_be_mended_or_denied(decision, expected, store, version, paid):
    run = scripted([REFUND], tools=[version()], store=store).run("?").id
    new = scripted([Answer("done")], tools=[version(renamed=True)], store=store)
    assert (new.resume(run, decision=decision).answer, paid, new.replay(run).answer) == (
        "done",
        expected,
        "done",
    )


def test_a_call_in_doubt_that_no_longer_fits_stays_in_doubt(store, version, paid):
    class Crash(BaseException):
        pass

    def refund(amount: int):
        raise Crash

    with pytest.raises(Crash):
        scripted([REFUND], tools=[refund], store=store).run("?")
    new = scripted([Answer("unsure")], tools=[version(approval=False, renamed=True)], store=store)
    new.resume("last")
    [waiting] = new.resume("last", decision=True).pending
    assert (waiting.reason, "cents" in waiting.problem, paid) == ("doubt", True, [])
    assert "may have taken effect" in calls(new.resume("last", decision=False))[0].error


def test_dropping_approval_frees_no_waiting_call_and_a_replay_notices(store, version, paid):
    old = scripted([REFUND, Answer("done"), REFUND], tools=[version()], store=store, approve=None)
    done, waiting = old.resume(old.run("?").id, decision=True).id, old.run("?").id
    careless = scripted([Answer("ok")], tools=[version(approval=False)], store=store)
    for run in (done, waiting):
        with pytest.raises(Diverged, match=r"step 1 (?s:.*)\+refund: approval=False"):
            careless.replay(run)
    assert (careless.resume(waiting).stop_reason, paid) == ("paused", [5])
    assert careless.replay(careless.resume(waiting, decision=True).id).answer == "ok"


def test_a_replay_notices_a_dropped_approval_in_a_released_run():
    def pay(amount: int) -> str:
        """Pay."""

    with pytest.raises(Diverged, match="approval=False"):
        scripted([], "native", [pay]).replay(FIXTURES / "kinds-1" / "approved.json")


def test_new_limits_types_formats_and_hooks_apply_from_there(store, version, paid):
    def before_tool(ctx, call):
        if call.tool == "refund":
            raise Retry("No more refunds.")

    tools = [get_planet_mass, version()]
    run = scripted([mass("Mars"), REFUND], tools=tools, max_steps=2, store=store).run("?").id
    moves = [mass("Earth"), Answer("seven"), Answer("7")]
    new = scripted(
        moves, "native", tools, max_steps=9, max_observation=3, output=int, hooks=[before_tool], store=store
    )
    result = new.resume(run, decision=True)
    assert [call.observation[:9] for call in calls(result)] == ["6.417e+23", "No \n[Clip", "5.9\n[Clip"]
    assert (result.answer, result.stop_reason, paid, new.replay(run)) == (7, "answered", [], result)
    assert [message.role for message in new.model.requests[0].messages].count("tool") == 2


def test_a_lower_step_limit_ends_the_run_at_its_next_step(store, version):
    tools = [get_planet_mass, version()]
    run = scripted([mass("Mars"), mass("Earth"), REFUND], tools=tools, store=store).run("?").id
    result = scripted([Answer("so")], tools=tools, max_steps=1, store=store).resume(run, decision=True)
    assert (result.stop_reason, len(calls(result)), result.answer) == ("max_steps", 3, "so")


def test_clipped_output_can_be_read_after_a_change(store, version):
    def page():
        return "a" * 500 + " needle"

    old = scripted([("page", {}), REFUND], tools=[page, version()], max_observation=300, store=store)
    new = scripted([("read_more", {"keyword": "needle"}), Answer("x")], tools=[version("New.")], store=store)
    assert "needle" in calls(new.resume(old.run("?").id, decision=True))[2].observation


@both_formats
@pytest.mark.parametrize(("step", "thought"), [(1, None), (2, None), (1, "Think."), (2, "Think.")])
def test_a_fork_goes_on_as_the_new_agent(format, step, thought, store):
    parent = scripted([mass("Mars"), Answer("a")], format, instructions="Be kind.", store=store).run("?")
    new = scripted([Answer("b")], format, [], instructions="Be terse.", store=store)
    child = new.fork(parent.id, step=step, thought=thought)
    assert (child.answer, child.steps[: step - 1], new.replay(child.id)) == (
        "b",
        parent.steps[: step - 1],
        child,
    )
    assert "Be terse." in prompt(new.model.requests[0]) and "Be kind." not in prompt(new.model.requests[0])


def test_a_nested_agent_goes_on_too_or_waits_if_it_is_gone(store, version, paid):
    def agent(inner, moves):
        return scripted(moves, tools=[inner.as_tool("clerk", "Ask.")] if inner else [], store=store)

    ask = [("clerk", {"question": "?"})]
    first, second = (agent(scripted([REFUND], tools=[version()]), ask).run("?").id for _ in range(2))
    unfit = agent(scripted([], tools=[version(renamed=True)]), []).resume(first, decision=True)
    assert "cents" in unfit.pending[0].problem
    clerk = scripted([Answer("paid")], tools=[version("New.")], instructions="Be terse.")
    result = (new := agent(clerk, [Answer("done")])).resume(first, decision=True)
    assert (result.answer, paid, new.replay(first)) == ("done", [5], result)
    assert "Be terse." in prompt(clerk.model.requests[0])
    alone = agent(None, [REFUND, ModelError("down")])
    assert "no longer a tool clerk" in alone.resume(second, decision=True).error
    assert (alone.resume(second, decision=False).pending, paid) == ([], [5])


def test_a_run_in_a_world_goes_on(store):
    run = scripted(["fly"], tools=[], instructions="Walk.", store=store).run("", world=Corridor()).id
    new = scripted(["forward"], tools=[], instructions="Run.", store=store)
    assert new.resume(run, world=Corridor()).details["reward"] == 1
    assert "Go forward." in prompt(new.model.requests[0]) and "Run." in prompt(new.model.requests[0])


def test_a_run_keeps_its_strategy_and_one_that_is_lost_is_not_begun_again(store, version, paid):
    async def own(run, task):
        return await react()(run.child("own"), task)

    async def renamed(run, task):
        return await own(run, task)

    def agent(strategy, *moves):
        return scripted(moves, tools=[version()], strategy=strategy, store=store)

    built_in, custom = agent("react", REFUND).run("?").id, agent(own, REFUND).run("?").id
    assert agent("act", Answer("a")).resume(built_in, decision=True).branch == "react"
    with pytest.raises(Diverged):
        agent("act", REFUND).resume(custom, decision=True)
    assert (agent(renamed, Answer("b")).resume(custom, decision=True).answer, paid) == ("b", [5, 5])


VERSIONS = st.fixed_dictionaries(
    {
        "instructions": st.sampled_from(["A.", "B."]),
        "format": st.sampled_from(["text", "native"]),
        "max_steps": st.sampled_from([2, 5]),
        "max_observation": st.sampled_from([4, 500]),
        "temperature": st.sampled_from([0, 0.5]),
        "tools": st.sampled_from(
            [[], [get_planet_mass], [tool(name="weigh")(get_planet_mass), get_planet_mass]]
        ),
        "moves": st.lists(
            st.sampled_from([mass("Mars"), mass("Earth"), ("read_more", {}), "", Answer("x")]), max_size=3
        ),
    }
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.lists(VERSIONS, min_size=2, max_size=4),
    st.sampled_from(
        ["react", "act", "react-im", "plan-react", "reflexion", "react-cot-sc:2", "cot-sc-react:2"]
    ),
)
def test_any_run_goes_on_through_any_changes_and_replays(versions, strategy):
    store, result, recorded = Store(), None, []
    for options in map(dict, versions):
        model = ScriptedModel([in_format(move, options["format"]) for move in options.pop("moves")])
        agent = Agent(model, strategy=strategy, store=store, **options)
        result = agent.resume(result.id) if result else agent.run("?")
        assert store.entries(result.id)[: len(recorded)] == recorded
        assert all(request.messages[0].text.startswith(options["instructions"]) for request in model.requests)
        assert agent.replay(result.id) == result
        recorded = store.entries(result.id)
        if result.stop_reason != "failed":
            break


def test_a_run_that_the_first_release_paused_goes_on_after_a_change(tmp_path):
    @tool(approval=True)
    def send(text: str, urgent: bool = False) -> str:
        """Send a note."""
        return f"Sent {text}."

    shutil.copy(FIXTURES / "formats-1" / "runs.sqlite", tmp_path)
    agent = scripted([Answer("Done.")], tools=[send], instructions="Be terse.", store=tmp_path)
    result = agent.resume("waiting", decision=True)
    assert (calls(result)[0].observation, agent.replay("waiting")) == ("Sent hello.", result)
    assert "Send a note." in prompt(agent.model.requests[0])


def test_a_damaged_change_in_a_run_file_is_refused(store, version, tmp_path):
    run = scripted([REFUND], tools=[version()], store=store).run("?").id
    (new := scripted([Answer("done")], tools=[version("New.")], store=store)).resume(run, decision=True)
    new.export(run, file := tmp_path / "run.json")
    content = json.loads(file.read_text())
    [change] = [entry for entry in content["entries"] if entry["kind"] == "settings"]
    assert new.replay(file).answer == "done"
    for damage in ({"tools": 3}, {"instructions": [1]}, {"hooks": None}, {"budget": {"x": 1}}):
        change["result"] = damage
        file.write_text(json.dumps(content))
        with pytest.raises(InputError, match="damaged"):
            new.replay(file)

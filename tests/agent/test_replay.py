import dataclasses
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripts import Answer, both_formats, calls, get_planet_mass, in_format, mass, prompt, scripted
from thinkact import Agent, Diverged, InputError, Reply, ScriptedModel, tool
from thinkact.core.errors import ContextOverflow, ModelError
from thinkact.core.steps import Step
from thinkact.formats.text import TextFormat
from thinkact.results.exchanges import exchanges
from thinkact.store import Store
from thinkact.store.run_file import FORMAT_VERSION

MOVES = [mass("Mars"), mass("Earth"), Answer("Earth")]


@pytest.fixture
def store():
    return Store()


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                *MOVES,
                mass("Pluto"),
                ("no", {}),
                "",
                "prose",
                Reply("Ans", finish="length"),
                ContextOverflow(),
                ModelError(),
            ]
        ),
        max_size=12,
    ),
    st.sampled_from(["text", "native"]),
    st.sampled_from(
        ["react", "act", "react-sparse", "plan-react", "reflexion", "react-cot-sc:2", "cot-sc-react:3"]
    ),
)
def test_any_run_replays_and_records_exactly_what_was_sent(moves, format, strategy):
    agent = scripted(moves, format, strategy=strategy, max_steps=4)
    result = agent.run("?")
    asked = [[message.text for message in request.messages] for request in agent.model.requests]
    assert agent.replay(result.id) == result
    assert len(agent.model.requests) == len(asked)
    for exchange in exchanges(agent.store.entries(result.id)):
        assert [message.get("text", "") for message in exchange["request"]["messages"]] in asked


@pytest.mark.parametrize("strategy", ["react", "plan-react", "reflexion", "react-cot-sc:3", "cot-sc-react:3"])
def test_every_strategy_resumes_after_an_outage_at_any_call(strategy):
    def run(fails_at):
        asked = []

        def reply(request):
            asked.append(request)
            if len(asked) == fails_at:
                return ModelError("down")
            return f"Answer: {request.seed}" if request.temperature else "Action: get_planet_mass[Mars]"

        agent = Agent(ScriptedModel(reply), tools=[get_planet_mass], strategy=strategy, max_steps=2)
        result = agent.run("?")
        assert (result.stop_reason == "failed") == bool(fails_at)
        result = agent.resume(result.id)
        return (
            result.answer,
            [(step.scope, step.thought) for step in result.steps],
            len(asked) - bool(fails_at),
        )

    whole = run(0)
    assert [run(call) for call in range(1, whole[2] + 1)] == [whole] * whole[2]


@tool(name="get_planet_mass")
def reworded(planet: str) -> float:
    """Weigh a world."""


@both_formats
@pytest.mark.parametrize(
    ("change", "step", "shown"),
    [
        ({"instructions": "Be rude."}, 1, "+text: Be rude."),
        ({"instructions": None}, 1, "-text: Be kind."),
        ({"tools": [reworded]}, 1, "Weigh a world."),
        ({"strategy": "act"}, 1, "+act/1/model"),
        ({"max_steps": 1}, 2, "no more tools"),
    ],
)
def test_a_change_is_reported_at_its_first_step(format, change, step, shown, store):
    result = scripted(MOVES, format, instructions="Be kind.", store=store).run("?")
    with pytest.raises(Diverged, match=f"step {step} ") as caught:
        scripted([], format, **{"instructions": "Be kind.", "store": store, **change}).replay(result.id)
    assert shown in caught.value.difference


def test_an_exported_run_replays_elsewhere_with_no_model_or_tool(tmp_path):
    agent, file = scripted(MOVES), tmp_path / "run.json"
    result = agent.run("?")
    agent.export(result.id, file)

    def get_planet_mass(planet: str) -> float:
        """Return a planet's mass in kilograms."""
        raise AssertionError

    assert Agent("anthropic:needs-no-key", tools=[get_planet_mass]).replay(file) == result
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="newer"):
        agent.replay(file)


@both_formats
def test_a_fork_keeps_earlier_steps_and_lets_the_model_choose_the_action(format, store):
    parent = scripted(MOVES, format, store=store).run("?")
    before = store.entries(parent.id)
    other = Agent(
        ScriptedModel([in_format(m, format) for m in (mass("Saturn"), Answer("Saturn"))]),
        tools=[get_planet_mass],
        store=store,
    )
    child = other.fork(parent.id, step=2, thought="Saturn is bigger.")
    assert [call.args["planet"] for call in calls(child)] == ["Mars", "Saturn"]
    assert (child.steps[0], child.parent, child.answer) == (parent.steps[0], parent.id, "Saturn")
    assert (child.steps[1].thought, child.steps[1].replaced_thought) == (
        "Saturn is bigger.",
        parent.steps[1].thought,
    )
    assert all("Saturn is bigger." in prompt(r) and "5.972" not in prompt(r) for r in other.model.requests)
    assert store.entries(parent.id) == before
    assert other.replay(child.id) == child


def test_a_fork_can_be_forked_and_needs_no_thought():
    agent = scripted([*MOVES, Answer("a"), Answer("b"), Answer("c")])
    child = agent.fork(agent.run("?").id, step=2, thought="First.")
    assert agent.fork(child.id, step=2, thought="Second.").steps[1].thought == "Second."
    assert [step.answer for step in agent.fork(child.id, step=1).steps] == ["c"]
    with pytest.raises(InputError, match="no step 3"):
        agent.fork(child.id, step=3, thought="x")


@both_formats
def test_a_reviewer_edits_a_thought_before_its_action_runs(format):
    edits = iter(["Weigh Saturn.", None])
    agent = scripted([mass("Mars"), mass("Saturn"), Answer("x")], format, review=lambda thought: next(edits))
    result = agent.run("?")
    assert [(step.thought, step.calls[0].args) for step in result.steps[:1]] == [
        ("Weigh Saturn.", {"planet": "Saturn"})
    ]
    assert dataclasses.replace(agent.replay(result.id)) == result


def test_a_resumed_run_takes_its_recorded_steps_whatever_todays_parser_makes_of_them(store, monkeypatch):
    run = scripted(["prose", mass("Mars"), ModelError("down")], store=store).run("?").id
    monkeypatch.setattr(TextFormat, "read", lambda self, reply, task: Step(answer=reply.text))
    monkeypatch.setattr(TextFormat, "reminder", lambda self, task: "Reworded.")
    result = (later := scripted(["Earth"], store=store)).resume(run)
    assert ([call.observation for call in calls(result)], result.answer) == (["6.417e+23"], "Earth")
    recorded = list(exchanges(store.entries(run)))[-1]["request"]["messages"]
    assert [one["text"] for one in recorded] == [one.text for one in later.model.requests[0].messages]
    assert "Reworded." in recorded[0]["text"]


def test_a_run_that_overflowed_goes_on_with_a_model_that_has_room(store):
    failed = scripted([ContextOverflow("Too long.")], store=store).run("?")
    assert (failed.stop_reason, scripted([Answer("a")], store=store).resume(failed.id).answer) == (
        "failed",
        "a",
    )

import asyncio
import itertools

import pytest

from tests.scripts import Answer, calls, get_planet_mass, mass, prompt, scripted
from thinkact import Agent, Feedback, InputError, Reply, ScriptedModel
from thinkact.strategies import Outcome, cot, fallback, react, reflexion, vote

EXAMPLE = """Question: Is Venus hot?
Thought 1: Look up Venus.
Action 1: Search[Venus]
Observation 1: It is 464 degrees.
Thought 2: That is hot.
Action 2: Finish[yes]"""


@pytest.mark.parametrize(
    ("strategy", "thoughts", "actions"),
    [("standard", False, False), ("cot", True, False), ("act", False, True), ("react", True, True)],
)
def test_each_baseline_is_react_with_parts_removed(strategy, thoughts, actions):
    agent = scripted(["Answer: no"], examples=[EXAMPLE], strategy=strategy)
    assert agent.run("Is Mars hot?").branch == strategy
    sent = prompt(agent.model.requests[0])
    assert "Answer: yes" in sent
    assert ("Look up Venus" in sent, "Thought" in sent) == (thoughts, thoughts)
    assert ("464" in sent, "get_planet_mass" in sent) == (actions, actions)


def voters(answers, others=()):
    """Samples answer from `answers`; calls at temperature 0 follow `others`."""
    answers, others = iter(answers), iter(others)
    return ScriptedModel(lambda request: f"Answer: {next(answers)}" if request.temperature else next(others))


def test_votes_run_at_once_with_their_own_seeds():
    everyone, seeds = asyncio.Barrier(21), []

    async def reply(request):
        seeds.append((request.seed, request.temperature))
        place = await everyone.wait()
        return f"Answer: {['The Nile.', 'nile', 'Amazon'][place % 3]}"

    agent = Agent(ScriptedModel(reply), strategy="cot-sc")
    result = agent.run("Longest river?")
    assert "nile" in result.answer.lower() and result.branch == "cot-sc"
    assert [tally["count"] for tally in result.details["votes"]] == [14, 7]
    assert len(set(seeds)) == 21 and {temperature for _, temperature in seeds} == {0.7}
    assert agent.replay(result.id).answer == result.answer


@pytest.mark.parametrize(
    "answers",
    [
        ("1.5", "-15", "15"),
        ("C++", "C#", "C"),
        ("3/4", "3-4", "34"),
        ("<5", ">5", "5"),
        ("$50", "£50", "€50"),
        ("–500", "±500", "500"),
        ("A-", "A+", "A"),
    ],
)
def test_answers_that_differ_only_in_a_sign_are_different_votes(answers):
    result = Agent(voters([*answers, f"{answers[-1]}."]), strategy="cot-sc:4").run("?")
    assert (result.answer, [camp["count"] for camp in result.details["votes"]]) == (answers[-1], [2, 1, 1])


@pytest.mark.parametrize("strategy", ["cot", "cot-sc:3"])
@pytest.mark.parametrize(
    "reply",
    ["{}\n\n**Answer:** 144", "{} Answer: 144", "Thought: {}\nAnswer: 144", "{}\nFinal Answer: 144\n"],
)
def test_native_cot_asks_for_reasons_and_keeps_them_out_of_the_answer(strategy, reply):
    reasons = (
        "A dozen is 12.\nAction: multiply.\nObservation: 12 times 12 is 144." if reply[0] == "{" else "12²."
    )
    model = ScriptedModel([reply.format(reasons)] * 3)
    result = Agent(model, format="native", strategy=strategy, examples=EXAMPLE).run("A dozen dozen?")
    assert (result.answer, result.steps[0].thought) == ("144", reasons)
    sent = prompt(model.requests[0])
    assert "step by step" in sent and "That is hot.\nAnswer: yes" in sent
    assert "alone" not in sent and "tool call" not in sent


@pytest.mark.parametrize(("answers", "branch"), [("aabc", "cot-sc"), ("abcd", "react")])
def test_cot_sc_falls_back_below_half_the_votes(answers, branch):
    assert Agent(voters(answers, ["Answer: z"]), strategy="cot-sc-react:4").run("?").branch == branch


@pytest.mark.parametrize(
    ("first", "branch"), [("Answer: z", "react"), ("Action: get_planet_mass[Mars]", "cot-sc")]
)
def test_react_falls_back_when_it_has_no_answer_in_time(first, branch):
    model = voters("aaa", [first, "Answer: guess"])
    assert (
        Agent(model, tools=[get_planet_mass], strategy="react-cot-sc:3", max_steps=1).run("?").branch
        == branch
    )


def test_plan_react_plans_first_and_again_when_stuck():
    moves = [
        "Thought: Weigh Mars.",
        mass("Mars"),
        mass("Mars"),
        "Weigh Earth instead.",
        mass("Earth"),
        Answer("ok"),
    ]
    agent = scripted(moves, strategy="plan-react")
    result = agent.run("?")
    assert [step.thought for step in result.steps if "plan" in step.scope.split("/")[1]] == [
        "Weigh Mars.",
        "Weigh Earth instead.",
    ]
    assert result.steps[0].thought == "Weigh Mars." and result.answer == "ok"
    assert "Weigh Earth instead." in prompt(agent.model.requests[-1])
    assert agent.replay(result.id).answer == "ok"


def test_reflexion_reports_its_attempts_and_their_signal():
    strategy = reflexion(judge=lambda question, answer: None if answer == "Saturn" else "too light.")
    agent = scripted([Answer("Mars"), "Thought: Try a giant.", Answer("Saturn")], strategy=strategy)
    assert agent.run("?").details["attempts"] == [
        {"answer": "Mars", "signal": "too light.", "lesson": "Try a giant."},
        {"answer": "Saturn", "signal": None, "lesson": None},
    ]
    assert "Try a giant." in prompt(agent.model.requests[-1])


def test_a_users_strategy_is_journaled():
    rolls = itertools.count()

    async def roll():
        return {"value": next(rolls)}

    async def mine(run, task):
        rolled = await run.effect("roll", {}, roll)
        outcome = await fallback(react(), vote(cot(), 3))(run, task)
        return Outcome(f"{outcome.answer} {rolled['value']}")

    agent = scripted([Answer("Mars")], strategy=mine)
    assert agent.replay(agent.run("?").id).answer == "Mars 0"


class Corridor:
    def __init__(self):
        self.log = []

    def reset(self):
        self.place = 0
        self.log.append("reset")
        return "Reach door 3."

    def step(self, action):
        self.log.append(action)
        self.place += {"forward": 1, "back": -1}[action]
        return Feedback(f"You are at door {self.place}.", done=self.place == 3, reward=float(self.place == 3))


def test_sparse_thoughts_are_steps_that_the_world_never_sees():
    agent, world = (
        scripted(["think: Walk on.", "> forward", "Action: fly", "forward", "Action: forward"]),
        Corridor(),
    )
    result = agent.run("", world=world)
    assert (result.stop_reason, result.details["reward"], len(result.steps)) == ("answered", 1.0, 5)
    assert world.log == ["reset", "forward", "fly", "forward", "forward"]
    assert calls(result)[1].error == "KeyError: 'fly'"
    assert agent.model.requests[1].messages[-1].text == "Observation: OK."
    assert agent.replay(result.id).details["reward"] == 1.0


def test_a_thought_beside_an_action_counts_against_a_worlds_limit():
    result = scripted(["Thought: On.\nAction: forward"] * 3, max_steps=4).run("", world=Corridor())
    assert (result.stop_reason, len(result.steps)) == ("max_steps", 2)


def test_a_world_catches_up_only_when_a_live_action_comes():
    agent = scripted(["forward", "forward"])
    failed = agent.run("", world=Corridor())
    idle, world = Corridor(), Corridor()
    assert (agent.resume(failed.id, world=idle).stop_reason, idle.log) == ("failed", [])
    agent.model = ScriptedModel(["forward"])
    assert agent.resume(failed.id, world=world).details["reward"] == 1.0
    assert world.log == ["reset", "forward", "forward", "forward"]


def test_reflexion_starts_a_world_again():
    moves = ["back", "back", "back", "Thought: Go the other way.", "forward", "forward", "forward"]
    result = scripted(moves, strategy="reflexion", max_steps=3).run("", world=Corridor())
    assert result.details["reward"] == 1.0
    assert "max_steps" in result.details["attempts"][0]["signal"]


def test_strategies_that_cannot_work_are_refused():
    with pytest.raises(InputError, match="cannot work in a world"):
        scripted([], strategy="cot").run("", world=Corridor())
    with pytest.raises(InputError, match="cot-sc-react"):
        scripted([], strategy="cot-sc:0")


@pytest.mark.parametrize(("strategy", "before"), [("plan-react", []), ("reflexion", ["", "", ""])])
def test_a_refused_plan_or_lesson_ends_the_run(strategy, before):
    agent = scripted([*before, Reply("against policy", finish="refusal"), Answer("x")], strategy=strategy)
    result = agent.run("?")
    assert (result.stop_reason, len(agent.model.requests)) == ("refused", len(before) + 1)

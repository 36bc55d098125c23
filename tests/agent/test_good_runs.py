"""Marked and corrected runs, shown as examples."""

import asyncio

import pytest

from tests.scripts import Answer, both_formats, in_format, prompt
from thinkact import Agent, GoodRuns, ScriptedModel
from thinkact.evaluation import Case, evaluate
from thinkact.evaluation.fingerprints import fingerprint

CORRECTION = "Stock is kept by part number, so I look the number up first."


def part_number(name: str) -> str:
    """Return a part's number."""
    return "P-4417"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.sqlite"


def teach(store, question, *, owner=None, mark=False, thought=CORRECTION):
    script = ["Thought: I guess.\nAnswer: 0", "Action: part_number[bolts]", "Answer: It is P-4417."]
    agent = Agent(ScriptedModel(script), tools=[part_number], store=store)
    first = agent.run(question, owner=owner)
    fork = agent.fork(first.id, step=1, thought=None if mark else thought, owner=owner)
    agent.store.mark(fork.id, good=mark)


def learner(store, format="text", tools=(part_number,), limit=3):
    model = ScriptedModel([in_format(Answer("It is P-4417."), format)] * 5)
    return Agent(model, tools=tools, store=store, examples=GoodRuns(limit), format=format)


def shown(agent, question, **options):
    agent.run(question, **options)
    return prompt(agent.model.requests[-1])


@both_formats
def test_a_correction_is_shown_for_a_like_question_after_the_fixed_prompt(store, format):
    agent = learner(store, format)
    assert CORRECTION not in shown(agent, "Which part are nuts?")
    teach(store, "Which part are bolts?")
    result = agent.run("Which part are nuts?")
    before, after = agent.model.requests
    assert CORRECTION in prompt(after) and "I guess" not in prompt(after)
    assert after.messages[: after.shared] == before.messages[: before.shared]
    assert not result.grounded
    assert CORRECTION not in shown(agent, "Who wrote Hamlet?")
    teach(store, "Which part are nuts?", thought="Another way.")
    assert agent.replay(result.id) == result


def test_the_most_alike_come_last_and_a_newer_correction_replaces_an_older(store):
    for question in (
        "Which part are steel bolts?",
        "Which part are pipes?",
        "Which part are red steel nuts?",
    ):
        teach(store, question, mark=True)
    teach(store, "Which part are steel bolts?", thought="The newer way.")
    text = shown(learner(store, limit=2), "Which part are blue steel nuts?")
    assert "pipes" not in text and text.count("steel bolts") == 1
    assert text.index("The newer way.") < text.index("red steel nuts")


@both_formats
def test_a_deleted_good_run_leaves_no_copy_in_the_runs_that_saw_it(store, format):
    teach(store, "How many bolts are in stock?")
    teach(store, "How many nuts are in stock?", thought="Nuts have part numbers too.")
    agent = learner(store, format)
    seen = agent.run("How many bolts and nuts are in stock?")
    (good,) = (one for one in agent.store.records(forked=True) if "bolts" in one.question)
    assert CORRECTION in prompt(agent.model.requests[0])
    agent.delete(good.id)
    assert not any(CORRECTION.encode() in f.read_bytes() for f in store.parent.iterdir() if f.is_file())
    assert [one.question for one in agent.store.record(seen.id).settings.learned] == [
        "How many nuts are in stock?"
    ]
    assert agent.replay(seen.id).answer == seen.answer


def test_examples_stay_with_their_owner_and_their_tools(store):
    teach(store, "Which part are bolts?", owner="ada")
    assert CORRECTION in shown(learner(store), "Which part are nuts?", owner="ada")
    assert CORRECTION not in shown(learner(store), "Which part are nuts?", owner="bob")
    assert CORRECTION not in shown(learner(store), "Which part are nuts?")
    assert CORRECTION not in shown(learner(store, tools=()), "Which part are nuts?", owner="ada")


def test_an_evaluated_case_is_never_its_own_example(store):
    teach(store, "Which part are bolts?")
    teach(store, "Which part are nuts?", thought="Another way.")
    evaluate(agent := learner(store), [Case("which part are bolts", "P-4417")])
    text = prompt(agent.model.requests[-1])
    assert "Another way." in text and CORRECTION not in text


def test_an_evaluation_is_not_resumed_once_another_run_is_good(store):
    agent = learner(store)
    before = asyncio.run(fingerprint(agent._config, agent.store))
    teach(store, "Which part are bolts?")
    after = asyncio.run(fingerprint(agent._config, agent.store))
    assert [name for name in after if after[name] != before[name]] == ["good runs"]

import pytest

from tests.training.runs import agent, question, replies, store, stored
from thinkact import InputError
from thinkact.evaluation import Case, evaluate
from thinkact.training import mark
from thinkact.training.collection import Sources, collect


def good():
    return {record.id for record in store().records(good=True)}


def test_many_runs_are_marked_at_once_and_those_of_no_use_are_named():
    fine, twin, unanswered = stored("Peru"), stored("Peru"), stored("Cuba", replies("Cuba")[:1])
    marked = mark(store(), fine[:8], twin, unanswered, fine)
    assert marked.left_out == {"it is a duplicate": [twin], "it has no answer": [unanswered]}
    assert good() == set(marked.runs) == {fine, twin, unanswered}
    assert mark(store(), twin, unanswered, good=False).left_out == {} and good() == {fine}


def test_an_unknown_run_or_another_owners_marks_nothing():
    own = agent(replies("Peru")).run(question("Peru"), owner="ann").id
    for other in ("nothing", stored("Cuba")):
        with pytest.raises(InputError):
            mark(store(), own, other, owner="ann")
    assert not good()


def test_an_evaluations_right_cases_are_marked_and_said_to_be_test_questions():
    cases = [Case(question("Peru"), "Lima"), Case(question("Cuba"), "Santiago")]
    id = evaluate(agent([*replies("Peru"), *replies("Cuba")]), cases, concurrency=1)["id"]
    assert mark(store(), evaluation=id).left_out == {f"its question is in the evaluation {id}": [f"{id}-1"]}
    assert good() == {f"{id}-1"}


def test_the_marked_runs_of_questions_with_no_answers_are_learned_from():
    id = evaluate(agent(replies("Peru")), [Case(question("Peru"))])["id"]
    assert not mark(store(), evaluation=id).runs and not mark(store(), f"{id}-1").left_out
    assert len(collect(store(), Sources(good=True)).runs) == 1

import gzip
import json

import pytest

from tests.training.runs import (
    CAPITALS,
    Door,
    agent,
    capital_chat,
    chat,
    question,
    replies,
    store,
    stored,
    write_chats,
)
from thinkact.benchmarks import Case
from thinkact.benchmarks.splits import published_questions
from thinkact.core.errors import InputError
from thinkact.evaluation import evaluate
from thinkact.training.collection import EvaluationSplits, Sources, collect


def questions(collection):
    return [run.question for run in collection.runs]


def from_rows(tmp_path, *rows, **options):
    return collect(store(), Sources(files=[write_chats(tmp_path / "runs.jsonl", rows)]), **options)


def evaluation_of(countries, split, script=None):
    script = script or [reply for country in countries for reply in replies(country)]
    cases = [Case(question(country), CAPITALS[country]) for country in countries]
    return filed_under(split, evaluate(agent(script), cases, concurrency=1)["id"])


def filed_under(split, id):
    store().write(
        "UPDATE evaluations SET settings = json_set(settings, '$.split', ?) WHERE id = ?", (split, id)
    )
    return id


def test_approved_and_corrected_runs_are_taken_and_others_are_not():
    store().mark(stored("Peru"), good=True)
    stored("Italy")
    agent(["Action: capital[Norway]", "Answer: Oslo"]).fork(
        stored("Norway"), step=1, thought="Ask the atlas."
    )
    collection = collect(store(), Sources(good=True, corrected=True))
    assert questions(collection) == [question("Norway"), question("Peru")]
    assert collection.runs[0].steps[0].thought == "Ask the atlas."


@pytest.mark.parametrize("split", ["train", "own"])
def test_only_the_correct_runs_of_an_evaluation_are_taken(split):
    id = evaluation_of(["Peru", "Italy"], split, [*replies("Peru"), "Answer: Milan"])
    assert questions(collect(store(), Sources(evaluations=[id]))) == [question("Peru")]


def test_an_evaluation_split_is_refused_unless_allowed():
    sources = Sources(evaluations=[evaluation_of(["Peru"], "dev")])
    assert list(collect(store(), sources).dropped) == ["its question is in cases dev"]
    assert questions(collect(store(), sources, allow_evaluation=True)) == [question("Peru")]


def test_a_question_that_the_user_evaluates_on_is_refused_from_any_source(tmp_path):
    evaluation_of(["Peru"], "own")
    reworded = capital_chat("Peru")
    reworded["messages"][0]["content"] = "Question:  what is the capital of PERU"
    assert questions(from_rows(tmp_path, reworded, capital_chat("Cuba"))) == [question("Cuba")]


def test_a_fork_of_an_evaluation_run_in_a_world_is_refused():
    id = filed_under(
        "valid_seen", evaluate(agent(["Action: open door"]), [Case("Get out.", world=Door)])["id"]
    )
    agent(["Action: open door"]).fork(f"{id}-1", step=1, thought="The door.", world=Door())
    assert list(collect(store(), Sources(corrected=True)).dropped) == ["its question is in cases valid_seen"]


def test_every_published_evaluation_question_is_known_and_no_training_question_is(shared):
    splits = EvaluationSplits(store())
    for name, held in published_questions(shared("data")).items():
        assert {splits.split_of(text) for text in held} == {name}
    for name in ("hotpotqa", "more/2wiki"):
        with gzip.open(shared(f"data/{name}/train.json.gz")) as training:
            assert not any(splits.split_of(record["question"]) for record in json.load(training))


def test_duplicates_loops_and_unfinished_runs_are_dropped():
    again = ["Thought: Other words.\nAction: capital[Peru]", "Answer: Lima"]
    twice = [replies("Cuba")[0], *replies("Cuba")]
    ids = [stored("Peru"), stored("Peru", again), stored("Cuba", twice), stored("Mali", replies("Mali")[:1])]
    collection = collect(store(), Sources(ids))
    assert questions(collection) == [question("Peru")]
    assert collection.dropped == {
        "it is a duplicate": [f"run {ids[1]}"],
        "it loops": [f"run {ids[2]}"],
        "it has no answer": [f"run {ids[3]}"],
    }


def test_unreadable_replies_and_calls_that_never_ran_leave_no_trace():
    untidy = stored("Peru", ["Thought: Hmm.", "Thought: Try.\nAction: atlas[Peru]", *replies("Peru")])
    (run,), (tidy,) = (collect(store(), Sources([id])).runs for id in (untidy, stored("Peru")))
    assert run.turns() == tidy.turns()


def test_a_call_that_failed_stays_in_the_run_but_is_not_learned():
    (run,) = collect(store(), Sources([stored("Peru", ["Action: capital[Pero]", *replies("Peru")])])).runs
    assert [turn.learned for turn in run.turns() if turn.message.role == "assistant"] == [False, True, True]


def test_of_several_votes_one_that_gave_the_answer_is_taken():
    votes = ["Thought: A.\nAnswer: Lima", "Thought: B.\nAnswer: Lima", "Thought: C.\nAnswer: Cusco"]
    (run,) = collect(store(), Sources([stored("Peru", votes, strategy="cot-sc:3")])).runs
    assert ([step.answer for step in run.steps], run.tools) == (["Lima"], ())


@pytest.mark.parametrize("world", [False, True])
def test_a_stored_run_is_rendered_as_the_model_saw_it(world):
    script = ["Thought: A door.", "Action: kick door", "Action: open door"] if world else replies("Peru")
    runner = agent(script)
    result = runner.run("Get out.", world=Door()) if world else runner.run(question("Peru"))
    (run,) = collect(store(), Sources([result.id])).runs
    seen = runner.model.requests[-1].messages
    assert tuple(turn.message for turn in run.turns(terse=False)[: len(seen)]) == seen


def test_fireact_is_read_whole(shared):
    collection = collect(store(), Sources(files=[shared("data/trajectories/fireact-hotpotqa.jsonl.gz")]))
    assert len(collection.runs) + sum(map(len, collection.dropped.values())) == 500
    assert set(collection.dropped) <= {"it loops", "it is a duplicate"}
    assert len(collection.runs) > 490
    first = collection.runs[0]
    assert (list(first.steps[0].calls[0].args), first.steps[1].answer) == (["query"], "Badr Hari")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (
            chat("Q?", "Action: finish[no]", "Observation: Episode finished, reward = False"),
            "its answer was wrong",
        ),
        (
            chat("Q?", "Action: search[Peru", "Observation: Lima", "Answer: Lima"),
            "an action that ran cannot be read",
        ),
        (
            chat("Q?", "I will look.", "Observation: Lima", "Answer: Lima"),
            "an action that ran cannot be read",
        ),
        (chat("Q?", "Action: search[Peru]", "Observation: Lima"), "it has no answer"),
        (chat("Q?"), "it has no question or no readable step"),
    ],
)
def test_a_faulty_imported_run_is_dropped_with_its_reason(tmp_path, row, reason):
    assert from_rows(tmp_path, row).dropped == {reason: ["run 1 of runs.jsonl"]}


def test_an_unreadable_imported_reply_goes_with_its_reminder(tmp_path):
    asked, answered = replies("Peru")
    untidy = chat(
        question("Peru"), "Action: capital[Peru", "Close the bracket.", asked, "Observation: Lima", answered
    )
    assert from_rows(tmp_path, untidy).runs == from_rows(tmp_path, capital_chat("Peru")).runs


def test_sharegpt_keys_and_content_parts_are_read(tmp_path):
    messages = capital_chat("Peru")["messages"]
    sharegpt = [
        {"from": {"user": "human", "assistant": "gpt"}[m["role"]], "value": m["content"]} for m in messages
    ]
    parts = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in messages]
    plain = from_rows(tmp_path, {"messages": messages}).runs
    assert (
        from_rows(tmp_path, {"conversations": sharegpt}).runs
        == from_rows(tmp_path, {"messages": parts}).runs
        == plain
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{"messages": []}\n{"messages": [', "line 2"),
        ('{"messages": []}\n{"prompt": "Q"}', "Run 2 of .* is not chat JSONL"),
        ('{"messages": [{"role": "narrator", "content": "Q"}]}', "Run 1 of"),
        ('{"messages": [{"role": "user", "content": 7}]}', "Run 1 of"),
        ("7", "Run 1 of"),
    ],
)
def test_a_file_that_is_not_chat_jsonl_is_refused_by_place(tmp_path, text, message):
    (tmp_path / "runs.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        collect(store(), Sources(files=[tmp_path / "runs.jsonl"]))

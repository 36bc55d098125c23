"""The WorkBench example, against the benchmark's own data and answers."""

import importlib
import json
import tarfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from thinkact import Context, ScriptedModel
from thinkact.core.steps import Call, Step
from thinkact.evaluation import Case, evaluate_benchmark
from thinkact.store import Store, default_path

pytestmark = pytest.mark.heavy
FOLDER = Path(__file__).parents[1] / "examples" / "workbench"


@pytest.fixture(scope="module")
def example(shared, tmp_path_factory):
    with (
        tarfile.open(shared("data/more/workbench/workbench.tar.gz")) as archive,
        pytest.MonkeyPatch.context() as patch,
    ):
        archive.extractall(data := tmp_path_factory.mktemp("workbench"), filter="data")
        patch.setenv("WORKBENCH", str(data))
        patch.syspath_prepend(FOLDER)
        yield importlib.import_module("measure")


def run_of(calls):
    return SimpleNamespace(stop_reason="answered", steps=[Step(calls=tuple(Call(*call) for call in calls))])


def player(rows):
    """Makes each task's own calls, one at a time."""
    wanted = {row["question"]: json.loads(row["calls"]) for row in rows}

    def reply(request):
        calls = wanted[request.messages[1].text]
        made = sum(message.role == "tool" for message in request.messages)
        return [tuple(calls[made])] if calls[made:] else "Done."

    return ScriptedModel(reply)


def test_doing_nothing_is_right_in_124_of_the_690_tasks(example):
    rows = example.tasks.rows()
    assert (len(rows), sum(example.tasks.score(Case("", row=row), run_of([])) for row in rows)) == (690, 124)
    assert len({(row["question"], row["split"]) for row in rows}) == len({row["question"] for row in rows})
    assert Counter(row["split"] for row in rows)["test"] >= 150


def test_the_datas_own_calls_are_right_through_an_agent_with_the_needed_tools(example):
    rows = example.tasks.rows()[1::10]  # one of each template
    found = example.measure(rows, "all", model=player(rows), format="native")
    assert found == {"n": 69, "right": 1, "side effects": 0}


def test_the_scripted_lessons_look_things_up_and_are_marked_only_from_the_training_split(
    example, monkeypatch
):
    lessons, rows = importlib.import_module("lessons"), example.tasks.rows()
    monkeypatch.setattr(example.tasks, "rows", lambda: [*rows[120::10], *rows[129::10]])
    lessons.main()
    store = Store(default_path())
    marked = {record.question for record in store.records(-1, good=True)}
    assert len(marked) > 40 and marked <= {row["question"] for row in rows if row["split"] == "train"}
    search, change, _ = lessons.Lesson(rows[120]).replies(13)
    assert "search_events" in search and "delete_event" in change


def test_a_job_half_done_is_wrong_and_a_side_effect_and_case_counts_only_in_some_fields(example):
    row = next(row for row in example.tasks.rows() if row["calls"].count("delete_event") > 1)
    case, half = Case("", row=row), run_of(json.loads(row["calls"])[:1])
    assert (example.tasks.score(case, half), example.tasks.has_side_effect(case, half)) == (False, True)
    mail = {"recipient": "a@b.c", "subject": "Hi", "body": "One\nTwo"}
    case = Case("", row={"calls": json.dumps([("send_email", mail)])})
    assert example.tasks.score(case, run_of([("send_email", mail | {"body": "ONE\\ntwo"})]))
    assert not example.tasks.score(case, run_of([("send_email", mail | {"subject": "Hi."})]))


def test_the_reading_tools_find_what_the_datas_answers_name(example):
    office, ctx = example.office, Context(None, run_id="reader")
    assert office.search_events(ctx, time_min="2023-12-13")[0]["event_id"] == "00000256"
    assert office.search_emails(ctx, "nadia")[0]["email_id"] == "00000479"
    assert office.search_customers(ctx, "cameron anderson")[0]["customer_id"] == "00000048"
    assert office.search_tasks(ctx, assigned_to_email="kofi", list_name="In Progress") == []
    assert len(office.search_events(ctx, "", "2023-12-01", "2023-12-02")) == 5  # of six
    assert (sum(office.total_visits_count().values()), len(office.find_email_address(""))) == (1000, 20)
    assert len(example.tools_for(" ".join(example.TOOLS))) == 27


def test_the_commands_flags_take_the_example_as_it_stands(example, tmp_path):
    rows = example.tasks.rows()
    (file := tmp_path / "tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    options = {"tools": FOLDER / "office.py", "scorer": f"{FOLDER / 'tasks.py'}:score", "format": "native"}
    [found] = evaluate_benchmark(file, model=player(rows), split="unseen", limit=5, **options)
    assert (found["n"], found["metrics"]) == (5, {"score": 1})

import csv
import json
import os
import subprocess
import threading

import pytest

from tests.command import COMMAND, thinkact
from tests.servers.chat import ChatServer
from tests.servers.standin import Fault, Turn
from thinkact import Agent, InputError, Library, ScriptedModel, evaluation
from thinkact.cli.eval import evaluate
from thinkact.cli.flag_groups import with_groups
from thinkact.evaluation import evaluate_benchmark
from thinkact.evaluation.reports import Gate
from thinkact.evaluation.score_csv import as_text


def asked(body):
    return int(body["messages"][-1]["content"].split()[-1])


def doubler(body):
    return Turn(f"Thought: Easy.\nAnswer: {2 * asked(body)}")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds eight questions, of which two have another answer than the doubler's."""
    rows = (f"Double {n};{2 * n if n % 4 else 99}" for n in range(8))
    (tmp_path / "cases.csv").write_text("\n".join(["Question;Answer", *rows]))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(server, *flags):
    return thinkact("eval", *flags, "--model", server.selector, env=server.environment)


@pytest.mark.heavy
def test_a_killed_table_goes_on_without_repeating_a_finished_case(folder):
    stuck, released = threading.Event(), threading.Event()

    def script(body):
        if len(server.bodies) == 12:
            stuck.set()
            released.wait(60)
        return doubler(body)

    flags = ["cases.csv", "--strategy", "standard,cot", "--concurrency", "1"]
    with ChatServer(script) as server:
        command = [*COMMAND, "eval", *flags, "--model", server.selector]
        with subprocess.Popen(command, env=os.environ | server.environment) as process:
            assert stuck.wait(60)
            process.kill()
        released.set()
        done = run(server, *flags)
    assert [asked(body) for body in server.bodies] == [*range(8), 0, 1, 2, 3, 3, 4, 5, 6, 7]
    assert (done.returncode, "Resuming with 11 finished" in done.stderr) == (0, True)
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert (
        sum(row.startswith(("standard 8 75.0 (40.9 to 92.9)", "cot 8 75.0 (40.9 to 92.9)")) for row in rows)
        == 2
    )
    assert any(row.startswith("cot 8 +0.0 (-19.6 to +19.6)") for row in rows)
    assert "fixed rules" in done.stdout


@pytest.mark.heavy
def test_the_gate_and_the_export_work_on_a_stored_evaluation_too(folder):
    answers = {0: "=HYPERLINK(1)", 4: "\x1b[2J-4"}
    with ChatServer(
        lambda body: Turn(answers[asked(body)]) if asked(body) in answers else doubler(body)
    ) as server:
        passed = run(server, "cases.csv", "--fail-under", "0.75", "--json")
    report = json.loads(passed.stdout)
    assert (passed.returncode, report["n"], report["metrics"]["em"]) == (0, 8, 0.75)
    failed = thinkact("eval", "--report", report["id"], "--fail-under", "f1=80%", "--csv", "out.csv")
    assert (failed.returncode, "f1 is 0.75, which is under 0.8" in failed.stderr) == (1, True)
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["answer"], row["expected"], row["em"]) for row in rows[:2]] == [
        ("'=HYPERLINK(1)", "99", "0.0"),
        ("2", "2", "1.0"),
    ]
    assert "\x1b" not in rows[4]["answer"]
    assert report["id"] in thinkact("eval", "--list").stdout


@pytest.mark.heavy
def test_cases_with_no_reply_are_counted_apart_and_pass_no_gate(folder):
    with ChatServer(
        lambda body: Fault(400, "No such luck.") if asked(body) == 1 else doubler(body)
    ) as server:
        done = run(server, "cases.csv", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["n"], report["outages"], report["metrics"]["em"]) == (3, 7, 1, 5 / 7)
    assert "No such luck" in done.stderr
    assert "only 7 of 8" in Gate("em", 0.1).failure(report)


@pytest.mark.heavy
def test_the_paper_protocol_does_not_count_a_guess_made_after_the_last_step(folder):
    (folder / "dev.json").write_text(
        json.dumps([{"question": "What is it?", "answer": "river", "type": "bridge"}])
    )
    (folder / "pages.txt").write_text("The Loire is a river.")
    flags = ["hotpotqa", "--data", "dev.json", "--docs", "pages.txt", "--max-steps", 1, "--json"]
    with ChatServer([Turn(calls=[("search", {"query": "Loire"})]), Turn("river")] * 2) as server:
        reports = [
            json.loads(run(server, *flags, "--protocol", name).stdout) for name in ("default", "paper")
        ]
    assert [report["metrics"]["em"] for report in reports] == [1, 0]
    assert [tool["function"]["name"] for tool in server.bodies[0]["tools"]] == [
        "search",
        "lookup",
        "read_more",
    ]


@pytest.mark.heavy
def test_a_failed_alfworld_run_is_put_right_by_a_fork_with_only_its_id(folder, shared):
    pytest.importorskip("alfworld")
    import tarfile

    with tarfile.open(shared("data/alfworld/train_games.tar.xz")) as games:
        game = next(member for member in games if "DeskLamp-320/trial_T20190908_082347" in member.name)
        (folder / game.name).parent.mkdir(parents=True)
        (folder / game.name).write_bytes(games.extractfile(game).read())
    actions = [
        "go to shelf 2",
        "look",
        "inventory",
        "look",
        "take alarmclock 1 from shelf 2",
        "use desklamp 1",
    ]
    with ChatServer([Turn(f"Action: {action}") for action in actions]) as server:
        done = run(server, "alfworld", "--data", ".", "--format", "text", "--max-steps", 4, "--json")
        (failure,) = (kind for kind in json.loads(done.stdout)["failures"] if kind["count"])
        flags = ["--step", 2, "--thought", "I should take it.", "--json"]
        fork = thinkact("fork", failure["runs"][0], *flags, env=server.environment, cwd=folder.parent)
    assert failure["kind"] == "step_limit"
    assert json.loads(fork.stdout)["details"]["reward"] == 1


@pytest.mark.heavy
def test_answers_that_lie_among_the_documents_are_noted(folder):
    with ChatServer(lambda body: Turn("Answer: I could not find it.")) as server:
        done = run(server, "cases.csv", "--docs", ".", "--limit", 1)
    assert done.returncode == 0 and "may show the agent the answers" in done.stdout


def test_the_agent_can_neither_search_nor_query_the_answers(folder, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    (folder / "notes.md").write_text("Double means twice as much.")
    (folder / "sizes.csv").write_text("name,size\nDouble,2\n")
    moves = ["Action: search[Double 0]", "Action: sql[SELECT * FROM cases]", "Answer: 0"]
    evaluate_benchmark("cases.csv", model=(model := ScriptedModel(moves)), docs=".", limit=1)
    seen = repr(model.requests[-1].messages)
    assert "twice as much" in seen and "no such table: cases" in seen and "99" not in seen
    with pytest.raises(InputError, match="among the agent's documents or tables"):
        evaluation.evaluate(Agent(model, tools=[Library(".")]), "cases.csv")


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        (None, {}, "Name one of"),
        ("hotpot", {}, "neither a file nor one of the benchmarks"),
        ("cases.csv", {"data": "x"}, "is for a benchmark"),
        ("cases.csv", {"strategy": ["cot", "raect"]}, "Unknown strategy"),
        ("cases.csv", {"strategy": ["all"]}, "name them"),
        ("cases.csv", {"fail_under": ["80"]}, "Write 0.8, 80%"),
        ("cases.csv", {"fail_under": ["success=0.5"]}, "no metric"),
        ("cases.csv", {"offset": 8}, "No cases are left"),
        ("cases.csv", {"csv": "cases.csv"}, "would overwrite"),
        ("cases.csv", {"csv": "nowhere/out.csv"}, "folder that exists"),
        ("hotpotqa", {"data": "dev.json"}, "needs something to search"),
        (None, {"report": ["e123"]}, "no evaluation"),
    ],
)
def test_bad_usage_is_refused_before_any_model_is_loaded(folder, target, flags, message):
    (folder / "dev.json").write_text('[{"question": "Q", "answer": "A"}]')
    flags = {name: folder / value if name in ("csv", "data") else value for name, value in flags.items()}
    with pytest.raises(InputError, match=message):
        with_groups(evaluate)(target=target, model="local:no/such-model", **flags)


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1+1", "-1+1", "@SUM(A1)", "\tx", "  =1", "＝1")),
        *((text, text) for text in ("-4.5", "a = b", "list:\n- one", "")),
        ("x;=1+1", "x;'=1+1"),
    ],
)
def test_text_that_looks_like_a_formula_stays_text(cell, written):
    assert as_text(cell) == written

"""A bug of ours is reported as one. It is not blamed on a file, a model or a user's code, or passed over."""

import os
import sys

import pytest
from pydantic import BaseModel, field_validator

from tests.command import thinkact
from tests.documents.samples import write
from tests.pictures import RED
from tests.planting import plant
from thinkact import Agent, InputError, Library, ScriptedModel, Tables, ThinkactError, calculate, cli
from thinkact.core import bugs
from thinkact.core.errors import Bug
from thinkact.core.pictures import read_picture
from thinkact.evaluation import Case, evaluate
from thinkact.store import open_store

OURS = r"A bug in thinkact raised AttributeError: 'NoneType' object has no attribute 'planted'"


class Count(BaseModel):
    n: int

    @field_validator("n")
    @classmethod
    def as_it_is(cls, n):
        return n


def double(n: int) -> int:
    return 2 * n


def before_tool(context, call):
    return call.args


def run_with(action, **options):
    model = ScriptedModel([f"Action: {action}", 'Answer: {"n": 4}'])
    return Agent(model, **options).run("How many?")


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    return write(tmp_path / "notes", {"a.txt": "There are 4 herons.", "birds.csv": "kind,n\nheron,4\n"})


@pytest.mark.parametrize(
    ("function", "action"),
    [
        ("tools.signature:_read", "double[2]"),
        ("tools.signature:Signature._validate", "double[2]"),
        ("loop.hook_calls:as_json_arguments", "double[2]"),
        ("tools.answer_type:TypedAnswer._dumped", "double[2]"),
        ("tools.calculator:_evaluate", "calculate[2 * 2]"),
        ("documents.search.ranking:Ranker.pieces", "search[herons]"),
        ("documents.tables.tool:_cautions", "sql[SELECT n FROM birds]"),
    ],
)
def test_a_bug_in_a_step_raises_and_is_no_observation(monkeypatch, notes, function, action):
    def run():
        tools = [double, calculate, Library(notes), Tables(notes)]
        return run_with(action, tools=tools, hooks=[before_tool], output=Count)

    assert run().answer == Count(n=4)
    plant(monkeypatch, function)
    with pytest.raises(AttributeError, match="planted"):
        run()


def test_a_run_that_met_a_bug_goes_on_once_it_is_fixed(monkeypatch, notes):
    agent = Agent(ScriptedModel(["Action: search[herons]", "Answer: 4"]), tools=[Library(notes)])
    with monkeypatch.context() as broken, pytest.raises(AttributeError):
        plant(broken, "documents.search.ranking:Ranker.pieces")
        agent.run("How many herons are there?")
    (failed,) = agent.runs(stop_reason="failed")
    result = agent.resume(failed.id)
    assert result.answer == "4" and result.grounded


def test_a_bug_in_reading_a_picture_is_not_its_damage(monkeypatch):
    with pytest.raises(InputError, match="damaged"):
        read_picture(RED[:50], "cut.png")
    plant(monkeypatch, "core.pictures:_acceptable")
    with pytest.raises(AttributeError, match="planted"):
        read_picture(RED, "red.png")


def test_a_changed_api_is_no_damage_either(monkeypatch):
    monkeypatch.setattr("PIL.Image.open", lambda source: None)  # as if `formats` were gone
    with pytest.raises(TypeError, match="formats"):
        read_picture(RED, "red.png")


def test_a_bug_in_one_files_tables_leaves_the_others(monkeypatch, notes):
    write(notes, {"page.xls": "<table><tr><td>a<td>b<tr><td>x<td>1</table>"})
    tables = Tables(notes, warn=(warnings := []).append)
    with monkeypatch.context() as broken:
        plant(broken, "documents.readers.sheets:_web_page")
        assert "4" in run_with("sql[SELECT n FROM birds]", tools=[tables]).steps[0].calls[0].observation
        with pytest.raises(Bug, match=OURS):
            run_with("sql[SELECT 1]", tools=[Tables(notes / "page.xls")])
    assert len(warnings) == 1 and f"notes/page.xls. {OURS}" in warnings[0]
    assert not run_with("sql[SELECT * FROM page]", tools=[tables]).steps[0].calls[0].error


def test_a_bug_in_a_late_release_of_a_lock_is_logged(monkeypatch, home, caplog):
    locks = open_store(False)._locks
    plant(monkeypatch, "store.sql.locks:Locks._release")
    locks._release_at_last("runs", "id", "token")
    assert OURS in caplog.text and "in _release_at_last" in (home / bugs.LOG).read_text()


def test_an_evaluation_says_whose_code_raised(monkeypatch):
    async def careless(run, task):
        return {}["plan"]

    cases = [Case("One?", "1")]
    with pytest.raises(
        ThinkactError, match=r"Case 1 .* careless in .*test_bugs.py raised KeyError"
    ) as theirs:
        evaluate(Agent(ScriptedModel([]), strategy=careless), cases)
    assert not isinstance(theirs.value, Bug)
    plant(monkeypatch, "loop.next_step:_checked")
    with pytest.raises(Bug, match=OURS):
        evaluate(Agent(ScriptedModel(["Action: double[1]"]), tools=[double]), cases)


def test_the_command_line_gives_one_line_and_logs_the_traceback(monkeypatch, capsys, notes, home):
    plant(monkeypatch, "documents.search.ranking:Ranker.pages")
    monkeypatch.setattr(sys, "argv", ["thinkact", "search", "herons", "--docs", str(notes)])
    with pytest.raises(SystemExit, match="1"):
        cli.main()
    errors, log = capsys.readouterr().err, home / bugs.LOG
    assert (
        errors.splitlines()[-1] == f"Error: {OURS}. The traceback is in {log}" and "Traceback" not in errors
    )
    assert "Traceback" in log.read_text() and "library.py" in log.read_text()
    assert os.name != "posix" or log.stat().st_mode & 0o777 == 0o600


def test_the_command_line_names_the_users_file_where_that_raised(tmp_path):
    write(tmp_path, {"own.py": "async def plan(run, task):\n    return {}['plan']\n"})
    env = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}  # never asked
    done = thinkact("ask", "One?", "--model", "openai:m", "--strategy", f"{tmp_path}/own.py:plan", env=env)
    assert done.returncode == 1 and "own.py raised KeyError: 'plan'. The traceback is in" in done.stderr
    assert "Traceback" not in done.stderr and "bug in thinkact" not in done.stderr


def test_the_log_is_bounded_and_a_programs_own_handlers_get_the_traceback(monkeypatch, home, caplog):
    monkeypatch.setattr(bugs, "_LOG_BYTES", 1000)
    for number in range(100):
        bugs.reported(ValueError(number))
    assert sum(file.stat().st_size for file in home.glob(f"{bugs.LOG}*")) < 2500
    assert "ValueError: 99" in (home / bugs.LOG).read_text() and caplog.records[-1].exc_info


def test_a_log_that_cannot_be_written_does_not_hide_the_error(home):
    (home / bugs.LOG).mkdir()
    assert "ValueError: lost. The traceback cannot be written" in str(bugs.reported(ValueError("lost")))

"""A real adapter plays, and is trained further."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.command import COMMAND, thinkact
from tests.servers import ChatServer, Turn
from tests.training.runs import store
from tests.training.test_shipped import MODELS
from thinkact import InputError, ThinkactError
from thinkact.cli import app, train
from thinkact.evaluation.reports import compare
from thinkact.models.local.tuned import ADAPTER, read_manifest
from thinkact.training.chat_reader import read_chat_file

pytest.importorskip("torch")
COLOURS = ("red", "teal", "ochre", "grey", "pink", "plum")


@pytest.fixture
def shop(tmp_path):
    """Products with short pages, so that the round is quick."""
    products = [
        {
            "asin": f"B0000000{number:02}",
            "name": f"{colour} kettle",
            "pricing": [5.0],
            "customization_options": {"color": [{"value": colour}]},
        }
        for number, colour in enumerate(COLOURS * 4)
    ]
    goals = {
        one["asin"]: {"instruction": f"Find me kettles {one['asin'][-2:]}", "instruction_attributes": []}
        for one in products
    }
    (tmp_path / "products.json").write_text(json.dumps(products))
    (tmp_path / "items_ins_v2.json").write_text(json.dumps(goals))
    return tmp_path


def test_a_round_trains_on_the_models_own_runs_and_resumes_without_playing_again(shop, tmp_path):
    out, model = tmp_path / "better", MODELS / "webshop"
    command = ["bootstrap", "webshop", "--data", shop, "--model", model, "--limit", 6, "--out", out]
    with subprocess.Popen([*COMMAND, *map(str, command)], stderr=subprocess.PIPE, text=True) as first:
        assert any(line.startswith("The model got ") for line in first.stderr)
        first.kill()
    done = thinkact(*command)
    after, played, before = store().evaluations.all()
    assert [one.finished for one in (before, played, after)] == [5, 6, 5]
    asked = [{score.question for score in store().evaluations.scores(one.id)} for one in (before, played)]
    assert not asked[0] & asked[1]
    right = [score for score in store().evaluations.scores(played.id) if score.correct]
    assert len(list(read_chat_file(next(out.glob("*/successes.jsonl"))))) == len(right) > 0
    (candidate,) = out.glob("round-1-*")
    assert read_manifest(candidate) == read_manifest(model)
    assert (candidate / ADAPTER).read_bytes() != (model / ADAPTER).read_bytes()
    assert "thinkact bootstrap webshop" in (candidate / "README.md").read_text("utf-8")
    has_won = next(iter(compare(store(), before.id, after.id)["differences"].values())) > 0
    assert (done.returncode, (out / ADAPTER).exists()) == ((0, True) if has_won else (1, False)), done.stderr


def test_only_a_tuned_model_can_be_bootstrapped(tmp_path):
    done = thinkact("bootstrap", "webshop", "--model", "local", "--out", tmp_path)
    assert done.returncode == 2 and "is not a tuned model's folder" in done.stderr


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    """A job that the student cannot guess and soon learns, and a teacher that fails its first case."""
    rows = (f"Ring bell {n}.,{'train' if n < 9 else 'dev' if n < 14 else 'test'}\n" for n in range(15))
    (tmp_path / "cases.csv").write_text("task,split\n" + "".join(rows))
    (tmp_path / "bell.py").write_text(
        "def ring() -> str:\n    return 'Rung.'\n\n"
        "def score(case, result):\n    return result.answer == 'Ding dong.' and len(result.steps) == 2\n"
    )

    def teach(body):
        last = body["messages"][-1]
        if "bell 0" in last["content"]:
            return Turn("I cannot.")
        return Turn("Ding dong.") if last["role"] == "tool" else Turn(calls=[("ring", {})])

    with ChatServer(teach) as teacher:
        for name, value in teacher.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        yield teacher


def bootstrap(teacher, *flags):
    given = ["--tools", "bell.py", "--teacher", teacher.selector, "--max-steps", "2", "--rank", "4"]
    app(["bootstrap", "cases.csv", *given, *flags], standalone_mode=False)


def test_a_student_learns_the_users_job_and_is_kept_only_if_it_wins(teacher, monkeypatch, capsys):
    scorer = ["--scorer", "bell.py:score"]
    bootstrap(teacher, *scorer, "--epochs", "2", "--learning-rate", "4e-3", "--out", "one")
    card = Path("one/README.md").read_text("utf-8")
    assert capsys.readouterr().out == "local:one\n" and "| 8 |" in card and "Paired differences" in card
    assert not re.search(r"bell (9|1\d)", str(teacher.bodies))
    asked = len(teacher.bodies)
    with pytest.raises(InputError, match="already holds a tuned model"):
        bootstrap(teacher, *scorer, "--out", "one")
    # With no teacher it samples its own runs, and then none can beat a student that is always right.
    own = ["bootstrap", "cases.csv", "--tools", "bell.py", *scorer, "--max-steps", "2", "--model", "one"]
    with pytest.raises(ThinkactError, match="did not beat one"):
        app([*own, "--samples", "2", "--limit", "3", "--out", "three"], standalone_mode=False)
    sampled = [one.settings["agent"] for one in store().evaluations.all()[:2]]
    assert [(each["temperature"], each["seed"]) for each in sampled] == [(0.8, 1), (0.8, 0)]
    monkeypatch.setattr(train, "fit", lambda runs, out, *_: shutil.copytree("one", out))  # learns nothing
    with pytest.raises(ThinkactError, match="did not beat one"):
        bootstrap(teacher, *scorer, "--model", "one", "--out", "two")
    assert (read_manifest(Path("two")), len(teacher.bodies)) == (None, asked)


def test_cases_that_cannot_decide_a_round_are_refused_before_any_is_played(teacher):
    with pytest.raises(InputError, match="has no answers"):
        bootstrap(teacher, "--out", "one")
    Path("cases.csv").write_text("task,answer,split\nRing.,Ding.,dev\n")
    with pytest.raises(InputError, match="dev split has 1 of the 5"):
        bootstrap(teacher, "--out", "one")
    assert not teacher.bodies

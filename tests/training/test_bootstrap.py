"""A real adapter plays, and is trained further."""

import json
import subprocess

import pytest

from tests.command import COMMAND, thinkact
from tests.training.runs import store
from tests.training.test_shipped import MODELS
from thinkact.models.local.tuned import ADAPTER, read_manifest
from thinkact.training.chat_reader import read_chat_file

pytest.importorskip("torch")
COLOURS = ("red", "teal", "ochre", "grey", "pink", "plum")


@pytest.fixture
def shop(tmp_path):
    """Products with short pages, so that the round is quick."""
    products = [
        {
            "asin": f"B00000000{number}",
            "name": f"{colour} kettle",
            "pricing": [5.0],
            "customization_options": {"color": [{"value": colour}]},
        }
        for number, colour in enumerate(COLOURS * 2)
    ][:10]
    goals = {
        one["asin"]: {"instruction": f"Find me kettles {one['asin'][-1]}", "instruction_attributes": []}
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
    assert done.returncode == 0, done.stderr
    (evaluation,) = store().evaluations.all()
    assert (evaluation.settings["split"], evaluation.finished) == ("train", 6)
    right = [score for score in store().evaluations.scores(evaluation.id) if score.correct]
    assert len(list(read_chat_file(next(out.glob("*/successes.jsonl"))))) == len(right) > 0
    assert read_manifest(out) == read_manifest(model)
    assert (out / ADAPTER).read_bytes() != (model / ADAPTER).read_bytes()
    assert "thinkact bootstrap webshop" in (out / "README.md").read_text("utf-8")
    assert "already holds a tuned model" in thinkact(*command).stderr


def test_only_a_tuned_model_can_be_bootstrapped(tmp_path):
    done = thinkact("bootstrap", "webshop", "--model", "local", "--out", tmp_path)
    assert done.returncode == 2 and "is not a tuned model's folder" in done.stderr

"""No gold answer, supporting fact or hidden attribute reaches the model."""

import json
import tarfile

import pytest

from thinkact import ScriptedModel
from thinkact.evaluation import evaluate_benchmark


@pytest.fixture
def sent():
    """Evaluates one case as the command does, and gives every request and the report."""

    def evaluate(name, data, replies, strategy="reflexion:2", docs=(), split=None):
        model = ScriptedModel(replies)
        (found,) = evaluate_benchmark(
            name, model=model, data=data, split=split, docs=docs, strategy=strategy, limit=1, max_steps=8
        )
        assert found["n"] == 1
        return repr(model.requests), found

    return evaluate


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "pages.jsonl").write_text(json.dumps({"title": "Loire", "text": "The Loire is a river."}))
    return [tmp_path / "pages.jsonl"]


@pytest.mark.parametrize("strategy", ["react", "reflexion:2", "cot-sc-react:1"])
def test_hotpotqa_hides_the_answer_the_facts_and_the_context(sent, corpus, tmp_path, strategy):
    record = {"_id": "SECRET", "question": "What is the Loire?", "answer": "SECRET", "type": "SECRET"}
    record |= {"supporting_facts": [["SECRET", 0]], "context": [["SECRET", ["SECRET"]]]}
    (tmp_path / "dev.json").write_text(json.dumps([record]))
    replies = ["Action: search[Loire]", "Action: lookup[is]", "Answer: a river"]
    requests, _ = sent("hotpotqa", tmp_path / "dev.json", replies, strategy, corpus)
    assert "What is the Loire?" in requests
    assert "SECRET" not in requests


@pytest.mark.parametrize("name", ["2wiki", "musique"])
def test_the_multi_hop_sets_hide_their_triples_and_parts(sent, corpus, tmp_path, name):
    record = {"question": "What is the Loire?", "answer": "SECRET", "answer_aliases": ["SECRET"]}
    record |= {"supporting_facts": [["SECRET", 0]], "evidences": [["SECRET"] * 3]}
    record["paragraphs"] = [{"idx": 0, "title": "SECRET", "paragraph_text": "SECRET"}]
    record["question_decomposition"] = [
        {"question": "SECRET", "answer": "SECRET", "paragraph_support_idx": 0}
    ]
    (tmp_path / "dev.json").write_text(json.dumps([record]))
    replies = ["Action: search[Loire]", "Answer: a river"]
    requests, _ = sent(name, tmp_path / "dev.json", replies, "react", corpus)
    assert "What is the Loire?" in requests
    assert "SECRET" not in requests


def test_fever_asks_the_same_whatever_the_label_and_evidence(sent, corpus, tmp_path):
    outcomes = []
    for label, page in (("SUPPORTS", "Loire"), ("REFUTES", "SECRET"), ("NOT ENOUGH INFO", None)):
        record = {"claim": "The Loire is a river.", "label": label, "evidence": [[[1, 2, page, 0]]]}
        (tmp_path / "dev.jsonl").write_text(json.dumps(record))
        replies = ["Action: search[Loire]", "Answer: SUPPORTS"]
        outcomes.append(sent("fever", tmp_path / "dev.jsonl", replies, docs=corpus))
    assert [found["metrics"]["accuracy"] for _, found in outcomes] == [1, 0, 0]
    assert len({requests for requests, _ in outcomes}) == 1


def test_webshop_hides_attributes_categories_and_the_goals_product(sent, tmp_path):
    hidden = {"query": "secret", "product_category": "secret › secret", "pricing": "$5.00"}
    products = [
        {"asin": "SECRET", "name": "Wool Hat", **hidden},
        {"asin": "B2", "name": "Wool Socks", **hidden},
    ]
    goal = {"instruction": "Find me headwear", "instruction_attributes": ["secret"]}
    (tmp_path / "items_shuffle_1000.json").write_text(json.dumps(products))
    (tmp_path / "items_ins_v2_1000.json").write_text(
        json.dumps({"SECRET": goal, "B2": {"attributes": ["secret"]}})
    )
    clicks = ["B2", "Description", "< Prev", "Features", "< Prev", "Attributes", "Buy Now"]
    replies = ["Action: search[socks]", *(f"Action: click[{button}]" for button in clicks)]
    requests, found = sent("webshop", tmp_path, replies, split="all")
    assert "Wool Socks" in requests
    assert "secret" not in requests.lower()
    assert found["metrics"]["score"] == 1  # so the hidden attribute was there to be met


@pytest.mark.heavy
def test_alfworld_hides_where_things_are_and_which_commands_are_admissible(sent, shared, tmp_path):
    pytest.importorskip("alfworld")
    with tarfile.open(shared("data/alfworld/train_games.tar.xz")) as games:
        game = next(member for member in games if "AlarmClock-None-DeskLamp-301" in member.name)
        (tmp_path / game.name).parent.mkdir(parents=True)
        (tmp_path / game.name).write_bytes(games.extractfile(game).read())
    replies = ["Action: look", "Action: go to shelf 1", "Action: help", "Answer: I give up."]
    requests, found = sent("alfworld", tmp_path, replies, "act")
    after_exemplars = requests.rpartition("Your task is to:")[2]
    assert "On the shelf 1, you see nothing." in after_exemplars
    for hidden in ("alarmclock 1", "desklamp 1", "go to drawer", "loc "):
        assert hidden not in after_exemplars
    for hidden in ("go to drawer 17", "_bar_", "DeskLamp", "trial_"):
        assert hidden not in requests
    assert found["metrics"]["success"] == 0

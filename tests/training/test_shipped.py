import json
from pathlib import Path

import pytest

from tests.command import thinkact

MODELS = Path(__file__).parents[2] / "models"


@pytest.mark.parametrize("name", ["alfworld", "fever", "hotpotqa", "webshop"])
def test_an_adapter_is_at_most_12_megabytes(name):
    assert sum(file.stat().st_size for file in (MODELS / name).iterdir()) <= 12e6


def test_the_alfworld_adapter_wins_a_game(shared):
    pytest.importorskip("alfworld")
    games = ["--data", shared("data/alfworld/eval_games.tar.xz"), "--split", "valid_seen", "--limit", 1]
    done = thinkact("eval", "alfworld", *games, "--model", f"local:{MODELS / 'alfworld'}", "--json")
    assert json.loads(done.stdout)["metrics"]["success"] == 1


def test_the_webshop_adapter_buys_what_is_asked_for(shared):
    goals = [
        "--data",
        shared("data/webshop"),
        "--split",
        "dev",
        "--protocol",
        "paper",
        "--offset",
        1,
        "--limit",
        2,
    ]
    done = thinkact("eval", "webshop", *goals, "--model", f"local:{MODELS / 'webshop'}", "--json")
    assert json.loads(done.stdout)["metrics"]["success"] == 1


def test_the_fever_adapter_judges_a_claim_by_its_page(tmp_path):
    page = {"title": "Glass Harbour", "text": "Glass Harbour is a 1987 novel published by Tindle Press."}
    (tmp_path / "pages.jsonl").write_text(json.dumps(page))
    claims = [
        {"claim": f"Glass Harbour is a {year} novel.", "label": label}
        for year, label in [(1987, "SUPPORTS"), (2004, "REFUTES")]
    ]
    (tmp_path / "dev.jsonl").write_text("\n".join(map(json.dumps, claims)))
    data = ["--data", tmp_path / "dev.jsonl", "--docs", tmp_path / "pages.jsonl", "--protocol", "paper"]
    done = thinkact("eval", "fever", *data, "--model", f"local:{MODELS / 'fever'}", "--json")
    assert json.loads(done.stdout)["metrics"]["accuracy"] == 1


def ask_hotpotqa(question, folder):
    done = thinkact("ask", question, "--docs", folder, "--model", f"local:{MODELS / 'hotpotqa'}", "--json")
    return json.loads(done.stdout)


def test_the_hotpotqa_adapter_follows_a_link_between_two_notes(tmp_path):
    (tmp_path / "Glass Harbour.txt").write_text(
        "Glass Harbour is a 1987 novel published by Tindle Press. It is set in a fishing town."
    )
    (tmp_path / "Tindle Press.txt").write_text(
        "Tindle Press is a publishing house based in Dundee. It was founded in 1952."
    )
    (tmp_path / "Marl Books.txt").write_text("Marl Books is a publishing house founded in 1931 in Leeds.")
    question = "In what year was the publisher of the novel Glass Harbour founded?"
    result = ask_hotpotqa(question, tmp_path)
    assert (result["answer"], result["grounded"]) == ("1952", True)


def test_the_hotpotqa_adapter_states_both_values_of_a_comparison(tmp_path):
    (tmp_path / "Tindle Press.txt").write_text(
        "Tindle Press is a publishing house founded in 1952 in Dundee."
    )
    (tmp_path / "Marl Books.txt").write_text("Marl Books is a publishing house founded in 1931 in Leeds.")
    question = "Which was founded first, Tindle Press or Marl Books?"
    result = ask_hotpotqa(question, tmp_path)
    assert result["answer"] == "Marl Books"
    assert all(year in result["steps"][-1]["thought"] for year in ("1952", "1931"))

import json

import pytest

from tests.command import thinkact
from thinkact import ScriptedModel
from thinkact.evaluation import evaluate_benchmark


@pytest.fixture
def run(tmp_path):
    """ReAct never answers "Stuck?", and the votes on "Split?" all differ."""
    cases = [{"question": question, "answer": "Lima"} for question in ("Easy?", "Stuck?", "Split?")]
    (tmp_path / "dev.json").write_text(json.dumps(cases))
    (tmp_path / "pages.jsonl").write_text(json.dumps({"title": "Peru", "text": "Its capital is Lima."}))

    def evaluated(strategy):
        asked = []

        def reply(request):
            asked.append(request)
            text = "\n".join(message.text for message in request.messages)
            if request.seed is not None:
                return f"Thought: Hm.\nAnswer: {f'Town {request.seed}' if 'Split?' in text else 'Lima'}"
            if "search[" in request.messages[0].text and ("Stuck?" in text or "Observation:" not in text):
                return f"Thought: Look.\nAction: search[Peru{'?' * len(request.messages)}]"
            return "Thought: Hm.\nAnswer: Lima"

        options = {"data": tmp_path / "dev.json", "docs": tmp_path / "pages.jsonl", "protocol": "paper"}
        options |= {"strategy": strategy, "votes": 3, "shots": 0, "format": "text", "store": True}
        return evaluate_benchmark("hotpotqa", model=ScriptedModel(reply), **options), asked

    return evaluated


def test_the_hybrids_ask_the_model_nothing_and_score_as_they_do_alone(run):
    (*_, votes_first, react_first), asked = run("all")
    assert len(asked) == len(run("standard,cot,cot-sc,act,react")[1])
    for shared in (votes_first, react_first):
        (alone,), requests = run(shared["strategy"])
        assert requests and shared["branches"].keys() == {"react", "cot-sc"}
        assert all(shared[name] == alone[name] for name in ("metrics", "branches", "usage", "mean_steps"))
    replayed = thinkact("replay", f"{react_first['id']}-2", "--json")
    assert replayed.returncode == 0, replayed.stderr
    assert json.loads(replayed.stdout)["answer"] == "Lima"


def test_a_hybrid_lends_to_its_parts_too(run):
    assert len(run("react-cot-sc,react")[1]) == len(run("react-cot-sc")[1])

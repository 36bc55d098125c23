import json
from collections import Counter

import pytest

from tests.command import SMALL_MODEL, thinkact
from thinkact import ScriptedModel
from thinkact.benchmarks import Source, get_benchmark
from thinkact.core.errors import InputError
from thinkact.evaluation import evaluate_benchmark

BFCL = get_benchmark("bfcl")
FERRY = {
    "name": "ferry.book",
    "description": "Book a crossing.",
    "parameters": {
        "type": "dict",
        "properties": {
            "port": {"type": "string"},
            "seats": {"type": "integer"},
            "length": {"type": "float"},
            "pets": {"type": "boolean"},
            "stops": {"type": "tuple", "items": {"type": "string"}},
            "car": {"type": "dict", "properties": {"make": {"type": "string"}, "doors": {"type": "integer"}}},
        },
        "required": ["port", "seats"],
    },
}
ACCEPTED = {
    "port": ["St. Malo", "Saint-Malo"],
    "seats": [1],
    "length": [4.0],
    "pets": ["", False],
    "stops": ["", ["Sark", "Jersey"]],
    "car": ["", {"make": ["Fiat"], "doors": ["", 3]}],
}
RIGHT = {"port": "St. Malo", "seats": 1, "length": 4.0}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "possible_answer").mkdir()
    for kind in ("simple_python", "multiple", "irrelevance"):
        case = {"id": kind, "question": [[{"role": "user", "content": f"Ask {kind}"}]], "function": [FERRY]}
        (tmp_path / f"BFCL_v4_{kind}.json").write_text(json.dumps(case))
        answer = {"id": kind, "ground_truth": [{"ferry.book": ACCEPTED}]}
        (tmp_path / "possible_answer" / f"BFCL_v4_{kind}.json").write_text(json.dumps(answer))
    return tmp_path


def evaluated(folder, reply, **options):
    options = {"data": folder, "split": "all", "store": False, **options}
    return evaluate_benchmark("bfcl", model=ScriptedModel(reply), **options)[0]


def by_kind(report):
    return {kind: of["metrics"]["accuracy"] for kind, of in report["kinds"].items()}


@pytest.mark.parametrize(
    ("change", "right"),
    [
        ({}, 1),
        ({"port": "saint malo"}, 1),
        ({"port": "Malo"}, 0),
        ({"length": 4}, 1),
        ({"length": "4"}, 0),
        ({"length": None}, 0),
        ({"seats": 1.0}, 0),
        ({"seats": True}, 0),
        ({"pets": False}, 1),
        ({"pets": True}, 0),
        ({"stops": ["sark", "JERSEY"]}, 1),
        ({"stops": ["Jersey", "Sark"]}, 0),
        ({"stops": ["Sark"]}, 0),
        ({"car": {"make": "fiat"}}, 1),
        ({"car": {"doors": 3}}, 0),
        ({"car": {"make": "Fiat", "colour": "red"}}, 0),
        ({"deck": 2}, 0),
    ],
)
def test_arguments_are_judged_by_bfcls_rules(folder, change, right):
    args = {name: value for name, value in (RIGHT | change).items() if value is not None}
    case = BFCL.load(Source(folder, "all")).cases[0]
    assert BFCL.scorer.score(case, json.dumps([{"tool": "ferry.book", "args": args}]), 0) == (right,)


@pytest.mark.parametrize("tools", [[], ["ferry.cancel"], ["ferry.book", "ferry.book"]])
def test_only_one_call_of_the_right_tool_is_right(folder, tools):
    case = BFCL.load(Source(folder, "all")).cases[0]
    assert BFCL.scorer.score(case, json.dumps([{"tool": name, "args": RIGHT} for name in tools]), 0) == (0,)


def test_a_run_ends_at_its_first_call_and_never_sees_the_accepted_values(folder):
    requests = []

    def reply(request):
        requests.append(request)
        return 'Thought: I book.\nAction: ferry.book[port="St Malo", seats=1, length=4]'

    report = evaluated(folder, reply)
    assert by_kind(report) == {"simple": 1, "multiple": 1, "irrelevance": 0}
    assert len(requests) == 3
    assert "Saint-Malo" not in repr(requests)
    assert "calculate[expression" not in requests[0].messages[0].text
    assert report["correct_but_unsupported"] == []


def test_an_answer_is_no_call_but_an_unreadable_reply_is_not(folder):
    answers = evaluated(folder, lambda request: "Thought: None fits.\nAnswer: I cannot.")
    assert by_kind(answers) == {"simple": 0, "multiple": 0, "irrelevance": 1}
    assert evaluated(folder, lambda request: "")["metrics"] == {"accuracy": 0}


def test_the_splits_share_no_question_and_a_limit_takes_as_many_of_each_kind(shared):
    test, dev = (BFCL.load(Source(shared("data/more/bfcl"), split)).cases for split in ("test", "dev"))
    assert len(test) + len(dev) == 840
    assert not {case.question for case in test} & {case.question for case in dev}
    assert set(Counter(case.kind for case in test[:180]).values()) == {60}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"data": None}, "needs its folder"),
        ({"split": "train"}, "test, dev, all"),
        ({"protocol": "paper"}, "not one of the paper's"),
        ({"strategy": "cot"}, "makes no call"),
        ({"wiki": True}, "its own tools"),
    ],
)
def test_what_does_not_fit_is_refused(folder, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluated(folder, [], **options)


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("BFCL_v4_multiple.json", '{"id": "multiple", "question": "Hi", "function": []}', "Record 1 of"),
        ("possible_answer/BFCL_v4_multiple.json", '{"id": "other", "ground_truth": []}', "no accepted call"),
        ("possible_answer/BFCL_v4_multiple.json", '{"id": "multiple", "ground_truth": [1]}', "BFCL's layout"),
    ],
)
def test_a_damaged_file_is_named(folder, file, text, cause):
    (folder / file).write_text(text)
    with pytest.raises(InputError, match=cause):
        BFCL.load(Source(folder))


@pytest.mark.heavy
def test_a_real_models_cases_are_scored_and_replay(folder):
    flags = ["--data", folder, "--split", "all", "--model", SMALL_MODEL, "--max-tokens", 100, "--json"]
    ended = thinkact("eval", "bfcl", *flags)
    assert ended.returncode == 0, ended.stderr
    report = json.loads(ended.stdout)
    assert report["n"] == 3
    replayed = thinkact("replay", f"{report['id']}-1")
    assert "The replay matches the record." in replayed.stderr

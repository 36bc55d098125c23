"""A record of another layout is the file's fault. A failure on a good one is ours."""

import json
import random

import pytest

from tests.planting import plant, spoilt
from thinkact import InputError
from thinkact.benchmarks import Source, get_benchmark
from thinkact.benchmarks.webshop.catalogue import read_catalogue
from thinkact.training.chat_reader import read_chat_file

TRIES = 150
ASKED = {"question": "Who wrote Emma?", "answer": "Austen"}
FACTS = {"context": [["Emma", ["Austen wrote it."]]], "supporting_facts": [["Emma", 0]]}
PARTS = {
    "paragraphs": [{"idx": 0, "title": "Emma", "paragraph_text": "Austen wrote it."}],
    "question_decomposition": [
        {"question": "Emma >> author", "answer": "Austen", "paragraph_support_idx": 0}
    ],
    "answer_aliases": ["Jane Austen"],
}
PARAMETERS = {"type": "dict", "properties": {"n": {"type": "array", "items": {"type": "integer"}}}}
FUNCTION = {"name": "add", "description": "Add.", "parameters": PARAMETERS}
CALL = {"id": "1", "question": [[{"role": "user", "content": "Add 1."}]], "function": [FUNCTION]}
PRODUCT = {"asin": "B1", "name": "Mug", "pricing": "$4", "customization_options": {"Size": [{"value": "S"}]}}
GOAL = {"attributes": ["red"], "instruction": "a red mug", "instruction_attributes": ["red"]}
MESSAGES = [
    {"role": "user", "content": [{"text": "Add 1."}]},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "add", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "1"},
    {"role": "assistant", "content": "It is 1."},
]


def benchmark(name, file="dev.json"):
    return lambda folder: get_benchmark(name).load(Source(folder / file))


# How each is read, its files, and a function that reading a good record calls.
LAYOUTS = {
    "hotpotqa": (benchmark("hotpotqa"), {"dev.json": ASKED | FACTS}, "benchmarks.hotpotqa:Evidence"),
    "2wiki": (
        benchmark("2wiki"),
        {"dev.json": ASKED | FACTS | {"evidences": [["Emma", "author", "Austen"]]}},
        "benchmarks.multi_hop:Hop",
    ),
    "musique": (benchmark("musique"), {"dev.json": ASKED | PARTS}, "benchmarks.multi_hop:Hop"),
    "fever": (
        benchmark("fever"),
        {"dev.json": {"claim": "Emma is a novel.", "label": "SUPPORTS", "evidence": [[[1, 2, "Emma", 0]]]}},
        "benchmarks.fever:Evidence",
    ),
    "bfcl": (
        benchmark("bfcl", ""),
        {
            **{f"BFCL_v4_{kind}.json": CALL for kind in ("simple_python", "multiple", "irrelevance")},
            **{
                f"possible_answer/BFCL_v4_{kind}.json": {"id": "1", "ground_truth": [{"add": {"n": [[1]]}}]}
                for kind in ("simple_python", "multiple")
            },
        },
        "benchmarks.bfcl:_json_schema",
    ),
    "webshop": (
        read_catalogue,
        {"items_shuffle_1000.json": [PRODUCT], "items_ins_v2_1000.json": {"B1": GOAL}},
        "benchmarks.webshop.catalogue:Product",
    ),
    "chat": (
        lambda folder: list(read_chat_file(folder / "runs.jsonl")),
        {"runs.jsonl": {"messages": MESSAGES, "tools": [{"function": FUNCTION}]}},
        "training.chat_reader:NativeCall",
    ),
}


def saved(folder, files):
    for name, value in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(value))
    return folder


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_bug_is_not_blamed_on_the_file(tmp_path, monkeypatch, name):
    read, files, function = LAYOUTS[name]
    plant(monkeypatch, function)
    with pytest.raises(AttributeError, match="planted"):
        read(saved(tmp_path, files))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_spoilt_record_is_read_or_refused(tmp_path, name):
    read, files, _ = LAYOUTS[name]
    refused = 0
    for seed in range(TRIES):
        try:
            read(saved(tmp_path, files | spoilt(files, random.Random(seed))))
        except InputError:
            refused += 1
    assert 0 < refused < TRIES

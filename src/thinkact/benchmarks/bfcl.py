"""The Berkeley Function Calling Leaderboard (Patil et al., 2025): the first call on unseen tools."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from thinkact.benchmarks.benchmark import Benchmark, Case, CaseWithTools, Sample, Scorer, Source
from thinkact.benchmarks.data_files import read_records
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import MISREAD, fits, row

SPLITS = ("test", "dev", "all")
_FILES = {"simple": ("simple_python", "simple"), "multiple": ("multiple",), "irrelevance": ("irrelevance",)}
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_WHERE = "Name the folder bfcl_eval/data of github.com/ShishirPatil/gorilla with --data."
NO_CALL = "[]"
_LEFT_OUT = ""  # among an argument's accepted values, this makes it optional
_IGNORED = re.compile(r"[ ,./\-_*^]")
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


def load(source: Source) -> Sample:
    """Read the cases, with the kinds in turn, so that `--limit` gives as many of each."""
    split = source.split_among(SPLITS)
    if source.protocol == "paper":
        raise InputError("BFCL is not one of the paper's benchmarks. Leave --protocol out.")
    if source.data is None or not source.data.is_dir():
        raise InputError(f"BFCL needs its folder of questions and possible_answer. {_WHERE}")
    kinds = [
        sorted(
            (case for case in _cases(source.data, kind) if split in ("all", _split_of(case))),
            key=lambda case: _digest(case.id),
        )
        for kind in _FILES
    ]
    return Sample([case for case in chain.from_iterable(zip_longest(*kinds)) if case], split)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _split_of(case: Case) -> str:
    """By the question, since the files have some in common. A quarter are for choosing a design."""
    return "test" if _digest(case.question)[0] % 4 else "dev"


def _file(folder: Path, kind: str) -> Path:
    for name in _FILES[kind]:
        if found := [*folder.glob(f"BFCL_v?_{name}.json"), *folder.glob(f"BFCL_v?_{name}.json.*")]:
            return max(found)
    raise InputError(f"{folder} has no BFCL_v4_{_FILES[kind][0]}.json. {_WHERE}")


def _cases(folder: Path, kind: str) -> Iterator[Case]:
    answers = None
    if kind != "irrelevance":
        listed = read_records([_file(folder / "possible_answer", kind)], ("id", "ground_truth"), "BFCL")
        answers = {str(record["id"]): record["ground_truth"] for _, record in listed}
    for where, record in read_records([_file(folder, kind)], ("id", "question", "function"), "BFCL"):
        name = str(record["id"])
        if answers is not None and name not in answers:
            raise InputError(f'{where} has no accepted call: possible_answer lacks "{name}".')
        try:
            ((message,),) = record["question"]
            question, tools = message["content"].strip(), tuple(map(_tool, record["function"]))
            expected = NO_CALL if answers is None else json.dumps(accepted_call(answers[name], tools))
        except MISREAD:
            if _is_whole(record, answers and answers[name]):
                raise
            raise InputError(f"{where}, or its answer, is not one question in BFCL's layout.") from None
        yield CaseWithTools(question, expected, name, kind, tools=tools)


def _is_whole(record: Json, answer: Any) -> bool:
    function = {"name": str, "description": object, "parameters": _is_schema}
    if not fits(record, {"question": row(row({"content": str})), "function": [function]}):
        return False
    names = {one["name"].strip() for one in record["function"]}
    return answer is None or (
        fits(answer, row({str: {str: list}})) and any({n} == answer[0].keys() for n in names)
    )


def _is_schema(value: Any) -> bool:
    return fits(value, {"type": str, "items?": _is_schema, "properties?": {str: _is_schema}})


def _tool(function: Json) -> Json:
    parameters = {"properties": {}, **_json_schema(function["parameters"])}
    return {
        "name": function["name"].strip(),
        "description": function["description"],
        "parameters": parameters,
    }


def _json_schema(schema: Any) -> Json:
    """BFCL names some types as Python does."""
    converted = {key: value for key, value in schema.items() if key != "optional"}
    if "type" in schema:
        converted["type"] = _JSON_TYPES.get(schema["type"], schema["type"])
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    if "properties" in schema:
        converted["properties"] = {name: _json_schema(inner) for name, inner in schema["properties"].items()}
    return converted


def accepted_call(ground_truth: Any, tools: Sequence[Json]) -> Json:
    """Return all that scoring needs, since a stored score keeps the expected answer and not the tools."""
    (call,) = ground_truth
    ((name, values),) = call.items()
    parameters = {tool["name"]: tool["parameters"] for tool in tools}[name]
    types = {
        argument: [schema["type"], *([schema["items"].get("type")] if "items" in schema else [])]
        for argument, schema in parameters["properties"].items()
    }
    accepted = {argument: [*choices] for argument, choices in values.items()}
    return {"tool": name, "args": accepted, "required": parameters.get("required", []), "types": types}


def score(case: Case, answer: Any, reward: float) -> tuple[float, ...]:
    """Score `answer`, which is the first step's calls as JSON."""
    if answer is None or case.answers == (NO_CALL,):
        return (float(answer == NO_CALL),)
    calls = json.loads(answer)
    return (float(len(calls) == 1 and _is_accepted(calls[0], json.loads(case.answers[0]))),)


def _is_accepted(call: Json, expected: Json) -> bool:
    given, accepted = call["args"], expected["args"]
    needed = {*expected["required"], *(name for name in accepted if _LEFT_OUT not in accepted[name])}
    return (
        call["tool"] == expected["tool"]
        and needed <= given.keys() <= accepted.keys() & expected["types"].keys()
        and all(_fits(value, accepted[name], *expected["types"][name]) for name, value in given.items())
    )


def _fits(value: Any, choices: list[Any], kind: str, item_kind: str | None = None) -> bool:
    if kind == "number" and type(value) is int:  # but not inside a list
        value = float(value) if abs(value) < 1e300 else value
    if not _has_type(value, choices, kind):
        return False
    if _type_of(choices) not in (None, _TYPES.get(kind)):  # a variable's name stands for the value
        return value in choices
    if isinstance(value, dict):
        return any(_same_fields(value, choice) for choice in choices)
    if not isinstance(value, list):
        return _plain(value) in map(_plain, choices)
    typed = item_kind is None or any(
        not isinstance(choice, list) or all(_has_type(item, choice, item_kind) for item in value)
        for choice in choices
    )
    same = _same_fields if item_kind == "object" else lambda one, other: _plain(one) == _plain(other)
    return typed and any(len(value) == len(choice) and all(map(same, value, choice)) for choice in choices)


def _type_of(choices: list[Any]) -> type | None:
    return next((type(choice) for choice in choices if choice != _LEFT_OUT), None)


def _has_type(value: Any, choices: list[Any], kind: str) -> bool:
    return type(value) in (_TYPES.get(kind), _type_of(choices))


def _same_fields(value: Any, accepted: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(accepted, dict)
        and all(name in value or _LEFT_OUT in choices for name, choices in accepted.items())
        and all(_plain(item) in map(_plain, accepted.get(name, ())) for name, item in value.items())
    )


def _plain(value: Any) -> Any:
    return _IGNORED.sub("", value).lower().replace("'", '"') if isinstance(value, str) else value


BENCHMARK = Benchmark("bfcl", load, Scorer(("accuracy",), score, first_calls=True), max_steps=1)

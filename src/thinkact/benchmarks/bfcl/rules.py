"""Whether a call is one that BFCL accepts."""

import json
import re
from collections.abc import Sequence
from typing import Any

from thinkact.benchmarks.benchmark import Case
from thinkact.core.model import Json

NO_CALL = "[]"
_LEFT_OUT = ""  # among an argument's accepted values, this makes it optional
_IGNORED = re.compile(r"[ ,./\-_*^]")
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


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

"""Checks arguments against a tool's JSON Schema, and repairs their types."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from thinkact.core.errors import Mistake, users_code
from thinkact.core.model import Json
from thinkact.tools.signature import without_titles

# OpenAI and Anthropic refuse these at the top of a tool's schema. They are still checked here.
_NOT_SHOWN = ("$schema", "anyOf", "oneOf", "allOf", "not", "enum")
_MOST_REPAIRS = 200
_ABSENT = object()

Place = tuple[str | int, ...]


class InputSchema:
    def __init__(self, schema: Json) -> None:
        shown = {key: value for key, value in schema.items() if key not in _NOT_SHOWN}
        self.shown: Json = {**shown, "type": "object", "properties": schema.get("properties") or {}}
        self._validator: Any = None
        with contextlib.suppress(SchemaError):  # the server is then the only judge
            kind = validators.validator_for(schema, default=Draft202012Validator)
            kind.check_schema(schema)
            # An empty registry, since the default one fetches a `$ref` from the network.
            self._validator = kind(schema, registry=Registry())
            self.shown = without_titles(self.shown)

    def coerce(self, args: Json) -> Json:
        if self._validator is None:
            return args
        for _ in range(_MOST_REPAIRS):
            if (repaired := self._repair_one(args)) is None:
                break
            args = repaired
        if errors := self._errors(args):
            raise Mistake("; ".join(map(_describe, errors[:8])) + ".")
        return args

    def _errors(self, args: Json) -> list[ValidationError]:
        errors = self._validator.iter_errors(args)
        with users_code():  # the schema is the user's, and may be one that jsonschema trips on
            try:
                return list(errors)
            except Unresolvable:
                return []

    def _faults(self, args: Json) -> list[ValidationError]:
        return list(_leaves(self._errors(args)))

    def _repair_one(self, args: Json) -> Json | None:
        faults = self._faults(args)
        for fault in faults:
            place = tuple(fault.absolute_path)
            if not place or fault.validator not in ("type", "enum", "const"):
                continue
            for reading in _readings(fault.instance, place):
                repaired: Json = _replaced(args, place, reading)
                left = self._faults(repaired)
                if reading is _ABSENT:
                    better = len(left) < len(faults)  # not so if the argument is required
                else:
                    # A list made of a lone value must be right inside too, or it would nest without end.
                    depth = len(place) if reading == [fault.instance] else None
                    better = all(tuple(other.absolute_path)[:depth] != place for other in left)
                if better:
                    return repaired
        return None


def _leaves(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        yield from _leaves(error.context) if error.context else [error]


def _readings(value: Any, place: Place) -> Iterator[Any]:
    """What else the model may have meant. In the text format every value may come as a string."""
    if value is None:
        if isinstance(place[-1], str):
            yield _ABSENT
        return
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            text = value.lower() if value.lower() in ("true", "false") else value
            yield json.loads(text, parse_constant=str)
    elif isinstance(value, int | float):
        yield json.dumps(value)
    if not isinstance(value, list):
        yield [value]


def _replaced(whole: Any, place: Place, value: Any) -> Any:
    copy, key = whole.copy(), place[0]
    if len(place) == 1 and value is _ABSENT:
        del copy[key]
    else:
        copy[key] = _replaced(whole[key], place[1:], value) if len(place) > 1 else value
    return copy


def _describe(error: ValidationError) -> str:
    place = ".".join(map(str, error.absolute_path))
    message = ", or ".join(dict.fromkeys(leaf.message[-200:] for leaf in _leaves([error])))
    return f"{place}: {message}" if place else message

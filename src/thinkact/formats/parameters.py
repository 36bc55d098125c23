"""Give each value that a model wrote the type that its parameter declares."""

import contextlib
from decimal import Decimal, InvalidOperation
from typing import Any

from thinkact.core.model import Json
from thinkact.formats.literals import Spelt, read_value

_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number"}
_ANY = "any"


def typed_arguments(args: Json, schema: Json) -> Json:
    """Return the arguments as plain JSON, in which `3.10` is "3.10" for a string and 3.1 for a number."""
    return {name: _typed_argument(name, value, schema) for name, value in args.items()}


def _typed_argument(name: str, value: Any, schema: Json) -> Any:
    if isinstance(value, str) and not value.startswith(("[", "{")):
        return value
    declared = _of_key(_options([schema], schema), name)
    if isinstance(value, str):  # perhaps a list or an object, put in a string
        kinds = _kinds(_options(declared, schema))
        if kinds & {"array", "object"} and not kinds & {"string", _ANY}:
            with contextlib.suppress(ValueError):
                value = read_value(value)
    return _typed(value, declared, schema)


def takes_text(name: str, schema: Json) -> bool:
    return "string" in _kinds(_options(_of_key([schema], name), schema))


def takes_only_a_list(name: str, schema: Json) -> bool:
    return _kinds(_options(_of_key([schema], name), schema)) - {"null"} == {"array"}


def _typed(value: Any, declared: list[Any], root: Json) -> Any:
    if isinstance(value, str | None):
        return value
    options = _options(declared, root)
    if isinstance(value, Spelt):
        kinds = _kinds(options)
        return value.text if "string" in kinds and not _fits(value, kinds) else value.value
    if isinstance(value, dict):
        return {key: _typed(item, _of_key(options, key), root) for key, item in value.items()}
    return [_typed(item, _of_item(options, index), root) for index, item in enumerate(value)]


def _fits(spelt: Spelt, kinds: set[str]) -> bool:
    kind = _KINDS[type(spelt.value)]
    if kind == "number" and "number" in kinds:
        try:  # a `Decimal` takes either, and must lose no digit
            return Decimal(spelt.text) == Decimal(repr(spelt.value))
        except InvalidOperation:
            return False
    return bool(kinds & {kind, _ANY}) or (kind == "integer" and "number" in kinds)


def _options(declared: list[Any], root: Json) -> list[Json]:
    """The plain schemas behind references and unions. A server's schema may be malformed, or circular."""
    options, waiting, seen = [], list(declared), set()
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        inner = [item for key in ("anyOf", "oneOf", "allOf") for item in _listed(schema.get(key))]
        if isinstance(reference := schema.get("$ref"), str):
            target: Any = root
            for part in reference.split("/")[1:]:
                target = target.get(part) if isinstance(target, dict) else None
            inner.append(target)
        waiting += inner
        if not inner or schema.keys() & {"type", "properties"}:
            options.append(schema)
    return options


def _kinds(options: list[Json]) -> set[str]:
    kinds: set[str] = set()
    for option in options:
        choices = [option["const"]] if "const" in option else _listed(option.get("enum"))
        named = [option["type"]] if isinstance(option.get("type"), str) else _listed(option.get("type"))
        kinds.update(map(str, named or [_KINDS.get(type(choice), "") for choice in choices] or [_ANY]))
    return kinds


def _of_key(options: list[Json], key: str) -> list[Any]:
    return [
        fields[key]
        if isinstance(fields := option.get("properties"), dict) and key in fields
        else option.get("additionalProperties")
        for option in options
    ]


def _of_item(options: list[Json], index: int) -> list[Any]:
    return [
        first[index] if index < len(first := _listed(option.get("prefixItems"))) else option.get("items")
        for option in options
    ]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []

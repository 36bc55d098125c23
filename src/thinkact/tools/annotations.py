"""A parameter's annotation, as a type that pydantic takes and as a schema that a model understands."""

import contextlib
import enum
import functools
import inspect
import operator
import re
import sys
import types
import typing
from typing import Annotated, Any, get_args, get_origin

import typing_extensions
from pydantic import BeforeValidator, Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_json

from thinkact.core.context import Context

_UNIONS = (typing.Union, types.UnionType)


def declared_type(parameter: inspect.Parameter, owner: Any, instance: Any) -> Any:
    """Return the type of a parameter of `owner`, a function or class that may be bound to `instance`."""
    if parameter.annotation is parameter.empty:
        return type(parameter.default) if isinstance(parameter.default, str | int | float) else Any
    module = sys.modules.get(getattr(owner, "__module__", ""))
    outer = getattr(owner, "__globals__", vars(module) if module else {})
    # One at a time, so that a return type imported only for type checking does no harm.
    holder = type("Holder", (), {"__annotations__": {"value": parameter.annotation}})
    nearby = _types_near(owner, instance, outer)
    return typing.get_type_hints(holder, outer, nearby, include_extras=True)["value"]


def is_context(parameter: inspect.Parameter, owner: Any, instance: Any) -> bool:
    """Return whether it takes the `Context`, without looking up `deps`, which may exist only for typing."""
    if isinstance(written := parameter.annotation, str):
        bare = re.sub(r"(?<=\bContext)\[(?:[^\[\]]|\[[^\[\]]*\])*\]", "", written)
        parameter = parameter.replace(annotation=bare)
    return _holds_context(written) or _holds_context(declared_type(parameter, owner, instance))


def _holds_context(kind: Any) -> bool:
    if get_origin(kind) in (*_UNIONS, Annotated):
        return any(map(_holds_context, get_args(kind)))
    return (get_origin(kind) or kind) is Context


def _types_near(owner: Any, instance: Any, outer: dict[str, Any]) -> dict[str, Any]:
    """What a postponed annotation may name beyond its module: its class's types, and its closure's."""
    function = getattr(owner, "__func__", owner)
    found: dict[str, Any] = {}
    if inspect.isfunction(function):
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                found[name] = cell.cell_contents
    # A static method is bound to nothing, so its class is found by name.
    first, *path = getattr(owner, "__qualname__", "").split(".")
    named = functools.reduce(lambda held, name: getattr(held, name, None), path[:-1], outer.get(first))
    for home in (named, instance, owner):
        for kind in reversed((home if inspect.isclass(home) else type(home)).__mro__):
            if kind.__module__ != "builtins":
                found |= {kind.__name__: kind, **vars(kind)}
    return {name: value for name, value in found.items() if inspect.isclass(value) or get_origin(value)}


def note_in(kind: Any) -> str:
    """Return the text in `Annotated[kind, "text"]`, which may itself be optional."""
    if get_origin(kind) in (*_UNIONS, typing.Required, typing.NotRequired):
        return next(filter(None, map(note_in, get_args(kind))), "")
    notes = (getattr(item, "documentation", item) for item in getattr(kind, "__metadata__", ()))
    return " ".join(note for note in notes if isinstance(note, str))


def usable(kind: Any, copies: dict[type, Any] | None = None) -> Any:
    """Return the type, with each enum taking its names too, and each TypedDict one that pydantic accepts."""
    copies = {} if copies is None else copies
    origin, args = get_origin(kind), get_args(kind)
    if origin is None and inspect.isclass(kind) and issubclass(kind, enum.Enum):
        return Annotated[kind, BeforeValidator(functools.partial(_member, kind))]
    if typing.is_typeddict(kind):
        return copies.get(kind) or _typed_dict(kind, copies)
    if origin is Annotated:
        return Annotated[usable(args[0], copies), *args[1:]]
    if origin is typing.Literal and isinstance(args[0], enum.Enum):
        return Annotated[kind, BeforeValidator(functools.partial(_member, type(args[0])))]
    if origin in (None, typing.Literal) or (inner := tuple(usable(arg, copies) for arg in args)) == args:
        return kind
    if origin in _UNIONS:
        return functools.reduce(operator.or_, inner)
    return origin[inner[0] if len(inner) == 1 else inner]


def _typed_dict(kind: Any, copies: dict[type, Any]) -> Any:
    """Before Python 3.12, pydantic takes only that of typing_extensions."""
    make: Any = typing_extensions.TypedDict
    copy = copies[kind] = make(kind.__name__, {})  # known before its fields, which may refer to it
    for name in ("__doc__", "__module__", "__qualname__", "__required_keys__", "__optional_keys__"):
        setattr(copy, name, getattr(kind, name))
    if hasattr(kind, "__pydantic_config__"):
        copy.__pydantic_config__ = kind.__pydantic_config__
    hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    for name, field in hints.items():
        note, field = note_in(field), usable(field, copies)
        copy.__annotations__[name] = Annotated[field, Field(description=note)] if note else field
    return copy


def _member(kind: type[enum.Enum], given: Any) -> Any:
    if found := [member for member in kind if member.value == given]:
        return found[0]
    if not isinstance(given, str):
        return given
    name = given.removeprefix(f"{kind.__name__}.")
    written = {str(member.value): member for member in kind}  # the text format's numbers come as text
    return kind.__members__.get(name, kind.__members__.get(name.upper(), written.get(given, given)))


class NamedEnums(GenerateJsonSchema):
    """Says what an enum's values stand for, where they do not say so themselves."""

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        shown, members = super().enum_schema(schema), schema["members"]
        if any(_letters(member.name) != _letters(str(member.value)) for member in members):
            names = ", ".join(f"{to_json(member.value).decode()} is {member.name}" for member in members)
            shown["description"] = f"{shown.get('description', '')} {names}.".strip()
        return shown


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()

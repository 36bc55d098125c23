"""A function's schema, from its annotations and docstring, and the validation of its arguments."""

import functools
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from types import GenericAlias
from typing import Annotated, Any

import docstring_parser
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PydanticUserError,
    ValidationError,
    create_model,
)
from pydantic_core import to_jsonable_python

from thinkact.core.bugs import raised_by_us
from thinkact.core.context import Context
from thinkact.core.errors import InputError, Mistake, users_code
from thinkact.core.model import Json
from thinkact.tools.annotations import NamedEnums, declared_type, is_context, note_in, usable
from thinkact.tools.callables import fixed_names, unwrapped

_NAMED_SCHEMAS = ("properties", "$defs")  # keyed by the user's names, among which "title" may be
_VALUES = ("default", "enum", "const", "examples")
_PLAIN = {kind.__name__: kind for kind in (str, int, float, bool)}


@dataclass(frozen=True)
class Signature:
    description: str
    schema: Json
    model: type[BaseModel]
    parameters: dict[str, Parameter]  # by field of the model
    fixed: frozenset[str]  # by `functools.partial`, or to the run's context
    contexts: frozenset[str]  # the keys of `parameters` that take the context, and are no field

    def coerce(self, args: Json) -> Json:
        given = self._validate(args)
        # A value that does not survive the trip (a secret, a custom validator's) is kept as it came.
        plain = all(isinstance(value, str | int | float | None) for value in vars(given).values())
        survives = plain and not self._has_validators
        with users_code():
            if not survives:
                return dict(to_jsonable_python(args))
            return given.model_dump(
                mode="json", by_alias=True, exclude_unset=True, warnings=False, fallback=str
            )

    @functools.cached_property
    def _has_validators(self) -> bool:
        return any(
            hasattr(item, "func") for field in self.model.model_fields.values() for item in field.metadata
        )

    def arguments(self, args: Json, context: Context | None = None) -> tuple[list[Any], Json]:
        given = self._validate(args)
        values: list[tuple[Parameter, Any]] = [
            (parameter, context if field in self.contexts else getattr(given, field))
            for field, parameter in self.parameters.items()
        ]
        rest = [item for p, value in values if p.kind is p.VAR_POSITIONAL for item in value]
        by_name = (
            [Parameter.KEYWORD_ONLY] if rest else [Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD]
        )
        positional = [value for p, value in values if p.kind not in (*by_name, p.VAR_POSITIONAL)] + rest
        named = {p.name: value for p, value in values if p.kind in by_name}
        return positional, named | (given.model_extra or {})

    def _validate(self, args: Json) -> BaseModel:
        if taken := sorted(self.fixed & args.keys()):
            raise Mistake(f"{taken[0]}: This is set already, and cannot be changed. Leave it out.")
        if isinstance(given := self._attempt(args), BaseModel):
            return given
        faulty = {fault["loc"][0] for fault in given.errors() if fault["loc"]}
        try:  # models often put a list or an object in a string
            decoded = {k: json.loads(v) if k in faulty and isinstance(v, str) else v for k, v in args.items()}
        except (ValueError, RecursionError):
            raise Mistake(explain(given)) from None
        if isinstance(repaired := self._attempt(decoded), BaseModel):
            return repaired
        raise Mistake(explain(given))

    def _attempt(self, args: Json) -> BaseModel | ValidationError:
        validate = self.model.model_validate
        with users_code():
            try:
                return validate(args)
            except ValidationError as error:
                return error


def explain(error: ValidationError) -> str:
    faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:8]]
    return "; ".join(f"{place}: {message}" if place else message for place, message in faults) + "."


def without_titles(schema: Any) -> Any:
    """Remove a schema's titles, which only repeat the names and cost tokens."""
    if isinstance(schema, list):
        return [without_titles(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: {name: without_titles(inner) for name, inner in value.items()}
        if key in _NAMED_SCHEMAS
        else (value if key in _VALUES else without_titles(value))
        for key, value in schema.items()
        if key != "title"
    }


def read_signature(function: Callable[..., Any], name: str) -> Signature:
    try:
        return _read(function) if inspect.isfunction(function) else _read.__wrapped__(function)
    except NameError as error:
        if raised_by_us(error):
            raise
        raise InputError(
            f"Cannot use {name} as a tool: its annotations name {error.name}, which cannot be found when the "
            "program runs. Define or import it in the module, or in the method's class."
        ) from error
    except (AttributeError, SyntaxError, TypeError, ValueError, PydanticUserError) as error:
        if raised_by_us(error):
            raise
        cause = str(error).partition("\n")[0].partition(". Set `")[0].rstrip(".")
        raise InputError(
            f"Cannot use {name} as a tool: {cause}. Give its parameters JSON-like types."
        ) from error


def _plain_type(parameter: Parameter) -> type | None:
    """Any other annotation of `**kwargs` is passed over, since it need not be one that JSON has."""
    return _PLAIN.get(inspect.formatannotation(parameter.annotation).strip("'"))


def _list_of(kind: Any) -> Any:
    """For `*args`, of which a model may give just one."""

    def listed(given: Any) -> Any:
        lone = isinstance(given, str | int | float) and not str(given).startswith("[")
        return [given] if lone else given

    return Annotated[GenericAlias(list, kind), BeforeValidator(listed)]


@functools.lru_cache(maxsize=256)
def _read(function: Callable[..., Any]) -> Signature:
    inner = unwrapped(function)
    docs = docstring_parser.parse(inspect.getdoc(inner) or "")
    notes = {parameter.arg_name: parameter.description for parameter in docs.params}
    annotated = inner if inspect.isroutine(inner) or inspect.isclass(inner) else inner.__call__
    # Unwrapping a decorated method loses what it is bound to.
    instance = getattr(getattr(function, "func", function), "__self__", None)
    bound, fixed = getattr(annotated, "__self__", instance), fixed_names(function)
    everything = inspect.signature(function).parameters.values()
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in everything)
    parameters: dict[str, Parameter] = {}
    fields: dict[str, Any] = {}
    contexts: dict[str, str] = {}
    for index, parameter in enumerate(everything):
        many = parameter.kind is parameter.VAR_POSITIONAL
        # A bare `*args` beside `**kwargs` is a wrapper's plumbing, and means nothing to a model.
        plumbing = many and open_ended and parameter.annotation is parameter.empty
        if parameter.kind is parameter.VAR_KEYWORD and (others := _plain_type(parameter)):
            fields["__pydantic_extra__"] = (GenericAlias(dict, (str, others)), Field(init=False))
        if parameter.kind is parameter.VAR_KEYWORD or plumbing or parameter.name in fixed:
            continue
        # Fields are numbered, since a parameter may be called `schema`, `json` or `_hidden`.
        parameters[f"p{index}"] = parameter
        if is_context(parameter, annotated, bound):
            contexts[f"p{index}"] = parameter.name
            continue
        kind = declared_type(parameter, annotated, bound)
        documented = notes.get(parameter.name) or notes.get(f"*{parameter.name}")
        note = " ".join(dict.fromkeys(filter(None, [documented, note_in(kind)])))
        kind = _list_of(usable(kind)) if many else usable(kind)
        default = [] if many else ... if parameter.default is parameter.empty else parameter.default
        described: Json = {"description": note} if note else {}
        fields[f"p{index}"] = (Annotated[kind, Field(alias=parameter.name, **described)], default)
    config = ConfigDict(extra="allow" if open_ended else "forbid", coerce_numbers_to_str=True)
    model = create_model("Arguments", __config__=config, **fields)
    description = " ".join(" ".join(filter(None, [docs.short_description, docs.long_description])).split())
    schema = without_titles(model.model_json_schema(schema_generator=NamedEnums))
    return Signature(
        description, schema, model, parameters, fixed.union(contexts.values()), frozenset(contexts)
    )

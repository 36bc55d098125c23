"""The type that an answer must have."""

import contextlib
import copy
import json
import re
from typing import Any

from thinkact.core.bugs import called_package, raised_by_us
from thinkact.core.errors import InputError, Mistake, ValidatorFailed, users_code
from thinkact.core.model import Json


def answer_type(kind: Any) -> "TypedAnswer | None":
    if kind is None or kind is str:
        return None
    if isinstance(kind, dict):
        return RecordedAnswer(_checked_schema(kind))
    return kind if isinstance(kind, TypedAnswer) else TypedAnswer(kind)


def _checked_schema(schema: Json) -> Json:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise InputError(f"The answer's JSON schema is not valid: {error.message}.") from None
    return schema


class TypedAnswer:
    def __init__(self, kind: Any) -> None:
        from pydantic import PydanticUserError, TypeAdapter

        from thinkact.tools.annotations import usable
        from thinkact.tools.signature import without_titles
        from thinkact.tools.unvalidated import lenient_validator

        try:
            self._adapter = TypeAdapter(usable(kind))
            self.schema: Json = without_titles(self._adapter.json_schema())
        except (PydanticUserError, NameError, TypeError) as error:
            if raised_by_us(error):
                raise
            raise InputError(f"Cannot use {kind!r} as an answer's type: it has no JSON schema.") from error
        self._lenient = lenient_validator(self._adapter.core_schema)
        self._built: dict[str, Any] = {}

    def for_run(self) -> "TypedAnswer":
        """Return a copy that remembers what it builds, so that a user's validators see each answer once."""
        own = copy.copy(self)
        own._built = {}
        return own

    def read(self, answer: str) -> Any:
        faults = []
        for reading in _readings(answer):
            try:
                self._built[json.dumps(reading)] = self.build(reading)
                return reading
            except Mistake as mistake:
                faults.append(mistake)
        raise Mistake(f"Your answer does not fit the schema. {faults[0]}")

    def value(self, answer: Any) -> Any:
        if (text := json.dumps(answer)) not in self._built:
            try:
                self._built[text] = self.build(answer)
            except Exception as error:  # it passed the validators as they were then
                if not isinstance(error, Mistake) and called_package(error) != "pydantic":
                    raise
                self._built[text] = self.restore(answer)
        return self._built[text]

    def written(self, value: Any) -> Any:
        from pydantic import ValidationError

        validate = self._adapter.validate_python
        with users_code():
            try:
                built = validate(value)
            except ValidationError:
                raise Mistake("It must return a value of the answer's type, or None.") from None
        answer = self._dumped(built)
        self._built[json.dumps(answer)] = built
        return answer

    def as_validated(self, answer: Any) -> Any:
        """Return what a user's validators made of the answer, if JSON can hold that; or else the answer."""
        if self._lenient:
            with contextlib.suppress(ValidatorFailed):
                built = self.value(answer)
                restored = self.restore(dumped := self._dumped(built))
                with users_code():  # its own `__eq__`
                    if restored == built:
                        return dumped
        return answer

    def restore(self, stored: Any) -> Any:
        """Build a stored answer without the user's validators. One that no longer fits stays plain JSON."""
        validate, text = (self._lenient or self._adapter).validate_json, json.dumps(stored)
        with contextlib.suppress(Mistake), users_code():  # its `__post_init__` still runs
            return validate(text)
        return stored

    def _dumped(self, built: Any) -> Any:
        dump = self._adapter.dump_python
        with users_code():
            return dump(built, mode="json", by_alias=True, round_trip=True, warnings=False)

    def build(self, value: Any) -> Any:
        from pydantic import ValidationError

        from thinkact.tools.signature import explain

        try:
            return self._adapter.validate_json(json.dumps(value))
        except ValidationError as error:
            raise Mistake(explain(error)) from None


class RecordedAnswer(TypedAnswer):
    """A type of which only the JSON schema is at hand, as with a stored run."""

    def __init__(self, schema: Json) -> None:
        self.schema, self._lenient, self._built = schema, None, {}

    def restore(self, stored: Any) -> Any:
        return stored

    def written(self, value: Any) -> Any:
        return self.build(value)

    def build(self, value: Any) -> Any:
        from jsonschema import Draft202012Validator
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        # With a registry of its own, the validator fetches no reference that an imported schema names.
        try:
            for error in Draft202012Validator(self.schema, registry=Registry()).iter_errors(value):
                raise Mistake(f"{error.json_path}: {error.message}.")
        except Unresolvable as error:
            raise InputError(f"The answer's JSON schema refers to {error.ref}, which it lacks.") from None
        return value


def _readings(answer: str) -> list[Any]:
    """The JSON in an answer, if there is any, and then the answer as a string."""
    fenced = re.search(r"```\w*\s*(.*?)```", answer, re.DOTALL)
    text = (fenced[1] if fenced else answer).strip()
    found = re.search(r'\A".*|[{\[].*|\A[\w.+-]+\Z', text, re.DOTALL)
    try:
        value, end = json.JSONDecoder().raw_decode(found[0] if found else "")
    except (ValueError, RecursionError):
        return [text]
    return [value, text] if isinstance(value, dict | list) or end == len(text) else [text]

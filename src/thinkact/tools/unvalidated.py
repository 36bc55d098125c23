"""Build a value of a type without running the validators that its author wrote."""

import sys
from typing import Any

from pydantic_core import SchemaValidator, core_schema

_OURS = {"pydantic", "pydantic_core", "thinkact", *sys.stdlib_module_names}
_NOT_SCHEMAS = ("metadata", "serialization", "default", "expected", "members", "config")


def lenient_validator(schema: Any) -> SchemaValidator | None:
    """Build a validator from a core schema without its author's validators. Return None if it has none."""
    if not _has_validators(schema):
        return None
    # Otherwise a model is validated by its class, whatever the schema says.
    return SchemaValidator(_without_validators(schema), _use_prebuilt=False)


def _is_users(node: Any) -> bool:
    if not str(node.get("type")).startswith("function-"):
        return False
    function = node["function"]["function"]
    module = getattr(getattr(function, "func", function), "__module__", None) or "builtins"
    return module.partition(".")[0] not in _OURS


def _parts(node: Any) -> dict[Any, Any]:
    """Field names are the user's own, and may be any of the keys that a schema has."""
    is_schema = isinstance(node.get("type"), str)
    return {key: part for key, part in node.items() if not (is_schema and key in _NOT_SCHEMAS)}


def _has_validators(node: Any) -> bool:
    if isinstance(node, dict):
        return _is_users(node) or _has_validators(list(_parts(node).values()))
    return isinstance(node, list | tuple) and any(map(_has_validators, node))


def _without_validators(node: Any) -> Any:
    if isinstance(node, list | tuple):
        return type(node)(map(_without_validators, node))
    if not isinstance(node, dict):
        return node
    node = node | {key: _without_validators(part) for key, part in _parts(node).items()}
    if not _is_users(node):
        return node
    inner = node.get("schema", core_schema.any_schema())
    return core_schema.no_info_after_validator_function(_same, inner, ref=node.get("ref"))


def _same(value: Any) -> Any:
    return value

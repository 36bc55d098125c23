"""A LangChain tool, known by its shape, so that LangChain is no dependency."""

from typing import Any

from thinkact.core.model import Json


def is_langchain_tool(item: object) -> bool:
    return not isinstance(item, type) and all(
        hasattr(item, name) for name in ("name", "description", "args", "invoke")
    )


def is_async(item: Any) -> bool:
    """Return whether the tool is really async. The `ainvoke` that it inherits only uses a thread."""
    if hasattr(item, "coroutine"):
        return item.coroutine is not None
    return sum("_arun" in vars(kind) for kind in type(item).__mro__) > 1


def schema_of(item: Any) -> Json:
    """Return the tool's JSON Schema, without the arguments that a program injects."""
    schema = getattr(item, "tool_call_schema", None) or getattr(item, "args_schema", None)
    if schema is None or (getattr(item, "args_schema", None) is None and hasattr(item, "func")):
        required = [name for name, about in item.args.items() if "default" not in about]
        schema = {"properties": item.args, "required": required}
    elif not isinstance(schema, dict):
        schema = schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema.schema()
    # The tool itself would take an injected argument from the model too.
    closed = {"additionalProperties": False} if schema.get("properties") else {}
    return closed | {key: value for key, value in schema.items() if key != "description"}

"""The agent's other tools, as functions that code calls. Each call is a step inside the code's own."""

import contextlib
import itertools
import json
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from thinkact.core.errors import Mistake
from thinkact.core.journal import Journal
from thinkact.core.kinds import TOOL, ToolResult
from thinkact.core.model import Json
from thinkact.core.run import Run
from thinkact.core.scope import NESTED, Scope
from thinkact.core.steps import Call
from thinkact.core.task import Task, Tool
from thinkact.loop.tool_calls import call_for_code

if TYPE_CHECKING:
    from thinkact.sandbox.interpreter import Function

_CODE = "code"
_MOST_CALLS = 1000


def live_tools(run: Run, task: Task, tools: Mapping[str, Tool], memory: Json) -> dict[str, "Function"]:
    steps = run.child(NESTED).child(_CODE)
    return _functions(tools, lambda number, call: call_for_code(steps.child(number), task, call, memory))


def recorded_tools(journal: Journal, scope: Scope, tools: Mapping[str, Tool]) -> dict[str, "Function"]:
    """Return functions that only give what the code in this scope got before."""

    async def recall(number: int, call: Call) -> ToolResult:
        if not (entry := journal.first(TOOL, scope / NESTED / _CODE / number / 0)):
            raise Mistake(f"{call.tool} is not called again.")
        return entry.result

    return _functions(tools, recall)


def _functions(
    tools: Mapping[str, Tool], perform: Callable[[int, Call], Awaitable[ToolResult]]
) -> dict[str, "Function"]:
    numbers = itertools.count(1)

    async def call(name: str, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        written = Call(name, _arguments(tools[name], args, named))
        if (number := next(numbers)) > _MOST_CALLS:
            raise Mistake(f"Code may call tools {_MOST_CALLS:,} times at most.")
        result = await perform(number, written)
        if result.get("error"):
            raise Mistake(result["text"])
        if not _returns_text(tools[name]):
            with contextlib.suppress(ValueError, RecursionError):
                return json.loads(
                    {"True": "true", "False": "false", "": "null"}.get(result["text"], result["text"])
                )
        return result["text"]

    return {name.replace("-", "_"): partial(call, name) for name in tools}


def _arguments(tool: Tool, args: tuple[Any, ...], named: dict[str, Any]) -> Json:
    from pydantic_core import to_jsonable_python

    names = list(tool.spec.parameters.get("properties", {}))
    if len(args) > len(names) or named.keys() & set(names[: len(args)]):
        raise Mistake(f"{tool.spec.name} takes: {', '.join(names) or 'no arguments'}.")
    try:
        return dict(to_jsonable_python(dict(zip(names, args, strict=False)) | named))
    except ValueError:
        raise Mistake(f"The arguments of {tool.spec.name} must be numbers, text, lists or dicts.") from None


def _returns_text(tool: Tool) -> bool:
    """Otherwise its output is the JSON of a value. A postcode or a reply must not become a number."""
    declared = getattr(tool.implementation, "__annotations__", {}).get("return")
    return tool.asks_user or (declared in (str, "str") and not tool.general)

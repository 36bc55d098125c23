"""`approval=` given as a function of a call's arguments."""

import inspect
import keyword
import logging
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any

from thinkact.core.context import Context
from thinkact.core.errors import InputError
from thinkact.core.model import Json, ToolSpec
from thinkact.core.threads import in_thread

Condition = Callable[..., object]


class ApprovalRule:
    """Gives the function the values that the tool itself would get, for the parameters that it names."""

    def __init__(self, condition: Condition, tool: str, of_tool: inspect.Signature) -> None:
        from thinkact.tools.annotations import is_context

        self._condition, self._tool, self._of_tool = condition, tool, of_tool
        wanted = inspect.signature(condition).parameters.values()
        self._takes_all = any(one.kind is one.VAR_KEYWORD for one in wanted)
        named = [one for one in wanted if one.kind is not one.VAR_KEYWORD]
        self._contexts = [one.name for one in named if is_context(one, condition, None)]
        self._names = {one.name for one in named}
        is_open = any(one.kind is one.VAR_KEYWORD for one in of_tool.parameters.values())
        for one in named:
            known = (
                is_open or one.name in (*of_tool.parameters, *self._contexts) or one.default is not one.empty
            )
            if not known or one.kind in (one.POSITIONAL_ONLY, one.VAR_POSITIONAL):
                raise InputError(
                    f'The approval function of {tool} cannot be given "{one.name}". It takes the tool\'s '
                    f"parameters by name: {', '.join(of_tool.parameters) or 'there are none'}."
                )

    @classmethod
    def of_schema(cls, condition: Condition, spec: ToolSpec) -> "ApprovalRule":
        """Make the rule for a tool that has only a schema, whose names need not be Python's."""
        described = spec.parameters.get("properties", {}).items()
        parameters = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=about.get("default"))
            for name, about in described
            if name.isidentifier() and not keyword.iskeyword(name)
        ]
        return cls(condition, spec.name, inspect.Signature(parameters))

    async def applies(self, context: Context, arguments: Callable[[], tuple[Sequence[Any], Json]]) -> bool:
        """Return whether the call must wait for approval. It must if the function raises."""
        try:
            values = self._by_name(*arguments()) | dict.fromkeys(self._contexts, context)
            taken = {name: value for name, value in values.items() if self._takes_all or name in self._names}
            return bool(await in_thread(self._condition, **taken))
        except Exception:
            logging.getLogger("thinkact").exception("The approval function of %s failed.", self._tool)
            return True

    def _by_name(self, positional: Sequence[Any], named: Json) -> Json:
        declared = {name: value for name, value in named.items() if name in self._of_tool.parameters}
        bound = self._of_tool.bind_partial(*positional, **declared)
        bound.apply_defaults()
        return {**bound.arguments, **named}

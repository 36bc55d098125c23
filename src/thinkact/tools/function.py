"""A typed function as a tool."""

import asyncio
import contextlib
import functools
import inspect
import re
from collections.abc import AsyncIterable, Awaitable, Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar, overload

from thinkact.core.context import Context
from thinkact.core.errors import InputError, Mistake, users_code
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.task import LeftRunning, Output, Tool
from thinkact.core.threads import in_thread
from thinkact.tools import langchain
from thinkact.tools.approval_rule import ApprovalRule, Condition
from thinkact.tools.callables import attribute_of, name_of
from thinkact.tools.returned import Returned
from thinkact.tools.shown_files import holds_pictures, with_pictures

if TYPE_CHECKING:
    from thinkact.tools.signature import Signature

F = TypeVar("F", bound=Callable[..., Any])
IN_TOOL = ContextVar("in_tool", default=False)  # so that the command line can tell its prints from ours
_OPTIONS = "__thinkact_tool__"


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    timeout: float | None = 60.0,
    approval: bool | Condition | None = None,
    repeatable: bool = False,
    polled: bool = False,
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    timeout: float | None = 60.0,
    approval: bool | Condition | None = None,
    repeatable: bool = False,
    polled: bool = False,
) -> Any:
    """Set a tool's options. The result is still an ordinary function.

    Args:
        name: What the model calls it, if not the function's name.
        timeout: Seconds after which the model is told that it timed out; None for no limit.
        approval: Whether calls wait for a person. A function decides for each call: it takes any of the
            tool's parameters, by name. With None, a function that is a tool already keeps its own.
        repeatable: Safe to run again when a crash or a time-out hid its result.
        polled: Meant to be called until its result changes, so that the same result again is no loop.
    """
    options = {option: value for option, value in locals().items() if option != "function"}
    if timeout is not None and not timeout > 0:
        raise InputError(f"A tool's timeout must be above 0 or None, not {timeout}.")
    for flag in ("repeatable", "polled"):
        if not isinstance(options[flag], bool):
            raise InputError(f"A tool's {flag} must be True or False, not {options[flag]!r}.")
    if not (isinstance(approval, bool | None) or callable(approval)):
        raise InputError(f"A tool's approval must be True, False or a function, not {approval!r}.")

    def mark(function: Callable[..., Any]) -> Any:
        if langchain.is_langchain_tool(function):
            return LangChainTool(function, options)

        # A wrapper, so that one function can be two tools, and a method or built-in can be one.
        def call(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs)

        async def await_call(*args: Any, **kwargs: Any) -> Any:
            return await function(*args, **kwargs)

        marked = functools.wraps(function)(await_call if inspect.iscoroutinefunction(function) else call)
        inner = attribute_of(function, _OPTIONS) or {}
        kept = inner.get("approval") if approval is None else approval
        setattr(marked, _OPTIONS, options | {"name": name or name_of(function), "approval": kept})
        return marked

    return mark if function is None else mark(function)


class FunctionTool(Tool):
    def __init__(self, function: Callable[..., Any]) -> None:
        from thinkact.tools.signature import read_signature

        options = dict(attribute_of(function, _OPTIONS) or {})
        name = options.pop("name", None) or name_of(function)
        if len(name) > 64 or not (name.isidentifier() or re.fullmatch(r"[\w-]+", name)):
            raise InputError(f'"{name}" cannot be a tool\'s name. Give it one with @tool(name="...").')
        condition = options.pop("approval", False)
        vars(self).update(options, approval=bool(condition))
        self.input_grammar = getattr(function, "input_grammar", "")
        vars(self).update(getattr(function, "thinkact_traits", {}))
        self._function = self.implementation = function
        self._signature: Signature = read_signature(function, name)
        self.spec = ToolSpec(name, self._signature.description, self._signature.schema)
        self._rule = (
            ApprovalRule(condition, name, inspect.signature(function)) if callable(condition) else None
        )

    def bind(self, args: Json) -> Json:
        return self._signature.coerce(args)

    async def needs_approval(self, args: Json, context: Context) -> bool:
        if self._rule is None:
            return self.approval
        return await self._rule.applies(context, lambda: self._signature.arguments(args, context))

    def is_same_call(self, args: Json, other: Json) -> bool:
        """Tell whether the function would get equal values, as a `Decimal` does from `50` and `"50.00"`."""
        with contextlib.suppress(Mistake):
            first, second = self._signature.arguments(args), self._signature.arguments(other)
            with users_code():  # a value's own `__eq__`
                if first == second:
                    return True
        return super().is_same_call(args, other)

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        context = run.call_context() if self._signature.contexts else None
        positional, named = self._signature.arguments(args, context)
        returned, ending = Returned(), Future[Output]()

        def written(value: Any) -> Output:
            if holds_pictures(value):
                return with_pictures(value if isinstance(value, list | tuple) else [value], returned.text)
            return value if isinstance(value, Output) else Output(returned.text(value))

        async def awaited(value: Any) -> Output:
            if inspect.isawaitable(value):
                value = await value
            if isinstance(value, AsyncIterable):
                value = await returned.gathered(value)
            ready = isinstance(value, Output | str)
            ending.set_result(written(value) if ready else await in_thread(written, value))
            return ending.result()

        def work() -> Any:
            # A lazy result is read on the thread that made it, as a database's cursor must be.
            try:
                value = self._function(*positional, **named)
            except BaseException as error:
                ending.set_exception(error)
                raise
            if inspect.isawaitable(value) or isinstance(value, AsyncIterable):
                return _in_own_task(lambda: awaited(value))
            ending.set_result(written(value))  # never, if a lazy one is given up half done
            return ending.result()

        outside, own_task = IN_TOOL.set(True), asyncio.current_task()
        try:
            if inspect.iscoroutinefunction(self._function):
                return await _in_own_task(lambda: awaited(self._function(*positional, **named)))
            output: Output = await in_thread(work)
            return output
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise LeftRunning(ending) from None
            raise  # the function's own
        except GeneratorExit as error:
            if own_task is None or asyncio.current_task(own_task.get_loop()) is not own_task:
                raise  # Python's own, which closes this coroutine
            raise RuntimeError("The tool raised GeneratorExit.") from error
        finally:
            returned.abandoned = True
            IN_TOOL.reset(outside)


async def _in_own_task(start: Callable[[], Awaitable[Output]]) -> Output:
    """A `GeneratorExit` in a future closes every coroutine of the task that awaits it, but the outermost."""

    async def outermost() -> Output | BaseException:
        try:
            return await start()
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # a task's `SystemExit` would also stop the loop
            return error

    if isinstance(ending := await asyncio.create_task(outermost()), BaseException):
        raise ending
    return ending


class LangChainTool(Tool):
    """It runs as a function tool does, so it has the same time-outs, late results and options."""

    def __init__(self, item: Any, options: Json | None = None) -> None:
        from thinkact.tools.input_schema import InputSchema

        def invoke(arguments: Any) -> Any:
            return item.invoke(arguments)

        async def ainvoke(arguments: Any) -> Any:
            return await item.ainvoke(arguments)

        options = dict(options or {})
        self.implementation = getattr(item, "func", None) or getattr(item, "coroutine", None) or item
        self._schema = InputSchema(langchain.schema_of(item))
        self._function = FunctionTool(ainvoke if langchain.is_async(item) else invoke)
        self.spec = ToolSpec(options.pop("name", None) or item.name, item.description, self._schema.shown)
        condition = options.pop("approval", False)
        vars(self).update(options, approval=bool(condition))
        self._rule = ApprovalRule.of_schema(condition, self.spec) if callable(condition) else None

    def bind(self, args: Json) -> Json:
        return self._schema.coerce(args)

    async def needs_approval(self, args: Json, context: Context) -> bool:
        return await self._rule.applies(context, lambda: ((), args)) if self._rule else self.approval

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        return await self._function.call({"arguments": args}, run, memory)


class RecordedTool(Tool):
    """Stands for a tool in a replay, where only its description is needed."""

    def __init__(self, spec: ToolSpec) -> None:
        self.spec = spec

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        raise Mistake(f"{self.spec.name} is not available.")

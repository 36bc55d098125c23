"""Monty, an interpreter that has no access of its own to files, the network or the environment.

It runs in a process of its own, and hands every outside call to us. Its blocking interface is used, since
the async one can abort Python as it exits.
"""

import contextlib
import os
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pydantic_monty as monty

from thinkact.core.errors import Mistake, message_of
from thinkact.core.threads import in_thread, start_job
from thinkact.sandbox.quirks import adapted, place_of

SECONDS = 30.0  # for one call, without the tools that it calls
MEMORY_BYTES = 1000 * 2**20
PRINTED_BYTES = 2**20
OUTSIDE_CALLS = 10_000  # of tools and files
_PRINTED_BEFORE_ERROR = 1000  # characters

Function = Callable[[tuple[Any, ...], dict[str, Any]], Awaitable[Any]]  # it raises `Mistake` into the code


@dataclass(frozen=True)
class Ending:
    text: str  # what was printed, and then the last value or the error
    failed: bool = False
    state: bytes | None = (
        None  # the variables. None where a limit stopped the code, which may have spoilt them
    )


async def run_code(
    code: str,
    state: bytes | None,
    tools: Mapping[str, Function],
    helpers: Mapping[str, Callable[..., Any]],
    surroundings: monty.AbstractOS,
    seconds: float,
) -> Ending:
    """Run code on top of an earlier `state`, which must be one that this process has made."""
    printed, deadline = monty.CollectString(PRINTED_BYTES), time.monotonic() + seconds
    names: dict[str, Any] = {**dict.fromkeys(tools, _called_by_us), **helpers}
    async with _session(seconds) as session:
        try:
            if state:
                await in_thread(session.load_session, state)
            stop = await in_thread(
                session.feed_start,
                adapted(code),
                external_lookup=names,
                print_callback=printed,
                os=surroundings,
            )
            while not isinstance(stop, monty.MontyComplete):
                if time.monotonic() > deadline:
                    return _failure(printed, _stopped(f"took over {seconds:g} seconds"))
                if (
                    isinstance(stop, monty.FunctionSnapshot)
                    and not stop.is_os_function
                    and stop.function_name in tools
                ):
                    began = time.monotonic()
                    result = await _result(tools[stop.function_name], stop)
                    deadline += time.monotonic() - began
                    stop = await in_thread(stop.resume, result)
                else:
                    stop = await in_thread(stop.resume_auto)
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            if isinstance(error.exception(), TimeoutError | MemoryError):
                return _failure(printed, _joined(_located(error, code), _stopped("passed a limit")))
            return _failure(printed, _located(error, code), await _dumped(session))
        except (monty.MontyCrashedError, monty.MontyConversionError) as error:
            return _failure(printed, _stopped(f"could not go on ({error})"))
        value = "" if stop.output is None else str(stop.output)
        return Ending(_joined(printed.output, value), False, await _dumped(session))


@contextlib.asynccontextmanager
async def _session(seconds: float) -> AsyncIterator[monty.MontySession]:
    limits = monty.ResourceLimits(
        max_feed_duration_secs=seconds, max_memory=MEMORY_BYTES, max_suspensions=OUTSIDE_CALLS
    )
    policy = monty.OSPolicy(datetime="call_host", sleep="call_host", random_start={"seed": 0})
    held = contextlib.ExitStack()
    # With a minimum, the pool would start another worker in place of one that we have killed.
    pool = await in_thread(held.enter_context, monty.Monty(min_processes=0, max_processes=1))
    session = await in_thread(held.enter_context, pool.checkout(limits=limits, os_policy=policy))
    worker = session.worker_pid
    try:
        yield session
    except BaseException:
        if worker:  # it may be at work, or about to be, and closing would wait for it
            with contextlib.suppress(OSError):
                os.kill(worker, signal.SIGTERM)
        start_job(held.close)
        raise
    await in_thread(held.close)


async def _result(function: Function, call: monty.FunctionSnapshot) -> monty.ExternalResult:
    try:
        return {"return_value": await function(call.args, call.kwargs)}
    except Mistake as mistake:
        return {"exception": RuntimeError(message_of(mistake))}


async def _dumped(session: monty.MontySession) -> bytes | None:
    with contextlib.suppress(monty.MontyError):  # the variables are too large to hand over
        return bytes(await in_thread(session.dump))
    return None


def _called_by_us() -> None:
    """Stands for a tool where code only names it."""


def _failure(printed: monty.CollectString, error: str, state: bytes | None = None) -> Ending:
    """Only the end of a long output is kept, so that the error is not clipped off."""
    cut = "…" * (len(printed.output) > _PRINTED_BEFORE_ERROR)
    return Ending(_joined(cut + printed.output[-_PRINTED_BEFORE_ERROR:], error), True, state)


def _located(error: monty.MontyRuntimeError | monty.MontySyntaxError, code: str) -> str:
    places, written = [], dict(zip(adapted(code).split("\n"), code.split("\n"), strict=True))
    for frame in error.traceback():
        source = frame.source_line or ""
        block = place_of(frame.line, adapted(code)) if source in written else ""
        places.append(block or f"Line {frame.line}: {written.get(source, source).strip()}")
    return "\n".join([*dict.fromkeys(places[:1] + places[-1:]), error.display("type-msg")])


def _stopped(cause: str) -> str:
    return f"The code {cause}, and was stopped. Variables are as they were before it."


def _joined(*texts: str) -> str:
    return "\n".join(filter(None, (text.rstrip("\n") for text in texts)))

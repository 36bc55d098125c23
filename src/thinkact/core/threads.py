"""Bridges between blocking and async code."""

import asyncio
import contextlib
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from thinkact.core.errors import InputError

T = TypeVar("T")
_MOST_IDLE = 32
_idle: list[queue.SimpleQueue[Callable[[], None]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def model_threads() -> int | None:
    """Return how many threads a model may use. With None, its engine counts the physical cores."""
    setting = os.environ.get("THINKACT_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting)):
        raise InputError(f"THINKACT_THREADS must be a whole number above 0, not {setting!r}.")
    return int(setting) if setting else None


def start_job(job: Callable[[], None]) -> None:
    """Run `job` now, on a daemon thread: a hung one holds up neither other jobs nor the process's exit."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(job)


def _serve(inbox: queue.SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)


async def in_thread(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await any function, blocking or async."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    done: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def work() -> None:
        try:
            ending: tuple[Any, BaseException | None] = context.run(function, *args, **kwargs), None
        except BaseException as error:
            ending = None, error
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: None if done.done() else done.set_result(ending))

    start_job(work)
    value, error = await done
    if error is not None:
        raise error
    return await value if inspect.isawaitable(value) else value


async def stoppable(job: Callable[..., T], progress: Callable[[int, int | None], None]) -> T:
    """Run a long job on a thread. When its caller is cancelled, it ends at its next word of progress."""
    stopped = False

    def report(done: int, total: int | None) -> None:
        if stopped:
            raise KeyboardInterrupt
        progress(done, total)

    try:
        return await asyncio.to_thread(job, report)
    finally:
        stopped = True

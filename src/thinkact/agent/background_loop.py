"""Blocking calls run on one background loop, which also works inside a notebook's running one."""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from thinkact.core.threads import start_job

T = TypeVar("T")
_starting = threading.Lock()
_loops: dict[
    int, asyncio.AbstractEventLoop
] = {}  # by process, since a forked child has no thread for its parent's


class _DaemonThreads(concurrent.futures.ThreadPoolExecutor):
    """For `asyncio.to_thread` in a tool: the usual pool would keep the process alive for a hung call."""

    def submit(
        self, function: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> "concurrent.futures.Future[T]":
        future: concurrent.futures.Future[T] = concurrent.futures.Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        start_job(work)
        return future


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            loop.set_default_executor(_DaemonThreads())
            threading.Thread(target=loop.run_forever, name="thinkact", daemon=True).start()
        return _loops[os.getpid()]


def wait_for(job: Awaitable[T]) -> T:
    """Block until the job ends. Ctrl-C cancels it, and lets it tidy up before the interrupt goes on."""
    if threading.current_thread().name == "thinkact":
        getattr(job, "close", bool)()
        raise RuntimeError("A blocking call inside an async tool would never return. Await the async form.")
    ended = threading.Event()

    async def work() -> tuple[Any, BaseException | None]:
        try:
            return await job, None
        except (KeyboardInterrupt, SystemExit) as error:  # these would stop the loop for every run
            return None, error
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(work(), _loop())
    try:
        while not concurrent.futures.wait([future], 0.2).done:  # an endless wait ignores Ctrl-C on Windows
            pass
    except BaseException:
        future.cancel()
        ended.wait(5)
        raise
    value: T
    value, error = future.result()
    if error:
        raise error
    return value

"""The threads on which a store waits for its disk or its server, so that no event loop does."""

import asyncio
import contextlib
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from thinkact.core.threads import start_job

T = TypeVar("T")


class Unstoppable(asyncio.Future[T]):
    """A task that is cancelled while it awaits this learns so afterwards, and can undo what was done."""

    def cancel(self, msg: Any = None) -> bool:
        return False


class ThreadPool:
    """Jobs begin in order, on at most `count` threads. With none, a job is done there and then."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._empty()
        _all.add(self)

    def _empty(self) -> None:
        self._jobs: deque[Callable[[], None]] = deque()
        self._busy, self._lock = 0, threading.Lock()

    def start(self, job: Callable[[], None]) -> None:
        """Queue a job, which must not raise."""
        if not self._count:
            return job()
        with self._lock:
            self._jobs.append(job)
            if self._busy == self._count:
                return None
            self._busy += 1
        return start_job(self._work)

    async def call(self, work: Callable[[], T]) -> T:
        if not self._count:
            return work()
        loop = asyncio.get_running_loop()
        done: Unstoppable[tuple[Any, BaseException | None]] = Unstoppable(loop=loop)

        def job() -> None:
            try:
                ending: tuple[Any, BaseException | None] = work(), None
            except BaseException as error:
                ending = None, error
            tell(loop, lambda: done.set_result(ending))

        self.start(job)
        value: T
        value, error = await done
        if error:
            raise error
        return value

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._jobs:
                    self._busy -= 1
                    return
                job = self._jobs.popleft()
            job()


def tell(loop: asyncio.AbstractEventLoop, news: Callable[[], None]) -> None:
    if asyncio._get_running_loop() is loop:
        return news()
    with contextlib.suppress(RuntimeError):  # the loop has closed
        loop.call_soon_threadsafe(news)
    return None


_all: weakref.WeakSet[ThreadPool] = weakref.WeakSet()


def _leave_parent() -> None:
    for threads in _all:
        threads._empty()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)

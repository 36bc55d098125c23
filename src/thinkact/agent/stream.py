"""A run's events, for `for` and `async for` alike."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Generic, TypeVar

from thinkact.agent.background_loop import wait_for

T = TypeVar("T")
_stopping: set[asyncio.Future[object]] = set()
_detached: set[asyncio.Future[object]] = set()  # a loop holds its tasks only weakly


async def abandoned_runs_stopped() -> None:
    """Wait for runs whose streams were left with `break`, which may still be tidying up."""
    if mine := [run for run in _stopping if run.get_loop() is asyncio.get_running_loop()]:
        await asyncio.wait(mine)


class Stream(Generic[T]):
    """The run starts with the first event asked for. Leaving the stream cancels it, unless `detach`."""

    def __init__(
        self, start: Callable[[Callable[[T], None]], Awaitable[object]], *, detach: bool = False
    ) -> None:
        self._start, self._detach = start, detach
        self._queue: asyncio.Queue[T | None] = asyncio.Queue()
        self._run: asyncio.Future[object] | None = None

    def __aiter__(self) -> "Stream[T]":
        return self

    async def __anext__(self) -> T:
        queue = self._queue
        if self._run is None:
            self._run = asyncio.ensure_future(self._start(queue.put_nowait))
            self._run.add_done_callback(lambda _: queue.put_nowait(None))
            if self._detach:
                _detached.add(self._run)
                self._run.add_done_callback(_detached.discard)
        try:
            event = await queue.get()
        except asyncio.CancelledError:
            await self.aclose()
            raise
        if event is None:
            queue.put_nowait(None)
            if not self._run.cancelled():
                self._run.result()
            raise StopAsyncIteration
        return event

    async def aclose(self) -> None:
        if self._run is not None and not self._detach:
            self._run.cancel()
            await asyncio.wait([self._run])

    def __iter__(self) -> Iterator[T]:
        try:
            while True:
                yield next(self)
        except StopIteration:
            return
        finally:
            self.close()

    def __next__(self) -> T:
        event = wait_for(anext(self, None))
        if event is None:
            raise StopIteration
        return event

    def close(self) -> None:
        if not sys.is_finalizing() and threading.current_thread().name != "thinkact":
            wait_for(self.aclose())

    def __del__(self) -> None:
        if (run := self._run) is not None and not run.done() and not self._detach:
            _stopping.add(run)
            with contextlib.suppress(RuntimeError):  # its loop has closed
                run.get_loop().call_soon_threadsafe(run.cancel)
                run.get_loop().call_soon_threadsafe(run.add_done_callback, _stopping.discard)

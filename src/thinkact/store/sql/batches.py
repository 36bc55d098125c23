"""Entries on their way from an event loop to the database.

A run's entries gather until it next waits. Those of all the runs that then wait share one transaction.
"""

import asyncio
import os
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from thinkact.core.entry import Entry
from thinkact.store.sql.database import StoreUnavailable
from thinkact.store.sql.rows import PackedEntry, packed
from thinkact.store.thread_pool import ThreadPool, Unstoppable, tell


@dataclass
class Batch:
    run: str
    token: str
    loop: asyncio.AbstractEventLoop
    on_end: Callable[["Batch"], None]
    entries: list[Entry] = field(default_factory=list)
    rows: list[PackedEntry] = field(default_factory=list)
    durable: bool = False
    error: BaseException | None = None


class Batches:
    def __init__(self, *, threaded: bool) -> None:
        self._thread = ThreadPool(int(threaded))
        self._waiting: defaultdict[int, deque[Batch]] = defaultdict(deque)  # by process

    def send(self, batch: Batch, write: Callable[[Sequence[Batch]], None]) -> None:
        self._waiting[os.getpid()].append(batch)
        self._thread.start(partial(self._write_waiting, write))

    def _write_waiting(self, write: Callable[[Sequence[Batch]], None]) -> None:
        waiting, batches = self._waiting[os.getpid()], []
        try:
            for _ in range(len(waiting)):
                batches.append(waiting.popleft())
        except IndexError:  # with no thread of its own, another loop's thread may be here too
            pass
        if batches:
            _write(batches, write)
        for loop in {batch.loop for batch in batches}:
            tell(loop, partial(_end, [batch for batch in batches if batch.loop is loop]))


def _write(batches: Sequence[Batch], write: Callable[[Sequence[Batch]], None]) -> None:
    try:
        write(batches)
    except BaseException as error:
        for batch in batches:
            if len(batches) == 1 or isinstance(error, StoreUnavailable):
                batch.error = error
            else:  # one run's fault must not stop the others
                _write([batch], write)


def _end(batches: Sequence[Batch]) -> None:
    for batch in batches:
        batch.on_end(batch)


class BatchWriter:
    """One run's. It has one batch under way at a time and stops at a failure, so a journal has no gaps."""

    def __init__(
        self, run: str, token: str, send: Callable[[Batch], None], on_stored: Callable[[Entry], None]
    ) -> None:
        self._run, self._token, self._send, self._on_stored = run, token, send, on_stored
        self._next: Batch | None = None
        self._under_way: Batch | None = None
        self._waiters: list[tuple[Batch, Unstoppable[None]]] = []
        self._failure: BaseException | None = None
        self._complaint: BaseException | None = None  # from `on_stored`, which stops no writing

    def add(self, entry: Entry) -> None:
        row = packed(entry)  # now, since the strategy may go on to change what it holds
        if self._failure:
            raise self._failure
        batch = self._gathering()
        batch.entries.append(entry)
        batch.rows.append(row)

    async def flush(self, *, durable: bool = False) -> None:
        if durable and not self._failure:
            self._gathering().durable = True
        self._send_next()
        if last := self._next or self._under_way:
            self._waiters.append((last, ended := Unstoppable[None]()))
            await ended
        error, self._complaint = self._failure or self._complaint, None
        if error:
            raise error

    def _gathering(self) -> Batch:
        if not self._next:
            self._next = Batch(self._run, self._token, asyncio.get_running_loop(), self._end)
            self._next.loop.call_soon(self._send_next)
        return self._next

    def _send_next(self) -> None:
        if self._next and not self._under_way:
            self._under_way, self._next = self._next, None
            self._send(self._under_way)

    def _end(self, batch: Batch) -> None:
        self._under_way = None
        if batch.error:
            self._failure, self._next = batch.error, None
        else:
            try:
                for entry in batch.entries:
                    self._on_stored(entry)
            except BaseException as error:
                self._complaint = error
        for awaited, ended in self._waiters:
            if awaited is batch or batch.error:
                ended.set_result(None)
        self._waiters = [waiter for waiter in self._waiters if not waiter[1].done()]
        self._send_next()

"""What an agent does with its stored runs that needs no model. Each caller sees only its owner's."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Generic

from thinkact.agent.additions import RecentAdditions
from thinkact.agent.stream import Stream
from thinkact.agent.supervisor import Watcher
from thinkact.core import limits
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError
from thinkact.core.record import Record
from thinkact.results.events import Event
from thinkact.results.result import A, Result, read_result
from thinkact.store import RunStore, open_store
from thinkact.store.run_file import files_of, write_run_file
from thinkact.tools.answer_type import TypedAnswer

FilePath = str | os.PathLike[str]
_NAPS = (0.02, 0.3)  # seconds between looks at a run that goes on elsewhere: the first, and the longest


class StoredRuns(Generic[A]):
    def __init__(self, store: FilePath | bool | RunStore | None, output: TypedAnswer | None) -> None:
        self._store, self._output = store, output
        self._additions = RecentAdditions()

    @cached_property
    def store(self) -> RunStore:
        return open_store(self._store, lazy=True)

    def runs(
        self,
        *,
        owner: str | None = None,
        session: str | None = None,
        stop_reason: str | None = None,
        limit: int | None = 50,
        before: str | None = None,
    ) -> list[Result[A]]:
        """List this owner's runs, newest first. `before` is the id of the last one on the page before."""
        check_names(owner, session)
        if limit is not None and (not isinstance(limit, int) or limit < 0):
            raise InputError(f"limit must be a whole number or None, not {limit!r}.")
        start = self._record(before, owner).id if before else None
        find = partial(self.store.records, owner=owner, session=session, before=start)
        records = find(-1 if limit is None else limit, stop_reason=stop_reason)
        if stop_reason in ("paused", "running"):  # one whose process was killed has stored no reason either
            records += [one for one in find(-1, stop_reason="") if one.running == (stop_reason == "running")]
            records = sorted(records, key=lambda record: record.created, reverse=True)[:limit]
        results = ((record, self._read(record, self.store.entries(record.id))) for record in records)
        return [
            replace(result, stop_reason="running") if record.running and not record.summary else result
            for record, result in results
        ]

    def delete(self, *ids: str, owner: str | None = None, session: str | None = None) -> int:
        """Delete these runs, or else all those of the session or the owner. Returns how many."""
        check_names(owner, session)
        if not ids and owner is None and session is None:
            raise InputError("Name the runs to delete, or their owner or session.")
        records = [self._record(id, owner, session) for id in ids]
        chosen = {record.id for record in records or self.store.records(-1, owner=owner, session=session)}
        self.store.delete(chosen)
        return len(chosen)

    def export(self, id: str, file: FilePath, *, owner: str | None = None) -> None:
        """Write a run to one file, to attach to a bug report or replay in a test."""
        record = self._record(id, owner)
        write_run_file(file, record, self.store.entries(record.id), files_of(self.store, record.id))

    def follow(self, id: str, *, position: int = 0, owner: str | None = None) -> Stream[Event]:
        """Give a run's events after `position` until it stops, whichever process is running it."""

        async def read(emit: Callable[[Event], None]) -> None:
            watcher = Watcher(emit, position=position)
            record = await self.store.call(self._record, id, owner)
            entries: list[Entry] = []
            watcher.start(record.id, ())
            nap = _NAPS[0]
            while True:
                # The record is read first, so that no entry of a run that has stopped is missed.
                new = await self.store.call(self.store.entries, record.id, len(entries))
                for entry in new:
                    watcher.follow(entry)
                entries += new
                if not record.running:
                    return watcher.finish(self._read(record, entries))
                await asyncio.sleep(nap := _NAPS[0] if new else min(nap * 1.5, _NAPS[1]))
                record = await self.store.call(self._record, record.id, owner)

        return Stream(read)

    def _record(self, id: str, owner: str | None, session: str | None = None) -> Record:
        check_names(owner)
        if not isinstance(id, str):
            raise InputError(f"A run's id is text, not {type(id).__name__}.")
        return self.store.record(id, owner=owner, session=session)

    async def _entries(self, record: Record) -> list[Entry]:
        return await self.store.call(self.store.entries, record.id)

    def _read(self, record: Record, entries: list[Entry]) -> Result[A]:
        result = read_result(record, entries)
        output = self._additions.output_of(record, self._output)
        if output is None or result.answer is None:
            return result
        return replace(result, answer=output.restore(record.summary.get("validated", result.answer)))


def check_names(owner: object, session: object = None) -> None:
    """Refuse an empty name. It is most likely a missing header or field, which strangers would then share."""
    for what, name in (("An owner", owner), ("A session", session)):
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise InputError(f"{what} is named by text that is not empty, not by {name!r:.100}.")
        if isinstance(name, str) and len(name) > limits.NAME_CHARACTERS:
            raise InputError(f"{what}'s name is over the limit of {limits.NAME_CHARACTERS} characters.")

"""Runs and their journals."""

import contextlib
import hashlib
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from functools import partial
from typing import ParamSpec, TypeVar

from thinkact.core import limits
from thinkact.core.entry import Entry
from thinkact.core.errors import Busy, InputError, StoreError
from thinkact.core.journal import erased_prompt
from thinkact.core.kinds import MODEL, SUMMARY
from thinkact.core.record import Record, Summary
from thinkact.store.protocol import ANYONE, Whose
from thinkact.store.sql.attachments import Attachments
from thinkact.store.sql.batches import Batch, Batches, BatchWriter
from thinkact.store.sql.conversations import Conversations, turns_around
from thinkact.store.sql.database import Database, Presence, Row, atomic, portions
from thinkact.store.sql.evaluations import SqlEvaluations
from thinkact.store.sql.filters import Filters, belonging, holding, last_turns_among, where
from thinkact.store.sql.learned import remove_copies
from thinkact.store.sql.locks import Locks
from thinkact.store.sql.rows import (
    PackedEntry,
    Rows,
    encode,
    escaped,
    packed,
    searched,
    storable,
    summary_columns,
)
from thinkact.store.thread_pool import ThreadPool
from thinkact.store.upgrade import upgrade

T = TypeVar("T")
P = ParamSpec("P")
_ALL = 2**62
_RUNNING = "Run {} is already running. Wait for it, or stop its process."
_TAKEN = (
    "Run {} was taken over or deleted while this process was out of touch with the store, so it stops here."
)
_INSERT_RUN = """
INSERT INTO runs (
    id, created, parent, evaluation, good, imported, question, asked, owner, session,
    stop_reason, answer, summary, settings, follows, history
) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING
"""
_INSERT_ENTRIES = """
INSERT INTO entries (run, key, kind, started, seconds, request, messages, result)
VALUES {} ON CONFLICT DO NOTHING
"""


class SqlStore(Database):
    """Every write may be made twice with no harm, since a lost connection hides whether it was committed."""

    def __init__(self, presence: Presence, threads: int) -> None:
        self._locks = Locks(self, presence)
        self._threads, self._batches = ThreadPool(threads), Batches(threaded=bool(threads))

    @property
    def evaluations(self) -> SqlEvaluations:
        return SqlEvaluations(self, self._locks)

    # From an event loop

    async def call(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._threads.call(partial(work, *args, **kwargs))

    @contextlib.asynccontextmanager
    async def entered(self, block: contextlib.AbstractContextManager[T]) -> AsyncIterator[T]:
        with contextlib.ExitStack() as stack:
            try:
                yield await self.call(stack.enter_context, block)
            except GeneratorExit:  # its loop has gone, so nothing can be awaited
                raise
            except BaseException:
                await self.call(stack.close)
                raise
            await self.call(stack.close)

    def writer(self, run_id: str, on_stored: Callable[[Entry], None]) -> BatchWriter:
        send = partial(self._batches.send, write=self._write_batches)
        return BatchWriter(run_id, self._locks.token("runs", run_id) or "", send, on_stored)

    def _write_batches(self, batches: Sequence[Batch]) -> None:
        lost = self._insert_batches(batches)
        for batch in batches:
            batch.error = Busy(_TAKEN.format(batch.run)) if batch.run in lost else None
        if any(batch.durable for batch in batches):
            self.flush()

    @atomic("write")
    def _insert_batches(self, batches: Sequence[Batch]) -> set[str]:
        """Gives the runs that this process has lost, of which nothing is written."""
        lost = self._locks.lost_runs([(batch.run, batch.token) for batch in batches])
        self._insert([(batch.run, row) for batch in batches if batch.run not in lost for row in batch.rows])
        return lost

    # Writing

    def create(self, record: Record, entries: Iterable[Entry] = (), files: Iterable[bytes] = ()) -> None:
        if max(len(record.owner or ""), len(record.session or "")) > limits.NAME_CHARACTERS:
            raise InputError(
                f"An owner or a session is over the limit of {limits.NAME_CHARACTERS} characters."
            )
        rows, contents, made = [(record.id, packed(entry)) for entry in entries], list(files), False

        def insert() -> None:
            nonlocal made
            values = (
                *(record.id, record.created, record.parent, record.evaluation, record.good, record.imported),
                *(storable(record.question), searched(record.question)),
                *(escaped(record.owner), escaped(record.session)),
                *(*summary_columns(record.summary), *Rows(self).settings_columns(record.settings)),
            )
            if not (self.write(_INSERT_RUN, values) or made):
                raise InputError(f"The store already has a run {record.id}.")
            made = True
            self._insert(rows)
            Attachments(self).inherit(record)
            for data in contents:
                Attachments(self).keep(record.id, data)

        self.atomically("write", insert)

    @atomic("write")
    def append(self, run_id: str, entry: Entry) -> None:
        self._refuse_if_lost(run_id)
        self._insert([(run_id, packed(entry))])

    @atomic("write")
    def amend(self, run_id: str, entry: Entry) -> None:
        self._refuse_if_lost(run_id)
        self.write(
            "UPDATE entries SET request = ?, messages = ?, result = ? WHERE run = ? AND key = ?",
            (*Rows(self).entry_columns(packed(entry)), run_id, entry.key),
        )

    @atomic("write")
    def attach(self, run_id: str, data: bytes) -> str:
        self._refuse_if_lost(run_id)
        return Attachments(self).keep(run_id, data)

    def summarise(self, run_id: str, summary: Summary) -> None:
        sql = "UPDATE runs SET stop_reason = ?, answer = ?, summary = ? WHERE id = ?"
        if not (token := self._locks.token("runs", run_id)):
            self.write(sql, (*summary_columns(summary), run_id))
        elif not self.write(f"{sql} AND driver = ?", (*summary_columns(summary), run_id, token)):
            raise Busy(_TAKEN.format(run_id))

    def mark(self, run_id: str, *, good: bool) -> None:
        self.write("UPDATE runs SET good = ? WHERE id = ?", (good, run_id))

    def delete(self, run_ids: Iterable[str]) -> bool:
        self._delete(set(run_ids))
        return self.scrub()

    @atomic("alone")
    def _delete(self, deleted: set[str]) -> None:
        conversations, rows = Conversations(self), Rows(self)
        for run_id in (followers := conversations.after(deleted)):
            conversations.remove_turns(run_id, deleted)
            Attachments(self).disinherit(run_id, deleted)
        for run_id in [*followers, *remove_copies(self, deleted)]:
            self._refuse_if_running(run_id)  # which undoes all of this
            asked = self.query(
                "SELECT * FROM entries WHERE run = ? AND kind IN (?, ?)", (run_id, MODEL.name, SUMMARY.name)
            )
            for erased in filter(None, (erased_prompt(rows.entry(row)) for row in asked)):
                self.amend(run_id, erased)
        for run_id in deleted:
            self._refuse_if_running(run_id)
            self.write("DELETE FROM runs WHERE id = ?", (run_id,))
        rows.lists.sweep()
        Attachments(self).sweep()

    def _insert(self, entries: Sequence[tuple[str, PackedEntry]]) -> None:
        rows = Rows(self)
        for marks, portion in portions(entries, "(?, ?, ?, ?, ?, ?, ?, ?)"):
            values = [
                value
                for run_id, row in portion
                for value in (run_id, row.key, row.kind, row.started, row.seconds, *rows.entry_columns(row))
            ]
            self.write(_INSERT_ENTRIES.format(marks), values)

    def upgrade_runs(self) -> None:
        for (run_id,) in self.query("SELECT id FROM runs ORDER BY number"):
            rows, [row] = Rows(self), self.query("SELECT * FROM runs WHERE id = ?", (run_id,))
            stored = self.query("SELECT * FROM entries WHERE run = ? ORDER BY number", (run_id,))
            try:
                record, entries = rows.record(row, running=False), list(map(rows.entry, stored))
            except StoreError:  # a damaged run is left as it is, and is reported when it is opened
                continue
            record, entries = upgrade(record, entries)
            self.write(
                "UPDATE runs SET summary = ?, settings = ?, follows = ?, history = ? WHERE id = ?",
                (encode(record.summary), *rows.settings_columns(record.settings), run_id),
            )
            self.write("DELETE FROM entries WHERE run = ?", (run_id,))
            self._insert([(run_id, packed(entry)) for entry in entries])

    # One at a time

    def lock_run(self, run_id: str) -> contextlib.AbstractContextManager[None]:
        return self._locks.hold("runs", run_id, _RUNNING.format(run_id))

    def lock_session(self, owner: str | None, session: str) -> contextlib.AbstractContextManager[None]:
        def stop_turn_of(name: str) -> None:
            tests, values = where(belonging(owner, session) | {"driver LIKE ?": [f"{name}.%"]})
            self.write(f"UPDATE runs SET driver = NULL WHERE {tests}", values)

        key = hashlib.sha256(encode([owner, session]).encode()).hexdigest()  # a kill leaves no name behind
        refusal = f'The session "{session}" is in the middle of a turn. Wait for its answer.'
        return self._locks.hold("turns", key, refusal, stop_turn_of)

    def _refuse_if_lost(self, run_id: str) -> None:
        token = self._locks.token("runs", run_id)
        # Even with no token, for the lock: entries must be committed in the order of their numbers.
        if self._locks.lost_runs([(run_id, token or "")]) and token:
            raise Busy(_TAKEN.format(run_id))

    def _refuse_if_running(self, run_id: str) -> None:
        for (token,) in self.query(f"SELECT driver FROM runs WHERE id = ? {self.row_lock}", (run_id,)):
            if self._locks.is_live("runs", run_id, token):
                raise Busy(_RUNNING.format(run_id))
            if token:  # its process may only be cut off, and must not come back to write what is now erased
                self.write("UPDATE runs SET driver = NULL WHERE id = ?", (run_id,))

    # Reading

    def exists(self, run_id: str) -> bool:
        return bool(self.query("SELECT 1 FROM runs WHERE id = ?", (storable(run_id),)))

    @atomic("read")
    def record(self, run_id: str, *, owner: Whose = ANYONE, session: str | None = None) -> Record:
        run_id, among = storable(run_id), belonging(owner, session)
        rows = self._select(among | {"id = ?": [run_id]}, 1)
        if not rows and run_id == "last":
            rows = self._select(among, 1)
        elif not rows and run_id:
            rows = self._select(among | {"id > ? AND id < ?": [run_id, run_id + "\uffff"]}, 2)
        if len(rows) != 1:
            problem = "Several runs start with" if rows else "There is no run"
            raise InputError(f'{problem} "{run_id}". List the runs with: thinkact runs')
        return self._record(Rows(self), rows[0])

    @atomic("read")
    def records(
        self,
        limit: int = 50,
        *,
        search: str = "",
        stop_reason: str | None = None,
        parent: str | None = None,
        after: str | None = None,
        good: bool | None = None,
        before: str | None = None,
        prefix: str = "",
        owner: Whose = ANYONE,
        session: str | None = None,
        verdict: str | None = None,
        last_turns: bool = False,
        forked: bool = False,
    ) -> list[Record]:
        given = {
            "stop_reason = ?": stop_reason or None,
            "parent = ?": parent,
            "follows = ?": after,
            "good = ?": good,
        }
        filters: Filters = {test: [value] for test, value in given.items() if value is not None}
        filters |= holding(search, verdict, self.position_of)
        if prefix:
            filters["id >= ? AND id < ?"] = [prefix, prefix + "\uffff"]
        if forked:
            filters["parent IS NOT NULL"] = []
        if stop_reason == "":  # runs that have not stopped
            filters["stop_reason IS NULL"] = []
        filters |= belonging(owner, session)
        if last_turns:
            filters = last_turns_among(filters)
        if before is not None:
            filters["number < (SELECT number FROM runs WHERE id = ?)"] = [before]
        rows = Rows(self)
        return [self._record(rows, row) for row in self._select(filters, limit)]

    @atomic("read")
    def turns(self, run_id: str) -> list[str]:
        return turns_around(self, run_id)

    @atomic("read")
    def entries(self, run_id: str, start: int = 0) -> list[Entry]:
        sql = f"SELECT * FROM entries WHERE run = ? ORDER BY number LIMIT {_ALL} OFFSET ?"
        return list(map(Rows(self).entry, self.query(sql, (run_id, min(max(start, 0), _ALL)))))

    def count_entries(self, run_id: str) -> int:
        return int(self.query("SELECT count(*) FROM entries WHERE run = ?", (run_id,))[0][0])

    def attachment(self, digest: str) -> bytes | None:
        return Attachments(self).read(digest)

    def attachments(self, run_id: str) -> list[str]:
        return Attachments(self).of(run_id)

    def good_runs(self, evaluation: str) -> set[str]:
        sql = "SELECT id FROM runs WHERE good = ? AND id IN (SELECT run FROM scores WHERE evaluation = ?)"
        return {row["id"] for row in self.query(sql, (True, evaluation))}

    def runs_with(self, kind: str) -> list[str]:
        rows = self.query("SELECT run FROM entries WHERE kind = ? GROUP BY run ORDER BY min(number)", (kind,))
        return [row["run"] for row in rows]

    def older_than(self, moment: float) -> list[str]:
        driven = self.query("SELECT id, driver FROM runs WHERE driver IS NOT NULL")
        running = [id for id, token in driven if self._locks.is_live("runs", id, token)]
        conversations = Conversations(self)
        busy = {*running, *(earlier for run_id in running for earlier in conversations.before(run_id))}
        rows = self.query("SELECT id FROM runs WHERE created < ? ORDER BY number", (moment,))
        return [row["id"] for row in rows if row["id"] not in busy]

    def _select(self, filters: Filters, limit: int) -> list[Row]:
        tests, values = where(filters)
        sql = f"SELECT * FROM runs WHERE {tests} ORDER BY number DESC LIMIT ?"
        return self.query(sql, [*values, limit if 0 <= limit < _ALL else _ALL])

    def _record(self, rows: Rows, row: Row) -> Record:
        return rows.record(row, running=self._locks.is_live("runs", row["id"], row["driver"]))

"""A PostgreSQL database: a few connections, tried again through a restart, with failures as messages."""

import contextlib
import functools
import itertools
import math
import os
import re
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus
from psycopg.rows import RowMaker

from thinkact.core.errors import StoreError
from thinkact.store.postgres.migrations import migrate
from thinkact.store.postgres.server import Connection, PostgresServer, abandon
from thinkact.store.sql.database import Access, Database, Row, StoreUnavailable

T = TypeVar("T")
MOST_CONNECTIONS = 5
_PATIENCE_SECONDS = 60.0  # with a server that was there, and has gone
_SECONDS_BETWEEN_TRIES = 0.2
_WRITERS = 0x74686B61  # "thka"
_BEGIN: dict[Access, str] = {
    "read": "BEGIN ISOLATION LEVEL REPEATABLE READ",
    "write": f"BEGIN; SELECT pg_advisory_xact_lock_shared({_WRITERS})",
    "alone": f"BEGIN; SELECT pg_advisory_xact_lock({_WRITERS})",
}
_REMEDIES: dict[type[Exception], str] = {
    errors.DiskFull: "its disk is full. Free some space, then resume the run",
    errors.LockNotAvailable: "another program has locked it. Close that program and try again",
    errors.ReadOnlySqlTransaction: "it is read-only. Give the address of the primary server",
    errors.DuplicateTable: "its schema holds another program's tables. Choose another schema or database",
}


class Interrupted(StoreUnavailable):
    """The transaction was cut off, and another try may work."""


class PostgresDatabase(Database):
    position_of, row_lock = "strpos", "FOR NO KEY UPDATE"

    def __init__(self, server: PostgresServer) -> None:
        self.place, self._server = server.name, server
        self._opened, self._down_since = False, 0.0
        self.returned = -math.inf  # when the server was last reached after an outage
        self._connections: list[Connection] = []
        self._start_afresh()
        weakref.finalize(self, _close_all, self._connections)
        _databases.add(self)

    def _start_afresh(self) -> None:
        self._idle: list[Connection] = []
        self._room, self._thread = threading.Semaphore(MOST_CONNECTIONS), threading.local()

    def leave_parent(self) -> None:
        while self._connections:
            abandon(self._connections.pop())
        self._start_afresh()

    def open(self) -> None:
        self.query("SELECT 1")

    def close(self) -> None:
        """Close the idle connections. The store connects again when it is next used."""
        with contextlib.suppress(IndexError):
            while True:
                self._discard(self._idle.pop())

    def query(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        return self.persisting(lambda: self._execute(sql, params).fetchall())

    def write(self, sql: str, params: Sequence[Any] = ()) -> int:
        return self.persisting(lambda: self._execute(sql, params).rowcount)

    def atomically(self, access: Access, work: Callable[[], T]) -> T:
        return self.persisting(functools.partial(super().atomically, access, work))

    def flush(self) -> None:
        """Do nothing, since each commit is durable already."""

    def scrub(self) -> bool:
        """Do nothing, since the server's own vacuum does what can be done."""
        return True

    @contextlib.contextmanager
    def within(self, access: Access) -> Iterator[None]:
        if self._current:
            yield
            return

        def begin() -> contextlib.ExitStack:
            with contextlib.ExitStack() as held:
                held.enter_context(self._connection()).execute(_BEGIN[access], prepare=False)
                return held.pop_all()

        with self.persisting(begin):
            yield
            self._execute("COMMIT", ())

    def persisting(self, work: Callable[[], T]) -> T:
        """Retry the work after a lost connection. Inside a transaction, that is left to whoever began it."""
        while True:
            try:
                return work()
            except Interrupted:
                self._down_since = self._down_since or time.monotonic()
                if (
                    self._current
                    or not self._opened
                    or time.monotonic() > self._down_since + _PATIENCE_SECONDS
                ):
                    raise
                time.sleep(_SECONDS_BETWEEN_TRIES)

    @property
    def _current(self) -> Connection | None:
        return getattr(self._thread, "connection", None)

    def _execute(self, sql: str, params: Sequence[Any]) -> psycopg.Cursor[Any]:
        values = [_without_nul(value) if isinstance(value, str) else value for value in params]
        if connection := self._current:
            return connection.execute(_numbered(sql), values)
        with self._connection() as connection:
            return connection.execute(_numbered(sql), values)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        """This thread's, for the block. A transaction that is left open is rolled back."""
        thread, idle = self._thread, self._idle
        with self._room, self.reporting():
            try:
                connection = idle.pop()
            except IndexError:
                connection = self._connect()
            thread.connection = connection
            try:
                yield connection
                self._down_since = 0.0
            except psycopg.Error as error:
                if connection.closed:  # whatever the server gave as its reason
                    self.close()
                    raise psycopg.OperationalError(str(error)) from None
                raise
            finally:
                thread.connection = None
                if connection.pgconn.transaction_status != TransactionStatus.IDLE:
                    with contextlib.suppress(psycopg.Error):
                        connection.rollback()
                if connection.pgconn.transaction_status == TransactionStatus.IDLE:
                    idle.append(connection)
                else:
                    self._discard(connection)

    def _connect(self) -> Connection:
        self._connections.append(connection := self._server.connect())
        connection.row_factory = _named_rows
        try:
            if not self._opened:
                self._thread.connection = connection  # so that the runs are upgraded in the same transaction
                migrate(connection, self.place, self.upgrade_runs)
        except BaseException:
            self._discard(connection)
            raise
        finally:
            self._thread.connection = None
        if self._opened and self._down_since:
            self.returned = time.monotonic()
        self._opened = True
        return connection

    def _discard(self, connection: Connection) -> None:
        connection.close()
        with contextlib.suppress(ValueError):
            self._connections.remove(connection)

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # The first line alone, since the details may quote a run's text.
            cause = _REMEDIES.get(type(error)) or " ".join(str(error).partition("\n")[0].split()).rstrip(".")
            raise _kind_of(error)(f"Cannot use the store at {self.place}: {cause}.") from None


def _kind_of(error: psycopg.Error) -> type[StoreError]:
    lost = isinstance(error, psycopg.OperationalError) and not error.sqlstate
    if lost or isinstance(error, errors.DeadlockDetected):
        return Interrupted
    return StoreUnavailable if isinstance(error, errors.LockNotAvailable) else StoreError


@functools.lru_cache(256)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


def _without_nul(text: str) -> str:
    """PostgreSQL's text cannot hold one. JSON holds neither character, so it is stored as it is."""
    return text.replace("\1", "\1\3").replace("\0", "\1\2")


def _with_nul(text: str) -> str:
    return text.replace("\1\2", "\0").replace("\1\3", "\1") if "\1" in text else text


class NamedRow:
    def __init__(self, places: dict[str, int], values: Sequence[Any]) -> None:
        self._places, self._values = places, values

    def __getitem__(self, column: str | int) -> Any:
        value = self._values[self._places[column] if isinstance(column, str) else column]
        return _with_nul(value) if isinstance(value, str) else value


def _named_rows(cursor: psycopg.Cursor[Any]) -> RowMaker[NamedRow]:
    result = cursor.pgresult
    places = {(result.fname(at) or b"").decode(): at for at in range(result.nfields)} if result else {}
    return functools.partial(NamedRow, places)


def _close_all(connections: list[Connection]) -> None:
    for connection in list(connections):
        if connection.pgconn.transaction_status != TransactionStatus.ACTIVE:  # in another thread, at exit
            connection.close()


_databases: weakref.WeakSet[PostgresDatabase] = weakref.WeakSet()


def _leave_parent() -> None:
    for database in _databases:
        database.leave_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)

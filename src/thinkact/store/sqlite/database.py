"""The SQLite file: opening it safely, and turning its failures into messages."""

import contextlib
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from thinkact.core.errors import StoreError
from thinkact.store.sql.database import Access, Database, StoreUnavailable
from thinkact.store.sql.rows import searched
from thinkact.store.sqlite import forks

_APPLICATION_ID = 0x74686B61  # "thka"
_LOCK_WAIT_SECONDS = 10.0
_LARGEST_REWRITE = 200 * 2**20  # a larger file would keep other programs waiting for too long
_REMEDIES = {
    "FULL": "its disk is full. Free some space, then resume the run",
    "BUSY": "another program has locked it. Close that program and try again",
    "NOTADB": "it is damaged, or is not a thinkact store. Move it away, or set THINKACT_HOME elsewhere",
    "CORRUPT": "it is damaged. Restore a copy, or move it away to start a new one",
    "READONLY": "it is read-only. Check its permissions",
    "CANTOPEN": "it cannot be opened. Check the path and its permissions",
    "IOERR": "its disk gave an error, and may be full",
}


class SqliteDatabase(Database):
    """One connection, shared by the threads of a process. With no path it is in memory."""

    position_of, row_lock = "instr", ""

    def __init__(self, path: Path | None, migrations: Sequence[str]) -> None:
        self.path, self.place, self._migrations = path, str(path), migrations
        self._lock = threading.RLock()
        self._open: sqlite3.Connection | None = None
        forks.guard(self)

    def open(self) -> sqlite3.Connection:
        with self._lock, self._reporting():
            if self._open:
                return self._open
            if self.path and not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(self.path, os.O_CREAT, 0o600))  # SQLite gives its side files the same mode
            self._open = connection = sqlite3.connect(
                self.path or ":memory:", _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            connection.row_factory = sqlite3.Row
            self._close = weakref.finalize(self, connection.close)
            try:
                self._adopt(self._migrations)
                self._configure()  # only now, so that a migration may rebuild a table
            except BaseException:
                self.close()
                raise
            return connection

    @property
    def _connection(self) -> sqlite3.Connection:
        return self._open or self.open()

    def close(self) -> None:
        """Close the file. It is opened again when it is next used."""
        with self._lock:
            if self._open:
                self._close()
            self._open = None if self.path else self._open

    @contextlib.contextmanager
    def at_rest(self) -> Iterator[None]:
        with self._lock:
            if self.path and self._open and not self._open.in_transaction:
                self.close()
            yield

    def query(self, sql: str, params: Sequence[Any] = ()) -> list[sqlite3.Row]:
        try:
            with self._lock:
                return self._connection.execute(sql, params).fetchall()
        except sqlite3.DatabaseError:
            with self._reporting():
                raise

    def write(self, sql: str, params: Sequence[Any] = ()) -> int:
        try:
            with self._lock:
                return self._connection.execute(sql, params).rowcount
        except sqlite3.DatabaseError:
            with self._reporting():
                raise

    def used_bytes(self) -> int:
        pages, free, size = (
            self.query(f"PRAGMA {name}")[0][0] for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    def scrub(self) -> bool:
        """Leave no copy of a deleted row. False if the log must keep some, as another program reads it."""
        with self._lock:
            if self._connection.in_transaction:
                return False
            # Rows that moved between pages leave copies which `secure_delete` does not know of.
            if self.used_bytes() < _LARGEST_REWRITE:
                with contextlib.suppress(StoreError):  # the disk may be full, which is why one deletes
                    self.write("VACUUM")
            return not self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"]

    @contextlib.contextmanager
    def within(self, access: Access) -> Iterator[None]:
        with self._lock:
            if self._open and self._open.in_transaction:
                yield
                return
            self.write("BEGIN" if access == "read" else "BEGIN IMMEDIATE")
            try:
                yield
                self.write("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self.write("ROLLBACK")

    def flush(self) -> None:
        if not self.path:
            return
        # The log holds every commit since the last checkpoint, and closing it frees none of SQLite's locks.
        # With no log, the connection was closed, and that has flushed everything.
        with self._reporting(), contextlib.suppress(FileNotFoundError):
            log = os.open(f"{self.path}-wal", os.O_RDWR)
            try:
                getattr(os, "fdatasync", os.fsync)(log)
            finally:
                os.close(log)

    def _adopt(self, migrations: Sequence[str]) -> None:
        """Nothing is written to a file that is not ours, or is newer than we are."""
        outdated = self._version(migrations) < len(migrations)
        self._use_log()
        self.write("PRAGMA secure_delete = ON")  # always, since an update frees a copy of its row too
        if outdated:
            self._migrate(migrations)

    def _configure(self) -> None:
        self.write("PRAGMA synchronous = NORMAL")
        self.write("PRAGMA foreign_keys = ON")

    def _migrate(self, migrations: Sequence[str]) -> None:
        """All the missing steps happen, or none."""
        self._connection.create_function("searched", 1, lambda text: searched(text.decode(errors="replace")))
        with self.transaction():
            # Another process may have got there first.
            for script in (missing := migrations[self._version(migrations) :]):
                for statement in _statements(script):
                    self.write(statement)
            if missing:
                self.upgrade_runs()
            self.write(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.write(f"PRAGMA user_version = {len(migrations)}")

    def _use_log(self) -> None:
        for _ in range(100):  # this one statement does not wait for other processes by itself
            with contextlib.suppress(sqlite3.OperationalError):
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            threading.Event().wait(_LOCK_WAIT_SECONDS / 100)
        self.write("PRAGMA journal_mode = WAL")

    def _version(self, migrations: Sequence[str]) -> int:
        [(owner, version, tables)] = self.query(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if version > len(migrations) and owner == _APPLICATION_ID:
            raise StoreError(f"The store at {self.path} was written by a newer thinkact. Upgrade to open it.")
        if tables and owner != _APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. Choose another path for the store.")
        return int(version) if tables else 0

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[1:2])
            if code not in _REMEDIES and not isinstance(error, OSError):
                raise
            kind = StoreUnavailable if code == "BUSY" else StoreError
            raise kind(f"Cannot use the store at {self.path}: {_REMEDIES.get(code, error)}.") from error


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the transaction around it."""
    statement = ""
    for piece in script.split(";"):
        if sqlite3.complete_statement(statement := f"{statement}{piece};"):
            yield statement
            statement = ""
    yield statement

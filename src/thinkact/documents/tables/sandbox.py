"""A connection for one query. It can read the tables that the query names, and do nothing else."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from thinkact.core.errors import Mistake
from thinkact.documents.tables.databases import connect, read_only
from thinkact.documents.tables.relations import Relation, quoted

_LONGEST_VALUE = 1_000_000  # bytes
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_DATE_PARTS = {"year": slice(0, 4), "month": slice(5, 7), "day": slice(8, 10)}  # models expect these


class Sandbox:
    def __init__(self, seconds: float) -> None:
        self.read: set[str] = set()  # the names of the tables that were read
        self._deadline, self._stopped = time.monotonic() + seconds, threading.Event()

    @property
    def expired(self) -> bool:
        return self._stopped.is_set() or time.monotonic() > self._deadline

    def stop(self) -> None:
        self._stopped.set()

    @contextmanager
    def open(self, tables: Mapping[str, Relation]) -> Iterator[sqlite3.Connection]:
        files = list(dict.fromkeys(table.database for table in tables.values()))
        with closing(connect(":memory:")) as connection:
            if len(files) > (most := connection.getlimit(sqlite3.SQLITE_LIMIT_ATTACHED)):
                raise Mistake(f"One query can read {most} files at most.")
            for place, file in enumerate(files):
                connection.execute(f"ATTACH ? AS file{place}", [read_only(file)])
            for name, table in tables.items():
                stored = f"file{files.index(table.database)}.{quoted(table.stored_as)}"
                connection.execute(f"CREATE TEMP VIEW {quoted(name)} AS SELECT * FROM {stored}")
            for name, part in _DATE_PARTS.items():
                connection.create_function(name, 1, lambda day, part=part: _number(str(day)[part]))
            connection.execute("PRAGMA query_only = ON")
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)
            connection.set_progress_handler(lambda: self.expired, 200)
            connection.set_authorizer(self._authorise)
            yield connection

    def _authorise(
        self, action: int, first: str | None, second: str | None, _: object, view: str | None
    ) -> int:
        if action == sqlite3.SQLITE_READ and view:
            self.read.add(view.lower())
        unsafe = action == sqlite3.SQLITE_FUNCTION and (second or "").lower() in _UNSAFE_FUNCTIONS
        # SQLite asks for these on its own behalf, as it opens json_each or a full-text table.
        internal = (action, first) in (
            (sqlite3.SQLITE_UPDATE, "sqlite_master"),
            (sqlite3.SQLITE_PRAGMA, "data_version"),
        )
        return sqlite3.SQLITE_OK if internal or (action in _READING and not unsafe) else sqlite3.SQLITE_DENY


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None

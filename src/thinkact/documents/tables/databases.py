"""Reading SQLite files where they lie: their tables, and a sandbox for one query. None is ever written."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from thinkact.core.errors import Mistake
from thinkact.documents.readers.file import File
from thinkact.documents.tables.columns import Column
from thinkact.documents.tables.meaning import NUMBER_IN
from thinkact.documents.tables.relations import Relation, identifier, quoted
from thinkact.documents.tables.values import number_in

KINDS = {".db", ".db3", ".sqlite", ".sqlite3"}
_MAGIC = b"SQLite format 3\0"
_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
_COLUMNS = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1"
_LONGEST_VALUE = 1_000_000  # bytes
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_DATE_PARTS = {"year": slice(0, 4), "month": slice(5, 7), "day": slice(8, 10)}  # models expect these


def is_database(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC
    return False


def read_only(path: Path) -> str:
    return f"{path.as_uri()}?mode=ro"


def connect(address: str) -> sqlite3.Connection:
    connection = sqlite3.connect(address, uri=True, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def relations_in(file: File) -> list[Relation]:
    relations = []
    with closing(connect(read_only(file.path))) as connection:
        for (name,) in connection.execute(_TABLES).fetchall():
            try:
                columns = [Column(own, kind.upper()) for own, kind in connection.execute(_COLUMNS, [name])]
            except sqlite3.OperationalError as error:  # such as a view on a table that is gone
                file.notes.append(f'"{name}" cannot be read: {error}')
                continue
            keys = connection.execute('SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)', [name])
            links = " ".join(f"{own} refers to {table}{f'.{to}' if to else ''}." for own, table, to in keys)
            alias = identifier(f"{file.stem} {name}")
            relations.append(
                Relation(name, file.path, name, file.name, columns, aliases=[alias], remark=links)
            )
    return relations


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
    def open(
        self, tables: Mapping[str, Relation], *, in_any_case: bool = False
    ) -> Iterator[sqlite3.Connection]:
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
            connection.create_function(NUMBER_IN, 2, number_in)
            if in_any_case:
                _ignore_case(connection, with_collation=all(one.rows is not None for one in tables.values()))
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


def _ignore_case(connection: sqlite3.Connection, *, with_collation: bool) -> None:
    """SQLite knows the case of ASCII letters only. A user's own database may have indexes in its order."""

    def like(pattern: object, text: object) -> bool | None:
        if pattern is None or text is None:
            return None
        wildcards = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
        return fnmatchcase(str(text).lower(), "".join(wildcards.get(c, c) for c in str(pattern).lower()))

    connection.create_function("like", 2, like)
    connection.create_function("lower", 1, lambda text: text if text is None else str(text).lower())
    connection.create_function("upper", 1, lambda text: text if text is None else str(text).upper())
    if with_collation:
        connection.create_collation(
            "NOCASE", lambda a, b: (a.casefold() > b.casefold()) - (a.casefold() < b.casefold())
        )


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None

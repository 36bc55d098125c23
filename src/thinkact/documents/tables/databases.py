"""A user's own SQLite file, which is queried where it lies and never written."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from thinkact.documents.readers.file import File
from thinkact.documents.tables.columns import Column
from thinkact.documents.tables.relations import Relation, identifier

KINDS = {".db", ".db3", ".sqlite", ".sqlite3"}
_MAGIC = b"SQLite format 3\0"
_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
_COLUMNS = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1"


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

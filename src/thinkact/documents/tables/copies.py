"""A spreadsheet or CSV file, typed and copied into a SQLite file that is kept until the original changes."""

import hashlib
import json
import os
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from thinkact.documents.readers import reader_version
from thinkact.documents.readers.file import File
from thinkact.documents.readers.grid import Table
from thinkact.documents.readers.sheets import read_tables
from thinkact.documents.tables.columns import Column
from thinkact.documents.tables.databases import connect, read_only
from thinkact.documents.tables.relations import Relation, identifier
from thinkact.documents.tables.stored_table import StoredTable

FORMAT = 4  # raise it when the same file would give other tables
_MOST_NAMED = 5  # rows


def copy_of(file: File, folder: Path) -> Path:
    """Return where the copy of the file as it is now belongs."""
    status = file.path.stat()
    stamp = ascii((file.path, file.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    stamp += reader_version(file.kind)
    return folder / f"{hashlib.sha256(stamp.encode()).hexdigest()[:24]}-{FORMAT}.db"


def relations_in(file: File, copy: Path) -> list[Relation]:
    try:
        return _read(file, copy)
    except sqlite3.DatabaseError:  # not made yet, or damaged
        _write(file, copy, read_tables(file.path, file.notes))
        return _read(file, copy)


def _read(file: File, copy: Path) -> list[Relation]:
    with closing(connect(read_only(copy))) as connection:
        about = json.loads(connection.execute("SELECT json FROM about").fetchone()[0])
    file.notes[:] = about["notes"]
    return [
        Relation(**each | {"database": copy, "columns": [Column(**column) for column in each["columns"]]})
        for each in about["relations"]
    ]


def _write(file: File, copy: Path, tables: Iterable[Table]) -> None:
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = copy.with_name(f"{os.getpid()}-{secrets.token_hex(4)}.tmp")
    try:
        with closing(sqlite3.connect(draft)) as connection, connection:
            connection.execute("PRAGMA journal_mode = OFF")
            stored = [
                (table.sheet, table.title, StoredTable(connection, f"t{place}", table))
                for place, table in enumerate(table for table in tables if table.rows)
            ]
            relations = [
                asdict(relation) | {"database": None}
                for own in stored
                for relation in _described(file, *own, alone=len(stored) == 1)
            ]
            connection.execute("CREATE TABLE about (json)")
            connection.execute(
                "INSERT INTO about VALUES (?)", [json.dumps({"relations": relations, "notes": file.notes})]
            )
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)


def _described(file: File, sheet: str, title: str, stored: StoredTable, *, alone: bool) -> Iterator[Relation]:
    whole = identifier(f"{file.stem} {sheet}") or "data"
    name = identifier(file.stem) or whole if alone else whole
    source = f'{file.name}, sheet "{sheet}"' if sheet else file.name
    in_folder = identifier(f"{file.name.rpartition('/')[0].rpartition('/')[2]} {whole}")
    aliases = [in_folder, whole, *map(identifier, (sheet, file.stem, file.path.name))]
    key, totals, doubtful = stored.key, stored.totals.places, stored.totals.doubtful
    title = " ".join(title.split())[:300]
    own = relation = Relation(name, Path(), key, source, stored.columns, stored.rows, title, aliases)
    if totals:
        left_out = f"Totals are left out: {_rows_named(totals)}, which are in {name}_totals."
        own = replace(own, remark=f"Its rows of totals are set apart, in {name}_totals.", caution=left_out)
    if doubtful:
        kind = "data" if doubtful <= totals else "totals" if not doubtful & totals else "otherwise"
        own = replace(own, other_reading=f"{key}_or", doubt=f"{_rows_named(doubtful)} were {kind}")
    yield own
    if totals:
        yield replace(
            relation,
            name=f"{name}_totals",
            stored_as=f"{key}_totals",
            rows=len(totals),
            aliases=[f"{in_folder}_totals"],
            totals=True,
        )


def _rows_named(numbers: set[int]) -> str:
    more = f" and {len(numbers) - _MOST_NAMED:,} more" if len(numbers) > _MOST_NAMED else ""
    return f"row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, sorted(numbers)[:_MOST_NAMED]))}{more}"

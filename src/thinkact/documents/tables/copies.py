"""A spreadsheet or CSV file, typed and copied into a SQLite file that is kept until the original changes."""

import hashlib
import json
import os
import re
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from thinkact.documents import readers
from thinkact.documents.readers.file import File
from thinkact.documents.readers.grid import Table
from thinkact.documents.readers.sheets import read_tables
from thinkact.documents.tables.columns import Column
from thinkact.documents.tables.databases import connect, read_only
from thinkact.documents.tables.relations import Relation, distinct, identifier
from thinkact.documents.tables.stored_table import StoredTable

FORMAT = 5  # raise it when the same file would give other tables
_MOST_NAMED = 5  # rows
_NAMING = re.compile(r"[\w &()/,-]{1,40}")  # a short title, and no label with its value


def copy_of(file: File, folder: Path) -> Path:
    """Return where the copy of the file as it is now belongs."""
    status = file.path.stat()
    stamp = ascii((file.path, file.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    stamp += readers.reader_version(file.kind)
    kind = "-document" if file.kind in readers.WITH_TABLES else ""
    return folder / f"{hashlib.sha256(stamp.encode()).hexdigest()[:24]}-{FORMAT}{kind}.db"


def relations_in(file: File, copy: Path) -> list[Relation]:
    try:
        return _read(file, copy)
    except sqlite3.DatabaseError:  # not made yet, or damaged
        return write(file, copy, _tables_of(file), identifier(file.path.name))


def _tables_of(file: File) -> Iterable[Table]:
    if file.kind not in readers.WITH_TABLES:
        return read_tables(file.path, file.notes)
    list(readers.read(file))
    return file.tables


def _read(file: File, copy: Path) -> list[Relation]:
    with closing(connect(read_only(copy))) as connection:
        about = json.loads(connection.execute("SELECT json FROM about").fetchone()[0])
    file.notes[:] = about["notes"]
    return [
        Relation(**each | {"database": copy, "columns": [Column(**column) for column in each["columns"]]})
        for each in about["relations"]
    ]


def write(file: File, copy: Path, tables: Iterable[Table], base: str) -> list[Relation]:
    """Make the copy. A document's tables are named `base` and their number, as in `report_pdf_1`."""
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = copy.with_name(f"{os.getpid()}-{secrets.token_hex(4)}.tmp")
    try:
        with closing(sqlite3.connect(draft)) as connection, connection:
            connection.execute("PRAGMA journal_mode = OFF")
            found = enumerate(table for table in tables if table.rows)
            stored = [StoredTable(connection, f"t{place}", table) for place, table in found]
            is_document = file.kind in readers.WITH_TABLES
            described = _in_document(file, stored, base) if is_document else _on_sheets(file, stored)
            relations = [asdict(relation) | {"database": None} for relation in described]
            connection.execute("CREATE TABLE about (json)")
            connection.execute(
                "INSERT INTO about VALUES (?)", [json.dumps({"relations": relations, "notes": file.notes})]
            )
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)
    return _read(file, copy)


def _on_sheets(file: File, tables: list[StoredTable]) -> Iterator[Relation]:
    """Several tables on one sheet are named by their titles, which may be all that tells them apart."""
    wholes = [identifier(f"{file.stem} {table.sheet}") or "data" for table in tables]
    uses = Counter(wholes)
    for table, whole, numbered in zip(tables, wholes, distinct(wholes), strict=True):
        name = identifier(file.stem) or whole if len(tables) == 1 else numbered
        if uses[whole] > 1 and _NAMING.fullmatch(table.caption):
            name = identifier(f"{file.stem} {table.caption}")
        source = f'{file.name}, sheet "{table.sheet}"' if table.sheet else file.name
        shared = [one for one in map(identifier, (table.sheet, file.stem, file.path.name)) if one != whole]
        yield from _relations(
            table, name, source, [_in_folder(file, name if uses[whole] > 1 else whole), numbered, *shared]
        )


def _in_document(file: File, tables: list[StoredTable], base: str) -> Iterator[Relation]:
    alike: dict[tuple[str, ...], list[str]] = {}
    headers = [tuple(column.name for column in table.columns) for table in tables]
    for number, header in enumerate(headers, 1):
        alike.setdefault(header, []).append(f"{base}_{number}")
    for number, (table, header) in enumerate(zip(tables, headers, strict=True), 1):
        name, source = f"{base}_{number}", ", ".join(filter(None, (file.name, table.place)))
        others = ", ".join(other for other in alike[header][:_MOST_NAMED] if other != name)
        caution = others and f"The same columns are also in {others}."  # it may be this one, going on
        yield from _relations(
            table, name, source, [_in_folder(file, name), base, identifier(file.stem)], caution
        )


def _in_folder(file: File, name: str) -> str:
    return identifier(f"{file.name.rpartition('/')[0].rpartition('/')[2]} {name}")


def _relations(
    table: StoredTable, name: str, source: str, aliases: list[str], caution: str = ""
) -> Iterator[Relation]:
    key, totals, doubtful = table.key, table.totals.places, table.totals.doubtful
    relation = Relation(name, Path(), key, source, table.columns, table.rows, table.title, aliases)
    own = replace(relation, caution=caution)
    if totals:
        left_out = (
            f"Totals are left out: {_rows_named(totals)}, which are in {name}_totals. {caution}".strip()
        )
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
            aliases=[f"{aliases[0]}_totals"],
            totals=True,
        )


def _rows_named(numbers: set[int]) -> str:
    more = f" and {len(numbers) - _MOST_NAMED:,} more" if len(numbers) > _MOST_NAMED else ""
    return f"row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, sorted(numbers)[:_MOST_NAMED]))}{more}"

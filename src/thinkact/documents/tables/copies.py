"""A spreadsheet or CSV file, typed and copied into a SQLite file that is kept until the original changes."""

import hashlib
import json
import math
import os
import re
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from thinkact.documents import limits
from thinkact.documents.readers import reader_version
from thinkact.documents.readers.file import File
from thinkact.documents.readers.grid import Table
from thinkact.documents.readers.sheets import read_tables
from thinkact.documents.tables.columns import Cell, Column, TypedColumn, typed_columns
from thinkact.documents.tables.databases import connect, read_only
from thinkact.documents.tables.relations import ROW, Relation, distinct, identifier, quoted

FORMAT = 2  # raise it when the same file would give other tables
_MOST_COLUMNS = 1999  # SQLite's limit, less the row's number
_STORED_AS = {"TEXT": "TEXT COLLATE NOCASE", "DATE": "TEXT", "NUMBER": "NUMERIC"}
_TOTAL = (
    r"(?:(?:grand|sub)[- ]?)?tota(?:ls?|le|al|ux)|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt"
    r"|sous-total|somme|suma|razem|итого|всего|合计|总计|合計|小計|합계"
)
_TOTAL_LABEL = re.compile(rf"\W*(?:{_TOTAL})\b|.*\b(?:{_TOTAL})\W*$", re.IGNORECASE)
_ONLY_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\W*", re.IGNORECASE)
_LONGEST_LABEL = 60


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
        _write(file, copy)
        return _read(file, copy)


def _read(file: File, copy: Path) -> list[Relation]:
    with closing(connect(read_only(copy))) as connection:
        about = json.loads(connection.execute("SELECT json FROM about").fetchone()[0])
    file.notes[:] = about["notes"]
    return [
        Relation(**each | {"database": copy, "columns": [Column(**column) for column in each["columns"]]})
        for each in about["relations"]
    ]


def _write(file: File, copy: Path) -> None:
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = copy.with_name(f"{os.getpid()}-{secrets.token_hex(4)}.tmp")
    try:
        with closing(sqlite3.connect(draft)) as connection, connection:
            connection.execute("PRAGMA journal_mode = OFF")
            tables = [table for table in read_tables(file.path, file.notes) if table.rows]
            relations = [
                asdict(relation) | {"database": None}
                for place, table in enumerate(tables)
                for relation in _stored(connection, file, table, f"t{place}", alone=len(tables) == 1)
            ]
            connection.execute("CREATE TABLE about (json)")
            connection.execute(
                "INSERT INTO about VALUES (?)", [json.dumps({"relations": relations, "notes": file.notes})]
            )
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)


def _stored(
    connection: sqlite3.Connection, file: File, table: Table, key: str, *, alone: bool
) -> Iterator[Relation]:
    columns = _columns(table)
    if len(columns) > _MOST_COLUMNS:
        raise limits.OverLimit(f"a table has over {_MOST_COLUMNS:,} columns")
    totals = total_rows(columns)
    numbers = Column(ROW, "NUMBER", note=f"the first is {table.rows[0].number}")
    columns.append(TypedColumn(numbers, [row.number for row in table.rows]))
    names = distinct(column.name for column, _ in columns)
    described = [replace(column, name=name) for name, (column, _) in zip(names, columns, strict=True)]
    rows = list(zip(*(values for _, values in columns), strict=True))

    def fill(name: str, kept: Sequence[Sequence[object]]) -> None:
        declared = ", ".join(f"{quoted(column.name)} {_STORED_AS[column.type]}" for column in described)
        connection.execute(f"CREATE TABLE {name} ({declared})")
        connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(described))})", kept)

    whole = identifier(f"{file.stem} {table.sheet}") or "data"
    name = identifier(file.stem) or whole if alone else whole
    source = f'{file.name}, sheet "{table.sheet}"' if table.sheet else file.name
    in_folder = identifier(f"{file.name.rpartition('/')[0].rpartition('/')[2]} {whole}")
    aliases = [in_folder, whole, *map(identifier, (table.sheet, file.stem, file.path.name))]
    title = " ".join(table.title.split())[:300]
    relation = Relation(name, Path(), key, source, described, len(rows) - len(totals), title, aliases)
    fill(key, [row for place, row in enumerate(rows) if place not in totals])
    yield replace(relation, remark=f"Its rows of totals are set apart, in {name}_totals." if totals else "")
    if totals:
        fill(f"{key}_totals", [rows[place] for place in sorted(totals)])
        yield replace(
            relation,
            name=f"{name}_totals",
            stored_as=f"{key}_totals",
            rows=len(totals),
            aliases=[f"{in_folder}_totals"],
            totals=True,
        )


def _columns(table: Table) -> list[TypedColumn]:
    def cell(text: str, value: object) -> Cell:
        return Cell(text, value if isinstance(value, int | float) and not isinstance(value, bool) else None)

    headings = table.columns
    cells = ([cell(row.texts[at], row.cells[at]) for row in table.rows] for at in range(len(headings)))
    names = distinct(identifier(heading) or f"column_{place}" for place, heading in enumerate(headings, 1))
    filled = typed_columns(names, cells)
    unnamed = {name for name, heading in zip(names, headings, strict=True) if not heading}
    return [
        each for each in filled if each.column.name not in unnamed or any(v is not None for v in each.values)
    ]


def total_rows(columns: Sequence[TypedColumn]) -> set[int]:
    """Find the rows of totals, which would double every sum. A label is not enough: they must add up."""
    labels: dict[int, str] = {}
    for _, values in (each for each in columns if each.column.type == "TEXT"):
        found = {
            t
            for t in set(values)
            if isinstance(t, str) and len(t) <= _LONGEST_LABEL and _TOTAL_LABEL.match(t)
        }
        labels |= {place: str(text) for place, text in enumerate(values) if text in found}
    numbers = [values for column, values in columns if column.type == "NUMBER"]
    if not labels or not numbers:
        return set()
    totals, last = set(), len(numbers[0]) - 1
    whole, section = [0.0] * len(numbers), [0.0] * len(numbers)
    for place, cells in enumerate(zip(*numbers, strict=True)):
        row = [cell if isinstance(cell, int | float) else 0 for cell in cells]
        if place in labels and place:
            # A typed total is often a little off. At the end, with no other words, it is one still.
            filled = sum(bool(values[place]) for column, values in columns if column.type != "NUMBER")
            closing = place == last and filled == 1 and _ONLY_TOTAL.fullmatch(labels[place])
            if closing or _adds_up(row, whole) or _adds_up(row, section):
                totals.add(place)
                section = [0.0] * len(numbers)
                continue
        whole, section = ([a + b for a, b in zip(sums, row, strict=True)] for sums in (whole, section))
    return totals


def _adds_up(row: Sequence[float], sums: Sequence[float]) -> bool:
    return any(
        cell and math.isclose(cell, total, rel_tol=1e-3) for cell, total in zip(row, sums, strict=True)
    )

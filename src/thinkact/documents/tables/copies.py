"""A spreadsheet or CSV file, typed and copied into a SQLite file that is kept until the original changes."""

import hashlib
import json
import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

from thinkact.documents import limits
from thinkact.documents.readers import reader_version
from thinkact.documents.readers.file import File
from thinkact.documents.readers.grid import Table
from thinkact.documents.readers.sheets import read_tables
from thinkact.documents.tables.columns import Cell, Column, TypedColumn, typed_columns
from thinkact.documents.tables.databases import connect, read_only
from thinkact.documents.tables.relations import ROW, Relation, distinct, identifier, quoted
from thinkact.documents.tables.totals import Line, Totals, find_totals

FORMAT = 3  # raise it when the same file would give other tables
_MOST_COLUMNS = 1999  # SQLite's limit, less the row's number
_STORED_AS = {"TEXT": "TEXT COLLATE NOCASE", "DATE": "TEXT", "NUMBER": "NUMERIC", "BOOLEAN": "INTEGER"}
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
    found = _totals(table, columns)
    _with_groups_carried_down(columns, totals := found.places)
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
    own = relation
    if totals:
        left_out = f"Totals are left out: {_rows_named(table, totals)}, which are in {name}_totals."
        own = replace(own, remark=f"Its rows of totals are set apart, in {name}_totals.", caution=left_out)
    if found.doubtful:
        fill(f"{key}_or", [row for at, row in enumerate(rows) if (at in totals) == (at in found.doubtful)])
        kind = (
            "data" if found.doubtful <= totals else "totals" if not found.doubtful & totals else "otherwise"
        )
        own = replace(
            own, other_reading=f"{key}_or", doubt=f"{_rows_named(table, found.doubtful)} were {kind}"
        )
    yield own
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
        number = value if isinstance(value, int | float) and not isinstance(value, bool) else None
        return Cell(
            text, number, is_copy=bool(text) and value is None, is_duration=isinstance(value, timedelta)
        )

    headings = table.columns
    cells = ([cell(row.texts[at], row.cells[at]) for row in table.rows] for at in range(len(headings)))
    names = distinct(identifier(heading) or f"column_{place}" for place, heading in enumerate(headings, 1))
    filled = typed_columns(names, cells, table.decimal_mark)
    unnamed = {name for name, heading in zip(names, headings, strict=True) if not heading}
    return [
        each for each in filled if each.column.name not in unnamed or any(v is not None for v in each.values)
    ]


def _totals(table: Table, columns: Sequence[TypedColumn]) -> Totals:
    numbers = [values for column, values in columns if column.type == "NUMBER" and not _are_years(values)]
    labels = [values for column, values in columns if column.type != "NUMBER"]
    if not numbers:
        return Totals()
    bold_is_rare = 2 * sum(row.marked for row in table.rows) < len(table.rows)
    lines = [
        Line(
            at,
            tuple(one[at] for one in labels),
            cast(Any, tuple(one[at] for one in numbers)),
            row.marked and bold_is_rare,
        )
        for at, row in enumerate(table.rows)
    ]
    return find_totals(lines, [at for at, row in enumerate(table.rows) if row.number in table.summaries])


def _with_groups_carried_down(columns: list[TypedColumn], totals: set[int]) -> None:
    """A pivot table names each group once, beside its first row, and has another label in every row."""
    for at, (column, values) in enumerate(columns[:-1]):
        places = [place for place in range(len(values)) if place not in totals]
        named = [values[place] for place in places if values[place] is not None]
        is_outer = at > 0 or len(set(named)) == len(named)
        inner = (one for one in columns[at + 1 :] if one.column.type != "NUMBER")
        has_inner = any(all(one.values[place] is not None for place in places) for one in inner)
        is_sparse = 1 < len(named) <= 0.7 * len(places) and values[places[0]] is not None
        if column.type == "DATE" or not (
            is_outer and is_sparse and has_inner and _names_groups(column, named)
        ):
            return
        for before, place in pairwise(places):
            values[place] = values[before] if values[place] is None else values[place]
        warning = f"{column.warning} In {column.name}, a blank is read as the label above it.".strip()
        columns[at] = TypedColumn(replace(column, warning=warning), values)


def _names_groups(column: Column, named: Sequence[object]) -> bool:
    return column.type == "TEXT" or _are_years(named)


def _are_years(values: Sequence[object]) -> bool:
    return all(year is None or (isinstance(year, int) and 1900 <= year < 2100) for year in values)


def _rows_named(table: Table, places: set[int]) -> str:
    numbers = [str(table.rows[place].number) for place in sorted(places)]
    more = f" and {len(numbers) - _MOST_NAMED:,} more" if numbers[_MOST_NAMED:] else ""
    return f"row{'s' if numbers[1:] else ''} {', '.join(numbers[:_MOST_NAMED])}{more}"

"""One table written into SQLite, with its totals set apart. Few of its rows are in memory at a time."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial

from thinkact.documents import limits
from thinkact.documents.readers.cells import Row
from thinkact.documents.readers.grid import Table
from thinkact.documents.tables.columns import Cell, Column, TypedColumn, typed_columns
from thinkact.documents.tables.relations import FIRST_ROW, ROW, distinct, identifier, quoted
from thinkact.documents.tables.totals import Line, Totals, find_totals

_MOST_COLUMNS = 1999  # SQLite's limit, less the row's number
_STORED_AS = {"TEXT": "TEXT COLLATE NOCASE", "DATE": "TEXT", "NUMBER": "NUMERIC", "BOOLEAN": "INTEGER"}


class StoredTable:
    """The data go in `key`, the totals in `key_totals`, and the other reading of a doubt in `key_or`."""

    def __init__(self, connection: sqlite3.Connection, key: str, table: Table) -> None:
        self._connection, self.key, self._typed = connection, key, _typed(table)
        self.sheet, self.place, self.title = table.sheet, table.place, " ".join(table.title.split())[:300]
        self.caption = table.title.rpartition("\n")[2]
        if len(self._typed) > _MOST_COLUMNS:
            raise limits.OverLimit(f"a table has over {_MOST_COLUMNS:,} columns")
        numbers = Column(ROW, "NUMBER", note=f"{FIRST_ROW} {next(table.all_rows()).number}")
        columns = [*(one.column for one in self._typed), numbers]
        names = distinct(column.name for column in columns)
        self.columns = [replace(column, name=name) for name, column in zip(names, columns, strict=True)]
        *self._names, self._row = map(quoted, names)
        self._create(key)
        insert = f"INSERT INTO {key} VALUES ({', '.join('?' * len(names))})"
        self.rows = connection.executemany(insert, map(self._values, table.all_rows())).rowcount
        self.totals = self._find_totals(table)
        self.rows -= len(self.totals.places)
        self._set_totals_apart()

    def _create(self, name: str) -> None:
        declared = ", ".join(f"{quoted(column.name)} {_STORED_AS[column.type]}" for column in self.columns)
        self._connection.execute(f"CREATE TABLE {name} ({declared})")

    def _values(self, row: Row) -> list[object]:
        cells = _cells(row)
        return [*(one.read(cells[one.at]) for one in self._typed), row.number]

    def _find_totals(self, table: Table) -> Totals:
        named = list(zip(self._names, self._typed, strict=True))
        numbers = [name for name, one in named if one.column.type == "NUMBER" and not one.are_years]
        labels = [name for name, one in named if one.column.type != "NUMBER"]
        if not numbers:
            return Totals()
        # Where most rows are bold, or are sums, that sets none apart.
        bold = {row.number for row in table.rows if row.marked}
        bold = bold if 2 * len(bold) < self.rows else set()
        declared = table.summaries.intersection(row.number for row in table.rows)
        query = f"SELECT {', '.join([self._row, *labels, *numbers])} FROM {self.key} ORDER BY _rowid_"

        def lines(order: str) -> Iterator[Line]:
            for row in self._connection.execute(f"{query} {order}"):
                yield Line(row[0], row[1 : -len(numbers)], row[-len(numbers) :], row[0] in bold)

        down, up = partial(lines, "ASC"), partial(lines, "DESC")
        return find_totals(down, up, declared if 2 * len(declared) <= self.rows else set())

    def _set_totals_apart(self) -> None:
        run, key, listed = (
            self._connection.execute,
            self.key,
            f"{self._row} IN (SELECT value FROM json_each(?))",
        )
        totals, doubtful = (json.dumps(list(rows)) for rows in (self.totals.places, self.totals.doubtful))
        if self.totals.places or self.totals.doubtful:
            self._create(f"{key}_totals")
            run(f"INSERT INTO {key}_totals SELECT * FROM {key} WHERE {listed}", [totals])
            run(f"DELETE FROM {key} WHERE {listed}", [totals])
        self._carry_groups_down()
        if self.totals.doubtful:
            self._create(f"{key}_or")
            either = (
                f"SELECT * FROM {key} WHERE NOT {listed} UNION ALL SELECT * FROM {key}_totals WHERE {listed}"
            )
            run(f"INSERT INTO {key}_or {either} ORDER BY {self._row}", [doubtful, doubtful])

    def _carry_groups_down(self) -> None:
        """A pivot table names each group once, beside its first row, and has another label in every row."""

        def one(what: str, rest: str = "") -> int:
            return int(self._connection.execute(f"SELECT {what} FROM {self.key} {rest}").fetchone()[0])

        named = list(zip(self._names, self._typed, strict=True))
        labels = [name for name, typed in named if typed.column.type != "NUMBER" or typed.are_years]
        amounts = "".join(f" AND {name} IS NULL" for name, _ in named[:100] if name not in labels)
        for at, (name, typed) in enumerate(named):
            if not (
                (typed.column.type == "TEXT" or typed.are_years)
                and 1 < (count := one(f"COUNT({name})")) < self.rows
            ):
                return
            # A group's name may also have a row of its own, with no amounts.
            unlabelled = (
                f"WHERE {inner} IS NULL AND NOT ({name} IS NOT NULL{amounts})" for inner in labels[at + 1 :]
            )
            if not (
                one(f"{name} IS NOT NULL", "ORDER BY _rowid_ LIMIT 1")
                and any(not one("COUNT(*)", rows) for rows in unlabelled)
                and (at or one(f"COUNT(DISTINCT {name} COLLATE BINARY)") == count)
            ):
                return
            column, is_pivot = self.columns[at], count <= 0.75 * self.rows
            if typed.are_years and not is_pivot:
                return
            reading = "is read as" if is_pivot else "may stand for"
            warning = f"In {column.name}, a blank {reading} the label above it."
            self.columns[at] = replace(column, warning=f"{column.warning} {warning}".strip())
            if not is_pivot:
                return
            self._connection.executemany(
                f"UPDATE {self.key} SET {name} = ? WHERE _rowid_ = ?", self._gaps(name)
            )

    def _gaps(self, name: str) -> Iterator[tuple[object, int]]:
        above = None
        for value, row in self._connection.execute(f"SELECT {name}, _rowid_ FROM {self.key} ORDER BY 2"):
            if value is None:
                yield above, row
            else:
                above = value


def _cells(row: Row) -> list[Cell]:
    return [
        Cell(
            text,
            value if isinstance(value, int | float) and not isinstance(value, bool) else None,
            is_copy=bool(text) and value is None,
            is_duration=isinstance(value, timedelta),
        )
        for text, value in zip(row.texts, row.cells, strict=True)
    ]


def _typed(table: Table) -> list[TypedColumn]:
    """A column with no heading is kept only if it has a value of its own."""
    names = distinct(identifier(name) or f"column_{place}" for place, name in enumerate(table.columns, 1))
    return [
        one
        for one in typed_columns(names, map(_cells, table.all_rows()), table.decimal_mark)
        if table.columns[one.at] or any(one.read(_cells(row)[one.at]) is not None for row in table.all_rows())
    ]

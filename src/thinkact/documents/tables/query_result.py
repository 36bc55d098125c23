"""A query's result as the model reads it, and the part of it that is evidence."""

import re
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

from thinkact.documents.tables.meaning import NUMBER_IN
from thinkact.documents.tables.statement import EXACT_DIVISION
from thinkact.language.words import weight_of_character

_MOST_SHOWN = 60
_ROOM = 2700  # characters
_LONGEST_CELL = 300
_DIGITS = 12  # a float's later digits are the noise of adding it up


@dataclass(frozen=True)
class QueryResult:
    names: list[str]
    first: list[list[str]]
    count: int
    counted: bool = True  # False if the time ran out first

    @classmethod
    def of(cls, cursor: sqlite3.Cursor) -> "QueryResult":
        names = [each[0].replace(EXACT_DIVISION, "/").replace("`", "") for each in cursor.description or ()]
        names = [re.sub(rf"{NUMBER_IN}\(([^()]*), '.'\)", r"\1", name) for name in names]
        first = [list(map(written, row)) for row in islice(cursor, _MOST_SHOWN)]
        count = len(first)
        try:
            for _ in cursor:
                count += 1
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
                raise
            return cls(names, first, count, counted=False)
        return cls(names, first, count)

    @property
    def found_nothing(self) -> bool:
        return self.count <= 1 and all(cell in ("NULL", "0") for row in self.first for cell in row)

    def lines(self, own_values: Collection[str | float]) -> Iterator[tuple[str, list[str]]]:
        """Yield each line, and its parts that come from the tables."""
        own = set(map(written, own_values))
        if self.count <= 1:
            cells = [
                (f"{name}: {cell}", cell)
                for row in self.first
                for name, cell in zip(self.names, row, strict=True)
            ]
            yield _line("; ", cells, own) if cells else ("No rows.", ["No rows."])
            return
        header = " | ".join(self.names)[:_ROOM]
        room = float(_ROOM - len(header))
        shown: list[tuple[str, list[str]]] = []
        for row in self.first:
            line = _line(" | ", [(cell, cell) for cell in row], own)
            room -= len(line[0]) * weight_of_character(line[0]) + 1
            if room < 0 and shown:
                break
            shown.append(line)
        size = f"{'' if self.counted else 'More than '}{self.count:,} rows"
        clipped = f", of which the first {len(shown)} are shown" if len(shown) < self.count else ""
        yield f"{size}{clipped}:", [size]
        yield header, []
        yield from shown


def written(value: object) -> str:
    if isinstance(value, float) and Decimal(value).is_finite():
        places = max(2, _DIGITS - 1 - Decimal(value).adjusted())
        return format(Decimal(repr(round(value, places) + 0)).normalize(), "f")
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    text = "NULL" if value is None else " ".join(str(value).split())
    start = text[:_LONGEST_CELL]
    return text if text == start else f"{start.rpartition(' ')[0] or start}…"


def _line(separator: str, cells: list[tuple[str, str]], own: set[str]) -> tuple[str, list[str]]:
    line = separator.join(text for text, _ in cells)
    real = [text for text, value in cells if value not in own]
    return line, [line] if len(real) == len(cells) else real

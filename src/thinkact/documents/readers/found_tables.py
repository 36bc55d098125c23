"""The tables among a document's text. One that a page break has cut is put together again."""

import json
import re

from thinkact.documents.readers.cells import Row
from thinkact.documents.readers.grid import Table, squared
from thinkact.documents.readers.header import filled, kind_of

_LONGEST_TITLE = 150  # characters
_MOST_BETWEEN = 3  # lines, such as a footnote and a repeated caption
_FOOTNOTE_MARKS = "*†‡¹²³⁴"
_CONTINUED = r"\bcont(?:inued|['’]?d)?\b"
_GOES_ON = re.compile(rf"^\W*{_CONTINUED} (?:on|from)\b|(?:^|[-–—(,] ?|\d ){_CONTINUED}\W*$", re.IGNORECASE)


class FoundTables:
    def __init__(self) -> None:
        self._tables: list[Table] = []
        self._between: list[str] = []  # the last lines since the last table

    def pass_over(self, line: str) -> None:
        if line := line.strip():
            self._between = [*self._between[-_MOST_BETWEEN:], line]

    def add(self, tables: list[Table], place: str) -> None:
        for table in tables:
            if self._tables and self._goes_on(last := self._tables[-1], table):
                last.rows += [row for row in table.rows if row.texts != last.columns]
                if last.place != place and (first := re.match(r"pages? (\d+)", last.place)):
                    last.place = f"pages {first[1]}-{place.removeprefix('page ')}"
            else:
                titles = [line for line in self._between[-1:] if len(line) <= _LONGEST_TITLE]
                table.place, table.above = place, [Row(0, [title], [title]) for title in titles]
                self._tables.append(table)
            self._between = []

    def _goes_on(self, last: Table, table: Table) -> bool:
        """It has the same header or none, and nothing new stands between them."""
        is_headless = not any(table.columns) and _width(table) == _width(last)
        if len(self._between) > _MOST_BETWEEN or not (table.columns == last.columns or is_headless):
            return False
        is_repeated = all(line == last.title or line[0] in _FOOTNOTE_MARKS for line in self._between)
        return is_repeated or bool(_GOES_ON.search(self._between[-1][:_LONGEST_TITLE]))

    def finished(self) -> list[Table]:
        """Return those that hold data, with their rows counted from 1. Others only lay out the page."""
        for table in self._tables:
            table.rows = [row._replace(number=number) for number, row in enumerate(table.rows, 1)]
        return [squared(table, {}) for table in self._tables if _holds_data(table)]


def _width(table: Table) -> int:
    return max(len(table.columns), *(len(row.texts) for row in table.rows[:20]))


def _holds_data(table: Table) -> bool:
    figures = (row for row in table.rows if filled(row) > 1 and "number" in map(kind_of, row.texts))
    return any(table.columns) or sum(1 for _ in figures) > max(2, len(table.rows) / 2)


def as_json(tables: list[Table]) -> str:
    """Return a document's tables as an index stores them. A built index may be read by a later version."""

    def stored(row: Row) -> list[object]:
        return [
            row.texts,
            row.marked,
            [at for at, text in enumerate(row.texts) if text and not row.cells[at]],
        ]

    return json.dumps([[one.place, one.title, one.columns, list(map(stored, one.rows))] for one in tables])


def from_json(stored: bytes) -> list[Table]:
    def row(number: int, texts: list[str], marked: bool, copies: list[int]) -> Row:
        return Row(number, [None if at in copies else text for at, text in enumerate(texts)], texts, marked)

    return [
        Table(
            "",
            columns,
            [row(n, *one) for n, one in enumerate(rows, 1)],
            [row(0, [title], False, [])],
            place=place,
        )
        for place, title, columns, rows in json.loads(stored or b"[]")
    ]

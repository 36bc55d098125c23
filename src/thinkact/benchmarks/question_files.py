"""Reads a table of questions from CSV, XLSX or JSON, as people really save them."""

import csv
import datetime
import io
import json
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from thinkact.benchmarks.data_files import as_text, json_values, read_bytes
from thinkact.core.errors import InputError
from thinkact.documents.limits import MB, Unreadable, explained
from thinkact.documents.readers.cells import Sheet
from thinkact.documents.readers.delimited import HeaderRank, sniff
from thinkact.documents.tables.values import read_day

Cell = tuple[str, ...]  # the ways to write its value, such as 15% and 0.15; empty for a blank

MAX_BYTES = 100 * MB  # once unpacked
MAX_ROWS = 200_000  # that hold something
MAX_CELLS = 5_000_000
_HEADER_WITHIN = 50  # rows
_SHEET_ERROR = re.compile(r"#(?:N/A|(?:REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC)!|NAME\?)")
# With dashes or points, only two digits for both day and month set a date apart from a version or a code.
_DATE = re.compile(
    r"(?<![\w/.-])(?:\d\d?/\d\d?/|\d\d-\d\d-|\d\d?-\d\d?-(?=\d{4})|\d\d\.\d\d\.)(?:19|20)?\d\d(?![\w/]|[.-]\d)"
)
_MIDNIGHT = re.compile(r"(?<=[/.-]\d{4}) (?:0?0:00(?::00)?|12:00(?::00)? AM)$")
# Counted in the text, before anything is built from it. Prose in a cell adds to them, so they are loose.
_MOST_LINES = 2_000_000
_MOST_SEPARATORS = 20_000_000


@dataclass(frozen=True)
class Row:
    where: str  # for a message, such as `line 3`
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]

    @cached_property
    def date_orders(self) -> set[int]:
        """The readings of a `Day` that the file's dates need: 0 for day first, and 1 for month first."""
        texts = (text for row in self.rows for cell in row.cells for text in cell)
        days = (read_day(date) for text in texts for date in _DATE.findall(text))
        return {1 - day.index(None) for day in days if day and None in day}


def with_plain_dates(cell: Cell, table: Table, where: str) -> Cell:
    """Add to a cell's texts the same with the year first in each date, as the file's other dates show it."""

    def plain(date: re.Match[str]) -> str:
        if not (day := read_day(date[0])):
            return date[0]
        if not day.ambiguous:
            return day.day_first or day.month_first or ""
        if len(table.date_orders) != 1:
            raise InputError(
                f"{where}, has the date {date[0]}, and the file does not show whether the day or the month "
                f"comes first. Write it as {day.day_first} or {day.month_first}."
            )
        return day[min(table.date_orders)] or ""

    plain_texts = (_DATE.sub(plain, _MIDNIGHT.sub("", text)) for text in cell)
    return tuple(dict.fromkeys((*cell, *plain_texts)))


def check_count(count: int, most: int, what: str, path: Path) -> None:
    if count > most:
        raise InputError(f"{path} has over {most:,} {what}, the most that is read. Split it, or trim it.")


def is_sheet_error(cell: Cell) -> bool:
    return bool(cell and _SHEET_ERROR.fullmatch(cell[0]))


def under_header(rows: Iterable[Row], rank: HeaderRank, path: Path) -> Table:
    """Return the rows below the likeliest header, without blank rows and repeats of the header."""
    filled, cells = [], 0
    for row in rows:
        check_count(cells := cells + len(row.cells), MAX_CELLS, "cells", path)
        if any(row.cells):
            filled.append(row)
            check_count(len(filled), MAX_ROWS, "rows", path)
    if not filled:
        return Table((), ())
    top = max(range(min(len(filled), _HEADER_WITHIN)), key=lambda at: rank(texts_of(filled[at])))
    header = texts_of(filled[top])
    return Table(header, [row for row in filled[top + 1 :] if texts_of(row) != header])


def texts_of(row: Row) -> list[str]:
    texts = [cell[0] if cell else "" for cell in row.cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def cell_of(value: Any, shown_as: str = "") -> Cell:
    match value:
        case None:
            return ()
        case bool():
            return ("true", "yes") if value else ("false", "no")
        case list():
            return tuple(text for item in _flattened(value) for text in cell_of(item))
        case dict():
            return (json.dumps(value, ensure_ascii=False),)
        case datetime.datetime() if value.time() == datetime.time():
            return (value.date().isoformat(),)
        case datetime.time() if not value.second:
            return f"{value:%H:%M}", f"{value.hour}:{value:%M}", str(value)
        case int() | float():
            return _number(value, shown_as)
    text = str(value).replace("\r\n", "\n").replace("\r", "\n").strip().strip("\u200b\ufeff").strip()
    return (text,) if text else ()


def _flattened(items: list[Any]) -> Iterator[Any]:
    waiting = items[::-1]
    while waiting:
        if isinstance(item := waiting.pop(), list):
            waiting += reversed(item)
        else:
            yield item


def _number(value: float, shown_as: str) -> Cell:
    """The number as the sheet shows it, and as it is stored."""
    if value != value:  # NaN is how pandas writes a blank
        return ()
    stored = str(value) if isinstance(value, int) else f"{value:.15g}"
    places = len(decimals[1]) if (decimals := re.search(r"\.(0+)", shown_as)) else 0
    if "%" in shown_as:
        return tuple(dict.fromkeys((f"{value * 100:.{places}f}%", f"{value * 100:.13g}%", stored)))
    if re.fullmatch("00+", shown_as):
        return stored.zfill(len(shown_as)), stored
    if places and "E" not in shown_as and float(shown := f"{value:.{places}f}") != float(stored):
        return stored, shown
    return (stored,)


def read_table(path: Path, rank: HeaderRank, sheet: str | None = None) -> Table:
    """Read a table in the format that its content shows, since a file's name is often wrong."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a CSV, XLSX or JSONL file.")
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or password-protected workbook. Save it as plain XLSX or CSV.")
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, path, rank, sheet)
    text = as_text(data, path).lstrip("\ufeff")
    check_count(max(text.count("\n"), text.count("\r")), _MOST_LINES, "lines", path)
    check_count(sum(map(text.count, ",;|\t")), _MOST_SEPARATORS, "separators", path)
    if fenced := re.fullmatch(r"\s*```\w*(\r?\n.*)```\s*", text, re.DOTALL):  # as copied from a chat
        text = fenced[1]
    if not text.strip():
        raise InputError(f"{path} is empty. Give it a header row and some questions.")
    if re.match(r'\s*(?:\{\s*["\'}]|\[\s*[{\]\["])', text) or {".json", ".jsonl"} & set(path.suffixes):
        return _read_json(text, path)
    return _read_delimited(text, path, rank)


def _read_delimited(text: str, path: Path, rank: HeaderRank) -> Table:
    text = text.rstrip("\x1a")
    delimiter, _ = sniff(text, rank)
    rows = (row for row in _split(text, delimiter, path) if not _is_decoration(texts_of(row)))
    table = under_header(rows, rank, path)
    for row in table.rows if rank(table.header) else ():
        if len(texts_of(row)) > len(table.header):
            raise InputError(
                f"{path}, {row.where}, has {len(texts_of(row))} cells and the header has "
                f"{len(table.header)}. Put quotes around any cell that holds {delimiter!r}, "
                "or name every column."
            )
    return table


def _is_decoration(texts: list[str]) -> bool:
    """A comment, or the rule under a Markdown table's header."""
    is_comment = len(texts) == 1 and texts[0].startswith("# ")
    return is_comment or (any(texts) and all(re.fullmatch(r"(:?[-=]{3,}:?)?", text) for text in texts))


def _split(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # Spaces after a closing quote are harmless, but the strict reader would stop at them.
    text = re.sub(rf'(?<=[^"]") +(?={re.escape(delimiter)}|\r|\n|$)', "", text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            check_count(len(cells), MAX_CELLS, "cells", path)
            if any(cells):  # a spreadsheet may save a million blank rows
                yield Row(f"line {line}", [cell_of(cell) for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}, opens a quote that does not close at the end of a cell. "
            'Quote the whole cell, and double each quote inside it ("").'
        ) from None


def _read_json(text: str, path: Path) -> Table:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        held = dict(pairs)
        clashing = (
            name for name, value in pairs if held[name] is not value and repr(held[name]) != repr(value)
        )
        if repeated := next(clashing, None):
            raise InputError(f'A record of {path} gives "{repeated}" two values. Keep one.')
        return held

    check_count(text.count("{") + text.count("["), MAX_CELLS, "objects and lists", path)
    decoder = json.JSONDecoder(object_pairs_hook=without_repeats, strict=False)
    records = list(islice(json_values(text, path, decoder), MAX_ROWS + 1))
    if len(records) == 1 and isinstance(records[0], dict):  # perhaps a wrapper, as in {"data": [...]}
        lists = [held for held in records[0].values() if isinstance(held, list) and held]
        lists = [held for held in lists if all(isinstance(item, dict) for item in held)]
        records = lists if len(lists) == 1 else records
    records = [record for value in records for record in (value if isinstance(value, list) else [value])]
    check_count(len(records), MAX_ROWS, "rows", path)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                f'Record {number} of {path} is not an object. Write {{"question": ..., "answer": ...}}.'
            )
    header = list(dict.fromkeys(name for record in records for name in record))
    check_count(len(header) * len(records), MAX_CELLS, "cells", path)
    rows = [
        Row(f"record {number}", [cell_of(record.get(name)) for name in header])
        for number, record in enumerate(records, 1)
    ]
    return Table(header, [row for row in rows if any(row.cells)])


def read_workbook(data: bytes, path: Path, rank: HeaderRank, wanted: str | None) -> Table:
    try:
        with explained(), warnings.catch_warnings(action="ignore"):  # about styles that we do not read
            tables = _tables(data, path, rank, wanted)
    except Unreadable as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from None
    merit = {name: (rank(table.header), bool(table.rows)) for name, table in tables.items()}
    best = [name for name in tables if merit[name] == max(merit.values())]
    if len(best) > 1 and all(merit[best[0]]):
        raise InputError(
            f"{path} has questions on several sheets: {', '.join(best)}. Choose one with --sheet."
        )
    return tables[best[0]]


def _tables(data: bytes, path: Path, rank: HeaderRank, wanted: str | None) -> dict[str, Table]:
    from thinkact.documents.readers.xlsx import worksheets

    names, tables = [], {}
    for sheet, rows, count in worksheets(io.BytesIO(data), MAX_BYTES):
        names.append(sheet.name)
        if sheet.name == wanted or not (wanted or sheet.hidden):
            check_count(count, MAX_ROWS, "rows", path)
            tables[sheet.name] = under_header(_rows(sheet, rows, path), rank, path)
    if not tables:
        raise InputError(f'{path} has no sheet "{wanted}". Use one of: {", ".join(names)}.')
    return tables


def _rows(sheet: Sheet, rows: Iterable[tuple[int, Any]], path: Path) -> Iterator[Row]:
    found: dict[int, dict[int, Cell]] = {}
    count = 0
    for number, cells in rows:
        check_count(count := count + len(cells), MAX_CELLS, "cells", path)
        for place, cell in enumerate(cells):
            if cell.value is not None:
                value = str(cell.value) if isinstance(cell.value, list) else cell.value  # in several fonts
                found.setdefault(number, {})[place] = cell_of(value, cell.number_format)
        check_count(len(found), MAX_ROWS, "rows", path)
    for number, place in sheet.uncalculated:
        found.setdefault(number, {})[place] = ("#CALC!",)
    _fill_merged(found, sheet, path)
    for number, held in sorted(found.items()):
        yield Row(f"row {number}", [held.get(place, ()) for place in range(max(held) + 1)])


def _fill_merged(found: dict[int, dict[int, Cell]], sheet: Sheet, path: Path) -> None:
    """A value merged down a column belongs to each of its rows."""
    filled, count = sorted(found), 0
    for top, bottom, place, _ in sheet.merges:
        value = found.get(top, {}).get(place, ())
        below = filled[bisect_right(filled, top) : bisect_right(filled, bottom)]
        check_count(count := count + len(below), MAX_CELLS, "merged cells", path)
        for row in below:
            found[row][place] = value

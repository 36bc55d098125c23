"""A table of questions: its rows and cells, and how large it may be."""

import datetime
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thinkact.core.errors import InputError
from thinkact.documents.limits import MB
from thinkact.documents.readers.delimited import HeaderRank

Cell = tuple[str, ...]  # the ways to write its value, such as 15% and 0.15; empty for a blank

MOST_BYTES = 100 * MB  # once unpacked
MOST_ROWS = 200_000  # that hold something
MOST_CELLS = 5_000_000
_HEADER_WITHIN = 50  # rows
_SHEET_ERROR = re.compile(r"#(?:N/A|(?:REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC)!|NAME\?)")


@dataclass(frozen=True)
class PlacedRow:
    where: str  # for a message, such as `line 3`
    cells: Sequence[Cell]


@dataclass(frozen=True)
class HeadedRows:
    header: Sequence[str]
    rows: Sequence[PlacedRow]


def check_count(count: int, most: int, what: str, path: Path) -> None:
    if count > most:
        raise InputError(f"{path} has over {most:,} {what}, the most that is read. Split it, or trim it.")


def is_sheet_error(cell: Cell) -> bool:
    return bool(cell and _SHEET_ERROR.fullmatch(cell[0]))


def under_header(rows: Iterable[PlacedRow], rank: HeaderRank, path: Path) -> HeadedRows:
    """The rows below the likeliest header, less blank rows and repeats of the header."""
    filled, cells = [], 0
    for row in rows:
        check_count(cells := cells + len(row.cells), MOST_CELLS, "cells", path)
        if any(row.cells):
            filled.append(row)
            check_count(len(filled), MOST_ROWS, "rows", path)
    if not filled:
        return HeadedRows((), ())
    top = max(range(min(len(filled), _HEADER_WITHIN)), key=lambda at: rank(texts_of(filled[at])))
    header = texts_of(filled[top])
    return HeadedRows(header, [row for row in filled[top + 1 :] if texts_of(row) != header])


def texts_of(row: PlacedRow) -> list[str]:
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

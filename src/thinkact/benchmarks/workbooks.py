"""Reads a table from an XLSX workbook."""

import io
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from thinkact.benchmarks.tables import (
    MOST_BYTES,
    MOST_CELLS,
    MOST_ROWS,
    Cell,
    HeadedRows,
    PlacedRow,
    cell_of,
    check_count,
    under_header,
)
from thinkact.core.errors import InputError
from thinkact.documents.limits import Unreadable, explained
from thinkact.documents.readers.cells import Sheet
from thinkact.documents.readers.delimited import HeaderRank


def read_workbook(data: bytes, path: Path, rank: HeaderRank, wanted: str | None) -> HeadedRows:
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


def _tables(data: bytes, path: Path, rank: HeaderRank, wanted: str | None) -> dict[str, HeadedRows]:
    from thinkact.documents.readers.xlsx import worksheets

    names, tables = [], {}
    for sheet, rows, count in worksheets(io.BytesIO(data), MOST_BYTES):
        names.append(sheet.name)
        if sheet.name == wanted or not (wanted or sheet.hidden):
            check_count(count, MOST_ROWS, "rows", path)
            tables[sheet.name] = under_header(_rows(sheet, rows, path), rank, path)
    if not tables:
        raise InputError(f'{path} has no sheet "{wanted}". Use one of: {", ".join(names)}.')
    return tables


def _rows(sheet: Sheet, rows: Iterable[tuple[int, Any]], path: Path) -> Iterator[PlacedRow]:
    found: dict[int, dict[int, Cell]] = {}
    count = 0
    for number, cells in rows:
        check_count(count := count + len(cells), MOST_CELLS, "cells", path)
        for place, cell in enumerate(cells):
            if cell.value is not None:
                value = str(cell.value) if isinstance(cell.value, list) else cell.value  # in several fonts
                found.setdefault(number, {})[place] = cell_of(value, cell.number_format)
        check_count(len(found), MOST_ROWS, "rows", path)
    for number, place in sheet.uncalculated:
        found.setdefault(number, {})[place] = ("#CALC!",)
    _fill_merged(found, sheet, path)
    for number, held in sorted(found.items()):
        yield PlacedRow(f"row {number}", [held.get(place, ()) for place in range(max(held) + 1)])


def _fill_merged(found: dict[int, dict[int, Cell]], sheet: Sheet, path: Path) -> None:
    """A value merged down a column belongs to each of its rows."""
    filled, count = sorted(found), 0
    for top, bottom, place, _ in sheet.merges:
        value = found.get(top, {}).get(place, ())
        below = filled[bisect_right(filled, top) : bisect_right(filled, bottom)]
        check_count(count := count + len(below), MOST_CELLS, "merged cells", path)
        for row in below:
            found[row][place] = value

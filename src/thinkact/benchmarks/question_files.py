"""Reads a table from CSV, XLSX or JSON, as people really save them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from thinkact.benchmarks.data_files import as_text, json_values, read_bytes
from thinkact.benchmarks.tables import (
    MOST_BYTES,
    MOST_CELLS,
    MOST_ROWS,
    HeadedRows,
    PlacedRow,
    cell_of,
    check_count,
    texts_of,
    under_header,
)
from thinkact.benchmarks.workbooks import read_workbook
from thinkact.core.errors import InputError
from thinkact.documents.readers.delimited import HeaderRank, sniff

# Counted in the text, before anything is built from it. Prose in a cell adds to them, so they are loose.
_MOST_LINES = 2_000_000
_MOST_SEPARATORS = 20_000_000


def read_table(path: Path, rank: HeaderRank, sheet: str | None = None) -> HeadedRows:
    """The file's content decides how it is read, since its name is often wrong."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a CSV, XLSX or JSONL file.")
    data = read_bytes(path, MOST_BYTES)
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


def _read_delimited(text: str, path: Path, rank: HeaderRank) -> HeadedRows:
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


def _split(text: str, delimiter: str, path: Path) -> Iterator[PlacedRow]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # Spaces after a closing quote are harmless, but the strict reader would stop at them.
    text = re.sub(rf'(?<=[^"]") +(?={re.escape(delimiter)}|\r|\n|$)', "", text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            check_count(len(cells), MOST_CELLS, "cells", path)
            if any(cells):  # a spreadsheet may save a million blank rows
                yield PlacedRow(f"line {line}", [cell_of(cell) for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}, opens a quote that does not close at the end of a cell. "
            'Quote the whole cell, and double each quote inside it ("").'
        ) from None


def _read_json(text: str, path: Path) -> HeadedRows:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        held = dict(pairs)
        clashing = (
            name for name, value in pairs if held[name] is not value and repr(held[name]) != repr(value)
        )
        if repeated := next(clashing, None):
            raise InputError(f'A record of {path} gives "{repeated}" two values. Keep one.')
        return held

    check_count(text.count("{") + text.count("["), MOST_CELLS, "objects and lists", path)
    decoder = json.JSONDecoder(object_pairs_hook=without_repeats, strict=False)
    records = list(islice(json_values(text, path, decoder), MOST_ROWS + 1))
    if len(records) == 1 and isinstance(records[0], dict):  # perhaps a wrapper, as in {"data": [...]}
        lists = [held for held in records[0].values() if isinstance(held, list) and held]
        lists = [held for held in lists if all(isinstance(item, dict) for item in held)]
        records = lists if len(lists) == 1 else records
    records = [record for value in records for record in (value if isinstance(value, list) else [value])]
    check_count(len(records), MOST_ROWS, "rows", path)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                f'Record {number} of {path} is not an object. Write {{"question": ..., "answer": ...}}.'
            )
    header = list(dict.fromkeys(name for record in records for name in record))
    check_count(len(header) * len(records), MOST_CELLS, "cells", path)
    rows = [
        PlacedRow(f"record {number}", [cell_of(record.get(name)) for name in header])
        for number, record in enumerate(records, 1)
    ]
    return HeadedRows(header, [row for row in rows if any(row.cells)])

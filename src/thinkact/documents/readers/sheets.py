"""The tables of a CSV file or a workbook, for both search and SQL."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.archive import OLE
from thinkact.documents.readers.cells import Sheet
from thinkact.documents.readers.delimited import lenient_rows, sniff
from thinkact.documents.readers.file import File, Part
from thinkact.documents.readers.grid import Table, tables_on
from thinkact.documents.readers.html import HtmlReader
from thinkact.documents.readers.html_table import OpenTable
from thinkact.documents.readers.outline import Outline, row_text
from thinkact.documents.readers.spill import Spill

_MARKUP = re.compile(r"\s*<(?:!doctype|\?xml|html|head|meta|style|body|div|table)\b", re.IGNORECASE)


def read_tables(path: Path, notes: list[str] | None = None) -> Iterator[Table]:
    """Yield the visible tables of a CSV file or a workbook, and add what is wrong with it to `notes`.

    A table's `all_rows` can be read only until the last table has been yielded.
    Raises `limits.Unreadable` with the cause, to which the caller adds the file's name.
    """
    file = File(path, path.name, [] if notes is None else notes)
    with limits.explained(), closing(sqlite3.connect("")) as scratch:  # a temporary file
        yield from _tables(file, with_hidden=False, spill=Spill(scratch))


def read(file: File) -> Iterator[Page]:
    parts: list[Part] = []
    remarks: list[Part] = []
    for table in _tables(file, with_hidden=True, remarks=remarks):
        sheet = f'sheet "{table.sheet}", ' if table.sheet else ""
        title = table.title.partition("\n")[0]
        headings = tuple(name for name in (table.sheet, title) if 0 < len(name) <= 150)
        for names, rows in (((), table.above), (table.columns, table.rows), ((), table.below)):
            parts += [(f"{sheet}row {row.number}", row_text(names, row.texts), headings) for row in rows]
        if not table.rows:
            parts.append((sheet.removesuffix(", "), row_text((), table.columns), headings))
    yield file.page("", [*parts, *remarks])


def _tables(
    file: File, *, with_hidden: bool, remarks: list[Part] | None = None, spill: Spill | None = None
) -> Iterator[Table]:
    cells = characters = 0
    for sheet in _sheets(file, spill):
        if sheet.hidden and not with_hidden:
            if sheet.rows:
                file.notes.append(
                    f'the sheet "{sheet.name}" is hidden, so it cannot be queried; unhide it if it should be'
                )
            continue
        if remarks is not None:
            remarks += [
                (f'sheet "{sheet.name}", {place}', text, (sheet.name,)) for place, text in sheet.remarks
            ]
        if sheet.uncalculated:
            file.notes.append(
                f'{len(sheet.uncalculated):,} formulas on the sheet "{sheet.name}" have no value; '
                "open it in a spreadsheet program and save it"
            )
        limits.check_count(cells := cells + sheet.size, limits.CELLS, "cells")
        for table in tables_on(sheet):
            # A shared string, a merged cell or a column's name is stored once, however often it is shown.
            characters += sum(sum(map(len, row.texts)) for row in table.rows)
            characters += sum(map(len, table.columns)) * len(table.rows) // 4
            limits.check_size(characters, 2 * limits.TEXT_BYTES, "its text")
            limits.check_expansion(characters // 4, file.path.stat().st_size)
            table.with_spilled = spill.rows_of if spill and spill.is_used else None
            yield table


def _sheets(file: File, spill: Spill | None) -> Iterator[Sheet]:
    """Yield the sheets. The content decides the format, as programs export text under a workbook's name."""
    with file.path.open("rb") as stream:
        head = stream.read(8)
    if head.startswith(OLE) or re.match(rb"\x09[\x00\x02\x04\x08][\x04\x06\x08\x10]\x00", head):
        yield from import_module(f"{__package__}.xls").sheets(file)
    elif head.startswith(b"PK\x03\x04") or (head.startswith(b"PK") and file.kind not in (".csv", ".tsv")):
        yield from import_module(f"{__package__}.{'ods' if _is_ods(file) else 'xlsx'}").sheets(file)
    elif _MARKUP.match(opening := next(file.text_blocks(), "")):
        yield from _web_page("".join(file.text_blocks()))
    else:
        yield _delimited(file, opening, spill)


def _is_ods(file: File) -> bool:
    try:
        with ZipFile(file.path) as archive:
            return "mimetype" in archive.namelist() or "content.xml" in archive.namelist()
    except BadZipFile:
        return file.kind == ".ods"


def _web_page(html: str) -> Iterator[Sheet]:
    if "<Workbook" in html[:2000]:
        raise limits.Unreadable("it is a workbook in Excel 2003's XML; save it as XLSX")
    reading = _TablesOnly(Outline())
    reading.feed(html)
    yield from reading.sheets


class _TablesOnly(HtmlReader):
    def __init__(self, outline: Outline) -> None:
        super().__init__(outline)
        self.sheets: list[Sheet] = []

    def take_table(self, table: OpenTable) -> None:
        self.sheets.append(table.sheet)


def _delimited(file: File, opening: str, spill: Spill | None) -> Sheet:
    separator, start = sniff(opening)
    limits.check_count(sum(block.count(separator) for block in file.text_blocks()), limits.CELLS, "cells")
    sheet = Sheet("", decimal_mark="," if separator == ";" else "")  # that is why it has semicolons
    rows = enumerate(islice(lenient_rows(file.text_blocks, separator), bool(start), None), 1)
    for number, texts in spill.kept(rows) if spill else rows:
        sheet.add(number, list(texts), texts)
    return sheet

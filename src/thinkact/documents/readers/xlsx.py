"""The sheets of an XLSX workbook. calamine is faster, but drops errors and formats: 15% reads 0.15."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from thinkact.documents import limits
from thinkact.documents.readers.archive import unzipped
from thinkact.documents.readers.cells import Merge, Sheet, Value, plain, shown, struck, styled
from thinkact.documents.readers.encoding import tidied
from thinkact.documents.readers.file import File
from thinkact.documents.readers.inline import PLAIN, TextStyle
from thinkact.documents.readers.xlsx_parts import add_parts, as_usual, place_of

_SHIFTS = {"superscript": 1, "subscript": -1}
_SHEET_ROWS = 2**20  # Excel's own limit
# openpyxl gives merged ranges only after making a cell of every place in them, so the XML is searched.
_MERGED = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})")
_ROW = re.compile(rb"row\s[^>]{0,300}?\br=[\"'](\d{1,9})")
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?: s="\d+")?(?: t="n")?><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


Cells = Iterator[tuple[int, Any]]  # each row's number, and openpyxl's cells


def sheets(file: File) -> Iterator[Sheet]:
    limits.check_size(file.path.stat().st_size, limits.BINARY_BYTES)
    with file.path.open("rb") as stream:
        for sheet, rows, _ in worksheets(stream, limits.SHEET_BYTES):
            with warnings.catch_warnings(action="ignore"):
                _fill(sheet, rows)
            yield sheet


def worksheets(stream: IO[bytes], most_bytes: int) -> Iterator[tuple[Sheet, Cells, int]]:
    """Yield each sheet without its rows, then its cells, and a lower bound on how many hold something."""
    with unzipped(stream, "XLSX", most_bytes) as archive:
        for name in archive.names:
            if name.endswith((".xml", ".rels")):
                archive.check(name)
        if "xl/workbook.bin" in archive.names:
            raise limits.Unreadable("it is a binary workbook; save it as XLSX")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that we do not read
            book = openpyxl.load_workbook(
                as_usual(archive, stream), read_only=True, data_only=True, keep_links=False, rich_text=True
            )
        if not book.sheetnames:
            raise limits.Unreadable("it is damaged: it has no sheets")
        for source in book.worksheets:
            sheet = Sheet(source.title, hidden=source.sheet_state != "visible")
            xml = book._archive.read(source._worksheet_path).replace(b' s=""', b"")
            add_parts(sheet, archive, source._worksheet_path, xml)
            yield sheet, _cells(xml, _survey(xml, sheet), source), xml.count(b"</c></row>")


def _cells(xml: bytes, last_row: int, source: Any) -> Cells:
    """Through openpyxl's own parser, since its `iter_rows` drops the fonts within a cell."""
    book = source.parent
    dates = book.epoch, book._date_formats, book._timedelta_formats
    parser = WorkSheetParser(io.BytesIO(xml), source._shared_strings, True, *dates, rich_text=b"<r>" in xml)
    for number, cells in parser.parse() if last_row else ():
        yield number, source._get_row(cells)
        if number >= last_row:  # or it would parse all that follows, every merged range included
            return


def _survey(xml: bytes, sheet: Sheet) -> int:
    """Note what openpyxl does not tell, and give the last row that holds something."""
    limits.check_count(xml.count(b"<c "), limits.CELLS, "cells")
    sheet.merges = [
        Merge(int(top), int(bottom), place_of(left), place_of(right))
        for left, top, right, bottom in map(re.Match.groups, _MERGED.finditer(xml))
    ]
    if b"<f" in xml:
        sheet.uncalculated = [(int(row), place_of(column)) for column, row in _UNCALCULATED.findall(xml)]
    end = max(xml.rfind(ending) for ending in (b"/v>", b":v>", b"/is>", b":is>", b"/f>", b":f>"))
    numbered = _ROW.match(xml, max(0, xml.rfind(b"row ", 0, end)))  # a row's number is optional
    return 0 if end < 0 else min(int(numbered[1]), _SHEET_ROWS) if numbered else _SHEET_ROWS


def _fill(sheet: Sheet, rows: Cells) -> None:
    looks: dict[int, tuple[str, bool, bool]] = {}  # by style, since openpyxl is slow to look one up
    for number, cells in rows:
        values: list[Value] = [None] * len(cells)
        texts, bold = [""] * len(cells), True
        for place, cell in enumerate(cells):
            if cell.value is not None:
                if cell._style_id not in looks:
                    looks[cell._style_id] = cell.number_format, bool(cell.font.b), bool(cell.font.strike)
                number_format, is_bold, is_struck = looks[cell._style_id]
                value = _rich(cell.value) if isinstance(cell.value, list) else cell.value
                values[place] = value = plain(tidied(unescape(value)) if _is_escaped(value) else value)
                texts[place], bold = struck(shown(value, number_format), is_struck), bold and is_bold
        sheet.add(number, values, texts, bold)


def _is_escaped(value: Any) -> bool:
    return isinstance(value, str) and "_x" in value


def _rich(parts: list[Any]) -> str:
    def look(font: Any) -> TextStyle:
        return TextStyle(_SHIFTS.get(font.vertAlign, 0), bool(font.strike))

    return styled((part, PLAIN) if isinstance(part, str) else (part.text, look(part.font)) for part in parts)

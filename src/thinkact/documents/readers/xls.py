"""The sheets of an Excel workbook from before 2007."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import xlrd

from thinkact.documents import limits
from thinkact.documents.readers.archive import ENCRYPTED
from thinkact.documents.readers.cells import Merge, Sheet, Value, column_name, plain, shown, struck, styled
from thinkact.documents.readers.file import File
from thinkact.documents.readers.inline import PLAIN, TextStyle


def sheets(file: File) -> Iterator[Sheet]:
    data = file.read_bytes()
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        locked = "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in data
        raise limits.Unreadable(ENCRYPTED if locked else "it is damaged, or no workbook") from error
    formats = [getattr(book.format_map.get(style.format_key), "format_str", "") for style in book.xf_list]
    fonts = [_listed(book.font_list, style.font_index) for style in book.xf_list]
    for place in range(book.nsheets):
        source = book.sheet_by_index(place)
        merges = [Merge(top + 1, bottom, left, right - 1) for top, bottom, left, right in source.merged_cells]
        sheet = Sheet(source.name, merges=merges, hidden=bool(source.visibility))
        for number, cells in enumerate(source.get_rows(), 1):
            values = [plain(_value(cell, _listed(formats, cell.xf_index), book.datemode)) for cell in cells]
            texts = []
            for at, cell in enumerate(cells):
                if runs := source.rich_text_runlist_map.get((number - 1, at)):
                    values[at] = _rich(cell.value, runs, book.font_list)
                texts.append(
                    struck(shown(values[at], formats[cell.xf_index]), fonts[cell.xf_index].struck_out)
                )
            bold = all(fonts[cell.xf_index].weight >= 700 for cell in cells if cell.value != "")
            sheet.add(number, values, texts, bold)
        for (row, column), note in source.cell_note_map.items():
            sheet.remarks.append((f"comment on {column_name(column)}{row + 1}", " ".join(note.text.split())))
        book.unload_sheet(place)
        yield sheet


def _listed(table: list[Any], index: int) -> Any:
    if index >= len(table):
        raise limits.Unreadable("it is damaged: a cell has a style that the workbook lacks")
    return table[index]


def _rich(text: str, runs: list[tuple[int, int]], fonts: list[Any]) -> str:
    """Each run is where it starts, and its font."""
    own = (_listed(fonts, at) for _, at in runs)
    looks = [TextStyle({1: 1, 2: -1}.get(font.escapement, 0), bool(font.struck_out)) for font in own]
    ends = pairwise([0, *(start for start, _ in runs), len(text)])
    return styled(zip((text[start:end] for start, end in ends), [PLAIN, *looks], strict=True))


def _value(cell: Any, number_format: str, date_mode: int) -> Value:
    value: Value = cell.value
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:  # the year 10000
        moment = xlrd.xldate_as_datetime(cell.value, date_mode)
        if "[h" in number_format.lower():
            value = xlrd.xldate_as_datetime(cell.value, 1) - xlrd.xldate_as_datetime(0, 1)
        else:
            value = moment if cell.value >= 1 else moment.time()
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        value = bool(cell.value)
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        value = xlrd.error_text_from_code.get(cell.value, "#N/A")
    return value

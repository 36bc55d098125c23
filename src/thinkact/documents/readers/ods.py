"""The sheets of an OpenDocument workbook, streamed: the libraries for it lose merged cells or hold it all."""

import datetime
import re
from collections.abc import Callable, Iterator
from copy import deepcopy

from thinkact.documents import limits
from thinkact.documents.readers.archive import Element, as_count, bare, opened
from thinkact.documents.readers.cells import (
    Merge,
    Sheet,
    Value,
    column_name,
    is_summary,
    plain,
    shown,
    struck,
    styled,
)
from thinkact.documents.readers.file import File
from thinkact.documents.readers.inline import PLAIN, TextStyle
from thinkact.documents.readers.office import check_not_encrypted, style_of, text_properties

_TABLE, _OFFICE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text", "style")
)
_FRAME = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}frame"
_SPACES = {f"{_TEXT}{name}" for name in ("s", "tab", "line-break")}
_DURATION = re.compile(r"(-?)PT(\d+)H(\d+)M([\d.]+)S")
_NUMERAL = re.compile(r"\d(?:[\d.,'’\s]*\d)?")


Styles = dict[str, dict[str, str]]


def sheets(file: File) -> Iterator[Sheet]:
    with opened(file, "ODS", limits.SHEET_BYTES) as archive:
        check_not_encrypted(archive)
        sheet, number, styles = Sheet(""), 1, Styles()
        hiding = set[str]()  # the styles of hidden sheets
        for element in archive.stream("content.xml", ("style", "table-row", "table")):
            if element.tag == f"{_STYLE}style":
                style = bare(deepcopy(element))
                styles[style.get("name")] = text_properties(style)
                if style.find("table-properties[@display='false']") is not None:
                    hiding.add(style.get("name"))
            elif element.tag == f"{_TABLE}table":
                boxes = element.iterfind(f"{_TABLE}shapes/*")
                sheet.remarks += [("text box", _paragraphs(box, styles)) for box in boxes]
                sheet.name = element.get(f"{_TABLE}name", "")
                sheet.hidden = element.get(f"{_TABLE}style-name") in hiding
                yield sheet
                sheet, number = Sheet(""), 1
            elif element.tag == f"{_TABLE}table-row":
                values, texts, marked = _row(element, number, sheet, styles)
                repeats = as_count(element.get(f"{_TABLE}number-rows-repeated"))
                limits.check_count(sheet.size + repeats * len(texts), limits.CELLS, "cells")
                for offset in range(repeats if texts else 0):
                    sheet.add(number + offset, values, list(texts), marked)
                number += repeats


def _row(row: Element, number: int, sheet: Sheet, styles: Styles) -> tuple[list[Value], list[str], bool]:
    values: list[Value] = []
    texts: list[str] = []
    place, marked = 0, True
    for cell in row:
        repeats = as_count(cell.get(f"{_TABLE}number-columns-repeated"))
        value, text = _value(cell, styles) if cell.tag == f"{_TABLE}table-cell" else (None, "")
        for note in cell.iterchildren(f"{_OFFICE}annotation", _FRAME) if len(cell) else ():
            where = "text box" if note.tag == _FRAME else f"comment on {column_name(place)}{number}"
            sheet.remarks.append((where, _paragraphs(note, styles)))
        formula = re.sub(r"^\w*:?=|[\[\].]", "", cell.get(f"{_TABLE}formula", "")).replace(";", ",")
        if formula and is_summary(formula, column_name(place)):
            sheet.summaries.add((number, place))
        if text:
            style = styles.get(cell.get(f"{_TABLE}style-name"), {})
            text = struck(text, style_of(style).struck)
            limits.check_count(place + repeats, limits.CELLS, "cells")
            values += [None] * (place - len(values)) + [value] * repeats
            texts += [""] * (place - len(texts)) + [text] * repeats
            marked = marked and style.get("font-weight") == "bold"
            down, across = (
                as_count(cell.get(f"{_TABLE}number-{way}-spanned")) for way in ("rows", "columns")
            )
            if down > 1 or across > 1:
                sheet.merges.append(Merge(number, number + down - 1, place, place + across - 1))
        place += repeats
    return values, texts, marked


def _paragraphs(element: Element, styles: Styles) -> str:
    return "\n".join(styled(_runs(part, styles, PLAIN)) for part in element.iter(f"{_TEXT}p"))


def _value(cell: Element, styles: Styles) -> tuple[Value, str]:
    kind = cell.get(f"{_OFFICE}value-type")
    written = "\n".join(
        styled(_runs(part, styles, PLAIN)) for part in cell if part.tag in (f"{_TEXT}p", f"{_TEXT}h")
    )
    value: Value = written
    if written.startswith(("#", "Err:")) and not written.startswith("##"):
        pass
    elif kind in ("float", "percentage", "currency"):
        value = plain(_parsed(cell, "value", float))
        return value, shown(value, _number_format(written, kind, value))
    elif kind == "date":
        value = _parsed(cell, "date-value", datetime.datetime.fromisoformat)
    elif kind == "boolean":
        value = cell.get(f"{_OFFICE}boolean-value") == "true"
    elif kind == "time" and (parts := _DURATION.fullmatch(cell.get(f"{_OFFICE}time-value", ""))):
        value = datetime.timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
        value = -value if parts[1] else value if value.days else (datetime.datetime.min + value).time()
    return plain(value), shown(plain(value))


def _parsed(cell: Element, attribute: str, parse: Callable[[str], Value]) -> Value:
    written = cell.get(f"{_OFFICE}{attribute}", "")
    try:
        return parse(written)
    except ValueError:
        raise limits.Unreadable(f'it is damaged: a cell has the {attribute} "{written[:40]}"') from None


def _number_format(written: str, kind: str, value: Value) -> str:
    """Excel's format for a number that is shown like this, in whatever country's way."""
    numeral = _NUMERAL.search(written)
    if not numeral or not isinstance(value, int | float):
        return "0%" if kind == "percentage" else ""
    size = abs(value) * (100 if kind == "percentage" else 1)
    last = re.search(r"[.,](\d+)$", numeral[0])
    is_grouped = abs(float(re.sub(r"\D", "", numeral[0])) - size) < 1 <= size
    digits = "0." + "0" * len(last[1]) if last and not is_grouped else "0"
    before, after = written[: numeral.start()].strip("-−( \u00a0"), written[numeral.end() :].strip(") \u00a0")
    if kind == "percentage":
        return f"{digits}%"
    if before:
        return f"[${before}]{digits}"
    if after:
        return "" if after[0] in "E/" else f"{digits}[${after}]"
    return "0" * len(written) if re.fullmatch(r"0\d+", written) else digits


def _runs(element: Element, styles: Styles, look: TextStyle) -> Iterator[tuple[str, TextStyle]]:
    if element.tag == f"{_TEXT}span":
        look = style_of(styles.get(element.get(f"{_TEXT}style-name"), {}))
    yield " " if element.tag in _SPACES else element.text or "", look
    for child in element:
        yield from _runs(child, styles, look)
        yield child.tail or "", look

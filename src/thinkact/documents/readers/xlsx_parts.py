"""What openpyxl does not give of a workbook: other valid packagings, comments, text boxes and totals."""

import io
import re
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile

from openpyxl.utils import column_index_from_string, range_boundaries

from thinkact.documents.readers.archive import Archive, Element, as_count
from thinkact.documents.readers.cells import Merge, Sheet, is_summary

_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument|drawingml)/")
_USUAL_STYLES = "xl/styles.xml"
_FORMULA = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>]*><f[^<>]*>([^<]{5,500})</f>')
_RANGE = re.compile(r"[A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7}")


def as_usual(archive: Archive, stream: IO[bytes]) -> IO[bytes]:
    """Repack a Strict workbook, or one whose styles have another name, as openpyxl expects it."""
    main = next((name for kind, name in archive.related("").values() if kind == "officeDocument"), "")
    styles = next((name for kind, name in archive.related(main).values() if kind == "styles"), _USUAL_STYLES)
    is_strict = "_rels/.rels" in archive.names and _STRICT.search(archive.read("_rels/.rels"))
    if not is_strict and styles == _USUAL_STYLES:
        return stream
    with ZipFile(repacked := io.BytesIO(), "w") as target:
        for name in (name for name in archive.names if name.endswith((".xml", ".rels"))):
            xml = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name))
            target.writestr(_USUAL_STYLES if name == styles else name, xml)
    return repacked


def add_parts(sheet: Sheet, archive: Archive, name: str, xml: bytes) -> None:
    for column, row, formula in _FORMULA.findall(xml):
        if is_summary(formula.decode(errors="replace"), column.decode()):
            sheet.summaries.add((int(row), place_of(column)))
    for kind, part in archive.related(name).values():
        if kind in ("comments", "drawing"):
            sheet.remarks += _remarks(archive.optional_xml(part))
        elif kind == "table" and _RANGE.fullmatch((table := archive.optional_xml(part)).get("ref", "")):
            left, top, right, bottom = range_boundaries(table.get("ref"))
            sheet.tables.append(Merge(top, bottom, left - 1, right - 1))
            if as_count(table.get("totalsRowCount"), 0):
                sheet.summaries.update((bottom, place) for place in range(left - 1, right))


def place_of(column: bytes) -> int:
    return int(column_index_from_string(column.decode())) - 1


def _remarks(root: Element) -> Iterator[tuple[str, str]]:
    def text_of(element: Element) -> str:
        return " ".join("".join(text.text or "" for text in element.iter("t")).split())

    for comment in root.iter("comment"):
        yield f"comment on {comment.get('ref')}", text_of(comment)
    for box in root.iter("txBody"):
        if next(box.iterancestors("Fallback"), None) is None:
            yield "text box", "\n".join(filter(None, map(text_of, box.iter("p"))))

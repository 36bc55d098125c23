"""A PDF, page by page: its text layer, or what OCR finds where it has none."""

import logging
import re
import threading
from collections.abc import Iterator
from typing import Any

import pypdfium2

from thinkact.core.errors import MissingExtra
from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers import ocr
from thinkact.documents.readers.archive import ENCRYPTED
from thinkact.documents.readers.file import File
from thinkact.documents.readers.found_tables import FoundTables
from thinkact.documents.readers.pdf_page import drawing_of
from thinkact.documents.readers.printed.pages import Drawing, Layout, layout_of, texts_of
from thinkact.language.words import well_formed

PDFIUM = threading.RLock()  # it is not thread-safe, even across documents
_PLACEHOLDER_TITLE = re.compile(
    r"untitled.*|\(anonymous\)|about:blank|microsoft .*|.*\.\w{2,4}|", re.IGNORECASE
)
_STAMP = 100  # characters; a scanner may add a line of text to its picture of a page

# It would advise building pdfium with XFA at each form that has some, though the fields are read without.
logging.getLogger("pypdfium2._helpers.document").setLevel(logging.ERROR)


def read(file: File) -> Iterator[Page]:
    limits.check_size(file.path.stat().st_size, limits.BINARY_BYTES)
    scans: list[int] = []
    damaged: list[int] = []
    with PDFIUM, file.path.open("rb") as stream:
        try:
            document = pypdfium2.PdfDocument(stream)
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower() or "security" in str(error).lower():
                raise limits.Unreadable(ENCRYPTED) from error
            raise limits.Unreadable("it is damaged, or not a PDF") from error
        try:
            title = " ".join(well_formed(document.get_metadata_value("Title")).split())
            layouts = list(_layouts(document, file, scans, damaged))
        finally:
            document.close()
    texts = texts_of(layouts, found := FoundTables())
    file.tables = found.finished()
    if scans and not any(texts):
        raise MissingExtra(ocr.PURPOSE, "ocr")
    for numbers, why in ((scans, "scanned pages need the ocr extra"), (damaged, "damaged pages are skipped")):
        if numbers:
            file.notes.append(f"{why}: {', '.join(map(str, numbers[:10]))}{', …' if numbers[10:] else ''}")
    parts = ((f"page {number}", text, ()) for number, text in enumerate(texts, 1))
    yield file.page("" if _PLACEHOLDER_TITLE.fullmatch(title) else title, parts)


def _layouts(document: Any, file: File, scans: list[int], damaged: list[int]) -> Iterator[Layout]:
    """The numbers of the pages that cannot be read are added to `scans` and `damaged`."""
    limits.check_count(len(document), limits.PARTS, "pages")
    if document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
        raise limits.Unreadable("it is a form that only Acrobat shows; print it to a PDF")
    if document.get_formtype():
        document.init_forms(pypdfium2.raw.FPDF_FORMFILLINFO(version=2))
    size, stored = 0, file.path.stat().st_size
    for number in range(len(document)):
        file.on_read(stored * number // len(document))
        try:
            page = document[number]
            drawing = drawing_of(page, document.formenv)
            characters = _characters(drawing)
            if characters < _STAMP and _is_picture(page, characters):
                if not ocr.is_installed():
                    scans.append(number + 1)
                elif _characters(seen := _recognised(page, file, number + 1)) > 2 * characters:
                    drawing = seen
            page.close()
        except pypdfium2.PdfiumError:
            damaged.append(number + 1)
            drawing, characters = Drawing(1), 0
        limits.check_size(size := size + characters, limits.TEXT_BYTES, "its text")
        limits.check_expansion(size, stored)
        yield layout_of(drawing)


def _characters(drawing: Drawing) -> int:
    return sum(len(word.text) for word in drawing.words) + sum(map(len, drawing.loose))


def _is_picture(page: Any, characters: int) -> bool:
    """Of a page with little text: whether pictures fill it, or its letters are drawn as shapes."""
    width, height = page.get_size()
    area = shapes = 0
    for shape in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE, pypdfium2.raw.FPDF_PAGEOBJ_PATH]):
        if shape.type == pypdfium2.raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = shape.get_bounds()
            area += (right - left) * (top - bottom)
        else:
            shapes += pypdfium2.raw.FPDFPath_CountSegments(shape)
    return bool(area > 0.7 * width * height if characters else area or shapes > 1000)


def _recognised(page: Any, file: File, number: int) -> Drawing:
    bitmap = page.render(scale=ocr.LONGEST_SIDE / max(page.get_size()))
    return ocr.drawing_of(bitmap.to_numpy(), file, number)

"""A PDF's page as a picture, with the boxes that a quote fills on it."""

import io
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pypdfium2

from thinkact.documents.readers.pdf import PDFIUM
from thinkact.documents.readers.pdf_quote import rectangles_of

_LONGER_SIDE = 2000  # pixels

Box = tuple[int, int, int, int]  # left, top, width and height


class Picture(NamedTuple):
    width: int
    height: int
    marks: list[Box]
    png: bytes


def picture_of(path: Path, number: int, quote: str, *, drawn: bool) -> Picture | None:
    """Return the page with the quote marked, or None if that fails. `png` is empty unless it is `drawn`."""
    try:
        with PDFIUM, path.open("rb") as stream, closing(pypdfium2.PdfDocument(stream)) as document:
            document.init_forms()
            page, png = document[number - 1], io.BytesIO()
            scale = _LONGER_SIDE / max(*page.get_size(), 1)
            width, height = (round(side * scale) for side in page.get_size())
            if drawn:
                page.render(scale).to_pil().save(png, "PNG", compress_level=1)
            onto = pypdfium2.PdfPosConv(page, (0, 0, width, height, 0))
            marks = []
            for left, bottom, right, top in rectangles_of(page.get_textpage(), quote):
                xs, ys = map(
                    sorted, zip(onto.to_bitmap(left, top), onto.to_bitmap(right, bottom), strict=True)
                )
                marks.append((xs[0] - 3, ys[0] - 3, xs[1] - xs[0] + 6, ys[1] - ys[0] + 6))
            return Picture(width, height, marks, png.getvalue())
    except (pypdfium2.PdfiumError, OSError):
        return None

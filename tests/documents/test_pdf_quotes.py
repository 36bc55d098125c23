"""A quote is marked where it stands on its page, and nowhere else."""

import io
import re

import pypdfium2
import pytest
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from tests.documents.samples import read
from tests.documents.test_printed_pages import GRID, LEFT, RIGHT, STOCK, TABLES, drawn, laid_out, rows_at
from thinkact.documents.readers.pdf_quote import rectangles_of

NOTE = "Made of oiled canvas; keep it dry. Care: brush it off, and never fold it while it is wet."
PARTS = [["Part", "Note", "Price"], *([f"Box {n}", NOTE, f"{n % 7 + 1}.50"] for n in range(1, 60))]
ALIKE = [["Item", "Plan", "Sold"], ["Big tent", "5", "6"], ["Tent", "6", "5"], ["Tent", "5", "6"]]


def wrapped(*style):
    rows = [PARTS[0], *([part, Paragraph(note), price] for part, note, price in PARTS[1:])]
    SimpleDocTemplate(saved := io.BytesIO()).build([Table(rows, (60, 170, 60), style=style, repeatRows=1)])
    return saved.getvalue()


def squeezed(texts):
    return "".join("".join(texts).split())


def marked(content, page, quote):
    """The text that lies under the marks, without its spaces."""
    text = pypdfium2.PdfDocument(content)[page].get_textpage()
    return squeezed(text.get_text_bounded(*box) for box in rectangles_of(text, quote))


CASES = {
    **{how: (make, STOCK) for how, make in TABLES.items()},
    **{
        f"long cells, {side}": (lambda side=side: wrapped(GRID, ("VALIGN", (0, 0), (-1, -1), side)), PARTS)
        for side in ("TOP", "MIDDLE", "BOTTOM")
    },
    "rows that are nearly alike": (lambda: laid_out(ALIKE, GRID), ALIKE),
}


@pytest.mark.parametrize("how", CASES)
def test_each_row_is_marked_whole_and_alone(tmp_path, how):
    content, rows = CASES[how][0](), CASES[how][1]
    found = [
        marked(content, page, line)
        for page, passage in enumerate(read(tmp_path, "a.pdf", content).passages)
        for line in re.findall(".*: .*", passage.text)
    ]
    assert found == list(map(squeezed, rows[1:]))


def test_a_cell_that_spans_rows_does_not_draw_the_mark_to_its_own_row():
    rows = [
        ["Region", "Town", "Units"],
        ["North and the islands", "Oslo", "5"],
        ["", "Bodo", "5"],
        ["", "Alta", "5"],
    ]
    content = laid_out(rows, GRID, ("SPAN", (0, 1), (0, 3)), ("VALIGN", (0, 0), (-1, -1), "MIDDLE"))
    assert marked(content, 0, "Region: North and the islands; Town: Oslo; Units: 5") == "Oslo5"


def test_prose_is_marked_in_its_own_column():
    content = drawn(lambda canvas: rows_at(canvas, zip(LEFT, RIGHT, strict=True), (50, 300)))
    assert marked(content, 0, " ".join(RIGHT)) == squeezed(RIGHT)


@pytest.mark.parametrize("quote", ["", "The ferry is late.", "Item: Kayak; Town: Rome; Units: 99"])
def test_what_is_not_on_the_page_marks_nothing(quote):
    assert marked(TABLES["ruled"](), 0, quote) == ""

"""PDFs and scans, whose text is only placed on a page."""

import io

import pypdfium2
import pytest
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import SimpleDocTemplate, Table

from tests.documents.samples import pdf, read


def drawn(*pages):
    canvas = Canvas(saved := io.BytesIO())
    for draw in pages:
        canvas.setFont("Helvetica", 11)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return saved.getvalue()


def rows_at(canvas, rows, xs, top=700, step=14, by_column=False):
    cells = [
        (x, top - step * at, text) for at, row in enumerate(rows) for x, text in zip(xs, row, strict=False)
    ]
    for x, y, text in sorted(cells, key=lambda cell: cell[0]) if by_column else cells:
        canvas.drawString(x, y, text)


def laid_out(rows, *style):
    SimpleDocTemplate(saved := io.BytesIO()).build([Table(rows, style=style)])
    return saved.getvalue()


def lines(tmp_path, content):
    return read(tmp_path, "a.pdf", content).text.split("\n")


STOCK = [["Item", "Town", "Units"], ["Tent", "Oslo", "12"], ["Stove", "", "345"], ["Oil lamp", "Bern", "6"]]
LABELLED = [
    "Item: Tent; Town: Oslo; Units: 12",
    "Item: Stove; Units: 345",
    "Item: Oil lamp; Town: Bern; Units: 6",
]
GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")


def sideways(canvas):
    canvas.rotate(90)
    rows_at(canvas, STOCK, (100, 200, 300), top=-100)


TABLES = {
    "ruled": lambda: laid_out(STOCK, GRID),
    "with no frame": lambda: laid_out(STOCK, ("INNERGRID", *GRID[1:])),
    "with no lines": lambda: laid_out(STOCK, ("ALIGN", (2, 0), (2, -1), "RIGHT")),
    "with no lines between rows": lambda: laid_out(
        STOCK, ("BOX", *GRID[1:]), ("LINEAFTER", *GRID[1:]), ("LINEBELOW", (0, 0), (-1, 0), 1, "black")
    ),
    "drawn by columns": lambda: drawn(lambda canvas: rows_at(canvas, STOCK, (50, 150, 250), by_column=True)),
    "at the top edge": lambda: drawn(lambda canvas: rows_at(canvas, STOCK, (50, 150, 250), top=820)),
    "sideways": lambda: drawn(sideways),
}


@pytest.mark.parametrize("how", TABLES)
def test_a_tables_rows_stay_apart_under_their_header(tmp_path, how):
    assert lines(tmp_path, TABLES[how]()) == ["Item; Town; Units", *LABELLED]


@pytest.mark.parametrize("style", [[GRID], []], ids=["ruled", "unruled"])
def test_a_cell_of_two_lines_stays_in_its_row(tmp_path, style):
    rows = [["Item", "Note", "Units"], ["Tent", "Sleeps two\npeople", "12"], ["Camping\nstove", "Gas", "3"]]
    assert lines(tmp_path, laid_out(rows, *style))[1:] == [
        "Item: Tent; Note: Sleeps two people; Units: 12",
        "Item: Camping stove; Note: Gas; Units: 3",
    ]


def test_a_ruled_tables_merged_cells_hold_for_each_row(tmp_path):
    rows = [["Region", "Units", ""], ["", "Plan", "Sold"], ["North", "5", "6"], ["", "7", "8"]]
    spans = [("SPAN", *corners) for corners in (((0, 0), (0, 1)), ((1, 0), (2, 0)), ((0, 2), (0, 3)))]
    assert lines(tmp_path, laid_out(rows, GRID, *spans))[-1] == "Region: North; Units Plan: 7; Units Sold: 8"


@pytest.mark.parametrize("style", [[GRID], []], ids=["ruled", "unruled"])
def test_a_table_keeps_its_header_on_the_next_page(tmp_path, style):
    rows = [["Item", "Units"], *([f"Box {at}", str(at * 7)] for at in range(90))]
    page = read(tmp_path, "a.pdf", laid_out(rows, *style))
    assert len(page.passages) == 3
    assert page.text.split("\n")[1:] == [f"Item: Box {at}; Units: {at * 7}" for at in range(90)]


LEFT = [
    "The ferry leaves the north quay at six",
    "and calls at both of the islands before",
    "it turns for home.",
]
RIGHT = ["The bus leaves the market at nine", "and waits at the quay until the last", "ferry has come in."]


@pytest.mark.parametrize("by_column", [False, True])
def test_columns_are_read_one_at_a_time_however_they_are_drawn(tmp_path, by_column):
    def draw(canvas):
        canvas.drawString(
            50, 730, "Timetables for the summer, which hold from the first of June until September"
        )
        rows_at(canvas, zip(LEFT, RIGHT, strict=True), (50, 300), by_column=by_column)

    assert lines(tmp_path, drawn(draw))[1:] == [" ".join(LEFT), " ".join(RIGHT)]


@pytest.mark.parametrize(("size", "rise"), [(7, 4), (11, 4)])
def test_raised_and_struck_digits_do_not_join_their_neighbours(tmp_path, size, rise):
    def draw(canvas):
        text = canvas.beginText(50, 700)
        for part, its_size, its_rise in (("Fee 250", 11, 0), ("1", size, rise), (" a year.", 11, 0)):
            text.setFont("Helvetica", its_size)
            text.setRise(its_rise)
            text.textOut(part)
        canvas.drawText(text)
        canvas.drawString(50, 600, "5040 euros")
        canvas.line(50, 603.5, 62, 603.5)
        canvas.drawString(50, 500, "Underlined")
        canvas.line(50, 498.5, 105, 498.5)

    assert lines(tmp_path, drawn(draw)) == ["Fee 250¹ a year.", "~~50~~ 40 euros", "Underlined"]


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        ("It is for the long-", "term plan.", "long-term"),
        ("It is for the there-", "fore plan.", "therefore"),
        ("It is for the manage-", "ment plan.", "management"),
        ("It is the Anglo-", "Saxon plan.", "Anglo-Saxon"),
        ("Call us on 555-", "0100 today.", "555-0100"),
        ("The zorb-flux is a zorb-", "flux.", "a zorb-flux"),
        ("It is a machine-", "to-machine link.", "machine-to-machine"),
        ("It is for pre-", "and post-war plans.", "pre- and"),
        ("Das ist nicht die Haus-", "arbeit von dem Tag.", "Hausarbeit"),
    ],
)
def test_a_hyphen_at_a_lines_end_is_kept_only_if_it_is_the_words_own(tmp_path, first, second, whole):
    assert whole in read(tmp_path, "a.pdf", pdf([first, second])).text


def test_running_lines_are_kept_once_and_page_numbers_never(tmp_path):
    def page(number):
        def draw(canvas):
            canvas.drawString(50, 30, f"Harbour Ltd | Page {number} of 3")
            canvas.drawString(50, 810, "Yearly report")
            canvas.drawString(50, 775, f"Invoice {number}")
            canvas.drawString(50, 700, "It is paid.")

        return draw

    passages = read(tmp_path, "a.pdf", drawn(*map(page, (1, 2, 3)))).passages
    assert [text for _, text in passages] == [
        "Harbour Ltd\nYearly report\nInvoice 1\nIt is paid.",
        "Invoice 2\nIt is paid.",
        "Invoice 3\nIt is paid.",
    ]


def test_what_was_filled_into_a_form_stands_by_its_label(tmp_path):
    def draw(canvas):
        form = canvas.acroForm
        rows_at(canvas, [["Policy:"], ["Cover:"], ["", "Smoker"], ["", "Driver"]], (50, 70), step=40)
        form.textfield(name="p", value="Ü-71", x=100, y=695, height=18)
        form.choice(name="c", value="f", options=[("Basic", "b"), ("Full", "f")], x=100, y=655, height=18)
        form.checkbox(name="s", checked=False, x=50, y=617, size=12)
        form.checkbox(name="d", checked=True, x=50, y=577, size=12)
        form.textfield(name="t", tooltip="Town", value="Oslo", x=100, y=300)
        form.textfield(name="e", value="", x=100, y=200)

    assert lines(tmp_path, drawn(draw)) == [
        "Policy: Ü-71",
        "Cover: Full",
        "☐ Smoker",
        "☒ Driver",
        "Town: Oslo",
    ]


@pytest.mark.heavy
def test_a_picture_of_a_table_is_read_though_it_is_upside_down(tmp_path):
    page = pypdfium2.PdfDocument(laid_out(STOCK))[0]
    page.render(3, crop=(200, 670, 200, 70)).to_pil().rotate(180).save(saved := io.BytesIO(), "JPEG")
    assert read(tmp_path, "a.jpg", saved.getvalue()).text.split("\n")[1:] == LABELLED

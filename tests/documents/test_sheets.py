import datetime
import io
import zipfile
from html import escape

import openpyxl
import pytest
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.documents.samples import read, write, zipped
from thinkact.documents import limits
from thinkact.documents.readers.sheets import read_tables


def tables(folder, content, name="a.csv"):
    return list(read_tables(write(folder, {name: content}) / name))


PRICES = "Tent,210\nStove,45\nLamp,12\n"
PEOPLE = "Anna,Oslo,Manager\nTom,Leeds,Clerk\nMia,Perth,Cook\n"
SHAPES = {
    "plain": (f"thing,outlay\n{PRICES}", [("", "thing|outlay", [2, 3, 4])]),
    "wide title": (
        f"Price list,March\nitem,price\n{PRICES}",
        [("Price list; March", "item|price", [3, 4, 5])],
    ),
    "title of unknown words": (
        f"Gear,spring\nthing,outlay\n{PRICES}",
        [("Gear; spring", "thing|outlay", [3, 4, 5])],
    ),
    "title with a date": (
        f"Printed,2031-01-05\nitem,price\n{PRICES}",
        [("Printed; 2031-01-05", "item|price", [3, 4, 5])],
    ),
    "statement": (
        "Account,12345\nHolder,Shop\n\nDate,Text,Amount\n2031-01-05,Tea,-3.20\n2031-01-06,Rye,-4\n",
        [("Account; 12345\nHolder; Shop", "Date|Text|Amount", [5, 6])],
    ),
    "no header": (PRICES, [("", "|", [1, 2, 3])]),
    "no header over words": (PEOPLE, [("", "||", [1, 2, 3])]),
    "no header, with a blank": (f"Rope,n/a\n{PRICES}", [("", "|", [1, 2, 3, 4])]),
    "header over words": (f"Vorname,Ort,Rolle\n{PEOPLE}", [("", "Vorname|Ort|Rolle", [2, 3, 4])]),
    "header in another style": (f"who,where,job\n{PEOPLE}", [("", "who|where|job", [2, 3, 4])]),
    "word among numbers": (f"item,price\nMap,free\n{PRICES}", [("", "item|price", [2, 3, 4, 5])]),
    "years": ("Site,2030,2031\nOslo,5,6\nBern,7,8\n", [("", "Site|2030|2031", [2, 3])]),
    "dates": ("Site,2030-01-01,2030-02-01\nOslo,5,6\n", [("", "Site|2030-01-01|2030-02-01", [2])]),
    "two rows": (
        "Site,2030,,2031,\n,Q1,Q2,Q1,Q2\nOslo,1,2,3,4\nBern,5,6,7,8\n",
        [("", "Site|2030 Q1|2030 Q2|2031 Q1|2031 Q2", [3, 4])],
    ),
    "two rows under a title": (
        "Sales\n,North,,South,\nItem,Units,Takings,Units,Takings\nTea,1,2,3,4\nRye,5,6,7,8\n",
        [("Sales", "Item|North Units|North Takings|South Units|South Takings", [4, 5])],
    ),
    "units under names": (
        "Item,Weight,Length\n,kg,cm\nTent,2.5,60\nStove,1,20\n",
        [("", "Item|Weight kg|Length cm", [3, 4])],
    ),
    "second table": (
        f"item,price\n{PRICES}\nStaff\nname,age\nAnna,34\nTom,51\n",
        [("", "item|price", [2, 3, 4]), ("Staff", "name|age", [8, 9])],
    ),
    "second table with no gap": (
        f"item,price\n{PRICES}name,age\nAnna,34\nTom,51\n",
        [("", "item|price", [2, 3, 4]), ("", "name|age", [6, 7])],
    ),
    "side by side": (
        "item,price,,name,age\nTent,210,,Anna,34\nStove,45,,Tom,51\nLamp,12\n",
        [("", "item|price", [2, 3, 4]), ("", "name|age", [2, 3])],
    ),
    "spacer column": ("site,a,,b,c\nOslo,1,,2,3\nBern,4,,5,6\n", [("", "site|a|b|c", [2, 3])]),
    "gaps": (f"item,price\n\nRope,3\n\nMap,free\n{PRICES}", [("", "item|price", [3, 5, 6, 7, 8])]),
    "a gap after every row": (f"item,price\n{PRICES}".replace("\n", "\n\n"), [("", "item|price", [3, 5, 7])]),
    "repeated header": (f"a,b\n{PRICES}\na,b\nRope,3\n", [("", "a|b", [2, 3, 4, 7])]),
    "note below": (f"item,price\n{PRICES}\nPrices include tax.\n", [("", "item|price", [2, 3, 4])]),
    "one column": ("price\n3\n4\n", [("", "price", [2, 3])]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_titles_headers_and_rows_are_told_apart(tmp_path, shape):
    content, expected = SHAPES[shape]
    found = tables(tmp_path, content)
    assert [(t.title, "|".join(t.columns), [row.number for row in t.rows]) for t in found] == expected
    assert all(len(row.cells) == len(row.texts) == len(t.columns) for t in found for row in t.rows)


# A cell is a value, or a value with its format and the text that a spreadsheet shows. A merge is
# (top, bottom, left, right), from 0.
def xlsx(sheets, merges=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, column, value, style, _ in cells(rows):
            sheet.cell(row + 1, column + 1, value).number_format = style
        for top, bottom, left, right in merges:
            sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def xls(sheets, merges=()):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for merge in merges:
            sheet.merge(*merge)
        for row, column, value, style, _ in cells(rows):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=style))
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def ods(sheets, merges=()):
    spans = {
        (
            top,
            left,
        ): f' t:number-rows-spanned="{bottom - top + 1}" t:number-columns-spanned="{right - left + 1}"'
        for top, bottom, left, right in merges
    }

    def cell(place, value, style, text):
        typed = 'o:value-type="string"'
        if isinstance(value, bool):
            typed = f'o:value-type="boolean" o:boolean-value="{str(value).lower()}"'
        elif isinstance(value, datetime.date):
            typed = f'o:value-type="date" o:date-value="{value}"'
        elif not isinstance(value, str):
            typed = f'o:value-type="{"percentage" if "%" in style else "float"}" o:value="{value}"'
        return f"<t:table-cell {typed}{spans.get(place, '')}><x:p>{escape(text)}</x:p></t:table-cell>"

    body = ""
    for name, rows in sheets.items():
        held = {(row, column): cell((row, column), *rest) for row, column, *rest in cells(rows)}
        lines = ("".join(held.get((r, c), "<t:table-cell/>") for c in range(9)) for r in range(len(rows)))
        body += f'<t:table t:name="{name}">{"".join(f"<t:table-row>{line}</t:table-row>" for line in lines)}'
        body += '<t:table-row t:number-rows-repeated="1048000"><t:table-cell/></t:table-row></t:table>'
    return ods_of(body)


def ods_of(body):
    names = {"o": "office", "t": "table", "x": "text", "s": "style"}
    spaces = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in names.items())
    return zipped({"content.xml": f"<o:document-content {spaces}>{body}</o:document-content>"})


def cells(rows):
    for row, values in enumerate(rows):
        for column, cell in enumerate(values):
            if cell is not None:
                yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General", str(cell)))


workbooks = pytest.mark.parametrize("save", [xlsx, xls, ods])


@workbooks
def test_a_workbooks_cells_keep_their_values_and_read_as_they_are_shown(tmp_path, save):
    day = datetime.date(2031, 3, 5)
    row = [
        "Tea",
        (0.15, "0%", "15 %"),
        (1234.5, '#,##0.00 "€"', "1.234,50 €"),
        (1200, "$#,##0", "$1,200"),
        (501, "00000", "00501"),
        (day, "dd/mm/yyyy", "05/03/2031"),
        True,
        (2.5, "0", "3"),
    ]
    (table,) = tables(tmp_path, save({"Stock": [list("abcdefgh"), row]}), f"a.{save.__name__}")
    assert table.rows[0].cells == ["Tea", 0.15, 1234.5, 1200, 501, day, True, 2.5]
    assert table.rows[0].texts == ["Tea", "15%", "1234.50 €", "$1200", "00501", "2031-03-05", "TRUE", "2.5"]


@workbooks
def test_every_sheet_is_cited_by_row_with_its_merged_cells(tmp_path, save):
    rows = [
        ["Sales"],
        ["Region", "Town", "Units"],
        [None, None, "Plan", "Sold"],
        ["North", "Alta", 5, 6],
        [None, "Bodo", "closed"],
    ]
    merges = [(0, 0, 0, 3), (1, 2, 0, 0), (1, 2, 1, 1), (1, 1, 2, 3), (3, 4, 0, 0), (4, 4, 2, 3)]
    name = f"a.{save.__name__}"
    page = read(tmp_path, name, save({"Old": rows, "New": rows}, merges))
    assert page.passages[3:] == (
        (f'{name}, sheet "New", row 1', "Sales"),
        (f'{name}, sheet "New", row 4', "Region: North; Town: Alta; Units Plan: 5; Units Sold: 6"),
        (f'{name}, sheet "New", row 5', "Region: North; Town: Bodo; Units Plan: closed; Units Sold: closed"),
    )


@pytest.mark.parametrize(
    "save",
    [
        xlsx,
        xls,
        ods,
        lambda _: "item\tprice\nTea\t3\n",
        lambda _: "<table><tr><td>item<td>price<tr><td>Tea<td>3",
    ],
)
def test_a_workbook_is_known_by_its_content(tmp_path, save):
    (table,) = tables(tmp_path, save({"A": [["item", "price"], ["Tea", 3]]}), "export.xls")
    assert (table.columns, table.rows[0].texts) == (["item", "price"], ["Tea", "3"])


def rich_xlsx():
    book = openpyxl.Workbook()
    book.active.append([CellRichText("250", TextBlock(InlineFont(vertAlign="superscript"), "1")), 50])
    book.active["B1"].font = Font(strike=True)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def rich_xls():
    sheet = (book := xlwt.Workbook()).add_sheet("A")
    sheet.write_rich_text(0, 0, ["250", ("1", xlwt.easyfont("escapement superscript"))])
    sheet.write(0, 1, 50, xlwt.easyxf("font: struck_out on"))
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def rich_ods():
    return ods_of(
        '<s:style s:name="up"><s:text-properties s:text-position="super 58%"/></s:style>'
        '<s:style s:name="out"><s:text-properties s:text-line-through-style="solid"/></s:style>'
        "<t:table><t:table-row>"
        '<t:table-cell><x:p>250<x:span x:style-name="up">1</x:span></x:p></t:table-cell>'
        '<t:table-cell t:style-name="out"><x:p>50</x:p></t:table-cell></t:table-row></t:table>'
    )


@pytest.mark.parametrize("save", [rich_xlsx, rich_xls, rich_ods])
def test_a_cells_note_mark_and_a_struck_out_cell_show_as_such(tmp_path, save):
    assert read(tmp_path, "a.xlsx", save()).text == "250¹; ~~50~~"


def test_formulas_with_no_value_are_noted(tmp_path):
    path = (
        write(tmp_path, {"a.xlsx": xlsx({"A": [["item", "price"], ["Tea", 3], ["Sum", "=B2"]]})}) / "a.xlsx"
    )
    list(read_tables(path, notes := []))
    assert "no value" in notes[0]


FILLED = '<t:table-cell t:number-columns-repeated="{}"><x:p>{}</x:p></t:table-cell>'
REPEATED = '<t:table><t:table-row t:number-rows-repeated="{}">{}</t:table-row></t:table>'


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (REPEATED.format(10**6, FILLED.format(1000, "a")), "20,000,000 cells"),
        (REPEATED.format(1, FILLED.format(10**10, "a")), "20,000,000 cells"),
        (REPEATED.format(1000, FILLED.format(1, "a" * 10**6)), "its text is over"),
        ("<a>" * 3000, "nested"),
        (" " * 21 * limits.MB, "200 times"),
    ],
    ids=["rows", "columns", "text", "nesting", "expansion"],
)
def test_a_small_workbook_that_stands_for_a_huge_one_is_refused(tmp_path, body, cause):
    with pytest.raises(limits.OverLimit, match=cause):
        tables(tmp_path, ods_of(body), "a.ods")


def with_hidden_sheet(kind):
    sheets = {"Open": [("Item", "Price"), ("Tea", 3)], "Pay": [("Name", "Salary"), ("Ann", 90)]}
    if kind == "xlsx":
        book = openpyxl.load_workbook(io.BytesIO(xlsx(sheets)))
        book["Pay"].sheet_state = "veryHidden"
        book.save(saved := io.BytesIO())
        return saved.getvalue()
    with zipfile.ZipFile(io.BytesIO(ods(sheets))) as archive:
        content = archive.read("content.xml").decode()
    style = '<s:style s:name="off"><s:table-properties t:display="false"/></s:style>'
    content = content.replace('<t:table t:name="Pay"', f'{style}<t:table t:style-name="off" t:name="Pay"')
    return zipped({"content.xml": content})


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_a_hidden_sheet_gives_no_table_and_the_user_is_told(tmp_path, kind):
    (file := tmp_path / f"book.{kind}").write_bytes(with_hidden_sheet(kind))
    notes = []
    assert [table.sheet for table in read_tables(file, notes)] == ["Open"]
    assert notes == ['the sheet "Pay" is hidden, so it cannot be queried; unhide it if it should be']

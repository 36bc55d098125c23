"""Parts of real files that change their meaning."""

import base64
import io
import zipfile

import pytest
from reportlab.pdfgen.canvas import Canvas

from tests.documents.samples import write, zipped
from tests.documents.tables.querying import seen
from thinkact.documents import readers
from thinkact.documents.readers.file import File
from thinkact.documents.readers.reading_order import Box, in_reading_order
from thinkact.documents.readers.symbol_fonts import in_font


def read(path):
    file = File(path, path.name)
    return "\n".join(page.text for page in readers.read(file)), file.notes


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("data/office-files/SampleSS.strict.xlsx", "cb=sum: 13"),
        ("data/office-files/SimpleWithComments.xlsx", "second cell"),
        ("data/office-files/WithTextBox.xlsx", "Line 1\nLine 2"),
        ("data/office-files/comment.docx", "This is the first line"),
        ("data/office-files/empty_s_attribute.xlsx", "Name: Sophia; Value: 2"),
        ("data/office-files/has_x000D_inline.xlsx", "ABC DEF"),
        ("data/office-files/minimal_package.xlsx", "BKG_NUM: 4894831"),
        ("data/office-files/simple-monthly-budget.xlsx", "Item: Income 1; Amount: $2500.00\n"),
        ("cases/tables/unit_in_number_format.xlsx", "12.5 kg"),
        ("cases/files/chart_dates.pptx", "2024-02-29: 150"),
        ("cases/files/slide_reading_order.pptx", "Basic plan\nCosts 9 euros a month\nPremium plan"),
        ("cases/files/word_drop_down.docx", "claim: Settled"),
        ("cases/files/word_equation.docx", "root(3, 27)"),
        ("cases/files/word_equation.docx", "(1+r)^n"),
        ("cases/files/word_inserted_html.docx", "The vote passed by 7 to 2."),
        ("cases/files/word_symbols.docx", "50 μg a day.\nStore at −20 °C.\nThe gap is 5±2 mm"),
    ],
)
def test_a_file_is_read_as_a_person_sees_it(shared, name, said):
    assert said in read(shared(name))[0]


def test_the_symbol_font_is_read_at_its_places():
    assert in_font("aW\uf0a3\uf0b3\uf0b4\uf0b9\uf0d6\uf0e5 5", "Symbol") == "αΩ≤≥×≠√∑ 5"


def test_what_a_word_file_has_and_cannot_be_read_is_reported(tmp_path):
    body = '<p><r><t>5 </t><sym font="Webdings" char="F021"/></r></p><altChunk id="gone"/>'
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("word/document.xml", f"<document><body>{body}</body></document>")
    text, notes = read(tmp_path / "a.docx")
    assert text == "5 \N{REPLACEMENT CHARACTER}" and "Webdings" in notes[0] and "inserted part" in notes[1]


def test_columns_are_read_down_and_rows_across():
    def order(across, down):
        boxes = [
            Box((x * across, y * down), (x * across + 10, y * down + 10), f"{x}{y}")
            for x in (1, 0)
            for y in (1, 0)
        ]
        return in_reading_order(boxes)

    assert (order(50, 11), order(11, 50)) == (["00", "01", "10", "11"], ["00", "10", "01", "11"])


def test_a_mail_keeps_its_subject_and_the_sign_for_more_than(tmp_path):
    subject = base64.b64encode("회의 일정".encode("cp949")).decode()
    body = "Limits:\n\n>50 kg needs two people.\n\n> You wrote:\n> 3 crates came.\n"
    (tmp_path / "a.eml").write_text(f"From: a@example.org\nSubject: =?ks_c_5601-1987?B?{subject}?=\n\n{body}")
    text = read(tmp_path / "a.eml")[0]
    assert "회의 일정" in text and ">50 kg" in text and "\n3 crates" in text


def test_an_icon_in_a_table_is_read_by_its_alternative_text(tmp_path):
    (tmp_path / "a.md").write_text(
        "| Plan | Backups |\n|---|---|\n| Pro | ![Yes](tick.png) |\n| Free | none |"
    )
    assert "Plan: Pro; Backups: Yes" in read(tmp_path / "a.md")[0]


def word(body, **parts):
    return zipped({"word/document.xml": f"<document><body>{body}</body></document>", **parts})


def related(kind, target):
    return f'<Relationships><Relationship Id="r" Type="x/{kind}" Target="{target}"/></Relationships>'


def slide(shapes, comments=""):
    return zipped(
        {
            "ppt/presentation.xml": '<presentation><sldIdLst><sldId id="r"/></sldIdLst></presentation>',
            "ppt/_rels/presentation.xml.rels": related("slide", "slide.xml"),
            "ppt/slide.xml": f"<sld><spTree>{shapes}</spTree></sld>",
            "ppt/_rels/slide.xml.rels": related("comments", "comments.xml"),
            "ppt/comments.xml": f"<cmLst>{comments}</cmLst>",
        }
    )


def open_text(body):
    styles = '<style name="S"><text-properties font-name="Symbol1"/></style>'
    return zipped(
        {"content.xml": f"<document-content>{styles}<body><text>{body}</text></body></document-content>"}
    )


def pdf_with_comment():
    canvas = Canvas(saved := io.BytesIO())
    canvas.drawString(100, 700, "The fee is 40.")
    canvas.textAnnotation("Now 45.", (100, 700, 120, 720))
    canvas.save()
    return saved.getvalue()


def cells(*terms):
    return "".join(f"<e><r><t>{term}</t></r></e>" for term in terms)


RTF = r"{\rtf1{\fonttbl{\f0\froman Times;}{\f3\ftech\fcharset2{\*\panose 0505}Symbol;}}%s}"
MHT = "Content-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n\nPassed 7 to 2.\n--b--"
DOSE = '<r><t>50 </t></r><r><rPr><sym typeface="Symbol"/></rPr><t>\uf06d</t></r><r><t>g</t></r>'
SAID = [
    ("docx", word(r'<p><r><t>50 </t><instrText>SYMBOL 109 \f "Symbol"</instrText><t>g</t></r></p>'), "50 μg"),
    ("docx", word(f"<p><m><mr>{cells(1, 2)}</mr><mr>{cells(3, 4)}</mr></m></p>"), "[1, 2; 3, 4]"),
    ("docx", word(f"<p><eqArr>{cells('x=1', '2y=6')}</eqArr></p>"), "x=1; 2y=6"),
    (
        "docx",
        word(
            '<altChunk id="r"/>', **{"word/_rels/document.xml.rels": related("c", "a.mht"), "word/a.mht": MHT}
        ),
        "Passed 7 to 2.",
    ),
    ("pptx", slide(f"<sp><txBody><p>{DOSE}</p></txBody></sp>"), "50 μg"),
    ("pptx", slide("", "<cm><text>Now 45.</text></cm>"), "Comment: Now 45."),
    ("odt", open_text('<p>50 <span style-name="S">\uf06d</span>g</p>'), "50 μg"),
    (
        "odt",
        open_text("<p>40<annotation><creator>Al</creator><p>Now 45.</p></annotation></p>"),
        "Al: Now 45.",
    ),
    ("rtf", RTF % r"50 {\f3 m}g at {\f3\u-4051\'2d}20", "50 μg at −20"),
    ("rtf", RTF % r'50 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f3\fs24}}g', "50 μg"),
    ("rtf", RTF % r"The fee is 40.{\*\annotation Now 45.}", "Now 45."),
    ("pdf", pdf_with_comment(), "Comment: Now 45."),
    ("html", "Status: <select><option>Open<option selected>Settled</select>.", "Status: Settled."),
    ("html", "<table><tr><th>Plan<th>SSO<tr><td>Pro<td><svg><title>Yes</title></svg></table>", "SSO: Yes"),
    ("html", '<table><tr><th>Plan<th>SSO<tr><td>Pro<td><i class="tick" title="Yes"></i></table>', "SSO: Yes"),
    (
        "eml",
        "Subject: Счёт 5\nContent-Type: text/plain; charset=koi8-r\n\nДа".encode("koi8-r"),
        "Subject: Счёт 5",
    ),
]


@pytest.mark.parametrize(("kind", "content", "said"), SAID, ids=[f"{one[0]} {one[2]}" for one in SAID])
def test_symbols_comments_and_chosen_values_are_read_in_each_kind_of_file(tmp_path, kind, content, said):
    text, notes = read(write(tmp_path, {f"a.{kind}": content}) / f"a.{kind}")
    assert said in text and not notes


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("docx", word('<p><r><object><OLEObject ProgID="Equation.3"/></object></r></p>')),
        ("pptx", slide('<graphicFrame><oleObj progId="Equation.3"/></graphicFrame>')),
        ("odt", open_text("<p><frame><object/></frame></p>")),
        ("rtf", RTF % r"{\object\objemb{\*\objclass Equation.3}{\*\objdata 01}}"),
    ],
    ids=["docx", "pptx", "odt", "rtf"],
)
def test_an_object_of_another_program_is_reported(tmp_path, kind, content):
    (note,) = read(write(tmp_path, {f"a.{kind}": content}) / f"a.{kind}")[1]
    assert "an embedded object" in note


def test_an_open_workbooks_comments_are_read_and_its_formulas_show_its_totals(tmp_path):
    def row(name, amount, formula="", note=""):
        return (
            f"<table:table-row><table:table-cell><text:p>{name}</text:p>{note}</table:table-cell>"
            f"<table:table-cell {formula}><text:p>{amount}</text:p></table:table-cell></table:table-row>"
        )

    note = "<office:annotation><text:p>Paid late.</text:p></office:annotation>"
    rows = row("Name", "Cost") + row("a", 1, note=note) + row("b", 4) + row("c", 9)
    rows += row("d", 4, 'table:formula="of:=MEDIAN([.B2:.B4])"')
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("table", "office", "text")
    )
    write(
        tmp_path, {"a.ods": zipped({"content.xml": f"<table:table {' '.join(spaces)}>{rows}</table:table>"})}
    )
    assert "Paid late." in read(tmp_path / "a.ods")[0]
    assert seen(tmp_path, "SELECT SUM(cost) s FROM a").startswith("s: 14\n")

"""The kinds of document beyond plain text, and what each could be misread as."""

import base64
import io
import json
import sys
import zipfile
from email.message import EmailMessage

import docx as word
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.documents.samples import pdf, read, read_all, zipped
from thinkact.core.errors import MissingExtra
from thinkact.documents import limits


def docx(body, numbering="", **parts):
    files = {"document": f"<body>{body}</body>", "numbering": numbering, **parts}
    return zipped({f"word/{name}.xml": f'<root xmlns="urn:w">{xml}</root>' for name, xml in files.items()})


def run(text, look=""):
    return f"<r><rPr>{look}</rPr><t>{text}</t></r>"


def odt(body, styles=""):
    return zipped({"content.xml": f"<root>{styles}<body><text>{body}</text></body></root>"})


def epub(*chapters, contents="", css="", **more):
    items = "".join(f'<item id="c{at}" href="text/c%20{at}.xhtml"/>' for at in range(len(chapters)))
    items += '<item id="n" href="nav.xhtml" properties="nav"/><item id="s" href="s.css"/>'
    spine = "".join(f'<itemref idref="c{at}"/>' for at in range(len(chapters)))
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/p.opf"/></container>',
            "book/p.opf": f"<package><metadata><title>Voyage</title></metadata><manifest>{items}</manifest>"
            f"<spine>{spine}</spine></package>",
            "book/nav.xhtml": f"<nav>{contents}</nav>",
            "book/s.css": css,
            **{f"book/text/c {at}.xhtml": f"<head><title/></head>{html}" for at, html in enumerate(chapters)},
            **{f"META-INF/{name}.xml": xml for name, xml in more.items()},
        }
    )


def slides(*shapes):
    ids = "".join(f'<sldId id="{at + 256}" r:id="r{at}"/>' for at in range(len(shapes)))
    links = "".join(f'<Relationship Id="r{at}" Target="s{at}.xml"/>' for at in range(len(shapes)))
    return zipped(
        {
            "ppt/presentation.xml": f'<p xmlns:r="urn:r"><sldIdLst>{ids}</sldIdLst></p>',
            "ppt/_rels/presentation.xml.rels": f"<Relationships>{links}</Relationships>",
            **{
                f"ppt/s{at}.xml": f"<sld><sp><txBody>{xml}</txBody></sp></sld>"
                for at, xml in enumerate(shapes)
            },
        }
    )


UP, DOWN = '<vertAlign val="superscript"/>', '<vertAlign val="subscript"/>'
ODT_STYLES = "".join(
    f'<style name="{name}"><text-properties {look}/></style>'
    for name, look in {
        "up": 'text-position="33% 58%"',
        "down": 'text-position="sub 58%"',
        "out": 'text-line-through-style="solid"',
    }.items()
)
PARTS = [
    ("Fee 250", ""),
    ("1", "up"),
    (" for 3", ""),
    ("1", "up"),
    ("/", ""),
    ("2", "down"),
    (" days, now ", ""),
]
PARTS += [("50", "out"), ("40.", "")]


def marked(plain, **looks):
    return "".join(looks.get(look, plain).replace("@", text) for text, look in PARTS)


BY_CLASS = marked("@", **{look: f'<span class="a {look}">@</span>' for look in ("up", "down", "out")})
CSS = ".up{vertical-align:super} span.down { vertical-align: sub }\n.out{text-decoration:line-through}"
NUMBERS = {
    "tags.html": marked("@", up="<sup><a>@</a></sup>", down="<sub>@</sub>", out="<del>@</del>"),
    "classes.html": f"<style>{CSS}</style>{BY_CLASS}",
    "a.md": marked("@", up="<sup>@</sup>", down="<sub>@</sub>", out="~~@~~"),
    "a.epub": epub(BY_CLASS, css=CSS),
    "a.docx": docx(
        f"<p>{marked(run('@'), up=run('@', UP), down=run('@', DOWN), out=run('@', '<strike/>'))}</p>"
    ),
    "a.odt": odt(
        "<p>"
        + marked("@", **{k: f'<span style-name="{k}">@</span>' for k in ("up", "down", "out")})
        + "</p>",
        ODT_STYLES,
    ),
    "a.rtf": r"{\rtf1 "
    + marked("@", up=r"{\super @}", down=r"\sub @\nosupersub ", out=r"\strike @\strike0 ")
    + "}",
    "a.pptx": slides(
        "<p>"
        + marked(
            "<r><t>@</t></r>",
            up='<r><rPr baseline="30000"/><t>@</t></r>',
            down='<r><rPr baseline="-25000"/><t>@</t></r>',
            out='<r><rPr strike="sngStrike"/><t>@</t></r>',
        )
        + "</p>"
    ),
    "a.adoc": marked("@", up="^@^", down="~@~", out="[.line-through]##@##"),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_raised_and_struck_digits_do_not_join_their_neighbours(tmp_path, name):
    assert read(tmp_path, name, NUMBERS[name]).text == "Fee 250¹ for 3 1/2 days, now ~~50~~ 40."


def item(text, depth=0, of=1):
    return f'<p><pPr><numPr><ilvl val="{depth}"/><numId val="{of}"/></numPr></pPr>{run(text)}</p>'


NUMBERING = (
    '<abstractNum abstractNumId="7">'
    '<lvl ilvl="0"><start val="3"/><numFmt val="decimal"/><lvlText val="%1."/></lvl>'
    '<lvl ilvl="1"><start val="1"/><numFmt val="lowerLetter"/><lvlText val="%2."/></lvl>'
    '<lvl ilvl="2"><start val="1"/><numFmt val="upperRoman"/><lvlText val="%1.%2(%3)"/></lvl></abstractNum>'
    '<num numId="1"><abstractNumId val="7"/></num>'
    '<num numId="2"><abstractNumId val="7"/>'
    '<lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num>'
)
LISTS = {
    "a.html": "<ol start=3><li><p>Open<ol type=a><li>Slowly<li>Fully</ol><li>Close</ol>",
    "a.docx": docx(item("Open") + item("Slowly", 1) + item("Fully", 1) + item("Close"), NUMBERING),
    "a.odt": odt(
        '<list style-name="L"><list-item><p>Open</p><list><list-item><p>Slowly</p></list-item>'
        "<list-item><p>Fully</p></list-item></list></list-item></list>"
        '<list style-name="L" continue-numbering="true"><list-item><p>Close</p></list-item></list>',
        '<list-style name="L"><n level="1" num-format="1" num-suffix="." start-value="3"/>'
        '<n level="2" num-format="a" num-suffix="."/></list-style>',
    ),
    "a.pptx": slides(
        "".join(
            f'<p><pPr lvl="{depth}"><buAutoNum {style}/></pPr><r><t>{text}</t></r></p>'
            for text, depth in (("Open", 0), ("Slowly", 1), ("Fully", 1), ("Close", 0))
            for style in ['type="alphaLcPeriod"' if depth else 'type="arabicPeriod" startAt="3"']
        )
    ),
    "a.rtf": r"{\rtf1{\listtext 3.\tab}Open\par"
    r"{\listtext a.\tab}Slowly\par{\pntext b.\tab}Fully\par 4. Close}",
    "a.rst": "3. Open\n\n   a. Slowly\n   b. Fully\n\n#. Close\n",
    "a.adoc": "[start=3]\n. Open\n.. Slowly\n.. Fully\n. Close\n",
}


@pytest.mark.parametrize("name", LISTS)
def test_lists_keep_their_numbers(tmp_path, name):
    assert read(tmp_path, name, LISTS[name]).text == "3. Open\na. Slowly\nb. Fully\n4. Close"


def test_words_numbers_restart_and_name_their_parents(tmp_path):
    body = item("A") + item("B", 1) + item("C", 2) + item("D", 2) + item("E", of=2) + item("F", 1, of=2)
    assert read(tmp_path, "a.docx", docx(body, NUMBERING)).text.split("\n")[2:] == [
        "3.a(I) C",
        "3.a(II) D",
        "1. E",
        "a. F",
    ]


def test_words_notes_and_formulas_are_read(tmp_path):
    half = f"<oMath><f><num>{run(1)}</num><den>{run(2)}</den></f></oMath>"
    body = f'<p>{run("Add 3")}{half}{run(" of 250")}<r><footnoteReference id="9"/></r></p>'
    notes = f'<footnote id="9"><p><r><footnoteRef/></r>{run("12 are spare.")}</p></footnote>'
    lines = read(tmp_path, "a.docx", docx(body, footnotes=notes)).text.split("\n")
    assert (lines[0], lines[-1]) == ("Add 3 1/2 of 250¹", "¹ 12 are spare.")


GRID = [
    ["Region", "Town", "Units", ""],
    ["", "", "Plan", "Sold"],
    ["North", "Alta", "5", "6"],
    ["", "Bodo", "7", "8"],
]
MERGES = [(0, 0, 1, 0), (0, 1, 1, 1), (0, 2, 0, 3), (2, 0, 3, 0)]


def saved_with_table(document, table):
    for top, left, bottom, right in MERGES:
        table.cell(top, left).merge(table.cell(bottom, right))
    for row, texts in enumerate(GRID):
        for column, text in enumerate(texts):
            if text:
                table.cell(row, column).text = text
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def word_table():
    return saved_with_table(document := word.Document(), document.add_table(4, 4))


def slide_table():
    deck = pptx.Presentation()
    return saved_with_table(
        deck, deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(4, 4, 0, 0, 9, 9).table
    )


def rtf_table():
    first, more = r"\clvmgf", r"\clvmrg"
    layouts = [[first, first, None, ""], [more, more, "", ""], [first, "", "", ""], [more, "", "", ""]]
    rows = (
        r"\trowd"
        + "".join(rf"{kind}\cellx{at + 1}000" for at, kind in enumerate(layout) if kind is not None)
        + "".join(rf"\pard\intbl {text}\cell" for text in texts[: 4 - layout.count(None)])
        + r"\row"
        for layout, texts in zip(layouts, GRID, strict=True)
    )
    return r"{\rtf1" + "".join(rows) + r"\pard\par}"


def odt_table():
    spans = {(top, left): (bottom - top + 1, right - left + 1) for top, left, bottom, right in MERGES}
    cell = '<table-cell number-rows-spanned="{}" number-columns-spanned="{}"><p>{}</p></table-cell>'
    rows = (
        "".join(
            cell.format(*spans.get((r, c), (1, 1)), text) if text else "<covered-table-cell/>"
            for c, text in enumerate(texts)
        )
        for r, texts in enumerate(GRID)
    )
    return odt(f"<table>{''.join(f'<table-row>{row}</table-row>' for row in rows)}</table>")


TABLES = {
    "a.html": lambda: (
        "<table><tr><th rowspan=2>Region<th rowspan=2>Town<th colspan=2>Units<tr><th>Plan<th>Sold"
        "<tr><td rowspan=2>North<td>Alta<td>5<td>6<tr><td>Bodo<td>7<td>8</table>"
    ),
    "a.docx": word_table,
    "a.pptx": slide_table,
    "a.odt": odt_table,
    "a.rtf": rtf_table,
    "a.rst": lambda: (
        "+--------+------+-------------+\n| Region | Town | Units       |\n|        |      +------+------+\n"
        "|        |      | Plan | Sold |\n+========+======+======+======+\n| North  | Alta | 5    | 6    |\n"
        "|        +------+------+------+\n|        | Bodo | 7    | 8    |\n+--------+------+------+------+\n"
    ),
    "a.adoc": lambda: (
        '[cols="4*"]\n|===\n.2+|Region .2+|Town 2+|Units\n|Plan |Sold\n'
        ".2+|North |Alta |5 |6\n|Bodo\n|7\n|8\n|===\n"
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_merged_cells_and_a_header_of_two_rows_label_every_row(tmp_path, name):
    assert read(tmp_path, name, TABLES[name]()).text.split("\n")[1:] == [
        "Region: North; Town: Alta; Units Plan: 5; Units Sold: 6",
        "Region: North; Town: Bodo; Units Plan: 7; Units Sold: 8",
    ]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        (
            "<th>Plan<th>Free<th>Paid|<th>Help<th>Mail<th>Call|<th>Fee<td>0<td>9",
            "Plan: Fee; Free: 0; Paid: 9",
        ),
        (
            "<th>Tier<th>Free<th>Paid|<th>Help<th>Email<th>Phone|<th>Fee<td>0<td>9",
            "Tier: Fee; Free: 0; Paid: 9",
        ),
        ("<th>Price list<th>March|<th>Item<th>Cost|<td>Tea<td>3", "Item: Tea; Cost: 3"),
        ("<th colspan=2>Prices|<th>Item<th>Cost|<td>Tea<td>3", "Item: Tea; Cost: 3"),
        ("<td>Item<td>Cost|<td>Tea<td>3", "Item: Tea; Cost: 3"),
        ("<th>Item<th>Cost|<td>Tea<td>3|<th>Name<th>Age|<td>Bo<td>30", "Name: Bo; Age: 30"),
        ("<th>Item<th>Cost|<td>Tea<td>3|<th>Total<th>3|<td>Tax<td>1", "Item: Tax; Cost: 1"),
        ("<td><th>Mon<th>Tue|<th>Opens<td colspan=2>9", "Opens; Mon: 9; Tue: 9"),
        ("<td>Name<td>Anna|<td>Age<td>34|<td>Height<td>170", "Height; 170"),
        ("<td>Anna<td>Oslo<td>Cook|<td>Tom<td>Leeds<td>Clerk", "Tom; Leeds; Clerk"),
    ],
)
def test_a_row_is_labelled_only_by_its_real_header(tmp_path, rows, last):
    html = "<table><tr>" + rows.replace("|", "<tr>")
    assert read(tmp_path, "a.html", html).text.split("\n")[-1] == last


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("It is 20*30*40 cm, a*b*c or 2**8 and 2**9.", "It is 20*30*40 cm, a*b*c or 2**8 and 2**9."),
        ("It is **5**kg and *very* good, 第**3**章", "It is 5kg and very good, 第3章"),
        ("7. Seven\n7. Eight", "7. Seven\n8. Eight"),
        (
            "See [[Trips#Oslo]], [[Plan#^a1b2c3]] and ![[map.png|300]]![[Note]]. ^d4e5f6",
            "See Trips > Oslo, Plan and Note.",
        ),
        ("| Who | Days |\n|-|-|\n| [[People/Bo|Bo]] | 3 |", "Who; Days\nWho: Bo; Days: 3"),
        ("> [!tip] Pack\n> It is ==cold==.%%draft%%", "Tip: Pack\nIt is cold."),
        ("Use `[[1, 2]]` if a == b == c.", "Use [[1, 2]] if a == b == c."),
        ("It is 250[^1].\n\n[^1]: Yearly", "It is 250[^1].\n[^1]: Yearly"),
        ("It is 5<sup>m</sup> on the 2<sup>nd</sup>.", "It is 5^m on the 2nd."),
    ],
)
def test_markdown_reads_as_its_author_meant(tmp_path, markdown, text):
    assert read(tmp_path, "a.md", markdown).text == text


def test_mathml_keeps_powers_and_fractions(tmp_path):
    html = "<math><msup><mn>10</mn><mn>6</mn></msup><mo>+</mo>"
    html += "<mn>3</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>"
    assert read(tmp_path, "a.html", html).text == "10⁶+3 1/2"


def test_a_log_loses_its_colours_and_keeps_its_lines(tmp_path):
    line = "\x1b[1;31m404\x1b[0m for the page "
    line += "\x1b]8;;http://a.test\x07that was asked for\x1b]8;;\x07, and so on and on\n"
    assert (
        read(tmp_path, "a.log", line * 2).text.split("\n")
        == ["404 for the page that was asked for, and so on and on"] * 2
    )


def test_slides_are_cited_by_number_with_their_notes_and_charts(tmp_path):
    deck = pptx.Presentation()
    for title in ("Review", "Sales"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    data = CategoryChartData(number_format="0%")
    data.categories = ["Oslo", "Bern"]
    data.add_series("Growth", [0.15, 0.2])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Thank the team."
    deck.save(saved := io.BytesIO())
    page = read(tmp_path, "a.pptx", saved.getvalue())
    assert page.title == "Review"
    assert page.passages[1:] == (
        ("a.pptx, slide 2", "Sales\nGrowth, Oslo: 15%\nGrowth, Bern: 20%"),
        ("a.pptx, notes of slide 2", "Thank the team."),
    )


def test_a_books_chapters_follow_its_table_of_contents(tmp_path):
    contents = '<a href="text/c%200.xhtml">Out</a><a href="text/c%201.xhtml#b">Home</a>'
    page = read(tmp_path, "a.epub", epub("<p>We sail.", "<p>It rains.<p id='b'>We land.", contents=contents))
    assert page.title == "Voyage"
    assert page.passages == (
        ('a.epub, chapter "Out"', "We sail.\nIt rains."),
        ('a.epub, chapter "Home"', "We land."),
    )


def test_rtf_is_read_in_each_of_its_encodings_without_what_is_hidden(tmp_path):
    content = (
        rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}"
        rb"{\f1\fcharset204 Arial;}{\f2\fcharset128 Mincho;}}"
        rb"{\stylesheet{\s1 heading 1;}}{\footer Rev 7\par}"
        rb"\s1 Lease\par\pard Caf\'e9 {\f1\'e4\'e0} {\f2\'93\'8c}"
        rb" \u8364?5 \u-10179?\u-8704?{\v no}{\deleted no}{\*\new no}{\pict\bin2 }}} \{x\}"
        rb' {\field{\*\fldinst HYPERLINK "http://a.test"}{\fldrslt map}}\par}'
    )
    page = read(tmp_path, "a.rtf", content)
    assert (page.title, page.text) == ("Lease", "Café да 東 €5 😀 {x} map\nNotes, headers and footers\nRev 7")


def test_a_notebook_gives_prose_code_and_results(tmp_path):
    picture = {"image/png": "AAAA", "text/plain": ["<Figure>"]}
    frame = {"text/html": ["<table><tr><th>town<th>n", "<tr><td>Oslo<td>3</table>"], "text/plain": "x"}
    outputs = [{"text": ["\x1b[32m42\x1b[0m\n"]}, {"data": picture}, {"data": frame}]
    cells = [
        {"cell_type": "markdown", "source": ["# Counts\n", "Of **birds**."]},
        {"cell_type": "code", "source": "print(6*7)", "outputs": outputs},
    ]
    page = read(tmp_path, "a.ipynb", json.dumps({"cells": cells}))
    assert page.title == "Counts"
    assert page.passages[-2:] == (
        ("a.ipynb, cell 1", "Of birds."),
        ("a.ipynb, cell 2", "print(6*7)\n42\ntown; n\ntown: Oslo; n: 3"),
    )


RST = """Guide
=====

.. |name| replace:: Heron
.. a comment
.. toctree::
   :maxdepth: 2

   other

Use |name| with ``a*b``, :py:func:`~open`, :ref:`the map <maps>` and `a link <http://a.test>`_: 10\\ :sup:`6`.

Setup
-----

.. note:: It is **slow**
   at first.

.. code-block:: sh
   :caption: Run

   make all

.. include:: secret.txt

.. csv-table::
   :file: secret.txt

.. list-table::
   :header-rows: 1

   * - Kind
     - Days
   * - Paid
     - 25
"""
ADOC = """= Guide
:name: Heron
:toc:

// a comment
include::secret.txt[]

Use {name} with `a*b`, _open_, <<maps,the map>> and http://a.test[a link]: 10^6^.

[[setup]]
== Setup

NOTE: It is *slow*
at first.

[source,sh]
----
make all
----

|===
|Kind |Days

|Paid
|25
|===
"""


@pytest.mark.parametrize(("name", "content"), [("a.rst", RST), ("a.adoc", ADOC)], ids=["rst", "adoc"])
def test_markup_is_dropped_and_no_other_file_is_included(tmp_path, monkeypatch, name, content):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.txt").write_text("Hidden")
    page = read(tmp_path, name, content)
    assert page.title == "Guide"
    assert page.passages[0].text == "Use Heron with a*b, open, the map and a link: 10⁶."
    assert page.passages[1].source == f'{name}, section "Setup"'
    assert page.passages[1].text.replace("NOTE", "Note").split("\n") == [
        "Setup",
        "Note: It is slow at first.",
        "make all",
        "Kind; Days",
        "Kind: Paid; Days: 25",
    ]


def message(subject, text="See the files.", **attached):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "shop@example.com", subject
    mail.set_content(text, charset="iso-8859-1", cte="quoted-printable")
    for name, content in attached.items():
        if isinstance(content, EmailMessage):
            mail.add_attachment(content)
        else:
            mail.add_attachment(content, "application", "octet-stream", filename=name.replace("_", "."))
    return mail


def test_an_email_is_read_with_its_attachments(tmp_path):
    earlier = message("Offer", a_csv=b"item,price\nTea,3\n")
    mail = message("Café bill", "It is £5.", bill_pdf=pdf(["Due in May."]), old_doc=b"x", before=earlier)
    (page,), notes = read_all(tmp_path, "a.eml", mail.as_bytes())
    assert page.title == "Café bill"
    assert page.passages == (
        ("a.eml", "From: shop@example.com\nSubject: Café bill\nIt is £5."),
        ('a.eml, attachment "bill.pdf", page 1', "Due in May."),
        ('a.eml, attachment "Offer"', "From: shop@example.com\nSubject: Offer\nSee the files."),
        ('a.eml, attachment "Offer", attachment "a.csv", row 2', "item: Tea; price: 3"),
    )
    assert notes == ['attachment "old.doc": .doc files cannot be read; save it as DOCX']


@pytest.mark.parametrize(("plain", "kept"), [("The fee is *40* euros.", 1), ("Bring boots and a hat.", 2)])
def test_an_emails_plain_version_is_kept_only_if_it_says_more(tmp_path, plain, kept):
    mail = message("Fee", plain)
    mail.add_alternative("<p>The fee is <b>40</b> euros.", subtype="html")
    assert (
        read(tmp_path, "a.eml", mail.as_bytes()).text.split("\n")[2:]
        == ["The fee is 40 euros.", plain][:kept]
    )


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_mailbox_cites_each_message_and_outlives_a_broken_one(tmp_path, ending):
    start = b"From shop@example.com Mon Jan  6 09:00:00 2031\n"
    mails = [message("One", "Hello.\n\nFrom here we go.").as_bytes(), b"\0\n", message("Two").as_bytes()]
    pages, notes = read_all(
        tmp_path, "a.mbox", b"".join(start + mail for mail in mails).replace(b"\n", ending)
    )
    assert [(page.title, page.source) for page in pages] == [
        ("One", "a.mbox, message 1"),
        ("Two", "a.mbox, message 3"),
    ]
    assert pages[0].text.endswith("From here we go.")
    assert notes == ["message 2 is skipped: it is not an email"]


def forwarded(times):
    mail = message("Deep")
    for _ in range(times):
        mail = message("Fwd", before=mail)
    return mail.as_bytes()


def swollen_attachments():
    inner = zipped({"word/document.xml": "<d><p><t>" + "a" * 15 * limits.MB + "</t></p></d>"})
    return message("Big", a_docx=inner, b_docx=inner).as_bytes()


def with_entities(xml):
    laughs = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(9))
    return zipped({"content.xml": f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}]><r><body>{xml}</body></r>'})


DEEP, SWOLLEN = "<a>" * 3000 + "</a>" * 3000, " " * 21 * limits.MB
LOCKED = '<e><CipherReference URI="book/text/c%200.xhtml"/></e>'
REFUSED = {
    "deep.odt": (lambda: odt(DEEP), "nested"),
    "deep.pptx": (lambda: slides(DEEP), "nested"),
    "deep.epub": (lambda: epub("<div>" * 3000), "nested"),
    "deep.xlsx": (lambda: zipped({"xl/workbook.xml": DEEP}), "nested"),
    "deep.rtf": (lambda: r"{\rtf1" + "{" * 3000, "nested"),
    "deep.rst": (lambda: "".join(f"{' ' * at}a\n\n" for at in range(400)), "nested"),
    "deep.ipynb": (lambda: '{"cells":' + "[" * 100_000, "nested"),
    "deep.eml": (lambda: forwarded(11), "nested"),
    "swollen.odt": (lambda: odt(SWOLLEN), "200 times"),
    "swollen.pptx": (lambda: slides(SWOLLEN), "200 times"),
    "swollen.epub": (lambda: epub(SWOLLEN), "200 times"),
    "swollen.xlsx": (lambda: zipped({"xl/workbook.xml": SWOLLEN}), "200 times"),
    "swollen.eml": (swollen_attachments, "200 times"),
    "swollen.adoc": (lambda: ":a: ha\n" + ":a: {a}{a}{a}{a}\n" * 30, "200 times"),
    "repeated.odt": (
        lambda: odt('<table><table-cell number-columns-repeated="999999999"/></table>'),
        "200 times",
    ),
    "spanned.html": (lambda: "<table>" + "<tr><td colspan=1000>a" * 1100, "merged cells"),
    "entities.odt": (lambda: with_entities("<p>&e9;</p>"), "damaged"),
    "large.rst": (lambda: SWOLLEN, "20 MB"),
    "locked.epub": (lambda: epub("<p>x", encryption=LOCKED), "encrypted"),
    "locked.odt": (
        lambda: zipped({"META-INF/manifest.xml": "<m><f><encryption-data/></f></m>"}),
        "encrypted",
    ),
    "locked.pptx": (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
    "other.pptx": (lambda: odt(""), "no PPTX"),
    "other.rtf": (lambda: "Plain words", "no RTF"),
    "other.ipynb": (lambda: "[1]", "no notebook"),
    "other.eml": (lambda: "Plain words", "not an email"),
    "other.png": (lambda: base64.b64decode("R0lGODlh"), "not a picture"),
    "old.doc": (lambda: b"x", "save it as DOCX"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.heavy] * name.endswith(".png")) for name in REFUSED]
)
def test_a_file_past_a_limit_or_not_of_its_kind_is_refused_with_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(limits.Unreadable, match=cause):
        read(tmp_path, name, content())


def test_a_picture_names_the_extra_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    for name, content in (("a.png", b"x"), ("a.pdf", pdf(None))):
        with pytest.raises(MissingExtra, match=r"\[ocr\]"):
            read(tmp_path, name, content)


SIGNS = [
    *"ab1 \n|,*_`#=^~.:[]{}<>+-\\",
    "\n\n",
    "|===\n",
    "----\n",
    ".. a::",
    "2+|",
    r"\par ",
    r"\cell ",
    r"\row ",
]


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(SIGNS)).map("".join), st.sampled_from(["a.rst", "a.adoc", "a.rtf", "a.md"]))
def test_no_markup_breaks_a_reader_or_hides_the_words_before_it(tmp_path_factory, markup, name):
    opening = r"{\rtf1 Zebra\par " if name == "a.rtf" else "Zebra\n\n"
    assert "Zebra" in read(tmp_path_factory.mktemp("any"), name, opening + markup).text


def test_a_part_with_a_password_is_called_encrypted(tmp_path):
    content = bytearray(odt("<p>Rent</p>"))
    content[content.rindex(zipfile.stringCentralDir) + 8] |= 1
    with pytest.raises(limits.Unreadable, match="encrypted"):
        read(tmp_path, "a.odt", bytes(content))

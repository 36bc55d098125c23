import bz2
import gzip
import io
import json
import lzma
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.samples import jsonl, pdf, read, write, zipped
from thinkact.documents import limits, readers
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.wikitext import Wikitext

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
FRENCH = "Le café de Zürich sert une crème brûlée à 6 €, très appréciée."


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, FRENCH) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        ("cp1252", "It’s “done” – for £5."),
        ("cp1252", "It was a naïve plan, and the café’s owner knew it."),
        ("cp1252", "Artikel;Preis\nTee;5 €\nBrot;3 €"),
        ("cp1252", "name,city\nJosé,Madrid\nAnn,Leeds"),
        ("latin-1", "Größe und Maße für die Küche."),
        ("latin-1", "A manutenção do armazém é às três."),
        ("mac_roman", "Le café de Zürich sert une crème brûlée."),
        ("cp850", "Die Gebühr für größere Räume ändert sich."),
        ("cp1250", "Zażółć gęślą jaźń, proszę o spotkanie w środę."),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy."),
        ("cp1254", "Toplantı çarşamba günü değil, salı günü başlıyor."),
        ("cp1252", "Það er góður dagur í Reykjavík."),
        ("gbk", "北京总部"),
        ("euc_kr", "서울 본사"),
        ("cp932", "会議は三時です"),
        ("cp1253", "Η συνάντηση μεταφέρθηκε την Πέμπτη το απόγευμα."),
        ("cp1251", "Встреча перенесена на четверг, потому что склад закрыт."),
        ("koi8_r", "Встреча перенесена на четверг, потому что склад закрыт."),
        ("cp932", "会議は木曜日の午後三時に東京の本社で行われます。"),
        ("euc_jp", "会議は木曜日の午後三時に東京の本社で行われます。"),
        ("gbk", "会议定于星期四下午三点在北京总部举行，请大家准时参加。"),
        ("big5", "會議定於星期四下午三點在台北總部舉行，請大家準時參加。"),
        ("euc_kr", "회의는 목요일 오후 세 시에 서울 본사에서 열립니다."),
    ],
)
def test_text_is_read_in_its_encoding(encoding, text):
    assert decode(f"Notes\r\n{text}\rEnd".encode(encoding)) == f"Notes\n{text}\nEnd"


@pytest.mark.parametrize(("rows", "cell"), [(30, "12"), (3000, "12"), (3000, "Berlin")])
@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Datum;Größe;Preis", "cp1252"),
        ("Umsätze;Tag", "cp1252"),
        ("Preis €;Tag", "cp1252"),
        ("Ilość;x", "cp1250"),
        ("Цена;x", "cp1251"),
        ("价格;x", "gb18030"),
    ],
)
def test_rows_of_figures_do_not_change_how_a_header_is_read(header, encoding, rows, cell):
    text = f"{header}\n" + "".join(f"{row / 7:.3f};{cell}\n" for row in range(rows))
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


@pytest.mark.parametrize("data", [FRENCH.encode() + b"\xff", "a\n£5\n".encode("cp1252")])
def test_an_unclear_encoding_gets_a_message_and_no_guess(data):
    with pytest.raises(limits.Unreadable, match="save it as UTF-8"):
        decode(data)


def test_a_log_with_colours_is_text():
    assert decode(b"\x1b[31mfailed\x1b[0m\n" * 5).count("failed") == 5


def test_an_accent_far_into_a_file_is_read():
    assert decode(b"Plain words. " * 50_000 + FRENCH.encode()).endswith(FRENCH)


def test_wrapped_prose_is_joined_and_short_lines_are_not(tmp_path):
    text = "The warehouse in the north closes at six and the one in\nOslo at nine.\n\nCode: 4471\nWifi: tea\n"
    assert read(tmp_path, "a.txt", text).text.split("\n") == [
        "The warehouse in the north closes at six and the one in Oslo at nine.",
        "Code: 4471",
        "Wifi: tea",
    ]


def test_markdown_loses_its_markup_and_keeps_its_headings(tmp_path):
    page = read(
        tmp_path,
        "h.MD",
        "# Handbook\nSee **[the site](http://x.test)**, `a<b>` and <your name>.\n<!-- draft -->\n\n"
        "## Staff\n### Leave\n```\n# no heading\n```\n\n| Kind | Days |\n|-|-|\n| Paid | 25 |\n",
    )
    assert page.title == "Handbook"
    assert page.passages == (
        ("h.MD", "See the site, a<b> and <your name>."),
        ('h.MD, section "Leave"', "Staff\nLeave\n# no heading\nKind; Days\nKind: Paid; Days: 25"),
    )


def test_front_matter_gives_the_title(tmp_path):
    page = read(tmp_path, "a.md", '---\ntitle: "Trip plan"\nyear: 2031\n---\nGo to [[Oslo|the capital]].')
    assert (page.title, page.text) == ("Trip plan", "Go to the capital.\nFront matter\nyear: 2031")


def test_html_gives_what_a_reader_sees(tmp_path):
    html = (
        '<meta charset="koi8-r"><title>Склад</title><style>p{}</style><nav>Menu</nav><script>x="<p>"</script>'
        "<p>It holds 10<sup>6</sup> <b>bo</b>xes &amp;\ncrates.<p hidden>Old<ul><li>One<li>Two</ul>"
        "<h2>Hours</h2><table><tr><th>Monday<td>9<br>to 5</table>"
    )
    page = read(tmp_path, "a.htm", html.encode("koi8_r"))
    assert page.title == "Склад"
    assert page.passages == (
        ("a.htm", "It holds 10⁶ boxes & crates.\nOne\nTwo"),
        ('a.htm, section "Hours"', "Hours\nMonday: 9, to 5"),
    )


def test_many_unclosed_paragraphs_are_not_deep_nesting(tmp_path):
    assert read(tmp_path, "a.html", "<p>Line" * 3000).text.count("Line") == 3000


@pytest.mark.parametrize(
    "table",
    [
        'item,city,price\n"Tea, green",Oslo,3\nRye,Bern,4\n',
        "item;city;price\r\nTea, green;Oslo;3\r\n;;\r\nRye;Bern;4",
        "item\tcity\tprice\nTea, green\tOslo\t3\nRye\tBern\t4\n",
        "sep=|\nitem|city|price\nTea, green|Oslo|3\nRye|Bern|4\n",
        'Prices, spring\n\nitem, city, price\n"Tea,\ngreen", Oslo, 3\nRye, Bern, 4\n',
        'Price list,,\nExported:,2031-01-05,\nitem,city,price\n"Tea, green",Oslo,3\nRye,Bern,4\n',
        'item;city;price\n"Tea, green;Oslo;3\nRye;Bern;4\n',
    ],
)
def test_csv_rows_are_labelled_however_they_were_saved(tmp_path, table):
    assert [text for _, text in read(tmp_path, "a.csv", table).passages[-2:]] == [
        "item: Tea, green; city: Oslo; price: 3",
        "item: Rye; city: Bern; price: 4",
    ]


def test_csv_with_no_header_keeps_its_first_row(tmp_path):
    page = read(tmp_path, "a.csv", "Tea,3.20\nRye,4\n")
    assert page.passages == (("a.csv, row 1", "Tea; 3.20"), ("a.csv, row 2", "Rye; 4"))


def test_pdf_passages_name_their_page_and_scanned_pages_are_noted(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    content = pdf(["The café holds a guar-", "antee for two", "years."], None, ["Returns are free."])
    file = File(write(tmp_path, {"a.pdf": content}) / "a.pdf", "a.pdf")
    (page,) = readers.read(file)
    assert page.passages == (
        ("a.pdf, page 1", "The café holds a guarantee for two years."),
        ("a.pdf, page 3", "Returns are free."),
    )
    assert file.notes == ["scanned pages need the ocr extra: 2"]


def test_docx_gives_headings_tables_and_footers(tmp_path):
    document = pytest.importorskip("docx").Document()
    document.add_heading("Lease", 0)
    document.add_heading("Rent", 1)
    document.add_paragraph("It is due ").add_run("monthly.").bold = True
    for row, texts in zip(document.add_table(2, 3).rows, ("Flat Rent Floor", "A 900 2"), strict=True):
        for cell, text in zip(row.cells, texts.split(), strict=True):
            cell.text = text
    document.sections[0].footer.paragraphs[0].text = "Version 7"
    document.save(saved := io.BytesIO())
    page = read(tmp_path, "a.docx", saved.getvalue())
    assert page.title == "Lease"
    assert page.passages[0] == (
        'a.docx, section "Rent"',
        "Rent\nIt is due monthly.\nFlat; Rent; Floor\nFlat: A; Rent: 900; Floor: 2",
    )
    assert page.passages[1].text.endswith("Version 7")


def docx(body):
    return zipped({"word/document.xml": f'<document xmlns="urn:w"><body>{body}</body></document>'})


def test_docx_shows_tracked_changes_as_accepted(tmp_path):
    body = "<sdt><p><r><t>Rent is </t></r><del><r><t>800</t></r></del><ins><r><t>900</t></r></ins></p></sdt>"
    assert read(tmp_path, "a.docx", docx(body)).text == "Rent is 900"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_corpus_is_unpacked_by_its_content(tmp_path, pack, encoding):
    line = json.dumps({"title": "Tea &amp; caf&eacute;&not", "text": FRENCH}, ensure_ascii=False)
    page = read(tmp_path, "a.jsonl.gz", pack(f"\n{line}\r\n".encode(encoding)))
    assert (page.title, page.text) == ("Tea & café&not", FRENCH)
    assert page.source == "Tea & café&not (a.jsonl.gz, line 2)"


def test_fever_pages_read_as_prose(tmp_path):
    text = "`` Up '' -LRB- 2009 -RRB- is Pixar 's film , rated 8.3 ."
    records = [
        {"id": "", "text": "", "lines": ""},
        {"id": "Up_-LRB-film-RRB-", "text": text, "lines": "0\tx"},
    ]
    page = read(tmp_path, "wiki-001.jsonl", "\n".join(map(json.dumps, records)))
    assert (page.title, page.text) == ("Up (film)", '"Up" (2009) is Pixar\'s film, rated 8.3.')


def test_broken_corpus_lines_are_named_and_the_rest_is_read(tmp_path):
    lines = (
        '{"title": \n3\n{"title": "No text"}\n' + '{"a":' * 5000 + "\n" + jsonl({"Oslo": "A \ud800 city."})
    )
    file = File(write(tmp_path, {"a.jsonl": lines}) / "a.jsonl", "a.jsonl")
    assert [page.text for page in readers.read(file)] == ["A ? city."]
    assert [note.split(" is skipped")[0] for note in file.notes] == ["line 1", "line 2", "line 3", "line 4"]


REFUSED = {
    "locked.pdf": (lambda: pdf(["Secret"], encrypted=True), "encrypted"),
    "broken.pdf": (lambda: b"%PDF-1.4 and no more", "damaged"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
    "broken.docx": (lambda: docx("<p/>")[:40], "damaged"),
    "swollen.docx": (lambda: docx(" " * 21 * limits.MB), "200 times"),
    "deep.docx": (lambda: docx("<sdt>" * 3000), "nested"),
    "deep.html": (lambda: "<div>" * 3000 + "x", "nested"),
    "deep.xml": (lambda: "<mediawiki>" + "<a>" * 3000, "nested"),
    "swollen.txt.gz": (lambda: gzip.compress(b"a" * 21 * limits.MB), "200 times"),
    "picture.txt": (lambda: bytes(range(256)) * 9, "not text"),
    "list.jsonl": (lambda: '[\n{"title": "A", "text": "B"}]', "JSON array"),
    "pom.xml": (lambda: "<project/>", "not a MediaWiki dump"),
    "sheet.xlsx": (lambda: b"PK", "damaged"),
    "sheet.numbers": (lambda: b"PK", "save it as XLSX"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_unreadable_file_is_refused_with_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(limits.Unreadable, match=cause):
        read(tmp_path, name, content())


@pytest.mark.parametrize(
    ("wikitext", "prose"),
    [
        (
            "'''Oslo''' ({{IPA|x}}; a [[city|town]])<ref name=a/> grew.<ref>{{cite|b}}</ref>",
            "Oslo (a town) grew.",
        ),
        ("[[File:a.jpg|thumb|A [[fjord]]]][[Datei:b.png|x]]It is [[port]]s.[[de:Oslo]]", "It is ports."),
        (
            "It is {{convert|3|to|5|km|mi}} off, since {{start date|1624|9|7}}.",
            "It is 3 to 5 km off, since 7 September 1624.",
        ),
        ("See [http://a.test the map]<!-- x -->,&nbsp;10<sup>6</sup> m.", "See the map, 10⁶ m."),
        (
            "{{Infobox town|name=Oslo|image=a.jpg|area_total={{nowrap|454}}}}",
            "== Infobox == name: Oslo area total: 454",
        ),
    ],
)
def test_wikitext_becomes_prose(wikitext, prose):
    assert " ".join(filter(None, Wikitext(["Datei"]).prose(wikitext)[0])) == prose


MARKUP = st.lists(
    st.sampled_from([*'ab \n|,;"#=*', "{{", "}}", "[[", "]]", "<td>", "<table>", "</p>", "<h2>"])
)


@quick
@given(MARKUP.map("".join), st.sampled_from(["a.md", "a.html", "a.csv", "a.txt"]))
def test_no_markup_hides_the_words_before_it(tmp_path_factory, markup, name):
    page = read(tmp_path_factory.mktemp("any"), name, f"Zebra\n\n{markup}")
    assert "Zebra" in page.text


@quick
@given(MARKUP.map("".join))
def test_broken_wikitext_leaves_no_braces(markup):
    lines, _ = Wikitext().prose(f"Zebra\n{markup}")
    assert lines[0] == "Zebra"
    assert not re.search(r"\{\{|\}\}", " ".join(lines))

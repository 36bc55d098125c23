"""Parts of real files that change their meaning."""

import base64
import zipfile

import pytest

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

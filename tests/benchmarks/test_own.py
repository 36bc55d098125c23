import bz2
import datetime
import gzip
import io
import random
import tracemalloc
import zipfile

import openpyxl
import pytest

from thinkact.benchmarks import Case, Source, open_world
from thinkact.benchmarks.answer_match import ANSWERS
from thinkact.benchmarks.own import Layout, own_benchmark, read_cases
from thinkact.core.errors import InputError

PAIRS = [("Où est le café, Zoë?", "Zürich"), ("2 + 2?", "4")]
CSV = 'question,answer\n"Où est le café, Zoë?",Zürich\n2 + 2?,4\n'
SEMICOLONS = "question;answer\nOù est le café, Zoë?;Zürich\n2 + 2?;4\n"
JSONL = '{"question": "Où est le café, Zoë?", "answer": "Zürich"}\n{"question": "2 + 2?", "answer": 4}\n'


def read(tmp_path, content, **layout):
    (tmp_path / "cases").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(case.question, *case.answers) for case in read_cases(tmp_path / "cases", Layout(**layout))]


def workbook(tmp_path, formats=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cell, shown_as in dict(formats).items():
        sheet[cell].number_format = shown_as
    book.save(tmp_path / "book.xlsx")
    return (tmp_path / "book.xlsx").read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.encode("utf-8-sig"),
        CSV.encode("cp1252"),
        CSV.replace("\n", "\r"),
        bz2.compress(CSV.encode(), 5),
        SEMICOLONS,
        "sep=;\r\n" + SEMICOLONS.replace("\n", "\r\n"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        "Questions, spring quiz\n\n" + SEMICOLONS + ";\n\n",
        "Questions;\n" + SEMICOLONS,
        CSV.replace("question,answer", " Question , Expected_Answer "),
        CSV.replace("\n", ",,\n"),
        CSV.replace("2 + 2", "question,answer\n# the second part\n2 + 2"),
        ',answer,input,question\n0,Zürich,x,"Où est le café, Zoë?"\n1,4,y,2 + 2?',
        JSONL,
        f"```csv\n{CSV}```\n",
        "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
        "[" + JSONL.strip().replace("\n", ",\n") + "]",
        '{"data": [' + JSONL.strip().replace("\n", ",") + "]}",
    ],
)
def test_files_are_read_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("question,answer\n", "has no questions"),
        ("Who?,Me\nWhat?,It\n", 'no "question" column.*"Who\\?", "Me"'),
        ("question,answer,expected\nQ,A,B\n", '2 columns .* "answer", "expected".*--answer-column'),
        ("question,answer\nIf so, why?,Because\n", "line 2, has 3 cells"),
        ('question,answer\n"Why?,Because\nHow?,So\n', "line 2, opens a quote"),
        ('question,answer\n"Two\nlines",A\nWhy?,\n', "line 4 .* has no answer"),
        (JSONL + '{"question": "Why?"}', "record 3 .* has no answer"),
        (JSONL + "{'question': 1}", "line 3"),
        ('{"question": "Q", "answer": "A", "answer": "B"}', "two values"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old or password-protected"),
        pytest.param('{"q": "Q", "a": ' + "1" * 5000 + "}", "thousands of digits", id="digits"),
        (b"PK\x03\x04 cut short", "Cannot read"),
    ],
)
def test_an_ambiguous_or_broken_file_gets_a_message_that_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def score(tmp_path, gold, answer, other="Paris"):
    (tmp_path / "cases.csv").write_text(f"question,answer\nWann?,{gold}\nUnd dann?,{other}\n")
    benchmark = own_benchmark(tmp_path / "cases.csv", Layout())
    return benchmark.scorer.score(benchmark.load(Source()).cases[0], answer, 0)[0]


@pytest.mark.parametrize(
    ("gold", "other", "right", "wrong"),
    [
        ("04/03/2021", "14/03/2021", "4 March 2021", "3 April 2021"),
        ("04/03/2021", "by 3/14/21", "April 3, 2021", "2021-03-04"),
        ("04/03/2021", "14/03/2021", "04/03/2021", "03/04/2021"),
        ("04-03-2021 00:00", "14-03-2021", "2021-03-04", "2021-04-03"),
        ("3/3/21", "Paris", "3 March 2021", "3 March 2012"),
        ("44259", "Paris", "4 March 2021", "5 March 2021"),
        ("44259.0", "Paris", "44,259", "44,260"),
        ("04.03.21", "Paris", "4 March 2021", "3 April 2021"),
    ],
)
def test_a_date_is_scored_as_the_day_that_it_stands_for(tmp_path, gold, other, right, wrong):
    assert [score(tmp_path, gold, answer, other) for answer in (right, wrong)] == [1, 0]


@pytest.mark.parametrize("other", ["Paris", "13/01/2021 or 01/13/2021"])
def test_a_date_that_could_be_either_of_two_days_is_refused(tmp_path, other):
    with pytest.raises(InputError, match=r"line 2, has the date 04/03/2021.* as 2021-03-04 or 2021-04-03"):
        score(tmp_path, "04/03/2021", "4 March 2021", other)


def test_columns_can_be_named(tmp_path):
    content = "Title\nask,answer,expected\nQ,A,B\n"
    assert read(tmp_path, content, question="ASK", answer="expected") == [("Q", "B")]


def test_json_answers_may_be_a_list_zero_or_false(tmp_path):
    content = '{"q": "A", "a": ["x", "y"]}\n{"q": "B", "a": 0}\n{"q": "C", "a": false}'
    assert read(tmp_path, content) == [("A", "x", "y"), ("B", "0"), ("C", "false", "no")]


def test_lists_of_answers_may_be_nested(tmp_path):
    content = '{"q": "A", "a": ["x", ' + "[" * 600 + '"y", "z"' + "]" * 600 + "]}"
    assert read(tmp_path, content) == [("A", "x", "y", "z")]


def test_a_workbooks_cells_are_read_as_they_are_shown(tmp_path):
    values = [42.0, 0.1 + 0.2, 0.15, 501, datetime.datetime(2020, 3, 5), True]
    rows = [["Quiz"], [], [None, "Question", "Answer"], *([None, "Q", value] for value in values)]
    content = workbook(tmp_path, {"C6": "0%", "C7": "00000"}, notes=[["Read me"]], quiz=rows)
    assert [found[1:] for found in read(tmp_path, content)] == [
        ("42",),
        ("0.3",),
        ("15%", "0.15"),
        ("00501", "501"),
        ("2020-03-05",),
        ("true", "yes"),
    ]


def test_of_two_sheets_of_questions_one_must_be_chosen(tmp_path):
    content = workbook(tmp_path, old=[["q", "a"], ["Q", "A"]], new=[["q", "a"], *PAIRS])
    with pytest.raises(InputError, match=r"old, new.*--sheet"):
        read(tmp_path, content)
    assert read(tmp_path, content, sheet="new") == PAIRS


def with_sheet_changed(content, old, new):
    source, changed = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(old, new))
    return changed.getvalue()


@pytest.mark.parametrize("more", [0, 50_000])
def test_a_million_merged_rows_cost_no_more_than_those_with_questions(tmp_path, more):
    content = workbook(tmp_path, quiz=[["q", "a"], ["One?", "yes"], ["Two?"], [], ["Three?"]])
    ranges = b'<mergeCells><mergeCell ref="B2:B1048576"/><mergeCell ref="D1:XFD1048576"/></mergeCells>'
    each = b"".join(b'<mergeCell ref="A%d:C%d"/>' % (row, row) for row in range(9, 9 + more))
    ranges = ranges.replace(b"<mergeCells>", b"<mergeCells>" + each)
    last = b"" if more else b'<row r="1048576"/>'
    content = with_sheet_changed(content, b"</sheetData>", last + b"</sheetData>" + ranges)
    tracemalloc.start()
    try:
        assert read(tmp_path, content) == [("One?", "yes"), ("Two?", "yes"), ("Three?", "yes")]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6


def many_rows(tmp_path):
    rows = b"".join(b'<row r="%d"><c><v>1</v></c></row>' % row for row in range(2, 200_003))
    return with_sheet_changed(workbook(tmp_path, quiz=[["q", "a"]]), b"</sheetData>", rows + b"</sheetData>")


def swollen_workbook(tmp_path):
    return with_sheet_changed(workbook(tmp_path, quiz=[["q", "a"]]), b"</sheetData>", b" " * 30_000_000)


TOO_LARGE = {
    "unpacks to over 200 times": lambda _: gzip.compress(b"q,a\n" + b"Why?,So\n" * 5_000_000, 6),
    "limit of 100 MB": lambda _: b"q,a\n" + random.Random(0).randbytes(2**19).hex().encode() * 101,
    "2,000,000 lines": lambda _: b"q,a\n" + b"1,2\n" * 2_000_001,
    "200,000 rows": lambda _: b"[" + b'{"q":1},' * 200_000 + b"{}]",
    "200,000 rows,": many_rows,
    "5,000,000 cells": lambda _: "".join(f'{{"q{n}": 1}}' for n in range(3000)),
    "5,000,000 objects": lambda _: b"[" + b"[]," * 5_000_000 + b"[]]",
    "20,000,000 separators": lambda _: b"q,a\n" + b"," * 20_000_001,
    "it unpacks to over": swollen_workbook,
}


@pytest.mark.parametrize("limit", TOO_LARGE)
def test_a_file_past_a_limit_is_refused(tmp_path, limit):
    with pytest.raises(InputError, match=limit):
        read(tmp_path, TOO_LARGE[limit](tmp_path))


def test_a_formula_that_was_never_calculated_is_not_taken_for_an_answer(tmp_path):
    with pytest.raises(InputError, match="row 2, has a formula with no value"):
        read(tmp_path, workbook(tmp_path, quiz=[["q", "a"], ["2 + 2?", "=2+2"]]))


@pytest.mark.parametrize(
    ("answer", "gold", "exact", "contains"),
    [
        ("the U.S.", "US", 1, 1),
        ("42.0", "42", 1, 1),
        ("$1,250.50", "1.250,5", 1, 1),
        ("1 250", "1250", 1, 1),
        ("1,5", "1.50", 1, 1),
        ("1.2e3", "1200", 1, 1),
        ("15", "1.5", 0, 0),
        ("5", "-5", 0, 0),
        ("100", "1", 0, 0),
        ("It is 42 kg.", "42", 0, 1),
        ("It is 142.", "42", 0, 0),
        ("1990-1995", "1990 – 1995", 1, 1),
        ("March 4th, 2021", "2021-03-04", 1, 1),
        ("On 4 Mar 2021.", "04.03.2021", 0, 1),
        ("3/14/2021", "14/03/2021", 1, 1),
        ("3 April 2021", "2021-03-04", 0, 0),
        ("C", "C++", 0, 0),
        ("the", "A", 0, 0),
        ("首都是北京。", "北京", 0, 1),
        ("ｃａｆé", "Cafe\u0301", 1, 1),
        ("+", "-", 0, 0),
        (">5", "<5", 0, 0),
        ("5", "≤ 5", 0, 0),
        ("<= 5", "≤5", 1, 1),
        ("€50", "$50", 0, 0),
        ("50 dollars", "€50", 0, 0),
        ("50 euros", "€50", 1, 1),
        ("-$5", "$-5", 1, 1),
        ("50%", "$50", 0, 0),
        ("15 percent", "15%", 1, 1),
        ("500", "–500", 0, 0),
        ("It is –500.", "-500", 0, 1),
        ("+5", "5", 1, 1),
        ("5", "5+", 0, 0),
        ("5", "±5", 0, 0),
        ("2 + 3", "2 * 3", 0, 0),
        ("34", "3/4", 0, 0),
        ("3-4", "3/4", 0, 0),
        ("3:4", "3/4", 0, 0),
        ("3/4", "4", 0, 0),
        ("¾", "3 / 4", 1, 1),
        ("1½", "11/2", 0, 0),
        ("10²", "102", 0, 0),
        ("09:05", "9:05", 1, 1),
        ("A", "A-", 0, 0),
        ("AB+", "AB-", 0, 0),
        ("C#", "C", 0, 0),
        ("A", "A*", 0, 0),
        ("*A*", "A", 1, 1),
        ("NET", ".NET", 0, 0),
        ("`--force`", "--force", 1, 1),
        ("-v", "--v", 0, 0),
        ("x", "-x", 0, 0),
        ("- Paris", "Paris", 1, 1),
        ("500", "− 500", 0, 0),
        ("5 Mb", "5 MB", 0, 0),
        ("5 mW", "5 MW", 0, 0),
        ("5MW", "5 MW", 1, 1),
        ("5 GBP", "£5", 1, 1),
        ("B♭", "B♯", 0, 0),
        ("Vitamin", "Vitamin A", 0, 0),
        ("**R&D**.", "R and D", 1, 1),
        ("well-known", "well known", 1, 1),
        ("3.1", "3.10", 0, 0),
        ("Go 1.20", "Go 1.2", 0, 0),
        ("version 1.7", "version 1.70", 0, 0),
        ("3.1", "$3.10", 1, 1),
        ("3.1 kg", "3.10 kg", 1, 1),
        ("2.5", "2.50", 1, 1),
        (None, "None", 0, 0),
    ],
)
def test_answers_match_by_their_words_and_numbers_by_their_value(answer, gold, exact, contains):
    assert ANSWERS.score(Case("?", gold), answer, 0)[::2] == (exact, contains)


@pytest.mark.parametrize(
    ("question", "answer", "gold", "exact"),
    [("What does it cost?", "3.1", "3.10", 1), ("Which Rust release?", "1.5", "1.50", 0)],
)
def test_the_question_tells_a_version_from_an_amount(question, answer, gold, exact):
    assert ANSWERS.score(Case(question, gold), answer, 0)[0] == exact


@pytest.mark.parametrize(
    ("question", "answer", "gold", "scores"),
    [
        *(
            ("Who?", answer, gold, (1, 1, 1))
            for gold in ("not found", "N/A", "Unanswerable", "NOT_FOUND", "The handbook does not say.")
            for answer in ("I could not find it in the documents.", "Unknown")
        ),
        ("Who?", "It was found by Bo.", "not found", (0, 0, 0)),
        ("Who?", None, "not found", (0, 0, 0)),
        ("Where?", "I could not find it in the documents.", "Documents", (0, 0, 0)),
        ("Which port?", "Although it is not stated, the port is 9191.", "not found", (0, 0, 0)),
        ("Which port?", "If not specified, 8080.", "8080", (0, 0.4, 1)),
        ("What does status 404 mean?", "I could not find it.", "Not Found", (0, 2 / 7, 0)),
        ("What does status 404 mean?", "Not found.", "Not Found", (1, 1, 1)),
    ],
)
def test_not_found_is_right_only_where_it_is_expected(question, answer, gold, scores):
    assert ANSWERS.score(Case(question, gold), answer, 0) == pytest.approx(scores)


def test_a_users_world_is_made_from_its_row(tmp_path):
    source = (
        "class Safe:\n def __init__(self, row): self.code = row['code']\n reset = step = lambda s: s.code"
    )
    (tmp_path / "safe.py").write_text(source)
    (tmp_path / "safes.csv").write_text("task,code\nOpen it,007\n")
    (case,) = read_cases(tmp_path / "safes.csv", world=f"{tmp_path}/safe.py:Safe")
    assert (case.question, open_world(case.world).reset()) == ("Open it", "007")
    with pytest.raises(InputError, match='no class or function "Vault"'):
        read_cases(tmp_path / "safes.csv", world=f"{tmp_path}/safe.py:Vault")

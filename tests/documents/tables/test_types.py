"""Cells are read as people write them."""

import csv
import datetime
import random
from decimal import Decimal

import openpyxl
import pytest

from tests.documents.samples import write
from tests.documents.tables.querying import description, seen


def table(folder, *rows, separator=";"):
    with (folder / "t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return folder / "t.csv"


def column(folder, *cells):
    return table(folder, ("Item", "Value"), *((f"item {chr(97 + n % 26)}", c) for n, c in enumerate(cells)))


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["1,200.50", "3.25"], "1203.75"),
        (["1.200,50", "3,25"], "1203.75"),
        (["1.200", "3,25"], "1203.25"),
        (["1,200", "3.25"], "1203.25"),
        (["1 200,50", "1\u202f000", "2\u00a0000,5"], "4201"),
        (["1'200.50", "1’000"], "2200.5"),
        (["1,20,000", "5"], "120005"),
        (["0,125", "1,250"], "1.375"),
        (["$1,200", "($200.00)", "-$5", "$-5", "$ -"], "990"),
        (["1.200 €", "300 €"], "1500"),
        (["12,- €", "3,50 €"], "15.5"),
        (["EUR 12,50", "EUR 1"], "13.5"),
        (["−5", "–5", "5-", "+20"], "5"),
        (["１，２００．５０", "－３"], "1197.5"),
        (["12.5%", "7.5%"], "20"),
        (["$1.2M", "$300k"], "1500000"),
        (["12 kg", "3 kg"], "15"),
        (["1.5e3", "2E2"], "1700"),
        (["0.1", "0.2", "n/a", "-", "", "#DIV/0!"], "0.3"),
    ],
)
def test_numbers_add_up_however_they_are_written(tmp_path, cells, total):
    assert seen(column(tmp_path, *cells), "SELECT SUM(value) AS s FROM t").splitlines()[0] == f"s: {total}"


@pytest.mark.parametrize("seed", range(8))
def test_any_sum_of_money_comes_back_to_the_cent(tmp_path, seed):
    chance = random.Random(seed)
    group, mark = chance.choice([",.", ".,", " ,", "'.", ("", ","), ("", ".")])
    layout = chance.choice(["{}", "${}", "{} €", "CHF {}"])
    amounts = [Decimal(chance.randrange(-(10**9), 10**9)).scaleb(-2) for _ in range(300)]
    texts = [f"{each:,.2f}".translate({44: group, 46: mark}) for each in amounts]
    observed = seen(column(tmp_path, *map(layout.format, texts)), "SELECT SUM(value) AS s FROM t")
    assert Decimal(observed.splitlines()[0].removeprefix("s: ")) == sum(amounts)


def test_a_column_that_could_be_either_follows_its_table_or_says_how_it_was_read(tmp_path):
    german = table(tmp_path, ("Ort", "Menge", "Preis"), ("Ulm", "1.250", "3,50"), ("Hof", "2.000", "4,00"))
    assert seen(german, "SELECT SUM(menge) AS s FROM t") == "s: 3250"
    unsure = column(tmp_path, "1.250", "2.000")
    assert seen(unsure, "SELECT SUM(value) AS s FROM t") == "s: 3250\nIn value, 1.250 is read as 1250."
    unsure = table(tmp_path, ("Name", "Value"), ("a", "1.250"), ("b", "2.000"), separator=",")
    assert seen(unsure, "SELECT SUM(value) AS s FROM t") == "s: 3.25\nIn value, 1.250 is read as 1.25."
    assert "1.25" not in description(unsure)


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "80331"],
        ["4111111111111111", "5"],
        ["+4930123456", "+4940123456"],
        ["5B", "7B"],
        ["1.2.10", "1.3.11"],
    ],
)
def test_codes_stay_as_they_are_written(tmp_path, cells):
    assert seen(column(tmp_path, *cells), "SELECT value FROM t").splitlines()[2:] == cells


def test_a_word_among_numbers_is_not_counted_and_the_model_is_told(tmp_path):
    file = column(tmp_path, "10", "20", "30", "on request")
    assert seen(file, "SELECT AVG(value) AS a, MAX(value) AS m FROM t") == (
        "a: 20; m: 30\nvalue leaves out 1 of its cells as no number: see value_text."
    )
    assert seen(file, "SELECT value_text FROM t WHERE value IS NULL").startswith("value_text: on request")


def test_currencies_are_not_added_up_in_silence(tmp_path):
    file = column(tmp_path, "$10", "€20", "$5")
    assert "value mixes $, €: see value_unit." in seen(file, "SELECT SUM(value) FROM t")
    assert seen(file, "SELECT SUM(value) AS s FROM t WHERE value_unit = '$'").startswith("s: 15\n")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04", "2024-01-25"],
        ["2024/3/4", "2024/1/25"],
        ["04/03/2024", "25/01/2024"],
        ["3/4/24", "1/25/24"],
        ["4.3.2024", "25.1.2024"],
        ["04.03.24", "25.01.24"],
        ["4 March 2024", "January 25, 2024"],
        ["04-Mar-24", "25-Jan-2024"],
        ["4. März 2024", "25 janvier 2024"],
        ["2024年3月4日", "2024年1月25日"],
    ],
)
def test_dates_sort_as_dates(tmp_path, cells):
    observed = seen(column(tmp_path, *cells), "SELECT value, month(value) FROM t ORDER BY value")
    assert observed.splitlines()[2:] == ["2024-01-25 | 1", "2024-03-04 | 3"]


def test_a_time_stays_with_its_date(tmp_path):
    file = column(tmp_path, "1/25/2024 12:05 AM", "1/25/2024 2:30 PM")
    assert seen(file, "SELECT value FROM t").splitlines()[2:] == [
        "2024-01-25 00:05:00",
        "2024-01-25 14:30:00",
    ]


def test_dates_that_could_be_either_are_not_guessed(tmp_path):
    observed = seen(column(tmp_path, "04/03/2024", "05/01/2024"), "SELECT MAX(value) FROM t")
    assert "nothing shows whether the day or the month comes first in 04/03/2024" in observed


def test_a_workbook_gives_what_its_csv_would(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ("Day", "Price", "Share", "Zip"),
        (datetime.date(2024, 3, 4), 1.234, 0.07, 1234),
        (datetime.date(2024, 3, 5), 2.5, 0.125, 80331),
    ]:
        book.active.append(row)
    for row in book.active["B2:D3"]:
        for cell, style in zip(row, ('#,##0.00 "€"', "0%", "00000"), strict=True):
            cell.number_format = style
    book.save(tmp_path / "t.xlsx")
    assert seen(tmp_path / "t.xlsx", "SELECT MIN(day) a, SUM(price) b, SUM(share) c, MIN(zip) d FROM t") == (
        "a: 2024-03-04; b: 3.734; c: 19.5; d: 01234\nprice is in €.\nshare is in %."
    )


def test_rows_of_totals_are_not_added_twice(tmp_path):
    rows = "Firm,Sales\nShell,10\nTotal,7\nSubtotal,17\nEni,5\nBP,1\nSouth total,6\nGrand Total,23\n"
    write(tmp_path, {"t.csv": rows})
    assert seen(tmp_path, "SELECT SUM(sales) s, COUNT(*) n FROM t") == (
        "s: 23; n: 4\nTotals are left out: rows 4, 7, 8, which are in t_totals."
    )
    assert seen(tmp_path, "SELECT sales FROM t_totals WHERE firm = 'grand total'") == "sales: 23"
    assert "t_totals" in description(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "line_end"), [(";", "\r\n"), ("\t", "\n"), (",", "\r")])
def test_a_csv_file_is_the_same_however_it_was_saved(tmp_path, encoding, separator, line_end):
    rows = [("Größe der Lieferung", "Straße"), ('"1.200,50"', "Münchner Straße"), ('"3,25"', "Grüne Höhe")]
    write(tmp_path, {"t.csv": line_end.join(map(separator.join, rows)).encode(encoding)})
    assert (
        seen(tmp_path, "SELECT SUM(größe_der_lieferung) s, MAX(straße) m FROM t")
        == "s: 1203.75; m: Münchner Straße"
    )


def test_a_chats_fence_around_a_table_is_no_row(tmp_path):
    write(tmp_path, {"t.csv": "```csv\nItem,Value\nTent,210\nStove,45\n```\n"})
    assert seen(tmp_path, "SELECT COUNT(*) AS n, SUM(value) AS total FROM t") == "n: 2; total: 255"

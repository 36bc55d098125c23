"""A sum counts each row once, in whatever layout the table was saved."""

import random
import re

import openpyxl
import pytest

from tests.documents.tables.querying import seen

LAYOUTS = 150
TOTAL_LABELS = ["Total", "Ergebnis", "Yhteensä", "", "{} Total", "{} yhteensä"]


def layout(seed):
    """Return a table's rows with None for a blank, its merged ranges, and the amounts of its rows of data."""
    choose = random.Random(seed)
    label, on_top = choose.choice(TOTAL_LABELS), choose.random() < 0.2
    subtotals, total, pivot, merged = (choose.random() < odds for odds in (0.5, 0.7, 0.3, 0.6))
    title = [["Sales report"], []] * (choose.random() < 0.4)
    rows, amounts = [*title, ["Region", "Product", "Amount"]], []
    merges = ["A1:C1"] * bool(title and merged)
    rows += [whole := [label.format("All") or None, None, None]] * (total and on_top)
    for group in ["North", "South", "East", "West"][: choose.randint(2, 4)]:
        own = [choose.randint(100, 500_000) / 100 for _ in range(choose.randint(2, 5))]
        first = len(rows) + 1 + (subtotals and on_top)
        if merged and len(own) > 2 and choose.random() < 0.4:  # one amount for two products
            own[at := choose.randrange(1, len(own))] = None
            merges.append(f"C{first + at - 1}:C{first + at}")
        merges += [f"A{first}:A{first + len(own) - 1}"] * (merged and pivot)
        lines = [
            [None if pivot and n else group, f"Item {len(amounts) + n}", one] for n, one in enumerate(own)
        ]
        subtotal = [[label.format(group) or None, None, sum(filter(None, own))]] * subtotals
        rows += [*subtotal, *lines] if on_top else [*lines, *subtotal]
        amounts += own
    whole[2] = sum(filter(None, amounts))
    rows += [whole] * (total and not on_top)
    totals = (n for n, row in enumerate(rows, 1) if len(row) == 3 and row[0] and not row[1])
    return rows, [*merges, *(f"A{n}:B{n}" for n in totals if merged)], amounts


def saved(rows, merges, folder, seed):
    """A CSV file has a merged value in its first cell alone."""
    if seed % 2:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([round(cell, 2) if isinstance(cell, float) else cell for cell in row])
        for cells in merges:
            book.active.merge_cells(cells)
        book.save(folder / "t.xlsx")
        return folder / "t.xlsx"
    separator, marks = (";", {44: ".", 46: ","}) if seed % 4 else (",", {})

    def cell(value):
        return f'"{value:,.2f}"'.translate(marks) if isinstance(value, float) else value or ""

    (folder / "t.csv").write_text("\n".join(separator.join(map(cell, row)) for row in rows), "utf-8")
    return folder / "t.csv"


def outcome(seed, folder):
    rows, merges, amounts = layout(seed)
    observed = seen(
        saved(rows, merges, folder, seed), "SELECT ROUND(SUM(amount), 2) AS s, COUNT(*) AS n FROM t"
    )
    results = [(float(s), int(n)) for s, n in re.findall(r"s: ([\d.]+); n: (\d+)", observed)]
    right = (round(sum(filter(None, amounts)), 2), len(amounts))
    return "right" if results[:1] == [right] else "named" if right in results else f"wrong: {observed}"


def test_sum_and_count_are_right_or_the_result_names_the_doubt(tmp_path):
    outcomes = {seed: outcome(seed, tmp_path) for seed in range(LAYOUTS)}
    assert {seed: one for seed, one in outcomes.items() if one.startswith("wrong")} == {}
    assert list(outcomes.values()).count("right") > 0.95 * LAYOUTS


def summed(tmp_path, text, query="SELECT SUM(v) AS s FROM t"):
    (tmp_path / "t.csv").write_text(text.replace(" / ", "\n"), "utf-8")
    return seen(tmp_path, query).split("\n")


@pytest.mark.parametrize(
    ("text", "total", "remark"),
    [
        ("k,v / a,110 / b,245 / c,52 / ,407", 407, "Totals are left out: row 5"),
        ("k,v / a,12 / b,23 / c,6 / Total sales,42", 41, "left out: row 5"),
        ("k,v / a,100 / b,200 / c,60 / Total,360 / Mittel,120", 360, "left out: rows 5, 6"),
        ("k,v / a,100 / b,200 / c,60 / Kokku,360", 360, "If row 5 were data, it would be: s: 720"),
        ("k,v / BP,5500 / Esso,3100 / Total,620", 9220, "If row 4 were totals, it would be: s: 8600"),
        ("k,v / a,12 / b,23 / Összesen,35", 70, "If row 4 were totals, it would be: s: 35"),
        ("k,v / a,1234.56 / b,2345.67 / c,3456.78 / Toplam,7037", 7037.01, "If row 5 were data"),
        ("k,v / a,1234 / b,2345 / c,3456 / Kb.,7000", 14035, "If row 5 were totals, it would be: s: 7035"),
        ("k,v / a,120 / b,250 / c,330 / Mittel,233", 700, "If row 5 were data"),
        ("k,v / a,120 / b,250 / c,330 / Total,700 / Mean,233.33 / Max,330 / N,3", 700, "rows 5, 6, 7, 8"),
        ("k,v / a,120 / b,250 / c,330 / Subtotal,700 / Tax,140", 840, "left out: row 5,"),
        ("id,v / 1,10 / 2,25 / 3,7 / ,42", 42, "left out: row 5"),
        ("k,v,w / a,0,1 / b,1,0 / c,1,1 / d,2,2 / e,0,1", 4, ""),
        ("k,v / a,1 / b,2 / c,3 / d,9 / e,4", 19, ""),
    ],
)
def test_a_result_says_what_was_left_out_and_gives_both_figures_in_doubt(tmp_path, text, total, remark):
    first, *notes = summed(tmp_path, text)
    assert first == f"s: {total}" and remark in " ".join(notes) and bool(notes) == bool(remark)


def test_a_long_file_is_read_like_a_short_one(tmp_path):
    """Its middle is kept on disk, where a repeated header, a word and an accent lie."""
    count, lines = 12_000, []
    for n in range(count):
        lines += [f"Shop number {n} in the town;{n % 7},5;;{f'Van {n};3' if n < 5000 else ';'}"]
    lines[7000], lines[9000] = "Zürich Süd Bäckerei;open;;;", "Name;V;;Vehicle;Load"
    total = sum(n % 7 + 0.5 for n in range(count) if n not in (7000, 9000))
    lines = [
        "Name;V;;Vehicle;Load",
        *lines,
        f"Kokku;{total:.2f};;;".replace(".", ","),
        "",
        "Town;Staff;Open",
        "Ulm;4;9",
        "Bonn;6;8",
    ]
    (tmp_path / "t.csv").write_text("\n".join(lines), "cp1252")
    first, note = seen(tmp_path, "SELECT SUM(v) s, COUNT(*) n, MAX(row) r FROM t").split("\n")[:2]
    assert first == f"s: {total:g}; n: {count - 1}; r: {count + 1}" and "left out: row 12002" in note
    assert seen(tmp_path, "SELECT name FROM t WHERE row = 7002") == "name: Zürich Süd Bäckerei"
    assert seen(tmp_path, "SELECT SUM(load) s FROM t_2") == "s: 15000"
    assert seen(tmp_path, "SELECT SUM(staff) s FROM t_3") == "s: 10"


@pytest.mark.parametrize(
    "text",
    [
        "g,k,v / North,a,1 / ,b,20 / ,c,300 / South,d,4000 / ,e,50000",
        "g,y,v / North,2020,1 / ,2021,20 / ,2022,300 / South,2020,4000 / ,2021,50000",
        "g,k,v / North,, / ,a,21 / ,c,300 / South,, / ,d,4000 / ,e,50000",
    ],
)
def test_a_pivot_tables_labels_carry_down(tmp_path, text):
    assert summed(tmp_path, text, "SELECT SUM(v) AS s FROM t WHERE g = 'North'")[0] == "s: 321"


def test_a_merged_amount_counts_once_and_a_merged_label_for_every_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Year", "Item", "Cost"], [2020, "a", 5], [None, "b", None], [2021, "c", 70]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "t.xlsx")
    assert seen(tmp_path, "SELECT SUM(cost) s, COUNT(*) n FROM t WHERE year = 2020").startswith("s: 5; n: 2")


@pytest.mark.parametrize(
    ("text", "query", "result"),
    [
        ('k,v / a,"6,200.50" / b,open / c,due / d,$3', "SUM(t.v)", 6203.5),
        ('k,v / a,"6,200.50" / b,open / c,due / d,0', "SUM(CAST(v AS REAL))", 6200.5),
        ("name;v / a;1.200 / b;offen / c;später / d;folgt / e;950", "SUM(v)", 2150),
        ('name,v / a,"6,200.50" / b,open / c,due / d,900 / e,late', "MAX(v) + SUM(v > 1000)", 6201.5),
        (
            'name,v / a,"6,200.50" / b,open / c,due / d,900 / e,late',
            "MAX((SELECT name FROM t ORDER BY v DESC))",
            "a",
        ),
        ("k,v / a,TRUE / b,false / c,True", "SUM(v IN ('TRUE')) + SUM(LOWER(v) = 'true')", 4),
        ("k,v / a,1997 / b,2003", "MIN(10 * (v / 10)) + MIN(ROUND(v / 10) * 10)", 3990),
        (
            "k,v / a,2024-01-31 09:00 / b,2024-01-30",
            "SUM(v = '2024-01-31') + SUM(v <= date('2024-01-31'))",
            3,
        ),
        ("k,v / MÜNCHEN,1 / München,2 / Köln,2", "COUNT(DISTINCT k)", 2),
        ("k,v / a,25:30 / b,9:15", "MAX(v)", 25.5),
        ("k,v / a,TRUE / b,false / c,True", "SUM(v = TRUE) + SUM(v = 'true')", 4),
        ("k;v / a;1.200 / b;950", "SUM(v)", 2150),
        ("v / 12,5 / 7,25 / 3", "SUM(v)", 22.75),
        ('k,v / "2\\" pipe, long",5 / "rod",60', "SUM(v)", 65),
        ('k,v / "C:\\dir\\",5 / "rod",60', "SUM(v)", 65),
        ("k,v / a,25/03/45 / b,14/07/88", "MIN(v)", "1945-03-25"),
        ("k,v / a,1994 / b,2003", "MIN((v / 10) * 10) + 7 / 2", 1993.5),
        ("k,v / a,2024-01-31 09:00 / b,2024-02-01 00:00", "SUM(v BETWEEN '2024-01-01' AND '2024-01-31')", 1),
        ("k,v / MÜNCHEN,1 / Köln,2", "SUM(k = 'München') + SUM(k LIKE '%münch%')", 2),
    ],
)
def test_a_query_gives_what_a_person_who_reads_the_cells_would(tmp_path, text, query, result):
    assert summed(tmp_path, text, f"SELECT {query} AS s FROM t")[0] == f"s: {result}"

"""What a query can and cannot do, and what it is evidence of."""

import asyncio
import json
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from tests.command import thinkact
from tests.documents.samples import write
from tests.documents.tables.querying import description, run, seen
from tests.servers import ChatServer, Turn
from thinkact import Agent, InputError, Library, ScriptedModel, Tables
from thinkact.recipes import Recipe

SALES = "Region,Unit Price,Order\n" + "".join(
    f"{('North', 'South East')[n % 2]},${n}.50,{n}\n" for n in range(250)
)

LIBRARY = ["search", "lookup", "list_documents", "read_document", "find_text", "not_found"]


@pytest.fixture
def folder(tmp_path):
    folder = write(tmp_path / "shop", {"sales.csv": SALES, "notes.md": "# Notes\nThe shop opens at nine."})
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript(
            """CREATE TABLE regions (name TEXT PRIMARY KEY, "Head Count" INTEGER, logo BLOB);
            INSERT INTO regions VALUES ('North', 7, x'00ff'), ('South East', 2, NULL);
            CREATE TABLE vans (region TEXT REFERENCES regions (name));
            CREATE VIEW big AS SELECT name FROM regions WHERE "Head Count" > 5;"""
        )
    return folder


def test_the_model_is_shown_each_table_with_its_columns(folder):
    assert description(folder).splitlines()[1:4] == [
        "sales (shop/sales.csv; 250 rows): region TEXT, "
        "unit_price NUMBER in $, order_ NUMBER, row NUMBER (the first is 2).",
        "regions (shop/shop.db): name TEXT, `Head Count` INTEGER, logo BLOB.",
        "vans (shop/shop.db): region TEXT. region refers to regions.name.",
    ]


def test_no_cell_goes_into_the_prompt(tmp_path):
    (tmp_path / "logins.csv").write_text(
        "Master key: hunter1,\n,\nsite,password\nbank,hunter2\nmail,hunter3\n"
    )
    assert "logins (" in (shown := description(tmp_path)) and "password TEXT" in shown
    assert "hunter" not in shown


def test_an_empty_result_shows_how_the_querys_own_columns_are_written(tmp_path):
    (tmp_path / "users.csv").write_text("plan,token\nP-12,hunter2\nP-24,hunter3\n")
    assert seen(tmp_path, "SELECT COUNT(*) AS n FROM users WHERE plan = 'yearly'").splitlines() == [
        "n: 0",
        "plan holds values such as 'P-12', 'P-24'.",
    ]


def test_a_sum_is_cited_by_its_file_and_query(folder):
    query = "SELECT SUM(unit_price) FROM sales WHERE region = 'north'"
    result = run(folder, query, answer="$15,562.50", question="What did the North sell?")
    assert result.grounded
    assert [(each.source, each.quote) for each in result.citations] == [
        (f"shop/sales.csv: {query}", "SUM(unit_price): 15562.5")
    ]


@pytest.mark.parametrize(
    ("query", "answer", "grounded"),
    [
        ("SELECT COUNT(*) FROM sales", "250", True),
        ("SELECT COUNT(1) FROM regions WHERE name = 'North'", "1", True),
        ("SELECT ROUND(AVG(\"Head Count\"), 2) FROM regions WHERE name LIKE 'S%'", "2", True),
        ("SELECT name FROM big", "North", True),
        ("SELECT region FROM sales WHERE order_ > 246", "3", True),
        ("SELECT 'all', SUM(order_) FROM sales", "31,125", True),
        ("SELECT 100.0 * SUM(region = 'North') / COUNT(*) FROM sales", "50%", True),
        ("SELECT 47", "47", False),
        ("SELECT 40 + 7", "47", False),
        ("SELECT 47 FROM sales LIMIT 1", "47", False),
        ("SELECT 'Lisbon' FROM sales LIMIT 1", "Lisbon", False),
        ("WITH made(n) AS (VALUES (47)) SELECT n FROM made, sales LIMIT 1", "47", False),
        ("SELECT COUNT(*) * 1.19 FROM sales", "297.5", False),
        ("SELECT COUNT(*) FROM sales WHERE region = 'South-East'", "0", False),
    ],
)
def test_only_what_comes_from_a_table_is_evidence(folder, query, answer, grounded):
    assert run(folder, query, answer=answer, question="what of the north?").grounded is grounded


@pytest.mark.parametrize(("question", "grounded"), [("How many in the North?", True), ("And south?", False)])
def test_a_query_on_rows_that_the_question_does_not_name_is_not_grounded(folder, question, grounded):
    result = run(folder, "SELECT COUNT(*) FROM regions WHERE name = 'North'", answer="1", question=question)
    assert (result.answer, result.grounded) == ("1", grounded)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('SELECT SUM("Head Count") / COUNT(*) FROM regions', "SUM(Head Count) / COUNT(*): 4.5"),
        ('SELECT MAX("Order") AS m FROM "sales.csv" WHERE Region = "North";', "m: 248"),
        ('SELECT COUNT(*) n FROM sales WHERE region IN ("North", "West") -- a/b', "n: 125"),
        (
            "SELECT COUNT(*) n FROM sales s JOIN regions r ON r.name = s.region WHERE `Head Count` > 5",
            "n: 125",
        ),
        ("SELECT name || '/x' AS n, logo FROM regions LIMIT 1", "n: North/x; logo: (2 bytes)"),
        ("SELECT row FROM sales WHERE order_ = 0", "row: 2"),
        ("SELECT region FROM sales WHERE order_ < 0", "No rows."),
        (
            "SELECT row FROM sales WHERE region = 'Sout East'",
            "No rows.\nNearest to 'Sout East': region = 'South East'.",
        ),
        ("SELECT * FROM sale", "no such table: sale. The tables are sales, "),
        (
            'SELECT SUM("cost") FROM sales',
            "no such column: cost.\nsales (250 rows): region TEXT, ",
        ),
        ("SELECT COUNT(order_) n FROM sales", "n: 250\nThat counts rows. To add up order_, use SUM."),
        ("SELECT FROM sales", "syntax error"),
    ],
)
def test_a_query_gives_rows_or_what_to_try_next(folder, query, expected):
    assert expected in seen(folder, query)


def test_a_clipped_result_says_how_many_rows_there_are(folder):
    lines = seen(folder, "SELECT order_ FROM sales").splitlines()
    assert lines[:3] == ["250 rows, of which the first 60 are shown:", "order_", "0"]
    assert len(lines) == 62


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM regions",
        "DROP TABLE sales",
        "WITH x AS (SELECT 1) DELETE FROM file0.regions WHERE name IN (SELECT name FROM regions)",
        "WITH x AS (SELECT 1) UPDATE file0.sqlite_master SET sql = (SELECT name FROM regions)",
        "SELECT * FROM regions; DELETE FROM file0.regions",
        "ATTACH '{other}' AS other",
        "VACUUM INTO '{other}'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{other}')",
        "SELECT readfile('{other}')",
        "SELECT length(randomblob(900000000))",
    ],
)
def test_a_query_cannot_write_or_reach_another_file(folder, tmp_path, query):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(folder, query.format(other=tmp_path / "other.db")).steps[0].calls[0].error
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert not (tmp_path / "other.db").exists()


def test_a_query_without_end_is_stopped(folder):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    assert "ran past its limit of 0.2 seconds" in seen(Tables(folder, timeout=0.2), endless.format("MAX(i)"))
    assert seen(Tables(folder, timeout=1), endless.format("i")).startswith("More than ")


def test_every_sheet_is_a_table_and_namesakes_are_told_apart(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Q1"
    for sheet, amount in ((book.active, 5), (book.create_sheet("Q2"), 8)):
        for row in [("Item", "Amount"), ("Pen", amount), ("Ink", 1)]:
            sheet.append(row)
    book.save(tmp_path / "2024.xlsx")
    write(tmp_path, {f"{town}/stock.csv": f"Item,Left\nPen,{len(town)}\nInk,1" for town in ("Ulm", "Bonn")})
    result = run(
        tmp_path,
        "SELECT MAX(amount) FROM _2024_q2",
        "SELECT MAX(amount) FROM Q1",
        'SELECT MAX("Left") FROM bonn_stock',
        answer="8",
    )
    assert [step.calls[0].observation.rpartition(" ")[2] for step in result.steps[:3]] == ["8", "5", "4"]
    assert result.citations[0].source.startswith(f'{tmp_path.name}/2024.xlsx, sheet "Q2": SELECT')


def test_long_headings_keep_the_words_that_tell_them_apart(tmp_path):
    start = "Share of the drivers in a fatal collision last year who were"
    write(tmp_path, {"t.csv": f"State,{start} speeding,{start} drunk\nOhio,28,34\nUtah,43,16"})
    assert "share_of_the_drivers_year_who_were_drunk NUMBER" in description(tmp_path)
    assert seen(tmp_path, f'SELECT MAX("{start} drunk") m FROM t') == "m: 34"


def test_many_tables_are_described_briefly_and_all_can_be_queried(tmp_path):
    header = ",".join(f"Measure number {letter}" for letter in "abcdefgh")
    write(tmp_path, {f"table{n}.csv": f"{header}\n" + f"{n},2,3,4,5,6,7,8\n" * 2 for n in range(150)})
    assert len(description(tmp_path)) < 3200
    assert seen(tmp_path, "SELECT SUM(measure_number_a) s FROM table149") == "s: 298"


def test_a_changed_file_is_read_again_and_its_old_rows_are_not_kept(folder, home):
    tables = Tables(folder)
    assert seen(tables, "SELECT COUNT(*) n FROM sales") == "n: 250"
    (copy,) = (path for path in home.glob("tables/*/*.db") if b"South East" in path.read_bytes())
    copy.write_bytes(b"damaged")
    assert seen(tables, "SELECT COUNT(*) n FROM sales") == "n: 250"
    write(folder, {"sales.csv": "Region,Order\nWest,1\nWest,2\n"})
    assert seen(tables, "SELECT COUNT(*) n FROM sales") == "n: 2"
    assert not any(b"South East" in path.read_bytes() for path in home.glob("tables/*/*"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.db", b"\x07" * 500, "is not a SQLite file"),
        ("a.db", b"SQLite format 3\0" + b"\x07" * 500, "Skipped the tables of a.db: file is not a database"),
        ("a.pdf", b"%PDF-1.4", "Skipped the tables of a.pdf: it is damaged"),
        ("a.md", b"# Notes", "There is no table in"),
        ("a.png", b"\x89PNG", "holds no tables"),
        ("a.xlsx", b"PK\x03\x04 cut", "Skipped the tables of a.xlsx: it is"),
        ("a.csv", b"", "There is no table in"),
    ],
)
def test_a_file_with_no_table_is_refused_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        description(write(tmp_path, {name: content}) / name)


def test_a_damaged_database_among_documents_is_named(tmp_path):
    (tmp_path / "shop.sqlite").write_bytes(b"junk" * 500)
    said = []
    library = Library(write(tmp_path, {"notes.md": "The shop opens at nine."}), warn=said.append)
    assert [tool.spec.name for tool in asyncio.run(library.tools())] == LIBRARY
    assert "shop.sqlite: file is not a database" in said[0]


def test_a_damaged_file_among_good_ones_is_named_once(folder):
    warnings = []
    tables = Tables(write(folder, {"old.xlsx": b"PK\x03\x04 cut"}), warn=warnings.append)
    assert [seen(tables, "SELECT COUNT(*) n FROM sales") for _ in range(2)] == ["n: 250"] * 2
    assert len(warnings) == 1 and "shop/old.xlsx" in warnings[0]


def test_a_run_replays_without_its_tables(folder, tmp_path):
    agent = Agent(
        ScriptedModel(["Action: sql[SELECT COUNT(*) FROM sales]", "Answer: 250"]), tools=[Tables(folder)]
    )
    result = agent.run("How many?")
    (folder / "sales.csv").unlink()
    assert agent.replay(result.id).citations == result.citations


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("flags", "tools"),
    [
        (["--docs", "shop"], [*LIBRARY, "sql", "calculate"]),
        (["--tables", "shop/sales.csv"], ["sql", "calculate"]),
        (["--docs", "shop/notes.md", "--tables", "shop"], [*LIBRARY, "sql", "calculate"]),
        (["--docs", "shop", "--tables", "shop/sales.csv"], [*LIBRARY, "sql", "calculate"]),
    ],
)
def test_the_flags_give_the_tool(folder, flags, tools):
    script = [Turn(calls=[("sql", {"query": "SELECT COUNT(*) FROM sales"})]), Turn("250")]
    with ChatServer(script) as server:
        environment = {**server.environment, "THINKACT_SEARCH": "words"}
        done = thinkact(
            "ask",
            "How many sales?",
            *flags,
            "--model",
            server.selector,
            "--json",
            env=environment,
            cwd=folder.parent,
        )
    assert [tool["function"]["name"] for tool in server.bodies[0]["tools"]] == [*tools, "read_more"]
    assert json.loads(done.stdout)["grounded"]
    assert thinkact("replay", "last").returncode == 0


def test_documents_without_tables_and_runs_of_the_first_release_get_no_sql(folder):
    for recipe in (
        Recipe(docs=[str(folder / "notes.md")]).with_tables_of_docs(),
        Recipe.from_json({"docs": [str(folder)]}),
    ):
        (library,) = recipe.toolset()
        assert [tool.spec.name for tool in asyncio.run(library.tools())] == LIBRARY

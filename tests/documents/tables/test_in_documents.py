"""Tables in documents, in built indexes and side by side, and the `sql` tool that a library brings."""

import asyncio
import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from tests.documents.samples import write, zipped
from tests.documents.tables.querying import description, seen
from thinkact import Agent, Library, ScriptedModel, Tables
from thinkact.cli.documents import index as build_index
from thinkact.core.errors import Mistake

HEADER = ["Depot", "Goods", "Tonnes"]
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
SUM = "SELECT SUM(tonnes) AS s, COUNT(*) AS n FROM {}"


def rows(count):
    return [
        [f"Depot {n}", ("Grain", "Salt", "Coal")[n % 3], f"{1000 + 37 * n * n:,.2f}"] for n in range(count)
    ]


def right(count):
    return f"s: {sum(1000 + 37 * n * n for n in range(count))}; n: {count}"


def markdown(body):
    return "".join(f"| {' | '.join(row)} |\n" for row in [HEADER, ["---"] * 3, *body])


def html(body):
    lines = (f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in [HEADER, *body])
    return f"<table>{''.join(lines)}</table>"


def docx(*bodies):
    def table(body):
        cells = ("".join(f"<tc><p><r><t>{cell}</t></r></p></tc>" for cell in row) for row in [HEADER, *body])
        return f"<tbl>{''.join(f'<tr>{row}</tr>' for row in cells)}</tbl><p><r><br type='page'/></r></p>"

    return zipped({"word/document.xml": f"<document><body>{''.join(map(table, bodies))}</body></document>"})


def pdf(*parts):
    def number(canvas, document):
        canvas.drawString(280, 30, f"Page {document.page}")

    style = getSampleStyleSheet()["Heading2"]
    story = [Paragraph(part, style) if isinstance(part, str) else part for part in parts]
    SimpleDocTemplate(saved := io.BytesIO()).build(story, onFirstPage=number, onLaterPages=number)
    return saved.getvalue()


def asked(sources, *actions, question="How many tonnes?", **options):
    """Return the run's settings and its observations."""
    model = ScriptedModel([*(f"Action: {action}" for action in actions), "Answer: Done."])
    agent = Agent(model, tools=sources, check_answers=False, **options)
    result = agent.run(question)
    return agent.store.record(result.id).settings, [
        call.observation for s in result.steps for call in s.calls
    ]


def names(settings):
    return [tool.name for tool in settings.tools]


TOTALLED = [*rows(6), ["Insgesamt", "", f"{sum(1000 + 37 * n * n for n in range(6)):,.2f}"]]


@pytest.mark.parametrize("source", [Tables, Library])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cargo.md", f"# Cargo\nWhat came in.\n\n{markdown(TOTALLED)}"),
        ("cargo.html", f"<table><tr><td>Menu</td><td>{html(TOTALLED)}</td></tr></table>"),
        ("cargo.docx", docx(TOTALLED[:3], TOTALLED[3:])),
        ("cargo.pdf", pdf("Cargo", Table([HEADER, *TOTALLED], style=GRID))),
    ],
    ids=["md", "html", "docx", "pdf"],
)
def test_a_documents_table_is_summed_without_its_total(tmp_path, source, name, content):
    table = f"{name.replace('.', '_')}_1"
    folder = write(tmp_path / "port", {name: content})
    settings, shown = asked([source(folder)], f"sql[{SUM.format(table)}]", f"sql[{SUM.format('cargo')}]")
    assert [one.split("\n")[0] for one in shown] == [right(6)] * 2
    assert f"{table} (port/{name}" in settings.tools[names(settings).index("sql")].description


@pytest.mark.parametrize("style", [GRID, []], ids=["ruled", "aligned"])
@pytest.mark.parametrize("repeats", [0, 1])
@pytest.mark.parametrize(("count", "height"), [(38, None), (39, None), (100, None), (60, 27)])
def test_a_table_over_several_pages_is_one_table(tmp_path, style, repeats, count, height):
    write(tmp_path, {"t.pdf": pdf(Table([HEADER, *rows(count)], None, height, style, repeatRows=repeats))})
    assert seen(tmp_path / "t.pdf", SUM.format("t")) == right(count)
    assert "t.pdf, pages 1-" in description(tmp_path / "t.pdf")


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Cargo in 2023 (continued)", right(9)),
        ("Cargo in 2024", f"{right(5)}\nThe same columns are also in t_pdf_2."),
    ],
)
def test_a_new_caption_starts_a_new_table(tmp_path, caption, expected):
    first, second = (Table([HEADER, *part], style=GRID) for part in (rows(9)[:5], rows(9)[5:]))
    write(tmp_path, {"t.pdf": pdf("Cargo in 2023", first, PageBreak(), caption, second)})
    assert seen(tmp_path / "t.pdf", SUM.format("t_pdf_1")) == expected


def test_a_footnote_or_a_row_of_words_does_not_cut_a_table(tmp_path):
    first, second = (Table([HEADER, *part], style=GRID) for part in (rows(9)[:5], rows(9)[5:]))
    staff = [[f"Ann {chr(65 + n % 26)}{chr(97 + n // 26)}", "Client", "Ulm"] for n in range(80)]
    words = pdf(Table([["Name", "Role", "Town"], *staff], style=GRID))
    write(tmp_path, {"t.pdf": pdf(first, "* Provisional", PageBreak(), second), "staff.pdf": words})
    assert seen(tmp_path, SUM.format("t")) == right(9)
    assert seen(tmp_path, "SELECT COUNT(*) n FROM staff") == "n: 80"


def test_the_blocks_of_a_real_budget_are_tables_of_their_own(shared):
    budget = shared("data/office-files/simple-monthly-budget.xlsx")
    query = "SELECT SUM(amount) s FROM simple_monthly_budget_monthly_{}"
    assert [seen(budget, query.format(kind)).split("\n")[0] for kind in ("income", "expenses")] == [
        "s: 3750",
        "s: 2336",
    ]


def prose(folder, count):
    pages = {f"{n}/index.md": f"# Harbour {n}\nIt is open.\n\n{markdown(rows(n + 2))}" for n in range(count)}
    return write(folder, {**pages, "leave.md": "# Leave\nStaff get 25 days."})


def test_many_tables_in_prose_add_little_to_the_prompt_and_search_names_them(tmp_path):
    library = Library(prose(tmp_path / "docs", 30))
    actions = "search[Depot 30]", f"sql[{SUM.format('_29_index_md_1')}]", "sql[SELECT * FROM harbours]"
    settings, (found, summed, unknown) = asked([library], *actions)
    assert "the table _29_index_md_1: depot TEXT, goods TEXT, tonnes NUMBER." in found
    assert summed == right(31) and "The tables are " in unknown and len(unknown) < 400
    without, _ = asked([Library(tmp_path / "docs", tables=False)])
    assert (settings.instructions, settings.examples) == (without.instructions, without.examples)
    assert "sql" not in names(without) and len(settings.tools[names(settings).index("sql")].description) < 200


def test_a_search_whose_best_passage_is_prose_names_no_table_to_a_small_model(tmp_path):
    library, question = (
        Library(prose(tmp_path / "docs", 5)),
        "How many days of leave do staff get in Harbour 2?",
    )
    _, (found,) = asked([library], f"search[{question}]", question=question, max_observation=4000)
    assert "25 days" in found and "sql" not in found


@pytest.fixture
def port(tmp_path):
    sheet = "Goods,Tonnes\nSalt,5\nCoal,70\n"
    folder = write(tmp_path / "port", {"cargo.md": markdown(rows(4)), "old/stock.csv": sheet})
    with closing(sqlite3.connect(folder / "ships.db")) as database:
        database.executescript("CREATE TABLE ships (tonnes); INSERT INTO ships VALUES (900)")
    return folder


QUERIES = [f"sql[{SUM.format(table)}]" for table in ("cargo_md_1", "stock", "ships")]
RESULTS = [right(4), "s: 75; n: 2", "s: 900; n: 1"]


@pytest.mark.parametrize("kinds", [[Library], [Tables], [Library, Tables], [Tables, Library]])
def test_a_library_and_tables_bring_one_sql_tool(port, kinds):
    settings, shown = asked([kind(port) for kind in kinds], *QUERIES)
    (sql,) = (tool for tool in settings.tools if "sql" in tool.name)
    assert shown == RESULTS and sql.description.count("cargo_md") == sql.description.count("stock (") == 1


def test_a_document_with_a_long_name_can_be_queried(tmp_path):
    write(tmp_path, {"The report of the port on all cargo of the last year.md": markdown(rows(3))})
    sql = asyncio.run(Library(tmp_path).tools())[-1]
    assert [len(sql.rows_of(name)) for name in sql.table_names] == [3]


def test_the_papers_protocol_and_an_older_search_keep_their_tools(port):
    assert names(asked([Library(port, protocol="paper")])[0]) == ["search", "lookup"]
    tuned = ScriptedModel(["Answer: Done."] * 2)
    tuned.prompt_settings = {"max_steps": 5}
    for added in ([], [Tables(port / "old")]):
        agent = Agent(tuned, tools=[Library(port), *added])
        tools = agent.store.record(agent.run("What?").id).settings.tools
        assert [tool.name for tool in tools] == ["search", "lookup", *["sql"] * len(added)]
        assert "cargo" not in tools[-1].description


def test_a_library_sees_its_tables_change(port):
    library = Library(port)
    assert asked([library], *QUERIES)[1] == RESULTS
    write(port, {"cargo.md": markdown(rows(7)), "old/stock.csv": "Goods,Tonnes\nSalt,1\nCoal,9\n"})
    library._next_look = 0
    assert asked([library], *QUERIES[:2])[1] == [right(7), "s: 10; n: 2"]


def test_joined_libraries_search_and_query_as_one(port, tmp_path):
    other = write(tmp_path / "mine", {"mine.md": markdown(rows(9)).replace("Depot 8", "Zanzibar")})
    both = Library(port).joined(Library(other))
    _, (found, *shown) = asked([both], "search[Zanzibar]", f"sql[{SUM.format('mine_md_1')}]", *QUERIES)
    assert "mine_md_1" in found and shown == [right(9), *RESULTS]
    assert Library(port).joined(Library(other, protocol="paper")) is None


def test_the_tool_gives_its_files_and_rows_to_code(port):
    sql = asyncio.run(Library(port).tools())[-1]
    assert sql.table_files == {"old/stock.csv": port / "old" / "stock.csv"}
    assert sql.table_names == ["stock", "ships", "cargo_md_1"]
    assert sql.rows_of("cargo_md_1")[1] == {"depot": "Depot 1", "goods": "Salt", "tonnes": 1037}
    with pytest.raises(Mistake, match=r"no such table: stok\. The tables are stock"):
        sql.rows_of("stok")


def test_a_built_index_keeps_its_tables_and_drops_those_that_are_gone(port, tmp_path):
    def build():
        build_index([port], tmp_path / "built")

    write(port, {"secret.csv": "Name,Pin\nZanzibar,1\nAccra,2\n"})
    build()
    (port / "secret.csv").unlink()
    build()
    shutil.rmtree(port)
    moved = shutil.move(tmp_path / "built", tmp_path / "moved")
    settings, shown = asked([Library(moved)], *QUERIES)
    assert shown == RESULTS and "stock (port/old/stock.csv" in settings.tools[-1].description
    assert not list(moved.rglob("secret*"))
    shutil.rmtree(moved / "tables")
    with pytest.warns(UserWarning, match=r"holds no tables\. To query them, build it again"):
        assert Library(moved).search("Salt")


@pytest.mark.parametrize("fixture", ["formats-1", "documents-2"])
def test_an_index_of_an_earlier_release_opens_without_sql(tmp_path, fixture):
    index = shutil.copytree(Path(__file__).parents[2] / "fixtures" / fixture / "index", tmp_path / "index")
    settings, (listing,) = asked([Library(index)], "list_documents[]")
    assert "sql" not in names(settings) and ".md" in listing


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Income,,,Costs, / Item,Amount,,Kind,Cost / Pay,900,,Rent,500 / Gift,40,,Gas,70",
            {"t_income": "item amount 2", "t_costs": "kind cost 2"},
        ),
        (
            "Year,Sales,,Year,Staff / 2020,900,,2018,5 / 2021,40,,2019,7",
            {"t": "year sales 2", "t_2": "year staff 2"},
        ),
        (
            "Item,Amount,,, / Pay,900,,Summary, / Gift,40,,In,Out / Tips,7,,947,12 / Fees,3,,,",
            {"t": "item amount 4", "t_summary": "in_ out 1"},
        ),
        (
            "Item,Amount,,Kind,Cost / Pay,900,,Rent,500 / Gift,40,,Gas,70 / Tips,7,,, / ,,,,"
            " / Name,Town,Team,Age,Score / Ann,Ulm,Red,30,7 / Bob,Bonn,Blue,41,9",
            {"t": "item amount 3", "t_2": "kind cost 2", "t_3": "name town team age score 2"},
        ),
        (
            "Product,Price,,Employee,Salary / Pen,3,,Bob,500 / Ink,7,,Ann,600",
            {"t": "product price 2", "t_2": "employee salary 2"},
        ),
        ("Item,Units,,Price,Tax / Pen,900,,5,1 / Ink,40,,7,2 / Pad,3,,,", {"t": "item units price tax 3"}),
    ],
)
def test_blocks_side_by_side_keep_their_own_labels(tmp_path, text, expected):
    (sql,) = asyncio.run(Tables(write(tmp_path, {"t.csv": text.replace(" / ", "\n")})).tools())
    found = {name: sql.rows_of(name) for name in sql.table_names}
    assert {name: " ".join([*own[0], str(len(own))]) for name, own in found.items()} == expected


def test_a_small_models_query_after_a_search_is_run(tmp_path):
    rows = "".join(f"| Pier {n} | {n} |\n" for n in range(1, 9))
    for name in ("fees", "fines", "rents", "tolls"):
        (tmp_path / f"{name}.md").write_text(f"# {name}\n\n| Pier | Amount |\n|---|---|\n{rows}")
    query = "SELECT SUM(amount) FROM fees"
    model = ScriptedModel([f"Action: search[{query}]", f"Action: sql[{query}]", "Answer: 36"])
    model.small = True
    result = Agent(model, tools=[Library(tmp_path)]).run("What do the fees add up to?")
    assert [call.tool for step in result.steps for call in step.calls] == ["search", "sql"]

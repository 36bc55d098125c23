"""Someone who is no developer asks about their documents, and opens the source."""

import re
import threading

import openpyxl
import pytest
from lxml import html
from playwright.sync_api import expect

from tests.documents.samples import pdf, write
from tests.documents.test_pdf_quotes import wrapped
from tests.documents.test_printed_pages import GRID
from tests.servers import Fault, Turn
from tests.web.viewer.conftest import PHONE, at
from tests.web.viewer.test_flows import ask, region
from thinkact import Agent, ScriptedModel
from thinkact.documents import readers
from thinkact.recipes import Recipe


def test_a_source_opens_its_document_at_the_quote(page, view, asked):
    page.goto(at(view(), f"/runs/{asked('How much leave?').id}"))
    region(page, "Sources").get_by_role("link", name="handbook.md").click()
    expect(page.locator("mark")).to_have_text("Staff get 25 days of leave <i>.")
    expect(page.locator("mark")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("link", name="Back to the answer")).to_be_in_viewport()
    page.get_by_role("link", name="Later").click()
    expect(page.get_by_text('section "Part 150"')).to_be_visible()


def test_a_pdf_shows_its_page_with_the_quote_marked(page, view, asked):
    page.goto(at(view(), f"/runs/{asked('The boiler guarantee?').id}"))
    with page.expect_response("**/page.png") as picture:
        region(page, "Sources").get_by_role("link", name="boiler.pdf, page 2").click()
    assert picture.value.body().startswith(b"\x89PNG")
    marks = page.get_by_role("img", name="The cited page").locator("rect")
    expect(marks.first).to_be_in_viewport()
    # The two lines stand 120 and 106 points above the foot of a page of 792.
    tops = {round(792 * (1 - int(mark.get_attribute("y")) / 2000) / 14) for mark in marks.all()}
    assert tops == {9, 8}


@pytest.mark.parametrize("before", [0, 12, 60])
def test_a_quote_in_a_long_observation_lands_inside_its_box(page, view, store, before):
    def ledger() -> str:
        """The ledger."""
        return "A line.\n" * before + "The kettle costs 24 euros.\n" + "A line.\n" * 60

    result = Agent(ScriptedModel(["Action: ledger[]", "Answer: 24 euros"]), tools=[ledger], store=store).run(
        "How much?"
    )
    page.goto(at(view(), f"/runs/{result.id}"))
    region(page, "Sources").get_by_role("link").click()
    expect(page.locator("mark:target")).to_be_in_viewport(ratio=1)


def test_only_what_is_indexed_now_is_served(client, asked, notes, tmp_path):
    leave, boiler, web = asked("How much leave?").id, asked("The boiler guarantee?").id, client()
    assert [web.get(f"/runs/{leave}/sources/{end}").status_code for end in ("1", "0", "2", "1/page.png")] == [
        200,
        404,
        404,
        404,
    ]
    write(notes, {"handbook.md": "# Handbook\n## Leave\nStaff get 30 days of leave.\n"})
    assert "no longer says this" in web.get(f"/runs/{leave}/sources/1").text
    (notes / "boiler.pdf").rename(tmp_path / "outside.pdf")
    (notes / "boiler.pdf").symlink_to(tmp_path / "outside.pdf")
    assert re.search("no longer among the documents.*12 years", web.get(f"/runs/{boiler}/sources/1").text)
    assert web.get(f"/runs/{boiler}/sources/1/page.png").status_code == 404


def cited(store, notes, query, answer):
    """The address of the first source of a run that searched, and then gave this answer."""
    model = ScriptedModel([f"Action: search[{query}]", f"Answer: {answer}"])
    run = Recipe(docs=[str(notes)]).agent(model=model, store=store, warn=lambda message: None).run(query)
    return f"/runs/{run.id}/sources/1"


def test_a_row_of_a_pdfs_table_is_marked_and_can_be_enlarged_on_a_phone(page, view, store, notes):
    write(notes, {"parts.pdf": wrapped(GRID)})
    page.set_viewport_size(PHONE)
    source, record = cited(store, notes, "The price of Box 23", "Box 23 costs 3.50."), store.record("last")
    # Of a very long row only a sentence is cited, and other rows may end in the same one.
    record.summary["grounding"]["citations"][0]["quote"] = "never fold it while it is wet.; Price: 3.50"
    store.summarise(record.id, record.summary)
    page.goto(at(view(), source))
    mark, sheet = page.locator(".sheet rect"), page.get_by_role("img", name="The cited page")
    expect(mark).to_be_in_viewport(ratio=1)
    assert "Box 23; " in page.locator("mark").inner_text()
    assert mark.bounding_box()["height"] < sheet.bounding_box()["height"] * 54 / 842  # a row, in points
    page.get_by_role("button", name="Enlarge").click()
    assert sheet.bounding_box()["width"] > 3 * PHONE["width"]
    expect(mark).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("link", name="Back to the answer").click()
    before = page.locator(".observation mark").first.evaluate(
        "mark => mark.previousSibling.data + mark.innerText"
    )
    assert "Box 23; " in before.rpartition("\n")[2]


SHEET = "Item,Price\nTent,90\nStove,35\n"
LEASE, RENT = ["The lease runs for a year."], ["The rent is 640 euros."]
TERMS = "# Terms\n## {}\nThe rent is 640 euros.\n"
MOVES = {
    "a new row": ("a.csv", SHEET, "a.csv", SHEET.replace("Tent", "Lamp,8\nTent"), "a.csv, row 4"),
    "a cover page": ("a.pdf", pdf(LEASE, RENT), "a.pdf", pdf(["A cover."], LEASE, RENT), "a.pdf, page 3"),
    "a new heading": ("a.md", TERMS.format("Rent"), "a.md", TERMS.format("Costs"), 'a.md, section "Costs"'),
    "a new name": (
        "a.md",
        TERMS.format("Rent"),
        "old/b.md",
        TERMS.format("Rent"),
        'old/b.md, section "Rent"',
    ),
}


@pytest.mark.parametrize("move", MOVES)
def test_an_old_source_opens_at_the_quotes_new_place(client, store, notes, move):
    old, before, new, after, place = MOVES[move]
    query, answer = ("Stove price", "35") if before == SHEET else ("The rent", "640 euros")
    source = cited(store, write(notes, {old: before}), query, answer)
    (notes / old).unlink()
    write(notes, {new: after})
    shown = html.fromstring(client().get(source).text)
    assert shown.findtext(".//h1/bdi") == f"notes/{place}"
    assert answer in shown.findtext(".//mark") and shown.xpath("//*[@data-quote]")
    assert bool(shown.xpath("//svg/rect")) == new.endswith(".pdf")


def test_a_changed_figure_is_not_found_in_a_longer_one_or_in_another_file(client, store, notes):
    source = cited(store, write(notes, {"a.csv": SHEET}), "Stove price", "35")
    write(notes, {"a.csv": SHEET.replace("35", "350"), "copy.csv": SHEET})
    shown = html.fromstring(client().get(source).text)
    assert "no longer says this: Item: Stove; Price: 35" in shown.text_content()
    assert shown.xpath("//*[@data-quote]/text()") == ["Item: Stove; Price: 350"]


def test_a_source_outlives_the_renaming_of_its_folder(client, asked, notes):
    source = f"/runs/{asked('How much leave?').id}/sources/1"
    renamed = notes.rename(notes.with_name("papers"))
    assert re.search("notes has been moved.*--docs.*25 days", client().get(source).text)
    assert "25 days" in html.fromstring(client(docs=[str(renamed)]).get(source).text).findtext(".//mark")


def test_files_left_out_are_counted_once_kept_current_and_shown_with_the_answer(page, view, asked, notes):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet()):
        sheet.append(["Sum", "=1+1"])  # neither has a value, which gives the one file two reasons
    book.save(notes / "sums.xlsx")
    run, summary = asked("How much leave?").id, page.locator("#left-out summary")
    for address in (view(), view(docs=[str(notes)])):
        page.goto(at(address, f"/runs/{run}"))
        expect(summary).to_contain_text("2 files")
    assert page.locator("#left-out").text_content().count("have no value") == 2
    (notes / "locked.pdf").unlink()
    expect(summary).to_contain_text("1 file")


def test_a_querys_rows_are_a_table_and_its_source_is_that_step(page, view, store, notes):
    query = "SELECT item, price FROM a"
    model = ScriptedModel([f"Action: sql[{query}]", "Answer: The stove costs 35."])
    recipe = Recipe(docs=[str(write(notes, {"a.csv": SHEET}))]).with_tables_of_docs()
    run = recipe.agent(model=model, store=store, warn=lambda message: None).run("What does a stove cost?")
    page.goto(at(view(), f"/runs/{run.id}"))
    expect(page.locator(".observation td")).to_have_text(["Tent", "90", "Stove", "35"])
    region(page, "Sources").get_by_role("link").click()
    expect(page.locator("tr:has(mark:target) mark")).to_have_text(["Stove", "35"])


def test_indexing_and_the_files_left_out_are_shown(page, view, service, notes, monkeypatch):
    go_on, read = threading.Event(), readers.read
    monkeypatch.setattr(readers, "read", lambda file: (file.kind == ".pdf" or go_on.wait(60)) and read(file))
    page.goto(view(docs=[str(notes)]))
    expect(page.locator("#activity")).to_contain_text("Indexing the documents")
    expect(page.get_by_role("progressbar")).to_be_visible()
    go_on.set()
    page.get_by_text("Left out of the search").click()
    expect(page.locator("#left-out li")).to_have_text([re.compile("notes/locked.pdf.*encrypted")])
    expect(page.locator("#activity")).to_be_empty()


def test_a_model_that_is_being_retried_is_shown(page, view, service):
    back = threading.Event()
    service.script = lambda body: Turn("Paris") if back.is_set() else Fault(503, "Overloaded.")
    page.goto(view())
    ask(page, "The capital of France?", "Question")
    expect(page.locator("#activity")).to_contain_text("is not ready")
    back.set()
    expect(region(page, "Answer")).to_contain_text("Paris")
    expect(page.locator("#activity")).to_be_empty()


def test_the_operator_follows_up_and_forks_a_run_that_has_an_owner(client, asked, store):
    first, web = asked("How much leave?", owner="customer-1").id, client()
    forms = {"follow": {"question": "The boiler guarantee?"}, "fork": {"step": "1", "thought": "Leave."}}
    for action, form in forms.items():
        made = web.post(f"/runs/{first}/{action}", data=form).json()["location"].rpartition("/")[2]
        assert made != first and store.record(made).owner == "customer-1"

"""Someone who is no developer asks about their documents, and opens the source."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.command import SMALL_MODEL
from tests.documents.samples import pdf, write
from tests.servers import Fault, Turn
from tests.web.viewer.conftest import MODEL, at
from tests.web.viewer.test_flows import region
from thinkact import Agent, ScriptedModel
from thinkact.documents import readers
from thinkact.recipes import Recipe

FILLER = "".join(f"## Part {n}\nNothing of note stands in this part.\n\n" for n in range(200))
LINES = [
    *(f"Clause {n} is of no interest." for n in range(45)),
    "The boiler has a guar-",
    "antee of 12 years.",
]


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    files = {
        "handbook.md": f"# Handbook\n{FILLER}## Leave\nStaff get 25 days of <b>leave</b> `<i>`.\n\n{FILLER}",
        "boiler.pdf": pdf(["A cover."], LINES),
        "locked.pdf": pdf(["Secret."], encrypted=True),
    }
    return write(tmp_path / "notes", files)


def librarian(body):
    last = body["messages"][-1]
    if last["role"] != "tool":
        return Turn(calls=[("search", {"query": last["content"]})])
    return Turn(re.search(r"\d+ (?:days|years)", last["content"])[0])


@pytest.fixture
def asked(service, store, notes):
    service.script = librarian
    return Recipe(MODEL, docs=[str(notes)]).agent(store=store, warn=lambda message: None).run


def ask(page, question, label="Question"):
    page.get_by_label(label, exact=True).fill(question)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(question)


def test_a_conversation_is_held_and_its_turns_are_linked(page, view, service, notes):
    service.script = librarian
    page.goto(view(docs=[str(notes)]))
    ask(page, "How much leave?")
    ask(page, "And the boiler guarantee?", "Follow-up question")
    expect(region(page, "Answer")).to_contain_text("12 years")
    said = [message["content"] for message in service.bodies[-1]["messages"]]
    assert said.index("25 days") < said.index("And the boiler guarantee?")
    region(page, "Earlier in the conversation").get_by_role("link", name="How much leave? 25 days").click()
    expect(region(page, "Answer")).to_contain_text("25 days")
    region(page, "Follow-ups").get_by_role("link", name="And the boiler guarantee?").click()
    expect(region(page, "Answer")).to_contain_text("12 years")


def test_a_real_model_holds_a_conversation(page, view, store, notes):
    page.goto(view(model=SMALL_MODEL, strategy="standard"))
    ask(page, "What is the capital of France?")
    expect(region(page, "Answer")).to_contain_text("Paris")
    ask(page, "And the capital of Italy?", "Follow-up question")
    expect(region(page, "Answer")).to_contain_text("Rome")
    expect(region(page, "Earlier in the conversation")).to_contain_text("Paris")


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
    assert "no longer among the documents" in web.get(f"/runs/{boiler}/sources/1").text
    assert web.get(f"/runs/{boiler}/sources/1/page.png").status_code == 404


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
    ask(page, "The capital of France?")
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

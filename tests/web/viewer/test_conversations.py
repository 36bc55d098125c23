"""A conversation is one page, which goes on from its end."""

import re
import threading

from playwright.sync_api import expect

from tests.command import SMALL_MODEL
from tests.documents.samples import write
from tests.web.viewer.conftest import PHONE, at, librarian
from tests.web.viewer.test_flows import ask, button, region, status
from thinkact.results.exchanges import exchanges


def test_the_first_turn_shows_the_whole_conversation_and_continues_its_end(page, view, service, asked):
    first = asked("How much leave?").id
    asked("And the boiler guarantee?", after=first)
    page.goto(at(view(), f"/runs/{first}"))
    later = region(page, "Later in the conversation")
    expect(later).to_contain_text(re.compile(r"And the boiler guarantee\?.*12 years\[1]", re.S))
    page.get_by_label("Follow-up question").press("Escape")
    ask(page, "Leave, again?")
    expect(status(page)).to_have_text("Answered")
    said = [message["content"] for message in service.bodies[-1]["messages"]]
    assert said.index("25 days") < said.index("12 years") < said.index("Leave, again?")
    region(page, "Earlier in the conversation").get_by_role("link", name="Source 1").last.click()
    expect(page.locator(".sources li:target")).to_contain_text("boiler.pdf, page 2")
    page.get_by_role("link", name="Runs").click()
    rows = page.get_by_role("list", name="Runs").get_by_role("link")
    expect(rows).to_have_text([re.compile(r"How much leave\?.*Leave, again\?.*Turn 3", re.S)])


def test_a_real_model_holds_a_conversation_from_any_of_its_turns(page, view, store):
    page.goto(view(model=SMALL_MODEL, strategy="standard"))
    ask(page, "What is the capital of France?", "Question")
    expect(region(page, "Answer")).to_contain_text("Paris")
    ask(page, "And the capital of Italy?")
    expect(region(page, "Answer")).to_contain_text("Rome")
    page.get_by_role("link", name="What is the capital of France?").click()
    expect(region(page, "Later in the conversation")).to_contain_text("Rome")
    ask(page, "And the capital of Japan?")
    expect(region(page, "Answer")).to_contain_text("Tokyo")
    expect(region(page, "Earlier in the conversation")).to_contain_text(re.compile("Paris.*Rome", re.S))
    sent = str(next(exchanges(store.entries(store.record("last").id)))["request"]["messages"])
    assert re.search("France.*Paris.*Italy.*Rome.*Japan", sent)


def test_a_follow_up_uses_the_viewers_model_and_documents_and_says_so(
    page, view, service, asked, notes, tmp_path
):
    run = asked("How much leave?").id
    other = write(tmp_path / "other", {"leave.txt": "Contractors get 10 days of leave."})
    page.goto(at(view(model="openai:new-model", docs=[str(other)]), f"/runs/{run}"))
    expect(page.locator("#setup")).to_contain_text(f"openai:new-model, with {other}")
    expect(page.locator("#setup")).to_contain_text(f"The last turn used openai:test-model, {notes}.")
    ask(page, "And the leave of contractors?")
    expect(region(page, "Answer")).to_contain_text("10 days")
    assert service.bodies[-1]["model"] == "new-model"


def test_a_run_goes_on_after_its_folder_is_renamed(page, view, asked, notes):
    run = asked("How much leave?").id
    renamed = notes.rename(notes.with_name("papers"))
    page.goto(at(view(), f"/runs/{run}"))
    expect(page.locator("#follow")).to_contain_text("Start the viewer with --docs")
    page.goto(at(view(docs=[str(renamed)]), f"/runs/{run}"))
    button(page, "Edit thought of step 1").click()
    page.get_by_label("New thought").fill("I will search for leave.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Forked from")).to_be_visible()
    expect(status(page)).to_have_text("Answered")
    ask(page, "And the boiler guarantee?")
    expect(region(page, "Sources")).to_contain_text("papers/boiler.pdf")


def test_on_a_phone_each_answer_ends_in_view_and_a_turn_is_awaited(page, view, service, asked):
    run, may_reply = None, threading.Event()
    for question in ("How much leave?", "The boiler guarantee?", "Leave, again?"):
        run = asked(question, after=run).id
    service.script = lambda body: may_reply.wait(60) and librarian(body)
    page.set_viewport_size(PHONE)
    page.goto(at(view(), f"/runs/{run}"))
    expect(region(page, "Answer")).to_be_in_viewport(ratio=1)
    ask(page, "And the boiler, again?")
    page.get_by_label("Follow-up question").fill("Too soon?")
    page.keyboard.press("Enter")
    expect(page.locator("#follow")).to_contain_text("still running")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    may_reply.set()
    expect(status(page)).to_have_text("Answered")
    expect(region(page, "Answer")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Follow-up question")).to_have_value("Too soon?")

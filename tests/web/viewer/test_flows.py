"""Each thing that a person does with runs, in a browser."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.servers import Turn
from tests.web.viewer.conftest import SHOP, at, shopkeeper
from thinkact import Agent, ScriptedModel, calculate, tool
from thinkact.core.entry import Entry
from thinkact.core.steps import NOT_FOUND

# Each reply is a line of standard input.
DRIVER = """
import sys
from thinkact import Agent, ScriptedModel, calculate
model = ScriptedModel(lambda request: sys.stdin.readline().replace("|", "\\n"))
Agent(model, tools=[calculate], store=True).run("Sums")
"""


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def status(page):
    return page.locator(".heading .status")


def ask(page, question, label="Follow-up question"):
    page.get_by_label(label, exact=True).fill(question)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(question)


def test_a_question_is_asked_and_its_citation_leads_to_the_marked_quote(page, view, service):
    page.goto(view(tools=[SHOP]))
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert "token" not in page.url
    page.get_by_label("Question").fill("What does a kettle cost?")
    page.keyboard.press("Enter")
    expect(region(page, "Answer")).to_contain_text("Grounded")
    expect(page.get_by_role("article", name="Step 1")).to_contain_text("price[kettle]")
    region(page, "Sources").get_by_role("link").click()
    expect(page.locator(".observation mark:target")).to_have_text("A kettle costs 24 euros.")
    second = page.get_by_role("article", name="Step 2")
    assert "What does a kettle cost?" not in second.inner_html()
    second.get_by_text("Prompt and reply").click()
    expect(second.get_by_role("group", name="Prompt").locator(".message .text")).to_contain_text(
        [message["content"] for message in service.bodies[-1]["messages"]]
    )
    expect(second.get_by_role("group", name="Raw reply")).to_contain_text("24 euros")


def test_runs_are_searched_filtered_marked_and_paged(page, view, store):
    first = Agent(ScriptedModel(["Answer: Lisbon"]), store=store).run("The capital of Portugal?")
    failed = Agent(ScriptedModel([]), store=store).run("Is 100% of it gone?")
    store.create(replace(store.record(failed.id), id="cut", question="Cut short", summary={}))
    for number in range(55):
        store.create(replace(store.record(first.id), id=f"copy{number}", question=f"Copy {number}"))
    page.goto(view())
    rows = page.get_by_role("list", name="Runs").get_by_role("link")
    expect(rows).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(rows).to_have_count(8)
    page.keyboard.press("/")
    page.keyboard.type("%")
    expect(rows).to_have_text([re.compile("100%")])
    expect(page.get_by_label("Search runs")).to_be_focused()
    page.get_by_label("Outcome").select_option("Answered")
    expect(page.get_by_text("No run matches.")).to_be_visible()
    page.get_by_label("Search runs").fill("")
    page.get_by_label("Outcome").select_option("Running or interrupted")
    expect(rows).to_have_text([re.compile(r"Interrupted\s+Cut short")])
    rows.click()
    button(page, "Good for training").click()
    expect(button(page, "Good for training")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="Runs").click()
    page.get_by_label("Good for training").check()
    expect(rows).to_have_text([re.compile("Cut short")])
    assert [record.id for record in store.records(good=True)] == ["cut"]


def test_another_process_is_followed_live_without_disturbing_the_reader(page, view):
    page.goto(view())
    with subprocess.Popen([sys.executable, "-c", DRIVER], stdin=subprocess.PIPE, text=True) as driver:
        try:
            page.get_by_role("link", name=re.compile("Running.*Sums")).click()
            print("Thought: First.|Action: calculate[1 + 1]", file=driver.stdin, flush=True)
            page.get_by_text("Prompt and reply").first.click()
            button(page, "Edit thought of step 1").click()
            page.get_by_label("New thought").fill("Half a")
            print("Thought: Second.|Action: calculate[20 + 3]", file=driver.stdin, flush=True)
            expect(page.get_by_role("article", name="Step 2")).to_contain_text("23")
            expect(status(page)).to_have_text("Running")
        finally:
            driver.kill()
    expect(status(page)).to_have_text("Interrupted")
    expect(page.get_by_label("New thought")).to_have_value("Half a")
    expect(page.get_by_label("New thought")).to_be_focused()
    expect(page.get_by_role("group", name="Raw reply")).to_be_visible()


def test_a_thought_is_edited_by_keyboard_and_compared_with_its_parent(page, view, shop_run, store):
    parent = shop_run("What does a kettle cost?")
    entries = store.entries(parent.id)
    page.goto(at(view(tools=[SHOP]), f"/runs/{parent.id}"))
    for key in ("j", "j", "k", "e"):
        page.keyboard.press(key)
    expect(page.get_by_label("New thought")).to_have_value("I will price the kettle.")
    page.keyboard.press("Escape")
    expect(button(page, "Edit thought of step 1")).to_be_focused()
    expect(button(page, "Edit thought of step 1")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    page.get_by_label("New thought").fill("I meant the toaster.")
    page.keyboard.press("Enter")
    expect(region(page, "Answer")).to_contain_text("31 euros")
    page.get_by_role("link", name="Compare with parent").click()
    expect(region(page, "Parent")).to_contain_text("24 euros")
    expect(region(page, "Fork")).to_contain_text("31 euros")
    old, new = (page.get_by_role("group", name=name).first for name in ("Parent", "Fork"))
    expect(old).to_contain_text("price[kettle]")
    expect(new).to_contain_text(re.compile(r"I meant the toaster.*wrote: I will price the kettle", re.S))
    left, right = old.bounding_box(), new.bounding_box()
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    assert store.entries(parent.id) == entries


def test_a_call_is_allowed_with_other_arguments_or_denied_with_a_reason(page, view, shop_run, home):
    address = view(tools=[SHOP])
    page.goto(at(address, f"/runs/{shop_run('Order a kettle.').id}"))
    page.get_by_label("Reason for denying").press("Enter")
    assert (
        page.locator("form[aria-busy], html[data-settling]").count() == 0
        and button(page, "Deny").is_visible()
    )
    page.get_by_label("Reason for denying").fill("We have one.")
    page.keyboard.press("Enter")
    expect(region(page, "Answer")).to_contain_text("denied this call, so it was not run. We have one.")
    assert not (home / "orders.txt").exists()
    page.goto(at(address, f"/runs/{shop_run('Order a kettle.').id}"))
    page.get_by_text("Change the arguments").click()
    for slip in ("toaster", ""):
        page.get_by_label("Arguments, as JSON").fill(slip)
        button(page, "Allow").click()
        expect(page.get_by_text("must be a JSON object")).to_be_visible()
    page.get_by_label("Arguments, as JSON").fill('{"iten": "toaster"}')
    button(page, "Allow").click()
    expect(page.get_by_text("do not fit order, so the call still waits")).to_be_visible()
    page.get_by_label("Arguments, as JSON").fill('{"item": "toaster"}')
    button(page, "Allow").click()
    expect(status(page)).to_have_text("Answered")
    expect(page.get_by_role("article", name="Step 1")).to_contain_text(
        re.compile(r"order\[toaster]\s+Allowed")
    )
    assert (home / "orders.txt").read_text() == "toaster\n"


def test_what_is_typed_outlasts_the_check_of_a_decision(page, view, shop_run, store):
    run = shop_run("Order a kettle.")
    page.goto(at(view(tools=[SHOP]), f"/runs/{run.id}"))
    page.get_by_label("Reason for denying").fill("Half a")
    with store.lock_run(run.id):
        expect(status(page)).to_have_text("Running")
    expect(status(page)).to_have_text("Paused")
    expect(page.get_by_label("Reason for denying")).to_have_value("Half a")


def test_an_approval_that_the_run_cannot_reach_is_not_recorded(page, view, shop_run, home, store):
    run = shop_run("Order a kettle.")
    # Before the call, the record holds an entry that was made for a request which today's code does not make.
    entries = [Entry("react/1/limit", "limit", {"other": 1}, {"reason": "loop"}), *store.entries(run.id)]
    store.create(replace(store.record(run.id), id="changed"), entries)
    page.goto(at(view(tools=[SHOP]), "/runs/changed"))
    button(page, "Allow").click()
    expect(page.locator("#problem")).to_contain_text("differs from its record")
    expect(button(page, "Deny")).to_be_enabled()
    assert (store.entries("changed"), (home / "orders.txt").exists()) == (entries, False)


def test_without_the_runs_tools_a_decision_is_recorded_and_the_command_is_given(
    page, view, shop_run, home, store
):
    run = shop_run("Order a kettle.")
    page.goto(at(view(), f"/runs/{run.id}"))
    button(page, "Allow").click()
    expect(page.get_by_text(f"thinkact resume {run.id}")).to_be_visible()
    button(page, "Edit thought of step 1").click()
    expect(page.get_by_text(f"thinkact fork {run.id} --step 1 --thought")).to_be_visible()
    assert ((home / "loads.txt").read_text(), (home / "orders.txt").exists()) == ("loaded\n", False)
    assert shop_run.__self__.resume(run.id).answer == "Ordered a kettle."


def test_an_error_goes_once_the_run_has_been_finished_elsewhere(page, view, store):
    def pay() -> str:
        """Pay the bill."""
        return "Paid."

    agent = Agent(
        ScriptedModel(["Action: pay[]", "Answer: Paid."]), tools=[tool(approval=True)(pay)], store=store
    )
    run = agent.run("Pay.")
    page.goto(at(view(), f"/runs/{run.id}"))
    button(page, "Allow").click()
    expect(page.locator("#problem")).to_contain_text("does not have: pay")
    agent.resume(run.id)
    expect(status(page)).to_have_text("Answered")
    assert page.locator("#problem").count() == 0


@pytest.mark.parametrize("tools", [[SHOP], []], ids=["resumed", "only recorded"])
def test_of_tabs_that_decide_at_once_one_wins_and_the_others_are_told(client, shop_run, store, tools):
    run, web = shop_run("Order a kettle."), client(tools=tools)

    def decide(word):
        return web.post(f"/runs/{run.id}/decide", data={"call": run.pending[0].key, "decision": word})

    with ThreadPoolExecutor(4) as tabs:
        replies = list(tabs.map(decide, ["allow", "deny"] * 2))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409]
    assert sum("was not used" in reply.text for reply in replies) == 3


def test_a_decision_that_came_too_late_is_still_explained_when_its_form_has_gone(page, view, shop_run):
    run = shop_run("Order a kettle.")
    page.goto(at(view(tools=[SHOP]), f"/runs/{run.id}"))
    page.route(
        "**/decide",
        lambda route: (shop_run.__self__.resume(run.id, decision=True), route.continue_()),
        times=1,
    )
    button(page, "Deny").click()
    expect(status(page)).to_have_text("Answered")
    expect(page.get_by_text("Your decision was not used")).to_be_visible()


def test_a_run_that_found_nothing_is_not_shown_or_listed_as_answered(page, view, store):
    Agent(ScriptedModel(["Answer: Lisbon"]), store=store).run("The capital of Portugal?")
    Agent(ScriptedModel([f"Answer: {NOT_FOUND}"]), store=store).run("The capital of Atlantis?")
    page.goto(view())
    rows = page.get_by_role("list", name="Runs").get_by_role("link")
    page.get_by_label("Outcome").select_option("Answered")
    expect(rows).to_have_text([re.compile("Portugal")])
    page.get_by_label("Outcome").select_option("Not found")
    expect(rows).to_have_text([re.compile(r"Not found\s+The capital of Atlantis")])
    rows.click()
    expect(status(page)).to_have_text("Not found")


@pytest.mark.parametrize("reply", ["The toaster.", ""])
def test_a_question_to_the_user_is_replied_to_or_declined_and_the_run_goes_on(page, view, service, reply):
    def script(body):
        last = body["messages"][-1]
        asks = Turn(calls=[("ask_user", {"question": "Which one?"})])
        return Turn(f"Noted: {last['content']}") if last["role"] == "tool" else asks

    service.script = script
    page.goto(view(asks=True))
    ask(page, "Buy it.", "Question")
    expect(page.get_by_role("form", name="The agent's question")).to_contain_text("Which one?")
    page.goto(at(view(), f"/runs/{page.url.rpartition('/')[2]}"))  # as after a restart, with no flag
    assert page.get_by_role("textbox").count() == 1
    page.get_by_label("Your reply").fill(reply)
    page.keyboard.press("Enter")
    if not reply:
        button(page, "Do not reply").click()
    expect(region(page, "Answer")).to_contain_text(f"Noted: {reply or 'The user chose not to reply.'}")


def test_a_call_in_doubt_is_not_repeated_unless_a_person_says_so(page, view, shop_run, home, store):
    run = shop_run("Order a kettle.")
    shop_run.__self__.resume(run.id, decision=True)
    entries = store.entries(run.id)
    began = entries[: [entry.kind for entry in entries].index("intent") + 1]
    store.create(replace(store.record(run.id), id="crashed", summary={}), began)
    page.goto(at(view(tools=[SHOP]), "/runs/crashed"))
    button(page, "Resume").click()
    button(page, "Do not repeat").click()
    expect(region(page, "Answer")).to_contain_text("chose not to repeat it")
    assert (home / "orders.txt").read_text() == "kettle\n"


def test_a_run_is_stopped_and_resumed(page, view, service):
    may_reply = threading.Event()
    service.script = lambda body: may_reply.wait() and shopkeeper(body)
    page.goto(view(tools=[SHOP]))
    page.get_by_label("Question").fill("A toaster?")
    button(page, "Ask").click()
    button(page, "Stop").click()
    expect(status(page)).to_have_text("Paused")
    may_reply.set()
    button(page, "Resume").click()
    expect(region(page, "Answer")).to_contain_text("31 euros")


def test_a_question_that_cannot_start_is_kept_and_the_cause_is_shown(page, view, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    page.goto(view(model="anthropic:test-model"))
    page.get_by_label("Question").fill("A long question")
    button(page, "Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("ANTHROPIC_API_KEY")
    expect(page.get_by_label("Question")).to_have_value("A long question")


def test_a_thousand_steps_are_shown_and_their_prompts_are_not_sent_with_them(page, view, store):
    replies = [f"Thought: Add {n}.\nAction: calculate[{n} + 5000]" for n in range(999)]
    agent = Agent(ScriptedModel([*replies, "Answer: 5700"]), tools=[calculate], max_steps=1000, store=store)
    response = page.goto(at(view(), f"/runs/{agent.run('What is 700 + 5000?').id}"))
    assert len(response.body()) < 2_000_000
    assert page.locator("article").count() == 1000
    page.locator(".sources a").click()
    expect(page.locator("#step-701 mark:target")).to_be_in_viewport()
    page.locator("#step-1000 summary").click()
    expect(page.locator("#step-1000 .transcript").first).to_contain_text("Add 998.")

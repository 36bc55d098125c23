"""The second click comes once the page has answered the first, which is when it does harm."""

import threading

import pytest
from playwright.sync_api import expect

from tests.servers import Turn
from tests.web.viewer.conftest import SHOP, at, shopkeeper
from tests.web.viewer.test_flows import button, status

# Each form that is sent is noted. While time stands still, no machine is too slow to click in time.
WATCH = """
window.sent = [];
addEventListener("submit", (event) => sent.push(event.target.id), true);
if (STILL) {
  const later = setTimeout;
  Date.now = () => 1e12;
  window.setTimeout = (work, wait, ...rest) => later(work, wait === 700 ? 1e8 : wait, ...rest);
}
"""


@pytest.fixture(params=[1, 2], ids=["a quick click", "a slow double click"])
def count(request):
    return request.param


@pytest.fixture
def page(browser, view, count):
    with browser.new_context() as context:
        context.add_init_script(WATCH.replace("STILL", "true" if count == 1 else "false"))
        yield context.new_page()


def click_again(page, target, count):
    """Returns the forms that this page has sent."""
    expect(target).to_be_visible()
    if count == 2:
        expect(page.locator("html[data-settling]")).to_have_count(0)
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)
    return page.evaluate("sent")


def test_allow_does_not_approve_the_next_call_too(page, count, view, service, shop_run, home):
    service.script = lambda body: Turn(calls=[("order", {"item": "kettle"}), ("order", {"item": "toaster"})])
    run = shop_run("Order both.")
    page.goto(at(view(tools=[SHOP]), f"/runs/{run.id}"))
    button(page, "Allow").first.click()
    expect(button(page, "Allow")).to_have_count(1)
    assert click_again(page, button(page, "Allow"), count) == [f"waiting-{run.pending[0].key}"]


def test_resume_is_not_followed_by_stop(page, count, view, service, shop_run):
    run, may_reply = shop_run("Order a kettle."), threading.Event()
    shop_run.__self__.decide(run.id, True)
    service.script = lambda body: may_reply.wait() and shopkeeper(body)
    page.goto(at(view(tools=[SHOP]), f"/runs/{run.id}"))
    button(page, "Resume").click()
    sent = click_again(page, button(page, "Stop"), count)
    may_reply.set()
    assert sent == ["resume"]
    expect(status(page)).to_have_text("Answered")


def test_ask_starts_one_run_and_does_not_stop_it(page, count, view, service, store):
    may_reply = threading.Event()
    service.script = lambda body: may_reply.wait() and shopkeeper(body)
    page.goto(view(tools=[SHOP]))
    # The form is sent again at the last moment: the first has been answered, and the next page is on its way.
    page.evaluate("addEventListener('beforeunload', () => setTimeout(() => ask.requestSubmit()))")
    page.get_by_label("Question").fill("A toaster?")
    button(page, "Ask").click()
    sent = click_again(page, button(page, "Stop"), count)
    may_reply.set()
    expect(status(page)).to_have_text("Answered")
    assert (sent, len(store.records())) == ([], 1)

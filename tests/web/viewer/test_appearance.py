"""Text stays text, and every page fits and can be read, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.web.viewer.conftest import at
from thinkact import Agent, ScriptedModel, tool
from thinkact.evaluation import Case, evaluate
from thinkact.html.page import run_page

MARKUP = "</textarea></title></style>\"'><img src=x onerror=alert(1)><script>alert(2)</script>" + "W" * 200


def echo(text: str) -> str:
    """Say it back."""
    return f"Code 7731 {text}"


@tool(approval=True)
def send(text: str) -> str:
    """Send it."""
    return text


@pytest.fixture
def paths(store):
    """Every kind of page, with markup and an unbroken word wherever text can go."""

    def agent(*replies, **settings):
        return Agent(ScriptedModel(replies), tools=[echo, send], store=store, **settings)

    answer = f"Thought: {MARKUP}\nAnswer: 7731"
    run = agent(f"Thought: {MARKUP}\nAction: echo[{MARKUP}]", answer).run(MARKUP)
    fork = agent(f"Answer: {MARKUP}").fork(run.id, step=2, thought=MARKUP)
    paused = agent(f"Thought: Send.\nAction: send[{MARKUP}]").run(MARKUP)
    voted = agent(f"Answer: {MARKUP}", answer, strategy="cot-sc:2").run(MARKUP)
    first, second = (
        evaluate(agent(reply), [Case(MARKUP, "7731", kind=MARKUP)], name=MARKUP)["id"]
        for reply in (answer, f"Answer: {MARKUP}")
    )
    runs = [f"/runs/{id}" for id in (run.id, f"{fork.id}/compare", paused.id, voted.id)]
    return ["/", *runs, "/evaluations", f"/evaluations/{second}", f"/evaluations/compare|{first}|{second}"]


def test_every_page_shows_markup_as_text_names_its_controls_and_fits_a_phone(page, view, paths):
    address = view()
    page.set_viewport_size({"width": 360, "height": 700})
    for path, *compared in (path.split("|") for path in paths):
        page.goto(at(address, path) + ("&baseline={}&other={}".format(*compared) if compared else ""))
        if path.startswith("/runs"):
            page.get_by_text("Prompt and reply").last.click()
            expect(page.get_by_role("group", name="Prompt").last).to_contain_text(MARKUP)
        assert "<img src=x onerror=alert(1)>" in page.inner_text("main"), path
        assert page.locator("main img, main script").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        lines = [line.strip(" -:") for line in page.locator("body").aria_snapshot().splitlines()]
        controls = ("button", "link", "textbox", "combobox", "searchbox", "checkbox")
        assert [line for line in lines if line.partition(":")[0] in controls] == [], path


def test_the_theme_follows_the_system_until_it_is_switched(page, view):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(colour[4:].partition(",")[0]) < 128

    page.goto(view())
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert not is_dark()


def test_a_single_file_is_styled_under_its_own_policy_and_its_citations_work(page, store, tmp_path):
    replies = [f"Thought: Go.\nAction: echo[{MARKUP}]", "Answer: 7731"]
    run = Agent(ScriptedModel(replies), tools=[echo], store=store).run(MARKUP)
    (tmp_path / "run.html").write_text(run_page(store.record(run.id), run, store.entries(run.id)), "utf-8")
    page.goto((tmp_path / "run.html").as_uri())
    expect(page.locator(".run")).to_have_css("display", "grid")
    page.get_by_role("region", name="Sources").get_by_role("link").click()
    expect(page.locator("mark:target")).to_contain_text("Code 7731")


def test_a_notebooks_own_look_is_untouched_by_a_result(page):
    result = Agent(ScriptedModel(["Answer: 4"])).run("2 + 2?")
    notebook = (
        '<main><h1>A</h1><p class="card step row text"><a href="#">b</a><code>c</code><mark>d</mark></main>'
    )
    looks = """() => [...document.querySelectorAll("html, body, main, main *")].map((element) => {
        const style = getComputedStyle(element);
        return [...style].filter((name) => !/size$|height|width|origin/.test(name))
            .map((name) => name + style.getPropertyValue(name)).join();
    })"""
    page.set_content(notebook)
    before = page.evaluate(looks)
    page.set_content(notebook + result._repr_html_())
    assert page.evaluate(looks) == before
    expect(page.locator(".thinkact .final")).to_have_css("font-weight", "600")

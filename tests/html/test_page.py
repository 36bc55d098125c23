from dataclasses import replace

import pytest
from lxml import html
from pydantic import BaseModel

from tests.agent import test_memory
from tests.command import thinkact
from thinkact import Agent, Feedback, Library, ScriptedModel, calculate, run_python
from thinkact.html.marked_text import blocks
from thinkact.html.page import run_page
from thinkact.results.result import read_result


def lookup(item: str) -> str:
    """Look up a price."""
    if item == "nothing":
        raise KeyError(item)
    return f"Prices include tax. A {item} costs {len(item) * 7} euros. Delivery is free."


def page_of(agent, run):
    return html.fromstring(run_page(agent.store.record(run.id), run, agent.store.entries(run.id)))


def page_for(replies, question="How much?", world=None, **settings):
    agent = Agent(ScriptedModel(replies), **{"tools": [lookup], **settings})
    return page_of(agent, agent.run(question, world=world))


def texts(page, path):
    return [" ".join(element.text_content().split()) for element in page.xpath(path)]


def test_each_source_links_to_its_quote_in_the_call_that_it_came_from():
    calls = [("lookup", {"item": "kettle"}), ("lookup", {"item": "toaster"})]
    page = page_for([calls, "42 euros and 49 euros"], format="native")
    links = page.xpath("//ol[@class='sources']//a")
    marked = [page.get_element_by_id(link.get("href")[1:]).text for link in links]
    assert marked == [link.findtext("q") for link in links] == [lookup(c[1]["item"])[20:-18] for c in calls]
    assert texts(page, "//div[@class='text observation']") == [lookup("kettle"), lookup("toaster")]


def test_each_sentence_and_row_is_marked_with_its_source_or_as_having_none():
    calls = [("lookup", {"item": "kettle"}), ("lookup", {"item": "toaster"})]
    table = "| Item | Price |\n|---|---|\n| kettle | 42 euros |\n| toaster | 49 euros |"
    page = page_for([calls, f"Delivery is free. They come from Ghent.\n{table}"], format="native")
    (answer,) = page.find_class("final")
    assert texts(answer, ".")[0].startswith("Delivery is free.[1] They come from Ghent. No source.")
    assert texts(answer, ".//td") == ["kettle", "42 euros[2]", "toaster", "49 euros[3]"]
    sources = [page.get_element_by_id(link[1:]).findtext(".//q") for link in answer.xpath(".//a/@href")]
    assert sources == ["Delivery is free.", "A kettle costs 42 euros.", "A toaster costs 49 euros."]


def test_a_withheld_answer_has_its_own_badge_and_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    (tmp_path / "a.txt").write_text("The rent is 640 euros.")
    replies = ["Action: search[rent]", *["Answer: The rent is 975 euros."] * 3]
    page = page_for(replies, "What is the rent?", tools=[Library(tmp_path / "a.txt")])
    assert texts(page, "//*[@class='status']") == ["Withheld"]
    assert "a figure or name that is in none of the sources" in texts(page, "//*[@aria-label='Answer']")[0]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("3 rows:\na | b\n | 2\n3 | \nA note.", [["a", "b"], ["", "2"], ["3", ""]]),
        ("|a|b|\n|:-|--:|\n|1|2|", [["a", "b"], ["1", "2"]]),
        ("a | b\n1 | 2 | 3", []),
        ("Either this | or that.", []),
    ],
)
def test_only_lines_with_the_same_cells_become_a_table(text, rows):
    found = [row for block in blocks(text, {}, tables=True) for row in block.rows]
    assert [[piece.text for (piece,) in row] for row in found] == rows


def test_votes_and_each_sample_are_shown():
    page = page_for(["Thought: a\nAnswer: 4", "Thought: b\nAnswer: 5", "Answer: 4"], strategy="cot-sc:3")
    assert texts(page, "//ul[@class='votes']//span") == ["4", "2 of 3", "5", "1 of 3"]
    assert texts(page, "//h3") == [f"Sample {n} · Chain of thought" for n in (1, 2, 3)]


def test_attempts_their_lessons_and_a_worlds_opening_are_shown():
    class Door:
        def reset(self):
            return "You face a door."

        def step(self, action):
            return Feedback(f"You {action}.", done=True, reward=float(action == "pull"))

    replies = ["Action: push", "Thought: It opens towards me.", "Action: pull"]
    page = page_for(replies, "", Door(), tools=[], strategy="reflexion")
    assert texts(page, "//h3") == ["Attempt 1 · ReAct", "Attempt 2 · ReAct"]
    assert texts(page, "//span[@class='label thought']") == ["Lesson"]
    assert texts(page, "//*[@class='row opening']/div") == ["You face a door."] * 2
    assert "Lesson: It opens towards me." in texts(page, "//ol[@class='attempts']/li")[0]


def test_a_nested_agents_steps_lie_inside_the_call():
    inner = Agent(ScriptedModel(["Action: lookup[kettle]", "Answer: 42"]), tools=[lookup])
    page = page_for(["Action: buyer[A kettle?]", "Answer: 42"], tools=[inner.as_tool("buyer")])
    assert page.xpath("//article[@id='step-1']//article/@aria-label") == ["Step 1.1", "Step 1.2"]
    assert len(page.xpath("//@id")) == len(set(page.xpath("//@id")))


def test_code_is_shown_in_its_lines_with_the_calls_that_it_made():
    code = 'for item in ("kettle", "toaster"):\n    print(lookup(item))'
    page = page_for([[("run_python", {"code": code})], "Done."], tools=[run_python, lookup], format="native")
    assert page.xpath("string(//*[@class='text code'])") == code
    (nested,) = page.find_class("nested")
    assert texts(nested, "summary | .//code") == [
        "2 calls made by this code",
        "lookup[kettle]",
        "lookup[toaster]",
    ]
    assert "automatically" not in nested.text_content()


def test_a_summary_is_shown_in_the_step_that_it_made_room_for():
    model = test_memory.forgetful(test_memory.reading(15, "Answer: Code 7002"), 2000)
    agent = Agent(model, tools=[test_memory.page], max_steps=20)
    page = page_of(agent, agent.run("Which code opens locker 2?"))
    first = page.xpath("//article/details[starts-with(summary, 'Summary of the first')]")[0]
    assert first.find_class("summary")[0].text.startswith("Locker 1 opens with code 7001\nLocker 2")
    assert "You write short notes" in texts(first, ".//*[@aria-label='Prompt']")[0]
    assert not page.xpath("//article[@aria-label='No step']")


def test_replies_that_gave_no_step_can_still_be_read():
    page = page_for(["Action: lookup[kettle]", *["Thought: Hmm."] * 3])
    (fruitless,) = page.xpath("//article[@aria-label='No step']")
    assert len(fruitless.xpath("p[contains(@class, 'notice')]")) == 3
    assert texts(fruitless, ".//*[@aria-label='Raw reply']//*[@class='text']") == ["Thought: Hmm."] * 3


def test_a_notice_between_steps_goes_with_the_next_one():
    page = page_for([*["Action: lookup[kettle]"] * 2, "Answer: 42"])
    assert page.xpath("//article[p[contains(., 'repeating itself')]]/@aria-label") == ["Step 3"]


def test_a_tools_traceback_is_kept_beside_its_error():
    page = page_for(["Action: lookup[nothing]", "Answer: I could not find it."])
    assert texts(page, "//div[@class='text error']") == ["KeyError: 'nothing'"]
    assert "Traceback" in texts(page, "//*[@aria-label='Whole output']")[0]


def test_markup_and_marks_that_reorder_text_are_shown_as_text():
    text = "<b onclick=x>{{ 7 * 7 }}</b>\u202e\x1b"
    agent = Agent(
        ScriptedModel([f"Thought: {text}\nAction: lookup[{text}]", f"Answer: {text}"]), tools=[lookup]
    )
    run = agent.run(text)
    for page in (page_of(agent, run), html.fromstring(run._repr_html_())):
        assert not page.xpath("//@onclick | //script | //@src | //link")
        shown = texts(page, "//*[@class='text question' or @class='text thought' or @class='claim']")
        assert shown == [r"<b onclick=x>{{ 7 * 7 }}</b>\u202e\u001b"] * 3


@pytest.mark.parametrize("odd", [7, "text", None, [1], [{"answer": 1}], [{"answer": [], "count": "<b>"}]])
def test_details_of_any_shape_do_not_break_the_page(odd):
    agent = Agent(ScriptedModel(["Answer: 4"]))
    record = agent.store.record(agent.run("2 + 2?").id)
    summary = record.summary | {"details": dict.fromkeys(("votes", "attempts", "samples", "reward"), odd)}
    record, entries = replace(record, summary=summary), agent.store.entries(record.id)
    page = html.fromstring(run_page(record, read_result(record, entries), entries))
    assert texts(page, "//*[@class='text final']") == ["4"]


def test_the_file_grows_with_the_run_and_not_its_square():
    def size(steps):
        replies = [*(f"Action: calculate[{n} + 1]" for n in range(steps)), "Answer: done"]
        return len(html.tostring(page_for(replies, tools=[calculate], max_steps=steps + 1).body))

    assert size(200) < 11 * size(20)


def test_a_typed_answer_is_displayed_and_two_displays_share_no_anchor():
    class Price(BaseModel):
        euros: int

    replies = ["Action: lookup[kettle]", 'Answer: {"euros": 42}']
    result = Agent(ScriptedModel(replies), tools=[lookup], output=Price).run("How much?")
    first, second = (html.fromstring(result._repr_html_()) for _ in range(2))
    assert texts(first, "//*[@class='text final']") == ['{ "euros": 42[1] }']
    assert first.xpath("//mark/@id") and not set(first.xpath("//@id")) & set(second.xpath("//@id"))


def test_show_html_prints_the_whole_page_in_any_locale():
    run = Agent(ScriptedModel(["Answer: 東京"]), store=True).run("日本の首都は?")
    done = thinkact("show", run.id, "--html", env={"PYTHONIOENCODING": "ascii"})
    assert done.stdout.startswith("<!doctype html>")
    assert texts(html.fromstring(done.stdout), "//h1 | //*[@class='text final']") == ["日本の首都は?", "東京"]

import json
import os
import re
import subprocess
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.command import COMMAND
from tests.web.viewer.conftest import MODEL, SHOP, at
from thinkact import Agent, ScriptedModel, calculate
from thinkact.core.errors import Outage
from thinkact.evaluation import Case, evaluate, evaluate_benchmark

SUMS = [Case(f"What is {n} + {n}?", str(2 * n)) for n in range(10)]


def evaluated(store, name, mistakes, cases=SUMS):
    def reply(request):
        n = int(re.search(r"What is (\d+)", request.messages[-1].text)[1])
        return mistakes.get(n, f"Answer: {2 * n}")

    return evaluate(Agent(ScriptedModel(reply), strategy="standard", store=store), cases, name=name)


def test_the_chart_of_failures_leads_to_the_runs_and_two_evaluations_are_compared(page, view, store):
    evaluated(store, "before", {1: "Answer: 99", 3: "Answer: 99", 4: "Answer: about 8"})
    evaluated(store, "after", {5: "Answer: 99"})
    page.goto(view())
    page.get_by_role("link", name="Evaluations").click()
    page.get_by_role("link", name="before").click()
    expect(page.get_by_role("region", name="Scores")).to_contain_text(re.compile(r"70\.0\s+39\.7 to 89\.2"))
    page.get_by_role("region", name="Failures").get_by_role("link", name="Unsupported answer 2").click()
    cases = page.get_by_role("region", name="Cases").get_by_role("listitem")
    expect(cases).to_contain_text(["What is 1 + 1?", "What is 3 + 3?"])
    expect(cases).to_have_count(2)
    expect(cases.last.locator(".line")).to_have_text(["What is 3 + 3?", "99", "Expected: 6"])
    cases.last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("What is 3 + 3?")
    page.get_by_role("link", name="Evaluations").click()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("region", name="Difference")).to_contain_text(
        re.compile(r"\+20\.0.*3 got better and 1 got worse", re.S)
    )
    page.get_by_role("listitem").filter(has_text="Worse").get_by_role("link", name="Other's run").click()
    expect(page.get_by_role("region", name="Answer")).to_contain_text("99")


def test_evaluations_with_nothing_scored_or_in_common_are_shown(client, store):
    http = client()
    assert "No evaluations yet" in http.get("/evaluations").text
    down = evaluated(store, "down", {0: Outage("The service is down.")}, SUMS[:1])["id"]
    other = evaluated(store, "other", {}, SUMS[1:2])["id"]
    assert "0 of 1 case" in http.get("/evaluations").text
    shown = http.get(f"/evaluations/{down}?cases=unscored").text
    assert "No case has finished yet" in shown and "What is 0 + 0?" in shown
    assert (
        "no finished case in common" in http.get(f"/evaluations/compare?baseline={down}&other={other}").text
    )


def test_cases_are_paged(client, store):
    id = evaluated(store, "many", {}, [Case(f"What is {n} + {n}?", str(2 * n)) for n in range(52)])["id"]
    http = client()
    pages = [re.findall(r"What is (\d+)", http.get(f"/evaluations/{id}?page={n}").text) for n in (1, 2)]
    assert pages == [list(map(str, range(50))), ["50", "51"]]


def test_an_evaluation_says_that_it_runs_and_once_killed_how_to_go_on(page, view, service, store, tmp_path):
    asked, released = threading.Event(), threading.Event()
    answer = service.script

    def slow_for_toasters(body):
        if "toaster" in body["messages"][1]["content"] and not released.is_set():
            asked.set()
            released.wait(120)
        return answer(body)

    service.script = slow_for_toasters
    (tmp_path / "my cases.csv").write_text("question,answer\nPrice of a kettle?,x\nPrice of a toaster?,y\n")
    words = ["eval", "my cases.csv", "--model", MODEL, "--tools", SHOP, "--concurrency", "1", "--fresh"]
    with subprocess.Popen([*COMMAND, *words], cwd=tmp_path) as process:
        try:
            assert asked.wait(120)
            page.goto(at(view(tools=[SHOP]), "/evaluations"))
            page.get_by_role("link", name=re.compile(r"Running.*my cases")).click()
            expect(page.locator(".heading")).to_contain_text(re.compile(r"Running\s+1 of 2 cases"))
            expect(page.locator("#go-on")).to_have_count(0)
        finally:
            process.kill()
            released.set()
    expect(page.locator(".heading")).to_contain_text("Stopped")
    command = page.locator("#go-on .command").text_content()
    page.get_by_role("link", name="Price of a toaster?").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("region", name="Score")).to_contain_text(re.compile(r"Wrong.*Expected: y", re.S))
    page.get_by_role("link", name="Its evaluation").click()
    expect(page.locator(".heading")).to_contain_text(re.compile(r"Finished\s+2 of 2 cases"))
    asked_before, path = len(service.bodies), f"{Path(COMMAND[0]).parent}{os.pathsep}{os.environ['PATH']}"
    assert subprocess.run(command, shell=True, env=os.environ | {"PATH": path}).returncode == 0
    assert ([one.complete for one in store.evaluations.all()], len(service.bodies)) == ([True], asked_before)


def test_a_case_that_waited_for_approval_is_scored_once_it_is_allowed(page, view, service, store, tmp_path):
    (tmp_path / "cases.csv").write_text("question,answer\nOrder a kettle.,kettle\n")
    (report,) = evaluate_benchmark(tmp_path / "cases.csv", model=MODEL, tools=[SHOP], store=store)
    page.goto(at(view(tools=[SHOP]), f"/evaluations/{report['id']}"))
    page.get_by_role("note", name="How to go on").get_by_role("link", name="1 case").click()
    page.get_by_role("link", name="Order a kettle.").click()
    score = page.get_by_role("region", name="Score")
    expect(score).to_contain_text(re.compile(r"Not scored.*Expected: kettle", re.S))
    page.get_by_role("button", name="Allow").click()
    expect(score).to_contain_text("Contains 100.0")
    page.get_by_role("link", name="Evaluations").click()
    expect(page.get_by_role("list", name="Evaluations")).to_contain_text("Finished")


def test_wrong_and_unsupported_cases_are_filtered(page, view, store):
    def reply(request):
        n = int(re.search(r"What is (\d+)", request.messages[1].text)[1])
        if len(request.messages) == 2:
            return f"Action: calculate[{'700 + 1' if n == 7 else f'{n} + {n}'}]"
        return {1: "Answer: 99", 4: "Answer: about 8"}.get(n, f"Answer: {2 * n}")

    id = evaluate(Agent(ScriptedModel(reply), tools=[calculate], store=store), SUMS[1:])["id"]
    page.goto(at(view(), f"/evaluations/{id}"))
    cases = page.get_by_role("region", name="Cases").get_by_role("listitem")
    for name, shown in (("Wrong 2", [1, 4]), ("Right, but unsupported 1", [7]), ("All 9", range(1, 10))):
        page.get_by_role("navigation", name="Filter the cases").get_by_role("link", name=name).click()
        expect(cases).to_have_text([re.compile(rf"What is {n} ") for n in shown])


def test_unlabelled_cases_are_marked_by_keyboard_and_none_is_called_wrong(page, view, store):
    cases = [Case(case.question) for case in SUMS[:4]]
    page.goto(at(view(), f"/evaluations/{evaluated(store, 'own', {}, cases)['id']}"))
    assert "Wrong" not in page.inner_text("main")
    for key in "jmjmm":
        page.keyboard.press(key)
    expect(page.locator("#mark-all")).to_contain_text("3 runs marked")
    page.get_by_role("button", name="Good").last.click()
    expect(page.locator("#mark-all")).to_contain_text("2 runs marked")
    assert {record.question for record in store.records(good=True)} == {SUMS[0].question, SUMS[2].question}
    assert "leave out" not in page.inner_text("main")


def test_all_right_cases_are_marked_at_once_and_what_export_leaves_out_is_said(page, view, store):
    id = evaluated(store, "sums", {1: "Answer: 99"})["id"]
    page.goto(at(view(), f"/evaluations/{id}"))
    page.get_by_role("button", name="Mark 9 right cases").click()
    expect(page.locator("#mark-all")).to_contain_text(
        f"leave out 9 runs: its question is in the evaluation {id}"
    )
    assert len(store.good_runs(id)) == 9 and not store.records(good=True, search="99")
    page.get_by_role("button", name="Unmark 9 right cases").click()
    expect(page.locator("#mark-all")).to_contain_text("0 runs marked")
    page.get_by_role("link", name=SUMS[1].question).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(SUMS[1].question)
    page.keyboard.press("m")
    expect(page.get_by_text("leave out this run")).to_contain_text("--split train")


def test_the_compare_menus_show_model_and_date_and_keep_their_choice(page, view, store):
    moved = [Case("What is 50 + 50?", "100"), Case(SUMS[0].question, "1"), *SUMS[1:]]
    first, second, _ = (evaluated(store, "sums", {}, cases)["id"] for cases in (SUMS, moved, SUMS[:2]))
    page.goto(at(view(), "/evaluations"))
    baseline, other = (
        page.get_by_label("Baseline", exact=True).first,
        page.get_by_label("Compared with").first,
    )

    def expect_choice():
        expect(baseline).to_have_value(first)
        expect(other).to_have_value(second)

    expect(baseline.locator("option").first).to_have_text(
        re.compile(r"^20\d\d-\d\d-\d\d \d\d:\d\d · scripted")
    )
    baseline.select_option(first)
    other.select_option(second)
    evaluated(store, "latest", {})
    expect(page.get_by_role("link", name="latest")).to_be_visible()
    expect_choice()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("region", name="Difference")).to_contain_text("Of the 10 cases")
    expect(page.get_by_role("note", name="Changed expected")).to_contain_text("0 + 0? was 0, and is now 1")
    expect_choice()
    other.select_option(index=0)
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("region", name="Other")).to_contain_text("latest")
    page.go_back()
    expect(page.get_by_role("note", name="Changed expected")).to_be_visible()
    expect_choice()
    page.go_back()
    page.reload()
    expect_choice()


def test_on_a_phone_long_categories_fit_and_the_papers_figure_stands_apart(page, view, store, tmp_path):
    kinds = ["Questions about refunds, returns and exchanges in the European Union", "Rückerstattungs" * 6]
    data = tmp_path / "hotpot_dev.json"
    data.write_text(json.dumps([{"question": f"{kind}?", "answer": "yes", "type": kind} for kind in kinds]))
    model = ScriptedModel(lambda request: "Answer: yes")
    ids = [
        one["id"]
        for one in evaluate_benchmark(
            "hotpotqa", data=data, model=model, strategy="standard,cot", store=store
        )
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    address = view()
    compared = f"{at(address, '/evaluations/compare')}&baseline={ids[0]}&other={ids[1]}"
    for url in (at(address, "/evaluations"), compared, at(address, f"/evaluations/{ids[0]}")):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, url
    scores = page.get_by_role("region", name="Scores")
    for figure in scores.get_by_role("listitem").locator("b").all():
        box = figure.bounding_box()
        assert box["height"] < 25 and box["x"] + box["width"] < 360
    expect(scores.get_by_role("listitem")).to_have_count(2)
    expect(scores).not_to_contain_text("28.7")
    expect(page.get_by_role("complementary")).to_contain_text(re.compile(r"Not your result.*28\.7", re.S))


def test_the_strategies_of_one_command_are_one_table(page, view, store, tmp_path):
    (tmp_path / "cases.csv").write_text("question,answer\nOne?,1\nTwo?,2\n")
    for answer in ("3", "1"):  # the same command twice makes two tables
        model = ScriptedModel(lambda request, answer=answer: f"Answer: {answer}")
        evaluate_benchmark(tmp_path / "cases.csv", model=model, strategy="standard,cot,react", store=store)
    page.goto(view())
    page.get_by_role("link", name="Evaluations").click()
    tables = page.get_by_role("link", name="3 strategies in one table")
    expect(tables).to_have_count(2)
    tables.first.click()
    expect(page.get_by_role("rowheader")).to_have_text(["standard", "cot", "react"])
    expect(page.get_by_role("row").last).to_contain_text(re.compile(r"50\.0\s+9\.5 to 90\.5"))
    page.get_by_role("link", name="cot", exact=True).click()
    page.get_by_role("link", name="see the table").click()
    page.get_by_role("link", name="Compare").last.click()
    expect(page.get_by_role("region", name="Other")).to_contain_text("react")

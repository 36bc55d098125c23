"""Scores by a judge or by the user's function, splits of own cases, and cases with no answer."""

import json

import pytest

from tests.command import thinkact
from tests.servers.chat import ChatServer
from tests.servers.standin import Turn
from thinkact import Agent, InputError, Library, ScriptedModel, tool
from thinkact.core.errors import ModelError
from thinkact.evaluation import Case, evaluate, evaluate_benchmark, judge_agreement
from thinkact.evaluation.report_text import write_reports
from thinkact.evaluation.reports import Gate, report

LEAVE = "How long is the sabbatical?"
SAID = {LEAVE: "A 6-week paid sabbatical", "Capital?": "Paris", "Open?": "Not on Sundays", "Fee?": "No idea"}
CASES = [Case(LEAVE, "6 weeks"), Case("Capital?", "Paris"), Case("Open?", "On Sundays"), Case("Fee?", "N/A")]


def answering(**options):
    model = ScriptedModel(
        lambda request: f"Answer: {SAID[request.messages[-1].text.removeprefix('Question: ')]}"
    )
    return Agent(model, **options)


def test_a_judge_decides_what_words_cannot_and_the_report_shows_where_it_differs():
    judge = ScriptedModel(["<think>No, wait.</think>**Yes**, it is.", "It is the opposite, so no."])
    found = evaluate(answering(), CASES, judge=judge, concurrency=1)
    assert found["metrics"].items() >= {"judge": 0.5, "em": 0.25, "contains": 0.5}.items()
    first, _, third, _ = (f"{found['id']}-{number}" for number in range(1, 5))
    assert found["judge"].items() >= {"agreement": 0.5, "accepted": [first], "rejected": [third]}.items()
    assert len(judge.requests) == 2 and "Expected: 6 weeks" in judge.requests[0].messages[-1].text
    assert "agrees with contains on 50%" in write_reports([found], [])


@pytest.mark.parametrize("fault", [ModelError("The judge is down."), "Perhaps."])
def test_a_case_that_the_judge_gave_no_verdict_on_is_judged_later_and_not_run_again(fault, tmp_path):
    agent = Agent(ScriptedModel(["Answer: six-week"]), store=tmp_path / "runs.sqlite")
    judge = ScriptedModel([fault, "yes"])
    first = evaluate(agent, CASES[:1], judge=judge, name="leave")
    assert (first["n"], first["outages"], report(agent.store, first["id"])["n"]) == (0, 1, 0)
    second = evaluate(agent, CASES[:1], judge=judge, name="leave")
    assert (second["id"], second["metrics"]["judge"]) == (first["id"], 1)


def test_without_a_judge_another_form_of_the_answer_is_a_near_miss(tmp_path):
    (tmp_path / "sabbatical.md").write_text("After five years you get a 6-week paid sabbatical.")
    replies = [
        "Action: search[sabbatical]",
        "Answer: A 6-week paid sabbatical",
        "Action: search[sabbatical]",
        "Answer: paid",
    ]
    agent = Agent(ScriptedModel(replies), tools=[Library(tmp_path, protocol="paper")])
    failures = evaluate(agent, CASES[:1] * 2, concurrency=1)["failures"]
    assert [one["kind"] for one in failures if one["count"]] == ["reasoning", "near_miss"]


def test_a_judges_agreement_with_known_labels_is_reported_beside_that_of_the_words(tmp_path):
    rows = [
        f"{LEAVE},6 weeks,{SAID[LEAVE]},yes",
        "Open?,On Sundays,Not on Sundays,no",
        "Capital?,Paris,Paris,TRUE",
    ]
    (file := tmp_path / "labels.csv").write_text("\n".join(["Question,Answer,Response,Correct", *rows]))
    found = judge_agreement(ScriptedModel(lambda request: "yes"), file)
    assert [found[name]["agreement"] for name in ("judge", "em", "contains")] == [2 / 3, 2 / 3, 1 / 3]
    assert (found["judge"]["wrong_accepted"], found["em"]["right_rejected"]) == (["2"], ["1"])
    file.write_text("question,answer,response,correct\nQ,A,B,maybe")
    with pytest.raises(InputError, match='yes or no as "correct"'):
        judge_agreement(ScriptedModel([]), file)


def test_a_scorer_sees_the_calls_and_the_state_that_its_own_case_left():
    state = {}

    def put(value: int) -> str:
        state["value"] = value
        return "Done."

    def reply(request):
        last = request.messages[-1].text
        return "Answer: Done." if last.startswith("Observation") else f"Action: put[{last[-1]}]"

    def scorer(case, result):
        assert result.steps[0].calls[0].args == state
        return state["value"] / 4

    found = evaluate(
        Agent(ScriptedModel(reply), tools=[put]), [Case(f"Put {n}") for n in (0, 2, 4)], scorer=scorer
    )
    assert found["metrics"] == {"score": 0.5} and not found["correct_but_unsupported"]
    assert [(one["kind"], one["count"]) for one in found["failures"] if one["count"]] == [("reasoning", 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scorer": lambda case, result: None}, "gave None for case How long"),
        ({"scorer": lambda case, result: 7}, "0 to 1"),
        ({"scorer": lambda case, result: float("nan")}, "0 to 1"),
        ({"scorer": lambda result: True}, r"given \(case, result\).*TypeError"),
        ({"scorer": "score.py"}, "FILE.py:NAME"),
        ({"scorer": bool, "judge": "local"}, "either a judge or a scorer"),
        ({"split": "valid"}, "train, dev, test, all"),
    ],
)
def test_an_unfit_scorer_or_split_is_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(answering(), CASES[:1], **options)


def test_a_paused_case_is_scored_by_its_own_scorer_and_a_changed_scorer_starts_anew(tmp_path):
    def reply(request):
        return "Action: pay[]" if request.messages[-1].text.endswith("Pay.") else "Answer: Done."

    pay = tool(name="pay", approval=True)(lambda: "Paid.")
    agent, cases = (
        Agent(ScriptedModel(reply), tools=[pay], store=tmp_path / "s.sqlite"),
        [Case("Pay."), Case("Rest.")],
    )

    async def acted(case, result):
        return len(result.steps) > 1

    first = evaluate(agent, cases, scorer=acted, name="pay")
    agent.resume(first["unfinished"][0]["run"], decision=True)
    assert report(agent.store, first["id"])["n"] == 1
    with pytest.warns(UserWarning, match="a change of: scorer"):
        assert evaluate(agent, cases, scorer=lambda case, result: 1, name="pay")["id"] != first["id"]
    assert evaluate(agent, cases, scorer=acted, name="pay")["metrics"] == {"score": 0.5}


@pytest.mark.parametrize("apart", [False, True])
def test_a_scorer_in_a_file_shares_the_tools_state_and_is_no_tool(tmp_path, apart):
    tools = "seen = []\ndef put(value: int) -> str:\n    seen.append(value)\n    return 'Done.'\n"
    score = "def score(case, result):\n    return seen[-1:] == [int(case.row['wanted'])]\n"
    (tmp_path / "till.py").write_text(tools if apart else tools + score)
    (tmp_path / "marks.py").write_text(f"from till import seen\n{score}")
    (tmp_path / "cases.csv").write_text("task,wanted\nPut.,3\nPut again.,4\n")
    model = ScriptedModel(["Action: put[3]", "Answer: Done."] * 2)
    scorer = f"{tmp_path / ('marks.py' if apart else 'till.py')}:score"
    [found] = evaluate_benchmark(
        tmp_path / "cases.csv", model=model, tools=tmp_path / "till.py", scorer=scorer
    )
    assert found["metrics"] == {"score": 0.5} and "score" not in model.requests[0].messages[0].text


def questions_in(split, file):
    model = ScriptedModel(["Answer: 1"] * 200)
    evaluate_benchmark(file, model=model, split=split)
    return {request.messages[-1].text for request in model.requests}


def test_splits_share_no_question_and_keep_theirs_when_rows_are_added(tmp_path):
    (file := tmp_path / "cases.csv").write_text("q,a\n" + "".join(f"Is {n} odd?,1\n" for n in range(50)))
    train, dev, test = (questions_in(split, file) for split in ("train", "dev", "test"))
    assert len(train | dev | test) == len(train) + len(dev) + len(test) == 50 and len(train) > len(test) > 3
    file.write_text("q,a\n" + "".join(f"Is {n} odd?,1\n" for n in reversed(range(60))))
    assert test <= questions_in("test", file) and not train & questions_in("test", file)
    file.write_text("q,a,Split\nOne?,1,Test\nTwo?,1,spare\n")
    assert (questions_in("test", file), questions_in("spare", file)) == (
        {"Question: One?"},
        {"Question: Two?"},
    )


@pytest.mark.parametrize(
    ("header", "options"),
    [("question,id", {}), ("question,answer", {}), ("question,by", {"answer_column": "none"})],
)
def test_questions_with_no_answers_are_run_and_are_neither_right_nor_wrong(tmp_path, header, options):
    (file := tmp_path / "cases.csv").write_text(f"{header}\nCapital?,\nOpen?,\n")
    [found] = evaluate_benchmark(file, model=answering().model, **options)
    assert (found["complete"], found["metrics"]) == (True, {"answered": 1, "grounded": 0})
    assert not any(one["count"] for one in found["failures"])
    with pytest.raises(InputError, match="no expected answers"):
        Gate.read("0.8", list(found["metrics"]))
    with pytest.raises(InputError, match="These cases have none"):
        evaluate_benchmark(file, model=answering().model, judge="local", **options)


def test_an_unknown_column_does_not_pass_for_a_file_without_answers(tmp_path):
    (file := tmp_path / "cases.csv").write_text("question,truth\nCapital?,Paris\n")
    with pytest.raises(InputError, match="--answer-column none"):
        evaluate_benchmark(file, model=ScriptedModel([]))


@pytest.mark.heavy
def test_the_command_line_judges_marks_and_exports_a_training_split(tmp_path):
    rows = "".join(
        f"Is {n} odd?,yes,{split},It is.,yes\n" for n, split in enumerate(["train"] * 2 + ["test"])
    )
    (file := tmp_path / "cases.csv").write_text(f"question,answer,split,response,correct\n{rows}")
    with ChatServer(lambda body: Turn("yes" if body["model"] == "judge" else "It is.")) as server:
        flags = ["eval", file, "--model", server.selector, "--judge", "openai:judge", "--json", "--split"]
        train, test = (
            json.loads(thinkact(*flags, one, env=server.environment).stdout) for one in ("train", "test")
        )
        agreed = thinkact("judge", file, "--model", "openai:judge", env=server.environment)
    assert (train["n"], train["metrics"]["judge"], "judge     100.0" in agreed.stdout) == (2, 1, True)
    marked = thinkact("mark", f"{test['id']}-1", "--evaluation", train["id"]).stderr
    assert (
        "Marked 3 runs" in marked and f"leave out {test['id']}-1: its question is in cases.csv test" in marked
    )
    assert len(thinkact("export", "--good").stdout.splitlines()) == 2

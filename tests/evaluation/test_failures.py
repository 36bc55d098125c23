import json

import pytest

from thinkact import Agent, Library, Reply, ScriptedModel
from thinkact.benchmarks import Case, get_benchmark
from thinkact.core.steps import Evidence
from thinkact.evaluation import evaluate
from thinkact.evaluation.failures import failure_kind, is_lucky

PAGES = {
    "Rusalka": "Rusalka is an opera by Antonin Dvorak, with words by Jaroslav Kvapil.",
    "Loire": "The Loire is a river in France.",
}
COMPOSER = Case("Who composed Rusalka?", "Antonin Dvorak")
BOTH = Case(
    "Are Rusalka and Loire both operas?", "no", evidence=(Evidence("Rusalka", ""), Evidence("Loire", ""))
)
CLAIM = Case("Claim: Rusalka is a ballet.", "REFUTES", evidence=(Evidence("Rusalka", ""),))
# A search also ranks by the run's question, so it misses only what no page holds.
UNHELD = Case("Who composed Jenufa?", "Leos Janacek")
ABSENT = Case("Who conducted Rusalka?", "not found")
NOTHING = "Answer: I could not find it in the documents."
RUSALKA, LOIRE = "Action: search[Rusalka]", "Action: search[Loire]"


@pytest.fixture
def run(tmp_path):
    lines = (json.dumps({"title": title, "text": text}) for title, text in PAGES.items())
    (tmp_path / "pages.jsonl").write_text("\n".join(lines))
    tools = [Library(tmp_path / "pages.jsonl")]
    settings = {"max_steps": 4, "check_answers": False}  # as the benchmarks run
    return lambda case, replies: Agent(ScriptedModel(replies), tools=tools, **settings).run(case.question)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("case", "replies", "kind"),
    [
        (COMPOSER, [RUSALKA, "Answer: Jaroslav Kvapil"], "reasoning"),
        (COMPOSER, [RUSALKA] * 4 + ["Answer: Smetana"], "reasoning"),
        (UNHELD, [LOIRE, "Answer: Smetana"], "search"),
        (COMPOSER, [RUSALKA, "Answer: Smetana"], "unsupported"),
        (COMPOSER, ["Answer: Smetana"], "unsupported"),
        (COMPOSER, [RUSALKA, "Answer: Dvorak"], "near_miss"),
        (COMPOSER, [""] * 9, "format"),
        (COMPOSER, [*(f"Action: lookup[{word}]" for word in "wxyz"), "Answer: Smetana"], "step_limit"),
        (COMPOSER, [Reply("I will not.", finish="refusal")], "refused"),
        (Case("When?", "6 May 1990"), ["Answer: 5 May 1990"], "unsupported"),
        (COMPOSER, [RUSALKA, NOTHING], "gave_up"),
        (COMPOSER, [NOTHING], "gave_up"),
        (COMPOSER, [RUSALKA, "Answer: not_found[I cannot tell whether it was Antonin Dvorak.]"], "gave_up"),
        (UNHELD, [LOIRE, NOTHING], "search"),
        (ABSENT, [RUSALKA, "Answer: Jaroslav Kvapil"], "unsupported"),
        (BOTH, [RUSALKA, "Answer: yes"], "search"),
        (BOTH, [RUSALKA, LOIRE, "Answer: yes"], "reasoning"),
        (BOTH, [RUSALKA, LOIRE, "Answer: No, one is a river."], "near_miss"),
        (CLAIM, [RUSALKA, "Answer: false"], "format"),
        (CLAIM, [LOIRE, "Answer: NOT ENOUGH INFO"], "search"),
        (CLAIM, [RUSALKA, "Answer: SUPPORTS"], "reasoning"),
        (CLAIM, ["Answer: SUPPORTS"], "unsupported"),
    ],
)
def test_a_wrong_run_gets_the_kind_that_its_steps_show(run, case, replies, kind):
    scorer = get_benchmark("fever" if case is CLAIM else "hotpotqa").scorer
    assert failure_kind(case, run(case, replies), scorer) == kind


@pytest.mark.parametrize(("case", "lucky"), [(COMPOSER, False), (UNHELD, True)])
def test_a_right_answer_that_no_observation_holds_is_lucky(run, case, lucky):
    result = run(case, [RUSALKA, f"Answer: {case.answer}"])
    assert is_lucky(case, result, get_benchmark("hotpotqa").scorer) is lucky


def test_an_answer_that_is_withheld_is_right_only_where_there_was_none(tmp_path):
    (tmp_path / "notes.md").write_text(PAGES["Rusalka"])
    model = ScriptedModel(
        lambda request: RUSALKA if len(request.messages) == 2 else "Answer: Bedrich Smetana"
    )
    agent = Agent(model, tools=[Library(tmp_path / "notes.md")], check_answers=True, examples=[])
    report = evaluate(agent, [ABSENT, COMPOSER])
    assert report["metrics"] == {"em": 0.5, "f1": 0.5, "contains": 0.5}
    assert {kind["kind"]: kind["count"] for kind in report["failures"] if kind["count"]} == {"gave_up": 1}
    assert report["correct_but_unsupported"] == []

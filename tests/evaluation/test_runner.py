import asyncio
import re

import pytest

from thinkact import Agent, Feedback, InputError, ScriptedModel, ThinkactError, tool
from thinkact.core.errors import Outage
from thinkact.evaluation import Case, evaluate
from thinkact.evaluation.reports import compare, list_evaluations
from thinkact.training.collection import correct_runs

SUMS = [Case(f"What is {n} + {n}?", 2 * n, kind="odd" if n % 2 else "even") for n in range(10)]


def number(request):
    return int(re.findall(r"What is (\d+)", "".join(message.text for message in request.messages))[-1])


def adder(wrong=(), down=(), asked=None, **settings):
    def reply(request):
        n = number(request)
        if asked is not None:
            asked.append(n)
        return Outage("The service is down.") if n in down else f"Answer: {99 if n in wrong else 2 * n}"

    return Agent(ScriptedModel(reply), strategy="standard", **settings)


def test_the_report_has_scores_intervals_kinds_and_the_runs_that_failed():
    agent = adder(wrong={1, 3, 4})
    report = evaluate(agent, SUMS)
    assert (report["n"], report["metrics"]["em"], report["complete"]) == (10, 0.7, True)
    assert report["intervals"]["em"] == pytest.approx([0.3968, 0.8922], abs=1e-4)
    assert {kind: of["metrics"]["em"] for kind, of in report["kinds"].items()} == {"even": 0.8, "odd": 0.6}
    assert (report["stop_reasons"], report["mean_steps"]) == ({"answered": 10}, 1)
    assert report["usage"]["output_tokens"] == 20
    (failures,) = (kind for kind in report["failures"] if kind["count"])
    assert [agent.store.record(run).question for run in failures["runs"]] == [
        SUMS[n].question for n in (1, 3, 4)
    ]


def test_an_outage_is_not_a_wrong_answer_and_only_those_cases_run_again(tmp_path):
    first = evaluate(adder(wrong={0}, down={5, 6}, store=tmp_path), SUMS, name="sums")
    assert (first["n"], first["outages"], first["metrics"]["em"], first["complete"]) == (8, 2, 7 / 8, False)
    asked = []
    second = evaluate(adder(asked=asked, store=tmp_path), SUMS, name="sums")
    assert (second["id"], second["n"], second["outages"], second["metrics"]["em"]) == (
        first["id"],
        10,
        0,
        0.9,
    )
    assert sorted(asked) == [5, 6]


def test_a_finished_evaluation_is_never_passed_off_as_a_new_one(tmp_path):
    evaluate(adder(store=tmp_path), SUMS, name="sums")
    assert evaluate(adder(wrong={0}, store=tmp_path), SUMS, name="sums")["metrics"]["em"] == 0.9


def test_a_changed_answer_key_starts_a_new_evaluation(tmp_path):
    first = evaluate(adder(down={9}, store=tmp_path), SUMS, name="sums")
    with pytest.warns(UserWarning, match="change of: cases"):
        second = evaluate(adder(store=tmp_path), [Case(SUMS[0].question, "1"), *SUMS[1:]], name="sums")
    assert (second["id"] != first["id"], second["metrics"]["em"]) == (True, 0.9)


def test_it_stops_while_the_model_is_down_and_later_tries_the_untried_first(tmp_path):
    cases = [Case(f"What is {n} + {n}?", str(2 * n)) for n in range(50)]
    first = evaluate(adder(down=range(20), store=tmp_path), cases, name="sums", concurrency=1)
    assert (first["n"], first["metrics"], first["outages"], first["not_run"]) == (0, {}, 20, 30)
    second = evaluate(adder(down=range(20), store=tmp_path), cases, name="sums", concurrency=1)
    assert (second["n"], second["outages"], second["not_run"]) == (30, 20, 0)


def test_cases_run_side_by_side_up_to_the_limit():
    waiting, seen, progress = set(), [], []

    async def reply(request):
        waiting.add(number(request))
        await asyncio.sleep(0.02)
        seen.append(len(waiting))
        waiting.remove(number(request))
        return "Answer: 0"

    evaluate(Agent(ScriptedModel(reply)), SUMS, concurrency=3, progress=lambda *at: progress.append(at))
    assert max(seen) == 3
    assert progress == [(done, 10) for done in range(11)]


def test_a_case_that_waits_for_approval_is_scored_once_it_is_decided(tmp_path):
    @tool(approval=True)
    def add(n: int) -> int:
        """Double a number."""
        return 2 * n

    agent = Agent(ScriptedModel(["Action: add[n=1]", "Answer: 2"]), tools=[add], store=tmp_path)
    first = evaluate(agent, SUMS[1:2], name="sums")
    assert (first["n"], first["outages"], first["stop_reasons"]) == (0, 0, {"paused": 1})
    agent.decide(first["unfinished"][0]["run"], True)
    assert evaluate(agent, SUMS[1:2], name="sums")["metrics"]["em"] == 1


def test_two_evaluations_are_compared_on_the_cases_that_both_finished(tmp_path):
    agent = adder(wrong={0, 1, 2}, store=tmp_path)
    old, new = evaluate(agent, SUMS), evaluate(adder(wrong={2, 3}, down={9}, store=tmp_path), SUMS[::-1])
    comparison = compare(agent.store, old["id"], new["id"])
    assert (comparison["n"], comparison["better"], comparison["worse"]) == (9, 2, 1)
    assert comparison["differences"]["em"] == pytest.approx(1 / 9)
    assert [one["id"] for one in list_evaluations(agent.store)] == [new["id"], old["id"]]


def test_the_correct_runs_are_those_still_stored():
    agent = adder(wrong={0})
    id = evaluate(agent, SUMS[:3])["id"]
    agent.store.delete([f"{id}-3"])
    assert correct_runs(agent.store, id) == [f"{id}-2"]


class Safe:
    def __init__(self, closed):
        self.close = lambda: closed.append(self)

    def reset(self):
        return "The safe is shut."

    def step(self, action):
        return Feedback("It is over.", True, {"dial 7": 1, "dial 6": 0.5}.get(action, 0))


def test_a_users_world_is_scored_by_its_reward_and_reflexion_reports_its_attempts():
    closed = []
    model = ScriptedModel(
        ["Action: dial 1", "Thought: Go higher.", "Action: dial 7", *["Action: dial 6"] * 5]
    )
    cases = [Case("Open it.", world=lambda: Safe(closed))] * 2
    report = evaluate(Agent(model, strategy="reflexion:2"), cases, concurrency=1)
    assert (report["metrics"], report["mean_attempts"]) == ({"success": 0.5, "score": 0.75}, 2)
    assert report["signals"] == {"the task was not completed.": 3}
    assert len(set(closed)) == 2


def test_a_world_that_raises_names_its_case_and_the_other_scores_are_kept():
    agent = Agent(ScriptedModel(lambda request: "Action: dial 7"))
    cases = [Case("Open it.", world=lambda: Safe([])), Case("Open it.", id="vault", world=lambda: 1 / 0)]
    with pytest.raises(ThinkactError, match=r"Case vault .* ZeroDivisionError"):
        evaluate(agent, cases)
    assert list_evaluations(agent.store)[0]["n"] == 1


@pytest.mark.parametrize(
    "cases", [[], ["What?"], [SUMS[0], Case("What?")], [SUMS[0], Case("Go.", world=Safe)]]
)
def test_cases_that_cannot_be_scored_are_refused(cases):
    with pytest.raises(InputError):
        evaluate(adder(), cases)

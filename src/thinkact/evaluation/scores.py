"""A case's score, from its run."""

import json
from collections.abc import Iterator
from dataclasses import replace

from thinkact.benchmarks import NAMES, get_benchmark
from thinkact.benchmarks.answer_match import ANSWERS
from thinkact.benchmarks.benchmark import REWARD, Case, Scorer
from thinkact.core.model import Usage
from thinkact.core.steps import NOT_FOUND
from thinkact.evaluation.failures import failure_kind, has_declined, is_lucky
from thinkact.results.result import Result, read_result
from thinkact.store import RunStore
from thinkact.store.evaluations import Conditions, Evaluation, Score

UNSCORED = ("failed", "paused")
BEGUN = "begun"  # the stop reason of a case whose run has not stopped, or was killed


def begun(case: Case, position: int, run: str) -> Score:
    """Make the placeholder that is stored before a run starts, so that whoever ends it can score it."""
    return Score(
        position=position,
        run=run,
        id=case.id,
        kind=case.kind,
        question=case.question,
        expected=case.answers,
        answer=None,
        stop_reason=BEGUN,
        metrics={},
        correct=False,
        failure=None,
        lucky=False,
        branch="",
        error=None,
        steps=0,
        attempts=None,
        signals=[],
        usage=vars(Usage()),
        seconds=0.0,
    )


def score_of(case: Case, position: int, result: Result, scorer: Scorer, *, late_answers: bool) -> Score:
    """Score a case's run. `late_answers` counts the best guess that an agent gives when it is stopped."""
    answer = result.answer
    if not isinstance(answer, str | None):
        answer = json.dumps(result.to_json()["answer"], ensure_ascii=False)
    counted = answer if late_answers or result.stop_reason == "answered" else None
    if scorer is ANSWERS and counted is not None and has_declined(result):
        counted = NOT_FOUND  # its own words often repeat those of the right answer
    if scorer.first_calls:
        answer = counted = _first_calls(result)
    scored = result.stop_reason not in UNSCORED
    values = scorer.score(case, counted, result.details.get("reward", 0.0)) if scored else ()
    correct = values[:1] == (1,)
    attempts = result.details.get("attempts")
    attempts = attempts if isinstance(attempts, list) else []
    return replace(
        begun(case, position, result.id),
        answer=answer,
        stop_reason=result.stop_reason,
        metrics=dict(zip(scorer.metrics, values, strict=scored)),
        correct=correct,
        failure=failure_kind(case, result, scorer) if scored and not correct else None,
        lucky=correct and is_lucky(case, result, scorer),
        branch=result.branch,
        error=result.error,
        steps=len(result.steps),
        attempts=len(attempts) or None,
        signals=[one["signal"] for one in attempts if isinstance(one, dict) and one.get("signal")],
        usage=vars(result.usage),
        seconds=result.seconds,
    )


def _first_calls(result: Result) -> str | None:
    """None where no reply could be read, which is not the choice to make no call."""
    if not result.steps:
        return "[]" if result.stop_reason == "refused" else None
    calls = [{"tool": call.tool, "args": call.args} for call in result.steps[0].calls]
    return json.dumps(calls, ensure_ascii=False)


def current_scores(store: RunStore, evaluation: Evaluation) -> Iterator[Score]:
    """Yield the up-to-date score of each case that has a run."""
    scores = (current(store, evaluation, score) for score in store.evaluations.scores(evaluation.id))
    return (score for score in scores if score.stop_reason != BEGUN or store.exists(score.run))


def current(store: RunStore, evaluation: Evaluation, score: Score) -> Score:
    """Return the score, computed afresh if someone has since resumed a run that failed or paused.

    That is not stored: a finished evaluation is never reused, so its command would start a new one.
    """
    if score.metrics or not store.exists(score.run) or not (record := store.record(score.run)).finished:
        return score
    scorer, result = _scorer(evaluation.settings), read_result(record, store.entries(record.id))
    case = Case(score.question, score.expected, score.id, score.kind, {} if scorer is REWARD else None)
    return score_of(case, score.position, result, scorer, late_answers=counts_late(evaluation.settings))


def counts_late(conditions: Conditions) -> bool:
    return conditions["protocol"] != "paper"


def _scorer(conditions: Conditions) -> Scorer:
    name = conditions["benchmark"]
    scorers = [get_benchmark(name).scorer, ANSWERS, REWARD] if name in NAMES else [ANSWERS, REWARD]
    return next(scorer for scorer in scorers if list(scorer.metrics) == conditions["metrics"])

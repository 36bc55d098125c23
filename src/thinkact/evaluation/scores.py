"""A case's score, from its run."""

import json
from collections.abc import Iterator
from dataclasses import replace

from thinkact.benchmarks import NAMES, get_benchmark
from thinkact.benchmarks.answer_match import ANSWERS
from thinkact.benchmarks.benchmark import REWARD, UNLABELLED, Case, Scorer
from thinkact.core.errors import ModelError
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


async def graded_score(
    case: Case, position: int, result: Result, scorer: Scorer, conditions: Conditions
) -> Score:
    """Score a case's run, with the scorer's grader if it has one. A judge's outage leaves it for later."""
    if not scorer.grader or result.stop_reason in UNSCORED:
        return _score_of(case, position, result, scorer, conditions)
    try:
        grade = await scorer.grader.grade(case, result, _answers(result, scorer, conditions)[1])
    except ModelError as error:
        unjudged = replace(result, stop_reason="failed", error=f"The answer was not judged. {error}")
        return _score_of(case, position, unjudged, scorer, conditions)
    return _score_of(case, position, result, scorer, conditions, grade)


def _answers(result: Result, scorer: Scorer, conditions: Conditions) -> tuple[str | None, str | None]:
    """The answer as it is shown, and as it counts. In the paper, a best guess at the limit does not."""
    if scorer.first_calls:
        return _first_calls(result), _first_calls(result)
    answer = result.answer
    if not isinstance(answer, str | None):
        answer = json.dumps(result.to_json()["answer"], ensure_ascii=False)
    if answer is None or (conditions["protocol"] == "paper" and result.stop_reason != "answered"):
        return answer, None
    # A refusal's own words often repeat those of the right answer.
    return answer, NOT_FOUND if "contains" in scorer.metrics and has_declined(result) else answer


def _score_of(
    case: Case, position: int, result: Result, scorer: Scorer, conditions: Conditions, *grade: float
) -> Score:
    answer, counted = _answers(result, scorer, conditions)
    scored, labelled = result.stop_reason not in UNSCORED, scorer is not UNLABELLED
    values = (*grade, *scorer.score(case, counted, result.details.get("reward", 0.0))) if scored else ()
    if scored and not labelled:
        values = float(counted is not None and not has_declined(result)), float(result.grounded)
    correct = labelled and values[:1] == (1,)
    attempts = result.details.get("attempts")
    attempts = attempts if isinstance(attempts, list) else []
    return replace(
        begun(case, position, result.id),
        answer=answer,
        stop_reason=result.stop_reason,
        metrics=dict(zip(scorer.metrics, values, strict=scored)),
        correct=correct,
        failure=failure_kind(case, result, scorer) if scored and labelled and not correct else None,
        lucky=correct and is_lucky(case, result, scorer),
        branch=result.branch,
        error=result.error,
        steps=len(result.steps),
        attempts=len(attempts) or None,
        signals=[one["signal"] for one in attempts if isinstance(one, dict) and one.get("signal")],
        usage=vars(result.usage),
        seconds=result.seconds,
        labelled=labelled,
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

    That is not stored: a finished evaluation is never reused, so its command would start a new one. A case
    that needs a judge or a user's scorer waits for that command.
    """
    if score.metrics or "grader" in evaluation.settings:
        return score
    if not store.exists(score.run) or not (record := store.record(score.run)).finished:
        return score
    scorer, result = _scorer(evaluation.settings), read_result(record, store.entries(record.id))
    case = Case(score.question, score.expected, score.id, score.kind, {} if scorer is REWARD else None)
    return _score_of(case, score.position, result, scorer, evaluation.settings)


def _scorer(conditions: Conditions) -> Scorer:
    name = conditions["benchmark"]
    scorers = [*([get_benchmark(name).scorer] if name in NAMES else []), ANSWERS, REWARD, UNLABELLED]
    return next(scorer for scorer in scorers if list(scorer.metrics) == conditions["metrics"])

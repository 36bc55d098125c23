"""Why a run went wrong, by rules that follow the kinds in the paper's analysis."""

from collections.abc import Iterator, Sequence

from thinkact.benchmarks.answer_match import expects_not_found, holds, overlap
from thinkact.benchmarks.benchmark import Case, Scorer
from thinkact.core.steps import Call, Step
from thinkact.language.answers import side_by_side, words
from thinkact.results.result import Result

KINDS = {
    "reasoning": "Loop or reasoning error",
    "search": "Unhelpful search",
    "unsupported": "Unsupported answer",
    "near_miss": "Near miss on the label",
    "format": "Format",
    "step_limit": "Step limit",
    "refused": "Refusal",
    "gave_up": "Gave up",
}
CAVEAT = "These labels come from fixed rules. Nobody has read the runs to confirm them."

_BY_STOP_REASON = {
    "loop": "reasoning",
    "format": "format",
    "max_steps": "step_limit",
    "budget": "step_limit",
    "refused": "refused",
    "stopped": "refused",
}
_YES_OR_NO = (["yes"], ["no"], ["true"], ["false"])


def has_declined(result: Result) -> bool:
    """Tell whether the model found no answer, or gave one that was withheld whole."""
    return result.not_found or (result.withheld and not result.citations)


def failure_kind(case: Case, result: Result, scorer: Scorer) -> str:
    """Return the first kind of failure that fits a run that was scored wrong."""
    if scorer.first_calls and result.steps:
        return "reasoning" if result.steps[0].calls else "gave_up"
    if kind := _BY_STOP_REASON.get(result.stop_reason):
        return kind
    if case.world is not None or _is_own(scorer):
        return "reasoning"
    answer = "" if result.answer is None else str(result.answer)
    if not answer.strip() or (scorer.labels and not scorer.labels(answer)):
        return "format"
    golds = [gold for gold in case.answers if not expects_not_found(gold, case.question)]
    if not (scorer.labels or has_declined(result)) and any(
        _is_near(*side_by_side(answer, gold, case.question)) for gold in golds
    ):
        return "near_miss"
    calls = list(_calls(result.steps))
    searches = [call for call in calls if call.evidence is not None]  # other tools are their own source
    if not (golds or scorer.labels):
        return "unsupported"  # there was nothing to find
    if searches and not _found_what_was_needed(case, calls, scorer):
        return "search"
    if not scorer.labels and has_declined(result):
        return "gave_up"
    # A label is never quoted from a page, so any answer that follows a look at one rests on something.
    supported = bool(calls) if scorer.labels else result.grounded
    return "reasoning" if supported else "unsupported"


def is_lucky(case: Case, result: Result, scorer: Scorer) -> bool:
    """Tell whether a correct answer went beyond what the agent's actions showed."""
    free_text = not (scorer.labels or scorer.first_calls or _is_own(scorer))
    acted = any(step.calls for step in result.steps)
    claims = not has_declined(result)  # no passage can show that there is none
    return acted and claims and not result.grounded and case.world is None and free_text


def _is_own(scorer: Scorer) -> bool:
    """A user's function may score something else than the answer."""
    return scorer.metrics == ("score",)


def _is_near(given: list[str], wanted: list[str]) -> bool:
    if wanted in _YES_OR_NO:
        return given[:1] == wanted
    numbers = [{word for word in side if word[-1].isdigit()} for side in (given, wanted)]
    if all(numbers) and numbers[0] - numbers[1] and numbers[1] - numbers[0]:
        return False  # "5 May 1990" is not nearly "6 May 1990"
    given, wanted = _stems(given), _stems(wanted)
    return holds(given, wanted) or holds(wanted, given) or overlap(given, wanted) > 0.5


def _stems(found: list[str]) -> list[str]:
    """So that "a 6-week leave" holds "6 weeks"."""
    return [word.removesuffix("s") or word for word in found]


def _found_what_was_needed(case: Case, calls: Sequence[Call], scorer: Scorer) -> bool:
    seen = words(" ".join(call.observation or "" for call in calls))
    pages = [words(part.source) for call in calls for part in call.evidence or ()]
    opened = [any(holds(page, words(fact.source)) for page in pages) for fact in case.evidence]
    if scorer.labels:
        return any(opened) if opened else bool(pages)
    golds = [words(gold) for gold in case.answers]
    # An answer that the question offers, or a yes or no, shows nothing by turning up.
    if any(gold in _YES_OR_NO or holds(words(case.question), gold) for gold in golds):
        return all(opened) if opened else bool(pages)
    return any(holds(_stems(seen), _stems(gold)) for gold in golds)


def _calls(steps: Sequence[Step]) -> Iterator[Call]:
    for step in steps:
        for call in step.calls:
            yield call
            yield from _calls(call.steps)

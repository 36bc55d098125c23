"""Scores a user's own questions. HotpotQA's rule drops all punctuation, so it takes 15 for -1.5."""

import re
from collections import Counter
from datetime import date, timedelta
from typing import Any

from thinkact.benchmarks.benchmark import Case, Scorer
from thinkact.core.steps import NOT_FOUND
from thinkact.language.answers import side_by_side

# What people write in the answer column of a question that their documents do not answer.
_MARKER = re.compile(
    r"\W*(?:unanswerable|unknown|n/a|no[ _-]?answer|(?:can ?not|can't) be (?:answered|determined)"
    r"|not[ _-](?:found|answerable|stated|specified|mentioned|covered)|(?:not enough|insufficient) info\w*"
    r"|i (?:do|could|can) ?(?:not|n't) (?:know|find it(?: in the documents)?)"
    r"|the \w+ (?:do|does)(?: not|n't) say"
    r"|not in (?:the )?(?:docs|documents?|documentation|sources?|context|handbook|manual))\W*",
    re.IGNORECASE,
)
_SERIAL_DATE = re.compile(r"([1-7]\d{4})(?:[.,]\d+)?")  # what a spreadsheet saves of a date with no format
# To such a question, "Not Found" is an answer like any other.
_OF_MESSAGES = re.compile(
    r"\b(?:errors?|messages?|status|404|mean|means|stand for|title|called)\b", re.IGNORECASE
)


def expects_not_found(gold: str, question: str) -> bool:
    return bool(_MARKER.fullmatch(gold)) and not _OF_MESSAGES.search(question)


def holds(whole: list[str], part: list[str]) -> bool:
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "


def overlap(given: list[str], wanted: list[str]) -> float:
    """Return the F1 score of two lists of words."""
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def _score(case: Case, answer: Any, reward: float) -> tuple[float, ...]:
    said = "" if answer is None else str(answer)
    return tuple(map(max, zip(*(_against(gold, said, case.question) for gold in case.answers), strict=True)))


def _against(gold: str, answer: str, question: str) -> tuple[float, float, float]:
    if expects_not_found(gold, question):
        right = float(bool(_MARKER.fullmatch(answer)))
        return right, right, right
    if answer == NOT_FOUND:
        return 0.0, 0.0, 0.0
    given, wanted = side_by_side(answer, gold, question)
    if serial := _SERIAL_DATE.fullmatch(gold):
        day = date(1899, 12, 30) + timedelta(int(serial[1]))
        if holds(*(as_date := side_by_side(answer, day.isoformat(), question))):
            given, wanted = as_date
    exact = float(given == wanted)
    return exact, overlap(given, wanted), float(holds(given, wanted))


ANSWERS = Scorer(("em", "f1", "contains"), _score)

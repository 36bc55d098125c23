"""Scores a user's own questions. HotpotQA's rule drops all punctuation, so it takes 15 for -1.5."""

import re
from collections import Counter
from typing import Any

from thinkact.benchmarks.benchmark import Case, Scorer
from thinkact.grounding.not_found import reports_nothing_found
from thinkact.language.answers import side_by_side
from thinkact.language.sentences import sentences

# What people write in the answer column of a question that their documents do not answer.
_MARKER = re.compile(
    r"\W*(?:unanswerable|unknown|n/a|no[ _-]?answer|(?:can ?not|can't) be (?:answered|determined)"
    r"|not[ _-](?:found|answerable|stated|specified|mentioned|covered)"
    r"|not in (?:the )?(?:docs|documents?|documentation|sources?|context|handbook|manual))\W*",
    re.IGNORECASE,
)
# To such a question, "Not Found" is an answer like any other.
_OF_MESSAGES = re.compile(
    r"\b(?:errors?|messages?|status|404|mean|means|stand for|title|called)\b", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"; |,? (?:but|although|though|however),? |(?<=^no), |(?<=^yes), ", re.IGNORECASE)


def _clauses(answer: str) -> list[str]:
    return [
        clause for sentence in sentences(answer, len(answer) + 1) for clause in _CLAUSE_END.split(sentence)
    ]


def _admits(clause: str) -> bool:
    return reports_nothing_found(clause) or bool(_MARKER.fullmatch(clause))


def says_not_found(answer: str) -> bool:
    return any(map(_admits, _clauses(answer)[:1]))


def expects_not_found(gold: str, question: str) -> bool:
    return says_not_found(gold) and not _OF_MESSAGES.search(question)


def asserted(answer: str) -> str:
    """Drop the clauses that say what was not found, which often repeat the words of the right answer."""
    clauses = _clauses(answer)
    kept = [clause for clause in clauses if not _admits(clause)]
    return answer if kept == clauses else "; ".join(kept)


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
        right = float(says_not_found(answer))
        return right, right, right
    given, wanted = side_by_side(answer, gold, question)
    exact = float(given == wanted)
    if not exact and asserted(gold) == gold:
        given, wanted = side_by_side(asserted(answer), gold, question)
    return exact, overlap(given, wanted), float(holds(given, wanted))


ANSWERS = Scorer(("em", "f1", "contains"), _score)

"""Comparisons that turn on one short value of each page: a year, or a nationality."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from thinkact.benchmarks import Case
from thinkact.language.words import keywords
from thinkact.training.teachers.evidence import PageGoal, compares

_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_BIRTH_TO_DEATH = re.compile(rf"{_YEAR.pattern}[^()]*?[–—-][^()]*?({_YEAR.pattern})")
_NATION = r"(?:South |New )?[A-Z][a-z]+"
# In "African-American" and "Polish-born French", the nationality comes last.
_NATIONALITY = re.compile(rf"\b(?:is|was|are|were) an? (?:[a-z\d-]+ )?(?:{_NATION}-(?:born )?)?({_NATION})")
_ASKS_EARLIER = re.compile(r"\b(?:older|oldest|first|earlie|before|longer ago)", re.IGNORECASE)
_ASKS_LATER = re.compile(r"\b(?:younge|later|latest|last\b|recent|newe[rs]|after|second)", re.IGNORECASE)
_ASKS_COUNTRY = re.compile(r"\bsame (?:nationality|country)", re.IGNORECASE)


@dataclass(frozen=True)
class Contrast:
    what: str  # such as "years"
    values: dict[str, str]  # by page
    verdict: str


def contrast(goals: Sequence[PageGoal], case: Case) -> Contrast | None:
    """None unless the two values are found, and lead to the gold answer."""
    if not compares(case) or len(goals) < 2:
        return None
    if case.answers[0].lower() in ("yes", "no"):
        return _of_nationalities(goals[-2:], case)
    return _of_years(goals[-2:], case, named=goals[:2] if len(goals) == 4 else goals[-2:])


def _of_years(pair: Sequence[PageGoal], case: Case, named: Sequence[PageGoal]) -> Contrast | None:
    """`named` are what the question offers: the pair, or the films whose directors they are."""
    years = [_year(goal, case.question) for goal in pair]
    if not all(years) or years[0] == years[1]:
        return None
    fits = [len(keywords(goal.name) & keywords(case.answers[0])) for goal in named]
    chosen = fits.index(max(fits))
    order, asks = ("earlier", _ASKS_EARLIER) if years[chosen] == min(years) else ("later", _ASKS_LATER)
    if fits[0] == fits[1] or not asks.search(case.question):
        return None
    # Of the wordings tried, a 350M model completes this one best.
    verdict = f"The {order} of {years[0]} and {years[1]} is {years[chosen]}, for {pair[chosen].name}."
    return Contrast("years", _by_page(pair, years), verdict)


def _year(goal: PageGoal, question: str) -> str:
    text = goal.value if goal.sought else " ".join(goal.texts)
    if re.search(r"\bdie", question) and not goal.sought:
        return life[1] if (life := _BIRTH_TO_DEATH.search(text)) else ""
    return found[0] if (found := _YEAR.search(text)) else ""


def _of_nationalities(pair: Sequence[PageGoal], case: Case) -> Contrast | None:
    nations = list(map(_nationality, pair))
    same = nations[0] == nations[1]
    if not _ASKS_COUNTRY.search(case.question) or not all(nations):
        return None
    if same != (case.answers[0].lower() == "yes"):
        return None
    verdict = f"{nations[0]} and {nations[1]} are {'the same' if same else 'different'}."
    return Contrast("countries", _by_page(pair, nations), verdict)


def _nationality(goal: PageGoal) -> str:
    if goal.sought:
        return goal.value
    return found[1] if (found := _NATIONALITY.search(" ".join(goal.texts))) else ""


def _by_page(pair: Sequence[PageGoal], values: Sequence[str]) -> dict[str, str]:
    return {goal.page: value for goal, value in zip(pair, values, strict=True)}

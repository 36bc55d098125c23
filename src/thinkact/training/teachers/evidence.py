"""What a multi-hop teacher says of the pages that it has read. Every value in it was on the screen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from thinkact.benchmarks import Case
from thinkact.benchmarks.benchmark import CaseWithHops
from thinkact.benchmarks.hotpotqa import normalise
from thinkact.language.sentences import sentences
from thinkact.language.words import keywords, without_suffix

_MOST_WORDS = 28  # of a quotation, where its clauses allow
_SUBJECT_WORDS = 5  # within which a quotation names its subject, or else says "it"
_CLAUSE_END = re.compile(r"(?<=[,;]) ")
_ASIDE = re.compile(r" ?\([^()]*\)")
_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_BIRTH_TO_DEATH = re.compile(rf"{_YEAR.pattern}[^()]*?[–—-][^()]*?({_YEAR.pattern})")
_NATION = r"(?:South |New )?[A-Z][a-z]+"
# In "African-American" and "Polish-born French", the nationality comes last.
_NATIONALITY = re.compile(rf"\b(?:is|was|are|were) an? (?:[a-z\d-]+ )?(?:{_NATION}-(?:born )?)?({_NATION})")
_ASKS_EARLIER = re.compile(r"\b(?:older|oldest|first|earlie|before|longer ago)", re.IGNORECASE)
_ASKS_LATER = re.compile(r"\b(?:younge|later|latest|last\b|recent|newe[rs]|after|second)", re.IGNORECASE)
_ASKS_COUNTRY = re.compile(r"\bsame (?:nationality|country)", re.IGNORECASE)


@dataclass(frozen=True)
class PageGoal:
    """Names a page to read, and what is wanted of it."""

    page: str
    texts: tuple[str, ...]  # the supporting sentences
    values: tuple[str, ...]  # what it may give: the answer, or the name of the next page
    sought: str = ""  # where the data says

    @property
    def name(self) -> str:
        return without_suffix(self.page)

    @property
    def value(self) -> str:
        return next((value for value in self.values if shows(" ".join(self.texts), value)), "")


def goals_of(case: Case) -> list[PageGoal]:
    def texts(page: str) -> tuple[str, ...]:
        return tuple(one for fact in case.evidence if fact.source == page for one in sentences(fact.text))

    if isinstance(case, CaseWithHops):
        return [PageGoal(hop.page, texts(hop.page), (hop.value,), hop.sought) for hop in case.hops]
    pages = list(dict.fromkeys(fact.source for fact in case.evidence))
    answers = () if is_offered(case) else case.answers[:1]
    linked = [] if compares(case) else pages
    others = {page: [without_suffix(one) for one in linked if one != page] for page in pages}
    return [PageGoal(page, texts(page), (*answers, *others[page])) for page in pages]


def compares(case: Case) -> bool:
    return case.kind.endswith("comparison")


def is_offered(case: Case) -> bool:
    """Tell whether the question itself offers the answer, so that no page need state it."""
    named = keywords(case.answers[0]) & keywords(case.question)
    return case.answers[0].lower() in ("yes", "no") or (
        compares(case) and len(named) > 0 and " or " in case.question
    )


def shows(text: str, value: str) -> bool:
    return bool(normalise(value)) and f" {normalise(value)} " in f" {normalise(text)} "


def supporting(goal: PageGoal, question: str) -> str:
    """Return the supporting sentence that says most."""
    asked = keywords(question) - keywords(goal.page)
    return max(
        goal.texts, key=lambda text: (shows(text, goal.value), len(asked & keywords(text))), default=""
    )


def finding(goal: PageGoal, case: Case, shown: str) -> str:
    """Say in one sentence what the page showed. Return nothing if it lacks what is wanted."""
    sentence, value = supporting(goal, case.question), goal.value
    if goal.sought:
        if not shows(shown, value):
            return ""
        stated = f"{goal.sought} {value}." if goal.sought.endswith("?") else f"{goal.sought} is {value}."
        return stated[0].upper() + stated[1:]
    if not shows(shown, sentence):
        return ""
    quoted = _cut(sentence, value)
    unnamed = compares(case) and not keywords(goal.name) & keywords(" ".join(quoted.split()[:_SUBJECT_WORDS]))
    return f"{goal.name}: {quoted}" if unnamed else quoted


def nearest_clause(page: str, sought: set[str]) -> str:
    """Return the first clause that has most of these keywords, with those after it if it is short."""
    quotations = []
    for sentence in sentences(_without_asides(page)):
        clauses = _CLAUSE_END.split(sentence)
        for start, clause in enumerate(clauses):
            words = clause.split()
            for following in clauses[start + 1 :]:
                if len(words) < _MOST_WORDS // 4:
                    words += following.split()
            quotations.append((len(keywords(clause) & sought), " ".join(words[:_MOST_WORDS])))
    return max(quotations, key=lambda scored: scored[0], default=(0, ""))[1].rstrip(".,;: ")


def _without_asides(text: str) -> str:
    return _ASIDE.sub("", _ASIDE.sub("", text))


def _cut(sentence: str, value: str) -> str:
    """Without its asides, and as far as the clause that holds the value. A long one loses its start."""
    plain = _without_asides(sentence)
    clauses = _CLAUSE_END.split(plain if not value or shows(plain, value) else sentence)

    def text(start: int, end: int) -> str:
        return " ".join(clauses[start:end])

    def suffices(part: str) -> bool:
        return shows(part, value) if value else len(part.split()) >= _MOST_WORDS // 2

    end = next((end for end in range(1, len(clauses)) if suffices(text(0, end))), len(clauses))
    starts = [0, *(start for start in range(1, end) if value and suffices(text(start, end)))]
    start = next((start for start in starts if len(text(start, end).split()) <= _MOST_WORDS), starts[-1])
    return text(start, end).rstrip(".,;: ") + "."


@dataclass(frozen=True)
class Comparison:
    what: str  # such as "years"
    values: dict[str, str]  # by page
    conclusion: str


def comparison_of(goals: Sequence[PageGoal], case: Case) -> Comparison | None:
    """Return the years or nationalities that a question compares, if they lead to the gold answer."""
    if not compares(case) or len(goals) < 2:
        return None
    if case.answers[0].lower() in ("yes", "no"):
        return _of_nationalities(goals[-2:], case)
    return _of_years(goals[-2:], case, named=goals[:2] if len(goals) == 4 else goals[-2:])


def _of_years(pair: Sequence[PageGoal], case: Case, named: Sequence[PageGoal]) -> Comparison | None:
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
    conclusion = f"The {order} of {years[0]} and {years[1]} is {years[chosen]}, for {pair[chosen].name}."
    return Comparison("years", _by_page(pair, years), conclusion)


def _year(goal: PageGoal, question: str) -> str:
    text = goal.value if goal.sought else " ".join(goal.texts)
    if re.search(r"\bdie", question) and not goal.sought:
        return life[1] if (life := _BIRTH_TO_DEATH.search(text)) else ""
    return found[0] if (found := _YEAR.search(text)) else ""


def _of_nationalities(pair: Sequence[PageGoal], case: Case) -> Comparison | None:
    nations = list(map(_nationality, pair))
    same = nations[0] == nations[1]
    if not _ASKS_COUNTRY.search(case.question) or not all(nations):
        return None
    if same != (case.answers[0].lower() == "yes"):
        return None
    conclusion = f"{nations[0]} and {nations[1]} are {'the same' if same else 'different'}."
    return Comparison("countries", _by_page(pair, nations), conclusion)


def _nationality(goal: PageGoal) -> str:
    if goal.sought:
        return goal.value
    return found[1] if (found := _NATIONALITY.search(" ".join(goal.texts))) else ""


def _by_page(pair: Sequence[PageGoal], values: Sequence[str]) -> dict[str, str]:
    return {goal.page: value for goal, value in zip(pair, values, strict=True)}

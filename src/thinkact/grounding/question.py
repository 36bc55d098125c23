"""What a question is about, and the options that it offers."""

import re
from functools import cached_property

from thinkact.grounding.evidence import TermIndex
from thinkact.grounding.quantities import Quantity
from thinkact.grounding.terms import Term, Text, Words
from thinkact.language.sentences import sentences
from thinkact.language.words import MONTHS

_DAYS = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", *MONTHS}
_ASIDE = re.compile(r"\([^()]{0,200}\)")
_OPTION = r"(?:(?:an?|the|in|on|at|by) )*([^\s,?:;]+(?: (?:[A-Z][^\s,?:;]*))*)"
_AFTER_OR = re.compile(rf"\b(?:or|oder|ou|или) {_OPTION}")
_BEFORE_OR = re.compile(r"((?:(?:[A-Z\d$€£][^\s,?:;]{0,40},? ){1,12}|[^\s,?:;]{1,40},? ))(?:or|oder|ou|или) ")
_YEAR = re.compile(r"\b(?:in|for|of) ((?:19|20)\d\d)")
_CODE = re.compile(r"[A-Z][-#]?(\d+)\b")
_NOT_OPTIONS = {"not", "more", "less", "so", "later", "earlier", "older"}
_EACH_END = 5000  # characters that are read of a long text
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_MOST_NUMBERS = 1000


class Question:
    def __init__(self, text: str, used: str = "") -> None:
        self.written = abridged(text, used)
        self.text = Text(self.written)
        self.terms = TermIndex(self.text)
        self.figures = set(map(without_unit, self.text.figures))

    @cached_property
    def parts(self) -> set[str]:
        return {part for word in (*self.text.words, *self.text.names) for part in word.readings[0]}

    @cached_property
    def options(self) -> set[Term]:
        sides = [*_BEFORE_OR.findall(self.written), *_AFTER_OR.findall(self.written)]
        read = [Text(f"# {side}") for side in sides if side.lower() not in _NOT_OPTIONS]
        return {without_unit(term) for side in read for term in (*side.stated, *side.words)}

    @cached_property
    def subjects(self) -> list[Term]:
        """Return the names, years and codes in the sentences that ask, not in those before them."""
        parts = sentences(_ASIDE.sub(" ", self.written))
        asking = " ".join([part for part in parts if part.endswith(("?", "？"))] or parts)
        text = Text(asking)
        all_capitals = not any(word[0].islower() for word in asking.split()) and len(asking.split()) > 3
        names = [
            name
            for name in ([] if all_capitals else text.names)
            if text.openers.get(name, "s") == "s" and _is_distinctive(name.written)
        ]
        numbers = {*_YEAR.findall(asking), *_CODE.findall(asking)}
        fixed = [figure for figure in text.figures if _is_year_or_code(figure, numbers)]
        return [term for term in dict.fromkeys([*names, *fixed]) if without_unit(term) not in self.options]

    @cached_property
    def asks_for_a_name(self) -> bool:
        return not re.search(r"\b(?:how|when|why)\b", self.written, re.IGNORECASE)


def abridged(text: str, used: str) -> str:
    """Return a long text's two ends, and those numbers from between them that are also in `used`.

    Reading takes seconds for each megabyte, and the middle of such a text is pasted material, not a question.
    """
    if len(text) <= 2 * _EACH_END:
        return text
    numbers = set(_NUMBER.findall(used.replace(",", "")))
    if numbers:
        numbers.intersection_update(_NUMBER.findall(text.replace(",", "")))
    # Half a number would be another one.
    start, end = text[:_EACH_END].rstrip("0123456789.,"), text[-_EACH_END:].lstrip("0123456789.,")
    return "\n".join([start, " ; ".join(sorted(numbers)[:_MOST_NUMBERS]), end])


def without_unit(term: Term) -> Term:
    """Return the term without its unit, which one of two options usually lacks."""
    return Quantity(term.values) if isinstance(term, Quantity) else term


def _is_distinctive(name: str) -> bool:
    """A document says `United States` for `US`, and `weekdays` for `Monday`."""
    return len(name) > 2 and name.lower().removesuffix("s") not in _DAYS


def _is_year_or_code(figure: Term, numbers: set[str]) -> bool:
    if isinstance(figure, Words):
        return any(">" in part for part in figure.readings[0])
    return figure.written in numbers

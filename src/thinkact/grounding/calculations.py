"""A calculation is evidence only if every number that went into it was observed or given."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice, permutations, product

from thinkact import prompts
from thinkact.core.steps import Call
from thinkact.grounding.evidence import Observed, TermIndex, is_query, prefixes
from thinkact.grounding.quantities import ANY, BARE, Quantity
from thinkact.grounding.terms import Term, Text

_CALCULATORS = re.compile(r"calc|^(?:add|subtract|multiply|divide|sum|power|math|compute|evaluate)$", re.I)
_ARITHMETIC = re.compile(r"(?=.*\d[ )]*(?:[+*×^]| [-/] ))[\d\s.,e()+*/×^%-]+")
_NUMBER = re.compile(
    r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,400})?\.?\d{0,400}(?<=\d)(?:[eE][-+]?\d{1,4})?"
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\b(?:select|distinct)\s+\*""", re.IGNORECASE)
_OPERAND = re.compile(r"(?<![\w.])(\d*\.?\d+)(?=\s*[-+*/])|(?<=[\w)])\s*[-+*/][\s(]*(\d*\.?\d+)")
_PLACES = re.compile(r"(?<=round\()(.{1,300}), ?\d\)")
_PERCENT = re.compile(r"%|per ?cent", re.IGNORECASE)
_AVERAGE = re.compile(r"\b(?:average|mean)\b", re.IGNORECASE)
_LITERAL = re.compile(r"'([^']*)'")
CONVERSIONS = {7, 12, 24, 52, 60, 365, 1000, 1024, 3600}  # between units, which no document needs to state
_EDITED = prompts.message("calls.changed", args="\0", output="").partition("\0")[0]
_MOST_SEEN = 12  # observed figures that are tried as operands
_MOST_OPERANDS = 6
_LEAST = 13  # a smaller result would come out of those by chance


class Calculations:
    def __init__(self, question: str, given: str) -> None:
        self.invented: list[Term] = []  # numbers that went into calculations from nowhere
        self._wording = f"{question}\n{given}"
        self._percentages = bool(_PERCENT.search(self._wording))

    def accept(self, step: int, call: Call, observed: Observed, literals: Sequence[object] | None) -> bool:
        """Return whether the call's output is evidence. If so, tell `observed` its numbers' sources."""
        inputs = (number for number in self._inputs(call, literals) if number not in self._given)
        sources = {number: observed.support(number)[:1] for number in inputs}
        if (call.observation or "").startswith(_EDITED):  # a person gave the numbers
            sources = {number: found for number, found in sources.items() if found}
        invented = [number for number, found in sources.items() if not found]
        self.invented += invented
        if not invented and step:
            observed.inputs.setdefault(step, []).extend(found[0] for found in sources.values())
            self._percentages = self._percentages or bool(_PERCENT.search(call.observation or ""))
        return not invented

    def is_as_asked(self, call: Call, observed: Observed) -> bool:
        """Return False for a query that picks its rows by a text which the user and the tools never gave."""
        texts = _LITERAL.findall(" ".join(map(str, call.args.values()))) if is_query(call) else []
        sought = [[*text.words, *text.names] for text in map(Text, texts) if not text.figures]
        known = self._given.prefixes()
        return all(
            any(observed.support(word) or prefixes(word.readings[0]) & known for word in words)
            for words in sought
            if any(len(word.written) > 3 for word in words)  # a shorter one is a code, such as 'DE'
        )

    @cached_property
    def _given(self) -> TermIndex:
        return TermIndex(Text(self._wording))

    def _inputs(self, call: Call, literals: Sequence[object] | None) -> list[Quantity]:
        """The numbers that must be accounted for. A percentage brings 100 and 1, and an average its count."""
        expression = " ; ".join(map(str, call.args.values()))
        calculates = _CALCULATORS.search(call.tool) or _ARITHMETIC.fullmatch(expression)
        if literals is not None:
            # Code that has read no data works only on its own numbers, among which small ones are its craft.
            numbers = (one for one in literals if isinstance(one, int | float) and call.evidence is None)
            written, free = [str(one) for one in numbers if _LEAST <= one < 1e300 or one * 4 % 1], {100}
        elif is_query(call):
            # The rows come from the table, but a rate or a fee that is applied to them may come from nowhere.
            operands = _OPERAND.findall(_QUOTED.sub("x", expression))
            written, free = [before or after for before, after in operands], {0, 1, 100}
        elif call.evidence is None and calculates:
            written = _NUMBER.findall(_PLACES.sub(r"\1)", expression))
            free = {0, 1, 100} if self._percentages else {0}
        else:
            return []
        free |= CONVERSIONS
        free |= {len(written) - 1} if _AVERAGE.search(self._wording) else set()
        inputs = []
        for text in filter(None, written):
            value = Decimal(text.replace(",", ""))
            if value not in free:
                # A sign belongs to the sum, and 1.2 adds 20%.
                rates = [abs(value - 1)] if self._percentages and value < 2 else []
                inputs.append(Quantity((value, value.copy_negate(), *rates), written=text))
        return inputs


def follows_from(figure: Term, shown: list[Term], seen: Iterable[Term]) -> bool:
    """Return whether the figure is right arithmetic on those that the answer and the question show.

    Where few figures were observed, those are tried too. Among many, some sum would come out by chance.
    """
    if not isinstance(figure, Quantity):
        return False
    operands, others = _values(shown), _values(islice(seen, 10 * _MOST_SEEN))
    ranges = [(low, high) for measure, low, high in figure.ranges() if measure in (ANY, BARE)]
    pairs = list(permutations(operands[:_MOST_OPERANDS], 2))
    if len(others) <= _MOST_SEEN and figure.values[0] >= _LEAST:
        pairs += [*permutations(others, 2), *product(operands[:_MOST_OPERANDS], others)]
    results = [sum(operands, Decimal()), *(result for a, b in pairs for result in _results(a, b))]
    return any(low <= result <= high for result in results[len(operands) < 2 :] for low, high in ranges[:1])


def _values(terms: Iterable[Term]) -> list[Decimal]:
    values = (one.values[0] for one in terms if isinstance(one, Quantity))
    return list(dict.fromkeys(value for value in values if abs(value.adjusted()) < 30))


def _results(a: Decimal, b: Decimal) -> list[Decimal]:
    return [a + b, a - b, a * b, (a + b) / 2, a * b / 100, *([a / b] if b else [])]

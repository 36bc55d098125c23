"""A calculation is evidence only if every number that went into it was observed or given."""

import re
from decimal import Decimal
from functools import cached_property
from itertools import permutations

from thinkact.core.steps import Call
from thinkact.grounding.claims import Claim, Text
from thinkact.grounding.evidence import ClaimIndex, Observed
from thinkact.grounding.numerals import EXACT
from thinkact.grounding.quantities import ANY, BARE, Quantity

_CALCULATORS = re.compile(r"calc|^(?:add|subtract|multiply|divide|sum|power|math|compute|evaluate)$", re.I)
_ARITHMETIC = re.compile(r"(?=.*\d[ )]*(?:[+*×^]| [-/] ))[\d\s.,e()+*/×^%-]+")
_NUMBER = re.compile(
    r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,400})?\.?\d{0,400}(?<=\d)(?:[eE][-+]?\d{1,4})?"
)
_QUERY = re.compile(r"\W{0,10}(?:sql\s+)?(?:with\b.*?)?select\b.*?\bfrom\b", re.IGNORECASE | re.DOTALL)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\b(?:select|distinct)\s+\*""", re.IGNORECASE)
_OPERAND = re.compile(r"(?<![\w.])(\d*\.?\d+)(?=\s*[-+*/])|(?<=[\w)])\s*[-+*/][\s(]*(\d*\.?\d+)")
_PLACES = re.compile(r"(?<=round\()(.{1,300}), ?\d\)")
_PERCENT = re.compile(r"%|per ?cent", re.IGNORECASE)
_AVERAGE = re.compile(r"\b(?:average|mean)\b", re.IGNORECASE)
_MOST_OPERANDS = 4  # among more, some sum would come out right by chance
_LEAST = 13  # and so would one that is this small


class Calculations:
    def __init__(self, question: str, given: str) -> None:
        self.invented: list[Claim] = []  # numbers that went into calculations from nowhere
        self._wording = f"{question}\n{given}"
        self._percentages = bool(_PERCENT.search(self._wording))

    def accept(self, step: int, call: Call, observed: Observed) -> bool:
        """Return whether the call's output is evidence. If so, tell `observed` its numbers' sources."""
        sources = {
            number: observed.support(number)[:1] for number in self._inputs(call) if number not in self._given
        }
        invented = [number for number, found in sources.items() if not found]
        self.invented += invented
        if not invented:
            observed.inputs.setdefault(step, []).extend(found[0] for found in sources.values())
            self._percentages = self._percentages or bool(_PERCENT.search(call.observation or ""))
        return not invented

    @cached_property
    def _given(self) -> ClaimIndex:
        return ClaimIndex(Text(self._wording))

    def _inputs(self, call: Call) -> list[Quantity]:
        """The numbers that must be accounted for. A percentage brings 100 and 1, and an average its count."""
        expression = " ; ".join(map(str, call.args.values()))
        calculates = _CALCULATORS.search(call.tool) or _ARITHMETIC.fullmatch(expression)
        if call.evidence is not None and _QUERY.match(expression):
            # The rows come from the table, but a rate or a fee that is applied to them may come from nowhere.
            operands = _OPERAND.findall(_QUOTED.sub("x", expression))
            written, free = [before or after for before, after in operands], {0, 1, 100}
        elif call.evidence is None and calculates:
            written = _NUMBER.findall(_PLACES.sub(r"\1)", expression))
            free = {0, 1, 100} if self._percentages else {0}
        else:
            return []
        free |= {len(written) - 1} if _AVERAGE.search(self._wording) else set()
        inputs = []
        for text in filter(None, written):
            value = Decimal(text.replace(",", ""))
            if value not in free:
                # A sign belongs to the sum, and 1.2 adds 20%.
                rates = [abs(value - 1)] if self._percentages and value < 2 else []
                inputs.append(Quantity((value, value.copy_negate(), *rates), written=text))
        return inputs


def follows_from(figure: Claim, shown: list[Claim]) -> bool:
    """Return whether the figure is the sum, difference, product or mean of two that the answer shows."""
    operands = list(dict.fromkeys(one.values[0] for one in shown if isinstance(one, Quantity)))
    if not isinstance(figure, Quantity) or len(operands) > _MOST_OPERANDS or figure.values[0] < _LEAST:
        return False
    ranges = [(low, high) for measure, low, high in figure.ranges() if measure in (ANY, BARE)]
    results = (result for a, b in permutations(operands, 2) for result in _results(a, b))
    return any(low <= result <= high for result in results for low, high in ranges[:1])


def _results(a: Decimal, b: Decimal) -> list[Decimal]:
    total = EXACT.add(a, b)
    return [total, EXACT.subtract(a, b), EXACT.multiply(a, b), EXACT.multiply(total, Decimal("0.5"))]

"""Which rows of a table sum up other rows, and so would count twice in a sum."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from math import inf
from typing import NamedTuple

from thinkact.documents.tables.values import Number

# A label never makes a total. It only lets the arithmetic be rounded, or names a doubt.
_TOTAL = (
    r"(?:(?:grand|sub)[- ]?)?tota(?:ls?|le|al|ux)|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt"
    r"|sous-total|somme|suma|razem|итого|всего|合计|总计|合計|小計|합계"
)
_TOTAL_LABEL = re.compile(rf"\W*(?:{_TOTAL})\b.{{0,50}}|.{{0,50}}\b(?:{_TOTAL})\W*", re.IGNORECASE)
_MOST_STARTS = 30  # earlier totals, after any of which a section may have begun
_UNLIKELY = 0.06
_LONG = 200  # rows
_EXACT, _ROUNDED = 1e-9, 0.05  # how far a figure may be from what it stands for


class Line(NamedTuple):
    place: int
    labels: tuple[object, ...]
    numbers: tuple[Number | None, ...]
    stands_out: bool = False  # it is bold, and most rows are not

    @property
    def is_labelled(self) -> bool:
        return any(isinstance(label, str) and _TOTAL_LABEL.fullmatch(label) for label in self.labels)


@dataclass
class Totals:
    places: set[int] = field(default_factory=set)
    doubtful: set[int] = field(default_factory=set)  # among those or not, they may be the other kind


Lines = Callable[[], Iterator[Line]]  # gives a table's rows anew, since they may not fit in memory


def find_totals(down: Lines, up: Lines, declared: set[int]) -> Totals:
    """`declared` are the places that the workbook's own formulas or tables show to be totals."""
    below, above = _best_reading(down, up, declared), _best_reading(up, down, declared)
    found = max(below, above, key=lambda one: (len(one.places - one.doubtful), len(one.places)))
    found.places |= declared

    def rest(lines: Lines) -> Iterator[Line]:
        return (line for line in lines() if line.place not in found.places)

    # A table may have its subtotals on one side of their rows, and its total on the other.
    along, against = (down, up) if found is below else (up, down)
    if found.places and len(last := list(islice(rest(along), 3))) > 2:
        other = _Reading(set(), trusting=False).totals(rest(against))
        found.places |= (other.places - other.doubtful) & {last[0].place}
    found.places |= _closing_figures(down, up, found)
    ends = next(down()), next(up())
    if not found.places and ends[1].place - ends[0].place > _LONG:
        found.doubtful &= {line.place for line in ends}  # among so many rows, one adds up by chance
    marked = (line for line in ends if line.is_labelled or (line.stands_out and line is ends[1]))
    found.doubtful |= {line.place for line in marked if any(line.numbers)} - found.places
    return found


def _closing_figures(down: Lines, up: Lines, found: Totals) -> set[int]:
    """Below a table's total there may be its mean, its least and its greatest, and its count."""
    closing = list(takewhile(lambda line: line.place not in found.places, islice(up(), 5)))
    if not (found.places - found.doubtful and 0 < len(closing) < 5):
        return set()
    data = (line for line in down() if line.place < closing[-1].place and line.place not in found.places)
    figures = [(0, 0.0, inf, -inf)] * len(closing[0].numbers)
    for line in data:
        figures = [
            (count, total, low, high)
            if cell is None
            else (count + 1, total + cell, min(low, cell), max(high, cell))
            for cell, (count, total, low, high) in zip(line.numbers, figures, strict=True)
        ]
    are_figures = all(
        count > 2 and (cell in (count, low, high) or abs(cell - total / count) <= _half_a_digit(cell))
        for line in closing
        for cell, (count, total, low, high) in zip(line.numbers, figures, strict=True)
        if cell is not None
    )
    return {line.place for line in closing if any(line.numbers)} if are_figures else set()


def _best_reading(lines: Lines, backwards: Lines, declared: set[int]) -> Totals:
    """Rows that add up are totals, whatever they are called, if such rows close every section."""
    chain = _Reading(declared, trusting=True).totals(lines())
    if not chain.places:
        return chain
    careful = _Reading(declared, trusting=False).totals(lines())
    is_closed = next(backwards()).place in chain.places
    is_chain = len(chain.places) > 1 and is_closed and careful.places <= chain.places
    return chain if is_chain and chain.places != careful.places - careful.doubtful else careful


class _Reading:
    """One pass over the rows, in which a total follows the rows that it sums."""

    def __init__(self, declared: set[int], *, trusting: bool) -> None:
        self._declared, self._trusting = declared, trusting
        self._count, self._latest = 0, deque[Line](maxlen=20)  # of the rows of data
        self._sums: list[float] = []
        self._starts = [(0, self._sums)]  # how many rows of data there were, and their sums
        self._found = Totals()

    def totals(self, lines: Iterator[Line]) -> Totals:
        following = list(islice(lines, 2))
        self._sums += [0.0] * len(following[0].numbers)
        while following:
            line, *following = *following, *islice(lines, 1)
            if line.place in self._declared or self._is_total(line, following):
                self._found.places.add(line.place)
                self._starts = [
                    *self._starts[:1],
                    *self._starts[1:][-_MOST_STARTS:],
                    (self._count, self._sums),
                ]
            else:
                self._count += 1
                self._latest.append(line)
                self._sums = [
                    total + (cell or 0) for total, cell in zip(self._sums, line.numbers, strict=True)
                ]
        return self._found

    def _is_total(self, line: Line, following: Sequence[Line]) -> bool:
        for start, before in reversed(self._starts):
            if not (count := self._count - start):
                continue
            sums = [now - then for now, then in zip(self._sums, before, strict=True)]
            if _matches(line, sums, _ROUNDED) and self._sums_up(line, sums, start, is_last=not following):
                return True
            if count > 2 and self._is_average(line, sums, count, following):
                return True
        return False

    def _sums_up(self, line: Line, sums: list[float], start: int, *, is_last: bool) -> bool:
        count, exact = self._count - start, _matches(line, sums, _EXACT)
        pairs = [(cell, total) for cell, total in zip(line.numbers, sums, strict=True) if cell is not None]
        if line.is_labelled:
            return count > 1 or bool(exact)
        # Rounding moves a sum by half a unit for each row at most.
        rounded = [
            abs(cell - total) <= (count / 2 if abs(cell) > 25 * count else _EXACT) for cell, total in pairs
        ]
        telling = sum(_is_telling(cell) and abs(cell - total) <= _EXACT * abs(cell) for cell, total in pairs)
        is_coarse = is_last and count > 2 and all(_is_rounded(cell, total) for cell, total in pairs)
        if count < 2 or not (all(rounded) or telling > 1 or is_coarse):
            return False
        if line.stands_out or (not any(line.labels) and (line.labels or line.numbers[0] is None)):
            return True
        is_repeated = telling > 1 and (count > 2 or is_last)
        if (exact > 2 and is_last) or (
            telling and (self._trusting or is_repeated or self._looks_apart(line, start))
        ):
            return True
        if (telling and count > 2) or (is_last and (count > 2 or any(abs(cell) >= 10 for cell, _ in pairs))):
            self._found.doubtful.add(line.place)
        is_near = all(rounded) and any(_is_telling(cell) and abs(cell) > 100 * count for cell, _ in pairs)
        return bool((telling or is_near) and is_last and count > 2)

    def _is_average(self, line: Line, sums: list[float], count: int, following: Sequence[Line]) -> bool:
        """An average stands at the end of the table, beside its total or alone."""
        if len(following) > 1:
            return False
        pairs = [(cell, total / count) for cell, total in zip(line.numbers, sums, strict=True) if cell]
        if not pairs or any(abs(cell - mean) > _half_a_digit(cell) for cell, mean in pairs):
            return False
        is_beside_a_total = self._starts[-1][0] == self._count or any(
            _matches(one, sums, _EXACT) for one in following
        )
        if following or is_beside_a_total:
            return is_beside_a_total
        chance = 1.0  # that a row like the others would be so near their mean
        for at, cell in enumerate(line.numbers):
            others = [number for row in self._latest if (number := row.numbers[at]) is not None]
            if cell and others:
                chance *= min(1, 2 * _half_a_digit(cell) / (max(others) - min(others) or _EXACT))
        if chance < _UNLIKELY:
            self._found.doubtful.add(line.place)
        return chance < _UNLIKELY / 10

    def _looks_apart(self, line: Line, start: int) -> bool:
        """It lacks a label that its rows have, or adds a word to one, as `North Total` does."""
        rows = list(self._latest)[start - self._count :]
        for at, label in enumerate(line.labels):
            others = [row.labels[at] for row in rows]
            if label is None and None not in others:
                return True
            if isinstance(label, str) and any(
                f" {other} " in f" {label} " != f" {other} " for other in others
            ):
                return True
        return False


def _is_telling(number: Number) -> bool:
    """Small whole numbers often add up by chance."""
    return bool(abs(number) >= 50 or number % 1)


def _is_rounded(cell: Number, total: float) -> bool:
    """It is the total to two digits or more, as 7,000 is 7,035."""
    return any(cell == float(f"{total:.{digits}g}") for digits in range(2, 8))


def _matches(line: Line, sums: Sequence[float], tolerance: float) -> int:
    pairs = zip(line.numbers, sums, strict=True)
    return sum(bool(cell and abs(cell - total) <= tolerance * abs(cell)) for cell, total in pairs)


def _half_a_digit(number: Number) -> float:
    return float(0.5 * 10 ** -len(f"{number:f}".rstrip("0").partition(".")[2])) + _EXACT

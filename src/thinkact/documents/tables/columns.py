"""Give each column the type that its cells show, and say what could not be made to fit it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from itertools import chain, islice, repeat
from typing import Literal, NamedTuple, TypeVar

from thinkact.documents.tables.values import (
    Amount,
    Day,
    Number,
    decimal_mark,
    is_code,
    read_amount,
    read_day,
    read_duration,
)

T = TypeVar("T")
Value = str | Number | None

_NOTHING = re.compile(r"[-–—−?*.]{0,3}|[$€£] ?-|n/?a|n\.a\.|k\.a\.|null|none|nan|tb[adc]|#[\w/]+[!?]?", re.I)
_TRUTHS = {"true": 1, "false": 0}
_YEAR = re.compile(r"(?:19|20)\d\d")
_BATCH = 20_000  # cells
_FITTING = 0.7  # of a column's cells must have a type, for it to be the column's


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # TEXT, NUMBER, DATE or BOOLEAN; or whatever a database declares
    unit: str = ""
    note: str = ""  # for the prompt, so it may quote no cell
    warning: str = ""  # for the result of a query that names it
    mark: str = ""  # of a text column in which many cells are numbers: what marks their decimals


class TypedColumn(NamedTuple):
    column: Column
    at: int  # the place in a row of the cell that it is read from
    read: Callable[["Cell"], Value]
    are_years: bool


class Cell(NamedTuple):
    text: str  # as a person sees it
    number: Number | None = None  # as a workbook holds it
    is_copy: bool = False  # of a merged cell
    is_duration: bool = False  # as a workbook holds it

    @property
    def amount(self) -> Amount | None:
        shown = read_amount(self.text)
        if self.number is None or not math.isfinite(self.number):
            return shown
        unit = shown.unit if shown else ""
        exact = round(self.number * 100, 12) if unit == "%" else self.number
        exact = exact if abs(exact) < 1e18 else float(exact)  # SQLite's whole numbers end there
        return Amount(exact, exact, unit)


class _Parsed(NamedTuple):
    amount: Amount | None
    day: Day | None
    hours: float | None


@lru_cache(4096)
def _parsed(cell: Cell) -> _Parsed:
    amount = cell.amount
    return _Parsed(amount, None if amount else read_day(cell.text), read_duration(cell.text))


def _kind(cell: Cell) -> Hashable:
    """All that a column's type, format and warnings depend on. One cell stands for all of its kind."""
    text, (amount, day, hours) = cell.text, _parsed(cell)
    return (
        (bool(text), bool(_NOTHING.fullmatch(text)), is_code(text), text.lower() in _TRUTHS),
        (cell.is_copy, cell.is_duration, bool(_YEAR.fullmatch(text)), text.isdecimal()),
        amount and (amount.by_point is None, amount.by_comma is None, amount.ambiguous, amount.unit),
        day and (day.ambiguous, *(one and (one < "2000", _is_ahead(cell, one)) for one in day)),
        day and _has_short_year(cell),
        hours is not None and (hours >= 24, text.count(":")),
    )


def typed_columns(
    headings: Sequence[str], rows: Iterator[Sequence[Cell]], mark: str = ""
) -> list[TypedColumn]:
    """Give each column a type. One whose number or date format is unclear follows the others, or `mark`.

    A column of mixed units, or with some cells of another type, gets a second column that keeps them.
    """
    firsts: list[dict[Hashable, Cell]] = [{} for _ in headings]
    counts = [Counter[Cell]() for _ in headings]
    while batch := list(islice(rows, 1 + _BATCH // len(headings))):
        for first, count, cells in zip(firsts, counts, zip(*batch, strict=True), strict=True):
            for cell, times in Counter(cells).items():
                count[first.setdefault(_kind(cell), cell)] += times
    sources = [
        _Cells(name, at, counts[at], is_last=at + 1 == len(headings)) for at, name in enumerate(headings)
    ]
    usual_mark = decimal_mark(one for own in sources if own.type == "NUMBER" for one in own.each(own.amounts))
    order = _order(day for own in sources if own.type == "DATE" for day in own.each(own.days))
    return [filled for source in sources for filled in source.filled(usual_mark, mark, order)]


class _Cells:
    def __init__(self, name: str, at: int, counts: Mapping[Cell, int], *, is_last: bool) -> None:
        self._name, self._at, self._is_last = name, at, is_last
        self._counts = {cell: n for cell, n in counts.items() if not _NOTHING.fullmatch(cell.text)}
        parsed = {cell: _parsed(cell) for cell in self._counts}
        self.amounts = {cell: one.amount for cell, one in parsed.items() if one.amount}
        self.days = {cell: one.day for cell, one in parsed.items() if one.day}
        self.durations = {cell: one.hours for cell, one in parsed.items() if one.hours is not None}
        self._has_codes = any(is_code(cell.text) for cell in self._counts)
        self._are_years = bool(self.amounts) and all(_YEAR.fullmatch(cell.text) for cell in self.amounts)

    def each(self, values: Mapping[Cell, T]) -> Iterator[T]:
        return chain.from_iterable(repeat(value, self._counts[cell]) for cell, value in values.items())

    @cached_property
    def type(self) -> Literal["NUMBER", "DATE", "DURATION", "BOOLEAN", "TEXT"]:
        needed = _FITTING * self._count(self._counts)
        if not needed or self._has_codes:
            return "TEXT"
        if all(cell.text.lower() in _TRUTHS for cell in self._counts):
            return "BOOLEAN"
        # A time of day never reaches 24 hours.
        lasts = any(cell.is_duration or hours >= 24 for cell, hours in self.durations.items())
        if lasts and self._count(self.durations) >= needed:
            return "DURATION"
        if self._count(self.amounts) >= needed:
            return "NUMBER"
        return "DATE" if self._count(self.days) >= needed else "TEXT"

    def filled(self, mark: str, likely_mark: str, order: str) -> Iterator[TypedColumn]:
        if self.type == "NUMBER":
            yield from self._as_numbers(decimal_mark(self.each(self.amounts)) or mark, likely_mark)
        elif self.type == "DATE":
            yield from self._as_dates(_order(self.each(self.days)) or order)
        elif self.type == "DURATION":
            unsure = all(cell.text.count(":") == 1 and not cell.is_duration for cell in self.durations)
            warning = f"If {self._name} has minutes and seconds, it is in minutes." if unsure else ""
            column = Column(self._name, "NUMBER", "hours", warning=warning)
            yield from self._with_untyped_cells(column, "hours", lambda cell: _parsed(cell).hours)
        elif self.type == "BOOLEAN":
            yield self._holding(Column(self._name, "BOOLEAN"), lambda cell: _TRUTHS.get(cell.text.lower()))
        elif (
            self._count(self.amounts) >= (1 - _FITTING) * self._count(self._counts) > 0
            and not self._has_codes
        ):
            mark = decimal_mark(self.each(self.amounts)) or mark or likely_mark or "."
            yield self._holding(
                Column(self._name, "TEXT", mark=mark),
                lambda cell: (
                    None if self._at and cell.is_copy and _parsed(cell).amount else cell.text or None
                ),
            )
        else:
            yield self._as_text()

    def _count(self, cells: Iterable[Cell]) -> int:
        return sum(self._counts[cell] for cell in cells)

    def _holding(self, column: Column, read: Callable[[Cell], Value]) -> TypedColumn:
        return TypedColumn(column, self._at, read, self._are_years)

    def _as_text(self, warning: str = "") -> TypedColumn:
        return self._holding(Column(self._name, "TEXT", warning=warning), lambda cell: cell.text or None)

    def _as_numbers(self, mark: str, likely_mark: str) -> Iterator[TypedColumn]:
        name, amounts = self._name, self.amounts
        # A merged year or number in the first column labels its rows, but an amount is there once.
        are_whole = all(cell.text.isdecimal() for cell in amounts)
        is_label = are_whole and (not self._at or self._are_years) and not self._is_last

        def read(cell: Cell) -> Value:
            if not (amount := _parsed(cell).amount) or (cell.is_copy and not is_label):
                return None
            return amount.value(
                mark or likely_mark or ("," if amount.continental and "." in cell.text else ".")
            )

        def unit(cell: Cell) -> Value:
            return amount.unit or None if (amount := _parsed(cell).amount) else None

        unsure = None if mark else next((cell for cell, amount in amounts.items() if amount.ambiguous), None)
        guess = f"In {name}, {unsure.text} is read as {read(unsure)}." if unsure else ""
        if any(cell.is_copy for cell in amounts) and not (is_label and self._are_years):
            counts = "stands in each of its rows" if is_label else "counts once, in its first row"
            guess = f"{guess} In {name}, a merged cell {counts}.".strip()
        column = Column(name, "NUMBER", warning=guess)
        units = sorted({amount.unit for amount in amounts.values()} - {""})
        if len(units) <= 1:
            yield from self._with_untyped_cells(replace(column, unit="".join(units)), "amount", read)
            return
        warning = f"{guess} {name} mixes {', '.join(units[:5])}: see {name}_unit.".strip()
        yield from self._with_untyped_cells(replace(column, warning=warning), "amount", read)
        yield self._holding(Column(f"{name}_unit", "TEXT"), unit)

    def _as_dates(self, order: str) -> Iterator[TypedColumn]:
        if not order and (unsure := next((cell for cell, day in self.days.items() if day.ambiguous), None)):
            yield self._as_text(
                f"{self._name} is text and does not sort as dates: nothing shows whether the day or the "
                f"month comes first in {unsure.text}."
            )
            return

        def written(cell: Cell) -> str:
            day = _parsed(cell).day
            return (
                day and ((order == "month" and day.month_first) or day.day_first or day.month_first)
            ) or ""

        # Beside dates of the last century, such as births, none lies in the future.
        are_past = any(_has_short_year(cell) and written(cell) < "2000" for cell in self.days)

        def read(cell: Cell) -> Value:
            day = written(cell)
            return f"19{day[2:]}" if are_past and _is_ahead(cell, day) else day or None

        ahead = [cell for cell in self.days if _is_ahead(cell, written(cell))]
        warning = "".join(f"In {self._name}, {cell.text} is read as {read(cell)}." for cell in ahead[:1])
        yield from self._with_untyped_cells(Column(self._name, "DATE", warning=warning), "day", read)

    def _with_untyped_cells(
        self, column: Column, part: Literal["amount", "day", "hours"], read: Callable[[Cell], Value]
    ) -> Iterator[TypedColumn]:
        """SQLite would count a word as 0, and as more than any number."""

        def untyped(cell: Cell) -> Value:
            return (
                cell.text
                if getattr(_parsed(cell), part) is None and not _NOTHING.fullmatch(cell.text)
                else None
            )

        name, count = self._name, self._count(filter(untyped, self._counts))
        if not count:
            yield self._holding(column, read)
            return
        left_out = f"{name} leaves out {count:,} of its cells as no {column.type.lower()}"
        yield self._holding(
            replace(column, warning=f"{column.warning} {left_out}: see {name}_text.".strip()), read
        )
        yield self._holding(Column(f"{name}_text", "TEXT"), untyped)


def _has_short_year(cell: Cell) -> bool:
    return not re.search(r"\d{4}", cell.text)


def _is_ahead(cell: Cell, day: str) -> bool:
    return _has_short_year(cell) and day > date.today().isoformat()


def _order(days: Iterable[Day]) -> str:
    lead = sum((day.month_first is None) - (day.day_first is None) for day in days)
    return "" if not lead else "day" if lead > 0 else "month"

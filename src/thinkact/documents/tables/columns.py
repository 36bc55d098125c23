"""Give each column the type that its cells show, and say what could not be made to fit it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple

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

Value = str | Number | None

_NOTHING = re.compile(r"[-–—−?*.]{0,3}|[$€£] ?-|n/?a|n\.a\.|k\.a\.|null|none|nan|tb[adc]|#[\w/]+[!?]?", re.I)
_TRUTHS = {"true": 1, "false": 0}
_FITTING = 0.7  # of a column's cells must have a type, for it to be the column's


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # TEXT, NUMBER, DATE or BOOLEAN; or whatever a database declares
    unit: str = ""
    note: str = ""  # for the prompt, so it may quote no cell
    warning: str = ""  # for the result of a query that names it


class TypedColumn(NamedTuple):
    column: Column
    values: list[Value]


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


def typed_columns(
    names: Sequence[str], cells: Iterable[Sequence[Cell]], likely_mark: str = ""
) -> list[TypedColumn]:
    """Give each column of `cells` a type. One whose number or date format is unclear follows the others.

    A column of mixed units, or with some cells of another type, gets a second column that keeps them.
    """
    sources = [_Cells(name, own, is_first=name == names[0]) for name, own in zip(names, cells, strict=True)]
    numeric, dated = ([source for source in sources if source.type == kind] for kind in ("NUMBER", "DATE"))
    mark = decimal_mark(amount for source in numeric for amount in source.amounts.values())
    order = _order(day for source in dated for day in source.days.values())
    return [filled for source in sources for filled in source.filled(mark, likely_mark, order)]


class _Cells:
    def __init__(self, name: str, cells: Sequence[Cell], *, is_first: bool) -> None:
        self._name, self._cells, self._is_first = name, cells, is_first
        self._counts = {cell: n for cell, n in Counter(cells).items() if not _NOTHING.fullmatch(cell.text)}

    @cached_property
    def amounts(self) -> dict[Cell, Amount]:
        return {cell: amount for cell in self._counts if (amount := cell.amount)}

    @cached_property
    def days(self) -> dict[Cell, Day]:
        return {cell: day for cell in self._counts if (day := read_day(cell.text))}

    @cached_property
    def durations(self) -> dict[Cell, float]:
        return {cell: hours for cell in self._counts if (hours := read_duration(cell.text)) is not None}

    @cached_property
    def type(self) -> Literal["NUMBER", "DATE", "DURATION", "BOOLEAN", "TEXT"]:
        needed = _FITTING * self._count(self._counts)
        if not needed or any(is_code(cell.text) for cell in self._counts):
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
            yield from self._as_numbers(decimal_mark(self.amounts.values()) or mark, likely_mark)
        elif self.type == "DATE":
            yield from self._as_dates(_order(self.days.values()) or order)
        elif self.type == "DURATION":
            unsure = all(cell.text.count(":") == 1 and not cell.is_duration for cell in self.durations)
            warning = f"If {self._name} has minutes and seconds, it is in minutes." if unsure else ""
            yield from self._with_untyped_cells(
                Column(self._name, "NUMBER", "hours", warning=warning), self.durations
            )
        elif self.type == "BOOLEAN":
            truths = {cell: _TRUTHS[cell.text.lower()] for cell in self._counts}
            yield self._holding(Column(self._name, "BOOLEAN"), truths)
        else:
            yield self._as_text()

    @property
    def _is_label(self) -> bool:
        return self._is_first or all(re.fullmatch(r"(?:19|20)\d\d", cell.text) for cell in self.amounts)

    def _count(self, cells: Iterable[Cell]) -> int:
        return sum(self._counts[cell] for cell in cells)

    def _holding(self, column: Column, values: Mapping[Cell, Value]) -> TypedColumn:
        return TypedColumn(column, list(map(values.get, self._cells)))

    def _as_text(self, warning: str = "") -> TypedColumn:
        return TypedColumn(
            Column(self._name, "TEXT", warning=warning), [cell.text or None for cell in self._cells]
        )

    def _as_numbers(self, mark: str, likely_mark: str) -> Iterator[TypedColumn]:
        name, amounts = self._name, self.amounts
        read = {
            cell: amount.value(
                mark or likely_mark or ("," if amount.continental and "." in cell.text else ".")
            )
            for cell, amount in amounts.items()
        }
        unsure = None if mark else next((cell for cell, amount in amounts.items() if amount.ambiguous), None)
        guess = f"In {name}, {unsure.text} is read as {read[unsure]}." if unsure else ""
        # A merged year or number in the first column labels its rows, but an amount is there once.
        if copies := [cell for cell in read if cell.is_copy and not self._is_label]:
            read |= dict.fromkeys(copies)
            guess = f"{guess} In {name}, a merged cell counts once, in its first row.".strip()
        column = Column(name, "NUMBER", warning=guess)
        units = sorted({amount.unit for amount in amounts.values()} - {""})
        if len(units) <= 1:
            yield from self._with_untyped_cells(replace(column, unit="".join(units)), read)
            return
        warning = f"{guess} {name} mixes {', '.join(units[:5])}: see {name}_unit.".strip()
        yield from self._with_untyped_cells(replace(column, warning=warning), read)
        yield self._holding(Column(f"{name}_unit", "TEXT"), {c: a.unit for c, a in amounts.items() if a.unit})

    def _as_dates(self, order: str) -> Iterator[TypedColumn]:
        if not order and (unsure := next((cell for cell, day in self.days.items() if day.ambiguous), None)):
            yield self._as_text(
                f"{self._name} is text and does not sort as dates: nothing shows whether the day or the "
                f"month comes first in {unsure.text}."
            )
            return
        read = {
            cell: (order == "month" and day.month_first) or day.day_first or day.month_first
            for cell, day in self.days.items()
        }
        short = {cell: day for cell, day in read.items() if day and not re.search(r"\d{4}", cell.text)}
        ahead = {cell: day for cell, day in short.items() if day > date.today().isoformat()}
        # Beside dates of the last century, such as births, none lies in the future.
        if ahead and any(day < "2000" for day in short.values()):
            read |= {cell: f"19{day[2:]}" for cell, day in ahead.items()}
        warning = "".join(
            f"In {self._name}, {cell.text} is read as {read[cell]}." for cell in list(ahead)[:1]
        )
        yield from self._with_untyped_cells(Column(self._name, "DATE", warning=warning), read)

    def _with_untyped_cells(self, column: Column, read: Mapping[Cell, Value]) -> Iterator[TypedColumn]:
        """SQLite would count a word as 0, and as more than any number."""
        name, untyped = self._name, {cell: cell.text for cell in self._counts if cell not in read}
        if not untyped:
            yield self._holding(column, read)
            return
        left_out = f"{name} leaves out {self._count(untyped):,} of its cells as no {column.type.lower()}"
        yield self._holding(
            replace(column, warning=f"{column.warning} {left_out}: see {name}_text.".strip()), read
        )
        yield self._holding(Column(f"{name}_text", "TEXT"), untyped)


def _order(days: Iterable[Day]) -> str:
    lead = sum((day.month_first is None) - (day.day_first is None) for day in days)
    return "" if not lead else "day" if lead > 0 else "month"

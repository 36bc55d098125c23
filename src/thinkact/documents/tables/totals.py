"""Rows that only add up the rows above them. Left in, they would double every sum."""

import math
import re
from collections.abc import Sequence

from thinkact.documents.tables.columns import Filled

_WORD = (
    r"(?:(?:grand|sub)[- ]?)?tota(?:ls?|le|al|ux)|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt"
    r"|sous-total|somme|suma|razem|итого|всего|合计|总计|合計|小計|합계"
)
_LABEL = re.compile(rf"\W*(?:{_WORD})\b|.*\b(?:{_WORD})\W*$", re.IGNORECASE)
_ONLY_THE_WORD = re.compile(rf"\W*(?:{_WORD})\W*", re.IGNORECASE)
_LONGEST_LABEL = 60


def total_rows(columns: Sequence[Filled]) -> set[int]:
    """A label is not enough, since a firm may be named Total: the figures must add up too."""
    labels: dict[int, str] = {}
    for _, values in (each for each in columns if each.column.type == "TEXT"):
        found = {
            t for t in set(values) if isinstance(t, str) and len(t) <= _LONGEST_LABEL and _LABEL.match(t)
        }
        labels |= {place: str(text) for place, text in enumerate(values) if text in found}
    numbers = [values for column, values in columns if column.type == "NUMBER"]
    if not labels or not numbers:
        return set()
    totals, last = set(), len(numbers[0]) - 1
    whole, section = [0.0] * len(numbers), [0.0] * len(numbers)
    for place, cells in enumerate(zip(*numbers, strict=True)):
        row = [cell if isinstance(cell, int | float) else 0 for cell in cells]
        if place in labels and place:
            # A typed total is often a little off. At the end, with no other words, it is one still.
            filled = sum(bool(values[place]) for column, values in columns if column.type != "NUMBER")
            closing = place == last and filled == 1 and _ONLY_THE_WORD.fullmatch(labels[place])
            if closing or _adds_up(row, whole) or _adds_up(row, section):
                totals.add(place)
                section = [0.0] * len(numbers)
                continue
        whole, section = ([a + b for a, b in zip(sums, row, strict=True)] for sums in (whole, section))
    return totals


def _adds_up(row: Sequence[float], sums: Sequence[float]) -> bool:
    return any(
        cell and math.isclose(cell, total, rel_tol=1e-3) for cell, total in zip(row, sums, strict=True)
    )

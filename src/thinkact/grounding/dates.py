"""Dates and times of day, in one spelling whichever they had."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thinkact.language.words import MONTHS

_OTHER_MONTHS = (
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)
_LISTS = (MONTHS, [month[:3] for month in MONTHS], *map(str.split, _OTHER_MONTHS))
_NUMBERS = {name: number for names in _LISTS for number, name in enumerate(names, 1)} | {"sept": 9}
_MONTH = rf"(?!(?-i:may))(?:{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})\b\.?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_YEAR = r"[12]\d{3}(?!\d)"
_NTH = r"(?:st|nd|rd|th|er|\.)?"
DATE_OR_TIME = re.compile(
    rf"(?=\d)(?<![\d.:/-])(?:(?P<y1>{_YEAR}) ?[-/.年년] ?(?P<m1>1[0-2]|0?[1-9]) ?[-/.月월] ?"
    rf"(?P<d1>{_DAY})(?!\d)[日일]?|(?P<first>{_DAY})[-/.](?P<second>{_DAY})[-/.](?P<y2>{_YEAR})"
    rf"|(?P<d3>{_DAY}){_NTH}[ -](?:of |de )?(?P<m3>{_MONTH})(?:,?[ -](?:de )?(?P<y3>{_YEAR}))?"
    r"|(?P<hour>2[0-3]|[01]?\d)(?::(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d)|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b)?)"
    r"|\b(?=\w{3,10}\.?,? (?:\w{2,3} )?\d)"  # most words are ruled out at once
    rf"(?P<m4>{_MONTH})(?: (?:the )?(?P<d4>{_DAY})(?:st|nd|rd|th)?\b(?![.,:]\d)(?:,? (?P<y4>{_YEAR}))?"
    rf"|,? (?:of |de )?(?P<y5>{_YEAR}))",
    re.IGNORECASE,
)


class DateOrTime(NamedTuple):
    readings: list[str]  # as a claim, one of these must have been observed
    implied: list[str]  # as evidence, it supports these too
    numbers: list[int]


def read_date_or_time(match: re.Match[str]) -> DateOrTime:
    def part(*names: str) -> str:
        return next((match[name] for name in names if match[name]), "")

    if match["hour"]:
        hour, minute, half = int(match["hour"]), int(match["minute"] or 0), part("half").lower()
        hours = [hour % 12 + 12 * (half == "p")] if half else [hour, hour + 12] if 0 < hour < 12 else [hour]
        return DateOrTime([f"{each}:{minute}" for each in hours], [], [hour, minute])
    year = part("y1", "y2", "y3", "y4", "y5")
    if match["first"]:  # the day comes first in some countries, and the month in others
        first, second = int(match["first"]), int(match["second"])
        days = [(month, day) for month, day in ((second, first), (first, second)) if month <= 12]
    else:
        name = part("m1", "m3", "m4").lower().rstrip(".")
        days = [(_NUMBERS.get(name) or int(name if name.isdigit() else 0), int(part("d1", "d3", "d4") or 0))]
    readings = [f"{year}-{month}-{day}" for month, day in days] or [match[0]]
    numbers = [int(year or 0), *(day for _, day in days)]
    return DateOrTime(readings, list(_coarser(year, days)), list(filter(None, numbers)))


def _coarser(year: str, days: list[tuple[int, int]]) -> Iterator[str]:
    for month, day in days:
        yield from (f"-{month}-{day}", f"{year}-{month}-0", MONTHS[month - 1])

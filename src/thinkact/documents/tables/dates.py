"""A cell's date, as the ISO text that SQLite sorts and computes with."""

import re
from datetime import date
from typing import NamedTuple

from thinkact.grounding.dates import MOMENT, read_moment

_TIME = re.compile(
    r"(?:T|,? )([01]?\d|2[0-3]):([0-5]\d)(:[0-5]\d(?:\.\d+)?)? ?(?:([ap])\.?m\.?)?(Z|[-+]\d\d:\d\d)?$", re.I
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_SHORT_YEAR = re.compile(r"(\d\d?-[^\W\d]{3}-)(\d\d)")
_LONGEST = 50


class Day(NamedTuple):
    """What it says if the day comes first, and if the month does. None where that cannot be."""

    day_first: str | None
    month_first: str | None

    @property
    def ambiguous(self) -> bool:
        return None not in self and self.day_first != self.month_first


def read_day(text: str) -> Day | None:
    if len(text) > _LONGEST:
        return None
    clock = ""
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[4] in "pP") if time[4] else int(time[1])
        text, clock = text[: time.start()], f" {hour:02}:{time[2]}{time[3] or ':00'}{time[5] or ''}"
    if parts := _YEAR_LAST.fullmatch(text):
        first, second, year, dotted = int(parts[1]), int(parts[3]), _year(parts[4]), parts[2] == "."
        if dotted and len(parts[4]) == 2 and len(text) < 8:  # a version, such as 1.2.10
            return None
        day = Day(_iso(year, second, first, clock), None if dotted else _iso(year, first, second, clock))
        return day if any(day) else None
    if short := _SHORT_YEAR.fullmatch(text):
        text = f"{short[1]}{_year(short[2])}"
    moment = MOMENT.fullmatch(text)
    numbers = re.fullmatch(r"(\d+)-(\d+)-(\d+)", read_moment(moment).readings[0]) if moment else None
    written = numbers and _iso(int(numbers[1]), int(numbers[2]), int(numbers[3]), clock)
    return Day(written, written) if written else None


def _year(digits: str) -> int:
    """Spreadsheets take 49 for 2049, and 50 for 1950."""
    return int(digits) if len(digits) == 4 else (int(digits) + 50) % 100 + 1950


def _iso(year: int, month: int, day: int, clock: str) -> str | None:
    try:
        return date(year, month, day).isoformat() + clock
    except ValueError:
        return None

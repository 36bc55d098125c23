"""A cell's number or date, in whichever country's way it is written."""

import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from thinkact.grounding.dates import DATE_OR_TIME, read_date_or_time
from thinkact.grounding.units import units_named

_MONEY = (
    r"(?:[A-Z]{1,2})?\$|[€£¥₹₩₽₺₪₫₴฿]|zł|Kč|kr\.?|Fr\.|руб\.?|円|元"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|TRY|KRW|SGD|HKD"
)
_SCALES = {"k": 3, "thousand": 3, "m": 6, "mio": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_CELL = re.compile(
    rf"(?P<opening>[-+( ]{{0,3}})(?P<before>{_MONEY})?(?P<inner>[-+( ]{{0,3}})"
    r"(?P<digits>[0-9](?:[0-9.,' ]{0,40}[0-9])?|[.,][0-9]{1,20})(?:[eE](?P<power>[-+]?[0-9]{1,2}))?"
    rf"(?:[.,]-{{1,2}}|(?P<minus>-))?\)? ?(?:(?P<scale>(?i:{'|'.join(_SCALES)}))\b\.? ?)?"
    rf"(?P<after>{_MONEY}|%|[^\W\d]{{1,12}}|°[CF]|km/h)?\)?"
)
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})")
_CENTS = re.compile(r"-?[0-9]{1,12}\.[0-9]{1,2}")
_SWAPPED = str.maketrans(",.", ".,")
_TIDY = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ")
_TIDY |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {ord("￥"): ord("¥")}  # full-width forms
_MOST_DIGITS = 15  # a longer whole number is an identifier, and a float would lose its end

Number = int | float
_TIME = re.compile(
    r"(?:T|,? )([01]?\d|2[0-3]):([0-5]\d)(:[0-5]\d(?:\.\d+)?)? ?(?:([ap])\.?m\.?)?(Z|[-+]\d\d:\d\d)?$", re.I
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_SHORT_YEAR = re.compile(r"(\d\d?-[^\W\d]{3}-)(\d\d)")
_DURATION = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")
_LONGEST_DATE = 50


class Amount(NamedTuple):
    """Its value if a point marks the decimals, and if a comma does. None where that cannot be."""

    by_point: Number | None
    by_comma: Number | None
    unit: str = ""
    continental: bool = False  # money that follows its number is written in whole cents

    def value(self, mark: str) -> Number | None:
        first, second = (self.by_comma, self.by_point) if mark == "," else (self.by_point, self.by_comma)
        return second if first is None else first

    @property
    def ambiguous(self) -> bool:
        return None not in (self.by_point, self.by_comma) and self.by_point != self.by_comma


def read_amount(text: str) -> Amount | None:
    if _PLAIN.fullmatch(text):
        return Amount(int(text), int(text))
    if _CENTS.fullmatch(text):  # as below, but several times as fast
        return Amount(int(value) if (value := float(text)).is_integer() else value, None)
    if not (cell := _CELL.fullmatch(text.translate(_TIDY))) or text.count("(") != text.count(")"):
        return None
    unit, scale, signs = cell["before"] or cell["after"] or "", cell["scale"], cell["opening"] + cell["inner"]
    money = bool(re.fullmatch(_MONEY, unit))
    if scale and len(scale) == 1 and not money:  # 5 m is a length, and 5B a flat
        unit, scale = scale + unit, None
    if unit and not (money or units_named(unit)):
        return None
    power = int(cell["power"] or 0) + _SCALES.get((scale or "").lower(), 0)
    sign = "-" if "-" in signs or "(" in signs or cell["minus"] else ""
    readings = [
        _value(sign, digits, power) for digits in (cell["digits"], cell["digits"].translate(_SWAPPED))
    ]
    if readings == [None, None]:
        return None
    return Amount(readings[0], readings[1], unit, continental=money and not cell["before"])


def read_duration(text: str) -> float | None:
    """Return `25:30` as 25.5, in the unit of its first part."""
    if not (parts := _DURATION.fullmatch(text)):
        return None
    return (-1 if parts[1] else 1) * (int(parts[2]) + int(parts[3]) / 60 + int(parts[4] or 0) / 3600)


def number_in(value: str | bytes | Number | None, mark: str = ".") -> bytes | Number | None:
    """Return the number that a text starts with, or None. SQLite itself would read 6,200.50 as 6."""
    if not isinstance(value, str):
        return value
    for text in dict.fromkeys((value.strip(), re.split(r"\s+(?!\d)|[(\[*]", value.strip())[0])):
        if amount := read_amount(text):
            return amount.value(mark)
        if (duration := read_duration(text)) is not None:
            return duration
    return None


def is_code(text: str) -> bool:
    """Return whether the text is a postcode, telephone or card number, which must not become a number."""
    digits = text.removeprefix("+").replace(" ", "")
    if not digits.isdecimal():
        return False
    return (digits[0] == "0" and len(digits) > 2) or len(digits) > (8 if text[0] == "+" else _MOST_DIGITS)


def decimal_mark(amounts: Iterable[Amount]) -> str:
    """Return the mark that most of these need, if any does."""
    lead = sum((amount.by_comma is None) - (amount.by_point is None) for amount in amounts)
    return "" if not lead else "." if lead > 0 else ","


def _value(sign: str, digits: str, power: int) -> Number | None:
    if not _WITH_POINT.fullmatch(digits):
        return None
    value = Decimal(sign + re.sub(r"[,' ]", "", digits)).scaleb(power)
    return int(value) if value == value.to_integral_value() and value.adjusted() < 18 else float(value)


class Day(NamedTuple):
    """What it says if the day comes first, and if the month does. None where that cannot be."""

    day_first: str | None
    month_first: str | None

    @property
    def ambiguous(self) -> bool:
        return None not in self and self.day_first != self.month_first


def read_day(text: str) -> Day | None:
    if len(text) > _LONGEST_DATE:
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
    moment = DATE_OR_TIME.fullmatch(text)
    numbers = re.fullmatch(r"(\d+)-(\d+)-(\d+)", read_date_or_time(moment).readings[0]) if moment else None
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

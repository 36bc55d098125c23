"""A cell's number, however its writer's country marks decimals, thousands, money and losses."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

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
_SWAPPED = str.maketrans(",.", ".,")
_TIDY = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ")
_TIDY |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {ord("￥"): ord("¥")}  # full-width forms
_MOST_DIGITS = 15  # a longer whole number is an identifier, and a float would lose its end

Number = int | float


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
    if not (cell := _CELL.fullmatch(text.translate(_TIDY))) or text.count("(") != text.count(")"):
        return None
    unit, scale, signs = cell["before"] or cell["after"] or "", cell["scale"], cell["opening"] + cell["inner"]
    money = bool(re.fullmatch(_MONEY, unit))
    if scale and len(scale) == 1 and not money:  # 5 m is a length, and 5B a flat
        unit, scale = scale + unit, None
    if unit and not (money or units_named(unit)):
        return None
    power = int(cell["power"] or 0) + _SCALES.get((scale or "").lower(), 0)
    sign = "-" * bool("-" in signs or "(" in signs or cell["minus"])
    readings = [
        _value(sign, digits, power) for digits in (cell["digits"], cell["digits"].translate(_SWAPPED))
    ]
    if readings == [None, None]:
        return None
    return Amount(readings[0], readings[1], unit, continental=money and not cell["before"])


def is_code(text: str) -> bool:
    """A postcode, telephone or card number, which would not be the same as a number."""
    digits = text.removeprefix("+").replace(" ", "")
    if not digits.isdecimal():
        return False
    return (digits[0] == "0" and len(digits) > 2) or len(digits) > (8 if text[0] == "+" else _MOST_DIGITS)


def decimal_mark(amounts: Iterable[Amount]) -> str:
    """The mark that most of these need, if any does."""
    lead = sum((amount.by_comma is None) - (amount.by_point is None) for amount in amounts)
    return "" if not lead else "." if lead > 0 else ","


def _value(sign: str, digits: str, power: int) -> Number | None:
    if not _WITH_POINT.fullmatch(digits):
        return None
    value = Decimal(sign + re.sub(r"[,' ]", "", digits)).scaleb(power)
    return int(value) if value == value.to_integral_value() and value.adjusted() < 18 else float(value)

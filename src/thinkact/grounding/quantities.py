"""A text's numbers, each with its sign, scale and unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from thinkact.grounding.numerals import (
    DIGITS,
    EXACT,
    IMPLIED,
    SCALES,
    SHORT_SCALES,
    SPELLED,
    digit_values,
    spelled_value,
)
from thinkact.grounding.units import UNITS, Unit, units_named

Key = tuple[str, Decimal]  # what is measured, and how much of it
ANY, BARE = "any", "bare"  # every number as it is written; and those with no unit

_MONEY = {unit.dimension for sign in ("$", "€", "£", "¥", "₹", "chf") for unit in UNITS[sign]}
_CURRENCY = r"[$€£¥₹]|(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR)(?![A-Za-z])"
QUANTITY = re.compile(
    r"(?! |(?<=[a-z])[a-z])"  # most places are ruled out at once
    rf"(?P<sign>(?<![\w)\]%-])(?:-|minus |negative ))?(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>-)?)?"
    rf"(?:(?P<digits>{DIGITS})"
    r"(?:(?:e|\s?(?:[×x*·]|\\times)\s?10\s?(?:\^|\*\*)\s?[{(]?)(?P<power>[-+]?\d{1,4})(?!\d))?(?:st|nd|rd|th)?"
    rf"(?:\s?(?P<scale>{'|'.join(sorted(SCALES, key=len, reverse=True))})s?(?![a-z]))?"
    rf"|(?P<half>\bhalf(?: an?)?(?=[ -](?:hour|day|year)))|(?P<spelled>{SPELLED}))",
    re.IGNORECASE | re.ASCII,
)
_AND_A_HALF = " and a half"
_SHORT_SCALE = re.compile(rf" ?({'|'.join(SHORT_SCALES)})\b", re.IGNORECASE)
_UNSPACED_UNITS = "|".join(unit for unit in sorted(UNITS, key=len, reverse=True) if unit[0] >= "\u3000")
_QUALIFIER = (
    r"(?:business|working|work|calendar|paid|unpaid|full|whole|consecutive|vacation|holiday|sick|extra|more"
    r"|additional|further|degrees|us|canadian|australian|metric)"
)
_UNIT = re.compile(
    rf"\)?\+?[ -]?(?:{_QUALIFIER} ){{0,2}}([%$€£¥₹]|per ?cent|° ?[CF]|km/h|{_UNSPACED_UNITS}"
    r"|[^\W\d_]{1,12})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Quantity:
    values: tuple[Decimal, ...]  # its readings
    units: tuple[Unit, ...] = ()  # and those of its unit
    written: str = field(default="", compare=False)

    def keys(self) -> Iterator[Key]:
        """Yield the keys under which an observed quantity is indexed."""
        for value in self.values:
            yield ANY, value
            if not self.units:
                yield BARE, value
            for dimension, size in self.units:
                yield dimension, EXACT.multiply(value, size)
                if dimension == "share":
                    yield ANY, EXACT.multiply(value, size / 100)

    def ranges(self) -> Iterator[tuple[str, Decimal, Decimal]]:
        """Yield the ranges of keys that would support a stated quantity: those that round to it."""
        for value in self.values:
            _, digits, exponent = value.as_tuple()
            half = Decimal(f"5e{int(exponent) - 1}" if len(digits) > 1 else 0)  # one digit may be a guess
            low, high = EXACT.subtract(value, half), EXACT.add(value, half)
            yield BARE if self.units else ANY, low, high
            for dimension, size in self.units:
                yield dimension, EXACT.multiply(low, size), EXACT.multiply(high, size)
                if dimension == "share":
                    yield BARE, EXACT.multiply(low, size / 100), EXACT.multiply(high, size / 100)


def read_quantity(match: re.Match[str]) -> tuple[Quantity, int]:
    """Return the matched quantity and the position where it ends, after its unit."""
    text, end = match.string, match.end()
    if match["digits"]:
        values = digit_values(match["digits"])
    else:
        values = [spelled_value(match["spelled"]) if match["spelled"] else Decimal("0.5")]
    if text.startswith(_AND_A_HALF, end):
        values, end = [EXACT.add(value, Decimal("0.5")) for value in values], end + len(_AND_A_HALF)
    power = int(match["power"] or 0) + SCALES.get((match["scale"] or "").lower(), 0)
    units = units_named(match["currency"] or "")
    if match["digits"] and (short := _SHORT_SCALE.match(text, end)):
        after = _UNIT.match(text, short.end())
        priced = units or (after and any(unit.dimension in _MONEY for unit in units_named(after[1])))
        if priced or short[0] in ("k", "K", "M", "B") or short[1].lower() in ("mn", "bn", "tn"):
            power, end = power + SHORT_SCALES[short[1].lower()], short.end()
    word = _UNIT.match(text, end)
    if word and (named := units_named(word[1])) and (not units or named[0].dimension in _MONEY):
        units, end = units or named, word.end()
    sign = -1 if match["sign"] or match["late_sign"] else 1
    scaled = tuple(EXACT.scaleb(EXACT.multiply(value, sign), power) for value in values)
    return Quantity(scaled, units, text[match.start() : end]), end


def implied_quantities(word: re.Match[str]) -> list[Quantity]:
    """Return what a word such as `twice` implies. `After a year` is one year, but `25 days a year` is not."""
    unit = _UNIT.match(word.string, word.end())
    units = units_named(unit[1]) if unit else ()
    is_article = word[0].lower() in ("a", "an", "ein", "eine", "einen", "einem", "un", "une")
    if is_article and (not units or word.string.endswith("#  ", 0, word.start())):
        return []
    return [Quantity((value,), units) for value in IMPLIED[word[0].lower()]]

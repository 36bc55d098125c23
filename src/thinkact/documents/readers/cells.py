"""The cells of a sheet: their values, and the text that a person sees in them."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from thinkact.documents import limits
from thinkact.documents.readers.inline import TextStyle, written

Value = str | int | float | bool | datetime.date | datetime.time | datetime.timedelta | None

_CURRENCY = re.compile(r'\[\$([^\]-]+)|"\s?([A-Z]{3}|kr\.?|zł|Kč|R\$)\s?"|([$€£¥₹₽₩₺])')
_UNIT = re.compile(r'[^"]*[0#?](?:\\? )*("[^"]*[^\W\d][^"]*"|(?:\\[^\W\d])+)(?:_.)?')
_SUMMARY = re.compile(
    r"\+?(?:ROUND\()?(?:SUM|AVERAGE|SUBTOTAL|MEDIAN|MIN|MAX|COUNTA?)\([A-Z$\d:,]+\)(?:,-?\d\))?"
    r"|\+?[A-Z$\d]+(?:\+[A-Z$\d]+)+"
)
_REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?\d+")
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it, from 1
    cells: list[
        Value
    ]  # None for a blank, or a copy of a merged cell; a CSV file has only text, as it is written
    texts: list[str]  # as they are shown, such as 15% for 0.15
    marked: bool = False  # it is bold, or the file calls it a header


class Merge(NamedTuple):
    top: int  # row numbers
    bottom: int
    left: int  # places in a row
    right: int


@dataclass
class Sheet:
    name: str
    rows: list[Row] = field(default_factory=list)  # those that hold something, less their last blanks
    merges: list[Merge] = field(default_factory=list)
    hidden: bool = False
    uncalculated: list[tuple[int, int]] = field(default_factory=list)  # row and place of valueless formulas
    size: int = 0  # cells
    summaries: set[tuple[int, int]] = field(default_factory=set)  # row and place of its column's sum or mean
    tables: list[Merge] = field(default_factory=list)  # the ranges that the workbook declares to be tables
    remarks: list[tuple[str, str]] = field(default_factory=list)  # comments and text boxes, with their places
    decimal_mark: str = ""  # the likelier one, where no number shows it

    def add(self, number: int, cells: list[Value], texts: list[str], marked: bool = False) -> None:
        self.size += len(texts)
        limits.check_count(self.size, limits.CELLS, "cells")
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            held = [cell if text else None for cell, text in zip(cells, texts, strict=False)]
            self.rows.append(Row(number, held, texts, marked))


def is_summary(formula: str, column: str) -> bool:
    """Return whether a formula, in Excel's notation, only sums up other cells of its own column."""
    cited = _REFERENCE.findall(formula)
    return bool(_SUMMARY.fullmatch(formula)) and len(cited) > 1 and {*cited} == {column}


def column_name(place: int) -> str:
    return (column_name(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def styled(runs: Iterable[tuple[str, TextStyle]]) -> str:
    """Return the text of a cell that is raised or struck out in part."""
    return " ".join(written(runs).split())


def struck(text: str, is_struck: bool) -> str:
    return f"~~{text}~~" if text and is_struck and "~~" not in text else text


def plain(value: Value) -> Value:
    """Return the value in one type, whichever format stored it."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    return value.strip() if isinstance(value, str) else value


def shown(value: Value, number_format: str = "") -> str:
    """Return a value as text that every country reads alike: year first, and thousands not grouped."""
    match value:
        case None:
            return ""
        case str():
            return " ".join(value.split())
        case bool():
            return "TRUE" if value else "FALSE"
        case int() | float():
            return _number(value, *_style(number_format))
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            clock = f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}"
            return f"{clock}:{seconds:02}" if seconds else clock
        case datetime.datetime() | datetime.time():
            return value.isoformat(timespec="seconds" if value.second else "minutes").replace("T", " ")
    return value.isoformat()


@lru_cache(1024)
def _style(number_format: str) -> tuple[str, str, int, int]:
    """What stands before and after the number, its decimal places, and its least digits."""
    positive = number_format.partition(";")[0]
    digits = _LITERAL.sub("", positive)
    decimals = re.search(r"\.([0#]+)(?![0#]*[,E])", digits)
    places = min(len(decimals[1]), 15) if decimals else 0
    if "%" in digits:
        return "", "%", places, 0
    if currency := _CURRENCY.search(re.sub(r"\[\$-[^\]]*\]", "", positive)):
        sign = currency[currency.lastindex or 0]
        before = not re.search("[0#]", _LITERAL.sub("", positive[: currency.start()]))
        return (
            (f"{sign} " if sign.isalpha() else sign, "", places, 0) if before else ("", f" {sign}", places, 0)
        )
    unit = _UNIT.fullmatch(positive)
    if unit and not digits.rstrip(") ").endswith(","):  # a last comma scales the number, and the unit says so
        return "", " " + re.sub(r'["\\]', "", unit[1]).strip(), places, 0
    return "", "", places, len(digits) if re.fullmatch("0{2,30}", digits) else 0


def _number(value: float, before: str, after: str, places: int, least_digits: int) -> str:
    size = abs(value) * 100 if after == "%" else abs(value)
    text = f"{size:.{places}f}"
    # A format that hides much of a number would make it read as another.
    if abs(float(text) - size) > (size / 200 if places else 0):
        text = (
            f"{size:.2f}"
            if size > 1 and _CURRENCY.search(f'"{(before or after).strip()}"')
            else f"{size:.13g}"
        )
    return f"{'-' if value < 0 else ''}{before}{text.zfill(least_digits)}{after}"

"""Raised, lowered and struck-out text, written so that it cannot run into the number beside it."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

_RAISED = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LEVEL = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)
_FRACTION = re.compile(
    r"(?<![⁰¹²³⁴-⁹])([⁰¹²³⁴-⁹]{1,4})[/⁄]([₀-₉]{1,4})|(?<=\d)([⁰¹²³⁴-⁹]{1,4})[/⁄](\d\d?)(?!\d)"
)
_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ème|[oaºª]|TM|SM", re.IGNORECASE)
_ROMAN = dict(M=1000, CM=900, D=500, CD=400, C=100, XC=90, L=50, XL=40, X=10, IX=9, V=5, IV=4, I=1)  # noqa: C408


class TextStyle(NamedTuple):
    shift: int = 0  # 1 for raised, -1 for lowered
    struck: bool = False


PLAIN = TextStyle()


def written(runs: Iterable[tuple[str, TextStyle]]) -> str:
    """Join runs of styled text into plain text such as `10⁶`, `3 1/2` and `~~50~~ 40`."""
    text = ""
    for struck, stretch in groupby(runs, key=lambda run: run[1].struck):
        parts: list[str] = []
        for shift, alike in groupby(stretch, key=lambda run: run[1].shift):
            parts.append(_shifted("".join(run[0] for run in alike), shift, parts[-1][-1:] if parts else ""))
        part = "".join(parts)
        if struck and part.strip():
            part = "\n".join(f" ~~{line.strip()}~~ " if line.strip() else line for line in part.split("\n"))
        text += part
    return text if text.isascii() else _FRACTION.sub(_fraction, text)


def _shifted(text: str, shift: int, before: str) -> str:
    if not shift:
        return text
    if shift > 0 and before.isdigit() and text[:1].isalpha() and not _ORDINAL.fullmatch(text.strip()):
        return f"^{text}"  # or 5 with the note "m" would be five million
    return text.translate(_RAISED if shift > 0 else _LOWERED)


def _fraction(found: re.Match[str]) -> str:
    apart = " " if found.string[found.start() - 1 : found.start()].isdigit() else ""
    return f"{apart}{found[1] or found[3]}/{found[2] or found[4]}".translate(_LEVEL)


def wrapped(html: str, *tags: str, struck: bool = False, bold: bool = False) -> str:
    """Wrap HTML in each of these tags that is not empty, the first innermost."""
    for tag in filter(None, (*tags, "s" if struck else "", "b" if bold else "")):
        html = f"<{tag}>{html}</{tag}>"
    return html


def cell_html(html: str, down: int, across: int, is_header: bool = False) -> str:
    tag = "th" if is_header else "td"
    return f"<{tag} rowspan={down} colspan={across}>{html}</{tag}>"


def numeral(number: int, style: str) -> str:
    """Return a list item's number, in the style of `1`, `01`, `a`, `A`, `i` or `I`."""
    text = ""
    if style in ("a", "A") and 0 < number < 27 * 26:
        text = chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26)
    elif style in ("i", "I") and 0 < number < 4000:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return (text.lower() if style.islower() else text) or str(number).zfill(2 if style == "01" else 0)

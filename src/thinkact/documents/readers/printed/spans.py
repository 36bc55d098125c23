"""Words on a page, and the stretches of them that no wide gap parts. `y` grows downwards."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from thinkact.documents.readers.inline import TextStyle, written

_GAP = 0.85  # of the type's size; the spaces of justified text stay below it
_MARKER = re.compile(r"[^\w\s]|o|\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{2,4})[.)]")


@dataclass(slots=True)
class Word:
    text: str
    left: float
    right: float
    base: float
    size: float
    spaced: bool = True  # from the word before it
    bold: bool = False
    struck: bool = False
    entered: bool = False  # into a form

    @property
    def middle(self) -> float:
        return self.base - 0.3 * self.size


class Rule(NamedTuple):
    """A drawn line, across or down."""

    at: float
    start: float
    end: float


@dataclass(eq=False)
class Span:
    words: list[Word]
    order: float  # in which it is drawn

    @cached_property
    def left(self) -> float:
        return min(word.left for word in self.words)

    @cached_property
    def right(self) -> float:
        return max(word.right for word in self.words)

    @cached_property
    def _main(self) -> tuple[float, float]:
        weights: Counter[tuple[float, float]] = Counter()
        for word in self.words:
            weights[word.base, word.size] += round(len(word.text) * word.size**3)
        return max(weights, key=weights.__getitem__)

    @property
    def base(self) -> float:
        return self._main[0]

    @property
    def size(self) -> float:
        return self._main[1]

    @cached_property
    def text(self) -> str:
        runs: list[tuple[str, TextStyle]] = []
        for word in self.words:
            if word.spaced and runs:
                runs.append((" ", TextStyle(0, word.struck and runs[-1][1].struck)))
            runs.append((word.text, TextStyle(self._shift(word), word.struck)))
        return " ".join(written(runs).split())

    def _shift(self, word: Word) -> int:
        rise, scale = (self.base - word.base) / self.size, word.size / self.size
        if 0.4 < scale < 0.9:
            return 1 if rise > 0.15 else -1 if rise < -0.06 else 0
        return int(not word.spaced and 0.9 <= scale < 1.05 and rise > 0.2)


def spans_of(words: Iterable[tuple[int, Word]]) -> list[Span]:
    """Group words into spans. Each word comes with its place in the order of drawing."""
    spans: list[Span] = []
    for order, word in words:
        if spans and _follows(spans[-1].words, word):
            spans[-1].words.append(word)
        else:
            spans.append(Span([word], order))
    return spans


def _follows(words: list[Word], word: Word) -> bool:
    last = words[-1]
    size = max(last.size, word.size)
    gap = max(word.left - last.right, last.left - word.right) / size
    is_marker = len(words) == 1 and _MARKER.fullmatch(last.text) and word.left > last.left
    is_sign = last.text in ("-", "–", "—") and any(map(str.isdigit, word.text))  # an empty cell, not a minus
    is_item = is_marker and not is_sign and gap < 4
    return abs(word.base - last.base) < 0.7 * size and (gap < _GAP or bool(is_item))


def lines_of(spans: Iterable[Span]) -> list[list[Span]]:
    """Group spans into lines, from top to bottom and each from left to right."""
    lines: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.base):
        if lines and span.base - lines[-1][0].base < 0.45 * min(span.size, lines[-1][0].size):
            lines[-1].append(span)
        else:
            lines.append([span])
    return [sorted(line, key=lambda span: span.left) for line in lines]


def is_bold(spans: Iterable[Span]) -> bool:
    return all(word.bold for span in spans for word in span.words)

"""Where a quote stands on a PDF's page. Only letters and digits are compared."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pypdfium2 import PdfTextPage, raw
from rapidfuzz import fuzz

from thinkact.language.sentences import is_row
from thinkact.language.words import fold

_ALIKE = 80  # of 100
_WRAPS_WITHIN = 100  # words; other cells may be drawn between the lines of one
_MOST_PLACES = 300  # of one cell's text

Rectangle = tuple[float, float, float, float]  # left, bottom, right and top, on the page


@dataclass(eq=False)
class _Word:
    """Its edges are measured along and below its own line, so that a table may be set sideways."""

    key: str
    first: int  # among the page's characters
    length: int
    left: float
    right: float
    middle: float
    height: float
    opens: bool = True  # no word stands close before it, so it may be a cell's first
    closes: bool = True


Place = list[_Word]


def rectangles_of(text: PdfTextPage, quote: str) -> list[Rectangle]:
    """Return a rectangle for each line of prose, or one for the whole of a table's row."""

    def covering(first: int, count: int) -> list[Rectangle]:
        return [text.get_rect(at) for at in range(text.count_rects(first, count))]

    words = _words(text)
    if whole := _places(words, quote):
        # A line is often drawn word by word, and its spaces are to be marked too.
        lines: list[list[Rectangle]] = []
        for before, word in zip([None, *whole[0]], whole[0], strict=False):
            if not before or not _is_level(before, word):
                lines.append([])
            lines[-1] += covering(word.first, word.length)
        return [_around(line) for line in lines if line]
    row = _row(words, list(filter(None, _cells(words, quote))))
    if row or is_row(quote):
        boxes = [box for word in row for box in covering(word.first, word.length)]
        return [_around(boxes)] if boxes else []
    held = [word for word in words for _ in word.key]
    near = fuzz.partial_ratio_alignment(_key(quote), "".join(word.key for word in words), score_cutoff=_ALIKE)
    if not near or near.dest_start == near.dest_end:
        # What was filled into a form is not among the page's text, but its label is.
        return rectangles_of(text, quote.partition(": ")[0]) if ": " in quote else []
    first, last = held[near.dest_start], held[near.dest_end - 1]
    return covering(first.first, last.first + last.length - first.first)


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _around(boxes: list[Rectangle]) -> Rectangle:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def _words(text: PdfTextPage) -> list[_Word]:
    words, matrix, spaced = list[_Word](), raw.FS_MATRIX(), True
    for at in range(text.count_chars()):
        letter = chr(min(raw.FPDFText_GetUnicode(text, at), 0x10FFFF))
        if letter.isspace():
            spaced = True
            continue
        raw.FPDFText_GetMatrix(text, at, matrix)
        upright, box = cmath.rect(1, -math.atan2(matrix.b, matrix.a)), text.get_charbox(at, loose=True)
        one, other = complex(*box[:2]) * upright, complex(*box[2:]) * upright
        left, right = sorted((one.real, other.real))
        word = _Word(_key(letter), at, 1, left, right, -(one + other).imag / 2, abs((one - other).imag))
        # pdfium does not always put a space between two cells.
        if words and _is_level(last := words[-1], word) and abs(left - last.right) < word.height / 2:
            if not spaced:
                last.key, last.length, last.right = last.key + word.key, at + 1 - last.first, right
                continue
            last.closes = word.opens = False
        words.append(word)
        spaced = False
    return [word for word in words if word.key]


def _places(words: list[_Word], text: str) -> list[Place]:
    """Each run of words that spells the text, even if other cells are drawn between its lines."""
    wanted = _key(text)
    starts = (at for at, word in enumerate(words) if wanted.startswith(word.key))
    return list(islice(filter(None, (_spelt_from(words, at, wanted) for at in starts)), _MOST_PLACES))


def _spelt_from(words: list[_Word], start: int, wanted: str) -> Place:
    ways, tried = [(start, list[_Word](), wanted)], set()
    while ways:
        at, run, rest = ways.pop()
        run, rest = [*run, words[at]], rest.removeprefix(words[at].key)
        if not rest:
            return run
        if (at, len(rest)) not in tried:
            tried.add((at, len(rest)))
            ways += [
                (later, run, rest)
                for later in reversed(range(at + 1, min(at + _WRAPS_WITHIN, len(words))))
                if rest.startswith(words[later].key) and (later == at + 1 or _wraps_to(words[later], run))
            ]
    return []


def _is_level(word: _Word, other: _Word) -> bool:
    return abs(word.middle - other.middle) < max(word.height, other.height) / 2


def _wraps_to(word: _Word, run: Place) -> bool:
    is_on_next_line = 0.5 < (word.middle - run[-1].middle) / max(word.height, 1) < 2
    return word.opens and is_on_next_line and _is_in_column(word, run)


def _is_in_column(word: _Word, place: Place) -> bool:
    return any(word.left < one.right and one.left < word.right for one in place)


def _cells(words: list[_Word], row: str) -> Iterator[list[Place]]:
    """The places of each value of a row that is written `Name: value; Name: value`."""
    parts = row.split("; ")
    while parts:
        value, places = "", list[Place]()
        for value in dict.fromkeys((parts[0].split(": ", 1)[-1], parts.pop(0).rpartition(": ")[2])):
            if places := _places(words, value):
                break
        while places and parts and (longer := _places(words, f"{value} {parts[0]}")):  # its own semicolon
            value, places = f"{value} {parts.pop(0)}", longer
        yield places


def _row(words: list[_Word], cells: list[list[Place]]) -> Place:
    """The cells that stand side by side. However they are aligned, each is level with the tallest."""

    def level_with(tallest: Place) -> tuple[tuple[int, list[bool], int], Place]:
        top = min(word.middle - word.height / 2 for word in tallest)
        bottom = max(word.middle + word.height / 2 for word in tallest)
        band = {word for word in words if top < word.middle < bottom}
        chosen, found, others, edge = list[Place](), list[bool](), 0, -math.inf
        for places in cells:
            level = [place for place in places if place[0].left > edge and band.issuperset(place)]
            found.insert(0, bool(level))
            if level:
                chosen.append(min(level, key=lambda place: (not place[0].opens, place[0].left)))
                edge = chosen[-1][0].left
            else:  # a cell that spans several rows leaves a blank here, where another row has its own value
                others += any(_is_in_column(word, places[0]) for word in band.difference(*places))
        whole = sum(place[0].opens + place[-1].closes for place in chosen)
        return (-others, found, whole), [word for place in chosen for word in place]

    rows = (level_with(place) for places in cells for place in places)
    return max(rows, key=lambda row: row[0], default=(None, []))[1]

"""Cutting text into sentences, and choosing those that are worth showing."""

import re
from collections.abc import Iterator

from thinkact.language.words import UNSPACED, keywords

Span = tuple[int, int]

_END = re.compile(r"""\n|[。！？｡।؟]+[」』”’）)]*|[.!?]["'”’)\]]*(?= +(\S))""")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(\"“.-])(?:[A-ZÀ-ÞА-Я]|[bcdrv]|Mrs?|Ms|Dr|Prof|St|Ste|Mt|Ft|Jr|Sr|Gen|Col|Lt|Sgt|Capt|Maj|Rev|Hon"
    r"|Gov|Sen|Rep|Inc|Ltd|Co|Corp|Bros|Nos?|Vol|Op|Fig|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|vs|ca|cf|pp?|lit|approx"
    r"|e\.g|i\.e)$"
)
_LIST_ITEM = re.compile(r"(?:[-*+•–●▪☐☒]|\d{1,3}[.)]|\(?[a-z]\)|[a-z]\.)\s|\[?\d{4}-\d\d-\d\d[ T]\d\d:")
_IS_UNSPACED = re.compile(f"[{UNSPACED}、。，]").match
_ROW = re.compile(r"(?:[^\n]{0,300}?; )?[^\n:;]{1,200}: [^\n]*; [^\n:;]{1,200}: ")
_AFTER_QUESTION = re.compile(r"(?<=[^\W_]{2}[?؟])\s+|(?<=？)")
_BETWEEN_CLAUSES = re.compile(r"[.;:?!] |[。，；？]|,? (?:and|or|versus|vs|und|oder|et|ou|y|и|или) ")
_LONGEST = 500  # a log line or a text with no punctuation is cut at a space


def spans(text: str, longest: int = _LONGEST) -> Iterator[Span]:
    """Yield where each sentence starts and ends. Only white space lies between them."""
    start = 0
    for end in _END.finditer(text):
        if following := end[1]:
            before = text[max(start, end.start() - 8) : end.start()]
            abbreviated = end[0] == "." and (_ABBREVIATION.search(before) or before.strip().isdigit())
            if abbreviated or following.islower() or following in ",;:":
                continue
        yield from _trimmed(text, start, end.end(), longest)
        start = end.end()
    yield from _trimmed(text, start, len(text), longest)


def _trimmed(text: str, start: int, end: int, longest: int) -> Iterator[Span]:
    while start < end:
        stop = end
        if end - start > longest:
            space = text.rfind(" ", start + longest // 2, start + longest)
            stop = space if space > 0 else start + longest
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop


def sentences(text: str, longest: int = _LONGEST) -> list[str]:
    return [text[start:end] for start, end in spans(text, longest)]


def is_row(line: str) -> bool:
    """Tell whether the line is a table's row with its labels, whose cells say nothing apart."""
    return bool(_ROW.match(line))


def spans_with_whole_rows(text: str, longest_row: int) -> Iterator[Span]:
    for line in re.finditer(r".+", text):
        if len(line[0]) <= longest_row and is_row(line[0]):
            yield line.span()
        else:
            yield from ((line.start() + start, line.start() + end) for start, end in spans(line[0]))


def questions_in(text: str, most: int) -> list[str]:
    """Split a text after each of its questions. What follows the last one stays with it."""
    parts = [part.strip() for part in _AFTER_QUESTION.split(text, most - 1)]
    if parts[1:] and not _AFTER_QUESTION.search(f"{parts[-1]} "):
        parts[-2:] = [" ".join(parts[-2:]).strip()]
    return parts


def clauses(text: str, most: int) -> list[str]:
    """Return the parts of a question that could each ask for a fact, or nothing if it has only one."""
    parts = [part.strip() for part in _BETWEEN_CLAUSES.split(text) if keywords(part)]
    return [part for part in parts if len(keywords(part)) > 2][-most:] if parts[1:] else []


def run_spans(text: str, size: int, *, whole_rows: bool = False) -> Iterator[Span]:
    """Yield the places of runs of whole sentences, each of about `size` characters at most."""
    first, last = 0, len(text) if len(text) <= size else 0
    for start, end in () if last else spans_with_whole_rows(text, 3 * size) if whole_rows else spans(text):
        if end - first > size and last > first:
            yield first, last
            first = start
        last = end
    yield first, last


def runs(text: str, size: int, *, whole_rows: bool = False) -> Iterator[str]:
    return (text[start:end] for start, end in run_spans(text, size, whole_rows=whole_rows))


def excerpt(text: str, wanted: set[str], size: int) -> str:
    """Return the earliest run of sentences, within `size`, that holds most of the wanted keywords."""
    if len(text) <= size:
        return text
    found = list(spans(text))
    held = [wanted and wanted & keywords(text[start:end]) for start, end in found]
    best, most = "", -1
    for first, (start, end) in enumerate(found):
        covered = set(held[first])
        for later in range(first + 1, len(found)):
            if found[later][1] - start > size:
                break
            end = found[later][1]
            covered |= held[later]
        if len(covered) > most:
            best, most = text[start:end], len(covered)
    return best


def unwrap(text: str) -> str:
    """Join lines that were broken only to fit a width, so that a line is a paragraph."""
    paragraphs: list[list[str]] = []
    previous = ""
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if line and previous and _continues(previous, line):
            tight = _IS_UNSPACED(previous[-1]) and _IS_UNSPACED(line[0]) and " " not in previous
            paragraphs[-1].append(line if tight else f" {line}")
        elif line:
            paragraphs.append([line])
        previous = line
    return "\n".join(map("".join, paragraphs))


def _continues(previous: str, line: str) -> bool:
    if _LIST_ITEM.match(line):
        return False
    full = len(previous) >= (25 if _IS_UNSPACED(previous[-1]) else 55)
    return full or (line[0].islower() and " " in previous)

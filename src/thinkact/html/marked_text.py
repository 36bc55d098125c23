"""Text with marks in it, cut into the prose and the tables that a page draws."""

import re
from collections.abc import Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
Span = tuple[int, int]

_TABLE = re.compile(r"(?m)(?:^(?=\||.* \| ).+(?:\n|\Z)){2,}")
_RULE = re.compile(r"(?=.*--)[-:| ]+")


class Piece(NamedTuple, Generic[T]):
    text: str
    mark: T | None = None
    opens: bool = False  # a mark may run over several cells, and has one first and one last piece
    closes: bool = False


class Block(NamedTuple, Generic[T]):
    """Either prose, or the rows of a table with the header first."""

    prose: list[Piece[T]]
    rows: list[list[list[Piece[T]]]]


def blocks(text: str, marks: Mapping[Span, T], *, tables: bool) -> Iterator[Block[T]]:
    """Lines whose cells are parted by bars make a table, as in a query's result and in Markdown."""
    ordered = sorted(marks.items(), key=lambda item: item[0])

    def pieces(done: int, stop: int) -> list[Piece[T]]:
        found: list[Piece[T]] = []
        for (start, end), mark in ordered:
            if start < stop and done < end:
                opens, closes = not text[start:done].strip("| "), not text[stop:end].strip("| ")
                start, end = max(start, done), min(end, stop)
                found += [Piece(text[done:start]), Piece(text[start:end], mark, opens, closes)]
                done = end
        return [*found, Piece(text[done:stop])]

    done = 0
    for table in _TABLE.finditer(text) if tables else ():
        lines = re.compile(".+").finditer(text, *table.span())
        rows = [[pieces(*cell) for cell in _cells(line)] for line in lines if not _RULE.fullmatch(line[0])]
        if len(set(map(len, rows))) == 1:  # or else a cell holds a bar, and columns would be guesses
            yield from (Block(pieces(done, table.start()), []), Block([], rows))
            done = table.end()
    yield Block(pieces(done, len(text)), [])


def _cells(line: re.Match[str]) -> Iterator[Span]:
    written = line[0].rstrip()
    is_framed = written.startswith("|")
    bar, at = "|" if is_framed else " | ", line.start() + is_framed
    for cell in (written[1:].removesuffix("|") if is_framed else line[0]).split(bar):
        start = at + len(cell) - len(cell.lstrip())
        yield start, start + len(cell.strip())
        at += len(cell) + len(bar)

"""Text that stands in columns with no lines between them: a table, or prose that is drawn row by row."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from thinkact.documents.readers.cells import Merge, Sheet
from thinkact.documents.readers.header import kind_of
from thinkact.documents.readers.printed.ruled import cell_text
from thinkact.documents.readers.printed.spans import Span, is_bold, lines_of

# In sizes of the type.
_NEW_COLUMN = 8  # how far up the page the drawing jumps; a cell of several lines jumps less
_WIDEST_ROW_GAP = 3.2
_WRAPPED = 1.45

Line = list[Span]


@dataclass
class _Region:
    lines: list[Line]
    columns: list[tuple[float, float]]

    def column(self, span: Span) -> int:
        return max(0, bisect_right(self.columns, (span.left, float("inf"))) - 1)

    def by_column(self) -> list[list[Span]]:
        columns: list[list[Span]] = [[] for _ in self.columns]
        for line in self.lines:
            for span in line:
                columns[self.column(span)].append(span)
        return columns

    def take(self, line: Line) -> bool:
        """Add a line if it keeps to the columns."""
        last = self.lines[-1][0]
        if line[0].base - last.base > _WIDEST_ROW_GAP * max(last.size, line[0].size):
            return False
        touched = [
            [at for at, (left, right) in enumerate(self.columns) if span.left < right and left < span.right]
            for span in line
        ]
        places = [own[0] for own in touched if own]
        if any(len(own) > 1 for own in touched) or len(set(places)) < len(places) or not places:
            return False
        merged: list[tuple[float, float]] = []
        for left, right in sorted([*self.columns, *((span.left, span.right) for span in line)]):
            if merged and left < merged[-1][1]:
                merged[-1] = (merged[-1][0], max(right, merged[-1][1]))
            else:
                merged.append((left, right))
        self.lines.append(line)
        self.columns = merged
        return True


def aligned_tables(spans: list[Span]) -> Iterator[tuple[float, Sheet]]:
    """Yield each table with its place in the drawing. Remove its spans, and reorder columns of prose."""
    taken: set[Span] = set()
    for flow in _flows(spans):
        for region, above in _regions(lines_of(flow)):
            columns = region.by_column()
            orders = sorted(span.order for column in columns for span in column)
            drawn = sorted((span.order, at) for at, column in enumerate(columns) for span in column)
            is_by_row = any(later[1] < earlier[1] for earlier, later in pairwise(drawn))
            if all(map(_is_prose, columns)):
                if is_by_row:
                    for order, span in zip(orders, (span for one in columns for span in one), strict=True):
                        span.order = order
            elif (is_by_row or any(map(_are_numbers, columns))) and (rows := _rows(region, is_by_row)):
                above = above if taken.isdisjoint(above) and _names_groups(above, region) else []
                taken.update(above, *columns)
                yield orders[0], _sheet(region, rows, above)
    spans[:] = sorted((span for span in spans if span not in taken), key=lambda span: span.order)


def _flows(spans: list[Span]) -> list[list[Span]]:
    """What is drawn from the top of one column to its foot. A table that is drawn by columns stays whole."""
    flows: list[list[Span]] = []
    for span in spans:
        if not flows or flows[-1][-1].base - span.base > _NEW_COLUMN * span.size:
            flows.append([])
        flows[-1].append(span)
    joined = flows[:1]
    for flow in flows[1:]:
        bases = {round(span.base) for span in joined[-1]}
        beside = [span for span in flow if round(span.base) in bases]
        if len(beside) > 4 and sum(len(span.text) for span in beside) < 20 * len(beside):
            joined[-1] += flow
        else:
            joined.append(flow)
    return joined


def _regions(lines: list[Line]) -> Iterator[tuple[_Region, Line]]:
    """Each with the line above it."""
    at = 0
    while at < len(lines):
        region = _Region([lines[at]], [(span.left, span.right) for span in lines[at]])
        is_apart = all(earlier[1] < later[0] for earlier, later in pairwise(region.columns))
        if len(lines[at]) > 1 and is_apart:
            while at + len(region.lines) < len(lines) and region.take(lines[at + len(region.lines)]):
                pass
        while (
            len(region.lines) > 1 and len(region.lines[-1]) == 1 and not _wraps(region, len(region.lines) - 1)
        ):
            region.lines.pop()
        if sum(len(line) > 1 for line in region.lines) > 1:
            yield region, lines[at - 1] if at else []
            at += len(region.lines)
        else:
            at += 1


def _is_prose(column: list[Span]) -> bool:
    """Lines of several words that run on from one to the next."""
    texts = [span.text for span in column]
    if len(texts) < 2 or sum(
        len(text.split()) if text.isascii() else len(text) / 4 for text in texts
    ) < 3.5 * len(texts):
        return False
    run_on = sum(later[0].islower() or earlier[-1] in ",-" for earlier, later in pairwise(texts))
    has_case = any(text != text.lower() or text != text.upper() for text in texts)
    return 3 * run_on >= len(texts) - 1 or (not has_case and not _are_numbers(column))


def _are_numbers(column: list[Span]) -> bool:
    return 2 * sum(kind_of(span.text) == "number" for span in column) > max(len(column), 2)


def _wraps(region: _Region, at: int) -> bool:
    """Whether a line goes on with the cells of the one above it."""
    line, above = region.lines[at], region.lines[at - 1]
    gaps = [
        later[0].base - earlier[0].base for earlier, later in pairwise(region.lines[max(0, at - 3) : at + 3])
    ]
    gap = line[0].base - above[0].base
    if gap < 0.8 * line[0].size:
        return True  # the cells of a row are centred on each other
    if (
        at + 1 < len(region.lines)
        and len(line) == 1
        and gap > 1.15 * (region.lines[at + 1][0].base - line[0].base)
    ):
        return False  # it is nearer to the next row
    if gap > _WRAPPED * line[0].size or any(kind_of(span.text) == "number" for span in line):
        return False
    is_tight = gap < 0.85 * max(gaps)
    has_gaps = len(line) < len(region.columns)
    return is_tight or (has_gaps and (region.column(line[0]) > 0 or line[0].text[0].islower()))


def _is_drawn_with(region: _Region, at: int) -> bool:
    """Whether a line is drawn cell by cell with the one above it, as the lines of one row are."""
    line, above = region.lines[at], region.lines[at - 1]
    first, last = min(line, key=lambda span: span.order), max(above, key=lambda span: span.order)
    is_under = region.column(first) == region.column(last) and first.base - last.base < 1.25 * first.size
    return first.order < last.order or (is_under and kind_of(first.text) == "text" and len(above) == 1)


def _rows(region: _Region, is_by_row: bool) -> list[Line]:
    rows: list[Line] = []
    for at, line in enumerate(region.lines):
        if at and (_wraps(region, at) or (is_by_row and _is_drawn_with(region, at))):
            rows[-1] += line
        else:
            rows.append(list(line))
    full = sum(len({region.column(span) for span in row}) > 1 for row in rows)
    return rows if full > 1 and 2 * full >= len(rows) else []


def _names_groups(line: Line, region: _Region) -> bool:
    first = region.lines[0][0]
    is_near = len(line) > 1 and first.base - line[0].base < 2.2 * first.size
    return is_near and len(line) < len(region.columns) and all(len(span.text) < 40 for span in line)


def _sheet(region: _Region, rows: list[Line], above: Line) -> Sheet:
    sheet, width = Sheet(""), len(region.columns)
    if above:
        texts = [""] * width
        for span in above:
            under = [
                at
                for at, (left, right) in enumerate(region.columns)
                if span.left < right and left < span.right
            ]
            under = under or [region.column(span), min(region.column(span) + 1, width - 1)]
            texts[under[0]] = f"{texts[under[0]]} {span.text}".strip()
            if under[-1] > under[0]:
                sheet.merges.append(Merge(1, 1, under[0], under[-1]))
        sheet.add(1, list(texts), texts, is_bold(above))
    for number, row in enumerate(rows, 2):
        cells: list[list[Span]] = [[] for _ in range(width)]
        for span in row:
            cells[region.column(span)].append(span)
        texts = list(map(cell_text, cells))
        sheet.add(number, list(texts), texts, is_bold(row))
    return sheet

"""The tables on a sheet, with their titles, headers and merged cells made plain."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from thinkact.documents import limits
from thinkact.documents.readers.cells import Row, Sheet
from thinkact.documents.readers.header import (
    SAMPLE,
    filled,
    header_place,
    kind_of,
    share_of_names,
    starts_table,
)

_LONGEST_SPREAD = 60  # characters; a longer text is merged across columns only to make room for it
_LONGEST_PREAMBLE = 12  # rows

Covered = dict[int, set[int]]  # by row number, the places that a merged cell covers to its right


@dataclass
class Table:
    sheet: str  # empty for a CSV file
    columns: list[str]  # one for each cell of a row; empty text where the file gives no name
    rows: list[Row]
    above: list[Row] = field(default_factory=list)  # its title, and other lines before the header
    below: list[Row] = field(default_factory=list)  # notes
    summaries: set[int] = field(default_factory=set)  # the rows that the workbook shows to be totals
    decimal_mark: str = ""
    place: str = ""  # in a document, its pages or its section
    on_sheet: list[int] = field(default_factory=list)  # the places of its columns
    with_spilled: "Callable[[Table], Iterator[Row]] | None" = None  # if `rows` are only those in memory

    def all_rows(self) -> Iterator[Row]:
        return self.with_spilled(self) if self.with_spilled else iter(self.rows)

    @property
    def title(self) -> str:
        return "\n".join("; ".join(dict.fromkeys(filter(None, row.texts))) for row in self.above)


def tables_on(sheet: Sheet) -> Iterator[Table]:
    covered = fill_merged(sheet)
    for region in _regions(sheet):
        for rows in _apart(region):
            # A row that is here only for another table's sake holds nothing but copies of merged cells.
            own = (
                [row for row in rows if any(cell is not None for cell in row.cells)] if sheet.merges else rows
            )
            for table in _stacked(sheet.name, own, covered) if own else ():
                used = _used(table.rows) if sheet.summaries else ()
                table.summaries = {row for row, place in sheet.summaries if place in used}
                table.decimal_mark = sheet.decimal_mark
                yield squared(table, covered)


def _regions(sheet: Sheet) -> Iterator[list[Row]]:
    """Each declared table that has other cells beside it, with any title, and then the rest of the sheet."""
    rest = sheet.rows
    for top, bottom, left, right in sheet.tables[:SAMPLE]:
        inside = [row for row in rest if top - 1 <= row.number <= bottom]
        if any(
            not left <= place <= right
            for place in _used([one for one in inside if one.number >= top or filled(one) > 1])
        ):
            own = _within(inside, left, right + 1)
            own = [row for row in own if row.number >= top or filled(row) == 1]
            taken = {row.number for row in own}
            yield own
            rest = [_without(row, left, right) if row.number in taken else row for row in rest]
            rest = [row for row in rest if row.texts]
    yield rest


def _without(row: Row, left: int, right: int) -> Row:
    texts = ["" if left <= place <= right else text for place, text in enumerate(row.texts)]
    del texts[max((place + 1 for place, text in enumerate(texts) if text), default=0) :]
    return row._replace(cells=row.cells[: len(texts)], texts=texts)


def fill_merged(sheet: Sheet) -> Covered:
    """Copy each value that is merged down a column into all of its rows."""
    numbers = [row.number for row in sheet.rows]
    width = max((len(row.texts) for row in sheet.rows), default=0)
    covered: Covered = {}
    for top, bottom, left, right in sheet.merges:
        rows = sheet.rows[bisect_left(numbers, top) : bisect_right(numbers, bottom)]
        if not rows or rows[0].number != top or not any(rows[0].texts[left : left + 1]):
            continue
        across = range(left + 1, min(right + 1, width))
        for row in rows:
            sheet.size += 1 + len(across) + max(0, left - len(row.texts))
            limits.check_count(sheet.size, limits.CELLS, "cells")
            _pad(row, left + 1)
            row.cells[left], row.texts[left] = (
                row.cells[left] if row is rows[0] else None,
                rows[0].texts[left],
            )
            if across:
                covered.setdefault(row.number, set()).update(across)
    return covered


def _pad(row: Row, width: int) -> None:
    if (missing := width - len(row.texts)) > 0:
        row.cells.extend([None] * missing)
        row.texts.extend([""] * missing)


def _used(rows: Sequence[Row]) -> set[int]:
    return {at for row in rows for at, text in enumerate(row.texts) if text}


def _apart(rows: list[Row]) -> list[list[Row]]:
    """Tables may stand side by side above or below one that is as wide as both."""
    if len(whole := _side_by_side(rows)) != 1:
        return whole
    bands = [
        [row for _, row in band] for _, band in groupby(enumerate(rows), lambda one: one[1].number - one[0])
    ]
    parts: list[list[Row]] = [[]]
    for has_gap, some in groupby(bands, lambda band: len(used := _used(band)) <= max(used) - min(used)):
        own = [row for band in some for row in band]
        if has_gap and len(own) < len(rows) and len(sides := _side_by_side(own)) > 1:
            parts += [*sides, []]
        else:
            parts[-1] += own
    return list(filter(None, parts))


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    used = sorted(_used(rows))
    for last, first in pairwise(used):
        if first - last > 1 and used[1] <= last and first <= used[-2]:
            left, right = _within(rows, 0, first), _within(rows, first, used[-1] + 1)
            if _are_two(left, right):
                return [left, right] if len(used) > SAMPLE else [left, *_apart(right)]
            if len(used) > SAMPLE:
                break
    return [rows] if rows else []


def _are_two(left: list[Row], right: list[Row]) -> bool:
    """An empty column may only make room within one table. Between two, the rows do not belong together."""
    sides, places = (left, right), (header_place(left), header_place(right))
    if places == (None, None):
        return False
    tops = [side[at or 0] for side, at in zip(sides, places, strict=True)]
    ends = [max(row.number for row in side if filled(row) > 1 or row is side[0]) for side in sides]
    first = min(_used(right))
    body = [row for row in right[0 if places[1] is None else places[1] + 1 :][:SAMPLE] if filled(row) > 1]
    has_labels = 2 * sum(kind_of(row.texts[first]) == "text" for row in body) > len(body)
    if None in places:
        return has_labels and abs(ends[0] - ends[1]) > 1
    if abs(tops[0].number - tops[1].number) > 1 or ends[1] > ends[0] + 1:
        return True
    names = [list(filter(None, top.texts)) for top in tops]
    are_titled = all(at and filled(side[at - 1]) == 1 for side, at in zip(sides, places, strict=True))
    have_amounts = all("number" in map(kind_of, side[-1].texts) for side in sides)
    is_unlike = ends[0] != ends[1] or tops[0].number != tops[1].number or are_titled or have_amounts
    return names[0][0] == names[1][0] or (
        has_labels and (is_unlike or not set(names[0]).isdisjoint(names[1]))
    )


def _within(rows: list[Row], start: int, stop: int) -> list[Row]:
    return [
        Row(
            row.number,
            [None] * start + row.cells[start:stop],
            [""] * start + row.texts[start:stop],
            row.marked,
        )
        for row in rows
        if any(row.texts[start:stop])
    ]


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """Runs of rows between gaps. Some programs leave a gap after every row, and some after none."""
    gaps = Counter(later.number - earlier.number for earlier, later in pairwise(rows))
    usual = 1 if gaps[1] or not gaps else min(gaps)
    start = 0
    for at in range(1, len(rows)):
        after_gap = rows[at].number - rows[at - 1].number > usual
        if after_gap or (at - start > 1 and _interrupts(rows, at)):
            cut = at if after_gap or filled(rows[at - 1]) > 1 else at - 1  # with its title
            yield rows[start:cut]
            start = cut
    yield rows[start:]


def _interrupts(rows: list[Row], at: int) -> bool:
    """Whether a row of names stands among rows of values."""
    row = rows[at]
    if at + 1 == len(rows) or any(text[:1].isdigit() for text in row.texts) or filled(row) < 2:
        return False
    before = rows[at - 1] if filled(rows[at - 1]) > 1 else rows[at - 2]
    return any(kind_of(text) == "number" for text in before.texts) and share_of_names(row) > 0.6


def _stacked(name: str, rows: list[Row], covered: Covered) -> list[Table]:
    tables: list[Table] = []
    loose: list[Row] = []  # lines that are not yet known to be a title, a note or a table
    header: list[Row] = []
    blocks = list(_blocks(rows))
    for number, block in enumerate(blocks):
        last = tables[-1] if tables else None
        if len(block) == 1 and filled(block[0]) > 1 and not last and number + 1 < len(blocks):
            ahead = [row for later in blocks[number + 1 : number + SAMPLE] for row in later[:SAMPLE]]
            if header_place(block + ahead) == 0 and header_place(ahead) is None:
                blocks[number + 1][:0] = block  # a header, with a gap under it
                continue
        if last and header and any(row.texts == header[-1].texts for row in block[:1]) and not loose:
            last.rows += [row for row in block if row.texts != header[-1].texts]
            continue
        place = header_place(block)
        if place is not None and last and not _is_new(block, place, last, bool(loose)):
            place = None
        if place is not None:
            top = header_top(block, place, covered)
            header = block[top : place + 1]
            if last and not any(last.columns) and _is_preamble(last, block[place]):
                loose = [*tables.pop().above, *last.rows, *loose]
            body = [row for row in block[place + 1 :] if row.texts != block[place].texts]
            tables.append(Table(name, column_names(header, covered), body, [*loose, *block[:top]]))
        elif all(filled(row) == 1 for row in block) and not (last and _is_one_column(last)):
            loose += block
            continue
        elif last:
            last.rows += [*loose, *block]
        else:
            tables.append(Table(name, [], block, loose))
        loose = []
    if not tables:
        return [Table(name, [], loose)]
    tables[-1].below = loose
    return tables


def _is_one_column(table: Table) -> bool:
    return sum(map(bool, table.columns)) == 1 and all(filled(row) == 1 for row in table.rows[-SAMPLE:])


def _is_preamble(table: Table, header: Row) -> bool:
    return len(table.rows) <= _LONGEST_PREAMBLE and (
        max(map(filled, table.rows), default=0) < filled(header) or len(table.rows) < 3
    )


def _is_new(block: list[Row], place: int, last: Table, titled: bool) -> bool:
    row, before = block[place], last.rows[-SAMPLE:]
    if filled(row) == 1:
        return _is_one_column(last) and share_of_names(row) > 0
    if not any(last.columns) or _is_one_column(last) or row.marked or (titled and share_of_names(row) > 0):
        return True
    known = {at for at, name in enumerate(last.columns) if name} | _used(before)
    return not _used([row]) <= known or starts_table(row, block[place + 1 :], before)


def header_top(rows: Sequence[Row], place: int, covered: Covered) -> int:
    """Return where the header starts. Rows above belong to it if they name groups of its columns."""
    top = place
    while top and place - top < 2 and rows[top].number - rows[top - 1].number == 1:
        upper, lower = rows[top - 1], rows[top]
        mine, theirs = _used([upper]), _used([lower])
        names = list(filter(None, lower.texts))
        is_title = mine == {min(mine | _used(rows[top : place + 2]))}
        spans = upper.number in covered and len(mine) > 1
        gaps = len(mine) < len(theirs) and any(at not in mine and at in theirs for at in range(*_ends(mine)))
        starts_later = min(mine) > min(theirs) and max(mine) < max(theirs)
        fits = max(mine) <= max(theirs) + 1 and all(len(text) <= _LONGEST_SPREAD for text in upper.texts)
        grouped = spans or gaps or starts_later or len(set(names)) < len(names) or not mine <= theirs
        if is_title or not fits or not grouped or upper.texts[min(mine)].endswith(":"):
            break
        top -= 1
    return top


def _ends(places: set[int]) -> tuple[int, int]:
    return min(places), max(places)


def column_names(header: Sequence[Row], covered: Covered) -> list[str]:
    width = max((len(row.texts) for row in header), default=0)
    width = max([width, *(max(covered.get(row.number, [0])) + 1 for row in header)])
    levels = []
    for row in header:
        texts = [*row.texts, *[""] * (width - len(row.texts))]
        # A file that cannot merge cells leaves the rest of a group blank.
        unmerged = row is not header[-1] and row.number not in covered
        for at in range(1, width):
            has_lower = any(header[-1].texts[at : at + 1]) and any(header[-1].texts[at - 1 : at])
            if not texts[at] and (at in covered.get(row.number, ()) or (unmerged and has_lower)):
                texts[at] = texts[at - 1]
        levels.append(texts)
    return [" ".join(name for name, _ in groupby(filter(None, names))) for names in zip(*levels, strict=True)]


def squared(table: Table, covered: Covered) -> Table:
    """Make every row as wide as the table, and drop the columns that hold nothing of their own."""
    names = table.columns
    named = {at for at, name in enumerate(names) if name and (not at or name != names[at - 1])}
    kept = sorted(named | _used(table.rows))
    limits.check_count(len(kept) * len(table.rows), limits.CELLS, "cells")
    width = kept[-1] + 1 if kept else 0
    for place, row in enumerate(table.rows):
        if row.number in covered and filled(row) > 1:
            spread(row, sorted(at for at in covered[row.number] if at < width))
        if width == len(kept):
            _pad(row, width)
            del row.cells[width:], row.texts[width:]
        else:
            cells = [row.cells[at] if at < len(row.cells) else None for at in kept]
            texts = [row.texts[at] if at < len(row.texts) else "" for at in kept]
            table.rows[place] = Row(row.number, cells, texts, row.marked)
    table.columns = [names[at] if at < len(names) else "" for at in kept]
    table.on_sheet = kept
    return table


def spread(row: Row, places: list[int]) -> None:
    """Copy a short value that is merged across columns into each, unless it is the row's label."""
    label = min(_used([row]))
    _pad(row, max(places, default=0) + 1)
    for at in places:
        if at - 1 != label and not row.texts[at] and len(row.texts[at - 1]) <= _LONGEST_SPREAD:
            row.cells[at], row.texts[at] = None, row.texts[at - 1]

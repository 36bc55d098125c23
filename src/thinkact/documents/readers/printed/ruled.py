"""Tables whose cells are drawn."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, product

from thinkact.documents.readers.cells import Merge, Row, Sheet
from thinkact.documents.readers.header import kind_of
from thinkact.documents.readers.printed.hyphens import join_lines
from thinkact.documents.readers.printed.spans import Rule, Span, Word, is_bold, lines_of, spans_of

_NEAR = 2.5  # points
_MOST_RULES = 600  # each way; more make a drawing
_MOST_LINES = 25  # in a cell; more make a frame around prose

Cells = dict[tuple[int, int], list[Span]]  # by row and column


def ruled_tables(words: dict[int, Word], across: list[Rule], down: list[Rule]) -> Iterator[tuple[int, Sheet]]:
    """Yield each table with its place in the order of drawing, and remove its words from `words`."""
    across, down = _joined(across), _joined(down)
    if max(len(across), len(down)) > _MOST_RULES:
        return
    for grid in sorted(_grids(across, down), key=lambda grid: grid.xs[-1] - grid.xs[0]):
        held: dict[tuple[int, int], list[tuple[int, Word]]] = defaultdict(list)
        for order, word in words.items():
            if place := grid.cell_at((word.left + word.right) / 2, word.middle):
                held[place].append((order, word))
        cells = {place: spans_of(inside) for place, inside in held.items()}
        if _is_table(cells):
            orders = [order for inside in held.values() for order, _ in inside]
            for order in orders:
                del words[order]
            yield min(orders), _sheet(grid, cells)


def _joined(rules: list[Rule]) -> list[Rule]:
    """A line is often drawn in pieces, or twice."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if levels and rule.at - levels[-1][0].at < _NEAR:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    whole: list[Rule] = []
    for level in levels:
        for _, start, end in sorted(level, key=lambda rule: rule.start):
            if whole and whole[-1].at == level[0].at and start < whole[-1].end + _NEAR:
                whole[-1] = whole[-1]._replace(end=max(end, whole[-1].end))
            else:
                whole.append(Rule(level[0].at, start, end))
    return [rule for rule in whole if rule.end - rule.start > 2 * _NEAR]


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self.xs, self.ys = _edges(down, across), _edges(across, down)
        self._origins: dict[tuple[int, int], tuple[int, int]] = {}  # of each place's cell
        self.ends: dict[tuple[int, int], tuple[int, int]] = {}  # the last place of each cell
        walls, floors = _by_level(down), _by_level(across)
        for (row, ys), (column, xs) in product(enumerate(pairwise(self.ys)), enumerate(pairwise(self.xs))):
            origin = (row, column)
            if column and not _covers(walls[xs[0]], sum(ys) / 2):
                origin = self._origins[row, column - 1]
            elif row and not _covers(floors[ys[0]], sum(xs) / 2):
                origin = self._origins[row - 1, column]
            self._origins[row, column] = origin
            self.ends[origin] = (row, column)

    def cell_at(self, x: float, y: float) -> tuple[int, int] | None:
        return self._origins.get((bisect_left(self.ys, y) - 1, bisect_right(self.xs, x) - 1))


def _by_level(rules: list[Rule]) -> dict[float, list[Rule]]:
    levels = defaultdict(list)
    for rule in rules:
        levels[rule.at].append(rule)
    return levels


def _covers(rules: list[Rule], point: float) -> bool:
    return any(rule.start - _NEAR < point < rule.end + _NEAR for rule in rules)


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """A table may have no outer frame."""
    inner = sorted({rule.at for rule in rules})
    first, last = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    edges = [first, *inner] if first < inner[0] - 2 * _NEAR else inner
    return [*edges, last] if last > inner[-1] + 2 * _NEAR else edges


def _grids(across: list[Rule], down: list[Rule]) -> Iterator[_Grid]:
    """Each set of lines that touch."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for wall in down:
        floors = {rule for rule in across if _covers([wall], rule.at) and _covers([rule], wall.at)}
        touched = [group for group in groups if not floors.isdisjoint(group[0])]
        groups = [group for group in groups if floors.isdisjoint(group[0])]
        if floors:
            walls = [wall, *(rule for group in touched for rule in group[1])]
            groups.append((floors.union(*(group[0] for group in touched)), walls))
    return (_Grid(list(floors), walls) for floors, walls in groups if len(floors) > 1)


def _is_table(cells: Cells) -> bool:
    rows = [row for row, _ in cells]
    if len(set(rows)) < 2 or len(set(rows)) == len(rows):
        return False
    return all(len(spans) <= _MOST_LINES or _stacked(cells, row) for (row, _), spans in cells.items())


def _stacked(cells: Cells, row: int) -> list[float]:
    """Where a row is to be cut, if it is several with no rules between. A column of numbers tells."""
    own = [lines_of(spans) for place, spans in sorted(cells.items()) if place[0] == row]
    for lines in own[1:]:
        tops = [line[0].base - 0.8 * line[0].size for line in lines]
        are_numbers = all(kind_of(line[0].text) != "text" for line in lines)
        if len(lines) > 1 and are_numbers and len(own[0]) >= len(lines):
            return tops[1:]
    return []


def _sheet(grid: _Grid, cells: Cells) -> Sheet:
    sheet, numbers = Sheet(""), [1]
    for row in range(len(grid.ys) - 1):
        cuts = _stacked(cells, row)
        for part in range(len(cuts) + 1):
            own = [
                [span for span in cells.get((row, column), ()) if bisect_left(cuts, span.base) == part]
                for column in range(len(grid.xs) - 1)
            ]
            texts = list(map(cell_text, own))
            sheet.add(numbers[-1] + part, list(texts), texts, all(map(is_bold, own)))
        numbers.append(numbers[-1] + len(cuts) + 1)
    if any(word.entered for spans in cells.values() for span in spans for word in span.words[1:]):
        # The boxes of a form each hold their own label.
        texts = [text for row in sheet.rows for text in row.texts if text]
        return Sheet("", [Row(number, [text], [text]) for number, text in enumerate(texts, 1)])
    for (row, column), (last_row, last_column) in grid.ends.items():
        if (last_row, last_column) != (row, column) and numbers[row + 1] - numbers[row] == 1:
            sheet.merges.append(Merge(numbers[row], numbers[last_row + 1] - 1, column, last_column))
    return sheet


def cell_text(spans: list[Span]) -> str:
    return " ".join(join_lines(" ".join(span.text for span in line) for line in lines_of(spans)).split())

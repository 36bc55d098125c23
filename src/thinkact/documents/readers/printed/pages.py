"""The text of printed pages. They are read in the order that they are drawn, but for tables and columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from thinkact.documents.readers.cells import Row, Sheet
from thinkact.documents.readers.found_tables import FoundTables
from thinkact.documents.readers.header import kind_of
from thinkact.documents.readers.printed.aligned import aligned_tables
from thinkact.documents.readers.printed.hyphens import join_lines, resolve_hyphens
from thinkact.documents.readers.printed.ruled import ruled_tables
from thinkact.documents.readers.printed.spans import Rule, Span, Word, lines_of, spans_of
from thinkact.documents.readers.table_lines import table_lines

_MARGIN = 0.12  # of the page's height
_MOST_SPANS = 5000  # on a page; more make a map, with no tables to find
_PAGE_NUMBER = re.compile(
    r"(?i)(?:\b(?:page|p\.|seite|página|pagina|стр\.?) ?)?\0(?: ?(?:/|of|von|de|sur|из) ?\d+)?"
)


@dataclass
class Drawing:
    """What a page shows."""

    height: float
    words: list[Word] = field(default_factory=list)  # as they are drawn
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)  # lines with no known place, such as those set sideways


class _Line(NamedTuple):
    text: str
    apart: bool = False  # it starts a paragraph
    margin: str = ""  # `top` or `bottom` if it stands where a running line would, and `running` if it is one
    cells: tuple[str, ...] = ()  # its parts, if wide gaps divide it


Layout = list[_Line | Sheet]


def layout_of(drawing: Drawing) -> Layout:
    words = dict(enumerate(drawing.words))
    blocks: list[tuple[float, _Line | Sheet]] = [*ruled_tables(words, drawing.across, drawing.down)]
    spans = spans_of(words.items())
    margins = _margins(spans, drawing.height)
    body = [span for span in spans if span not in margins]
    if len(body) < _MOST_SPANS:
        blocks += aligned_tables(body)
    blocks += _lines(sorted([*body, *margins], key=lambda span: span.order), margins)
    return [block for _, block in sorted(blocks, key=lambda block: block[0])] + [*map(_Line, drawing.loose)]


def _margins(spans: list[Span], height: float) -> dict[Span, str]:
    """The outer lines that a gap parts from the body."""
    lines, margins = lines_of(spans), dict[Span, str]()
    for side, outer, edge in (("top", lines[:4], 0.0), ("bottom", lines[:-5:-1], height)):
        count = 0
        for at, line in enumerate(outer[:3]):
            if abs(line[0].base - edge) > _MARGIN * height:
                break
            gaps = [abs(inner[0].base - line[0].base) for inner in outer[at + 1 : at + 2]]
            if gaps and gaps[0] < 3.2 * line[0].size and _are_rows(line, outer[at + 1]):
                break
            if gaps[0] > 2.2 * line[0].size if gaps else not at:
                count = at + 1
        margins |= {span: side for line in outer[:count] for span in line if len(line) < 4}
    return margins


def _are_rows(one: list[Span], other: list[Span]) -> bool:
    """A table with wide spacing may reach into the margin."""
    pairs = zip(one, other, strict=False)
    return len(one) == len(other) > 1 and all(a.left < b.right and b.left < a.right for a, b in pairs)


def _lines(spans: list[Span], margins: dict[Span, str]) -> Iterator[tuple[float, _Line]]:
    lines: list[list[Span]] = []
    for span in spans:
        last = lines[-1][-1] if lines else None
        if last and abs(span.base - last.base) < 0.5 * span.size and span.left >= last.right:
            lines[-1].append(span)
        else:
            lines.append([span])
    for above, line in zip([None, *lines], lines, strict=False):
        text = line[0].text
        for span in line[1:]:
            text += f"; {span.text}" if text[-1].isdigit() and span.text[0].isdigit() else f" {span.text}"
        first = line[0]
        is_near = above and 0 < first.base - above[0].base < 1.9 * first.size
        is_alike = above and abs(first.size / above[0].size - 1) < 0.15 and len(line) == len(above) == 1
        apart = (
            not (is_near and is_alike) and not text[0].islower() and not (above and above[-1].text[-1] == "-")
        )
        yield first.order, _Line(text, apart, margins.get(first, ""), tuple(span.text for span in line))


def texts_of(layouts: Sequence[Layout], found: FoundTables | None = None) -> list[str]:
    """Return each page's text, and add the tables to `found`."""
    texts, names, found = [], list[str](), found or FoundTables()
    last: Sheet | None = None  # the table that ended the page before
    for page, layout in enumerate(_without_running_lines(layouts), 1):
        parts: list[str] = []
        lines: list[str] = []
        layout = _with_lone_row(layout, last) if last else layout
        body = [block for block in layout if isinstance(block, Sheet) or not block.margin]
        for block in layout:
            if isinstance(block, _Line):
                lines += ["", block.text] if block.apart else [block.text]
                found.pass_over(block.text if block.margin in ("", "top") else "")
                continue
            if block is not body[0] or not last or _width(block) != _width(last):
                names = []  # else it goes on from the page before, whose header holds
            rows, tables = table_lines(block, names=names)
            found.add(tables, f"page {page}")
            parts += [join_lines(lines), *rows]
            lines = []
        last = body[-1] if body and isinstance(body[-1], Sheet) else None
        texts.append("\n".join(filter(None, [*parts, join_lines(lines)])))
    return resolve_hyphens(texts)


def _width(table: Sheet) -> int:
    return max((len(row.texts) for row in table.rows), default=0)


def _with_lone_row(layout: Layout, before: Sheet) -> Layout:
    """A table's last row may stand alone on its page, where nothing else shows it to be one."""

    def figures(texts: Sequence[str]) -> list[bool]:
        return [kind_of(text) != "text" for text in texts if text]

    shapes = [figures(row.texts) for row in before.rows[-5:]]
    for at, block in enumerate(layout):
        if isinstance(block, Sheet):
            break
        if block.margin != "running" and block.cells[1:] and figures(block.cells) in shapes:
            like = before.rows[-5:][shapes.index(figures(block.cells))]
            cells = iter(block.cells)
            texts = [text and next(cells) for text in like.texts]
            return [*layout[:at], Sheet("", [Row(1, list(texts), texts)]), *layout[at + 1 :]]
        if not block.margin:
            break
    return layout


def _without_running_lines(layouts: Sequence[Layout]) -> Iterator[Layout]:
    """A line that recurs in a margin is kept once, without its page number."""

    def forms(block: _Line | Sheet, page: int) -> list[tuple[str, str, int | None]]:
        if isinstance(block, Sheet) or not block.margin:
            return []
        numbers = list(re.finditer(r"(?<![\d.,])\d{1,5}(?![.,]?\d)", block.text))[:8]
        counting = [
            (block.margin, f"{block.text[: one.start()]}\0{block.text[one.end() :]}", int(one[0]) - page)
            for one in numbers
        ]
        return [*(form for form in counting if _is_page_number(form)), (block.margin, block.text, None)]

    counts = Counter(
        form
        for page, layout in enumerate(layouts)
        for form in {one for block in layout for one in forms(block, page)}
    )
    seen = set()
    for page, layout in enumerate(layouts):
        kept: Layout = []
        for block in layout:
            running = next(
                (form for form in forms(block, page) if counts[form] >= min(3, max(2, len(layouts)))), None
            )
            if running is None or isinstance(block, Sheet):
                kept.append(block)
            elif running not in seen:
                seen.add(running)
                if text := _PAGE_NUMBER.sub("", running[1]).strip(" -–—|·•;,"):
                    kept += [_Line(text, True, "running"), _Line("", block.apart, "running")]
        yield kept


def _is_page_number(form: tuple[str, str, int]) -> bool:
    """`Invoice 1041` over one page and `Invoice 1042` over the next are not the same line."""
    side, text, offset = form
    named = _PAGE_NUMBER.search(text)
    return (
        bool(named and named[0] != "\0")
        or not re.search(r"\w", text)
        or (side == "bottom" and abs(offset) < 30)
    )

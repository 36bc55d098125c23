"""`read_document`: a file's text in order, a part at a time."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, repeat
from typing import NamedTuple

from thinkact.core.errors import Mistake
from thinkact.core.model import Json
from thinkact.core.steps import Evidence
from thinkact.core.task import Output
from thinkact.documents.pages import Page
from thinkact.documents.search.library_tool import ExactTool
from thinkact.documents.search.parts import asked_part, in_parts
from thinkact.language.sentences import runs
from thinkact.language.words import title_key, weight_of_character

_NUMBERED = re.compile(r"(?:([^\W\d]+)\.? ?)?(\d{1,9})(?: ?(?:-|–|to) ?(\d{1,9}))?")
_LAST_NUMBER = re.compile(r"(\w+) (\d+)$")


class _Block(NamedTuple):
    source: str
    place: str  # in the file, such as `page 3`
    headings: tuple[str, ...]
    text: str

    @property
    def written(self) -> str:
        """A heading is a line of the text, so it needs no mark."""
        marked = self.place and not self.place.startswith('section "')
        return f"[{self.place}] {self.text}" if marked else self.text


class ReadDocument(ExactTool):
    name = "read_document"
    description = "Read a file from its start, or one section or page of it."
    texts, required = ("name", "section"), ("name",)
    needs_files = False

    def result(self, args: Json, room: int) -> Output:
        name, pages, place = self.catalogue.open(args["name"])
        room //= weight_of_character(pages[0].passages[0].text if pages[0].passages else "")
        blocks = list(_blocks(name, pages, max(room // 4, 1)))
        if section := args.get("section") or place:
            blocks = _section(blocks, section, pages[0].title) or _no_section(name, section, blocks, room)
        is_long = sum(len(block.written) + 1 for block in blocks) > room
        outline = _outline(blocks, room // 3) if is_long else ""
        parts = in_parts(blocks, lambda block: len(block.written), room, len(outline))
        shown, rest = asked_part(parts, self.spec.name, args)
        outline = outline if args.get("part", 1) == 1 else ""
        title = pages[0].title if len(pages) == 1 else name
        label = name if title in name else f"{title} ({name})"
        lines = [f"[1] {label}", outline, *(block.written for block in shown), rest]
        evidence = [Evidence(one.source, one.text, " > ".join((title, *one.headings))) for one in shown]
        evidence += [Evidence(name, outline, title)] if outline else []
        return Output("\n".join(filter(None, lines)), tuple(evidence))


def _blocks(name: str, pages: list[Page], size: int) -> Iterator[_Block]:
    for page in pages:
        above = (page.title,) if len(pages) > 1 else ()
        for (source, text), headings in zip(page.passages, chain(page.headings, repeat(())), strict=False):
            own = source.startswith(name) or not above
            place = source.removeprefix(f"{name}, ") if source.startswith(f"{name}, ") else ""
            for part in runs(text, size, whole_rows=True):
                yield _Block(source, place if own else page.title, (*above, *headings), part)


def _section(blocks: list[_Block], wanted: str, title: str) -> list[_Block]:
    """A heading with all that is under it, or numbered pages, slides or rows."""
    key = title_key(wanted)
    keys = {key, key.removeprefix("section "), title_key(wanted.rpartition(" > ")[2])}
    named = {name: title_key(name) for block in blocks for name in (*block.headings, block.place)}
    for fits in (keys.__contains__, lambda name: any(f" {one} " in f" {name} " for one in keys)):
        names = {name for name, its_key in named.items() if name and fits(its_key)}
        if found := [block for block in blocks if names.intersection((*block.headings, block.place))]:
            return found
        if found := list(_numbered(blocks, wanted.strip().lower())):
            return found
    return blocks if title_key(title) in keys else []


def _numbered(blocks: list[_Block], wanted: str) -> Iterator[_Block]:
    if asked := _NUMBERED.fullmatch(wanted):
        unit, first, last = (asked[1] or "").rstrip("s"), int(asked[2]), int(asked[3] or asked[2])
        for block in blocks:
            place = _LAST_NUMBER.search(block.place)
            if place and place[1].startswith(unit) and first <= int(place[2]) <= last:
                yield block


def _no_section(name: str, wanted: str, blocks: list[_Block], room: int) -> list[_Block]:
    raise Mistake(f'{name} has no section "{wanted}". {_outline(blocks, room) or "Read it without one."}')


def _outline(blocks: list[_Block], room: int) -> str:
    """The headings, down to the level that fits. A file with none has its first and last place."""
    trails = list(dict.fromkeys(b.headings[: n + 1] for b in blocks for n in range(len(b.headings))))
    if len(trails) < 2:
        places = [place for place, _ in groupby(block.place for block in blocks) if place]
        return f"It runs from {places[0]} to {places[-1]}." if places[1:] else ""
    for depth in range(max(map(len, trails)), 0, -1):
        lines = [f"{'  ' * (len(trail) - 1)}- {trail[-1]}" for trail in trails if len(trail) <= depth]
        if len(shown := in_parts(lines, len, room)[0]) == len(lines):
            break
    more = [f"- and {len(lines) - len(shown):,} more"] if len(shown) < len(lines) else []
    return "\n".join(["Sections:", *shown, *more, ""])

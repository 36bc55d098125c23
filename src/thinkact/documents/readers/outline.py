"""Paragraphs, headings and table rows, gathered into sections."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from urllib.parse import quote

from thinkact.documents.pages import Page, Passage
from thinkact.documents.readers.file import File, Part
from thinkact.documents.readers.found_tables import FoundTables

_LONGEST_HEADING = 150
_WIKI_HEADING = re.compile(r"(={2,6})\s*(.+?)\s*\1")
_MAY_REFER = re.compile(
    r".{0,200}\b(?:may|can|might|commonly|often) (?:also )?refers? to(?: the following)?:"
)
_APPENDICES = set("references,notes,external links,see also,further reading,citations,footnotes".split(","))


class Outline:
    def __init__(self, title: str = "") -> None:
        self.title, self.tables = title, FoundTables()
        self._sections: list[tuple[str, list[str]]] = [("", [])]
        self._has_body = False  # of the last section
        self._open: dict[int, str] = {}  # the heading in force at each level
        self._trails: list[tuple[str, ...]] = [()]  # one for each section

    def heading(self, text: str, level: int) -> None:
        text = " ".join(text.split())
        is_first = self._sections == [("", [])]
        if not text or len(text) > _LONGEST_HEADING:
            self.paragraph(text)
        elif is_first and (text == self.title or (level == 1 and not self.title)):
            self.title = text
        else:
            # A heading with nothing under it goes with the next, as that one's context.
            above = [] if self._has_body else self._sections.pop()[1]
            self._sections.append((text, [*above, text]))
            self._has_body = False
            self._open = {outer: name for outer, name in self._open.items() if outer < level} | {level: text}
            self._trails[len(self._sections) - 1 :] = [tuple(self._open.values())]

    def paragraph(self, text: str) -> None:
        if text := text.strip():
            self._sections[-1][1].append(text)
            self._has_body = True

    @property
    def place(self) -> str:
        return _place(self._sections[-1][0])

    def sections(self) -> Iterator[tuple[str, str]]:
        return ((heading, "\n".join(lines)) for heading, lines in self._sections if lines)

    def _headings(self) -> list[tuple[str, ...]]:
        return [trail for trail, (_, lines) in zip(self._trails, self._sections, strict=True) if lines]

    def parts(self) -> list[Part]:
        return [
            (_place(heading), text, above)
            for (heading, text), above in zip(self.sections(), self._headings(), strict=True)
        ]

    def document(self, file: File) -> Page:
        file.tables = self.tables.finished()
        return file.page(self.title, self.parts() or [("", self.title, ())])

    def article(self, url: str, file_name: str = "", ambiguous: bool = False) -> Page:
        """Return a wiki's page. Each section has its own address, or failing that its place in the file."""
        sections = list(self.sections())
        if not self._has_body and sections:
            sections.pop()

        def source(heading: str) -> str:
            if url:
                return f"{self.title} ({url}{heading and '#' + url_part(heading)})"
            return f"{self.title} ({file_name})" + (heading and f', section "{heading}"')

        kept = [
            (Passage(source(name), text), trail)
            for (name, text), trail in zip(sections, self._headings(), strict=False)
            if name.lower() not in _APPENDICES
        ]
        ambiguous = ambiguous or self.title.endswith("(disambiguation)")
        return Page(
            self.title,
            tuple(passage for passage, _ in kept),
            ambiguous=ambiguous or bool(sections and _MAY_REFER.match(sections[0][1])),
            headings=tuple(trail for _, trail in kept),
        )


def _place(heading: str) -> str:
    return heading and f'section "{heading}"'


def wiki_outline(title: str, lines: Iterable[str]) -> Outline:
    """Build an outline from plain text whose headings are written `== History ==`."""
    outline = Outline(title)
    for line in lines:
        if heading := _WIKI_HEADING.fullmatch(line.strip()):
            outline.heading(heading[2], len(heading[1]))
        else:
            outline.paragraph(line)
    return outline


def url_part(title: str) -> str:
    return quote(title.replace(" ", "_"), safe="/:,()'!*;@$")


def row_text(header: Sequence[str], cells: Sequence[str]) -> str:
    """Write each value beside its column's name, so that one row can be read and quoted alone."""
    pairs = zip_longest(header, cells, fillvalue="")
    return "; ".join(f"{name.rstrip(':')}: {value}" if name else value for name, value in pairs if value)

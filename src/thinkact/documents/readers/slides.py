"""A deck of slides as one page."""

from collections.abc import Iterable
from typing import NamedTuple

from thinkact.documents.pages import Page
from thinkact.documents.readers.file import File, Part
from thinkact.documents.readers.html import text_in


class Slide(NamedTuple):
    title: str  # each is HTML
    body: str
    notes: str


def deck(file: File, slides: Iterable[Slide]) -> Page:
    parts: list[Part] = []
    name = ""
    for number, slide in enumerate(slides, 1):
        title = " ".join(text_in(slide.title).split())
        headings = (title,) if 0 < len(title) <= 150 else ()
        name = "".join(headings) if number == 1 else name
        parts.append((f"slide {number}", f"{title}\n{text_in(slide.body)}".strip(), headings))
        parts.append((f"notes of slide {number}", text_in(slide.notes), headings))
    return file.page(name, parts)

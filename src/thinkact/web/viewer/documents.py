"""The documents behind the viewer: indexing them as it starts, and finding the one that a run cited."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from thinkact.core import activity
from thinkact.core.bugs import attributed
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError
from thinkact.core.kinds import TOOL
from thinkact.core.steps import Citation
from thinkact.documents import Library
from thinkact.documents.pages import Page, Warn
from thinkact.recipes import Recipe

INDEXING = "Indexing the documents"


class ViewerDocuments:
    """Tracks the documents that the viewer was started with."""

    def __init__(self, recipe: Recipe, warn: Warn) -> None:
        self._recipe, self._warn = recipe, warn
        self.left_out: list[str] = []
        self.problem = ""

    async def index(self) -> None:
        """Index them, so that the first question does not wait and the page can list what is left out."""
        recipe = self._recipe
        library = Library(
            *recipe.docs, embed=recipe.embed, progress=activity.reporter(INDEXING), warn=self._warn
        )
        try:
            tools = await library.tools()
            self.note(library)
            for tool in tools:
                await tool.prepare()
        except Exception as error:  # no caller waits for this job
            self.problem = str(attributed(error))
        finally:
            await library.aclose()

    def note(self, library: Library) -> None:
        self.left_out, self.problem = library.corpora().left_out(), ""


_FILE_AND_PLACE = re.compile(r"[^:(\"]+\.\w{1,8}(?:, .+)?")


@dataclass(frozen=True)
class Located:
    page: Page
    passage: int  # the one with the quote, or else the first of the cited place
    span: tuple[int, int] | None  # None if the quote is no longer there
    file: Path | None  # if it is still as it was indexed


def pages_shown(entries: Sequence[Entry], cited: Citation) -> list[list[str]]:
    """Return the pages that were open when the quote was observed, each as its corpus, key and title."""
    found: list[list[str]] = []
    for entry in TOOL.among(entries):
        if any(part["source"] == cited.source for part in entry.result.get("evidence") or ()):
            memory = entry.result.get("memory", {})
            found += filter(_is_page, _listed(memory.get("pages")) or [memory.get("page")])
    return found


def is_from_a_document(entries: Sequence[Entry], cited: Citation) -> bool:
    """Tell whether a quote is from a file, and not from a tool, a query or live Wikipedia."""
    if pages := pages_shown(entries, cited):
        return any("://" not in corpus for corpus, _, _ in pages)
    # Other tools, and earlier turns, leave no open pages.
    return bool(_FILE_AND_PLACE.fullmatch(cited.source))


def locate(docs: Sequence[str], shown: list[list[str]], cited: Citation) -> Located:
    """Find a quote in the documents. Only an index is asked, so a run's record can reach no other file."""
    library = Library(*docs, progress=activity.reporter(INDEXING), warn=lambda message: None)
    corpora = library.corpora()
    try:
        found = [
            (span is None, Located(page, at, span, corpora.file_of(corpus, key)))
            for corpus, key, page in _candidates(library, shown, cited)
            for at, passage in enumerate(page.passages)
            if passage.source == cited.source
            for span in [_span(passage.text, cited.quote, page.title)]
        ]
    finally:
        corpora.close()
    if not found:
        raise InputError(
            f"{cited.source} is no longer among the documents. It may have been moved or changed."
        )
    return min(found, key=lambda pair: pair[0])[1]


def _candidates(library: Library, shown: list[list[str]], cited: Citation) -> Iterator[tuple[str, str, Page]]:
    """A key can lead elsewhere once the files have changed, so the quote is searched for too."""
    corpora = library.corpora()
    searched = (
        (piece.corpus, piece.key)
        for ranking in corpora.pieces(cited.quote, 20)
        for piece in ranking
        if piece.source == cited.source
    )
    for corpus, key in dict.fromkeys([*((corpus, key) for corpus, key, _ in shown), *searched]):
        if corpus in corpora.by_name and (page := corpora.by_name[corpus].open(key)):
            yield corpus, key, page


def _span(text: str, quote: str, title: str) -> tuple[int, int] | None:
    """An observation may put the title before a passage, and shorten it."""
    for wanted in (quote, quote.removeprefix(f"{title}: ").strip("… ")):
        if wanted and (start := text.find(wanted)) >= 0:
            return start, start + len(wanted)
    return None


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _is_page(page: object) -> TypeGuard[list[str]]:
    return [type(part) for part in _listed(page)] == [str] * 3

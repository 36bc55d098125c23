"""Finding a cited quote in the documents as they are now."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from thinkact.core import activity
from thinkact.core.entry import Entry
from thinkact.core.kinds import TOOL
from thinkact.core.record import Record
from thinkact.core.steps import Call, Citation
from thinkact.documents import Library
from thinkact.documents.pages import Page
from thinkact.documents.search.corpora import Corpora
from thinkact.grounding.evidence import is_query
from thinkact.language.sentences import is_row
from thinkact.language.words import keywords
from thinkact.results.result import Result
from thinkact.web.viewer.documents import INDEXING

_FILE_AND_PLACE = re.compile(r"(?P<file>.+?\.\w{1,8})(?:, .+)?")
_MOST_SEARCHED = 50  # pieces


@dataclass(frozen=True)
class Quoted:
    """What a run's record says of a quote's origin."""

    cited: Citation
    context: str  # the text that the model was shown around it
    topic: str  # the question, and the claims that rest on the quote
    pages: list[list[str]]  # those that were open then, each as its corpus, key and title


@dataclass(frozen=True)
class Located:
    page: Page
    passage: int  # the one with the quote, or else the one that is most like it
    span: tuple[int, int] | None  # of the quote, or of its whole row; None if it is no longer there
    file: Path | None  # if it is still as it was indexed

    @property
    def source(self) -> str:
        return self.page.passages[self.passage].source

    @property
    def marked(self) -> str:
        return self.page.passages[self.passage].text[slice(*self.span)] if self.span else ""


def from_documents(
    record: Record, result: Result, entries: Sequence[Entry], cited: Citation
) -> Quoted | None:
    """Return None for a quote from a tool, a query, an attached file or live Wikipedia."""
    earlier = (step for turn in record.settings.history for step in turn.steps)
    calls = [
        call
        for step in (result.steps[cited.step - 1 : cited.step] if cited.step else earlier)
        for call in step.calls
    ]
    context = "\n".join(_contexts(calls, cited))
    pages: list[list[str]] = []
    for entry in TOOL.among(entries):
        if any(part["source"] == cited.source for part in entry.result.get("evidence") or ()):
            memory = entry.result.get("memory", {})
            pages += filter(_is_page, _listed(memory.get("pages")) or [memory.get("page")])
    # Other tools, and earlier turns, leave no open pages.
    is_local = any("://" not in corpus for corpus, _, _ in pages) if pages else _file_of(cited.source)
    topic = " ".join([record.question, *(claim.text for claim in result.claims if cited in claim.citations)])
    return Quoted(cited, context, topic, pages) if context and is_local else None


def _contexts(calls: Sequence[Call], cited: Citation) -> Iterator[str]:
    for call in calls:
        for part in () if is_query(call) else call.evidence or ():
            if part.source == cited.source and cited.quote in part.text:
                yield part.text


def locate(docs: Sequence[str], quoted: Quoted) -> Located | None:
    """Find the quote in its own file, or in any other if that has gone.

    Only an index is asked, so a run's record can reach no other file.
    """
    from rapidfuzz import fuzz

    cited = quoted.cited
    corpora = Library(*docs, progress=activity.reporter(INDEXING), warn=lambda message: None).corpora()
    try:
        pages = list(_candidates(corpora, quoted))
    finally:
        corpora.close()
    own = [(page, file) for page, file in pages if _is_cited(page, cited)]
    passages = [(page, at, file) for page, file in own or pages for at in range(len(page.passages))]
    found = [
        Located(page, at, span, file)
        for page, at, file in passages
        for span in _spans(page.passages[at].text, cited.quote, page.title)
    ]
    topic = keywords(quoted.topic)

    def likeness(one: Located) -> tuple[float, int, float, bool]:
        """The same words may stand in several places, such as at the end of several rows."""
        text = one.page.passages[one.passage].text
        if not one.span:
            return (
                fuzz.partial_ratio(cited.quote, text.ljust(len(cited.quote))),
                0,
                0,
                one.source == cited.source,
            )
        was_shown, on_topic = one.marked in quoted.context, len(topic & keywords(one.marked))
        return was_shown, on_topic, fuzz.partial_ratio(quoted.context, text), one.source == cited.source

    nearest = (Located(page, at, None, file) for page, at, file in (passages if own else ()))
    return max(found or nearest, key=likeness, default=None)


def _candidates(corpora: Corpora, quoted: Quoted) -> Iterator[tuple[Page, Path | None]]:
    """A key can lead elsewhere once the files have changed, so its name and the quote are searched for."""
    cited = quoted.cited
    keys = [(corpus, key) for corpus, key, _ in quoted.pages]
    keys += [(hit.corpus, hit.key) for hit in corpora.search(_file_of(cited.source).rpartition("/")[2], 5)]
    keys += [
        (piece.corpus, piece.key)
        for ranking in corpora.pieces(cited.quote, _MOST_SEARCHED)
        for piece in ranking
        if _file_of(piece.source) == _file_of(cited.source) or cited.quote in piece.text.join(piece.row_ends)
    ]
    for corpus, key in dict.fromkeys(keys):
        if corpus in corpora.by_name and (page := corpora.by_name[corpus].open(key)):
            yield page, corpora.file_of(corpus, key)


def _file_of(source: str) -> str:
    """The file's name within its folder, which may have been renamed."""
    named = _FILE_AND_PLACE.fullmatch(source)
    return named["file"].split("/", 1)[-1] if named else ""


def _is_cited(page: Page, cited: Citation) -> bool:
    file = _file_of(cited.source)
    return _file_of(page.source) == file if file else any(one.source == cited.source for one in page.passages)


def _spans(text: str, quote: str, title: str) -> Iterator[tuple[int, int]]:
    # An observation may put the title before a passage, and shorten it.
    wanted = quote if quote in text else quote.removeprefix(f"{title}: ").strip("… ")
    # `Price: 7` is not in `Price: 70` or in `Price: 7.5`.
    for found in (
        re.finditer(rf"{re.escape(wanted)}(?!(?<=\d)[.,]?\d)", text) if wanted and wanted in text else ()
    ):
        start, end = text.rfind("\n", 0, found.start()) + 1, f"{text}\n".find("\n", found.end())
        yield (start, end) if is_row(text[start:end]) else found.span()


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _is_page(page: object) -> TypeGuard[list[str]]:
    return [type(part) for part in _listed(page)] == [str] * 3

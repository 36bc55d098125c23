"""Several sources, searched as one."""

import os
import threading
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from thinkact.core.errors import InputError
from thinkact.core.task import Tool
from thinkact.core.threads import stoppable
from thinkact.documents.pages import Corpus, Hit, Page, Progress, Warn
from thinkact.documents.search.corpora import Corpora
from thinkact.documents.search.models import SearchModels
from thinkact.documents.search.page_tools import Lookup, PageSearch
from thinkact.documents.search.passage_tools import PassageLookup, PassageSearch

if TYPE_CHECKING:
    from thinkact.documents.search.ranking import Ranker


class Library:
    """Files, folders, built indexes and live Wikipedia, as the tools `search` and `lookup`.

    `wiki` is True for English, a language code, the address of a MediaWiki `api.php`, or several of these.
    `embed` makes vectors even for a corpus so large that this takes more than a few minutes.
    `exclude` names files or folders to leave out.
    Sources are opened, and indexed if need be, on first use. Any number of runs and threads may share one.
    """

    def __init__(
        self,
        *paths: str | os.PathLike[str],
        wiki: bool | str | Sequence[str] = False,
        protocol: Literal["default", "paper"] = "default",
        progress: Progress | None = None,
        warn: Warn | None = None,
        embed: bool = False,
        exclude: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        if protocol not in ("default", "paper"):
            raise InputError(f'There is no protocol "{protocol}". Use one of: default, paper.')
        self.paths = tuple(dict.fromkeys(map(existing, paths)))
        self.wikis = _wiki_addresses(wiki)
        self.protocol, self.excluded = protocol, [Path(path).resolve() for path in exclude]
        if not self.paths and not self.wikis:
            raise InputError("There is nothing to search. Name documents with --docs, or add --wiki.")
        self._progress: Progress = progress or (lambda done, total: None)
        self._warn: Warn = warn or (lambda message: warnings.warn(message, stacklevel=2))
        self._embed, self._models = embed, SearchModels()
        self._lock = threading.RLock()
        self._corpora: Corpora | None = None
        self._ranker: Ranker | None = None

    async def tools(self) -> Sequence[Tool]:
        corpora = self._corpora or await stoppable(self.corpora, self._progress)
        if self.protocol == "paper":
            return [PageSearch(corpora, "paper"), Lookup(corpora, "paper")]
        return [PassageSearch(corpora, self._ranking, self._progress), PassageLookup(corpora)]

    async def aclose(self) -> None:
        """Let go of the sources. The next use opens them again, and sees what has changed."""
        corpora, self._corpora, self._ranker = self._corpora, None, None
        if corpora:
            corpora.close()

    def search(self, query: str, limit: int = 5) -> list[Hit]:
        """Return pages with this title, then the most relevant. The query is plain text, never syntax."""
        if self.protocol == "paper":
            hits = self.corpora().search(query, limit)
            return [replace(hit, score=1 / place) for place, hit in enumerate(hits, 1)]
        return self._ranking().pages(query, limit)

    def titled(self, title: str) -> Hit | None:
        """Return the page of exactly this title, from the first source that has one."""
        hit = self.corpora().titled(title)
        return hit and replace(hit, score=1.0)

    def page(self, title: str) -> Page | None:
        """Return the whole page of this title, give or take case, accents and punctuation."""
        hit = self.titled(title)
        return self.open(hit.corpus, hit.key, hit.title) if hit else None

    def open(self, corpus: str, key: str, title: str) -> Page | None:
        """Return the page that a hit named, even if its source has changed or moved since."""
        return self.corpora().open(corpus, key, title)

    def corpora(self, progress: Progress | None = None) -> Corpora:
        """Open the sources if need be, and return them for search by words alone."""
        from thinkact.documents.sources import open_path

        with self._lock:
            corpora = self._corpora
            if corpora is None:
                report = progress or self._progress
                opened: list[Corpus] = []
                for path in self.paths:
                    opened += open_path(path, report, self._warn, self.excluded)
                if self.wikis:
                    from thinkact.documents.search.wiki import Wiki

                    opened += [Wiki(address, self._warn) for address in self.wikis]
                corpora = self._corpora = Corpora(opened, self._warn)
            return corpora

    def _ranking(self, progress: Progress | None = None) -> "Ranker":
        from thinkact.documents.search.embedding import vectors_of
        from thinkact.documents.search.index import Index
        from thinkact.documents.search.ranking import Ranker

        with self._lock:
            ranker = self._ranker
            if ranker is None:
                corpora = self.corpora(progress)
                indexes = [corpus for corpus in corpora.by_name.values() if isinstance(corpus, Index)]
                report = progress or self._progress
                held = (vectors_of(index, self._models, self._embed, report, self._warn) for index in indexes)
                ranker = self._ranker = Ranker(corpora, list(chain.from_iterable(held)), self._models)
            return ranker


def existing(path: str | os.PathLike[str]) -> Path:
    found = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111  (a link keeps its name)
    if not os.fspath(path) or not os.path.exists(found):  # noqa: PTH110
        raise InputError(f'There is no file or folder "{path}". Check the path of the documents.')
    if not found.is_dir() and not found.is_file():
        raise InputError(f"{path} is a pipe or a device, which cannot be indexed. Save it as a file first.")
    return found


def _wiki_addresses(wiki: bool | str | Sequence[str]) -> tuple[str, ...]:
    if not wiki:
        return ()
    from thinkact.documents.search.mediawiki import address

    names = ["en"] if wiki is True else [wiki] if isinstance(wiki, str) else wiki
    return tuple(dict.fromkeys(map(address, names)))

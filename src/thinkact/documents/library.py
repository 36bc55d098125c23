"""Several sources, searched as one."""

import os
import threading
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from thinkact.core.errors import InputError
from thinkact.core.task import Tool
from thinkact.core.threads import in_thread, stoppable
from thinkact.documents.pages import Corpus, Hit, Page, Progress, Warn
from thinkact.documents.paths import existing as existing
from thinkact.documents.search.corpora import Corpora
from thinkact.documents.search.library_tool import NotFound
from thinkact.documents.search.models import SearchModels
from thinkact.documents.search.page_tools import Lookup, PageSearch

if TYPE_CHECKING:
    from thinkact.documents.search.ranking import Ranker
    from thinkact.documents.tables.in_documents import DocumentTables
    from thinkact.documents.tables.table_files import Queryable, TableFiles

_LOOK_EVERY = 5  # times as long as a look for changed files took
_LONGEST_UNSEEN = 10.0  # seconds


class Library:
    """Files, folders, built indexes and live Wikipedia, as tools that search, read and query them.

    `wiki` is True for English, a language code, the address of a MediaWiki `api.php`, or several of these.
    `embed` makes vectors even for a corpus so large that this takes more than a few minutes.
    `exclude` names files or folders to leave out. With `tables=False` there is no `sql` tool.
    Sources are opened, and indexed if need be, on first use, and again when their files change.
    Any number of runs and threads may share one.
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
        tables: bool = True,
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
        self._sources: dict[Path, tuple[object, list[Corpus]]] = {}  # each with the state that it was in
        self._live: list[Corpus] = []
        self._corpora: Corpora | None = None
        self._ranker: Ranker | None = None
        self._tools: tuple[Corpora, list[Tool], DocumentTables | None] | None = None
        self._next_look = 0.0
        self._has_sql = tables and protocol != "paper" and bool(self.paths)
        self._table_files: TableFiles | None = None
        self._queryable: Queryable | None = None

    async def tools(self) -> Sequence[Tool]:
        return await self.tools_among(())

    async def tools_among(self, sources: Sequence[object]) -> Sequence[Tool]:
        """Return the tools for an agent with these sources. `Tables` among them brings the `sql` of both."""
        tools = await self._opened()
        if not (queryable := self._queryable):
            return tools
        from thinkact.documents.tables.tables import Tables
        from thinkact.documents.tables.tool import SqlTool

        if any(isinstance(one, Tables) for one in sources) or queryable.is_empty:
            return tools
        return [*tools, SqlTool(queryable, is_asked_for=False)]

    async def queryable(self) -> "Queryable | None":
        """Return the tables of the files and of the documents, unless the library is to have no `sql`."""
        await self._opened()
        return self._queryable

    def joined(self, other: object) -> "Library | None":
        """Return both as one library, which opens nothing of its own, or None if they cannot be one."""
        return (
            _Joined(self, other) if isinstance(other, Library) and other.protocol == self.protocol else None
        )

    async def _opened(self) -> list[Tool]:
        corpora, looks = self._corpora, time.monotonic() >= self._next_look
        if corpora is None or looks:
            corpora = await stoppable(self.corpora, self._progress)
        tools = self._tools
        if tools is None or tools[0] is not corpora:
            tools, looks = (corpora, *self._tools_for(corpora)), True
        if looks and self._has_sql:
            self._queryable = await in_thread(self._read_tables, tools[2])
        self._tools = tools
        return tools[1]

    def _read_tables(self, in_documents: "DocumentTables | None") -> "Queryable":
        from thinkact.documents.tables.table_files import Queryable

        queryable = Queryable({}, in_documents if in_documents and in_documents.description else None)
        for files in self._files_with_tables():
            queryable = files.read(queryable)
        return queryable

    def _files_with_tables(self) -> list["TableFiles"]:
        from thinkact.documents.tables.table_files import TableFiles

        self._table_files = self._table_files or TableFiles(
            self.paths, self.excluded, self._warn, is_named=False
        )
        return [self._table_files] if self._has_sql else []

    def _tools_for(self, corpora: Corpora) -> "tuple[list[Tool], DocumentTables | None]":
        if self.protocol == "paper":
            return [PageSearch(corpora, "paper"), Lookup(corpora, "paper")], None
        from thinkact.documents.search.catalogue import Catalogue
        from thinkact.documents.search.folder_tools import FindText, ListDocuments
        from thinkact.documents.search.passage_tools import PassageLookup, PassageSearch
        from thinkact.documents.search.read_tool import ReadDocument
        from thinkact.documents.tables.in_documents import DocumentTables

        catalogue = Catalogue(corpora)
        rankers: list[Ranker] = []  # its one item, so that a run keeps the documents that it began with

        def ranking(progress: Progress) -> "Ranker":
            rankers[:] = rankers or [self._ranking(corpora, progress)]
            return rankers[0]

        tables = DocumentTables(catalogue) if self._has_sql else None
        search = PassageSearch(
            catalogue, ranking, self._progress, tables.hints if tables else lambda shown: ()
        )
        exact = (tool(catalogue) for tool in (ListDocuments, ReadDocument, FindText))
        return [search, PassageLookup(corpora), *exact, NotFound()], tables

    async def aclose(self) -> None:
        """Let go of the sources. The next use opens them again."""
        corpora, self._corpora, self._ranker, self._tools = self._corpora, None, None, None
        self._sources, self._live, self._queryable = {}, [], None
        if corpora:
            corpora.close()

    def search(self, query: str, limit: int = 5) -> list[Hit]:
        """Return pages with this title, then the most relevant. The query is plain text, never syntax."""
        if self.protocol == "paper":
            hits = self.corpora().search(query, limit)
            return [replace(hit, score=1 / place) for place, hit in enumerate(hits, 1)]
        return self._ranking(self.corpora()).pages(query, limit)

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
        """Open the sources that are new or have changed, and return all for search by words alone."""
        from thinkact.documents.sources import open_path, state_of

        with self._lock:
            if self._corpora and time.monotonic() < self._next_look:
                return self._corpora
            began = time.monotonic()
            states = {path: state_of(path, self.excluded) for path in self.paths}
            # Looking takes a small share of the time at most, however large the folder.
            self._next_look = began + min(_LOOK_EVERY * (time.monotonic() - began), _LONGEST_UNSEEN)
            for path, state in states.items():
                if path not in self._sources or self._sources[path][0] != state:
                    self._corpora = None
                    opened = open_path(path, progress or self._progress, self._warn, self.excluded)
                    self._sources[path] = state, list(opened)
            if self.wikis and not self._live:
                from thinkact.documents.search.wiki import Wiki

                self._live = [Wiki(address, self._warn) for address in self.wikis]
            local = (corpus for _, held in self._sources.values() for corpus in held)
            self._corpora = self._corpora or Corpora([*local, *self._live], self._warn)
            return self._corpora

    def _ranking(self, corpora: Corpora, progress: Progress | None = None) -> "Ranker":
        from thinkact.documents.search.embedding import vectors_of
        from thinkact.documents.search.index import Index
        from thinkact.documents.search.ranking import Ranker

        with self._lock:
            if self._ranker is None or self._ranker.corpora is not corpora:
                indexes = [corpus for corpus in corpora.by_name.values() if isinstance(corpus, Index)]
                report = progress or self._progress
                held = (vectors_of(index, self._models, self._embed, report, self._warn) for index in indexes)
                self._ranker = Ranker(corpora, list(chain.from_iterable(held)), self._models)
            return self._ranker


class _Joined(Library):
    def __init__(self, first: Library, second: Library) -> None:
        super().__init__(
            *first.paths, *second.paths, wiki=[*first.wikis, *second.wikis], protocol=first.protocol
        )
        self._parts, self.excluded = (first, second), [*first.excluded, *second.excluded]
        self._progress, self._warn, self._models = first._progress, first._warn, first._models
        self._embed, self._has_sql = first._embed or second._embed, first._has_sql or second._has_sql

    def corpora(self, progress: Progress | None = None) -> Corpora:
        held = {name: one for part in self._parts for name, one in part.corpora(progress).by_name.items()}
        with self._lock:
            if not self._corpora or self._corpora.by_name != held:
                self._corpora = Corpora(held.values(), self._warn)
            return self._corpora

    def _files_with_tables(self) -> list["TableFiles"]:
        return [files for part in self._parts for files in part._files_with_tables()]

    async def aclose(self) -> None:
        """Do nothing, since what is open belongs to the two libraries."""


def _wiki_addresses(wiki: bool | str | Sequence[str]) -> tuple[str, ...]:
    if not wiki:
        return ()
    from thinkact.documents.search.mediawiki import address

    names = ["en"] if wiki is True else [wiki] if isinstance(wiki, str) else wiki
    return tuple(dict.fromkeys(map(address, names)))

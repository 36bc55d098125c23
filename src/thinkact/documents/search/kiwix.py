"""A ZIM archive searched through its own index, so that a whole Wikipedia is usable at once."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from thinkact.core.bugs import library_at_work
from thinkact.core.errors import MissingExtra
from thinkact.documents import limits, passages
from thinkact.documents.pages import Hit, Page, Piece, Unavailable
from thinkact.documents.readers import zim
from thinkact.documents.readers.file import File
from thinkact.language.words import STOP_WORDS, title_key, without_suffix, words

if TYPE_CHECKING:
    from libzim.reader import Archive

P = ParamSpec("P")
T = TypeVar("T")
_SUGGESTIONS = 30
_MOST_WORDS = 16
_PAGES_READ = 6


def _reporting_damage(method: Callable[Concatenate["Kiwix", P], T]) -> Callable[Concatenate["Kiwix", P], T]:
    def guarded(self: "Kiwix", /, *args: P.args, **options: P.kwargs) -> T:
        try:
            return method(self, *args, **options)
        except Exception as error:
            if not library_at_work(error, "libzim"):
                raise
            raise Unavailable(f"{self._file.name} is damaged ({error}). Download it again.") from error

    return guarded


class Kiwix:
    def __init__(self, archive: "Archive", file: File, name: str) -> None:
        from libzim.search import Searcher
        from libzim.suggestion import SuggestionSearcher

        self.name, self._archive, self._file = name, archive, file
        self._searcher, self._suggester = Searcher(archive), SuggestionSearcher(archive)
        self._lock = threading.Lock()  # libzim's searches are not thread-safe
        self._article = lru_cache(64)(self._read)

    @classmethod
    def if_indexed(cls, file: File, name: str) -> "Kiwix | None":
        """Open an archive that has its own index. None leaves it to the indexer, which reports any fault."""
        try:
            archive = zim.open_archive(file)
            return cls(archive, file, name) if archive.has_fulltext_index else None
        except (limits.Unreadable, MissingExtra, RuntimeError):
            return None

    @_reporting_damage
    def titled(self, title: str) -> list[Hit]:
        key, stem = title_key(title), title_key(without_suffix(title))
        with self._lock:
            paths = [
                path
                for query in dict.fromkeys((" ".join(words(title)), " ".join(words(without_suffix(title)))))
                for path in self._suggester.suggest(query).getResults(0, _SUGGESTIONS)
            ]
        entries = [self._archive.get_entry_by_path(path) for path in paths]
        if self._archive.has_entry_by_title(title):
            entries.insert(0, self._archive.get_entry_by_title(title))
        exact = [entry.path for entry in entries if title_key(entry.title) == key]
        near = [entry.path for entry in entries if title_key(without_suffix(entry.title)) in (key, stem)]
        hits: list[Hit] = []
        for path in list(dict.fromkeys([*exact[:1], *near]))[:5]:
            found, page = self._article(path)
            if page.passages:
                hits.append(passages.opening(page, self.name, found, path in exact))
                if path in exact and not page.ambiguous:
                    break
        return hits

    @_reporting_damage
    def matching(self, query: str, limit: int) -> list[Hit]:
        with self._lock:
            paths = self._paths(query, limit)
        articles = dict(map(self._article, paths))
        return [
            passages.best(page, self.name, path, query) for path, page in articles.items() if page.passages
        ]

    @_reporting_damage
    def pieces(self, query: str, limit: int) -> list[Piece]:
        with self._lock:
            paths = self._paths(query, _PAGES_READ)
        return passages.pieces_among(dict(map(self._article, paths)), self.name, query, limit)

    @_reporting_damage
    def open(self, key: str) -> Page | None:
        return self._article(key)[1] if self._archive.has_entry_by_path(key) else None

    def _paths(self, query: str, limit: int) -> list[str]:
        """The index wants every word to match, so the commonest are given up one by one."""
        from libzim.search import Query

        every = list(dict.fromkeys(words(query)))
        distinctive = ([word for word in every if word not in STOP_WORDS] or every)[:_MOST_WORDS]
        counts = {
            word: self._searcher.search(Query().set_query(word)).getEstimatedMatches() for word in distinctive
        }
        wanted = sorted(filter(counts.get, distinctive), key=counts.__getitem__)
        attempts = [wanted, *([word for word in wanted if word != left] for left in reversed(wanted))]
        attempts += [wanted[:length] for length in range(len(wanted) - 2, 0, -1)]
        paths: dict[str, None] = {}
        for attempt in filter(None, attempts):
            search = self._searcher.search(Query().set_query(" ".join(attempt)))
            paths |= dict.fromkeys(search.getResults(0, limit))
            if len(paths) >= limit:
                break
        return list(paths)[:limit]

    def _read(self, path: str) -> tuple[str, Page]:
        """The article that the path leads to, with its own path."""
        try:
            entry = self._archive.get_entry_by_path(self._archive.get_entry_by_path(path).get_item().path)
            page = zim.article(self._archive, entry, self._file)
            if page.redirect and self._archive.has_entry_by_title(page.redirect):
                entry = self._archive.get_entry_by_title(page.redirect)
                page = zim.article(self._archive, entry, self._file)
        except limits.Unreadable:
            return path, Page(path)
        return entry.path, page

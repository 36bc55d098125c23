"""Several open corpora, searched by title and by words as one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from thinkact.documents.pages import Corpus, Hit, Page, Piece, Unavailable, Warn
from thinkact.language.words import keywords, well_formed

T = TypeVar("T")
_LONGEST_QUERY = 2000


class Corpora:
    def __init__(self, corpora: Iterable[Corpus], warn: Warn) -> None:
        self.by_name = {corpus.name: corpus for corpus in corpora}
        self._warn = warn

    def close(self) -> None:
        for corpus in self.by_name.values():
            if close := getattr(corpus, "close", None):
                close()

    def search(self, query: str, limit: int) -> list[Hit]:
        """Return pages with this title, then those that share most of the query's words."""
        query = tidy(query)
        if not query or limit < 1:
            return []
        failed: dict[str, Unavailable] = {}
        titled = [hit for hits in self._ask(lambda corpus: corpus.titled(query), failed) for hit in hits]
        titled.sort(key=lambda hit: (hit.ambiguous, not hit.exact))
        hits = _distinct(titled)
        if len(hits) < limit:
            rankings = list(self._ask(lambda corpus: corpus.matching(query, limit), failed))
            hits = _distinct([*hits, *_merge(query, rankings)])
        self._report_failures(failed, bool(hits))
        return hits[:limit]

    def titled(self, title: str) -> Hit | None:
        """Return the page of exactly this title, from the first source that has one."""
        title = tidy(title)
        failed: dict[str, Unavailable] = {}
        for hits in self._ask(lambda corpus: corpus.titled(title), failed) if title else ():
            if hits and hits[0].exact:
                return hits[0]
        if len(failed) == len(self.by_name):
            raise next(iter(failed.values()))
        return None

    def pieces(self, query: str, limit: int) -> list[list[Piece]]:
        """Return each corpus's best pieces, ranked by their words."""
        failed: dict[str, Unavailable] = {}
        rankings = list(self._ask(lambda corpus: corpus.pieces(query, limit), failed))
        self._report_failures(failed, any(rankings))
        return rankings

    def open(self, corpus: str, key: str, title: str) -> Page | None:
        """Return the page that a hit named, even if its source has changed or moved since."""
        corpora = self.by_name
        if corpus in corpora and (page := corpora[corpus].open(key)) and page.title == title:
            return page
        hit = self.titled(title)
        return corpora[hit.corpus].open(hit.key) if hit else None

    def left_out(self) -> list[str]:
        """Return a sentence for each file, or part of one, that could not be read, saying why."""
        return [reason for corpus in self.by_name.values() for reason in getattr(corpus, "left_out", list)()]

    def file_of(self, corpus: str, key: str) -> Path | None:
        """Return the indexed file behind a hit or a piece, if it is still as it was indexed.

        A PDF's passages have the source `NAME, page N`. An attachment's file is its message's.
        """
        find = getattr(self.by_name.get(corpus), "file_of", None)
        return find(key) if find else None

    def _ask(self, ask: Callable[[Corpus], T], failed: dict[str, Unavailable]) -> Iterator[T]:
        for name, corpus in self.by_name.items():
            try:
                if name not in failed:
                    yield ask(corpus)
            except Unavailable as error:
                failed[name] = error

    def _report_failures(self, failed: dict[str, Unavailable], found: bool) -> None:
        for error in failed.values():
            if not found:
                raise error
            self._warn(str(error))


def tidy(query: str) -> str:
    return " ".join(well_formed(query[:_LONGEST_QUERY]).split())


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    first: dict[tuple[str, str], Hit] = {}
    for hit in hits:
        first.setdefault((hit.corpus, hit.key), hit)
    return list(first.values())


def _merge(query: str, rankings: list[list[Hit]]) -> list[Hit]:
    """Scores from different sources cannot be compared, so compare how much of the query each hit holds."""
    if len(rankings) == 1:
        return rankings[0]
    wanted = keywords(query)
    held = {hit: wanted & keywords(f"{hit.title} {hit.text}") for ranking in rankings for hit in ranking}
    holders = Counter(word for words in held.values() for word in words)
    merged = []
    while waiting := [ranking for ranking in rankings if ranking]:
        best = max(waiting, key=lambda ranking: sum(1 + 1 / holders[word] for word in held[ranking[0]]))
        merged.append(best.pop(0))
    return merged

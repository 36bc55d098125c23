"""Searching a built index."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tantivy import Occur, Query

from thinkact.core.errors import InputError
from thinkact.documents.pages import Hit, Page, Passage, Piece
from thinkact.documents.passages import OPENING, best_pieces, pieces_of
from thinkact.documents.readers.file import File
from thinkact.documents.search import layout
from thinkact.documents.search.layout import term
from thinkact.language.words import STOP_WORDS, identifiers, searchable, title_key, without_suffix, words

_MOST_TERMS = 200
_MOST_SAME_TITLE = 20
_MOST_HEADED = 100  # passages
_LONGEST_NAME = 7  # words
_NAME_WORD = r"[A-Z0-9À-Þ][\w'’.&-]*"
_CAPITALISED = re.compile(rf"{_NAME_WORD}(?:[,:]? (?:(?:of|the|and|in|de|a|to|for|on|&) )*{_NAME_WORD})*")
# Chosen on HotpotQA's training questions. Every search uses them, and tuned models have learned the results.
_TITLE_WEIGHT = 0.25
_MENTION_WEIGHT = 2.0
_COVERED_WEIGHT = 0.25
_LINK_WEIGHT = 1.4
_ONE_WORD = 0.6  # a capitalised word alone is often not the page of that name
_FLOOR = 0.5
_POOL = 10
# Chosen on the design half of the questions on real folders.
_CONTEXT_WEIGHT = 0.5
_EXACT_WEIGHT = 1.5
_SHORTEST_MISSPELT = 6  # letters; a shorter word is one letter from too many others


class _Stored(NamedTuple):
    key: str
    position: int
    length: int  # of its page, in passages
    title: str
    source: str
    redirect: str
    ambiguous: bool
    headings: list[str]
    text: str

    @property
    def passage(self) -> Passage:
        return Passage(self.source, self.text)


class Index:
    """The index as it was when opened; a later commit does not disturb it."""

    def __init__(self, folder: Path, name: str, *, automatic: bool = False) -> None:
        self.name, self.folder = name, folder
        self.automatic = automatic  # thinkact keeps it up to date; otherwise the user built it
        self._searcher = layout.open_index(folder).searcher()
        if not self._searcher.num_docs:
            raise InputError(f"The index {folder} was never finished. Run thinkact index again.")
        self.files = layout.manifest(self._searcher) or {}
        self._languages = sorted({name for file in self.files.values() for name in file.get("languages", ())})
        self._analyzer = layout.analyzer()
        self._stop_stems = frozenset(self._analyzer.analyze(" ".join(STOP_WORDS)))

    def titled(self, title: str) -> list[Hit]:
        key = title_key(title)
        named = self._find(term("name", key), _MOST_SAME_TITLE)
        named.sort(key=lambda found: (found.title != title, found.title.lower() != title.lower()))
        hits = [hit for found in named if (hit := self._opening(found))]
        if hits and not hits[0].ambiguous:
            return hits
        stem = title_key(without_suffix(title))
        near = _any_of([term("stem", key), term("stem", stem), term("name", stem)])
        if not self._searcher.search(near, 1, count=False).hits:
            return hits
        # The words in brackets choose between namesakes.
        relevance = self._relevance(self._stems(title), self._known(_names(title)))
        ranked = Query.boolean_query(
            [(Occur.Must, Query.const_score_query(near, 0)), (Occur.Should, relevance)]
        )
        asked = set(key.split())
        namesakes = self._find(ranked, _POOL)
        namesakes.sort(key=lambda found: -len(asked.intersection(title_key(found.title).split())))
        return hits + [replace(hit, exact=False) for found in namesakes[:5] if (hit := self._opening(found))]

    def matching(self, query: str, limit: int) -> list[Hit]:
        stems = self._stems(query)
        named = self._known(_names(query))
        pages = self._best_pages(_any_of([self._relevance(stems, named), *self._inflected(query)]), limit, ())
        # A few words name one thing, but a question often needs a second page.
        if pages and limit > 1 and query.count(" ") > 3:
            pages[1:] = self._next_hops(pages[0][0], stems, named, limit - 1) or pages[1:]
        return [self._hit(parts) for parts in pages]

    def open(self, key: str) -> Page | None:
        if not (parts := self._passages(key)):
            return None
        passages, headings = zip(*((part.passage, tuple(part.headings)) for part in parts), strict=True)
        return Page(parts[0].title, passages, ambiguous=parts[0].ambiguous, headings=headings)

    def pieces(self, query: str, limit: int) -> list[Piece]:
        stems = self._stems(query)
        parts = [self._relevance(stems, self._known(_names(query))), *self._inflected(query)]
        in_context = _any_of([term("context", stem) for stem in stems])
        exact = _any_of([term("exact", name) for name in sorted(identifiers(query))[:_MOST_TERMS]])
        parts += [Query.boost_query(in_context, _CONTEXT_WEIGHT), Query.boost_query(exact, _EXACT_WEIGHT)]
        found = [best_pieces(self._cut(each), query, 3) for each in self._find(_any_of(parts), limit)]
        # A passage's second and third pieces come some places after its first.
        places = {
            (at + 4 * later, at): piece for at, own in enumerate(found) for later, piece in enumerate(own)
        }
        return [places[place] for place in sorted(places)[:limit]]

    def correct_spelling(self, word: str) -> str | None:
        """Return a word that is a letter away from this one, if this one is in no document."""
        stems = self._analyzer.analyze(word)
        if len(word) < _SHORTEST_MISSPELT or len(stems) != 1 or self.share_containing(word):
            return None
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        near = self._find(Query.fuzzy_term_query(layout.schema(), "text", stems[0], 2), 20)
        held = sorted({each for found in near for each in words(found.text) if each[0] == word[0]})
        variants = {each: each.removesuffix("s") if not word.endswith("s") else each for each in held}
        match = process.extractOne(word, variants, scorer=OSA.distance, score_cutoff=1 + (len(word) > 9))
        return match[2] if match else None

    def share_containing(self, name: str) -> float:
        """Return the share of the passages that hold all these words, in their text, title or headings."""
        fields = ("text", "title", "context")
        each = [_any_of([term(field, stem) for field in fields]) for stem in self._stems(name)]
        wanted = _all_of(each)
        if self._languages:
            forms = [layout.forms(word, self._languages) for word in words(name)]
            inflected = [_any_of([term("forms", form) for form in own]) for own in forms]
            wanted = _any_of([wanted, _all_of(inflected)])
        return int(getattr(self._searcher.search(wanted, 1), "count", 0)) / self._searcher.num_docs

    def left_out(self) -> list[str]:
        """Return a sentence for each file, or part of one, that could not be read, saying why."""
        return [reason for _, file in sorted(self.files.items()) for reason in file["warnings"]]

    def file_of(self, key: str) -> Path | None:
        """Return the file that gave the page with this key, if it is still as it was then."""
        for name, file in self.files.items():
            if str(file["number"]) == key.partition(":")[0] and file["pages"]:
                is_same = layout.stamp(File(Path(name), ""))[:3] == file["stamp"][:3]
                return Path(name) if is_same else None
        return None

    def tables_of(self, number: int) -> bytes:
        """Return the tables that were found in a document, as JSON, or nothing if it has none."""
        key = layout.tables_key(number)
        hits = self._searcher.doc_freq("file", key) and self._searcher.search(term("file", key), 1).hits
        return bytes(self._searcher.doc(hits[0][1])["stored"][0]) if hits else b""

    def pieces_in(self, key: str) -> Iterator[tuple[int, Piece]]:
        """Yield each piece of a page, with the position of its passage."""
        for part in self._passages(key):
            yield from ((part.position, piece) for piece in self._cut(part) if piece.text)

    def pieces_at(self, key: str, *positions: int) -> list[Piece]:
        places = _any_of([term("place", f"{key}:{position}") for position in positions])
        return [piece for found in sorted(self._find(places, len(positions))) for piece in self._cut(found)]

    def headed(self, heading: str) -> list[Piece]:
        """Return the first piece of each section with this heading, give or take case and punctuation."""
        key, first = title_key(heading), dict[tuple[str, str], Piece]()
        in_headings = _all_of([term("context", stem) for stem in self._stems(heading)])
        for found in sorted(self._find(in_headings, _MOST_HEADED)):
            if name := next((name for name in found.headings if title_key(name) == key), None):
                first.setdefault((found.key, name), self._cut(found)[0])
        return list(first.values())

    def passages_with(self, text: str, files: Sequence[int], limit: int) -> list[tuple[str, Passage]]:
        """Return the passages and titles of these files that may hold the text, each with its page's key."""
        stems = dict.fromkeys(self._analyzer.analyze(searchable(text)))
        chosen = Query.term_set_query(layout.schema(), "file", list(map(str, files)))
        fields = (_all_of([chosen, *(term(field, stem) for stem in stems)]) for field in ("text", "title"))
        passages = []
        for found in sorted(self._find(_any_of(list(fields)), limit)):
            # A title that stands in for a missing one is the file's name, which is not in its text.
            if not found.position and f"{found.title}." not in found.source:
                passages.append((found.key, Passage(found.source, found.title)))
            if found.text != found.title:
                passages.append((found.key, found.passage))
        return passages

    def _passages(self, key: str) -> list[_Stored]:
        some = self._find(term("page", key), 1)
        return sorted(self._find(term("page", key), some[0].length)) if some and some[0].length > 1 else some

    def _cut(self, found: _Stored) -> list[Piece]:
        pieces = pieces_of(found.passage, found.title, found.headings, self.name, found.key)
        return [replace(piece, position=found.position) for piece in pieces]

    def _stems(self, query: str) -> list[str]:
        stems = list(dict.fromkeys(self._analyzer.analyze(searchable(query))))
        return ([stem for stem in stems if stem not in self._stop_stems] or stems)[:_MOST_TERMS]

    def _inflected(self, query: str) -> list[Query]:
        """For each word, the passages that hold it only in another form of their language."""
        parts = []
        for word in list(dict.fromkeys(words(query)))[:_MOST_TERMS] if self._languages else ():
            forms = [term("forms", form) for form in layout.forms(word, self._languages)]
            if forms and word not in STOP_WORDS:
                found = [(Occur.MustNot, term("text", stem)) for stem in self._stems(word)]
                parts.append(Query.boolean_query([(Occur.Must, Query.disjunction_max_query(forms)), *found]))
        return parts

    def _known(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if self._searcher.doc_freq("about", name)]

    def _relevance(self, stems: list[str], named: list[str]) -> Query:
        in_title = Query.boost_query(_any_of([term("title", stem) for stem in stems]), _TITLE_WEIGHT)
        mentions = [Query.boost_query(term("about", name), _MENTION_WEIGHT) for name in named]
        return _any_of([*(part for stem in stems for part in self._in_text(stem)), in_title, *mentions])

    def _next_hops(
        self, best: _Stored, stems: list[str], named: list[str], limit: int
    ) -> list[list[_Stored]]:
        """Rank by the pages that the best one or the query names, and by what the best one leaves open."""
        own = title_key(without_suffix(best.title))
        named = [name for name in named if name not in own]
        phrases = _CAPITALISED.findall(best.text)
        linked = self._known(name for phrase in phrases for name in _names(phrase) if name not in own)
        if not named and not linked:
            return []
        covered = set(self._analyzer.analyze(searchable(f"{best.title} {best.text}")))
        link = _LINK_WEIGHT * math.log(self._searcher.num_docs)  # on the scale of a rare word's score
        parts = [
            *(
                Query.boost_query(part, _COVERED_WEIGHT) if stem in covered else part
                for stem in stems
                for part in self._in_text(stem)
            ),
            *(Query.boost_query(term("about", name), _MENTION_WEIGHT) for name in named),
            *(
                Query.const_score_query(term("about", n), link if " " in n else link * _ONE_WORD)
                for n in linked
            ),
        ]
        return self._best_pages(_any_of(parts), limit, [best.key])

    def _best_pages(self, relevance: Query, limit: int, besides: Sequence[str]) -> list[list[_Stored]]:
        """Each with its matching passages, best first."""
        pages: dict[str, list[_Stored]] = {}
        while True:
            # A long document can fill every place by itself.
            seen = [(Occur.MustNot, term("page", key)) for key in (*besides, *pages)]
            wanted = Query.boolean_query([(Occur.Must, relevance), *seen]) if seen else relevance
            batch = self._find(wanted, limit + 1)
            for found in batch:
                pages.setdefault(found.key, []).append(found)
            if len(batch) <= limit or len(pages) >= limit:
                return list(pages.values())[:limit]

    def _in_text(self, stem: str) -> list[Query]:
        """BM25+: a match is worth a floor, or long passages could never beat a table's short rows."""
        frequency = self._searcher.doc_freq("text", stem)
        if not frequency:
            return []
        rarity = math.log(1 + (self._searcher.num_docs - frequency + 0.5) / (frequency + 0.5))
        match = term("text", stem)
        return [match, Query.const_score_query(match, _FLOOR * max(rarity, 0))]

    def _opening(self, first: _Stored) -> Hit | None:
        for _ in range(3):  # redirects may lead to redirects, or in a circle
            if not first.redirect:
                parts = self._find(term("page", first.key), OPENING) if first.length > 1 else []
                return self._hit([first, *sorted(part for part in parts if part.position)], exact=True)
            target = first.redirect
            named = self._find(term("name", title_key(target)), _MOST_SAME_TITLE)
            if not named:
                return None
            first = min(named, key=lambda found: (found.title != target, bool(found.redirect)))
        return None

    def _hit(self, parts: list[_Stored], exact: bool = False) -> Hit:
        first = parts[0]
        passages = tuple(part.passage for part in parts)
        return Hit(first.title, passages, self.name, first.key, exact, first.ambiguous)

    def _find(self, query: Query, limit: int) -> list[_Stored]:
        found = []
        for _, address in self._searcher.search(query, limit, count=False).hits:
            head, _, text = self._searcher.doc(address)["stored"][0].decode().partition("\n")
            found.append(_Stored._make((*json.loads(head), text)))
        return found


def _names(query: str) -> list[str]:
    """Keys of the runs of words that could be a title: those that start and end with a capital or digit."""
    words = query.split()[:_MOST_TERMS]
    keys = [title_key(word.removesuffix("'s")) for word in words]
    ends = [at for at, word in enumerate(words) if not word.islower()]
    names = (
        " ".join(keys[first : last + 1])
        for place, first in enumerate(ends)
        for last in ends[place : place + _LONGEST_NAME]
        if last - first < _LONGEST_NAME
    )
    return [name for name in dict.fromkeys(names) if name not in STOP_WORDS]


def _any_of(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _all_of(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])

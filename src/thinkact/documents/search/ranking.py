"""Search by meaning: words and vectors each propose pieces, and a reranker reads the best of them."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from thinkact.documents import passages
from thinkact.documents.pages import Hit, Passage, Piece
from thinkact.documents.search.index import Index
from thinkact.documents.search.models import ENGLISH, MULTILINGUAL, SearchModels
from thinkact.documents.search.proposals import Proposals
from thinkact.documents.search.shelves import Shelves, tidy
from thinkact.documents.search.vectors import Vectors
from thinkact.language.identifiers import identifiers
from thinkact.language.tongue import script_of, tongue_of
from thinkact.language.words import STOP_WORDS, keywords, title_key, without_suffix, words

Scored = tuple[Piece, float]  # the score is on the reranker's scale of log-odds

# Chosen on the design half of the questions on real folders.
_PROPOSED = 30  # by each source, for each wording
_POOL = 20  # read by the reranker
_UNRELATED = -9.0  # a piece that shares no word with the query must score more
_CLOSE_BEHIND = 5.0  # and be this close to the best
_EXACT_WEIGHT = 24.0  # for holding an identifier that is the whole query
_TITLE_WEIGHT = 6.0  # for the opening of the page that the query names
_FOREIGN_WEIGHT = 4.0  # against a piece in another script than the question
_RERANKED_WORDS = 60  # of a query


class Ranker:
    def __init__(self, shelves: Shelves, vectors: Sequence[Vectors], models: SearchModels) -> None:
        self.shelves, self._vectors, self._models = shelves, vectors, models
        self._indexes = [shelf for shelf in shelves.by_name.values() if isinstance(shelf, Index)]

    def load_models(self, question: str) -> None:
        """Those that this question is likely to need, so that no download falls into a call's time limit."""
        embedders = {vectors.model for vectors in self._vectors}
        english = tongue_of(question) == "english" and MULTILINGUAL.embedder not in embedders
        for name in (*embedders, (ENGLISH if english else MULTILINGUAL).reranker):
            self._models.get(name)

    def pieces(self, query: str, question: str = "", besides: Collection[str] = ()) -> list[Scored]:
        """The best for the query and for the question behind it, less those with a digest in `besides`."""
        query, question = tidy(query), tidy(question)
        wordings = [self._respelt(text) for text in dict.fromkeys((query, question)) if words(text)]
        titled = self.shelves.titled(query)
        opening = self._pieces_of(titled)[:2] if titled and not titled.ambiguous else []
        proposals = Proposals()
        for wording in wordings:
            # A source that is asked over the network gets only the query.
            asks_all = wording == wordings[0]
            proposals.by_words(self.shelves.pieces(wording, _PROPOSED) if asks_all else self._local(wording))
            proposals.by_meaning(self._nearest(wording))
        pool = [piece for piece in _distinct([*opening, *proposals.fused()]) if piece.digest not in besides]
        return self._scored(pool[:_POOL], wordings, proposals, opening[:1])

    def pages(self, query: str, limit: int) -> list[Hit]:
        """Pages with this title, then the others by their best piece."""
        query = tidy(query)
        by_words = self.shelves.search(query, limit)
        if not query or limit < 1:
            return []
        stem = title_key(without_suffix(query))
        titled = [hit for hit in by_words if hit.exact or title_key(without_suffix(hit.title)) == stem]
        wanting = words(query) and len(titled) < limit
        ranked = self._best_pages(self._respelt(query), by_words, limit) if wanting else []
        hits: dict[tuple[str, str], Hit] = {(hit.shelf, hit.key): replace(hit, score=1.0) for hit in titled}
        score = 1.0
        for hit in _with_named_pages(ranked, by_words, query):
            if (hit.shelf, hit.key) not in hits:
                score = min(score, hit.score or score / 2)
                hits[hit.shelf, hit.key] = replace(hit, score=score)
        return list(hits.values())[:limit]

    def share_holding(self, name: str) -> float | None:
        """The share of the passages that mention a name. None if a source cannot say."""
        if len(self._indexes) < len(self.shelves.by_name):
            return None
        return max(index.holders(name) for index in self._indexes)

    def is_unknown(self, name: str) -> bool:
        """Whether no document has any word of this name, in any spelling close to it."""
        return all(self.share_holding(word) == 0 and not self._spelling(word) for word in words(name))

    def opening(self, piece: Piece) -> str:
        """The start of its page, if that is at hand."""
        shelf = self.shelves.by_name[piece.shelf]
        return "".join(p.text for p in shelf.pieces_at(piece.key, 0)[:1]) if isinstance(shelf, Index) else ""

    def _spelling(self, word: str) -> str | None:
        return next(filter(None, (index.respelt(word) for index in self._indexes)), None)

    def _local(self, query: str, limit: int = 0) -> list[list[Piece]]:
        return [index.pieces(query, max(limit, _PROPOSED)) for index in self._indexes]

    def _best_pages(self, query: str, by_words: list[Hit], limit: int) -> list[Hit]:
        proposals = Proposals()
        proposals.by_words(self._local(query, limit))
        proposals.by_meaning(self._nearest(query, limit))
        proposed, room = proposals.fused(), max(_POOL, 2 * limit)
        leads = [lead for hit in by_words for lead in passages.best_pieces(self._pieces_of(hit), query, 1)]
        pool = _distinct([*proposed[: room // 2], *leads, *proposed])[:room]
        found: dict[tuple[str, str], Hit] = {}
        for piece, score in self._scored(pool, [query], proposals, []):
            hit = Hit(piece.title, (), piece.shelf, piece.key, score=1 / (1 + math.exp(-score / 5)))
            hit = found.get((piece.shelf, piece.key), hit)
            passage = Passage(piece.source, piece.lead + piece.text)
            found[piece.shelf, piece.key] = replace(hit, passages=(*hit.passages, passage))
        for hit in by_words:
            if same := found.get((hit.shelf, hit.key)):
                found[hit.shelf, hit.key] = replace(same, ambiguous=hit.ambiguous, snippet=hit.snippet)
        return list(found.values())

    def _nearest(self, query: str, limit: int = 0) -> list[list[tuple[Piece, float]]]:
        english = tongue_of(query) == "english"
        return [
            vectors.nearest(query, encoder, max(limit, _PROPOSED))
            for vectors in self._vectors
            if (english or vectors.model != ENGLISH.embedder) and (encoder := self._models.get(vectors.model))
        ]

    def _respelt(self, query: str) -> str:
        """The query, and then the documents' spelling of its misspelt words."""
        unknown = [word for word in dict.fromkeys(words(query)) if word.isalpha() and word not in STOP_WORDS]
        unknown = [word for word in unknown[:_RERANKED_WORDS] if self.share_holding(word) == 0]
        return " ".join([query, *filter(None, map(self._spelling, unknown))])

    def _pieces_of(self, hit: Hit) -> list[Piece]:
        if (index := self.shelves.by_name[hit.shelf]) in self._indexes and hit.exact:
            return index.pieces_at(hit.key, 0) if isinstance(index, Index) else []
        return [
            p
            for part in hit.passages[:1]
            for p in passages.pieces_of(part, hit.title, (), hit.shelf, hit.key)
        ]

    def _scored(
        self, pool: list[Piece], wordings: list[str], proposals: Proposals, named: list[Piece]
    ) -> list[Scored]:
        if not pool or not wordings:
            return [(piece, 0.0) for piece in pool]
        texts = [piece.in_context for piece in pool]
        asked, exact = keywords(" ".join(wordings)), _telling_identifiers(wordings[0])
        terms = sum(word.lower() not in STOP_WORDS for word in wordings[0].split())
        exact_weight = _EXACT_WEIGHT / (1 + terms if terms > 1 else 1)
        scored, by_meaning_alone = [], set()
        for place, (piece, text, read) in enumerate(
            zip(pool, texts, self.read(wordings, texts), strict=True)
        ):
            held, shares_a_word = len(exact and exact & identifiers(text)), bool(asked & keywords(text))
            # A source with a search of its own knows redirects and spellings that the text does not show.
            vouched_for = piece in named or self.shelves.by_name[piece.shelf] not in self._indexes
            if not (shares_a_word or held or vouched_for):
                by_meaning_alone.add(piece)
            if read > _UNRELATED or piece in proposals.related or piece not in by_meaning_alone:
                score = read + proposals.prior(piece, place) + exact_weight * held
                score += _TITLE_WEIGHT * (piece in named) - _FOREIGN_WEIGHT * _is_foreign(piece, wordings[-1])
                scored.append((piece, score))
        scored.sort(key=lambda pair: -pair[1])
        return [(p, s) for p, s in scored if p not in by_meaning_alone or s > scored[0][1] - _CLOSE_BEHIND]

    def read(self, wordings: list[str], texts: list[str]) -> list[float]:
        """The reranker's log-odds for each text, leaning to the wording that it suits best."""
        english = tongue_of(" ".join(texts[:8])) == "english" and tongue_of(wordings[-1]) == "english"
        reranker = self._models.get((ENGLISH if english else MULTILINGUAL).reranker)
        if not reranker:
            return [0.0] * len(texts)
        each = [reranker.scores(" ".join(wording.split()[:_RERANKED_WORDS]), texts) for wording in wordings]
        return [(max(scores) + sum(scores) / len(scores)) / 2 for scores in zip(*each, strict=True)]


def _is_foreign(piece: Piece, question: str) -> bool:
    """Of two translations, the one that the asker can read should come first."""
    return not (question.isascii() and piece.text.isascii()) and script_of(question) != script_of(piece.text)


def _telling_identifiers(query: str) -> set[str]:
    """In a sentence, a small number or a year is more often the asker's own than one to look for."""
    found = identifiers(query)
    if len(query.split()) <= 3:
        return found
    return {name for name in found if len(name) > 1 and not (name.isdigit() and int(name) < 2100)}


def _distinct(pieces: Iterable[Piece]) -> list[Piece]:
    first: dict[tuple[str, str, str], Piece] = {}
    for piece in pieces:
        first.setdefault((piece.shelf, piece.key, piece.text), piece)
    return list(first.values())


def _with_named_pages(ranked: list[Hit], by_words: list[Hit], query: str) -> list[Hit]:
    """A question's second page is often named by it or by the best page, and answers nothing by itself."""
    if not ranked or not by_words or query.count(" ") <= 3:
        return ranked
    naming = f" {title_key(f'{query} {ranked[0].text} {by_words[0].text}')} "
    named = [hit for hit in by_words if f" {title_key(without_suffix(hit.title))} " in naming]
    read = {(hit.shelf, hit.key): hit for hit in ranked}
    return [ranked[0], *(read.get((hit.shelf, hit.key), hit) for hit in [*named, by_words[0]]), *ranked]

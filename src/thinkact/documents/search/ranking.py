"""Search by meaning: words and vectors each propose pieces, and a reranker reads the best of them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from thinkact.documents import passages
from thinkact.documents.pages import Hit, Passage, Piece
from thinkact.documents.search.corpora import Corpora, tidy
from thinkact.documents.search.index import Index
from thinkact.documents.search.models import ENGLISH, ENTAILMENT, MULTILINGUAL, SearchModels
from thinkact.documents.search.vectors import Vectors
from thinkact.language.detection import guess_language, guess_script
from thinkact.language.words import STOP_WORDS, identifiers, keywords, title_key, without_suffix, words

Scored = tuple[Piece, float]  # the score is on the reranker's scale of log-odds

# Chosen on the design half of the questions on real folders. Weights are in the reranker's log-odds.
_CANDIDATES = 30  # by each source, for each phrasing
_POOL = 20  # read by the reranker
_WIDE_POOL = 60  # an asker's words are often not the documents', and then both searches rank the answer low
_MOST_HEADED = 5  # sections whose heading is the query
_UNRELATED = -9.0  # a piece that shares no word with the query must score more
_CLOSE_BEHIND = 5.0  # and be this close to the best
_EXACT_WEIGHT = 24.0  # for holding an identifier that is the whole query
_TITLE_WEIGHT = 6.0  # for the opening of the page or section that the query names
_FOREIGN_WEIGHT = 4.0  # against a piece in another script than the question
_RERANKED_WORDS = 60  # of a query
_DAMPING = 10
_LEAST_COSINE = 0.2
_RELATED_COSINE = 0.35
_CLEAR_LEAD = 0.15  # one word is far from any passage, but nonsense is about as far from all
_PLACE_WEIGHT = 1.0
_COSINE_WEIGHT = 10.0
_PAGE_WEIGHT = 2.0


class Candidates:
    """The pieces that the searches by words and by vectors found, for the reranker to read."""

    def __init__(self) -> None:
        # By reciprocal rank, since the scores of different searches cannot be compared.
        self._scores: defaultdict[Piece, float] = defaultdict(float)
        self._pages: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._similarity: defaultdict[Piece, float] = defaultdict(float)
        self.related: set[Piece] = set()  # by their vectors, whatever the reranker makes of them

    def by_words(self, rankings: Iterable[Sequence[Piece]]) -> None:
        for ranking in rankings:
            for place, piece in enumerate(ranking):
                self._scores[piece] += 1 / (_DAMPING + place)
                self._pages[piece.corpus, piece.key] += 1 / (_DAMPING / 2 + place)

    def by_meaning(self, rankings: Iterable[Sequence[tuple[Piece, float]]]) -> None:
        """Add the rankings of vector searches, in which each piece comes with its cosine."""
        for ranking in rankings:
            near = [piece for piece, cosine in ranking if cosine > _LEAST_COSINE]
            self.by_words([near])
            self.related.update(piece for piece, cosine in ranking if cosine > _RELATED_COSINE)
            if len(ranking) > 1 and ranking[0][1] - ranking[1][1] > _CLEAR_LEAD:
                self.related.update(near[:1])
            for piece, cosine in ranking:
                self._similarity[piece] = max(self._similarity[piece], cosine - ranking[-1][1])

    def fused(self) -> list[Piece]:
        return sorted(self._scores, key=lambda piece: -self._scores[piece])

    def prior(self, piece: Piece, place: int) -> float:
        """Return a piece's score before reranking. It decides where the reranker finds little in any."""
        page = self._pages[piece.corpus, piece.key] / (max(self._pages.values()) or 1)
        return (
            _PLACE_WEIGHT * 5 / (5 + place) + _COSINE_WEIGHT * self._similarity[piece] + _PAGE_WEIGHT * page
        )


class Ranker:
    def __init__(self, corpora: Corpora, vectors: Sequence[Vectors], models: SearchModels) -> None:
        self.corpora, self._vectors, self._models = corpora, vectors, models
        self._indexes = [corpus for corpus in corpora.by_name.values() if isinstance(corpus, Index)]

    def load_models(self, question: str) -> None:
        """Load the models that this question may need, so that no download uses up a call's time limit."""
        embedders = {vectors.model for vectors in self._vectors}
        english = guess_language(question) == "english" and MULTILINGUAL.embedder not in embedders
        for name in (*embedders, (ENGLISH if english else MULTILINGUAL).reranker, ENTAILMENT):
            self._models.get(name)

    def pieces(
        self, query: str, question: str = "", besides: Collection[str] = (), *, wide: bool = False
    ) -> list[Scored]:
        """Rank pieces for the query and the question behind it, except those with a digest in `besides`."""
        query, question = tidy(query), tidy(question)
        phrasings = [self._with_corrections(text) for text in dict.fromkeys((query, question)) if words(text)]
        titled = self.corpora.titled(query)
        opening = self._pieces_of(titled)[:2] if titled and not titled.ambiguous else []
        headed = self._headed(query)
        candidates = Candidates()
        for phrasing in phrasings:
            # A source that is asked over the network gets only the query.
            asks_all = phrasing == phrasings[0]
            candidates.by_words(
                self.corpora.pieces(phrasing, _CANDIDATES) if asks_all else self._local(phrasing)
            )
            candidates.by_meaning(self._nearest(phrasing))
        pool = [
            one for one in _distinct([*opening, *headed, *candidates.fused()]) if one.digest not in besides
        ]
        return self._scored(
            pool[: _WIDE_POOL if wide else _POOL], phrasings, candidates, [*opening[:1], *headed]
        )

    def pages(self, query: str, limit: int) -> list[Hit]:
        """Return pages with this title, then the others by their best piece."""
        query = tidy(query)
        by_words = self.corpora.search(query, limit)
        if not query or limit < 1:
            return []
        stem = title_key(without_suffix(query))
        titled = [hit for hit in by_words if hit.exact or title_key(without_suffix(hit.title)) == stem]
        wanting = words(query) and len(titled) < limit
        ranked = self._best_pages(self._with_corrections(query), by_words, limit) if wanting else []
        hits: dict[tuple[str, str], Hit] = {(hit.corpus, hit.key): replace(hit, score=1.0) for hit in titled}
        score = 1.0
        for hit in _with_named_pages(ranked, by_words, query):
            if (hit.corpus, hit.key) not in hits:
                score = min(score, hit.score or score / 2)
                hits[hit.corpus, hit.key] = replace(hit, score=score)
        return list(hits.values())[:limit]

    def share_containing(self, name: str) -> float | None:
        """Return the share of the passages that mention a name, or None if a corpus cannot say."""
        if len(self._indexes) < len(self.corpora.by_name):
            return None
        return max(index.share_containing(name) for index in self._indexes)

    def is_unknown(self, name: str) -> bool:
        """Return whether no document has any word of this name, in any spelling close to it."""
        return all(self.share_containing(word) == 0 and not self._spelling(word) for word in words(name))

    def opening(self, piece: Piece) -> str:
        """Return the start of the piece's page, if an index holds it."""
        corpus = self.corpora.by_name[piece.corpus]
        return (
            "".join(p.text for p in corpus.pieces_at(piece.key, 0)[:1]) if isinstance(corpus, Index) else ""
        )

    def _headed(self, query: str) -> list[Piece]:
        return [piece for index in self._indexes for piece in index.headed(query)][:_MOST_HEADED]

    def _spelling(self, word: str) -> str | None:
        return next(filter(None, (index.correct_spelling(word) for index in self._indexes)), None)

    def _local(self, query: str, limit: int = 0) -> list[list[Piece]]:
        return [index.pieces(query, max(limit, _CANDIDATES)) for index in self._indexes]

    def _best_pages(self, query: str, by_words: list[Hit], limit: int) -> list[Hit]:
        candidates = Candidates()
        candidates.by_words(self._local(query, limit))
        candidates.by_meaning(self._nearest(query, limit))
        fused, room = candidates.fused(), max(_POOL, 2 * limit)
        leads = [lead for hit in by_words for lead in passages.best_pieces(self._pieces_of(hit), query, 1)]
        headed = self._headed(query)
        pool = _distinct([*headed, *fused[: room // 2], *leads, *fused])[:room]
        found: dict[tuple[str, str], Hit] = {}
        for piece, score in self._scored(pool, [query], candidates, headed):
            hit = Hit(piece.title, (), piece.corpus, piece.key, score=1 / (1 + math.exp(-score / 5)))
            hit = found.get((piece.corpus, piece.key), hit)
            passage = Passage(piece.source, piece.lead + piece.text)
            found[piece.corpus, piece.key] = replace(hit, passages=(*hit.passages, passage))
        for hit in by_words:
            if same := found.get((hit.corpus, hit.key)):
                found[hit.corpus, hit.key] = replace(same, ambiguous=hit.ambiguous, snippet=hit.snippet)
        return list(found.values())

    def _nearest(self, query: str, limit: int = 0) -> list[list[tuple[Piece, float]]]:
        english = guess_language(query) == "english"
        return [
            vectors.nearest(query, encoder, max(limit, _CANDIDATES))
            for vectors in self._vectors
            if (english or vectors.model != ENGLISH.embedder) and (encoder := self._models.get(vectors.model))
        ]

    def _with_corrections(self, query: str) -> str:
        """The query, and then the documents' spelling of its misspelt words."""
        unknown = [word for word in dict.fromkeys(words(query)) if word.isalpha() and word not in STOP_WORDS]
        unknown = [word for word in unknown[:_RERANKED_WORDS] if self.share_containing(word) == 0]
        return " ".join([query, *filter(None, map(self._spelling, unknown))])

    def _pieces_of(self, hit: Hit) -> list[Piece]:
        if isinstance(index := self.corpora.by_name[hit.corpus], Index) and hit.exact:
            return index.pieces_at(hit.key, 0)
        return passages.pieces_of(hit.passages[0], hit.title, (), hit.corpus, hit.key) if hit.passages else []

    def _scored(
        self, pool: list[Piece], phrasings: list[str], candidates: Candidates, named: list[Piece]
    ) -> list[Scored]:
        if not pool or not phrasings:
            return [(piece, 0.0) for piece in pool]
        texts = [piece.in_context for piece in pool]
        asked, exact = keywords(" ".join(phrasings)), _distinctive_identifiers(phrasings[0])
        terms = sum(word.lower() not in STOP_WORDS for word in phrasings[0].split())
        exact_weight = _EXACT_WEIGHT / (1 + terms if terms > 1 else 1)
        scored, by_meaning_alone = [], set()
        odds = self.rerank(phrasings, texts)
        for place, (piece, text, read) in enumerate(zip(pool, texts, odds, strict=True)):
            held, shares_a_word = len(exact and exact & identifiers(text)), bool(asked & keywords(text))
            # A source with a search of its own knows redirects and spellings that the text does not show.
            matched_otherwise = piece in named or self.corpora.by_name[piece.corpus] not in self._indexes
            if not (shares_a_word or held or matched_otherwise):
                by_meaning_alone.add(piece)
            if read > _UNRELATED or piece in candidates.related or piece not in by_meaning_alone:
                score = read + candidates.prior(piece, place) + exact_weight * held
                score += _TITLE_WEIGHT * (piece in named) - _FOREIGN_WEIGHT * _is_foreign(
                    piece, phrasings[-1]
                )
                scored.append((piece, score))
        scored.sort(key=lambda pair: -pair[1])
        return [(p, s) for p, s in scored if p not in by_meaning_alone or s > scored[0][1] - _CLOSE_BEHIND]

    def rerank(self, phrasings: list[str], texts: list[str]) -> list[float]:
        """Return the reranker's log-odds for each text, leaning to the phrasing that it suits best."""
        english = (
            guess_language(" ".join(texts[:8])) == "english" and guess_language(phrasings[-1]) == "english"
        )
        reranker = self._models.get((ENGLISH if english else MULTILINGUAL).reranker)
        if not reranker:
            return [0.0] * len(texts)
        each = [
            reranker.scores(" ".join(phrasing.split()[:_RERANKED_WORDS]), texts) for phrasing in phrasings
        ]
        return [(max(scores) + sum(scores) / len(scores)) / 2 for scores in zip(*each, strict=True)]


def _is_foreign(piece: Piece, question: str) -> bool:
    """Of two translations, the one that the asker can read should come first."""
    return not (question.isascii() and piece.text.isascii()) and guess_script(question) != guess_script(
        piece.text
    )


def _distinctive_identifiers(query: str) -> set[str]:
    """In a sentence, a small number or a year is more often the asker's own than one to look for."""
    found = identifiers(query)
    if len(query.split()) <= 3:
        return found
    return {name for name in found if len(name) > 1 and not (name.isdigit() and int(name) < 2100)}


def _distinct(pieces: Iterable[Piece]) -> list[Piece]:
    first: dict[tuple[str, str, str], Piece] = {}
    for piece in pieces:
        first.setdefault((piece.corpus, piece.key, piece.text), piece)
    return list(first.values())


def _with_named_pages(ranked: list[Hit], by_words: list[Hit], query: str) -> list[Hit]:
    """A question's second page is often named by it or by the best page, and answers nothing by itself."""
    if not ranked or not by_words or query.count(" ") <= 3:
        return ranked
    naming = f" {title_key(f'{query} {ranked[0].text} {by_words[0].text}')} "
    named = [hit for hit in by_words if f" {title_key(without_suffix(hit.title))} " in naming]
    read = {(hit.corpus, hit.key): hit for hit in ranked}
    return [ranked[0], *(read.get((hit.corpus, hit.key), hit) for hit in [*named, by_words[0]]), *ranked]

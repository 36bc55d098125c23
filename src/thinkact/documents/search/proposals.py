"""What the quick searches, by words and by vectors, put forward for the reranker to read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from thinkact.documents.pages import Piece

# Chosen on the design half of the questions on real folders. Weights are in the reranker's log-odds.
_DAMPING = 10
_LEAST_COSINE = 0.2
_RELATED_COSINE = 0.35
_CLEAR_LEAD = 0.15  # one word is far from any passage, but nonsense is about as far from all
_PLACE_WEIGHT = 1.0
_COSINE_WEIGHT = 10.0
_PAGE_WEIGHT = 2.0


class Proposals:
    def __init__(self) -> None:
        # By reciprocal rank, since the scores of different searches cannot be compared.
        self._merits: defaultdict[Piece, float] = defaultdict(float)
        self._pages: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._nearness: defaultdict[Piece, float] = defaultdict(float)
        self.related: set[Piece] = set()  # by their vectors, whatever the reranker makes of them

    def by_words(self, rankings: Iterable[Sequence[Piece]]) -> None:
        for ranking in rankings:
            for place, piece in enumerate(ranking):
                self._merits[piece] += 1 / (_DAMPING + place)
                self._pages[piece.shelf, piece.key] += 1 / (_DAMPING / 2 + place)

    def by_meaning(self, rankings: Iterable[Sequence[tuple[Piece, float]]]) -> None:
        """Each piece comes with its cosine."""
        for ranking in rankings:
            near = [piece for piece, cosine in ranking if cosine > _LEAST_COSINE]
            self.by_words([near])
            self.related.update(piece for piece, cosine in ranking if cosine > _RELATED_COSINE)
            if len(ranking) > 1 and ranking[0][1] - ranking[1][1] > _CLEAR_LEAD:
                self.related.update(near[:1])
            for piece, cosine in ranking:
                self._nearness[piece] = max(self._nearness[piece], cosine - ranking[-1][1])

    def fused(self) -> list[Piece]:
        return sorted(self._merits, key=lambda piece: -self._merits[piece])

    def prior(self, piece: Piece, place: int) -> float:
        """What speaks for it before it is read. It decides where the reranker finds little in any."""
        page = self._pages[piece.shelf, piece.key] / (max(self._pages.values()) or 1)
        return _PLACE_WEIGHT * 5 / (5 + place) + _COSINE_WEIGHT * self._nearness[piece] + _PAGE_WEIGHT * page

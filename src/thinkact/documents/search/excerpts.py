"""Which sentences of the best pieces a search shows, and how they are written."""

import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from thinkact.documents.pages import Piece
from thinkact.language.sentences import Span, spans
from thinkact.language.words import keywords, weight_of_character

# Chosen on the design half of the questions on real folders. Scores are in the reranker's log-odds.
_ROOM = 2000  # characters
_MOST_PIECES = 8
_FAR_BEHIND = 8.0
_NEIGHBOUR_BEHIND = 2.0  # a sentence beside a good one may be what that refers to
_SHORT = 200  # characters; such a piece is shown whole or not at all
_LONGEST_LABEL = 160
_ROW = re.compile(r"(?m)^[^\n:]+: [^\n]*; [^\n:]+: ")  # its cells say nothing apart


@dataclass
class Excerpt:
    piece: Piece
    sentences: list[Span]
    kept: set[int] = field(default_factory=set)

    @property
    def runs(self) -> list[str]:
        """Return the runs of kept sentences, each word for word as in the piece."""
        groups = groupby(range(len(self.sentences)), self.kept.__contains__)
        ends = [list(numbers) for is_kept, numbers in groups if is_kept]
        return [self.piece.text[self.sentences[run[0]][0] : self.sentences[run[-1]][1]] for run in ends]

    @property
    def text(self) -> str:
        before, after = 0 not in self.kept, len(self.sentences) - 1 not in self.kept
        return ("… " if before else "") + " … ".join(self.runs) + (" …" if after else "")

    def sentence(self, number: int) -> Piece:
        return replace(self.piece, text=self.piece.text[slice(*self.sentences[number])])

    def digest(self, number: int) -> str:
        return hashlib.blake2b(f"{self.piece.digest} {number}".encode(), digest_size=6).hexdigest()

    def seen_with(self, earlier: Collection[str]) -> list[str]:
        """Return what a run must remember, so as not to be shown it again."""
        rest = (self.digest(number) for number in range(len(self.sentences)) if number not in self.kept)
        return (
            [self.piece.digest]
            if all(one in earlier for one in rest)
            else [*map(self.digest, sorted(self.kept))]
        )


def excerpts(
    ranked: Sequence[tuple[Piece, float]], read: Callable[[list[str]], list[float]], seen: Collection[str]
) -> list[Excerpt]:
    """Return the best piece whole, then the sentences that `read` scores highest, as far as they fit."""
    near: dict[str, tuple[Excerpt, float]] = {}
    for piece, score in ranked[:_MOST_PIECES]:
        if score > ranked[0][1] - _FAR_BEHIND:  # a copy of a passage adds nothing
            near.setdefault(piece.text, (Excerpt(piece, _sentences(piece.text)), score))
    found = [excerpt for excerpt, _ in near.values()]
    candidates = [
        (score - behind, excerpt, number)
        for excerpt, score in near.values()
        for number, behind in enumerate(_behind_the_best(excerpt, read, whole=excerpt is found[0]))
        if excerpt.digest(number) not in seen and score - behind > ranked[0][1] - _FAR_BEHIND
    ]
    for _, excerpt, number in sorted(candidates, key=lambda candidate: -candidate[0]):
        excerpt.kept.add(number)
        text = written([each for each in found if each.kept])
        if len(text) * weight_of_character(text) > _ROOM and excerpt is not found[0]:
            excerpt.kept.remove(number)
    return [excerpt for excerpt in found if excerpt.kept]


def _sentences(text: str) -> list[Span]:
    if len(text) <= _SHORT:
        return [(0, len(text))]
    return [line.span() for line in re.finditer(r".+", text)] if _ROW.search(text) else list(spans(text))


def _behind_the_best(excerpt: Excerpt, read: Callable[[list[str]], list[float]], whole: bool) -> list[float]:
    numbers = range(len(excerpt.sentences))
    if whole or len(numbers) < 2:
        return [0.0] * len(numbers)
    scores = read([excerpt.sentence(number).in_context for number in numbers])
    helped = (max(scores[n], max(scores[max(n - 1, 0) : n + 2]) - _NEIGHBOUR_BEHIND) for n in numbers)
    return [max(scores) - score for score in helped]


def written(shown: Sequence[Excerpt]) -> str:
    """Write the excerpts as the model reads them, with the pieces of one section under one label."""
    sections: dict[str, list[str]] = {}
    for excerpt in shown:
        sections.setdefault(_label(excerpt.piece), []).append(excerpt.text)
    return "\n".join(
        "\n".join([f"[{n}] {label}", *texts]) for n, (label, texts) in enumerate(sections.items(), 1)
    )


def _label(piece: Piece) -> str:
    """The source, after those of the title and headings that add a word to it."""
    said, trail = keywords(piece.source), []
    for part in (piece.title, *piece.headings):
        if not (own := keywords(part)) <= said:
            said |= own
            trail.append(part)
    source = piece.source[: 3 * _LONGEST_LABEL]
    return f"{' > '.join(trail)[:_LONGEST_LABEL]} ({source})" if trail else source

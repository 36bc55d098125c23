"""Which sentences of the best pieces a search shows, and how they are written."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from thinkact.documents.pages import Piece
from thinkact.language.sentences import Span, spans_with_whole_rows
from thinkact.language.words import weight_of_character

# Chosen on the design half of the questions on real folders. Scores are in the reranker's log-odds.
_MOST_PIECES = 8
_FAR_BEHIND = 8.0
_NEIGHBOUR_BEHIND = 2.0  # a sentence beside a good one may be what that refers to
_SHORT = 200  # characters; such a piece is shown whole or not at all
_LONGEST_LABEL = 160
_SECTIONS_SHARE = 0.6  # of the room


class Room(NamedTuple):
    characters: int
    whole_sections: int = 0  # how many of the best pieces are shown with their whole section, if that fits


@dataclass
class Excerpt:
    piece: Piece
    sentences: list[Span]
    covers: list[str]  # the digests of the pieces that it was made of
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
        return self.covers if all(one in earlier for one in rest) else [*map(self.digest, sorted(self.kept))]


def excerpts(
    ranked: Sequence[tuple[Piece, float]],
    read: Callable[[list[str]], list[float]],
    seen: Collection[str],
    room: Room,
    section_of: Callable[[Piece], list[Piece]],
) -> list[Excerpt]:
    """Return the best piece or section whole, then the sentences that `read` scores highest, as they fit."""
    near = list(_near(ranked, seen, room, section_of))
    found = [excerpt for excerpt, _ in near]
    candidates = [
        (score - behind, excerpt, number)
        for excerpt, score in near
        for number, behind in enumerate(_behind_the_best(excerpt, read, whole=excerpt is found[0]))
        if excerpt.digest(number) not in seen and score - behind > ranked[0][1] - _FAR_BEHIND
    ]
    said = set()  # two pieces may share a row
    for _, excerpt, number in sorted(candidates, key=lambda candidate: -candidate[0]):
        if (sentence := excerpt.sentence(number)) in said:
            continue
        excerpt.kept.add(number)
        if cost_of([each for each in found if each.kept]) > room.characters and excerpt is not found[0]:
            excerpt.kept.remove(number)
        said.add(sentence)
    return [excerpt for excerpt in found if excerpt.kept]


def _near(
    ranked: Sequence[tuple[Piece, float]],
    seen: Collection[str],
    room: Room,
    section_of: Callable[[Piece], list[Piece]],
) -> Iterator[tuple[Excerpt, float]]:
    texts, left = set[str](), _SECTIONS_SHARE * room.characters
    for place, (piece, score) in enumerate(ranked[:_MOST_PIECES]):
        if score <= ranked[0][1] - _FAR_BEHIND or piece.text in texts:  # a copy of a passage adds nothing
            continue
        around = section_of(piece) if place < room.whole_sections else []
        around = [one for one in around if one.digest not in seen and one.text not in texts]
        own = [one for one in around if one.source == piece.source]
        whole = next((some for some in (around, own) if _cost(some) <= left), [])
        if not (whole or place) and piece in own:
            whole = _window(own, own.index(piece), left)
        left -= _cost(whole or [piece])
        texts.update(one.text for one in (piece, *whole))
        for _, section in groupby(whole, lambda one: one.source):
            yield _whole(list(section)), score
        if not whole:
            text = piece.text.join(piece.row_ends)
            sentences = [(0, len(text))] if len(text) <= _SHORT else spans_with_whole_rows(text, len(text))
            yield Excerpt(replace(piece, text=text), list(sentences), [piece.digest]), score


def _window(section: list[Piece], at: int, room: float) -> list[Piece]:
    """The piece and as many of its neighbours as fit. What follows it is the likelier to go on with it."""
    windows = (section[max(at - size // 3, 0) :][:size] for size in range(len(section), 1, -1))
    return next((window for window in windows if _cost(window) <= room), [])


def cost_of(shown: Sequence[Excerpt]) -> int:
    """Return how many English letters would take a model as long to read."""
    text = written(shown)
    return len(text) * weight_of_character(text)


def _cost(pieces: list[Piece]) -> int:
    labels = {piece.source for piece in pieces}
    return sum(len(one.text) * weight_of_character(one.text) for one in pieces) + sum(map(len, labels))


def _whole(pieces: list[Piece]) -> Excerpt:
    text = "".join(piece.text + (" " if piece.row_ends[1] else "\n") for piece in pieces).rstrip()
    return Excerpt(replace(pieces[0], text=text), [(0, len(text))], [piece.digest for piece in pieces])


def _behind_the_best(excerpt: Excerpt, read: Callable[[list[str]], list[float]], whole: bool) -> list[float]:
    numbers = range(len(excerpt.sentences))
    if whole or len(numbers) < 2:
        return [0.0] * len(numbers)
    scores = read([excerpt.sentence(number).in_context for number in numbers])
    helped = [max(scores[n], max(scores[max(n - 1, 0) : n + 2]) - _NEIGHBOUR_BEHIND) for n in numbers]
    for lead in (n for n in numbers if excerpt.sentence(n).text.endswith((":", "："))):
        helped[lead:] = [max(score, scores[lead]) for score in helped[lead:]]  # the list that it leads to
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
    """The source, after the title and those headings that it does not already spell out."""
    said = _plain(piece.source)
    trail = [part for part in dict.fromkeys((piece.title, *piece.headings)) if _plain(part) not in said]
    source = piece.source[: 3 * _LONGEST_LABEL]
    return f"{' > '.join(trail)[:_LONGEST_LABEL]} ({source})" if trail else source


def _plain(text: str) -> str:
    return re.sub(r"[-_\s]+", " ", text.casefold())

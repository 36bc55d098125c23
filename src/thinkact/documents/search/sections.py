"""The section around a piece."""

from itertools import takewhile

from thinkact.documents.pages import Piece
from thinkact.documents.passages import page_pieces
from thinkact.documents.search.corpora import Corpora
from thinkact.documents.search.index import Index

_REACH = 40  # passages on each side; a section that is longer is never shown whole


def section_of(corpora: Corpora, piece: Piece) -> list[Piece]:
    """Return the pieces of the section, page or row that holds this one, and of any sections under it."""
    if isinstance(corpus := corpora.by_name[piece.corpus], Index):
        near = corpus.pieces_at(piece.key, *range(max(piece.position - _REACH, 0), piece.position + _REACH))
    else:
        page = corpora.open(piece.corpus, piece.key, piece.title)
        near = page_pieces(page, piece.corpus, piece.key) if page else []
    if piece not in near:
        return [piece]

    def is_inside(other: Piece) -> bool:
        is_under = piece.headings and other.headings[:-1][: len(piece.headings)] == piece.headings
        return other.source == piece.source or bool(is_under and piece.source.endswith(('"', ")")))

    at = near.index(piece)
    before = takewhile(lambda other: other.source == piece.source, reversed(near[:at]))
    return [*reversed(list(before)), *takewhile(is_inside, near[at:])]

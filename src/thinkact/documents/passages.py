"""Cutting a page into passages and pieces, and finding the best of them by their words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from thinkact.documents.pages import Hit, Page, Passage, Piece
from thinkact.language.sentences import is_row, run_spans, runs
from thinkact.language.words import keywords, weight_of_character

PASSAGE_SIZE = 1500  # characters
PIECE_SIZE = 700  # characters; the search models were trained on texts of about this length
OPENING = 8  # passages


def cut(page: Page) -> list[Passage]:
    return [passage for passage, _ in cut_with_headings(page)]


def cut_with_headings(page: Page) -> Iterator[tuple[Passage, tuple[str, ...]]]:
    for (source, text), headings in zip(page.passages, chain(page.headings, repeat(())), strict=False):
        yield from ((Passage(source, part), headings) for part in runs(text, PASSAGE_SIZE, whole_rows=True))


def pieces_of(passage: Passage, title: str, headings: Sequence[str], corpus: str, key: str) -> list[Piece]:
    """Cut a passage into pieces of about equal length, so that no sentence is left to stand alone."""
    lines = passage.text.split("\n")
    while len(lines) > 1 and lines[0] in headings:
        del lines[0]
    text = "\n".join(lines)
    lead = passage.text.removesuffix(text)
    size = PIECE_SIZE // weight_of_character(text)
    size = min(size, len(text) // math.ceil(len(text) / size or 1) + size // 5)
    return [
        Piece(
            title, tuple(headings), passage.source, text[start:end], corpus, key, "" if start else lead, ends
        )
        for start, end in run_spans(text, size)
        for ends in [(_row_around(text, start)[0], _row_around(text, end)[1])]
    ]


def _row_around(text: str, at: int) -> tuple[str, str]:
    """Stored vectors are bound to where pieces were cut, so a cut row is made whole only when it is shown."""
    before, after = text[:at].rpartition("\n")[2], text[at:].partition("\n")[0]
    return (before, after) if before and after and is_row(before + after) else ("", "")


def page_pieces(page: Page, corpus: str, key: str) -> list[Piece]:
    parts = cut_with_headings(page)
    return [piece for part, above in parts for piece in pieces_of(part, page.title, above, corpus, key)]


def pieces_among(pages: dict[str, Page], corpus: str, query: str, limit: int) -> list[Piece]:
    """Return each page's opening and the best of the rest, for a corpus whose index knows only pages."""
    cut_pages = [page_pieces(page, corpus, key) for key, page in pages.items() if not page.ambiguous]
    rest = best_pieces([piece for pieces in cut_pages for piece in pieces[1:]], query, limit)
    return [*(pieces[0] for pieces in cut_pages if pieces), *rest][:limit]


def best_pieces(pieces: Sequence[Piece], query: str, limit: int) -> list[Piece]:
    scores = _word_scores([piece.text for piece in pieces], keywords(query))
    return [pieces[at] for at in sorted(range(len(pieces)), key=lambda at: -scores[at])[:limit]]


def opening(page: Page, corpus: str, key: str, exact: bool = True) -> Hit:
    return Hit(page.title, tuple(cut(page)[:OPENING]), corpus, key, exact, page.ambiguous)


def best(page: Page, corpus: str, key: str, query: str) -> Hit:
    """Return the earliest passage that holds most of the query's rarer words."""
    passages = cut(page)
    scores = _word_scores([passage.text for passage in passages], keywords(query) - keywords(page.title))
    top = scores.index(max(scores)) if scores else 0
    return Hit(page.title, tuple(passages[top : top + 1]), corpus, key, ambiguous=page.ambiguous)


def _word_scores(texts: list[str], wanted: set[str]) -> list[float]:
    held = [wanted and wanted & keywords(text) for text in texts]
    holders = Counter(word for words in held for word in words)
    return [sum(math.log(1 + len(held) / holders[word]) for word in sorted(words)) for words in held]

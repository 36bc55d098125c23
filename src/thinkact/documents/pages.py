"""What every source comes down to: titled pages, made of passages that know where they stand."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from thinkact.core.errors import ThinkactError

Warn = Callable[[str], None]
Progress = Callable[[int, int | None], None]


class Unavailable(ThinkactError):
    """A source cannot answer now. The others still may."""


class Passage(NamedTuple):
    source: str  # a file with its page or heading, or an article with its URL
    text: str  # one paragraph a line


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    passages: tuple[Passage, ...] = ()
    aliases: tuple[str, ...] = ()  # other names that find it, such as its file's
    redirect: str = ""  # the title that this one stands for
    ambiguous: bool = False  # a disambiguation page
    headings: tuple[tuple[str, ...], ...] = ()  # those above each passage, outermost first; or none at all

    @property
    def text(self) -> str:
        return "\n".join(passage.text for passage in self.passages)

    @property
    def source(self) -> str:
        return self.passages[0].source if self.passages else self.title


@dataclass(frozen=True, slots=True)
class Hit:
    """A page that a search found. `passages` are its opening if it was found by title, else its best."""

    title: str
    passages: tuple[Passage, ...]
    corpus: str
    key: str  # opens the page in its corpus
    exact: bool = False  # the query is its title or an alias, give or take case, accents and punctuation
    ambiguous: bool = False
    snippet: bool = False  # its text is a search engine's fragments, so open the page before quoting it
    score: float = field(default=0.0, compare=False)  # from 0 to 1; it orders hits, and is no probability

    @property
    def text(self) -> str:
        return self.passages[0].text if self.passages else ""

    @property
    def source(self) -> str:
        return self.passages[0].source if self.passages else self.title


@dataclass(frozen=True, slots=True)
class Piece:
    """As much of a passage as the search models read at once."""

    title: str
    headings: tuple[str, ...]
    source: str
    text: str
    corpus: str
    key: str  # of its page
    lead: str = field(default="", compare=False)  # the lines of headings that stand just before the text
    row_ends: tuple[str, str] = field(default=("", ""), compare=False)  # cut off its first and last row
    position: int = field(default=0, compare=False)  # of its passage, in an index

    @property
    def trail(self) -> str:
        return " > ".join(dict.fromkeys((self.title, *self.headings)))

    @property
    def in_context(self) -> str:
        return f"{self.trail}\n{self.text}"

    @property
    def digest(self) -> str:
        return hashlib.blake2b(self.in_context.encode(errors="replace"), digest_size=10).hexdigest()


class Corpus(Protocol):
    """An index, a ZIM archive or a live wiki. Its methods may be called from several threads at once."""

    name: str

    def titled(self, title: str) -> list[Hit]:
        """Return the pages of this title, then those whose title differs only in its bracketed suffix."""

    def matching(self, query: str, limit: int) -> list[Hit]:
        """Return the pages that match the query, most relevant first."""

    def pieces(self, query: str, limit: int) -> list[Piece]:
        """Return the pieces that match the query's words best."""

    def open(self, key: str) -> Page | None: ...

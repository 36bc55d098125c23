"""`search` as the best passages of any page, and `lookup` in all the pages that it showed."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from thinkact.core.model import Json
from thinkact.core.options import SearchStyle
from thinkact.core.steps import Evidence
from thinkact.core.task import Output, Tool
from thinkact.core.threads import stoppable
from thinkact.documents.pages import Piece, Progress
from thinkact.documents.search.corpora import Corpora, tidy
from thinkact.documents.search.excerpts import excerpts, written
from thinkact.documents.search.page_tools import LibraryTool, Lookup, PageSearch
from thinkact.grounding.claims import Words
from thinkact.grounding.question import Question
from thinkact.language.words import fold

if TYPE_CHECKING:
    from thinkact.documents.search.ranking import Ranker

_PERVASIVE = 0.03  # a name in this share of the passages is the whole folder's subject
_MOST_NAMES = 5
_DESCRIPTION = "Find the passages that best answer a question, by meaning and by exact words."


class PassageSearch(LibraryTool):
    documents = "passages"

    def __init__(
        self,
        corpora: Corpora,
        ranking: Callable[[Progress], "Ranker"],
        progress: Progress,
        question: str = "",
    ) -> None:
        super().__init__(corpora, "search", "query", _DESCRIPTION)
        self._ranking, self._progress, self._question = ranking, progress, tidy(question)

    def for_run(self, question: str, search: SearchStyle) -> Tool:
        if search == "page":
            return PageSearch(self._corpora)
        return PassageSearch(self._corpora, self._ranking, self._progress, question)

    async def prepare(self) -> None:
        await stoppable(lambda report: self._ranking(report).load_models(self._question), self._progress)

    @property
    def _ranker(self) -> "Ranker":
        return self._ranking(self._progress)

    def observe(self, argument: str, memory: Json) -> Output:
        earlier = memory.get("shown", [])
        ranker, seen = self._ranker, set(earlier)
        read = partial(ranker.rerank, list(dict.fromkeys(filter(None, (tidy(argument), self._question)))))
        shown = excerpts(ranker.pieces(argument, self._question, seen), read, seen)
        if not shown:
            nothing = "Nothing more matches" if earlier else "Nothing matches"
            return Output(f"{nothing}. Try other words, or answer that the documents do not say.", ())
        pages = dict.fromkeys((one.piece.corpus, one.piece.key, one.piece.title) for one in shown)
        digests = (digest for one in shown for digest in one.seen_with(seen))
        memory.update(shown=[*earlier, *digests], keyword=None, seen=0)
        memory["pages"] = [list(page) for page in pages]
        subjects = Question(self._question).subjects
        names = [name.written for name in subjects if isinstance(name, Words)][:_MOST_NAMES]
        lines = [written(shown)]
        if unknown := [f'"{name[:40]}"' for name in names if self._ranker.is_unknown(name)]:
            lines.append(f"No document mentions {' or '.join(unknown)}.")
        evidence = (
            Evidence(one.piece.source, run, self._about(one.piece, names))
            for one in shown
            for run in one.runs
        )
        return Output("\n".join(lines), tuple(evidence))

    def _about(self, piece: Piece, names: list[str]) -> str:
        """A passage seldom names its page's subject, or the company whose handbook it is in."""
        opening = fold(self._ranker.opening(piece)) if names else ""
        implied = (
            n for n in names if fold(n) in opening or (self._ranker.share_containing(n) or 0) > _PERVASIVE
        )
        return " ; ".join([piece.trail, *implied])


class PassageLookup(Lookup):
    documents = "passages"
    description = "Show the next sentence with this keyword in the documents that the last search found."

    def for_run(self, question: str, search: SearchStyle) -> Tool:
        return Lookup(self._corpora) if search == "page" else self

"""`search` as the best passages of any page, and `lookup` in all the pages that it showed."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from thinkact.core.model import Json
from thinkact.core.settings import Settings
from thinkact.core.steps import Evidence, call_text
from thinkact.core.task import Output, Tool
from thinkact.core.threads import stoppable
from thinkact.documents.pages import Piece, Progress
from thinkact.documents.search.catalogue import Catalogue
from thinkact.documents.search.corpora import tidy
from thinkact.documents.search.entailment import entailment
from thinkact.documents.search.excerpts import Excerpt, Room, cost_of, excerpts, written
from thinkact.documents.search.library_tool import StatefulTool
from thinkact.documents.search.models import SearchModels
from thinkact.documents.search.page_tools import Lookup, PageSearch
from thinkact.documents.search.sections import section_of
from thinkact.grounding.question import Question
from thinkact.grounding.terms import Text, Words
from thinkact.language.sentences import clauses, questions_in
from thinkact.language.words import fold, keywords

if TYPE_CHECKING:
    from thinkact.documents.search.ranking import Ranker

_PERVASIVE = 0.03  # a name in this share of the passages is the whole folder's subject
_MOST_NAMES = 5
_MOST_PARTS = 4
_DESCRIPTION = "Find the passages that best answer a question, by meaning and by exact words."
_OF_PARTS = " For several facts, ask a question about each."
_SMALL_ROOM = 2000  # characters; a small model on a CPU takes seconds to read as many
_GAIN = 2.0  # in the reranker's log-odds; every further passage distracts a small model
_LATER_ROOM = 1400
_LARGE_ROOM = 6000
_LARGE_SECTIONS = 8
_SHARE = 0.9  # of the longest observation
_MOST_HINTS = 3
_LOOKUP_HITS = 10
_LOOKUP = "Show the next sentence{} with this keyword in the documents that the last search found."

TableHints = Callable[[list[tuple[Piece, str]]], Iterable[str]]  # how to query the tables in what is shown


class _Query(NamedTuple):
    text: str
    question: str  # other words for the same need
    room: Room
    only_if_better: bool = False  # its passage must answer it better than those that are shown already


def _is_roomy(settings: Settings) -> bool:
    return settings.search == "library" and settings.max_observation >= Settings.max_observation


class PassageSearch(StatefulTool):
    documents = "library"

    def __init__(
        self,
        catalogue: Catalogue,
        ranking: Callable[[Progress], "Ranker"],
        progress: Progress,
        table_hints: TableHints,
        question: str = "",
        settings: Settings | None = None,
    ) -> None:
        self._settings = settings or Settings(search="library")
        self._in_library = self._settings.search == "library"
        super().__init__(catalogue.corpora, "search", "query", _DESCRIPTION + _OF_PARTS * self._in_library)
        self._catalogue, self._ranking, self._progress = catalogue, ranking, progress
        self._question, self._table_hints = tidy(question), table_hints
        self.entailment = entailment if SearchModels().wanted else None

    def for_run(self, question: str, settings: Settings) -> Tool:
        if settings.search == "page":
            return PageSearch(self._corpora)
        return PassageSearch(
            self._catalogue, self._ranking, self._progress, self._table_hints, question, settings
        )

    async def prepare(self) -> None:
        await stoppable(lambda report: self._ranking(report).load_models(self._question), self._progress)

    @property
    def _ranker(self) -> "Ranker":
        return self._ranking(self._progress)

    def observe(self, argument: str, memory: Json) -> Output:
        seen, shown = list(memory.get("shown", [])), list[Excerpt]()
        for query in self._queries(tidy(argument), is_first=not seen):
            found = self._excerpts(query, set(seen), shown)
            if not shown or cost_of([*shown, *found]) <= _SHARE * self._settings.max_observation:
                seen += [digest for one in found for digest in one.seen_with(seen)]
                shown += found
        if not shown:
            nothing = "Nothing more matches" if seen else "Nothing matches"
            return Output(f"{nothing}. Try other words, or answer that the documents do not say.", ())
        pages = dict.fromkeys((one.piece.corpus, one.piece.key, one.piece.title) for one in shown)
        memory.update(shown=seen, keyword=None, seen=0, pages=[list(page) for page in pages])
        subjects = Question(self._question).subjects
        names = [name.written for name in subjects if isinstance(name, Words)][:_MOST_NAMES]
        lines = [written(shown)]
        if self._in_library and (unread := self._unread(shown[0].piece, set(seen))):
            memory.setdefault("unread", unread)
            if _is_roomy(self._settings):  # a small model would follow the hint whatever it needed
                lines.append(f"[1] goes on: {call_text('read_document', unread, bare=False)}")
        if self._in_library:
            most = _MOST_HINTS if _is_roomy(self._settings) else 1
            lines += islice(self._table_hints([(one.piece, one.text) for one in shown[:most]]), most)
        if unknown := [f'"{name[:40]}"' for name in names if self._ranker.is_unknown(name)]:
            lines.append(f"No document mentions {' or '.join(unknown)}.")
        evidence = (
            Evidence(one.piece.source, run, self._about(one.piece, names))
            for one in shown
            for run in one.runs
        )
        return Output("\n".join(lines), tuple(evidence))

    def _queries(self, query: str, *, is_first: bool) -> list[_Query]:
        if not self._in_library:
            return [_Query(query, self._question, Room(_SMALL_ROOM))]
        roomy, asked = _is_roomy(self._settings), questions_in(query, _MOST_PARTS)
        whole, sections = (_LARGE_ROOM, _LARGE_SECTIONS) if roomy else (_SMALL_ROOM, 1)
        if asked[1:]:
            share = min(3 * whole // 4, int(_SHARE * self._settings.max_observation) // len(asked))
            return [_Query(part, "", Room(share, sections)) for part in asked]
        question = self._question if is_first else ""  # it would draw a later search back to the first fact
        whole = whole if is_first or roomy else _LATER_ROOM
        queries, extra = [_Query(query, question, Room(whole, sections))], Room(whole // 3)
        if question and not (roomy or self._settings.history) and keywords(query) != keywords(question):
            # A small model's query loses the question's conditions, so it only adds to the user's own.
            queries = [_Query(question, "", Room(whole, sections)), _Query(query, "", extra, True)]
        return queries + [_Query(part, "", extra, True) for part in clauses(queries[0].text, _MOST_PARTS)]

    def _excerpts(self, query: _Query, seen: set[str], shown: list[Excerpt]) -> list[Excerpt]:
        ranked = self._ranker.pieces(
            query.text, query.question, seen, wide=self._in_library and not query.only_if_better
        )
        if self._in_library and seen and not shown:
            ranked = self._on_the_name(query.text, ranked)
        read = partial(self._ranker.rerank, list(dict.fromkeys(filter(None, (query.text, query.question)))))
        if query.only_if_better and ranked and shown:
            new, *old = read([ranked[0][0].in_context, *(f"{one.piece.trail}\n{one.text}" for one in shown)])
            if new <= max(old) + _GAIN * any(old):
                return []
        return excerpts(ranked, read, seen, query.room, partial(section_of, self._corpora))

    def _on_the_name(self, query: str, ranked: list[tuple[Piece, float]]) -> list[tuple[Piece, float]]:
        """A later search is mostly about a name that the first gave, and other passages are no use."""
        text, asked = Text(f"of {query}"), keywords(self._question)
        names = [n.written for n in text.names if keywords(n.written) - asked]
        name = min(names, key=lambda name: self._ranker.share_containing(name) or 1, default="")
        return [(piece, score) for piece, score in ranked if fold(name) in fold(piece.in_context)] or ranked

    def _unread(self, best: Piece, seen: set[str]) -> Json | None:
        """The arguments that read the best passage's section, if the run has not seen all of it."""
        if all(piece.digest in seen for piece in section_of(self._corpora, best)):
            return None
        name = self._catalogue.name_of(best)
        place = best.source.removeprefix(f"{name}, ") if best.source.startswith(f"{name}, ") else ""
        section = place if place and not place.endswith('"') else "".join(best.headings[-1:])
        return {"name": name, "section": section} if section else {"name": name}

    def _about(self, piece: Piece, names: list[str]) -> str:
        """A passage seldom names its page's subject, or the company whose handbook it is in."""
        opening = fold(self._ranker.opening(piece)) if names else ""
        implied = (
            n for n in names if fold(n) in opening or (self._ranker.share_containing(n) or 0) > _PERVASIVE
        )
        return " ; ".join([piece.trail, *implied])


class PassageLookup(Lookup):
    documents = "library"
    description = _LOOKUP.format("")

    def for_run(self, question: str, settings: Settings) -> Tool:
        if settings.search == "page":
            return Lookup(self._corpora)
        return _SeveralAtOnce(self._corpora) if _is_roomy(settings) else self


class _SeveralAtOnce(PassageLookup):
    description = _LOOKUP.format("s")
    at_once = _LOOKUP_HITS

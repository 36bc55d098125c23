"""The paper's two actions, on one page at a time.

The open page and its cursor belong to the run, so they live in its memory. Tuned models have learned these
observations, so their wording must not change.
"""

import re
from collections.abc import Iterator
from itertools import islice

from thinkact.core.model import Json
from thinkact.core.steps import Evidence
from thinkact.core.task import Output
from thinkact.documents import passages
from thinkact.documents.pages import Hit, Page, Passage
from thinkact.documents.search.corpora import Corpora
from thinkact.documents.search.library_tool import StatefulTool
from thinkact.language.sentences import excerpt, sentences
from thinkact.language.words import fold, keywords

_SHOWN = 600  # characters; a small model on a CPU takes seconds to read as many
_OTHER_TITLES = 3
_NO_MORE = "No more results."  # all that the paper's `lookup` says when it has no sentence to show


class PageSearch(StatefulTool):
    def __init__(self, corpora: Corpora, protocol: str = "default") -> None:
        super().__init__(corpora, "search", "query", "Find a page by its title or by keywords, and open it.")
        self._paper = protocol == "paper"

    def observe(self, argument: str, memory: Json) -> Output:
        hit = self._corpora.titled(argument)
        if hit and not hit.ambiguous:
            _open_page(hit, memory)
            return _first_five_sentences(hit) if self._paper else _passage(hit, set())
        hits = self._corpora.search(argument, 6 if self._paper else 1 + _OTHER_TITLES)
        hits = [hit for hit in hits if not hit.ambiguous] or ([] if self._paper else hits)
        if self._paper:
            similar = list(dict.fromkeys(hit.title for hit in hits))[:5]
            return Output(f"Could not find {argument}. Similar: {similar}.", ())
        if not hits:
            return Output("Nothing matches. Try other words, or answer that the documents do not say.", ())
        hits = self._with_first_read(hits, argument)
        _open_page(hits[0], memory)
        shown = _passage(hits[0], keywords(argument) - keywords(hits[0].title))
        others = dict.fromkeys(hit.title for hit in hits[1:] if hit.title != hits[0].title)
        return Output(f"{shown.text}\nOther pages: {'; '.join(others)}", shown.evidence) if others else shown

    def _with_first_read(self, hits: list[Hit], query: str) -> list[Hit]:
        for place, hit in enumerate(hits):
            if not hit.snippet:
                return hits[place:]
            page = self._corpora.open(hit.corpus, hit.key, hit.title)
            if page and not page.ambiguous:
                return [passages.best(page, hit.corpus, hit.key, query), *hits[place + 1 :]]
        return hits


def _open_page(hit: Hit, memory: Json) -> None:
    memory.update(page=[hit.corpus, hit.key, hit.title], keyword=None, seen=0)


def _passage(hit: Hit, wanted: set[str]) -> Output:
    """The best passage, and after it as many of the next as fit whole."""
    shown = [Evidence(hit.source, f"{hit.title}: {excerpt(hit.text, wanted, _SHOWN)}")]
    room = _SHOWN - len(hit.text)
    for source, text in hit.passages[1:]:
        if len(text) > room:
            # A heading or a one-line lead says too little by itself.
            if room > _SHOWN // 2:
                shown.append(Evidence(source, excerpt(text, wanted, room)))
            break
        shown.append(Evidence(source, text))
        room -= len(text) + 1
    return Output("\n".join(part.text for part in shown), tuple(shown))


def _first_five_sentences(hit: Hit) -> Output:
    shown = tuple(Evidence(*sentence) for sentence in islice(_sentences(hit.passages), 5))
    return Output(" ".join(part.text for part in shown), shown)


def _sentences(parts: tuple[Passage, ...]) -> Iterator[Passage]:
    return (Passage(source, sentence) for source, text in parts for sentence in sentences(text))


class Lookup(StatefulTool):
    description = "Show the open page's next sentence with this keyword."
    at_once = 1  # results

    def __init__(self, corpora: Corpora, protocol: str = "default") -> None:
        super().__init__(corpora, "lookup", "keyword", self.description)
        self._paper = protocol == "paper"

    def observe(self, argument: str, memory: Json) -> Output:
        places = memory.get("pages") or filter(None, [memory.get("page")])
        pages = [page for place in places if (page := self._corpora.open(*place))]
        if not pages:
            return Output(_NO_MORE if self._paper else "No page is open. Use search first.", ())
        keyword = " ".join(fold(argument).split())
        results = self._results(pages, keyword, roughly=False) or self._results(pages, keyword, roughly=True)
        seen = memory.get("seen", 0) if memory.get("keyword") == keyword else 0
        memory.update(keyword=keyword, seen=min(seen + self.at_once, len(results)))
        if seen >= len(results):
            titles = "; ".join(page.title for page in pages)
            why = f'No more results in "{titles}"' if results else f'"{titles}" does not mention "{argument}"'
            return Output(_NO_MORE if self._paper else f"{why}. Try another keyword, or search.", ())
        lines, evidence = [], []
        for number, (title, (source, sentence)) in enumerate(results[seen : seen + self.at_once], seen + 1):
            where = f"\n(In {source})" if len(pages) > 1 else ""
            lines.append(f"(Result {number} / {len(results)}) {sentence}{where}")
            evidence.append(Evidence(source, sentence, title))
        return Output("\n".join(lines), tuple(evidence))

    def _results(self, pages: list[Page], keyword: str, *, roughly: bool) -> list[tuple[str, Passage]]:
        return [(page.title, found) for page in pages for found in self._on_page(page, keyword, roughly)]

    def _on_page(self, page: Page, keyword: str, roughly: bool) -> list[Passage]:
        if not self._paper:
            keyword = keyword.strip("\"'“”") or keyword
        everything = list(_sentences(page.passages))
        found = [at for at, (_, text) in enumerate(everything) if keyword in " ".join(fold(text).split())]
        if self._paper:
            return [everything[at] for at in found]
        if roughly and (wanted := keywords(keyword)):
            # Small models look up "birth date" or "founders", which the page words otherwise.
            wanted = wanted - keywords(page.title) or wanted
            counts = [len(wanted & keywords(text)) for _, text in everything]
            enough = max(max(counts, default=0), (len(wanted) + 1) // 2)
            found = [at for at, count in enumerate(counts) if count >= enough]
        return list(dict.fromkeys(_with_what_it_heads(everything, at) for at in found))


def _with_what_it_heads(everything: list[Passage], at: int) -> Passage:
    """A heading is no answer, so the sentence under it comes too."""
    source, text = everything[at]
    is_heading = source.endswith(f'"{text}"') or re.fullmatch(r".{1,60}[:：]", text)
    if is_heading and at + 1 < len(everything) and everything[at + 1].source == source:
        return Passage(source, f"{text}\n{everything[at + 1].text}")
    return everything[at]

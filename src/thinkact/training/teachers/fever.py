"""FEVER's teacher. It knows the label and the evidence's pages, and plays the real `search`.

What it says of an open page is the same for every label until the conclusion's last word, so that the
model cannot learn to read its own hints. After a search that misses, it chooses the evidence's page.
Where none is listed it calls the true label a guess, so that a missing page does not come to mean "unknown".
"""

import random
import re
from collections.abc import Sequence
from functools import partial

from thinkact.benchmarks import Case, Source, get_benchmark
from thinkact.core.steps import Step
from thinkact.documents import Library
from thinkact.documents.pages import Passage
from thinkact.language.words import keywords, title_key, without_suffix
from thinkact.training.teachers.episode import SearchEpisode, Teacher, argument, observation, plain, search
from thinkact.training.teachers.evidence import nearest_clause

_LABEL_WORDS = {"SUPPORTS": "true", "REFUTES": "false", "NOT ENOUGH INFO": "unknown"}
_LONGEST_TITLE = 9  # words
_MOST_LACKING = 4
_MISTAKE_RATE = 0.2  # of runs, the share that first search for a name that has no page
_SHORT_PAGE = 350  # characters
_NAME = re.compile(r"[A-Z][\w.'-]*(?: (?:of |the )*[A-Z\d][\w.'-]*)*")


def teacher(source: Source, library: Library, seed: int) -> Teacher:
    cases = get_benchmark("fever").load(Source(source.data, "train")).cases
    return Teacher.of(cases, partial(FeverEpisode, library=library), seed)


def _opening(name: str) -> Step:
    return search(f"I need the page on {name}.", name)


class FeverEpisode(SearchEpisode):
    instructions = "Check the claim."

    def __init__(self, case: Case, rng: random.Random, library: Library) -> None:
        super().__init__(case, rng, library)
        self._claim = plain(case.question.removeprefix("Claim: "))
        self._library = library
        self._gold = {title_key(fact.source) for fact in case.evidence}

    def expert_step(self) -> Step | None:
        if not self.steps:
            subject = self._subject()
            return _opening(subject) if subject else None
        searched = [step for step in self.steps if step.calls and step.calls[0].tool == "search"]
        found = [step for step in searched if step.calls[0].evidence]
        if not found:
            return self._after_a_miss(searched)
        page = self._page_of(argument(found[-1]))
        if self._gold and page not in self._gold:
            return None
        shown = keywords(f"{page} {observation(found[-1])}")
        lacking = [word for word in re.findall(r"\w+", self._claim) if keywords(word) - shown][:_MOST_LACKING]
        whole = keywords(" ".join(text for _, text in self._passages(argument(found[-1]))))
        if self._gold and any(keywords(word) <= whole for word in lacking):
            return None  # the evidence may lie past what `search` shows
        words = f"The page lacks: {', '.join(lacking)}." if lacking else "The page has every word."
        quotation = nearest_clause(observation(found[-1]), keywords(self._claim) - keywords(page))
        return self._conclude(f'{words} It says "{plain(quotation)}", so')

    def deliberate_mistake(self) -> Step | None:
        """Search for another of the claim's names, or for the subject with a word too many or too few."""
        if self.steps or self.rng.random() >= _MISTAKE_RATE or not (subject := self._subject()):
            return None
        longer = re.findall(rf"{re.escape(subject)} \w{{4,}}", self._claim)
        names = [*self._names(), *longer, subject.partition(" ")[2], subject.rpartition(" ")[0]]
        wrong = [name for name in names if keywords(name) and name != subject and not self._page_of(name)]
        return _opening(self.rng.choice(wrong)) if wrong else None

    @property
    def keep_rate(self) -> float:
        """Favour short pages, which teach as much as long ones in less time."""
        return _SHORT_PAGE / max(_SHORT_PAGE, len(observation(self.steps[-2])) + len(self.question))

    def is_harmless(self, step: Step) -> bool:
        opens = step.calls[0].tool == "search" and bool(step.calls[0].evidence)
        return opens and (not self._gold or self._page_of(argument(step)) in self._gold)

    def _subject(self) -> str:
        """The claim's first name that is a page's title, or else its first name."""
        words = self._claim.rstrip(".").split()
        for start in sorted(range(len(words)), key=lambda at: words[at][0].islower()):
            for end in range(min(start + _LONGEST_TITLE, len(words)), start, -1):
                name = re.sub(r"(?:'s|[',;:])$", "", " ".join(words[start:end]))
                if keywords(name) and self._is_title(name):
                    return name
        return next(filter(keywords, self._names()), "")

    def _names(self) -> list[str]:
        return [re.sub(r"'s$|\.$", "", name) for name in _NAME.findall(self._claim)]

    def _is_title(self, name: str) -> bool:
        titles = (hit.title for hit in self.corpora.search(name, 5))
        return any(
            title_key(name) in (title_key(title), title_key(without_suffix(title))) for title in titles
        )

    def _passages(self, query: str) -> Sequence[Passage]:
        page = self._library.page(query)
        return page.passages if page else ()

    def _page_of(self, query: str) -> str:
        hit = self.corpora.titled(query)
        return title_key(hit.title) if hit else ""

    def _after_a_miss(self, searched: list[Step]) -> Step | None:
        missed, tried = argument(self.steps[-1]), set(map(argument, searched))
        listed = [hit.title for hit in self.corpora.search(missed, 6) if hit.title in self.seen]
        named = [
            title for title in listed if set() < keywords(without_suffix(title)) <= keywords(self._claim)
        ]
        fitting = [title for title in listed if title_key(title) in self._gold] if self._gold else named
        if title := next((title for title in fitting if title not in tried), None):
            return search(f"The similar page that fits is {title}.", title)
        if (subject := self._subject()) and subject not in tried:
            return search(f"No similar page fits, so I try {subject}.", subject)
        return self._conclude("No similar page fits, so I guess that")

    def _conclude(self, reason: str) -> Step:
        label = self.case.answers[0]
        return Step(f'{reason} "{self._claim.rstrip(".")}" is {_LABEL_WORDS[label]}.', answer=label)

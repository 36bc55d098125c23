"""The teacher of HotpotQA, 2Wiki and MuSiQue. It plays the real `search` and `lookup`.

It knows the supporting pages and the answer, but makes only a run that a model could have made: every query
copies words already seen, and the answer is on the screen. A thought says what the last observation showed
and what is still missing; the last one of a comparison gives both values.

A quotation comes after the choice that it supports. A small model that quotes first often takes the wrong
sentence, and then follows it.
"""

import random
import re
from collections.abc import Iterator, Mapping
from functools import partial

from thinkact.benchmarks import Case, Source, get_benchmark
from thinkact.core.model import Json
from thinkact.core.steps import Step
from thinkact.documents import Library
from thinkact.language.words import keywords
from thinkact.training.teachers import evidence
from thinkact.training.teachers.episode import (
    SearchEpisode,
    Teacher,
    argument,
    lookup,
    observation,
    plain,
    search,
)
from thinkact.training.teachers.evidence import PageGoal, comparison_of, shows

_MOST_SEARCHES = 4
_LONGEST_ANSWER = 10  # words; a few answers are whole sentences
_MISTAKE_RATE = 0.3  # of second searches, the share that open a wrong page first; a model errs about as often
# A label such as "born in 1952" is not the usual way to answer, so a model that copies it is mostly wrong.
_ODD_LABEL = re.compile(r"^(?:born|in|on|at|from|by|is|was|of|for|to) |[,;]$|\(")
_OTHERS = "\nOther pages: "


def teacher(
    benchmark: str,
    source: Source,
    library: Library,
    seed: int,
    *,
    plans: Mapping[str, str],
    one_search: bool = False,
) -> Teacher:
    """Make a teacher. `plans` are first thoughts that someone else has written, by question."""
    cases = get_benchmark(benchmark).load(Source(source.data, "train")).cases
    make = (
        partial(OneSearchEpisode, library=library)
        if one_search
        else partial(MultiHopEpisode, library=library, plans=plans)
    )
    return Teacher.of(cases, make, seed)


class MultiHopEpisode(SearchEpisode):
    instructions = "Answer the question."

    def __init__(
        self, case: Case, rng: random.Random, library: Library, plans: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(case, rng, library)
        self._goals = evidence.goals_of(case)
        self._pair = evidence.compares(case) and len(self._goals) == 2
        if self._pair:  # they are read in the question's order
            self._goals.sort(key=lambda goal: case.question.lower().find(goal.name.lower()))
        self._comparison = comparison_of(self._goals, case)
        self._whole = plain(case.question)
        self._plan = (plans or {}).get(case.question, "")

    def expert_step(self) -> Step | None:
        if not self._goals or len(self.case.answers[0].split()) > _LONGEST_ANSWER:
            return None
        if not self.steps:
            return self._opening()
        unmet = [goal for goal in self._goals if not self._finding(goal)]
        here = next((goal for goal in unmet if goal.page == self._pages()[-1]), None)
        if here and self.steps[-1].calls[0].tool == "search" and (keyword := self._keyword(here)):
            return lookup(f"{here.name} is the page, but I need more of it.", keyword)
        searches = sum(step.calls[0].tool == "search" for step in self.steps)
        if searches > 1 and self._quotes and (last := self._answer(unmet)):
            return last
        for goal in unmet if searches < _MOST_SEARCHES else ():
            if query := self._query(goal):
                return self._search_on(self._need(goal, query), query)
        return self._answer(unmet)

    def deliberate_mistake(self) -> Step | None:
        if len(self.steps) != 1 or self.rng.random() >= _MISTAKE_RATE:
            return None
        wanted = {goal.page for goal in self._goals}
        wrong = [title for title in _listed(observation(self.steps[0])) if title not in wanted]
        expert = self.expert_step()
        if not wrong or not expert or not expert.calls or expert.calls[0].tool != "search":
            return None
        return self._search_on(f"{wrong[0]}.", wrong[0])

    @property
    def keep_rate(self) -> float:
        return float(not _ODD_LABEL.search(self.case.answers[0]))

    def is_harmless(self, step: Step) -> bool:
        shown = observation(step)
        unmet = [goal for goal in self._goals if not self._finding(goal)]
        return any(self._found_in(shown, goal) or _opens(step, goal.page) for goal in unmet)

    @property
    def _quotes(self) -> bool:
        """Whether it leads from page to page by quoting, since the data does not say what is sought."""
        return not evidence.compares(self.case) and not self._goals[0].sought

    def _search_on(self, need: str, query: str) -> Step:
        if not self._quotes:
            return search(f"{self._last_said()} I still need {need}", query)
        # A model miscopies a name from across a quotation, so the name comes again.
        return search(f"I still need {need} {self._last_said()} I search for {query}.", query)

    def _opening(self) -> Step:
        named = sorted(
            (self._whole.index(query), query)
            for goal in self._goals
            if (query := self._query_by_name(goal)) and query in self._whole
        )
        if evidence.compares(self.case) and len(named) > 1:
            what = f"their {self._comparison.what}" if self._comparison and self._pair else "them"
            return search(f"I need {named[0][1]} and {named[-1][1]}, to compare {what}.", named[0][1])
        first = self._goals[0]
        plan = (
            self._plan
            if keywords(self._plan) - keywords("need find out search first") <= keywords(self._whole)
            else ""
        )
        need = f"I first need {self._need(first, '')}" if first.sought else "I search for the whole question."
        return search(plan or need, self._whole)

    def _pages(self) -> list[str]:
        """The supporting page that each step showed, or else nothing."""
        pages = [""]
        for step in self.steps:
            titled = (goal.page for goal in self._goals if _opens(step, goal.page))
            pages.append(next(titled, "") if step.calls[0].tool == "search" else pages[-1])
        return pages[1:]

    def _finding(self, goal: PageGoal, steps: int | None = None) -> str:
        pairs = list(zip(self.steps, self._pages(), strict=True))[:steps]
        shown = "\n".join(
            observation(step).partition(_OTHERS)[0] for step, page in pairs if page == goal.page
        )
        return self._found_in(shown, goal) if shown else ""

    def _found_in(self, shown: str, goal: PageGoal) -> str:
        if self._comparison and (value := self._comparison.values.get(goal.page)):
            return f"{goal.name}: {value}." if shows(shown, value) or value in shown else ""
        return evidence.finding(goal, self.case, shown)

    def _last_said(self) -> str:
        new = [self._finding(goal) for goal in self._goals if not self._finding(goal, -1)]
        return " ".join(filter(None, new)) or "That page does not help."

    def _need(self, goal: PageGoal, query: str) -> str:
        named = (other.value for other in self._goals if shows(goal.sought, other.value))
        if (
            goal.sought
            and not (self._pair and self._comparison)
            and all(shows(self.seen, value) for value in named)
        ):
            return f"to know: {goal.sought}" if goal.sought.endswith("?") else f"{goal.sought}."
        return f"{query or 'a page on it'}."

    def _query(self, goal: PageGoal) -> str:
        """Words already seen that open the page, or at least list it."""
        if goal.page in self._pages():
            return ""
        if name := self._query_by_name(goal):
            return name
        tried = set(map(argument, self.steps))
        for query in (query for query in self._reworded(goal) if query and query not in tried):
            opened, listed = self._tried(query)
            if goal.page in (opened, *listed):
                return query
        return ""

    def _query_by_name(self, goal: PageGoal) -> str:
        seen, tried = self.seen, set(map(argument, self.steps))
        spelt = (re.search(re.escape(name), seen, re.IGNORECASE) for name in (goal.page, goal.name))
        names = [found[0] for found in spelt if found and found[0] not in tried and "[" not in found[0]]
        return next((name for name in names if self._tried(name)[0] == goal.page), "")

    def _reworded(self, goal: PageGoal) -> Iterator[str]:
        """The page's bare name, then what is sought, then the part of the question that no page has met."""
        seen, read = keywords(self.seen), keywords(" ".join(map(observation, self.steps)))
        yield goal.name if goal.name in self.seen and "[" not in goal.name else ""
        yield " ".join(w for w in re.findall(r"\w+", goal.sought) if keywords(w) and shows(self.seen, w))
        yield " ".join(w for w in re.findall(r"\w+", self._whole) if keywords(w) & (seen - read))

    def _tried(self, query: str) -> tuple[str, list[str]]:
        """The page that a search would open, and the others that it would list."""
        memory: Json = {}
        shown = self.search.observe(query, memory).text
        return str(memory["page"][2]) if memory else "", _listed(shown)

    def _keyword(self, goal: PageGoal) -> str:
        """A word of the question whose first match on the open page is the supporting sentence."""
        hit = self.corpora.titled(goal.page)
        place = hit and [hit.corpus, hit.key, hit.title]
        words: list[str] = [
            word for word in re.findall(r"\w+", self._whole) if keywords(word) - keywords(goal.page)
        ]
        for word in sorted(words, key=len, reverse=True):
            if self._found_in(self.lookup.observe(word, {"page": place}).text, goal):
                return word
        return ""

    def _answer(self, unmet: list[PageGoal]) -> Step | None:
        """A tiny model reads better with the question just before its choice, so each thought repeats it."""
        answer = self.case.answers[0]
        if not (evidence.is_offered(self.case) or self._comparison or shows(self.seen, answer)):
            return None
        said = [self._finding(goal) for goal in self._goals]
        stating = [one for one in said if shows(one, answer)]
        if evidence.compares(self.case):
            conclusion = self._comparison.conclusion if self._comparison else ""
            thought = "" if unmet else " ".join([*said[-2:], self._whole, conclusion]).strip()
        elif self._quotes:
            thought = f"{self._whole} It is {answer.rstrip('.')}. {stating[-1]}" if stating else ""
        else:
            thought = f"{self._last_said()} {self._whole}" if stating and not unmet else ""
        return Step(thought, answer=answer) if thought else None


class OneSearchEpisode(MultiHopEpisode):
    """Answers after a single search, as a baseline."""

    def expert_step(self) -> Step | None:
        if not self.steps:
            return search("I will search.", self._whole)
        answer = self.case.answers[0]
        known = evidence.is_offered(self.case) or shows(observation(self.steps[0]), answer)
        return Step(self._whole, answer=answer) if known and self._pages()[0] else None

    def deliberate_mistake(self) -> None:
        return None


def _opens(step: Step, page: str) -> bool:
    """Whether the step opened this page."""
    return observation(step).startswith(f"{page}: ")


def _listed(shown: str) -> list[str]:
    _, lists, titles = shown.rpartition(_OTHERS)
    return titles.split("; ") if lists else []

"""WebShop's teacher. It sees what the model will see, and never which product the goal was made from.

It searches, and opens the results in order until one takes every option that the instruction names.
"""

import random
import re
from collections import Counter

from thinkact.benchmarks import Case, Source, get_benchmark
from thinkact.benchmarks.webshop import open_world
from thinkact.benchmarks.webshop.world import INVALID
from thinkact.core.steps import Step
from thinkact.training.teachers.episode import Teacher, WorldEpisode, act, argument, observation

_GOALS_A_PRODUCT = 4  # a few products have hundreds, which differ only in their options
_TRIED = 3  # results; the steps allow no more
_LONGEST_QUERY = 160  # as the shop's grammar has it
_SHARES = (0.6, 1.0, 0.4)  # of the runs that buy each result: the first abound, and the third are long
_FRAME = re.compile(r"^Find me |,? and price lower than .*")
_OPTION = re.compile(r"(?: with|, and) (?:(?! with )[\w ])+: (.*?)(?=, and [\w ]+: |$)")
_RESULT = re.compile(r"^\[([A-Z0-9]{10})\] ?$", re.MULTILINE)


def teacher(source: Source, seed: int) -> Teacher:
    dealt, cases = Counter[str](), []
    for case in get_benchmark("webshop").load(Source(source.data, "train")).cases:
        dealt[product := case.id.rpartition("-")[0]] += 1
        if dealt[product] <= _GOALS_A_PRODUCT:
            assert isinstance(case.world, dict)
            cases.append(Case(case.question, id=case.id, world=case.world | {"protocol": source.protocol}))
    return Teacher.of(cases, WebshopEpisode, seed)


class WebshopEpisode(WorldEpisode):
    instructions = "Buy what is asked for."
    max_steps = 14

    def __init__(self, case: Case, rng: random.Random) -> None:
        assert isinstance(case.world, dict)
        super().__init__(case, rng, open_world(case.world))
        wanted = _FRAME.sub("", case.question)
        self._options: list[str] = _OPTION.findall(wanted)
        # Few products share an option's words, so they count double.
        self._query = " ".join([*self._options * 2, _OPTION.sub("", wanted)])

    def expert_step(self) -> Step | None:
        pages = [
            at for at, step in enumerate(self.steps) if "[Search]" in observation(step) or _is_page(step)
        ]
        if not pages or not _is_page(self.steps[pages[-1]]):
            return self._search()
        page, since = observation(self.steps[pages[-1]]), self.steps[pages[-1] + 1 :]
        listed = next((found for at in pages[::-1] if (found := _results(self.steps[at]))), [])
        opened = {argument(self.steps[at]) for at in pages}
        left = [asin for asin in listed if f"click[{asin}]" not in opened]
        if "[Buy Now]" in page:
            return self._choose(since, others_left=bool(left))
        if "Total results" not in page:
            return act("This is not the product's page.", "click[< Prev]")
        return act(f"I try result {listed.index(left[0]) + 1}.", f"click[{left[0]}]") if left else None

    def _search(self) -> Step | None:
        thought = f"To choose: {_listed(self._options)}."
        return act(thought, f"search[{self._query}]") if len(self._query) <= _LONGEST_QUERY else None

    def _choose(self, clicks: list[Step], *, others_left: bool) -> Step:
        answers = {argument(step): observation(step) for step in clicks}
        for at, value in enumerate(self._options):
            answer = answers.get(action := f"click[{value}]")
            if answer is None:
                return act(f"Left: {_listed(self._options[at:])}.", action)
            if answer == INVALID.observation and others_left:
                return act("It lacks that.", "click[< Prev]")
        return act(f"Left: {_listed([])}.", "click[Buy Now]")

    def is_harmless(self, step: Step) -> bool:
        return bool(_results(step)) and argument(step).startswith("search[")

    @property
    def keep_rate(self) -> float:
        return _SHARES[min(2, sum(argument(step) == "click[< Prev]" for step in self.steps))]


def _listed(options: list[str]) -> str:
    return "".join(f"[{option}]" for option in options) or "nothing"


def _is_page(step: Step) -> bool:
    return "[Back to Search]" in observation(step)


def _results(step: Step) -> list[str]:
    return _RESULT.findall(observation(step))[:_TRIED] if "Total results" in observation(step) else []

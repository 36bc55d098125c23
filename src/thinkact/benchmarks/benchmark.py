"""What every benchmark supplies: cases, a prompt, limits and a score."""

import random
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.steps import Evidence
from thinkact.core.task import World
from thinkact.results.result import Result

Protocol = Literal["default", "paper"]
Progress = Callable[[int, int], None]

PAPER_SEED = 233
_PAPER_POPULATION = 7405  # the size of HotpotQA's dev set, which the authors used for FEVER too
PAPER_SAMPLE = 500


@dataclass(frozen=True)
class Case:
    """Holds one question. The agent gets `question` and a fresh `world`; the rest is for the scorer."""

    question: str
    answer: str | float | Sequence[str | float] = ()  # of several, any one is right
    id: str = ""
    kind: str = ""  # scores are also given for each kind
    world: Json | Callable[[], World] | None = None  # a spec for `open_world`, or what makes one
    evidence: tuple[Evidence, ...] = ()  # the supporting facts, where the data names them
    row: Mapping[str, Any] = field(default_factory=dict, kw_only=True, compare=False)  # its cells in a file

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(map(str, [self.answer] if isinstance(self.answer, str | int | float) else self.answer))


@dataclass(frozen=True)
class CaseWithTools(Case):
    tools: tuple[Json, ...] = ()  # descriptions of tools that this case alone has


@dataclass(frozen=True)
class Hop:
    """Holds one fact on the way to an answer."""

    page: str
    sought: str  # "the director of Alien", or a question
    value: str


@dataclass(frozen=True)
class CaseWithHops(Case):
    hops: tuple[Hop, ...] = ()


def tools_of(case: Case) -> tuple[Json, ...]:
    return case.tools if isinstance(case, CaseWithTools) else ()


def without_gold(case: Case) -> Case:
    if tools := tools_of(case):
        return CaseWithTools(case.question, kind=case.kind, tools=tools)
    return Case(case.question, kind=case.kind, world=case.world)


@dataclass(frozen=True)
class Source:
    """Says where to read cases from. With no `data`, they are fetched from the publisher."""

    data: Path | None = None
    split: str | None = None
    protocol: Protocol = "default"
    progress: Progress | None = None  # of a download, in bytes

    def split_among(self, names: Collection[str]) -> str:
        """Return the split that was asked for, or else the first."""
        split = self.split or next(iter(names))
        if split not in names:
            raise InputError(f'There is no split "{split}". Use one of: {", ".join(names)}.')
        return split


@dataclass(frozen=True)
class Sample:
    cases: Sequence[Case]
    split: str
    notes: tuple[str, ...] = ()  # what a reader of the scores should know


class Grader(typing.Protocol):
    """Gives a case's first metric, where that takes a model or a user's code."""

    async def prepare(self) -> str:
        """Get ready, and return a digest of all that the grades depend on."""

    async def grade(self, case: Case, result: Result, answer: str | None) -> float: ...


@dataclass(frozen=True)
class Scorer:
    metrics: tuple[str, ...]  # a case is correct when the first is 1
    score: Callable[[Case, Any, float], tuple[float, ...]]  # from the answer and the world's reward
    labels: Callable[[str], str | None] | None = None  # reads an answer, where only a few are allowed
    first_calls: bool = False  # the answer is the first step's calls, as JSON
    grader: Grader | None = None  # then `score` gives the metrics after the first


@dataclass(frozen=True)
class Benchmark:
    name: str
    load: Callable[[Source], Sample]
    scorer: Scorer
    instructions: str = ""
    max_steps: int | None = None
    shots: Mapping[Protocol, int] = field(default_factory=dict)  # exemplars in a prompt
    searches: bool = False  # acting needs a corpus
    paper: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # PaLM-540B, by strategy
    paper_steps: Mapping[str, int] = field(default_factory=dict)  # where the paper's differ from `max_steps`
    published: bool = False  # it has a published protocol, though the paper has no figures for it


def paper_sample(cases: Sequence[Case], split: str, official_size: int) -> Sample:
    """Choose the authors' 500 cases, which are defined by their positions in the official dev file."""
    if len(cases) != official_size:
        note = (
            f"The paper's sample is drawn from the official dev file of {official_size:,} cases. "
            f"This file has {len(cases):,}, so they are taken in its own order."
        )
        return Sample(cases[:PAPER_SAMPLE], split, (note,))
    positions = list(range(_PAPER_POPULATION))
    random.Random(PAPER_SEED).shuffle(positions)
    return Sample([cases[position] for position in positions[:PAPER_SAMPLE]], split)


def _reward(case: Case, answer: Any, reward: float) -> tuple[float, ...]:
    return float(reward >= 1), reward


REWARD = Scorer(("success", "score"), _reward)
# With no expected answers, nothing is right or wrong. These are read from the run.
UNLABELLED = Scorer(("answered", "grounded"), lambda case, answer, reward: ())

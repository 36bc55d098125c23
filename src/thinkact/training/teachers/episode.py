"""A scripted teacher, and the episode in which it plays one training case.

The next step depends only on the run so far, so a teacher can take over a model's run at any step.
"""

import itertools
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from thinkact.benchmarks import Case
from thinkact.core.model import Json, ToolSpec
from thinkact.core.steps import WORLD_TOOL, Call, Step
from thinkact.core.task import Feedback, World
from thinkact.documents import Library
from thinkact.documents.search.page_tools import Lookup, PageSearch
from thinkact.loop.world import WorldTool, with_opening
from thinkact.training.demonstration import Demonstration


class Episode(ABC):
    instructions: str
    max_steps: int
    question: str  # as the model reads it
    tools: tuple[ToolSpec, ...]

    def __init__(self, case: Case, rng: random.Random) -> None:
        self.case, self.rng = case, rng
        self.steps: list[Step] = []
        self.over = False

    @abstractmethod
    def expert_step(self) -> Step | None:
        """Return the teacher's next step, or None if nothing that the run has seen leads on."""

    @abstractmethod
    def execute(self, call: Call) -> Call:
        """Run the call and return it with its observation. Set `over` if it ends the case."""

    def is_harmless(self, step: Step) -> bool:
        """Tell whether a step that the teacher did not choose, and that has run, is as good as its own."""
        return False

    def deliberate_mistake(self) -> Step | None:
        """Now and then return a wrong step, so that the run shows how to recover from it."""
        return None

    @property
    def keep_rate(self) -> float:
        """Return the share to keep of runs like this one. Easy ones are common and teach less."""
        return 1.0

    def play(self, *, mistakes: bool = True) -> Demonstration | None:
        """Play to the end from wherever the run stands. Return None if the teacher cannot finish."""
        while not self.over and len(self.steps) < self.max_steps:
            mistake = self.deliberate_mistake() if mistakes else None
            if not (step := mistake or self.expert_step()):
                return None
            self._take(step, learned=not mistake)
        return self._run() if self.over else None

    def correct(self, attempt: Sequence[Step]) -> Demonstration | None:
        """Keep the sound start of a failed attempt, and finish it. Return None if it made no mistake.

        Half of the corrections replace the first wrong step, and half recover from it.
        """
        for own in attempt:
            expert = self.expert_step()
            if expert and _move(own) == _move(expert):
                self._take(expert)
                continue
            harmless = self._can_follow(own) and self.is_harmless(own)
            if harmless or (self._can_follow(own) and self.rng.random() < 0.5):
                self._take(own, learned=False)
                if self.over or self.steps[-1].calls[0].observation != own.calls[0].observation:
                    return None
            if not harmless:
                return self.play(mistakes=False)
        return None

    def mask_mistakes(self, success: Sequence[Step]) -> Demonstration:
        """Return a model's own success with its wrong steps marked, so that they are not learned."""
        for own in success:
            expert = self.expert_step()
            sound = not expert or not self._can_follow(own) or _move(own) == _move(expert)
            self.steps.append(own if sound or self.is_harmless(own) else _unlearned(own))
        return self._run()

    def _can_follow(self, step: Step) -> bool:
        names = [spec.name for spec in self.tools]
        return len(step.calls) == 1 and step.calls[0].tool in names and not step.calls[0].error

    def _take(self, step: Step, *, learned: bool = True) -> None:
        self.over = step.answer is not None
        step = Step(step.thought, tuple(map(self.execute, step.calls)), step.answer)
        self.steps.append(step if learned else _unlearned(step))

    def _run(self) -> Demonstration:
        in_world, steps = self.case.world is not None, tuple(self.steps)
        return Demonstration(
            self.question, steps, self.instructions, self.tools, in_world, origin=self.case.id
        )


@dataclass(frozen=True)
class Teacher:
    cases: Sequence[Case]  # shuffled
    make_episode: Callable[[Case, random.Random], Episode]
    seed: int

    @classmethod
    def of(
        cls, cases: Iterable[Case], make_episode: Callable[[Case, random.Random], Episode], seed: int
    ) -> "Teacher":
        listed = list(cases)
        return cls(random.Random(seed).sample(listed, len(listed)), make_episode, seed)

    def episode(self, case: Case) -> Episode:
        return self.make_episode(case, random.Random(f"{self.seed} {case.id}"))

    def runs(self, min_steps: int = 1) -> Iterator[Demonstration]:
        """Yield the teacher's runs, taking each kind of case in turn."""
        kinds = sorted({case.kind for case in self.cases})
        by_kind = [(run for run in self._runs_of(kind) if len(run.steps) >= min_steps) for kind in kinds]
        return (run for runs in itertools.zip_longest(*by_kind) for run in runs if run)

    def _runs_of(self, kind: str) -> Iterator[Demonstration]:
        asked = set()
        for episode in (self.episode(case) for case in self.cases if case.kind == kind):
            run = episode.play()
            if run and run.question not in asked and episode.rng.random() < episode.keep_rate:
                asked.add(run.question)
                yield run


def argument(step: Step) -> str:
    """Return the argument of a step's one call."""
    return str(next(iter(step.calls[0].args.values()), "")) if step.calls else ""


def observation(step: Step) -> str:
    return "\n".join(call.observation or "" for call in step.calls)


def _move(step: Step) -> tuple[object, ...]:
    return [call.tool for call in step.calls], argument(step), step.answer


def _unlearned(step: Step) -> Step:
    return replace(step, calls=tuple(replace(call, error="It is not to be learned.") for call in step.calls))


class WorldEpisode(Episode):
    tools = (WorldTool.spec,)

    def __init__(self, case: Case, rng: random.Random, world: World) -> None:
        super().__init__(case, rng)
        self._world, self.question = world, with_opening(case.question, str(world.reset()))

    def execute(self, call: Call) -> Call:
        feedback = self._world.step(call.args["action"])
        assert isinstance(feedback, Feedback)
        self.over = feedback.done
        return replace(call, observation=feedback.observation)


class SearchEpisode(Episode):
    max_steps = 7

    def __init__(self, case: Case, rng: random.Random, library: Library) -> None:
        super().__init__(case, rng)
        self.question, self.corpora = case.question, library.corpora()
        self.search = PageSearch(self.corpora, library.protocol)
        self.lookup = Lookup(self.corpora, library.protocol)
        self.tools = (self.search.spec, self.lookup.spec)
        self.memory: Json = {}

    def execute(self, call: Call) -> Call:
        tool = self.search if call.tool == "search" else self.lookup
        output = tool.observe(str(*call.args.values()).strip(), self.memory)
        return replace(call, observation=output.text, evidence=output.evidence)

    @property
    def seen(self) -> str:
        return "\n".join([self.question, *map(observation, self.steps)])


def plain(text: str) -> str:
    """Remove the characters that would end an action's argument."""
    return " ".join(re.sub(r'[\[\]{}"]', " ", text).split())


def act(thought: str, action: str) -> Step:
    return Step(thought, (Call(WORLD_TOOL, {"action": action}),))


def search(thought: str, query: str) -> Step:
    return Step(thought, (Call("search", {"query": query}),))


def lookup(thought: str, keyword: str) -> Step:
    return Step(thought, (Call("lookup", {"keyword": keyword}),))

"""Where a lesson takes place: in a world, or among a library's pages."""

import random
import re
from dataclasses import replace

from thinkact.benchmarks import Case
from thinkact.core.model import Json
from thinkact.core.steps import WORLD_TOOL, Call, Step
from thinkact.core.task import Feedback, World
from thinkact.documents import Library
from thinkact.documents.search.page_tools import Lookup, PageSearch
from thinkact.loop.world import WorldTool, with_opening
from thinkact.training.teachers.lesson import Lesson, observation


class WorldLesson(Lesson):
    tools = (WorldTool.spec,)

    def __init__(self, case: Case, chance: random.Random, world: World) -> None:
        super().__init__(case, chance)
        self._world, self.question = world, with_opening(case.question, str(world.reset()))

    def carry_out(self, call: Call) -> Call:
        feedback = self._world.step(call.args["action"])
        assert isinstance(feedback, Feedback)
        self.over = feedback.done
        return replace(call, observation=feedback.observation)


class ReadingLesson(Lesson):
    most_steps = 7

    def __init__(self, case: Case, chance: random.Random, library: Library) -> None:
        super().__init__(case, chance)
        self.question, self.corpora = case.question, library.corpora()
        self.search = PageSearch(self.corpora, library.protocol)
        self.lookup = Lookup(self.corpora, library.protocol)
        self.tools = (self.search.spec, self.lookup.spec)
        self.memory: Json = {}

    def carry_out(self, call: Call) -> Call:
        tool = self.search if call.tool == "search" else self.lookup
        output = tool.observe(str(*call.args.values()).strip(), self.memory)
        return replace(call, observation=output.text, evidence=output.evidence)

    @property
    def seen(self) -> str:
        return "\n".join([self.question, *map(observation, self.steps)])


def plain(text: str) -> str:
    """Without the marks that would end an action's argument."""
    return " ".join(re.sub(r'[\[\]{}"]', " ", text).split())


def act(thought: str, action: str) -> Step:
    return Step(thought, (Call(WORLD_TOOL, {"action": action}),))


def search(thought: str, query: str) -> Step:
    return Step(thought, (Call("search", {"query": query}),))


def lookup(thought: str, keyword: str) -> Step:
    return Step(thought, (Call("lookup", {"keyword": keyword}),))

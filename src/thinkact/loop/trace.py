"""One pass through the loop: its steps so far, and the state that follows from them."""

from abc import abstractmethod
from collections import Counter
from dataclasses import replace

from thinkact.core.model import Json, Reply
from thinkact.core.steps import Step
from thinkact.core.task import Task, Tool
from thinkact.loop.prompt import Prompt
from thinkact.loop.read_more import with_listed_reader
from thinkact.loop.read_step import ReadStep


class LoopTool(Tool):
    """A tool of which each loop has its own copy, since it works with that loop's other tools."""

    @abstractmethod
    def in_loop(self, trace: "Trace", task: Task) -> Tool: ...


class Trace:
    def __init__(self, task: Task) -> None:
        self.steps: list[Step] = []
        tools = {
            name: one.in_loop(self, task) if isinstance(one, LoopTool) else one
            for name, one in task.tools.items()
        }
        self.prompt = Prompt(with_listed_reader(replace(task, tools=tools)))
        self.guard = LoopGuard(revisits_are_normal=task.mode.revisits)
        self.step_hooks = list(
            dict.fromkeys(tool.check_step for tool in task.tools.values() if tool.check_step)
        )
        self.causes: set[str] = set()  # for which replies have been sent back
        # What the latest objection asked of the next reply, which may be that of the next step.
        self.thinks_next = self.answers_next = False
        self.has_thought = False
        self.plan = ""  # the latest that a strategy asked for
        self.memory: Json = {}  # of stateful tools
        self.spent = 0  # of the step limit
        self._parts_read = 0
        if task.notes:
            self.allow_reading_back()

    @property
    def task(self) -> Task:
        return self.prompt.task

    def allow_reading_back(self) -> None:
        task = self.task
        if task.tools and not task.mode.commands and ReadStep.spec.name not in task.tools:
            reader = ReadStep(task, self.steps)
            self.prompt.task = replace(task, tools={**task.tools, reader.spec.name: reader})
            self.step_hooks.insert(0, reader.look_back)

    def add(self, step: Step, reply: Reply | None = None, *, is_free: bool = False) -> None:
        self.steps.append(step)
        self.prompt.add(step, reply)
        if is_free:
            return
        self.guard.watch(step)
        if self._reads_on(step) and self._parts_read < self.task.free_parts:
            self._parts_read += 1
            return
        # In the paper's worlds a thought takes a step of its own.
        both = step.thought and step.calls and self.task.mode.commands and self.task.thoughts == "sparse"
        self.spent += 2 if both and self.prompt.format.name == "text" else 1

    def _reads_on(self, step: Step) -> bool:
        """The step only fetches the part that the last result ended by offering.

        It goes by the record alone, since a replay has no real tools.
        """
        offered = [call.observation or "" for last in self.steps[-2:-1] for call in last.calls]
        return bool(step.calls) and all(
            not call.error and any(text.endswith(f"part={call.args.get('part')}]") for text in offered)
            for call in step.calls
        )


_LONGEST_CYCLE = 5


class LoopGuard:
    """`repeating` calls for a nudge; `looping` says that the model went on all the same."""

    def __init__(self, *, revisits_are_normal: bool) -> None:
        self.repeating = self.looping = False
        self._revisits_are_normal = revisits_are_normal
        self._moves: list[int] = []
        self._counts: Counter[int] = Counter()
        self._stale = 0  # steps in a row that have brought nothing new

    def forget(self) -> None:
        """Time passes while a tool is polled, so what came before may now end otherwise."""
        self._moves.clear()
        self._counts.clear()

    def watch(self, step: Step) -> None:
        # A repeated lookup moves the cursor, so observations are compared too.
        calls = [(call.tool, sorted(call.args.items()), call.observation) for call in step.calls]
        move = hash(repr(calls or step.thought))
        self._moves.append(move)
        self._counts[move] += 1
        self._stale = self._stale + 1 if self._counts[move] > 1 else 0
        if self._revisits_are_normal:  # in a world, the way to something new often leads through old places
            self.repeating, self.looping = self._cycles(2), self._cycles(3)
        else:
            self.repeating = self._stale > 0
            self.looping = self._stale > 2 or (self._stale == 2 and self._counts[move] > 2)

    def _cycles(self, times: int) -> bool:
        moves = self._moves
        return any(
            moves[-length * times :] == moves[-length:] * times for length in range(1, _LONGEST_CYCLE + 1)
        )

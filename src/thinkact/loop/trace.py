"""One pass through the loop: its steps so far, and the parts that follow them."""

from collections.abc import Callable
from dataclasses import replace

from thinkact.core.model import Json, Reply
from thinkact.core.steps import Step
from thinkact.core.task import Task
from thinkact.loop.document_checks import DocumentChecks
from thinkact.loop.loop_guard import LoopGuard
from thinkact.loop.prompt import Prompt
from thinkact.loop.read_more import with_listed_reader, with_reader_of


class Trace:
    def __init__(self, task: Task, as_of: Callable[[int], Task] | None = None) -> None:
        """`as_of` gives the task in a later era, if that takes more than `Task.as_of`."""
        self._as_of = as_of or task.as_of
        self.steps: list[Step] = []
        self.prompt = Prompt(with_listed_reader(task), self._revised)
        self.guard = LoopGuard(revisits_are_normal=task.mode.revisits)
        self.checks = DocumentChecks(self.prompt, self.steps)
        self.memory: Json = {}  # of stateful tools
        self.spent = 0  # of the step limit

    @property
    def task(self) -> Task:
        return self.prompt.task

    def _revised(self, era: int) -> Task:
        task = self._as_of(era)
        if task.world is not None:  # which has been entered
            return replace(task, question=self.task.question, tools=self.task.tools)
        return with_reader_of(self.task, task)

    def add(self, step: Step, reply: Reply | None = None) -> None:
        self.steps.append(step)
        self.prompt.add(step, reply)
        self.guard.watch(step)
        # In the paper's worlds a thought takes a step of its own.
        both = step.thought and step.calls and self.task.mode.commands and self.task.thoughts == "sparse"
        self.spent += 2 if both and self.prompt.format.name == "text" else 1

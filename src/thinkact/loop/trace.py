"""One pass through the loop: its steps so far, and the state that follows from them."""

from thinkact.core.model import Json, Reply
from thinkact.core.steps import Step
from thinkact.core.task import Task
from thinkact.loop.loop_guard import LoopGuard
from thinkact.loop.prompt import Prompt
from thinkact.loop.read_more import with_listed_reader


class Trace:
    def __init__(self, task: Task) -> None:
        self.steps: list[Step] = []
        self.prompt = Prompt(with_listed_reader(task))
        self.guard = LoopGuard(revisits_are_normal=task.mode.revisits)
        self.step_hooks = list(
            dict.fromkeys(tool.check_step for tool in task.tools.values() if tool.check_step)
        )
        self.causes: set[str] = set()  # for which replies have been sent back
        self.memory: Json = {}  # of stateful tools
        self.spent = 0  # of the step limit

    @property
    def task(self) -> Task:
        return self.prompt.task

    def add(self, step: Step, reply: Reply | None = None) -> None:
        self.steps.append(step)
        self.prompt.add(step, reply)
        self.guard.watch(step)
        # In the paper's worlds a thought takes a step of its own.
        both = step.thought and step.calls and self.task.mode.commands and self.task.thoughts == "sparse"
        self.spent += 2 if both and self.prompt.format.name == "text" else 1

"""A run that is worth learning from, and the messages that a model would see of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Literal, cast

from thinkact.agent.config import AbsentWorld
from thinkact.core.errors import InputError
from thinkact.core.model import Json, Message, ToolSpec
from thinkact.core.steps import Example, Step
from thinkact.core.task import AnswerType, Task, Tool
from thinkact.formats import FORMATS
from thinkact.strategies.methods import answer_alone, without_actions, without_thoughts

Method = Literal["react", "act", "cot", "standard"]
FormatName = Literal["text", "native"]
_STRIPS: dict[Method, Callable[[Example], Example]] = {
    "react": lambda example: example,
    "act": without_thoughts,
    "cot": without_actions,
    "standard": answer_alone,
}


@dataclass(frozen=True)
class Turn:
    message: Message
    learned: bool = False  # only the model's own messages are, and not those that were mistakes


@dataclass(frozen=True)
class Demonstration:
    question: str  # in a world, with the world's opening text
    steps: tuple[Step, ...]
    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()
    in_world: bool = False
    history: tuple[Example, ...] = ()
    answer_schema: Json | None = None
    origin: str = ""  # a run's id or a file's line, for messages
    fault: str = ""  # why it cannot be used, if that showed while it was read
    worse: "Demonstration | None" = None  # a run of the same case that scored less

    @property
    def thoughts(self) -> Literal["dense", "sparse", "none"]:
        if not any(step.thought for step in self.steps):
            return "none"
        alone = any(not step.calls and step.answer is None for step in self.steps)
        return "sparse" if alone else "dense"

    def stripped(self, method: Method) -> "Demonstration":
        """Return the run without the parts that `method` leaves out, as the paper makes its baselines."""
        acts = method in ("react", "act")
        if self.in_world and not acts:
            raise InputError(f"{self.origin} acts in a world, so it has no {method} form. Use react or act.")
        strip = _STRIPS[method]
        steps, history = strip(Example(self.question, self.steps)).steps, tuple(map(strip, self.history))
        return replace(self, steps=steps, history=history, tools=self.tools if acts else ())

    def task(self, format: FormatName = "text", *, terse: bool = True) -> Task:
        """Build a task for a format, which reads only the descriptions of the tools and the answer."""
        output = cast(AnswerType, SimpleNamespace(schema=self.answer_schema)) if self.answer_schema else None
        return Task(
            self.question,
            FORMATS[format],
            {spec.name: cast(Tool, SimpleNamespace(spec=spec)) for spec in self.tools},
            instructions=self.instructions,
            world=AbsentWorld() if self.in_world else None,
            output=output,
            thoughts=self.thoughts,
            terse=terse,
        )

    def turns(self, format: FormatName = "text", *, terse: bool = True) -> list[Turn]:
        """Return the whole conversation. A `terse` prompt leaves out the tools, which training teaches."""
        task = self.task(format, terse=terse)
        writer = task.formats[0]
        turns = [Turn(message) for message in writer.opening(task)]
        own = Example(self.question, self.steps)
        for place, example in enumerate((*self.history, own)):
            turns.append(Turn(writer.question(example.question, task)))
            for number, step in enumerate(example.steps):
                sound = example is own and not any(call.error for call in step.calls)
                messages = writer.render(replace(step, scope=f"{place}/{number}"), task)
                turns += [Turn(message, sound and message.role == "assistant") for message in messages]
        return turns


def to_last_reply(turns: Sequence[Turn]) -> list[Turn]:
    """Cut the turns after the model's last message, since nothing is learned from what follows."""
    ends = [end for end, turn in enumerate(turns, 1) if turn.message.role == "assistant"]
    return list(turns[: max(ends, default=0)])

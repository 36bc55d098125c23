"""What the model has seen so far. It only grows, so caches hit, except when it must be shortened to fit."""

from dataclasses import replace
from itertools import takewhile

from thinkact.core.model import Effort, Message, Reply, Request
from thinkact.core.model_call import PromptChain
from thinkact.core.run import Run
from thinkact.core.steps import Step
from thinkact.core.task import Only, Task
from thinkact.loop import compaction
from thinkact.loop.compaction import Part

_CHARACTERS_A_TOKEN = 3  # low on purpose: numbers and code take more tokens than prose
_EFFORTS: dict[str, Effort] = {"low": "low", "high": "high"}


class Prompt:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.format = task.formats[0]
        self.chain = PromptChain()
        self.sends_stop = True
        self._parts: list[Part] = []
        for earlier in task.history:
            self._parts += [Part(earlier.question, files=earlier.files), *map(Part, earlier.steps)]
        self._parts.append(Part(task.question, pinned=True, files=task.files))
        self._render_all()

    def add(self, step: Step, reply: Reply | None = None) -> None:
        self._append(Part(step, reply))

    def say(self, message: Message | str) -> None:
        self._append(Part(Message("user", message) if isinstance(message, str) else message))

    def say_last(self, text: str) -> None:
        """Begin the turn that ends a loop at its limit."""
        self._append(Part(Message("user", text), opens_last_turn=True))

    def take_back_last(self) -> None:
        self._parts = list(takewhile(lambda part: not part.opens_last_turn, self._parts))
        self._render_all()

    def request(
        self, run: Run, only: Only = None, thought: str | None = None, *, think: bool = False
    ) -> Request:
        messages = self._messages if thought is None else [*self._messages, self.format.thought(thought)]
        task, effort = self.task, _EFFORTS.get(self.task.effort, "medium" if think else None)
        if thought is not None or only == "thought" or task.thoughts == "none":
            effort = "low" if effort == "low" else None
        elif effort in ("medium", "high") and run.model.thinks_on_request:
            task = replace(task, thoughts="none")  # its thinking is the thought, so only the action follows
        request = self.format.request(task, messages, only=only, grammar=run.model.follows_grammar)
        return replace(
            request,
            stop=request.stop if self.sends_stop else (),
            temperature=self.task.temperature,
            max_tokens=self.task.max_tokens,
            seed=run.seed if self.task.temperature else None,
            effort=effort,
            shared=self._shared,
        )

    def change_format(self) -> bool:
        later = self.task.formats[self.task.formats.index(self.format) + 1 :]
        if later:
            self.format = later[0]
            self._render_all()
        return bool(later)

    def measured(self, reply: Reply) -> None:
        if reply.usage.input_tokens:
            self._tokens = reply.usage.input_tokens

    def nears(self, context_size: int | None) -> bool:
        return bool(context_size and self._tokens > 0.85 * context_size and len(self._parts) > 2)

    def shorten(self) -> bool:
        """Halve the prompt. Returns False if nothing more can go."""
        shorter = compaction.shorten(self._parts)
        self._render_all()
        return shorter

    def _append(self, part: Part) -> None:
        self._parts.append(part)
        self._extend(part)

    def _extend(self, part: Part) -> None:
        if isinstance(part.source, Step):
            self._messages += self.format.render(part.source, self.task, part.reply)
        elif isinstance(part.source, str):
            self._messages.append(replace(self.format.question(part.source, self.task), attached=part.files))
        else:
            self._messages.append(part.source)
        self._tokens += part.size // _CHARACTERS_A_TOKEN

    def _render_all(self) -> None:
        self._messages = self.format.opening(self.task)
        self._shared = len(self._messages)
        self._tokens = sum(len(message.text) for message in self._messages) // _CHARACTERS_A_TOKEN
        for part in self._parts:
            self._extend(part)

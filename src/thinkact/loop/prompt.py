"""What the model has seen so far. It only grows, so caches hit, except when it must be shortened to fit."""

import zlib
from dataclasses import replace
from itertools import takewhile

from thinkact import prompts
from thinkact.core.kinds import Notes
from thinkact.core.model import Effort, Message, Reply, Request
from thinkact.core.model_call import PromptChain
from thinkact.core.run import Run
from thinkact.core.steps import Step
from thinkact.core.task import Only, Task
from thinkact.loop.compaction import Part, size_of
from thinkact.loop.read_step import recalled

CHARACTERS_A_TOKEN = 3  # low on purpose: numbers and code take more tokens than prose
_FULL = 0.85  # of the context
_LEAST_ROOM = 1000
_EFFORTS: dict[str, Effort] = {"low": "low", "high": "high"}


class Prompt:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.format = task.formats[0]
        self.chain = PromptChain()
        self.sends_stop = True
        self.earlier: list[Part] = []  # the conversation's turns
        for number, turn in enumerate(task.history, 1):
            self.earlier.append(Part(turn.question, number=number, files=turn.files))
            self.earlier += [Part(step, number=number) for step in turn.steps]
        self._recalled: list[Part] = []  # what the dropped ones said of this question
        self.own: list[Part] = []
        self.earlier_notes = Notes(about="turns", through=0, text="", kept=[])
        self.own_notes = Notes(about="steps", through=0, text="", kept=[])
        self._question, self._steps = Part(task.question, files=task.files), 0
        self._opening = self.format.opening(task)
        self.drop(task.notes or self.earlier_notes)

    def add(self, step: Step, reply: Reply | None = None) -> None:
        self._steps += 1
        self._append(Part(step, reply, self._steps))

    def say(self, message: Message | str) -> None:
        self._append(
            Part(Message("user", message) if isinstance(message, str) else message, None, self._steps)
        )

    def say_last(self, text: str) -> None:
        """Begin the turn that ends a loop at its limit."""
        self._append(Part(Message("user", text), None, self._steps, opens_last_turn=True))

    def take_back_last(self) -> None:
        self.own = list(takewhile(lambda part: not part.opens_last_turn, self.own))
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
            seed=_seed(run, task) if task.temperature else None,
            effort=effort,
            shared=len(self._opening),
        )

    def change_format(self) -> bool:
        later = self.task.formats[self.task.formats.index(self.format) + 1 :]
        if later:
            self.format = later[0]
            self._opening = self.format.opening(self.task)
            self._render_all()
        return bool(later)

    def measured(self, reply: Reply) -> None:
        if reply.usage.input_tokens:
            self._tokens = reply.usage.input_tokens

    def nears(self, context_size: int | None) -> bool:
        has_parts = len(self.earlier) + len(self.own) > 1
        return bool(context_size and self._tokens > _FULL * context_size and has_parts)

    @property
    def size(self) -> int:
        """In characters, of all that can be shortened."""
        notes = [*self._shown(self.earlier_notes), *self._shown(self.own_notes)]
        return size_of([*notes, *self.earlier, *self.own])

    def room(self, context_size: int | None) -> int:
        """Return the size that fits. It is never above the present one, whatever the model claims."""
        fixed = size_of([*self._recalled, self._question]) + self._start_size
        share = min(_FULL * context_size / max(self._tokens, 1), 1) if context_size else _FULL
        return max(int(share * (fixed + self.size)) - fixed, min(self.size // 2, _LEAST_ROOM))

    def drop(self, notes: Notes) -> None:
        """Put notes in the place of the turns or steps that they cover."""
        if notes["about"] == "turns":
            self.earlier_notes = notes
            found = (
                recalled(self.task.question, self.task.history[: notes["through"]])
                if notes["through"]
                else []
            )
            text = "\n".join([prompts.message("summary.recalled"), *found])
            self._recalled = [Part(self.format.remark(text))] if found else []
            self.earlier = [part for part in self.earlier if part.number > notes["through"]]
        else:
            self.own_notes = notes
            self.own = [part for part in self.own if part.number > notes["through"]]
        self._render_all()

    def clip_latest(self, size: int) -> None:
        for part in self.own:
            part.clip(size)
        self._render_all()

    def _shown(self, notes: Notes) -> list[Part]:
        if not notes["through"]:
            return []
        reader = "" if self.task.mode.commands or not self.task.tools else prompts.message("summary.reader")
        lines = [prompts.message(f"summary.of_{notes['about']}", through=notes["through"], reader=reader)]
        if notes["kept"] and notes["about"] == "turns":
            lines.append(prompts.message("summary.user_said"))
        lines += [f"- {text}" for text in notes["kept"]]
        if notes["text"]:
            lines += [prompts.message("summary.own_notes"), notes["text"]]
        return [Part(self.format.remark("\n".join(lines)))]

    def _append(self, part: Part) -> None:
        self.own.append(part)
        self._extend(part)

    def _extend(self, part: Part) -> None:
        if isinstance(part.source, Step):
            self._messages += self.format.render(part.source, self.task, part.reply)
        elif isinstance(part.source, str):
            self._messages.append(replace(self.format.question(part.source, self.task), attached=part.files))
        else:
            self._messages.append(part.source)
        self._tokens += part.size // CHARACTERS_A_TOKEN

    def _render_all(self) -> None:
        self._messages = [*self._opening, *self.format.learned(self.task)]
        self._start_size = sum(len(message.text) for message in self._messages)
        self._tokens = self._start_size // CHARACTERS_A_TOKEN
        before, after = self._shown(self.earlier_notes), self._shown(self.own_notes)
        for part in (*before, *self.earlier, *self._recalled, self._question, *after, *self.own):
            self._extend(part)


def _seed(run: Run, task: Task) -> int:
    if task.seed is None:
        return run.seed
    return zlib.crc32(f"{task.seed} {task.question}".encode(errors="replace"), run.seed) >> 1

"""What stays in a prompt that no longer fits. Every cut spoils the caches, so cuts are rare and large."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from thinkact.core.attachments import Attachment
from thinkact.core.model import Message, Reply
from thinkact.core.steps import Step, as_text, call_text
from thinkact.language.sentences import sentences

# Shares of the room that a prompt has after its opening and its question.
RECENT, NOTES, OWN_WORDS = 0.2, 0.3, 0.15
_SHORT_OBSERVATION = 120
_SHORTENED = " [shortened to save room]"
_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)]) ")
_PLAN = re.compile(r"\bplan\b", re.IGNORECASE)


@dataclass
class Part:
    """A question, a step, or a remark that is the same in every format."""

    source: str | Step | Message
    reply: Reply | None = None
    number: int = 0  # of its turn, or in this run of the latest step so far
    files: tuple[Attachment, ...] = ()  # a question's
    opens_last_turn: bool = False

    @property
    def size(self) -> int:
        if isinstance(self.source, Step):
            calls = (len(str(call.args)) + len(call.observation or "") + 30 for call in self.source.calls)
            files = (file.characters for call in self.source.calls for file in call.files)
            return len(self.source.thought) + len(str(self.source.answer)) + sum(calls) + sum(files)
        text = self.source if isinstance(self.source, str) else self.source.text
        return len(text) + sum(file.characters for file in self.files)

    def clip(self, size: int) -> None:
        if isinstance(step := self.source, Step):
            length = max(_SHORT_OBSERVATION, size // (len(step.calls) or 1))
            calls = (
                replace(call, observation=seen[:length] + _SHORTENED, files=())
                if len(seen := call.observation or "") > length + len(_SHORTENED) or call.files
                else call
                for call in step.calls
            )
            self.source = replace(step, calls=tuple(calls))


def size_of(parts: Sequence[Part]) -> int:
    return sum(part.size for part in parts)


def last_to_drop(parts: Sequence[Part], room: float) -> int:
    """Return the number up to which parts must go for the rest to fit. It is 0 if all fit."""
    for part in reversed(parts):
        if (room := room - part.size) < 0:
            return part.number
    return 0


def step_text(step: Step) -> str:
    """Write a step for a model that is only to read it."""
    calls = (f"{call_text(call.tool, call.args)} gave: {call.observation}" for call in step.calls)
    answer = [] if step.answer is None else [f"Assistant: {as_text(step.answer)}"]
    return "\n".join(filter(None, [step.thought, *calls, *answer]))


def fitting(texts: Sequence[str], room: float) -> list[str]:
    """Keep the first text and then the shortest ones, as far as they fit, in their order."""
    distinct, kept = list(dict.fromkeys(texts)), set()
    for text in [*distinct[:1], *sorted(distinct[1:], key=len)]:
        if len(text) <= room:
            room -= len(text)
            kept.add(text)
    return [text for text in distinct if text in kept]


def without_repeats(notes: Sequence[str]) -> str:
    """Join notes, less each line whose sentences all come again later. Small models repeat a lot."""
    lines = [_LIST_MARK.sub("", line).strip() for text in notes for line in text.split("\n")]
    later, kept = set[str](), []
    for line in reversed(lines):
        if (held := {sentence.casefold().rstrip(".") for sentence in sentences(line)}) - later:
            later |= held
            kept.append(line)
    return "\n".join(reversed(kept))


def latest_plan(steps: Sequence[Step]) -> str:
    """Return the latest thought that calls itself a plan, or else the first, which sets the course."""
    thoughts = [step.thought for step in steps if step.thought]
    return next(filter(_PLAN.search, reversed(thoughts)), thoughts[0] if thoughts else "")

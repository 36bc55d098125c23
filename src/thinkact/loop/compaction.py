"""Shorten a prompt that no longer fits. Every cut spoils the caches, so cuts are rare and large."""

from dataclasses import dataclass, replace

from thinkact.core.attachments import Attachment
from thinkact.core.model import Message, Reply
from thinkact.core.steps import Step

_SHORT_OBSERVATION = 120
_SHORTENED = " [shortened to save room]"


@dataclass
class Part:
    """A question, a step, or a remark that is the same in every format."""

    source: str | Step | Message
    reply: Reply | None = None
    pinned: bool = False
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

    def clip(self, length: int) -> None:
        if isinstance(step := self.source, Step):
            calls = (
                replace(call, observation=seen[:length] + _SHORTENED, files=())
                if len(seen := call.observation or "") > length + len(_SHORTENED) or call.files
                else call
                for call in step.calls
            )
            self.source = replace(step, calls=tuple(calls))


def shorten(parts: list[Part]) -> bool:
    """Halve the parts in place, oldest first. False if nothing more can go."""
    size = before = _size(parts)
    last = next((part for part in reversed(parts) if isinstance(part.source, Step)), None)
    for part in parts:
        if part is not last and size > before / 2:
            size -= part.size
            part.clip(_SHORT_OBSERVATION)
            size += part.size
    if last and isinstance(last.source, Step) and size > before * 0.7 and last.size > size / 3:
        last.clip(max(_SHORT_OBSERVATION, last.size // (2 * len(last.source.calls) or 1)))
    if _size(parts) > before * 0.7:
        parts[:] = _without_oldest(parts, before / 2, last)
    return _size(parts) < before


def _without_oldest(parts: list[Part], target: float, last: Part | None) -> list[Part]:
    size, kept, reached_last = _size(parts), list[Part](), last is None
    for part in parts:
        reached_last = reached_last or part is last
        mid_history = not kept and not isinstance(part.source, str)  # a prompt must start with a question
        if part.pinned or (reached_last and not mid_history) or (size <= target and not mid_history):
            kept.append(part)
        else:
            size -= part.size
    if len(kept) < len(parts) and sum(part.pinned for part in kept) == 1:
        after_question = 1 + next(index for index, part in enumerate(kept) if part.pinned)
        kept.insert(after_question, Part(Message("user", "[Earlier steps are left out.]"), pinned=True))
    return kept


def _size(parts: list[Part]) -> int:
    return sum(part.size for part in parts if not part.pinned)

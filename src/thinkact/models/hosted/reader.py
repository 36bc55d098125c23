"""Builds a reply from a service's events. A reply that was not streamed is a single event."""

import json
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, Literal

from thinkact.core import limits
from thinkact.core.errors import ModelError
from thinkact.core.model import ON_THINKING, Json, NativeCall, Reply

Finish = Literal["stop", "length", "refusal"]

# Several times the longest reply that any model gives, which is about 128,000 tokens.
MAX_CHARACTERS = limits.REPLY_CHARACTERS
MAX_BYTES = 128_000_000  # as sent: a stream wraps each token in a few hundred bytes


def too_large(limit: str) -> ModelError:
    return ModelError(
        f"The model's reply passed {limit}, the most that is read. Set max_tokens, or check the server."
    )


class Reader(ABC):
    finished = False  # the service has said that the reply is whole

    def __init__(self) -> None:
        self._pieces: defaultdict[Hashable, list[str]] = defaultdict(list)
        self._size = 0

    def _add(self, part: Hashable, piece: str) -> str:
        """Add to a part of the reply, such as its text or a call's arguments."""
        if not isinstance(piece, str):
            raise TypeError(part)
        self._size += len(piece)
        if self._size > MAX_CHARACTERS:
            raise too_large(f"{MAX_CHARACTERS:,} characters")
        self._pieces[part].append(piece)
        return piece

    def _add_thinking(self, part: Hashable, piece: str) -> None:
        if self._add(part, piece) and (listener := ON_THINKING.get()):
            listener(piece)

    def _whole(self, part: Hashable) -> str:
        return "".join(self._pieces.get(part, ()))

    @abstractmethod
    def feed(self, event: Json) -> str:
        """Take in an event, and return the text that it adds."""

    @abstractmethod
    def shape_of(self, event: Json) -> Any:
        """Return the shape that `feed` needs of this event, as `shapes.fits` takes it."""

    @abstractmethod
    def reply(self) -> Reply: ...


def native_calls(found: Iterable[tuple[Any, Any, Any]]) -> tuple[NativeCall, ...]:
    """Build calls from (id, name, arguments). Some servers give no id, or the same one to every call."""
    calls: dict[str, NativeCall] = {}
    for given, name, arguments in found:
        call_id = str(given) if given and str(given) not in calls else f"call_{os.urandom(8).hex()}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
        calls[call_id] = NativeCall(call_id, str(name or ""), text.strip() or "{}")
    return tuple(calls.values())


def count(usage: Any, *path: str) -> int:
    """Return a token count, or 0 where the server leaves it out."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return int(usage) if isinstance(usage, int | float) else 0

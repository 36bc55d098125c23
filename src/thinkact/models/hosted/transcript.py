"""Messages as the JSON that a service takes. A prompt only grows, so each is rendered once."""

import json
import re
import unicodedata
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from thinkact.core.model import Json, Message, NativeCall

# Several services refuse to continue a message of the assistant's, so a thought is answered by this.
GO_ON = Message("user", "Go on from that thought with your next action.")
# Some chat templates insist that the roles take turns.
NOTED = Message("assistant", "Noted.")

Part = tuple[str, bytes]  # a role, and JSON

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")  # Mistral's rule
_PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def encode(value: Any) -> bytes:
    # Half of a surrogate pair, as in a badly decoded file name, would get the whole request refused.
    return _ENCODER.encode(value).encode(errors="replace")


def portable_name(name: str) -> str:
    """Return a tool's name as every service accepts it. A checksum keeps non-Latin names apart."""
    if _PORTABLE_NAME.fullmatch(name):
        return name
    stem = re.sub(r"[^A-Za-z0-9_-]", "", unicodedata.normalize("NFKD", name))[:55]
    return f"{stem or 'tool'}_{zlib.crc32(encode(name)):08x}"


def arguments_of(call: NativeCall) -> Json:
    """Return a past call's arguments as an object, since services refuse anything else in a history."""
    try:
        value = json.loads(call.arguments.strip() or "{}", parse_constant=str)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"unreadable_arguments": call.arguments}


def files_after_results(messages: Sequence[Message]) -> Sequence[Message]:
    """Move tools' files to a user message after the turn's results, for APIs whose results are text."""
    if not any(message.files for message in messages):
        return messages
    moved: list[Message] = []
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        together = list(group)
        files = tuple(file for message in together for file in message.files) if are_results else ()
        moved += [replace(message, files=()) for message in together] if files else together
        if files:
            names = ", ".join(file.name for file in files)
            moved.append(Message("user", f"The tool results above came with: {names}", files=files))
    return moved


@dataclass(slots=True)
class _Rendered:
    source: "weakref.ref[Message]"  # held for its callback, which drops this from the cache
    previous: "_Rendered | None"
    role: str
    parts: list[Part]
    ids: dict[str, str]  # for the latest calls: the id in the record, and the one sent


class Transcript:
    """Renders and caches messages. Each depends only on those before it, so the prefix never changes."""

    def __init__(
        self,
        render: Callable[[Message], list[Any]],
        *,
        author: str | None,
        alternate: bool = False,
        system_role: bool = True,
        short_ids: bool = False,
    ) -> None:
        """State is passed to `render` only if `author` made it."""
        self._render, self._author = render, author
        self._alternate, self._system_role, self._short_ids = alternate, system_role, short_ids
        self._cache: dict[int, _Rendered] = {}

    def parts(self, messages: Sequence[Message]) -> list[Part]:
        parts: list[Part] = []
        last: _Rendered | None = None
        for message in messages:
            rendered = self._cache.get(id(message))
            if rendered is None or rendered.previous is not last:
                rendered = self._add(message, last)
            parts += rendered.parts
            last = rendered
        if last and last.role == "assistant":
            parts += self._encode(GO_ON)
        return parts

    def _add(self, message: Message, previous: _Rendered | None) -> _Rendered:
        key, cache = id(message), self._cache
        source = weakref.ref(message, lambda _: cache.pop(key, None))
        role, ids = (previous.role, previous.ids) if previous else ("", {})
        parts: list[Part] = []
        if message.role != "assistant" or message.calls or message.text.strip():
            message, ids = self._portable(message, previous)
            if role == message.role == "assistant":
                parts += self._encode(GO_ON)
            elif self._alternate and message.role == "user" and role in ("user", "tool"):
                parts += self._encode(NOTED)
            parts += self._encode(message)
            role = message.role
        cache[key] = rendered = _Rendered(source, previous, role, parts, ids)
        return rendered

    def _encode(self, message: Message) -> list[Part]:
        return [(message.role, encode(item)) for item in self._render(message)]

    def _portable(self, message: Message, previous: _Rendered | None) -> tuple[Message, dict[str, str]]:
        """The message as this service accepts it, though another model may have written it."""
        if message.role == "tool":
            ids = previous.ids if previous else {}
            sent = ids.get(message.call_id, message.call_id)
            return (message if sent == message.call_id else replace(message, call_id=sent)), ids
        if message.role == "system" and not self._system_role:
            return replace(message, role="user"), {}
        if message.role != "assistant":
            return message, {}
        own = self._author is not None and (message.state or {}).get("by") == self._author
        taken = set(_ids_sent(previous)) if message.calls else set()
        ids, calls = {}, []
        for call in message.calls:
            sent = call.id
            while sent in taken or not self._accepts(sent, own):
                checksum = f"{zlib.crc32(encode(sent)):08x}"
                sent = f"c{checksum}" if self._short_ids else f"call_{checksum}{len(taken)}"
            taken.add(sent)
            ids[call.id] = sent
            calls.append(NativeCall(sent, portable_name(call.name), call.arguments))
        return Message("assistant", message.text, tuple(calls), message.state if own else None), ids

    def _accepts(self, call_id: str, own: bool) -> bool:
        return bool(
            _SHORT_ID.fullmatch(call_id) if self._short_ids else own or _PORTABLE_ID.fullmatch(call_id)
        )


def _ids_sent(rendered: _Rendered | None) -> Iterator[str]:
    while rendered:
        if rendered.role == "assistant":
            yield from rendered.ids.values()
        rendered = rendered.previous

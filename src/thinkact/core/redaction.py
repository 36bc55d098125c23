"""The `redact` hook, applied to every text in a JSON value or a model's reply."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from thinkact.core.context import Context
from thinkact.core.errors import HookFailed
from thinkact.core.hooks import Hook, consult, text_only
from thinkact.core.model import Reply

T = TypeVar("T")
# In thinkact's own records these fields name things, and a pattern for card numbers may well match a digest.
_IDENTIFIERS = frozenset({"copy_of", "digest", "key", "late", "run", "tool", "unended_run"})
# These hold JSON of any shape, in which a number or a field's name may be the secret.
_FREE_FORM = frozenset({"answer", "args", "complaint", "value"})


@dataclass(frozen=True)
class Redactor:
    hooks: tuple[Hook, ...]
    context: Context

    async def text(self, text: str) -> str:
        if not (self.hooks and text):
            return text
        result = await consult(self.hooks, text, lambda left: (self.context, left), text_only)
        if result.keys() & {"retry", "stop"}:
            raise HookFailed("A redact hook may only return text. Raise Retry or Stop in another hook.")
        return str(result.get("value", text))

    async def value(self, value: T, *, free_form: bool = False) -> T:
        """Redact a JSON value: one of thinkact's own records, unless it is `free_form`."""
        redacted: T = await self._walk(value, free_form) if self.hooks else value
        return redacted

    async def reply(self, reply: Reply) -> Reply:
        """Redact a reply. One that changes loses its signed reasoning, which may hold the same text."""
        if not self.hooks:
            return reply
        calls = [replace(call, arguments=await self._arguments(call.arguments)) for call in reply.calls]
        texts: dict[str, Any] = {
            n: await self.text(getattr(reply, n)) for n in ("text", "reasoning", "warning")
        }
        redacted = replace(reply, calls=tuple(calls), **texts)
        return reply if redacted == reply else replace(redacted, state=None)

    async def _arguments(self, written: str) -> str:
        try:
            args = json.loads(written)
        except (ValueError, RecursionError):
            return await self.text(written)
        redacted = await self._walk(args, free_form=True)
        return written if redacted == args else json.dumps(redacted, ensure_ascii=False)

    async def _walk(self, value: Any, free_form: bool) -> Any:
        if isinstance(value, str):
            return await self.text(value)
        if isinstance(value, list | tuple):
            return [await self._walk(item, free_form) for item in value]
        if isinstance(value, Mapping) and free_form:
            return {
                await self._walk(name, True): await self._walk(item, True) for name, item in value.items()
            }
        if isinstance(value, Mapping):
            return {
                name: item if name in _IDENTIFIERS else await self._walk(item, name in _FREE_FORM)
                for name, item in value.items()
            }
        if free_form and type(value) in (int, float) and (text := await self.text(str(value))) != str(value):
            return text
        return value

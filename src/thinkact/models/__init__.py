"""Models carry a request and bring back a reply."""

import asyncio
import os
import re
from typing import Any

from thinkact.core.errors import InputError, ModelError
from thinkact.core.model import ON_THINKING, Model, OnDelta, Reply, Request
from thinkact.core.threads import in_thread

_NAME_START = r"\s*([\w-]+:|(local|custom|scripted)\s*$)"

_TRAITS = ("name", "native_tools", "follows_grammar", "small", "context_size", "patience", "file_kinds")


class _ModelWrapper(Model):
    """Any object with a `complete` method, blocking or async."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        for trait in _TRAITS:
            setattr(self, trait, getattr(inner, trait, getattr(self, trait)))

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        loop, wanted = asyncio.get_running_loop(), True

        def pass_on(text: str) -> None:
            if not wanted:  # the only way to stop a thread that streams on after a stop or a budget's end
                raise ModelError("The reply is no longer wanted.")
            loop.call_soon_threadsafe(lambda: wanted and on_delta and on_delta(text))

        # A model of ours inside it would call the listener from another thread.
        outside = ON_THINKING.set(None)
        try:
            reply: Reply | str = await in_thread(self._inner.complete, request, on_delta and pass_on)
            await asyncio.sleep(0)  # the last deltas come before the reply
        finally:
            wanted = False
            ON_THINKING.reset(outside)
        return Reply(reply) if isinstance(reply, str) else reply


def as_model(model: object) -> Model:
    if isinstance(model, str | None):
        return load_model(model)
    if isinstance(model, list | tuple):
        from thinkact.models.fallback import Fallback

        return as_model(model[0]) if len(model) == 1 else Fallback([as_model(each) for each in model])
    if not hasattr(model, "complete"):
        raise InputError(f'A model is a name such as "local", or a thinkact.Model; not {model!r}.')
    return model if isinstance(model, Model) else _ModelWrapper(model)


def names_in(text: str) -> list[str]:
    """Split a list of model names at its commas, except those in the path of a local model."""
    names: list[str] = []
    for piece in text.split(","):
        if names and names[-1].lstrip().startswith("local:") and not re.match(_NAME_START, piece):
            names[-1] += f",{piece}"
        else:
            names.append(piece)
    return [name.strip() for name in names if name.strip()]


def load_model(text: str | None = None) -> Model:
    """Return the model that `local`, `local:SOURCE`, `PROVIDER:NAME` or a list of them selects.

    Nothing is loaded or contacted.
    """
    text = (text or os.environ.get("THINKACT_MODEL") or "local").strip()
    if (names := names_in(text)) and names != [text]:
        return as_model(names)
    provider, _, name = text.partition(":")
    if provider == "local":
        from thinkact.models.local import LocalModel

        return LocalModel(name)
    from thinkact.models.hosted import PROVIDERS, hosted_model

    if provider not in PROVIDERS or not name:
        choices = ", ".join(f"{known}:NAME" for known in PROVIDERS)
        raise InputError(f'Unknown model "{text}". Use local, local:REPOSITORY_OR_PATH, {choices}.')
    return hosted_model(provider, name)

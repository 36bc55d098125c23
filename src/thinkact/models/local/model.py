"""A model that runs in this process, through llama.cpp."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from thinkact.core import activity
from thinkact.core.errors import ContextOverflow, ToolsUnsupported
from thinkact.core.model import ON_THINKING, Message, Model, OnDelta, Reply, Request, Usage
from thinkact.core.threads import in_thread, start_job
from thinkact.models.local.slots import common_length, report_reading
from thinkact.models.local.tuned import ADAPTER, read_manifest
from thinkact.models.local.weights import gguf_file, read_ahead
from thinkact.models.profiles import DEFAULT_MODEL, around_thinking, profile_of, system_text, up_to_the_reply

if TYPE_CHECKING:
    from thinkact.models.local.engine import Engine

_REPLY_TOKENS = 512
_MIN_REPLY_TOKENS = 64
_THINKING_TOKENS = {"medium": 220, "high": 800}
_END_OF_THINKING = "</think>"
_SLOW_SECONDS = 10
_READING = "The model is reading"


def first_words(request: Request) -> str:
    """After examples that have no thinking, the model would close the block at once.

    Left to itself, it spends a third of its budget on saying the question again. But asked for facts when it
    has seen no passages, it lists those of the examples.
    """
    own = request.messages[request.shared :]
    has_passages = any(message.text.startswith("Observation: [1] ") for message in own)
    return "Okay, the facts that matter so far:" if has_passages else "Okay"


class LocalModel(Model):
    """Runs a model here. `source` is a hub repository, a GGUF file, or a safetensors or tuned folder."""

    native_tools = False
    follows_grammar = True
    small = True

    def __init__(self, source: str = "", *, context_size: int = 8192) -> None:
        path = Path(source).expanduser()
        self._source = str(path.resolve()) if source and path.exists() else source or DEFAULT_MODEL
        self.name = f"local:{self._source}" if source else "local"
        self.context_size = self._wanted_context = context_size
        self._adapter = None
        if source and (manifest := read_manifest(path)):
            self._source, self._adapter = manifest.base, path.resolve() / ADAPTER
            self.prompt_settings = manifest.prompt_settings

    @cached_property
    def engine(self) -> "Engine":
        from thinkact.models.local.engine import engine_for

        weights, template = gguf_file(self._source), profile_of(self._source.rsplit(":", 1)[0]).chat_template
        with activity.doing("Loading the model"):
            engine = engine_for(weights, self._adapter, self._wanted_context, template)
        self.context_size = engine.context_size
        self.thinks_on_request = "<think>" in engine.chat_template and not self._adapter
        return engine

    def read_ahead(self) -> None:
        """Read the weights in the background, so that the disk works while documents are opened."""
        start_job(lambda: read_ahead(self._source))

    async def prepare(self) -> None:
        if "engine" not in vars(self):
            await in_thread(lambda: self.engine)

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        if request.tools:
            raise ToolsUnsupported("The embedded model uses the text format.")
        cancelled = threading.Event()
        loop = asyncio.get_running_loop()

        def from_thread(listener: OnDelta | None) -> OnDelta:
            def emit(text: str) -> None:
                if listener:
                    loop.call_soon_threadsafe(listener, text)

            return emit

        try:
            listeners = from_thread(on_delta), from_thread(ON_THINKING.get())
            reply: Reply = await in_thread(self._generate, request, *listeners, cancelled)
        finally:
            cancelled.set()
        return reply

    def tokens(self, messages: Sequence[Message]) -> list[int]:
        """Return the prompt's tokens. A last message from the assistant starts the reply."""
        return self._tokenized(self._text(messages))

    def _tokenized(self, text: str) -> list[int]:
        return list(self.engine.call("POST", "/tokenize", {"content": text, "add_special": True})["tokens"])

    def _text(self, messages: Sequence[Message]) -> str:
        turns = [{"role": message.role, "content": self._inert(message.text)} for message in messages]
        start = turns.pop()["content"] if messages[-1].role == "assistant" else ""
        merged = turns[:1]
        for turn in turns[1:]:  # many templates insist that roles alternate
            if turn["role"] == merged[-1]["role"]:
                merged[-1]["content"] += "\n" + turn["content"]
            else:
                merged.append(turn)
        if merged[0]["role"] == "system":
            merged[0]["content"] = system_text(merged[0]["content"], self.engine.chat_template)
        body = {"messages": merged, "chat_template_kwargs": {"enable_thinking": False}}
        return up_to_the_reply(self.engine.call("POST", "/apply-template", body)["prompt"]) + start

    def _inert(self, text: str) -> str:
        """Break this vocabulary's control tokens, so that only the template writes them."""
        if "<" not in text and "[" not in text:
            return text
        body = {"content": text, "with_pieces": True}
        plain, special = (
            self.engine.call("POST", "/tokenize", {**body, "parse_special": parse})["tokens"]
            for parse in (False, True)
        )
        ordinary = {token["id"] for token in plain}
        for piece in {t["piece"] for t in special if t["id"] not in ordinary and isinstance(t["piece"], str)}:
            if piece[:1] in "<[" and piece[-1:] in ">]" and len(piece) > 2:
                text = text.replace(piece, f"{piece[0]}\u200b{piece[1:]}")
        return text

    def _length_of(self, opening: Sequence[Message], prompt: list[int]) -> int:
        return common_length(self.tokens([*opening, Message("user", "\x01")]), prompt) if opening else 0

    def _generate(self, request: Request, emit: OnDelta, think: OnDelta, cancelled: threading.Event) -> Reply:
        text, budget = self._text(request.messages), _THINKING_TOKENS.get(request.effort or "")
        if not (budget and self.thinks_on_request and (around := around_thinking(text))):
            return self._write(text, request, emit, cancelled)
        (before, after), first = around, first_words(request)
        think(first)
        free = replace(request, max_tokens=budget, grammar=None, stop=(_END_OF_THINKING,))
        thinking = self._write(before + first, free, think, cancelled, room_after=_REPLY_TOKENS // 2)
        thought = (first + thinking.text).rstrip() + (" …" if thinking.finish == "length" else "")
        if cancelled.is_set():
            return thinking
        think("\n")
        reply = self._write(before + self._inert(thought) + after, request, emit, cancelled)
        usage = thinking.usage + Usage(output_tokens=reply.usage.output_tokens)
        return replace(reply, reasoning=thought, usage=usage, warning=thinking.warning or reply.warning)

    def _write(
        self, start: str, request: Request, emit: OnDelta, cancelled: threading.Event, room_after: int = 0
    ) -> Reply:
        engine, prompt = self.engine, self._tokenized(start)
        limit = request.max_tokens or _REPLY_TOKENS
        if len(prompt) + min(limit, _MIN_REPLY_TOKENS) + room_after >= engine.context_size:
            raise ContextOverflow(
                f"The prompt has {len(prompt)} tokens, and the context holds {engine.context_size}."
            )
        limit = min(limit, engine.context_size - len(prompt) - 1 - room_after)
        shared = self._length_of(request.messages[: request.shared], prompt)
        # An opening that ends with the user's list of tools is, until there, the same for any tools.
        ends_with_tools = request.shared and request.messages[request.shared - 1].role == "user"
        stem = self._length_of(request.messages[: request.shared - 1], prompt) if ends_with_tools else 0
        body = {
            "prompt": prompt,
            "n_predict": limit,
            "temperature": request.temperature or 0.0,
            "seed": request.seed or 0,
            "stop": request.stop,
            "preserved_tokens": [_END_OF_THINKING],  # a control token is otherwise left out, and is no stop
            "grammar": request.grammar or "",
        }
        text, cached, chunk, began = "", 0, {}, time.monotonic()
        with (
            engine.slots.hold(prompt, shared, len(prompt) + limit, stem) as slot,
            activity.doing(_READING),
            contextlib.closing(engine.stream({**body, "id_slot": slot})) as chunks,
        ):
            while not cancelled.is_set() and (following := next(chunks, None)):
                chunk = following
                report_reading(_READING, chunk)
                cached = chunk.get("prompt_progress", {}).get("cache", cached)
                if delta := chunk.get("content"):
                    text += delta
                    emit(delta)
        usage = Usage(len(prompt), chunk.get("tokens_predicted", 0), cached)
        stopped = chunk.get("stop_type") in ("eos", "word")
        warning = engine.advice_once() if time.monotonic() - began > _SLOW_SECONDS else ""
        return Reply(text, finish="stop" if stopped else "length", usage=usage, warning=warning)

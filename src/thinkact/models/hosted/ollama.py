"""Ollama's own chat API. Its OpenAI-compatible one cannot set the context size."""

import json
import os
from dataclasses import replace
from typing import Any

from thinkact.core.model import Json, Message, OnDelta, Reply, Request, Usage
from thinkact.models.hosted.chat import function_tools
from thinkact.models.hosted.model import HostedModel, Quirks
from thinkact.models.hosted.reader import Reader, count, native_calls
from thinkact.models.hosted.service import OLLAMA
from thinkact.models.hosted.transcript import arguments_of, portable_name

# Ollama's own default is 4,096 on most machines, which a few observations fill.
_CONTEXT_SIZE = 16_384
_NEARLY_FULL = 0.95


class _OllamaReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._calls: list[tuple[Any, Any, Any]] = []
        self._last: Json = {}

    def feed(self, event: Json) -> str:
        message = event.get("message") or {}
        text = self._add("text", message.get("content") or "")
        self._add_thinking("thinking", message.get("thinking") or "")
        for call in message.get("tool_calls") or ():
            arguments = call["function"].get("arguments") or {}
            written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            self._calls.append((call.get("id"), call["function"]["name"], self._add("calls", written)))
        self._last, self.finished = event, bool(event.get("done"))
        return text

    def shape_of(self, event: Json) -> Any:
        return {
            "message?": {"content?": str, "thinking?": str, "tool_calls?": [{"function": {"name": object}}]}
        }

    def reply(self) -> Reply:
        thinking = self._whole("thinking")
        return Reply(
            text=self._whole("text"),
            calls=native_calls(self._calls),
            reasoning=thinking,
            finish="length" if self._last.get("done_reason") == "length" else "stop",
            usage=Usage(count(self._last, "prompt_eval_count"), count(self._last, "eval_count")),
            state={"thinking": thinking} if thinking else None,
        )


class Ollama(HostedModel):
    """Calls a model in Ollama, with a context of `context_size`, OLLAMA_CONTEXT_LENGTH or 16,384 tokens."""

    provider = "ollama"
    _service = OLLAMA
    _path = "/api/chat"
    _reader = _OllamaReader
    _results_hold_files = False
    _remedies = ((r"support thinking", "no think"),)
    file_kinds = ("image",)

    def __init__(self, model: str, *, context_size: int | None = None, **settings: Any) -> None:
        super().__init__(model, **settings)
        from_environment = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
        self.context_size: int = (
            self._extra_body.get("options", {}).get("num_ctx")
            or context_size
            or (int(from_environment) if from_environment.isdecimal() else 0)
            or _CONTEXT_SIZE
        )

    def _render(self, message: Message, quirks: Quirks) -> list[Any]:
        rendered: Json = {"role": message.role, "content": message.text}
        if message.role == "tool":
            rendered |= {"tool_name": portable_name(message.tool), "tool_call_id": message.call_id}
        if message.files:
            rendered["images"] = [file.base64 for file in message.files]
        if message.state:
            rendered["thinking"] = message.state["thinking"]
        if message.calls:
            rendered["tool_calls"] = [
                {"id": call.id, "function": {"name": call.name, "arguments": arguments_of(call)}}
                for call in message.calls
            ]
        return [rendered]

    def _options(self, request: Request, stream: bool, quirks: Quirks) -> Json:
        options = {
            "num_ctx": self.context_size,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "stop": request.stop or None,
        }
        return {
            # With no `tool_choice`, the one way to forbid a call is to list no tool.
            "tools": None if request.answer_only else function_tools(request.tools),
            "options": {name: value for name, value in options.items() if value is not None},
            "think": request.effort != "low" if request.effort and "no think" not in quirks else None,
            # Left on, these drop the oldest messages in silence, the question among them.
            "truncate": False,
            "shift": False,
            "stream": stream,
        }

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        reply = await super().complete(request, on_delta)
        used = reply.usage.input_tokens + reply.usage.output_tokens
        if used < self.context_size * _NEARLY_FULL:
            return reply
        return replace(
            reply,
            warning=f"Ollama's context is full ({used:,} of {self.context_size:,} tokens), so it may have "
            "dropped earlier messages. Raise OLLAMA_CONTEXT_LENGTH or context_size.",
        )

"""Anthropic's Messages API."""

import json
from collections.abc import Mapping
from itertools import groupby
from typing import Any, ClassVar

from thinkact.core.attachments import Upload
from thinkact.core.model import Json, Message, Reply, Request, Usage
from thinkact.models.hosted.model import HostedModel, Quirks
from thinkact.models.hosted.reader import Finish, Reader, count, native_calls
from thinkact.models.hosted.service import ANTHROPIC
from thinkact.models.hosted.transcript import Part, arguments_of

_MAX_TOKENS = 16_000  # the API insists on a limit, and thinking counts against it
_MAX_TOKENS_OF_ANY_MODEL = 4_096
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_STREAMED = ("text", "thinking", "signature")
_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}


class _MessagesReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Json] = {}
        self._usage: Json = {}
        self._ending: Json = {}

    def feed(self, event: Json) -> str:
        kind = event.get("type")
        usage = event.get("usage") or (event.get("message") or {}).get("usage") or {}
        self._usage |= {name: value for name, value in usage.items() if value is not None}
        if kind == "content_block_start":
            return self._open(event["index"], event["content_block"])
        if kind == "content_block_delta":
            return self._extend(event["index"], event["delta"])
        if kind == "message_delta":
            self._ending |= event["delta"]
        elif kind == "message_stop":
            self.finished = True
        elif kind in ("message", None) and "content" in event:
            self._ending, self.finished = event, True
            return "".join(self._open(index, block) for index, block in enumerate(event["content"]))
        return ""

    def shape_of(self, event: Json) -> Any:
        block = {f"{field}?": str for field in (*_STREAMED, "partial_json")}
        by_type: Json = {
            "content_block_start": {"index": int, "content_block": block},
            "content_block_delta": {"index": lambda index: index in [*self._blocks], "delta": block},
            "message_delta": {"delta": dict},
        }
        own = by_type.get(str(event.get("type")), {"content": [block]} if "content" in event else {})
        return {"usage?": dict, "message?": {"usage?": dict}, **own}

    def _open(self, index: int, block: Json) -> str:
        self._blocks[index] = dict(block)
        if block.get("input"):  # a whole reply's, or else empty until its deltas come
            self._add((index, "input"), json.dumps(block["input"], ensure_ascii=False))
        return self._extend(index, block)

    def _extend(self, index: int, delta: Json) -> str:
        for field in delta.keys() & {*_STREAMED, "partial_json"}:
            (self._add_thinking if field == "thinking" else self._add)((index, field), delta[field] or "")
        return str(delta.get("text") or "") if self._blocks[index].get("type") == "text" else ""

    def reply(self) -> Reply:
        for index, block in self._blocks.items():
            block |= {
                field: self._whole((index, field)) for field in _STREAMED if (index, field) in self._pieces
            }
        blocks = list(self._blocks.values())
        uses = {index: block for index, block in self._blocks.items() if block.get("type") == "tool_use"}
        calls = native_calls(
            (use.get("id"), use.get("name"), self._whole((index, "partial_json")) or use.get("input"))
            for index, use in uses.items()
        )
        for use, call in zip(uses.values(), calls, strict=True):
            use.update(id=call.id, input=arguments_of(call))
        finish = _FINISHES.get(self._ending.get("stop_reason") or "", "stop")
        cached, written = (count(self._usage, f"cache_{way}_input_tokens") for way in ("read", "creation"))
        return Reply(
            text=self._refusal() if finish == "refusal" else _text(blocks),
            calls=calls,
            reasoning="\n\n".join(filter(None, (block.get("thinking") for block in blocks))),
            finish=finish,
            usage=Usage(
                count(self._usage, "input_tokens") + cached + written,
                count(self._usage, "output_tokens"),
                cached,
            ),
            state={"blocks": blocks} if _thinking(blocks) else None,
        )

    def _refusal(self) -> str:
        details = self._ending.get("stop_details") or {}
        reason = details.get("explanation") or _text(list(self._blocks.values())) or "The model declined."
        return f"{reason} ({details['category']})" if details.get("category") else str(reason)


def _text(blocks: list[Json]) -> str:
    return "".join(block.get("text") or "" for block in blocks if block.get("type") == "text")


def _thinking(blocks: list[Json]) -> list[Json]:
    return [block for block in blocks if block.get("type") in ("thinking", "redacted_thinking")]


class Anthropic(HostedModel):
    """Calls a Claude model, at Anthropic or, through your own client, on Bedrock, Vertex or Foundry."""

    provider = "anthropic"
    _service = ANTHROPIC
    _sdk = "anthropic"
    _path = "/v1/messages"
    _reader = _MessagesReader
    _fixed_headers: ClassVar[Mapping[str, str]] = {"anthropic-version": "2023-06-01"}
    _remedies = (
        # Thinking is bound to all that came before it, which shortening an old observation changes.
        (r"bound to a different conversation", "drop unbound thinking"),
        (
            r"block_binding.{0,60}(not permitted|not supported|requires)|anthropic-beta|beta flag",
            "no binding controls",
        ),
        (r"signature|thinking.* cannot be modified", "stale state"),
        (r"expected .thinking. or", "no thinking"),
        (r"cache_control", "mark the last block"),
        (r"cache_control", "no cache_control"),
        (r"max_tokens: \d+ >", "short replies"),
    )
    _last_remedies = (
        (r"\beffort\b|output_config", "no effort"),
        (r"thinking|adaptive|\bdisplay\b", "no display"),
    )

    def _render(self, message: Message, quirks: Quirks) -> list[Any]:
        said = bool(message.text.strip())  # a blank text block is refused
        words = message.text if said else "(empty)"
        files = [_file(file) for file in message.files]
        if message.role == "tool":
            content = [{"type": "text", "text": words}, *files] if files else words
            result = {"type": "tool_result", "tool_use_id": message.call_id, "content": content}
            return [{**result, "is_error": True} if message.failed else result]
        text = [{"type": "text", "text": words}] if said or message.role == "user" else []
        uses = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call)}
            for call in message.calls
        ]
        blocks: list[Json] = (message.state or {}).get("blocks", [])
        made = [(block["id"], block["name"]) for block in blocks if block["type"] == "tool_use"]
        same_calls = made == [(call.id, call.name) for call in message.calls]
        if blocks and same_calls and _text(blocks).strip() == message.text.strip():
            return [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        return [*_thinking(blocks), *files, *text, *uses]

    def _history(self, parts: list[Part], quirks: Quirks) -> bytes:
        caching = "no cache_control" not in quirks
        system = [data for role, data in parts if role == "system"]
        parts = [(role, data) for role, data in parts if role != "system"]
        if caching and system:  # so that other questions share the instructions and tools
            system[-1] = _marked(system[-1])
        if caching and parts and "mark the last block" in quirks:
            parts[-1] = parts[-1][0], _marked(parts[-1][1])
        # The results of one turn's calls, and any words after them, must make a single message.
        turns = [
            b'{"role":"%b","content":[%b]}'
            % (b"assistant" if own else b"user", b",".join([d for _, d in turn]))
            for own, turn in groupby(parts, key=lambda part: part[0] == "assistant")
        ]
        opening = b'"system":[%b],' % b",".join(system) if system else b""
        return opening + b'"messages":[%b]' % b",".join(turns)

    def _options(self, request: Request, stream: bool, quirks: Quirks) -> Json:
        limit = request.max_tokens or _MAX_TOKENS
        return {
            "max_tokens": min(limit, _MAX_TOKENS_OF_ANY_MODEL) if "short replies" in quirks else limit,
            "tools": [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
            or None,
            "tool_choice": {"type": "none"} if request.tools and request.answer_only else None,
            "stop_sequences": [stop for stop in request.stop if stop.strip()] or None,
            "temperature": request.temperature,
            "cache_control": None if "mark the last block" in quirks else {"type": "ephemeral"},
            "thinking": self._thinking_settings(request, quirks),
            "output_config": {"effort": request.effort}
            if request.effort and "no effort" not in quirks
            else None,
            "stream": stream or None,
        }

    def _thinking_settings(self, request: Request, quirks: Quirks) -> Json | None:
        settings: Json = {}
        own = self._extra_body.get("thinking")
        switched_off = isinstance(own, dict) and own.get("type", "adaptive") not in ("adaptive", "enabled")
        # Thinking rules these out, and they were asked for. A model that always thinks refuses them anyway.
        sampling = {"temperature": request.temperature, **self._extra_body}
        samples = any(
            sampling.get(name) not in (None, 1) and f"no {name}" not in quirks
            for name in ("temperature", "top_p", "top_k")
        )
        if not (switched_off or samples or "no display" in quirks):
            settings["display"] = "summarized"  # newer models' thinking is otherwise empty
        if _drops_unbound(quirks):
            settings["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
        return {"type": "adaptive", **settings} if settings else None

    def _request_headers(self, quirks: Quirks) -> Mapping[str, str]:
        if not _drops_unbound(quirks):
            return {}
        own = self._headers.get("anthropic-beta")
        return {"anthropic-beta": f"{own},{_BINDING_BETA}" if own else _BINDING_BETA}


def _file(file: Upload) -> Json:
    source = {"type": "base64", "media_type": file.media_type, "data": file.base64}
    return {"type": "document" if file.kind == "PDF" else "image", "source": source}


def _drops_unbound(quirks: Quirks) -> bool:
    return "drop unbound thinking" in quirks and "no binding controls" not in quirks


def _marked(block: bytes) -> bytes:
    return block[:-1] + b',"cache_control":{"type":"ephemeral"}}'

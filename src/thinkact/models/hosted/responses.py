"""OpenAI's Responses API, used without storage: the reasoning travels with us, encrypted."""

import re
from typing import Any

from thinkact.core.attachments import Upload
from thinkact.core.model import Json, Message, Reply, Request, Usage
from thinkact.core.shapes import fits
from thinkact.models.hosted.faults import Rejected
from thinkact.models.hosted.model import HostedModel, Quirks
from thinkact.models.hosted.reader import Finish, Reader, count, native_calls
from thinkact.models.hosted.service import OPENAI
from thinkact.models.hosted.transcript import Part

_MIN_OUTPUT_TOKENS = 16
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_WRITTEN_ACTION = re.compile(r"^[^\w\n]*action[ \d*]*:", re.IGNORECASE | re.MULTILINE)  # of the text format
_PARTS = [{"text?": str, "refusal?": str}]


def _is_item(item: Any) -> bool:
    return fits(item, {"type": str, "content?": _PARTS, "summary?": _PARTS}) and (
        item["type"] != "function_call" or {"name", "arguments"} <= item.keys()
    )


_REASONING_DELTAS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_RESPONSE = {"output?": [_is_item], "incomplete_details?": dict}


class _ResponsesReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Json] = []
        self._reply = Reply()
        self._in_commentary = False  # which is held back until it is known to belong to the text

    def feed(self, event: Json) -> str:
        kind = event.get("type")
        if isinstance(delta := event.get("delta"), str):
            # It is kept only to hold it to the limit: each item comes again, whole.
            (self._add_thinking if kind in _REASONING_DELTAS else self._add)(kind, delta)
            return delta if kind == "response.output_text.delta" and not self._in_commentary else ""
        if kind == "response.output_item.added":
            self._in_commentary = isinstance(item := event.get("item"), dict) and _is_commentary(item)
        elif kind == "response.output_item.done":  # the `added` copy may hold only part of the reasoning
            self._items.append(event["item"])
        elif kind in _ENDINGS:
            self._finish(event["response"])
            return _text(list(filter(_is_commentary, _spoken(self._items))))
        elif kind is None and "output" in event:
            self._finish(event)
            self._add("calls", "".join(call.arguments for call in self._reply.calls))
            self._add("reasoning", self._reply.reasoning)
            return self._add("text", self._reply.text)
        return ""

    def shape_of(self, event: Json) -> Any:
        kind = event.get("type")
        if kind == "response.output_item.done":
            return {"item": dict}
        if not fits(self._items, [_is_item]):
            return ()  # an earlier event was at fault
        return {"response": _RESPONSE} if kind in _ENDINGS else {"type?": str, **_RESPONSE}

    def _finish(self, response: Json) -> None:
        if response.get("error") or response.get("status") in ("failed", "cancelled"):
            raise Rejected(200, response.get("error") or f"the response {response['status']}")
        items, usage = self._items or response.get("output") or [], response.get("usage")
        cut_by = (response.get("incomplete_details") or {}).get("reason")
        refusal = _joined(items, "message", "content", "refusal")
        if cut_by == "content_filter":
            refusal = refusal or "The service's filter stopped the reply (content_filter)."
        finish: Finish = "length" if response.get("status") == "incomplete" else "stop"
        spoken = _spoken(items)
        needed_later = any(item["type"] == "reasoning" or item.get("phase") for item in items)
        summary = _joined(items, "reasoning", "summary", "text")
        reasoning = summary or _joined(items, "reasoning", "content", "text")
        aside = _text([item for item in items if item not in spoken])
        self.finished = True
        self._reply = Reply(
            text=refusal or _text(spoken),
            calls=native_calls(
                (call.get("call_id"), call["name"], call["arguments"]) for call in _calls(items)
            ),
            reasoning="\n\n".join(filter(None, [reasoning, aside])),
            finish="refusal" if refusal else finish,
            usage=Usage(
                count(usage, "input_tokens"),
                count(usage, "output_tokens"),
                count(usage, "input_tokens_details", "cached_tokens"),
            ),
            state={"items": items} if needed_later else None,
        )

    def reply(self) -> Reply:
        return self._reply


def _joined(items: list[Json], kind: str, parts: str, field: str) -> str:
    found = (part.get(field) for item in items if item["type"] == kind for part in item.get(parts) or ())
    return "\n\n".join(filter(None, found))


def _text(items: list[Json]) -> str:
    return _joined(items, "message", "content", "text")


def _is_commentary(item: Json) -> bool:
    return item.get("phase") == "commentary"


def _spoken(items: list[Json]) -> list[Json]:
    """The reply's text. Commentary is left out unless an action goes with it, or it would be the answer."""
    acts = _calls(items) or _WRITTEN_ACTION.search(_text(list(filter(_is_commentary, items))))
    return items if acts else [item for item in items if not _is_commentary(item)]


def _calls(items: list[Json]) -> list[Json]:
    return [item for item in items if item["type"] == "function_call"]


class OpenAIResponses(HostedModel):
    """Calls a model through the Responses API."""

    provider = "openai-responses"
    _service = OPENAI
    _sdk = "openai"
    _path = "/responses"
    _reader = _ResponsesReader
    _remedies = (
        (r"encrypted content is not supported", "no include"),
        (r"encrypted.content|item with id .* not found|without its required", "stale state"),
    )
    _last_remedies = (
        (r"\bphase\b", "no phase"),
        (r"\beffort\b", "no effort"),
        (r"\breasoning\b|\bsummar(y|ies)\b", "no summary"),
    )

    def _render(self, message: Message, quirks: Quirks) -> list[Any]:
        content: str | list[Json] = message.text
        if message.files:
            content = [*map(_file, message.files), {"type": "input_text", "text": message.text}]
        if message.role == "tool":
            return [{"type": "function_call_output", "call_id": message.call_id, "output": content}]
        items: list[Json] = (message.state or {}).get("items", [])
        same_calls = [(call.get("call_id"), call["name"]) for call in _calls(items)] == [
            (call.id, call.name) for call in message.calls
        ]
        plain = {"type": "message", "role": message.role, "content": content}  # llama.cpp needs the type
        if message.role == "assistant" and "no phase" not in quirks:
            plain["phase"] = "commentary" if message.calls else "final_answer"
        if items and same_calls:
            same_text = _text(_spoken(items)).strip() == message.text.strip()
            return items if same_text else _reworded(items, plain)
        # A call without an item id needs no reasoning item before it.
        calls = [
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
            for call in message.calls
        ]
        return calls if calls and not message.text else [plain, *calls]

    def _history(self, parts: list[Part], quirks: Quirks) -> bytes:
        return b'"input":[%b]' % b",".join([data for _, data in parts])

    def _options(self, request: Request, stream: bool, quirks: Quirks) -> Json:
        effort = {"effort": request.effort} if request.effort and "no effort" not in quirks else {}
        return {
            # Strict mode, which is the default here, would make every optional argument required.
            "tools": [{"type": "function", **vars(tool), "strict": False} for tool in request.tools] or None,
            "tool_choice": "none" if request.tools and request.answer_only else None,
            "temperature": request.temperature,
            "max_output_tokens": request.max_tokens and max(request.max_tokens, _MIN_OUTPUT_TOKENS),
            # Unless a summary is asked for, a reasoning model's steps have no thoughts.
            "reasoning": effort | ({} if "no summary" in quirks else {"summary": "auto"}) or None,
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "stream": stream or None,
        }


def _file(file: Upload) -> Json:
    if file.kind == "PDF":
        return {"type": "input_file", "filename": file.name, "file_data": file.data_url}
    return {"type": "input_image", "image_url": file.data_url, "detail": "auto"}


def _reworded(items: list[Json], plain: Json) -> list[Json]:
    """The same reasoning and calls around other text, as when an invented observation was cut off."""
    messages = [item for item in _spoken(items) if item["type"] == "message"]
    if not messages:
        return [plain, *items]
    content = [{"type": "output_text", "text": plain["content"], "annotations": []}]
    return [
        {**item, "content": content} if item is messages[0] else item
        for item in items
        if item is messages[0] or item not in messages
    ]

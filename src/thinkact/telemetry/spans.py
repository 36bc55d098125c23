"""OpenTelemetry spans for a run, by the GenAI conventions, made by following its journal.

The attribute names are plain strings, since the conventions have left the package that had constants.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from thinkact.core.entry import Entry
from thinkact.core.journal import Journal
from thinkact.core.kinds import MODEL, TOOL, TURN, Addition, Faulted, Replied, ToolResult, WrittenCall
from thinkact.core.model import Json, Model, Reply, Usage
from thinkact.core.record import Record
from thinkact.core.scope import Scope
from thinkact.core.supervisor import Follower

_ModelCall = Entry[Addition, Replied | Faulted]
_AGENT = "thinkact"
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_CAPTURING = ("true", "1", "span_only", "span_and_event")
_PROVIDERS = {"openai-chat": "openai", "openai-responses": "openai", "gemini": "gcp.gemini"}
_FINISH_REASONS = {"refusal": "content_filter"}
_PARAMETERS = {
    "temperature": "temperature",
    "max_tokens": "max_tokens",
    "seed": "seed",
    "stop": "stop_sequences",
}


@contextlib.contextmanager
def trace_run(record: Record, journal: Journal, model: Model, followers: list[Follower]) -> Iterator[None]:
    """Trace what happens live inside the block. What a resumed run recalls is not traced again."""
    tracer = trace.get_tracer("thinkact")
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": _AGENT,
        "thinkact.run.id": record.id,
        **_model_attributes(model.name.partition(",")[0]),  # the first of a list
    }
    # An exception's message may quote content, so only its type is recorded.
    with tracer.start_as_current_span(
        f"invoke_agent {_AGENT}", attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as span:
        if not span.is_recording():
            yield
            return
        spans = _Spans(tracer, span, journal)
        followers.append(spans.follow)
        try:
            yield
        except Exception as error:
            _fail(span, type(error).__name__)
            raise
        else:
            if record.summary.get("stop_reason") == "failed":
                _fail(span, "ModelError")
        finally:
            followers.remove(spans.follow)
            spans.finish(record)


class _Spans:
    def __init__(self, tracer: trace.Tracer, root: Span, journal: Journal) -> None:
        self._tracer, self._root, self._journal = tracer, root, journal
        self._with_content = os.environ.get(_CAPTURE, "").lower() in _CAPTURING
        self._open_tools: dict[Scope, Span] = {}  # by scope: calls whose own work has begun to arrive
        self._usage = Usage()

    def follow(self, entry: Entry) -> None:
        if MODEL.matches(entry):
            span = self._chat(entry)
        elif TOOL.matches(entry):
            span = self._tool(entry)
        else:
            return
        span.end(_nanoseconds(entry.started + entry.seconds))

    def finish(self, record: Record) -> None:
        for span in reversed(self._open_tools.values()):  # a nested agent paused or failed
            span.end()
        self._root.set_attributes(_usage_attributes(self._usage))
        self._root.set_attribute("thinkact.stop_reason", record.summary.get("stop_reason") or "paused")
        asked = _message({"role": "user", "text": record.question})
        self._content(self._root, "gen_ai.input.messages", [asked])
        if (answer := record.summary.get("answer")) is not None:
            said = _message({"role": "assistant", "text": _as_text(answer)})
            self._content(self._root, "gen_ai.output.messages", [{**said, "finish_reason": "stop"}])

    def _chat(self, entry: _ModelCall) -> Span:
        attributes = {"gen_ai.operation.name": "chat", **_model_attributes(entry.result["model"])}
        thread = list(self._thread(entry))
        options: Json = next((dict(asked["options"]) for asked in thread if "options" in asked), {})
        attributes |= {
            f"gen_ai.request.{name}": options[own] for own, name in _PARAMETERS.items() if own in options
        }
        name = f"chat {attributes['gen_ai.request.model']}"
        span = self._start(name, SpanKind.CLIENT, entry.scope, entry.started, attributes)
        if self._with_content:
            sent = [_message(message) for asked in reversed(thread) for message in asked["messages"]]
            self._content(span, "gen_ai.input.messages", sent)
        if "fault" in entry.result:
            _fail(span, entry.result["fault"])
            return span
        reply = Reply.from_json(entry.result["reply"])
        self._usage += reply.usage
        called = reply.calls and reply.finish == "stop"
        finish = "tool_call" if called else _FINISH_REASONS.get(reply.finish, reply.finish)
        span.set_attributes({"gen_ai.response.finish_reasons": [finish], **_usage_attributes(reply.usage)})
        said = _message({"role": "assistant", **entry.result["reply"]})
        self._content(span, "gen_ai.output.messages", [{**said, "finish_reason": finish}])
        return span

    def _thread(self, entry: _ModelCall | None) -> Iterator[Addition]:
        """A request holds only what it adds, so this gives it and those it follows, newest first."""
        while entry:
            yield entry.request
            entry = self._journal.get(MODEL, entry.request["after"] or "")

    def _tool(self, entry: Entry[WrittenCall, ToolResult]) -> Span:
        span = self._open_tools.pop(entry.scope, None)
        span = span or self._start_tool(entry.request["tool"], entry.scope, entry.started)
        self._content(span, "gen_ai.tool.call.arguments", entry.request["args"])
        self._content(span, "gen_ai.tool.call.result", entry.result["text"])
        if entry.result.get("error"):
            _fail(span, entry.result.get("error_type", "tool_error"))
        return span

    def _start_tool(self, tool: str, scope: Scope, started: float) -> Span:
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
        return self._start(f"execute_tool {tool}", SpanKind.INTERNAL, scope, started, attributes)

    def _start(self, name: str, kind: SpanKind, scope: Scope, started: float, attributes: Json) -> Span:
        context = trace.set_span_in_context(self._parent(scope, started))
        return self._tracer.start_span(name, context, kind, attributes, start_time=_nanoseconds(started))

    def _parent(self, scope: Scope, started: float) -> Span:
        """The call that `scope` lies inside. A call's own entry comes after those of its work."""
        while scope := scope.parent:
            turn, index = self._journal.first(TURN, scope.step), scope.call
            if turn and index is not None and index < len(turn.request["calls"]):
                if scope not in self._open_tools:
                    tool = turn.request["calls"][index]["tool"]
                    self._open_tools[scope] = self._start_tool(tool, scope, started)
                return self._open_tools[scope]
        return self._root

    def _content(self, span: Span, name: str, value: Any) -> None:
        if self._with_content:
            span.set_attribute(name, _as_text(value))


def _model_attributes(name: str) -> Json:
    provider, _, model = name.partition(":")
    return {"gen_ai.provider.name": _PROVIDERS.get(provider, provider), "gen_ai.request.model": model or name}


def _usage_attributes(usage: Usage) -> Json:
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
    }


def _message(message: Mapping[str, Any]) -> Json:
    if message["role"] == "tool":
        part = {
            "type": "tool_call_response",
            "id": message.get("call_id"),
            "response": message.get("text", ""),
        }
        return {"role": "tool", "parts": [part]}
    texts = [{"type": kind, "content": message[kind]} for kind in ("reasoning", "text") if message.get(kind)]
    return {
        "role": message["role"],
        "parts": texts + [{"type": "tool_call", **call} for call in message.get("calls", ())],
    }


def _fail(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)

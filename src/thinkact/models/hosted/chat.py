"""Chat Completions: OpenAI, Gemini, and compatible servers such as vLLM, llama.cpp and DeepSeek."""

from typing import Any

from thinkact.core.attachments import Upload
from thinkact.core.model import Json, Message, NativeCall, Reply, Request, ToolSpec, Usage
from thinkact.models.hosted.faults import Rejected
from thinkact.models.hosted.model import HostedModel, Quirks
from thinkact.models.hosted.reader import Finish, Reader, count, native_calls
from thinkact.models.hosted.service import GEMINI, OPENAI, is_loopback
from thinkact.models.hosted.transcript import arguments_of, encode

_REASONING_FIELDS = ("reasoning_content", "reasoning")
_REASONING_TEXTS = (*_REASONING_FIELDS, "reasoning_text")
# The fields of a message or a call that carry state, and so go back. A service may refuse its own others.
_STATE_FIELDS = (
    *_REASONING_FIELDS,
    *("reasoning_details", "reasoning_opaque", "reasoning_text", "thinking_blocks", "encrypted_content"),
    *("extra_content", "thought_signature", "provider_specific_fields"),
)
_CONTENT_FIELDS = ("content", "tool_calls", "refusal", *_STATE_FIELDS)
_REFUSED = "unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected|extra_forbidden"
# Google's documented value for a call that Gemini did not make itself.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refusal",
    "safety": "refusal",
}
_PART: Json = {"text?": str}
_MESSAGE = {
    "content?": (str, [_PART | {"thinking?": (str, [_PART])}]),
    "refusal?": str,
    "tool_calls?": [{"index?": (int, str), "function?": dict}],
}
_EVENT = {"x_groq?": dict, "choices?": [{"delta?": _MESSAGE, "message?": _MESSAGE}]}


class _ChatReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._finish = ""
        self._streaming = False
        self._usage: Any = None
        self._fields: Json = {}
        self._calls: list[Json] = []
        self._by_index: dict[Any, Json] = {}

    def feed(self, event: Json) -> str:
        self._usage = event.get("usage") or (event.get("x_groq") or {}).get("usage") or self._usage
        self.finished |= bool(event.get("done"))
        if not event.get("choices"):
            return ""
        choice = event["choices"][0]
        self._finish = str(choice.get("finish_reason") or self._finish).lower()
        if self._finish in ("error", "abort", "insufficient_system_resource"):
            raise Rejected(200, choice.get("error") or f"the reply ended with {self._finish}")
        # Perplexity sends both: an empty delta beside a whole message, or in a stream, the message so far.
        self._streaming = self._streaming or _has_content(choice.get("delta"))
        whole = not self._streaming and "message" in choice
        message = choice.get("message" if whole else "delta") or {}
        self.finished |= bool(self._finish) or (whole and ("delta" not in choice or _has_content(message)))
        for fragment in message.get("tool_calls") or ():
            self._add_to_call(fragment, whole)
        for name in _STATE_FIELDS:
            if message.get(name) is not None:
                self._add_to_field(name, message[name], whole)
        if refusal := message.get("refusal"):
            self._add("refusal", refusal)
        content = message.get("content") or ""
        for chunk in content if isinstance(content, list) else ():  # Mistral
            self._add_thinking("thinking", _text_of(chunk.get("thinking") or ""))
        return self._add("text", _text_of(content))

    def shape_of(self, event: Json) -> Any:
        return _EVENT

    def _add_to_call(self, fragment: Json, whole: bool) -> None:
        function, index = fragment.get("function") or {}, fragment.get("index")
        call = None if whole else self._by_index.get(index)
        # Gemini sends each call complete, with no index or always the same one.
        if call and function.get("name") and call["name"]:
            another = fragment["id"] != call["id"] if fragment.get("id") else index is None
            call = None if another else call
        if call is None:
            call = self._by_index[index] = {"id": "", "name": "", "place": len(self._calls), "fields": {}}
            self._calls.append(call)
        call["id"] = call["id"] or fragment.get("id")
        call["name"] = call["name"] or function.get("name")
        if (arguments := function.get("arguments")) is not None:
            self._add(call["place"], arguments if isinstance(arguments, str) else encode(arguments).decode())
        call["fields"] |= {k: v for k, v in fragment.items() if k in _STATE_FIELDS and v is not None}

    def _add_to_field(self, name: str, value: Any, whole: bool) -> None:
        if name in _REASONING_TEXTS and isinstance(value, str):
            # Some servers send the same reasoning under two names.
            is_first = name == next((one for one in _REASONING_TEXTS if self._pieces.get(one)), name)
            (self._add_thinking if is_first else self._add)(name, value)
        elif isinstance(value, list) and not whole:
            for item in value:
                _add_detail(self._fields.setdefault(name, []), item)
        else:
            self._fields[name] = value

    def reply(self) -> Reply:
        refusal = self._whole("refusal")
        self._fields |= {name: self._whole(name) for name in _STATE_FIELDS if name in self._pieces}
        finish: Finish = "refusal" if refusal else _FINISHES.get(self._finish.partition(":")[0], "stop")
        reason = refusal or f"The service's filter stopped the reply ({self._finish})."
        call_fields = [call["fields"] for call in self._calls]
        usage = self._usage
        prompt = count(usage, "prompt_tokens")
        return Reply(
            text=reason if finish == "refusal" else self._whole("text"),
            calls=native_calls(
                (call["id"], call["name"], self._whole(call["place"])) for call in self._calls
            ),
            reasoning=str(
                next(filter(None, map(self._fields.get, _REASONING_FIELDS)), self._whole("thinking"))
            ),
            finish=finish,
            usage=Usage(
                prompt,
                # Gemini bills for reasoning, but counts it only in the total.
                max(count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt),
                count(usage, "prompt_tokens_details", "cached_tokens")
                or count(usage, "prompt_cache_hit_tokens")
                or count(usage, "num_cached_tokens"),
            ),
            state={"message": self._fields, "calls": call_fields}
            if self._fields or any(call_fields)
            else None,
        )


def _has_content(message: Json | None) -> bool:
    return any(map((message or {}).get, _CONTENT_FIELDS))


def _text_of(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)


def _state_to_send(fields: Json, quirks: Quirks) -> Json:
    return {k: v for k, v in fields.items() if k in _STATE_FIELDS and f"without {k}" not in quirks}


def _add_detail(details: list[Any], item: Any) -> None:
    """OpenRouter streams one signed item of reasoning as many, and takes it back only joined."""
    last = details[-1] if details else None
    if isinstance(item, dict) and isinstance(last, dict):
        field = next((name for name in ("text", "summary") if name in last), None)
        if field and all(item.get(name) == last.get(name) for name in ("type", "index")):
            joined = (last[field] or "") + (item.get(field) or "")
            last.update({name: value for name, value in item.items() if value}, **{field: joined})
            return
    details.append(item)


def function_tools(tools: tuple[ToolSpec, ...]) -> list[Json] | None:
    return [{"type": "function", "function": vars(tool)} for tool in tools] or None


class OpenAIChat(HostedModel):
    """Calls a model through the Chat Completions API, at OpenAI or on any compatible server."""

    provider = "openai-chat"
    _service = OPENAI
    _sdk = "openai"
    _path = "/chat/completions"
    _reader = _ChatReader
    _results_hold_files = False
    _remedies = (
        (r"\bmax_tokens\b", "max_completion_tokens"),
        (r"tools.*reasoning_effort|reasoning_effort.*tools", "tools without reasoning"),
        (
            r"reasoning_content.*(must be passed|missing|required)|missing.*reasoning_content",
            "reasoning_content",
        ),
        *(
            (rf"^(?=.*(messages|property|field))(?=.*({_REFUSED})).*\b{name}\b", f"without {name}")
            for name in _STATE_FIELDS
        ),
        (r"thought.?signature", "signed calls"),
        (r"signature", "stale state"),
        (r"messages.*\b(reasoning|reasoning_content|reasoning_details|extra_content)\b", "no state"),
        (r"tool.call(s\W+\d+\W*)?.ids?\b.*(\b(9|nine)\b|invalid)|invalid.{0,20}tool.call.id", "short ids"),
        (r"roles must alternate|unexpected role .user. after|successive user", "alternate"),
        (
            r"system role (is )?not supported|does not support .system.|developer instruction",
            "no system role",
        ),
    )

    def _render(self, message: Message, quirks: Quirks) -> list[Any]:
        if message.role == "tool":
            return [{"role": "tool", "tool_call_id": message.call_id, "content": message.text}]
        state = message.state or {}
        rendered = _state_to_send(state.get("message", {}), quirks)
        rendered |= {"role": message.role, "content": message.text}
        if message.files:
            rendered["content"] = [*map(self._file, message.files), {"type": "text", "text": message.text}]
        if message.role == "assistant" and "reasoning_content" in quirks:
            rendered.setdefault("reasoning_content", message.text or " ")
        if message.calls:
            fields: list[Json] = state.get("calls", [])
            if len(fields) != len(message.calls) or not any(fields):
                fields = [{} for _ in message.calls]
                if "signed calls" in quirks:
                    fields[0] = _UNSIGNED  # of parallel calls, only the first is signed
            rendered["content"] = message.text or None
            rendered["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": _valid_arguments(call)},
                    **_state_to_send(own, quirks),
                }
                for call, own in zip(message.calls, fields, strict=True)
            ]
        return [rendered]

    def _file(self, file: Upload) -> Json:
        if file.kind == "PDF":
            return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}
        return _image_url(file)

    def _options(self, request: Request, stream: bool, quirks: Quirks) -> Json:
        address = self._transport.address
        # Compatible servers all know the old name, and some silently ignore the new one.
        new_name = request.max_tokens and ("max_completion_tokens" in quirks or OPENAI.is_own(address))
        return {
            "tools": function_tools(request.tools),
            "tool_choice": "none" if request.tools and request.answer_only else None,
            "reasoning_effort": "none"
            if request.tools and "tools without reasoning" in quirks
            else request.effort,
            "stop": request.stop[:4] or None,
            "temperature": request.temperature,
            "max_completion_tokens" if new_name else "max_tokens": request.max_tokens,
            # Servers that people run themselves honour a seed; several hosted ones refuse it.
            "seed": request.seed if request.seed is not None and is_loopback(address) else None,
            "stream": stream or None,
            "stream_options": {"include_usage": True} if stream else None,
        }


def _image_url(file: Upload) -> Json:
    return {"type": "image_url", "image_url": {"url": file.data_url}}


def _valid_arguments(call: NativeCall) -> str:
    """As the model wrote them if they are an object, so that the server's cache of its reply holds."""
    parsed = arguments_of(call)
    return encode(parsed).decode() if not parsed or "unreadable_arguments" in parsed else call.arguments


class Gemini(OpenAIChat):
    """Calls a Gemini model through Google's Chat Completions endpoint."""

    provider = "gemini"
    _service = GEMINI
    _quirks = frozenset({"signed calls", "no seed"})

    def _file(self, file: Upload) -> Json:
        return _image_url(file)  # it refuses a `file` part, and reads a PDF that is sent as an image

"""What travels to and from a model. A model only transports; formats render and parse."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, Required, overload

from typing_extensions import TypedDict

from thinkact.core.attachments import Attachment, AttachmentJson, Upload

Json = dict[str, Any]
OnDelta = Callable[[str], None]
# Where a model streams its reasoning, which is no part of the reply's text.
ON_THINKING = ContextVar[OnDelta | None]("on_thinking", default=None)
Effort = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Usage:
    """Token counts. `input_tokens` includes `cached_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json  # a JSON Schema of type object


@dataclass(frozen=True)
class NativeCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not valid JSON


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[NativeCall, ...] = ()
    state: Json | None = None  # `Reply.state`, going back
    call_id: str = ""  # this and the next two describe the call that a tool message answers
    tool: str = ""
    failed: bool = False
    attached: tuple[Attachment, ...] = ()  # as the journal has them. A model gets `files` in their place
    files: tuple[Upload, ...] = ()  # images and PDFs, of the kinds that the model takes


@dataclass(frozen=True)
class Request:
    """A last message from the assistant is a thought for the model to go on from."""

    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    answer_only: bool = False  # the tools stay listed, so the cache holds, but none may be called
    stop: tuple[str, ...] = ()
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    grammar: str | None = None  # GBNF
    shared: int = 0  # how many leading messages are the same for every question, and so worth caching
    effort: Effort | None = None  # how much to think first; None leaves that to the model


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[NativeCall, ...] = ()
    reasoning: str = ""
    # `text` holds the reason for a refusal, and the service's complaint of a malformed call.
    finish: Literal["stop", "length", "refusal", "malformed"] = "stop"
    usage: Usage = field(default_factory=Usage)
    state: Json | None = None  # signed reasoning and the like, which must go back unchanged
    warning: str = ""
    model: str = ""  # which one answered, if the request was passed on to another

    @property
    def size(self) -> int:
        return len(self.text) + len(self.reasoning) + sum(len(call.arguments) for call in self.calls)

    @classmethod
    def from_json(cls, data: "ReplyJson") -> "Reply":
        calls = (
            NativeCall(c.get("id", ""), c.get("name", ""), c.get("arguments", ""))
            for c in data.get("calls", ())
        )
        fields: Json = {**data, "calls": tuple(calls), "usage": Usage(**data.get("usage", {}))}
        return cls(**fields)


class Model(ABC):
    """Constructing a model costs nothing and needs no key, so that a replay can do without it."""

    name: str = "custom"  # for built-in models, the text that selects them
    native_tools: bool = True
    follows_grammar: bool = False
    thinks_on_request: bool = False  # it has a thinking mode that stays off unless a request has `effort`
    small: bool = False  # it learns the format from worked examples, and not from instructions
    context_size: int | None = None
    patience: float | None = 30.0  # seconds of silence after which a list of models asks the next
    file_kinds: Collection[str] = ()  # of "image" and "PDF", those that it takes in a message's `files`
    prompt_settings: Mapping[str, Any] = {}  # the `Agent` arguments that a tuned model was trained with

    async def prepare(self) -> None:  # noqa: B027
        """Get ready before each live run; raise `InputError` for a missing key or file."""

    def conceal(self, text: str) -> str:
        """Take the model's key out of a tool's output, before that is stored or sent."""
        return text

    @abstractmethod
    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        """Reply, streaming text to `on_delta` if given. Retry inside, then raise `ModelError`."""


# The same things as the journal holds them, where empty fields are left out.


class UsageJson(TypedDict, total=False, closed=True):
    input_tokens: int
    output_tokens: int
    cached_tokens: int


class NativeCallJson(TypedDict, total=False):
    id: str
    name: str
    arguments: str


class MessageJson(TypedDict, total=False):
    role: Required[str]
    text: str
    calls: list[NativeCallJson]
    state: Json
    call_id: str
    tool: str
    failed: bool
    attached: list[AttachmentJson]


class OptionsJson(TypedDict, total=False):
    """A request without its messages and grammar."""

    tools: list[Json]
    answer_only: bool
    stop: list[str]
    temperature: float
    max_tokens: int
    seed: int
    effort: str
    shared: int


class ReplyJson(TypedDict, total=False, closed=True):
    text: str
    calls: list[NativeCallJson]
    reasoning: str
    finish: str
    usage: UsageJson
    state: Json
    warning: str


@overload
def to_json(value: Message) -> MessageJson: ...
@overload
def to_json(value: Request) -> OptionsJson: ...
@overload
def to_json(value: Reply) -> ReplyJson: ...
def to_json(value: object) -> Mapping[str, object]:
    return {
        name: [to_json(item) if hasattr(item, "__dict__") else item for item in held]
        if isinstance(held, tuple)
        else (dict(vars(held)) if isinstance(held, Usage) else held)
        for name, held in vars(value).items()
        if held is not None and held is not False and held not in ("", ())
    }

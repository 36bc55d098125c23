"""A Chat Completions request, as a question with its files and the turns before it."""

import base64
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from thinkact.agent.files import ClientTurn
from thinkact.agent.history import NO_QUESTION, UNANSWERED
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.web.api.json_bodies import validated
from thinkact.web.api.replies import SOURCES

_MAX_MESSAGES = 10_000
_UNREAD_FILE = "[A file was sent that could not be read.]"
# Some clients send a reply's reasoning back at the start of its text.
_ECHOED_REASONING = re.compile(r'<(think|thinking|details(?= type="reasoning"))\b.*?(?:</\1>|\Z)', re.DOTALL)


class _Image(BaseModel):
    url: str


class _Document(BaseModel):
    filename: str | None = None
    file_data: str


class _FilePart(BaseModel):
    type: Literal["image_url", "file"]
    image_url: _Image | None = None
    file: _Document | None = None

    def named_bytes(self) -> tuple[str, bytes]:
        data = self.file.file_data if self.file else self.image_url.url if self.image_url else ""
        try:
            content = base64.b64decode("".join(data.rpartition(";base64,")[2].split()), validate=True)
        except ValueError:
            raise InputError("Send a file's content, as a base64 data URL. No address is fetched.") from None
        return (self.file and self.file.filename) or "", content


class _ContentPart(BaseModel):
    """Any other field is checked only if the part is read as a file."""

    model_config = ConfigDict(extra="allow")

    type: str
    text: str = ""

    @property
    def is_text(self) -> bool:
        return self.type in ("text", "input_text", "output_text")


class _ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[_ContentPart] = []
    refusal: str | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _as_parts(cls, content: object) -> object:
        return [{"type": "text", "text": content or ""}] if isinstance(content, str | None) else content

    @property
    def text(self) -> str:
        text = "\n".join(part.text for part in self.content if part.is_text and part.text).strip()
        echoed = _ECHOED_REASONING.match(text) if self.role == "assistant" else None
        return text[echoed.end() :].strip() if echoed else text


class _JsonSchema(BaseModel):
    value: Json = Field({"type": "object"}, alias="schema")


class _ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: _JsonSchema | None = None


class _StreamOptions(BaseModel):
    include_usage: bool | None = False


@dataclass
class ChatTurn:
    """Holds one turn as the client remembers it. With no reply, it was stopped or refused."""

    question: str
    files: list[tuple[str, bytes]] = field(default_factory=list)
    reply: str = ""

    def for_agent(self) -> ClientTurn:
        return ClientTurn(self.question, self.reply.partition(SOURCES)[0] or UNANSWERED, self.files)


@dataclass(frozen=True)
class Chat:
    owner: str | None
    system: str
    earlier: list[ChatTurn]
    last: ChatTurn
    output: Json | None = None


class ChatRequest(BaseModel):
    """Holds the fields that are read. Sampling is the server's own, so its parameters are ignored."""

    model: str = "thinkact"
    messages: list[_ChatMessage] = Field(min_length=1, max_length=_MAX_MESSAGES)
    stream: bool | None = False
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    user: str | None = None
    safety_identifier: str | None = None
    metadata: Json | None = None
    response_format: _ResponseFormat | None = None
    tool_choice: Any = None

    @property
    def session(self) -> Any:
        return (self.metadata or {}).get("session")

    @property
    def output(self) -> Json | None:
        """The JSON schema of the answer, or None for text."""
        if not (wanted := self.response_format) or wanted.type == "text":
            return None
        if wanted.type == "json_schema" and not wanted.json_schema:
            raise InputError("response_format has the type json_schema, so it needs the field json_schema.")
        return (wanted.json_schema and wanted.json_schema.value) or {"type": "object"}

    def chat(self, owner: str | None) -> Chat:
        """Split the messages into turns, one per user message, so an abandoned question is not asked."""
        if self.tool_choice not in (None, "auto", "none"):
            raise InputError("The agent calls its own tools, and never a client's. Leave out tool_choice.")
        asked = max((n for n, message in enumerate(self.messages) if message.role == "user"), default=None)
        system, turns = list[str](), list[ChatTurn]()
        for number, message in enumerate(self.messages):
            if message.role == "user":
                turns.append(_turn(message, f"messages.{number}", is_question=number == asked))
            elif message.role in ("system", "developer"):
                system.append(message.text)
            elif message.role == "assistant" and (text := message.text or message.refusal):
                turns = turns or [ChatTurn(NO_QUESTION)]
                turns[-1].reply = f"{turns[-1].reply}\n\n{text}".strip()
        if asked is None or turns[-1].reply or self.messages[-1].role in ("tool", "function"):
            raise InputError("The last message must be the user's.")
        if not turns[-1].question:
            raise InputError("The question is empty.")
        earlier = [turn for turn in turns[:-1] if turn.question or turn.reply]
        for turn in earlier:
            turn.question = turn.question or "(An empty message.)"
        return Chat(owner, "\n\n".join(filter(None, system)), earlier, turns[-1], self.output)


def _turn(message: _ChatMessage, place: str, *, is_question: bool) -> ChatTurn:
    """A file that was refused in an earlier turn is still in the client's history, and must not end it."""
    turn = ChatTurn(message.text)
    for number, part in enumerate(message.content):
        if part.is_text:
            continue
        try:
            turn.files.append(validated(_FilePart, dict(part), f"{place}.content.{number}.").named_bytes())
        except InputError:
            if is_question:
                raise
            turn.question = f"{turn.question}\n{_UNREAD_FILE}".strip()
    turn.question = turn.question or ("What is in this?" if turn.files else "")
    return turn

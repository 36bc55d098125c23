"""A Chat Completions request, as a question with its files and the turns before it."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.serving.json_bodies import json_bytes
from thinkact.serving.replies import SOURCES

_MAX_MESSAGES = 10_000
_NOTED = "Understood."


class _Image(BaseModel):
    url: str


class _Document(BaseModel):
    filename: str | None = None
    file_data: str


class _ContentPart(BaseModel):
    type: Literal["text", "refusal", "image_url", "file"]
    text: str = ""
    image_url: _Image | None = None
    file: _Document | None = None

    def named_bytes(self) -> tuple[str, bytes]:
        data = self.file.file_data if self.file else self.image_url.url if self.image_url else ""
        try:
            content = base64.b64decode("".join(data.rpartition(";base64,")[2].split()), validate=True)
        except ValueError:
            raise InputError("Send a file's content, as a base64 data URL. No address is fetched.") from None
        return (self.file and self.file.filename) or "", content


class _ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[_ContentPart] = []

    @field_validator("content", mode="before")
    @classmethod
    def _as_parts(cls, content: object) -> object:
        return [{"type": "text", "text": content or ""}] if isinstance(content, str | None) else content


class _StreamOptions(BaseModel):
    include_usage: bool | None = False


@dataclass
class ChatTurn:
    """One turn, as the client remembers it."""

    question: str = ""
    files: list[tuple[str, bytes]] = field(default_factory=list)
    reply: str = ""

    @property
    def answer(self) -> str:
        return self.reply.partition(SOURCES)[0]


class ChatRequest(BaseModel):
    """Sampling is the server's own, so its other parameters are passed over."""

    model: str = "thinkact"
    messages: list[_ChatMessage] = Field(min_length=1, max_length=_MAX_MESSAGES)
    stream: bool | None = False
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    user: str | None = None
    safety_identifier: str | None = None
    metadata: Json | None = None
    response_format: Json | None = None
    tool_choice: Any = None

    @property
    def owner(self) -> str | None:
        return self.user or self.safety_identifier or None

    @property
    def session(self) -> Any:
        return (self.metadata or {}).get("session")

    def turns(self) -> list[ChatTurn]:
        """The last is the question. A system message is a turn too, so the server's instructions stand."""
        if self.tool_choice not in (None, "auto", "none"):
            raise InputError("The agent calls its own tools, and never a client's. Leave out tool_choice.")
        if (self.response_format or {}).get("type", "text") != "text":
            raise InputError("The agent answers in text. Leave out response_format.")
        turns: list[ChatTurn] = []
        told: list[ChatTurn] = []
        for message in self.messages:
            text = "\n".join(part.text for part in message.content if part.text).strip()
            if message.role in ("system", "developer") and text:
                told.append(ChatTurn(text, reply=_NOTED))
            elif message.role == "assistant" and turns:
                turns[-1].reply = f"{turns[-1].reply}\n\n{text}".strip()
            elif message.role == "user":
                if not turns or turns[-1].reply:
                    turns.append(ChatTurn())
                turns[-1].question = f"{turns[-1].question}\n\n{text}".strip()
                turns[-1].files += [
                    p.named_bytes() for p in message.content if p.type in ("image_url", "file")
                ]
        if not turns or turns[-1].reply or self.messages[-1].role in ("tool", "function"):
            raise InputError("The last message must be the user's.")
        for turn in turns:
            turn.question = turn.question or ("What is in this?" if turn.files else "")
        return [*told, *turns]


def fingerprint(owner: str | None, turns: Iterable[ChatTurn]) -> bytes:
    said = [(t.question, [hashlib.sha256(data).hexdigest() for _, data in t.files], t.reply) for t in turns]
    return hashlib.sha256(json_bytes([owner, said])).digest()

"""Files that go with a question or a tool's output. The journal names them, and the store has their bytes."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NotRequired

from typing_extensions import TypedDict

TEXT, PDF = "text/plain", "application/pdf"
_PICTURE_CHARACTERS = 5_000  # about as many tokens as services count for a large one


class AttachmentJson(TypedDict):
    name: str
    media_type: str
    digest: str
    size: int
    needed: bool
    shown: NotRequired[int]


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    digest: str  # SHA-256
    size: int
    needed: bool = False  # the question's own. A model that cannot take any other goes on without it
    shown: int = 0  # if above 0, the model sees only this many bytes, and its code reads the rest

    @property
    def characters(self) -> int:
        """Roughly the room that it takes in a prompt."""
        return (self.shown or self.size) if self.media_type == TEXT else _PICTURE_CHARACTERS

    def to_json(self) -> AttachmentJson:
        written = AttachmentJson(
            name=self.name, media_type=self.media_type, digest=self.digest, size=self.size, needed=self.needed
        )
        return written | {"shown": self.shown} if self.shown else written


def read_attachments(listed: Iterable[AttachmentJson]) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            one["name"], one["media_type"], one["digest"], one["size"], one["needed"], one.get("shown", 0)
        )
        for one in listed
    )


@dataclass(frozen=True)
class Upload:
    """An attachment with its bytes. Text is UTF-8."""

    name: str
    media_type: str
    data: bytes = field(repr=False)
    needed: bool = False
    shown: int = 0

    @property
    def kind(self) -> str:
        return {TEXT: "text", PDF: "PDF"}.get(self.media_type, "image")

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"

    def attachment(self) -> Attachment:
        digest = hashlib.sha256(self.data).hexdigest()
        return Attachment(self.name, self.media_type, digest, len(self.data), self.needed, self.shown)

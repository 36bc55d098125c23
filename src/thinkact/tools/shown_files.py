"""The images and PDFs in what a tool returns."""

import base64
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from thinkact.core import limits
from thinkact.core.attachments import Upload
from thinkact.core.errors import InputError
from thinkact.core.pictures import is_picture, read_picture
from thinkact.core.task import Output

_BASE64 = re.compile(r"(?:data:[^,]{0,200};base64,)?([A-Za-z0-9+/=\r\n]{32,})")
_BLOCK_TYPES = ("image", "image_url", "input_image", "file", "document")


class ShownFiles:
    """The files of one result. The tool has done its work, so one that cannot be shown raises nothing."""

    def __init__(self) -> None:
        self.files: list[Upload] = []

    def attach(self, picture: Any) -> str:
        """Return the words that stand for it in the observation."""
        try:
            return f"[Attached: {self._added(picture).name}]"
        except InputError as error:
            return f"[A file is not shown: {error}.]"

    def _added(self, picture: Any) -> Upload:
        """Named by its content, so that two screenshots differ as observations only if they differ."""
        if len(self.files) >= limits.FILES or sum(len(file.data) for file in self.files) > limits.FILE_BYTES:
            raise InputError(f"one call may give {limits.FILES} files, or {limits.FILE_BYTES // 2**20} MB")
        file = read_picture(picture, "")
        # Letters alone, lest the name pass for a figure that the tool reported.
        mark = file.attachment().digest[:6].translate(str.maketrans("0123456789", "ghijklmnop"))
        file = replace(file, name=f"{file.kind.lower()}-{mark}.{file.media_type.partition('/')[2]}")
        if file not in self.files:
            self.files.append(file)
        return file

    def named_in(self, value: Any, encoded: bool = False) -> Any:
        """Return the value, with each picture in it attached and named."""
        if isinstance(value, dict):
            return {key: self.named_in(item, encoded or _is_block(value)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.named_in(item, encoded) for item in value]
        picture = decoded_picture(value) if encoded and isinstance(value, str) else value
        return self.attach(picture) if is_picture(picture) else value


def decoded_picture(text: str) -> bytes | None:
    """Return the image or PDF that the whole text spells, in base64 or as a data URL."""
    if not (match := _BASE64.fullmatch(text)):
        return None
    try:
        return data if is_picture(data := base64.b64decode(match[1])) else None
    except ValueError:
        return None


def holds_pictures(value: object) -> bool:
    try:
        return _holds_pictures(value)
    except RecursionError:  # it holds itself
        return False


def with_pictures(parts: Iterable[Any], as_text: Callable[[Any], str]) -> Output:
    """Return an output with each part on a line, and each picture attached and named."""
    shown = ShownFiles()
    text = "\n".join(as_text(shown.named_in(part)) for part in parts)
    return Output(text, files=tuple(shown.files))


def _holds_pictures(value: object, encoded: bool = False) -> bool:
    if isinstance(value, str):
        return encoded and bool(decoded_picture(value))
    if isinstance(value, dict):
        encoded, value = encoded or _is_block(value), list(value.values())
    if isinstance(value, list | tuple):
        return sum(_holds_pictures(item, encoded) for item in value) > 0  # all, so that a cycle is met here
    return not isinstance(value, int | float) and is_picture(value)


def _is_block(value: dict[Any, Any]) -> bool:
    """Whether it is a content block, in which LangChain's tools and the model APIs put a file as base64."""
    return isinstance(kind := dict.get(value, "type"), str) and kind in _BLOCK_TYPES

"""Attached text files, as evidence that an answer may cite."""

from collections.abc import Awaitable, Callable, Iterable, Sequence

from thinkact.core.attachments import TEXT, Attachment
from thinkact.core.steps import Call, Evidence, Example

_LONGEST_CITED = 500_000  # bytes of a file


async def as_if_read(
    files: Iterable[Attachment], history: Sequence[Example], load: Callable[[str], Awaitable[bytes | None]]
) -> tuple[Call, ...]:
    calls = []
    for file in (*files, *(file for turn in history for file in turn.files)):
        if file.media_type == TEXT and (data := await load(file.digest)):
            text = data[: file.shown or _LONGEST_CITED].decode(errors="ignore")
            calls.append(Call("read", {}, text, evidence=(Evidence(file.name, text),)))
    return tuple(calls)

"""Markdown's code, fenced or inline. What stands in it is quoted, and so is never a label or a tag."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

_FENCE = re.compile(r"(`{3,12}|~{3,12}) ?([\w+#.-]{0,20})[ \t\r]*")
_MARKED_LINE = re.compile(r"^[^\S\n]*(?=\S)(.*(?:```|~~~).*)", re.MULTILINE)
_INLINE_CODE = re.compile(r"``[^\n`](?:[^\n`]|`(?!`)){0,2000}``|`[^\n`]+`")
_TEXT_KINDS = ("", "text", "txt", "plaintext", "markdown", "md", "json", "xml", "tool_code", "tool_call")


@dataclass(frozen=True)
class Fence:
    marker: str
    kind: str  # the language that it names
    start: int
    end: int

    @property
    def may_hold_a_step(self) -> bool:
        return self.kind.lower() in _TEXT_KINDS


def fence_in(text: str, start: int, end: int) -> Fence | None:
    """Return the fence that ends this line. Models put one after a label or a sentence as well as alone."""
    at = start if text.startswith("~~~", start) else text.find("```", start, end)
    found = _FENCE.fullmatch(text, at, end) if at >= 0 else None
    return Fence(found[1], found[2], at, end) if found else None


def closer_of(text: str, opener: Fence) -> Fence | None:
    """Find the fence that closes a block. One that names a language opens a nested block instead."""
    depth, last = 1, None
    for fence in _fences(text, opener.end):
        if fence.marker.startswith(opener.marker):
            depth += 1 if fence.kind else -1
            last = last if fence.kind else fence
            if not depth:
                break
    return last


def opening_block(text: str) -> tuple[str, bool] | None:
    """Return the inside of the block that `text` opens with, and whether it is closed."""
    text = text.lstrip()
    opener = fence_in(text, 0, len(text.partition("\n")[0]))
    if opener is None or opener.start:
        return None
    closer = closer_of(text, opener)
    inside = text[opener.end : closer.start if closer else None]
    return inside.rstrip(" \t").strip("\n"), closer is not None


def is_split_in_blocks(text: str) -> bool:
    """Tell whether the first block is followed straight away by another in the same language."""
    found = list(islice(blocks(text), 2))
    if len(found) < 2 or (closer := found[0][1]) is None:
        return False
    return (
        found[0][0].kind == found[1][0].kind
        and bool(found[1][1])
        and not text[closer.end : found[1][0].start].strip()
    )


def unfenced(text: str) -> str:
    block = opening_block(text)
    return (block[0] if block else text).strip()


def blocks(text: str) -> Iterator[tuple[Fence, Fence | None]]:
    position = 0
    while opener := next(_fences(text, position), None):
        closer = closer_of(text, opener)
        yield opener, closer
        if closer is None:
            return
        position = closer.end


class Code:
    """Where a text has code."""

    def __init__(self, text: str) -> None:
        self._blocks = list(blocks(text))
        self._inline = [found.span() for found in _INLINE_CODE.finditer(text)]

    def block_at(self, position: int) -> tuple[Fence, Fence | None] | None:
        index = bisect_right(self._blocks, position, key=lambda block: block[0].start)
        opener, closer = self._blocks[index - 1] if index else (None, None)
        return (opener, closer) if opener and (closer is None or position < closer.end) else None

    def is_inline(self, position: int) -> bool:
        index = bisect_right(self._inline, position, key=lambda span: span[0])
        return bool(index) and position < self._inline[index - 1][1]

    def __contains__(self, position: int) -> bool:
        return self.is_inline(position) or self.block_at(position) is not None


def _fences(text: str, position: int) -> Iterator[Fence]:
    lines = _MARKED_LINE.finditer(text, position)
    return filter(None, (fence_in(text, *line.span(1)) for line in lines))

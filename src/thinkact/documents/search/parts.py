"""A long result, given a part at a time."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from thinkact.core.errors import Mistake
from thinkact.core.model import Json
from thinkact.core.steps import call_text

T = TypeVar("T")


def room_within(max_observation: int, *repeated: object) -> int:
    """Return the characters that are left for a part, beside its first and last lines."""
    return max(max_observation - 300 - 2 * len(str(repeated)), max_observation // 3, 1)


def in_parts(items: Iterable[T], length: Callable[[T], int], room: int, taken: int = 0) -> list[list[T]]:
    """Group the items in order. `taken` is the room that the first part has for something else."""
    parts: list[list[T]] = [[]]
    for item in items:
        if taken + (size := length(item) + 1) > room and parts[-1]:
            parts.append([])
            taken = 0
        parts[-1].append(item)
        taken += size
    return parts


def asked_part(parts: list[list[T]], tool: str, args: Json, unit: str = "") -> tuple[list[T], str]:
    """Return the part that the call asks for, and a line that says how much is left and how to get it."""
    number = args.get("part", 1)
    if number > len(parts):
        raise Mistake(f"There is no part {number}. The last is part {len(parts)}.")
    if number == len(parts):
        return parts[-1], f"That was part {number} of {number}, the last." if number > 1 else ""
    left = f", and {sum(map(len, parts[number:])):,} {unit} are left" if unit else ""
    following = call_text(tool, args | {"part": number + 1}, bare=False)
    return parts[number - 1], f"That was part {number} of {len(parts):,}{left}. For the next: {following}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

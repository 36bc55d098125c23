"""The order in which a person reads boxes on a slide."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
_MOST_SORTED = 300  # boxes; more make a drawing, which has no order


class Box(NamedTuple, Generic[T]):
    start: tuple[int, int]  # across and down
    end: tuple[int, int]
    content: T


def in_reading_order(boxes: list[Box[T]]) -> list[T]:
    """Cut the page at its widest gap, again and again. So columns are read down, and rows across."""
    cut = max(_gaps(boxes), default=None) if len(boxes) <= _MOST_SORTED else None
    if cut is None:
        return [box.content for box in sorted(boxes, key=lambda box: box.start[::-1])]
    _, axis, at = cut
    first, second = ([box for box in boxes if (box.start[axis] < at) is before] for before in (True, False))
    return [*in_reading_order(first), *in_reading_order(second)]


def _gaps(boxes: list[Box[T]]) -> Iterator[tuple[int, int, int]]:
    """Each gap's width, its axis, and where it ends."""
    for axis in (0, 1):
        reached, latest = None, None
        for box in sorted(boxes, key=lambda box: box.start[axis]):
            if reached is not None and box.start[axis] >= reached and box.start[axis] != latest:
                yield box.start[axis] - reached, axis, box.start[axis]
            reached, latest = max(box.end[axis], reached or box.end[axis]), box.start[axis]

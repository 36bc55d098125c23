"""What a slow job is waiting for: a download, an index, a model that is down. Nothing of it is stored."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Activity(NamedTuple):
    text: str
    done: int = 0
    total: int | None = None


def _nobody(now: Activity | None) -> None:
    pass


class Total(int):
    """The total that a `progress` callback is given, where a display must also know what it counts."""

    label: str
    unit: str

    @classmethod
    def of(cls, count: int, unit: str, label: str) -> "Total":
        total = cls(count)
        total.unit, total.label = unit, label
        return total


def size(count: int) -> str:
    """Return a number of bytes, such as `6.2 GB`."""
    from rich.filesize import decimal

    return decimal(count)


# It is told of each change, and of None once nothing is waited for.
LISTENER: ContextVar[Callable[[Activity | None], None]] = ContextVar("listener", default=_nobody)


def is_shown() -> bool:
    """Tell whether anything shows activities. If not, a long job draws its own bar."""
    return LISTENER.get() is not _nobody


def tell(text: str) -> None:
    LISTENER.get()(Activity(text))


def announce(text: str) -> None:
    """Print what the user must see however short the wait, such as the size of a download."""
    LISTENER.get()(None)
    print(text, file=sys.stderr, flush=True)


def reporter(text: str) -> Callable[[int, int | None], None]:
    """Return a callback with which a job reports its progress, from any thread."""
    listener = LISTENER.get()
    return lambda done, total: listener(None if done == total else Activity(text, done, total))


@contextmanager
def doing(text: str, done: int = 0, total: int | None = None) -> Iterator[None]:
    listener = LISTENER.get()
    listener(Activity(text, done, total))
    try:
        yield
    finally:
        listener(None)

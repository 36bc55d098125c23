"""A process forks only while no database is in use, and with their files closed.

A child that inherited a connection would believe that it held the parent's locks, and could damage the file.
"""

import contextlib
import os
import threading
import weakref
from typing import Protocol


class Guarded(Protocol):
    def at_rest(self) -> contextlib.AbstractContextManager[None]: ...


_guarded: weakref.WeakSet[Guarded] = weakref.WeakSet()
_lock = threading.RLock()
_held: list[contextlib.ExitStack] = []


def guard(database: Guarded) -> None:
    with _lock:
        _guarded.add(database)


def _hold() -> None:
    held = contextlib.ExitStack()
    held.enter_context(_lock)
    _held.append(held)
    for database in list(_guarded):
        held.enter_context(database.at_rest())


def _release() -> None:
    _held.pop().close()


def come_first() -> None:
    """Register the fork handlers again, since the last to register goes first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_release)


come_first()

"""Tell whether the process that holds a run's lock is still alive.

Each process holds a lock on a file of its own. The system releases it however the process ends.
"""

import contextlib
import functools
import os
import secrets
import threading
import weakref
from pathlib import Path
from typing import Any

from thinkact.core.errors import StoreError
from thinkact.store.sqlite import forks


class FilePresence:
    def __init__(self, store: Path | None) -> None:
        self._folder = store and store.with_name(f"{store.name}-drivers")
        self._become_new()
        _present.add(self)

    def _become_new(self) -> None:
        self.name, self._announcing = secrets.token_hex(8), threading.Lock()
        self._holding: weakref.finalize[..., FilePresence] | None = None

    def leave_parent(self) -> None:
        """Become another process, as a forked child must, so that its exit leaves the parent's lock alone."""
        if self._holding:
            self._holding.detach()
        self._become_new()

    def announce(self) -> None:
        with self._announcing:
            if self._folder and not self._holding:
                lock = _lock(self._folder / self.name)
                try:
                    self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    self._folder.mkdir(mode=0o700, exist_ok=True)
                    lock.acquire()
                except OSError as error:
                    raise StoreError(f"Cannot use the store in {self._folder.parent}: {error}.") from error
                self._holding = weakref.finalize(self, _withdraw, lock)

    def is_alive(self, name: str) -> bool:
        if not self._folder or not (self._folder / name).exists():
            return False
        lock = _lock(self._folder / name)
        try:
            lock.acquire(timeout=0)
        except TimeoutError:
            return True
        _withdraw(lock)
        return False


_present: weakref.WeakSet[FilePresence] = weakref.WeakSet()


def _leave_parent() -> None:
    for presence in _present:
        presence.leave_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)


def _lock(file: Path) -> Any:
    return _lock_class()(file, mode=0o600, thread_local=False)


@functools.cache
def _lock_class() -> Any:
    from filelock import FileLock

    # It bars new locks as a fork nears, and a thread that is using a database may be about to need one.
    forks.come_first()
    return FileLock


def _withdraw(lock: Any) -> None:
    lock.release()
    with contextlib.suppress(OSError):
        Path(lock.lock_file).unlink()

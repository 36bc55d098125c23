"""Say what a run is waiting for, and for how much longer."""

import contextlib
import shutil
import sys
import threading
import time
from collections.abc import Iterator

from thinkact.cli.terminal import is_terminal, plain, styled, tell
from thinkact.core.activity import LISTENER, Activity

_TICK = 0.5  # seconds; a shorter wait is not shown
_BETWEEN_LINES = 10  # seconds, where a line cannot be drawn again


def describe(now: Activity, waited: float, at_last_report: float) -> str:
    """Describe a wait and the time that is left. The times are seconds since the wait began."""
    if not (now.done and now.total):
        return f"{now.text} ({_duration(waited)})"
    left = max(at_last_report * now.total / now.done - waited, 1)
    return f"{now.text}: {now.done / now.total:.0%}, about {_duration(left)} left"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


class StatusLine:
    """Redraws one line of a terminal, and elsewhere prints a line now and then."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._now: Activity | None = None
        self._began = self._reported = self._said = 0.0
        self._drawn = False

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        over = threading.Event()

        def tick() -> None:
            while not over.wait(_TICK):
                with contextlib.suppress(OSError, ValueError):  # the stream has closed
                    self._draw()

        token = LISTENER.set(self._update)
        threading.Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            LISTENER.reset(token)
            self._update(None)

    @contextlib.contextmanager
    def cleared(self) -> Iterator[None]:
        """Clear the line while something else is printed, which shows that the wait is over."""
        with self._lock:
            self._update(None)
            yield

    def _update(self, now: Activity | None) -> None:
        with self._lock:
            before, self._now, self._reported = self._now, now, time.monotonic()
            if not (now and before and now.text == before.text and now.done >= before.done):
                self._began = self._said = self._reported
            if self._drawn and not now:
                self._drawn = False
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        with self._lock:
            clock = time.monotonic()
            if not self._now or clock - self._began < _TICK:
                return
            text = describe(self._now, clock - self._began, self._reported - self._began)
            if is_terminal(sys.stderr):
                line = " ".join(plain(text).split())[: shutil.get_terminal_size().columns - 1]
                print(f"\r\x1b[K{styled(line, 'dim', sys.stderr)}", end="", file=sys.stderr, flush=True)
                self._drawn = True
            elif clock - self._said > _BETWEEN_LINES:
                self._said = clock
                tell(text)


STATUS_LINE = StatusLine()

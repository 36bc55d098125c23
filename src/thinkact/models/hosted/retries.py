"""How long to wait for a service, and what a listener hears when a stream starts again."""

import math
import os
import random
import time
from collections.abc import Callable
from contextvars import ContextVar

from thinkact.core.errors import InputError
from thinkact.core.model import OnDelta

HAS_FALLBACK = ContextVar(
    "has_fallback", default=False
)  # another model will take the request if this one fails
# Tells a list of models that this one is not hung, and for how many seconds it now waits by choice.
ON_HEARTBEAT = ContextVar[Callable[[float], None]]("on_heartbeat", default=lambda seconds: None)
_DEFAULT_SECONDS, _SECONDS_WITH_FALLBACK = 120.0, 2.0
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 8.0


def retry_time(given: float | None) -> float:
    text = os.environ.get("THINKACT_RETRY_SECONDS") or _DEFAULT_SECONDS if given is None else given
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        name = "THINKACT_RETRY_SECONDS" if given is None else "retry_seconds"
        raise InputError(f'{name} is "{text}". Set it to a number of seconds, 0 or more.')
    return min(seconds, _SECONDS_WITH_FALLBACK) if given is None and HAS_FALLBACK.get() else seconds


class Backoff:
    """Spaces out retries. Time counts from the first error, so a slow reply that breaks is retried."""

    def __init__(self) -> None:
        # With a fallback it starts now: a service that hung once is not given as long again.
        self._since = time.monotonic() if HAS_FALLBACK.get() else None
        self._wait = _FIRST_WAIT
        self.announced = False

    @property
    def elapsed(self) -> float:
        return 0.0 if self._since is None else time.monotonic() - self._since

    def next_wait(self, limit: float, asked: float) -> float | None:
        """Return the seconds to wait, at least those `asked` for, or None if that would pass the limit."""
        if self._since is None:
            self._since = time.monotonic()
        left = limit - self.elapsed
        if left <= asked:
            return None
        # The spread keeps agents that failed together from coming back together.
        wait = max(asked, self._wait * random.uniform(0.5, 1.0))
        self._wait = min(self._wait * 2, _LONGEST_WAIT)
        return min(wait, left)


class DeltaForwarder:
    """Forwards deltas. A retry sends nothing while it repeats the text, and else starts a new line."""

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta
        self._sent: list[str] = []
        self._earlier, self._repeated = "", 0  # what was sent before a retry, and how much it has said again

    def restart(self) -> None:
        self._earlier, self._repeated = "".join(self._sent), 0

    def __call__(self, delta: str) -> None:
        if self._repeated < len(self._earlier):
            expected = self._earlier[self._repeated : self._repeated + len(delta)]
            if not delta.startswith(expected):
                self._sent = [self._earlier[: self._repeated] + delta]
                self._earlier = ""
                self._on_delta(f"\n{self._sent[0]}")
                return
            self._repeated += len(expected)
            delta = delta[len(expected) :]
        if delta:
            self._sent.append(delta)
            self._on_delta(delta)

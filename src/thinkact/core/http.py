"""What HTTP requests share. They go through httpx2, except a hosted model's, for which it is too slow."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from thinkact.version import __version__

if TYPE_CHECKING:
    import httpx2


def blocking_client(timeout: float, contact: str = "") -> "httpx2.Client":
    """Make a client that names thinkact and follows redirects. Do not use it for requests with a key."""
    import httpx2

    agent = f"thinkact/{__version__}" + (f" ({contact})" if contact else "")
    return httpx2.Client(headers={"User-Agent": agent}, timeout=timeout, follow_redirects=True)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a reply asks us to wait. The headers are looked up in lower case."""
    from email.utils import parsedate_to_datetime

    spellings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in spellings:
        with contextlib.suppress(LookupError, ValueError, OverflowError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0.0)
    return None

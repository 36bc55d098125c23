"""Values as the words that a page shows. These are the templates' filters."""

import json
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from thinkact.core.model import Json, Usage
from thinkact.core.steps import arguments_text

STATUSES = {
    "running": "Running",
    "answered": "Answered",
    "not_found": "Not found",
    "withheld": "Withheld",
    "paused": "Paused",
    "interrupted": "Interrupted",
    "failed": "Failed",
    "max_steps": "Step limit",
    "loop": "Looped",
    "format": "Unreadable",
    "budget": "Out of budget",
    "refused": "Refused",
    "stopped": "Stopped",
}
VERDICTS = ("not_found", "withheld")
_UNSEEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(value: object) -> object:
    """Escape control characters and marks that reorder text, so that they are shown and not obeyed."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04x}", value)
    return value


def text(value: Any) -> str:
    if isinstance(value, str):
        return value
    from pydantic_core import to_jsonable_python

    return json.dumps(value, indent=2, ensure_ascii=False, default=to_jsonable_python)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tokens(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    return f"{usage.input_tokens:,} in{cached}, {usage.output_tokens:,} out"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds, 0), 60)
    return f"{minutes:.0f} min {rest:.0f} s" if minutes < 60 else f"{seconds / 3600:.1f} h"


def moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def ending(stop_reason: str, verdict: object) -> str:
    """Return the name of a run's badge. A refusal is no answer, though the run stopped as `answered`."""
    flags = verdict if isinstance(verdict, dict) else {}
    return next((name for name in VERDICTS if stop_reason == "answered" and flags.get(name)), stop_reason)


def status(name: str) -> str:
    return STATUSES.get(name, name)


def rows(value: object, *names: str) -> list[Json]:
    """Return the items that have these fields. A custom or imported run may put anything in `details`."""
    items = value if isinstance(value, list) else []
    return [item for item in items if isinstance(item, dict) and all(name in item for name in names)]


def query(fields: Json) -> str:
    return urlencode({name: value for name, value in fields.items() if value}, errors="replace")


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (text, count, tokens, duration, moment, ending, status, rows, query)
} | {"arguments": arguments_text}

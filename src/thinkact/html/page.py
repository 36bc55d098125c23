"""A run as HTML: one self-contained file, or a fragment for a notebook. The viewer shares the templates."""

import base64
import hashlib
import secrets
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from thinkact.core.entry import Entry
from thinkact.core.journal import Journal
from thinkact.core.kinds import MODEL, OBSERVATION, TOOL
from thinkact.core.model import Json
from thinkact.core.record import Record
from thinkact.html import filters
from thinkact.html.timeline import ShownRun, Timeline


def run_page(record: Record, result: ShownRun, entries: Iterable[Entry]) -> str:
    """Render a page with every prompt and reply, and with no script or outside asset."""
    entries = list(entries)
    page = _templates().get_template("file.html")
    return page.render(
        record=record,
        timeline=Timeline(result, entries),
        raw=raw_by_step(entries),
        styles=Markup(styles()),
        policy=f"default-src 'none'; style-src {style_hash(styles())}; base-uri 'none'",
    )


def result_html(result: ShownRun) -> str:
    """Render a fragment for a notebook. Its styles and anchors are its own, even if it is shown twice."""
    timeline = Timeline(result, prefix=f"thinkact-{secrets.token_hex(4)}-")
    return _templates().get_template("fragment.html").render(timeline=timeline, styles=Markup(styles()))


def raw_by_step(entries: Iterable[Entry]) -> dict[str, list[Json]]:
    """Collect each step's model calls, and the tool outputs that say more than their observations.

    A request holds only the messages that it added to the one it comes `after`, so the whole grows
    with the run's length and not its square.
    """
    journal = Journal(entries)
    raw: defaultdict[str, list[Json]] = defaultdict(list)
    for entry in journal:
        if MODEL.matches(entry):
            request = {**entry.request.get("options", {}), "messages": entry.request["messages"]}
            request["grammar"] = entry.result.get("grammar")
            sent = {"key": entry.key, "seconds": entry.seconds, "after": entry.request["after"]}
            raw[entry.scope].append({**entry.result, **sent, "request": request})
        elif TOOL.matches(entry):
            seen = journal.first(OBSERVATION, entry.scope)
            whole = entry.result.get("traceback") or entry.result["text"]
            if whole and (seen is None or seen.result["text"] != whole):
                raw[entry.scope.step].append(
                    {"key": entry.key, "tool": entry.request["tool"], "output": whole}
                )
    return raw


def environment(*packages: str) -> Environment:
    """Load the run's templates and those of these packages. Every value is escaped."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "thinkact.html")]),
        autoescape=True,
        finalize=filters.visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters.update(filters.FILTERS)
    return made


@cache
def styles() -> str:
    folder = files("thinkact.html") / "templates"
    return "".join((folder / name).read_text("utf-8") for name in ("theme.css", "run.css"))


def style_hash(css: str) -> str:
    """Return the Content-Security-Policy source that admits this one inline style sheet."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()}'"


_templates = cache(environment)

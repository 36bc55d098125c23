"""Writing to the terminal. The answer goes to standard output, everything else to standard error."""

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO, cast

from thinkact.core.activity import Total, size

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """Escape control codes and marks that reorder text, so that they are shown and not obeyed."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


class _EscapingStream:
    """A stream that shows escape codes, whenever `applies` says so."""

    def __init__(self, stream: TextIO, applies: Callable[[], bool]) -> None:
        self._stream, self._applies = stream, applies

    def write(self, text: str) -> int:
        self._stream.write(plain(text) if self._applies() else text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def prints_as_text() -> Iterator[None]:
    """Send what tools and worlds print to standard error, escaped, since it is no part of the result."""
    from thinkact.tools.function import IN_TOOL

    output, errors = (
        cast(TextIO, _EscapingStream(sys.stderr, applies)) for applies in (lambda: True, IN_TOOL.get)
    )
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        yield


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def styled(text: str, style: str, stream: TextIO) -> str:
    coloured = is_terminal(stream) and not os.environ.get("NO_COLOR")
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if coloured else text


def tell(message: str, style: str = "dim") -> None:
    print(styled(plain(message), style, sys.stderr), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    tell(f"Warning: {message}", "yellow")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_json(value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=(sys.stdout.encoding or "").lower() != "utf-8")
    print(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


@contextlib.contextmanager
def progress(label: str, unit: str = "bytes") -> Iterator[Callable[[int, int | None], None]]:
    """Show progress as a bar on a terminal, and as a line now and then elsewhere."""
    bar: Any = None
    last_line, last_text = float("-inf"), ""

    def report(done: int, total: int | None) -> None:
        nonlocal bar, last_line, last_text
        name, counted = (total.label, total.unit) if isinstance(total, Total) else (label, unit)
        text = f"{name}: {_amount(done, total, counted)}"
        if not is_terminal(sys.stderr):
            if text != last_text and (time.monotonic() - last_line > 10 or done == total):
                last_line, last_text = time.monotonic(), text
                tell(text)
            return
        bar = bar or _start_bar()
        bar.update(bar.task_ids[0], description=plain(text), completed=done, total=total)
        if done == total:
            bar.stop()
            bar = None

    try:
        yield report
    finally:
        if bar:
            bar.stop()


def _amount(done: int, total: int | None, unit: str) -> str:
    counts = [done, total] if total else [done]
    if unit == "bytes":
        return " of ".join(map(size, counts))
    return f"{' of '.join(f'{count:,}' for count in counts)} {unit}"


def _start_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar

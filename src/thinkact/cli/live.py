"""Show a run as it happens, and how it ended."""

import shutil
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace

from thinkact.agent.background_loop import wait_for
from thinkact.agent.supervisor import Watcher
from thinkact.cli.status_line import STATUS_LINE
from thinkact.cli.terminal import is_terminal, plain, print_json, prints_as_text, styled, tell
from thinkact.cli.transcript import (
    STATUSES,
    action_label,
    action_text,
    indent_of,
    print_ending,
    print_labelled,
)
from thinkact.core.steps import as_text
from thinkact.results import events
from thinkact.results.result import Result, read_result
from thinkact.store import RunStore

_OBSERVATION_SHOWN = 700
_DRAFT_KEPT = 2000  # characters, of which one line is shown


class LiveTrace:
    """Prints a run's events. On a terminal, the reply being written shows on one line meanwhile."""

    def __init__(self) -> None:
        self.run_id: str | None = None
        self._drafts: dict[str, str] = {}

    def __call__(self, event: events.Event) -> None:
        with STATUS_LINE.cleared():
            self._show(event)

    def _show(self, event: events.Event) -> None:
        if isinstance(event, events.Delta | events.Thinking):
            draft = (self._drafts.get(event.scope, "") + event.text)[-_DRAFT_KEPT:]
            self._drafts[event.scope] = draft
            self._draft(" ".join(plain(draft).split()))
            return
        self.clear()
        match event:
            case events.Started(id=run_id):
                self.run_id = run_id
            case events.Thought(scope=scope, text=text):
                self._line(scope, "Thought", text)
            case events.Action(scope=scope, tool=tool, args=args, automatic=automatic):
                self._line(scope, action_label(automatic), action_text(tool, args))
            case events.Observation(scope=scope, text=text, failed=failed):
                shown = text if len(text) <= _OBSERVATION_SHOWN else f"{text[:_OBSERVATION_SHOWN]} …"
                self._line(scope, "Error" if failed else "Observation", shown)
            case events.Notice(scope=scope, text=text):
                self._line(scope, "Note", text)

    def clear(self) -> None:
        if self._drafts:
            self._drafts.clear()
            self._draft("")

    def _draft(self, text: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        shown = text[-(width if text.isascii() else width // 2) :]
        print(f"\r\x1b[K{styled(shown, 'dim', sys.stderr)}", end="", file=sys.stderr, flush=True)

    def _line(self, scope: str, label: str, text: str) -> None:
        print_labelled(label, text, indent_of(scope), sys.stderr)


def watch(store: RunStore, start: Callable[..., Awaitable[Result]]) -> Result:
    """Start a run and show it as it goes. After Ctrl-C, return the run as far as it was stored.

    `start` is one of the agent's async methods, with all its arguments but the watcher.
    """
    trace = LiveTrace()
    try:
        with prints_as_text(), STATUS_LINE.shown():
            return wait_for(start(_watcher=Watcher(trace, deltas=is_terminal(sys.stderr))))
    except KeyboardInterrupt:
        trace.clear()
        if trace.run_id is None:
            raise
        stored = read_result(store.record(trace.run_id), store.entries(trace.run_id))
        return replace(stored, pending=[])  # the person wants to stop, and not to be asked


def print_answer(answer: object, *, rendered: bool) -> None:
    if rendered and isinstance(answer, str) and is_terminal(sys.stdout):
        from thinkact.cli.markdown import print_markdown

        print_markdown(answer)
    else:
        print(plain(as_text(answer)), flush=True)


def report(result: Result, as_json: bool, *, in_chat: bool = False) -> int:
    """Print the result, and return the exit status."""
    if as_json:
        print_json(result.to_json())
    elif result.answer is not None:
        print_answer(result.to_json()["answer"], rendered=in_chat)
    print_ending(result, sys.stderr, in_chat=in_chat)
    tokens = result.usage.input_tokens + result.usage.output_tokens
    tell(f"Run {result.id}: {len(result.steps)} steps, {tokens:,} tokens, {result.seconds:.1f} s")
    return STATUSES.get(result.stop_reason, 3)

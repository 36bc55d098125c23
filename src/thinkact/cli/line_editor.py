"""The line that a person types in a chat, with editing, history and pastes."""

import sys
from collections.abc import Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import DummyHistory, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.shortcuts import CompleteStyle


class LineEditor:
    def __init__(self, earlier: list[str], commands: Iterable[str]) -> None:
        keys, output = KeyBindings(), create_output(sys.stderr)
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # only menus need the cursor's place, and some terminals never give it
        self._messages = PromptSession[str](
            history=InMemoryHistory(earlier),
            key_bindings=keys,
            completer=WordCompleter(list(commands), sentence=True),
            complete_style=CompleteStyle.READLINE_LIKE,
            output=output,
        )
        self._replies = PromptSession[str](history=DummyHistory(), key_bindings=keys, output=output)

    def message(self, prompt: str) -> str | None:
        """Read a line that Up brings back later. Returns None after Ctrl-D."""
        return _read(self._messages, prompt, "")

    def reply(self, prompt: str, text: str = "") -> str | None:
        """Read a line that is not kept, and begins as `text`."""
        return _read(self._replies, prompt, text)


def _read(session: PromptSession[str], prompt: str, text: str) -> str | None:
    try:
        return session.prompt(prompt, default=text).strip()
    except EOFError:
        return None

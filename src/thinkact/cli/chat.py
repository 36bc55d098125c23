"""A conversation at the terminal, or from a pipe with a message on each line."""

import re
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from thinkact.agent import Agent
from thinkact.cli.live import print_answer, report, watch
from thinkact.cli.person import Person, is_present, read_line
from thinkact.cli.terminal import is_terminal, plain, tell
from thinkact.cli.transcript import print_ending, question_of
from thinkact.core.errors import InputError, ThinkactError
from thinkact.core.record import Record
from thinkact.results.result import Result, read_result

_COMMANDS = {
    "/new": "Start a new conversation.",
    "/sources": "Show the sources of the last answer.",
    "/edit": "Change the last thought, and go on from there. /edit 2 changes that of step 2.",
    "/resume": "Go on with a turn that was stopped, failed or waits for you.",
    "/help": "Show this list.",
    "/exit": "Leave, as Ctrl-D does.",
}
_KEYS = "Up brings back earlier questions. Alt-Enter starts a new line. Ctrl-C stops a turn."
_COMMAND = re.compile(r"(/[a-zA-Z?]*)(?:\s+(.*))?", re.DOTALL)  # so `/etc/hosts` begins a question
_REMEMBERED = 200  # questions


class Chat:
    def __init__(self, agent: Agent, earlier: Record | None) -> None:
        self._agent, self._owner, self._status = agent, earlier.owner if earlier else None, 0
        self._last = read_result(earlier, agent.store.entries(earlier.id)) if earlier else None
        self._after = earlier.id if earlier else None  # the last turn that did not fail
        self._editor = None
        if is_present() and is_terminal(sys.stderr):
            from thinkact.cli.line_editor import LineEditor

            # The store is the history, so that a deleted run leaves no copy of its question.
            runs = reversed(agent.store.records(_REMEMBERED, owner=self._owner))
            self._editor = LineEditor([run.question for run in runs if not run.evaluation], _COMMANDS)
        self._person = Person(self._editor.reply if self._editor else read_line, in_chat=True)

    def talk(self) -> int:
        """Take turns until the person leaves, and return the exit status of the last one."""
        tell("Ask a question. Type /help for the commands, or press Ctrl-D to leave.")
        if self._last and (question := question_of(self._last)):
            tell(question, "yellow")
        read = self._editor.message if self._editor else read_line
        while True:
            try:
                if (line := read("> ")) in (None, "exit", "quit", "/exit", "/quit"):
                    return self._status
                if line:
                    self._take(line)
            except (KeyboardInterrupt, ThinkactError) as error:
                if not is_present():
                    raise
                if isinstance(error, ThinkactError):
                    tell(f"Error: {error}", "red")
                else:
                    tell("Press Ctrl-D to leave.")

    def _take(self, line: str) -> None:
        agent, last = self._agent, self._last
        name, rest = command.groups("") if (command := _COMMAND.fullmatch(line)) else ("", "")
        if not name and last and question_of(last):
            self._turn(partial(agent.aresume, last.id, reply=line))
        elif not name:
            self._turn(partial(agent.arun, line, after=self._after))
        elif name not in _COMMANDS or name in ("/help", "/exit"):
            unknown = [] if name in _COMMANDS else [f"There is no command {name}."]
            tell("\n".join([*unknown, *(f"{one:10}{does}" for one, does in _COMMANDS.items()), _KEYS]))
        elif name == "/new":
            self._last = self._after = None
            self._person.allowed.clear()
            tell("This is a new conversation.")
            if rest:
                self._take(rest)
        elif not last:
            tell("Ask a question first.")
        elif name == "/sources":
            print_ending(last, sys.stderr, in_chat=True)
        elif name == "/resume":
            self._turn(partial(agent.aresume, last.id))
        else:
            self._edit(last, rest)

    def _edit(self, last: Result, words: str) -> None:
        """`words` are a step's number, or the new thought."""
        thoughts = [step.thought for step in last.steps]
        step = max((number for number, thought in enumerate(thoughts, 1) if thought), default=len(thoughts))
        if words.isdecimal() and len(words) < 10:
            step, words = int(words), ""
        if not 1 <= step <= len(thoughts):
            raise InputError(f"The last turn has no such step: it has {len(thoughts)}.")
        prompt, old = f"Thought {step}: ", plain(thoughts[step - 1])
        new = words or (self._editor.reply(prompt, old) if self._editor else read_line(prompt))
        if new and new != old:
            self._turn(partial(self._agent.afork, last.id, step=step, thought=new))
        else:
            tell("The thought is unchanged.")

    def _turn(self, start: Callable[..., Awaitable[Result]]) -> None:
        result = watch(self._agent.store, partial(start, owner=self._owner))
        self._last = result = self._person.settle(self._agent, result)
        if question := question_of(result):
            print_answer(question, rendered=True)
        self._status = 3 if question else report(result, as_json=False, in_chat=True)
        if result.stop_reason != "failed":
            self._after = result.id

"""Questions for the person at the terminal."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from thinkact.agent import Agent
from thinkact.agent.decisions import Decision
from thinkact.cli.live import watch
from thinkact.cli.terminal import tell
from thinkact.cli.transcript import labelled
from thinkact.core.errors import InputError, UnfitArguments
from thinkact.core.steps import Pending, call_text
from thinkact.core.task import World
from thinkact.results.result import Result

_LONGEST_LINE = 1_000_000  # bytes, which are read one at a time


def read_line(prompt: str) -> str | None:
    """Read a line from the terminal. Return None when the input has ended."""
    print(prompt, end="", file=sys.stderr, flush=True)
    # Unbuffered, since a thread that waits inside Python's own reader would abort the interpreter's exit.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
        line = keys.readline(_LONGEST_LINE + 1)
    if len(line) > _LONGEST_LINE:
        raise InputError(f"The line is over the limit of {_LONGEST_LINE:,} bytes. Pipe it to: thinkact ask -")
    return line.decode(sys.stdin.encoding, "replace").strip() if line else None


def is_present() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


@dataclass
class Person:
    """Is asked while a run is paused, so that Ctrl-C never leaves a thread that reads the keyboard."""

    read: Callable[[str], str | None] = read_line
    in_chat: bool = False  # there the next message is the reply to a question
    allowed: set[str] = field(default_factory=set)  # the tools that need no more approval in the chat

    def settle(self, agent: Agent, result: Result, world: World | None = None) -> Result:
        """Ask about each call that waits, and go on, for as long as the person answers."""
        resume = partial(agent.aresume, result.id, world=world, owner=result.owner)
        while is_present() and result.pending:
            call = min(result.pending, key=lambda one: one.reason == "question")
            try:
                if call.reason == "question" and (reply := self._reply(call)):
                    result = watch(agent.store, partial(resume, reply=reply, key=call.key))
                elif call.reason != "question" and (decision := self._decision(call)):
                    result = watch(agent.store, partial(resume, decision=decision, key=call.key))
                else:
                    break
            except UnfitArguments as error:
                tell(str(error), "red")
            except KeyboardInterrupt:
                break
        return result

    def _reply(self, call: Pending) -> str | None:
        if self.in_chat:
            return None
        tell(call.args["question"], "yellow")
        return self.read("Your reply, or Enter to reply later: ")

    def _decision(self, call: Pending) -> Decision | None:
        if call.problem:
            tell(call.problem, "red")
        text, is_approval = call_text(call.tool, call.args), call.reason == "approval"
        may_last = self.in_chat and is_approval and not call.problem
        if may_last and call.tool in self.allowed:
            return Decision(True)
        if is_approval:
            tell(f"{text} needs your approval.", "yellow")
            always = "[a]lways in this chat, " if may_last else ""
            prompt = f"Allow it? [y]es, {always}[n]o, [e]dit, decide [l]ater: "
        else:
            tell(f"{text} was interrupted before it returned, so it may have taken effect.", "yellow")
            prompt = "Run it again? [y]es, [n]o, decide [l]ater: "
        while (choice := self.read(prompt)) is not None:
            match choice.lower():
                case "y" | "yes":
                    return Decision(True)
                case "a" | "always" if may_last:
                    self.allowed.add(call.tool)
                    return Decision(True)
                case "n" | "no":
                    return Decision(False, reason=self.read("Tell the model why (optional): ") or "")
                case "l" | "later":
                    break
                case "e" | "edit" if is_approval:
                    tell(f"Current arguments: {json.dumps(call.args, ensure_ascii=False)}")
                    try:
                        changes = json.loads(self.read("Changes, as a JSON object: ") or "")
                        return Decision(True, {**call.args, **changes})
                    except (ValueError, TypeError, RecursionError):
                        tell("That is not a JSON object.", "red")
        return None


def review_thought(thought: str) -> str | None:
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear_line + labelled("Next thought", thought or "(none)", "", sys.stderr), file=sys.stderr)
    return read_line("Press Enter to accept it, or type another: ")

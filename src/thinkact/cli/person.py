"""Questions for the person at the terminal."""

import json
import sys
from functools import partial

from thinkact.agent import Agent
from thinkact.agent.decisions import Approver, Decision
from thinkact.agent.supervisor import Watcher
from thinkact.cli.live import watch
from thinkact.cli.terminal import tell
from thinkact.cli.transcript import labelled
from thinkact.core.errors import InputError
from thinkact.core.steps import Pending, call_text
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


def approver() -> Approver | None:
    return ask_approval if sys.stdin is not None and sys.stdin.isatty() else None


def settle_doubts(agent: Agent, result: Result) -> Result:
    """Ask about each call in doubt, and go on, for as long as the person answers."""

    async def go_on(decision: Decision, key: str, watcher: Watcher) -> Result:
        return await agent.aresume(
            result.id, decision=decision, key=key, owner=result.owner, _watcher=watcher
        )

    while approver() and (doubt := next((call for call in result.pending if call.reason == "doubt"), None)):
        if not (decision := ask_approval(doubt)):
            break
        result = watch(agent.store, partial(go_on, decision, doubt.key))
    return result


def ask_approval(call: Pending) -> Decision | None:
    if call.problem:
        tell(call.problem, "red")
    text = call_text(call.tool, call.args)
    if call.reason == "doubt":
        tell(f"{text} was interrupted before it returned, so it may have taken effect.", "yellow")
        prompt = "Run it again? [y]es, [n]o, decide [l]ater: "
    else:
        tell(f"{text} needs your approval.", "yellow")
        prompt = "Allow it? [y]es, [n]o, [e]dit, decide [l]ater: "
    while (choice := read_line(prompt)) is not None:
        if choice.lower() in ("y", "yes"):
            return Decision(True)
        if choice.lower() in ("n", "no"):
            return Decision(False, reason=read_line("Tell the model why (optional): ") or "")
        if choice.lower() in ("l", "later"):
            break
        if choice.lower() in ("e", "edit") and call.reason == "approval":
            tell(f"Current arguments: {json.dumps(call.args, ensure_ascii=False)}")
            try:
                return Decision(
                    True, {**call.args, **json.loads(read_line("Changes, as a JSON object: ") or "")}
                )
            except (ValueError, TypeError, RecursionError):
                tell("That is not a JSON object.", "red")
    return None


def review_thought(thought: str) -> str | None:
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear_line + labelled("Next thought", thought or "(none)", "", sys.stderr), file=sys.stderr)
    return read_line("Press Enter to accept it, or type another: ")

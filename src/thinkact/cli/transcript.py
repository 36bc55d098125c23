"""Steps and results as text."""

import json
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TextIO

from thinkact.cli.terminal import plain, styled
from thinkact.core.entry import Entry
from thinkact.core.kinds import LATE, MODEL, TOOL
from thinkact.core.model import Json
from thinkact.core.scope import Scope
from thinkact.core.steps import Citation, Step, call_text
from thinkact.results.exchanges import exchanges
from thinkact.results.result import Result

STATUSES = {"answered": 0, "failed": 1}
_NEAR = 200  # characters of each passage that came near
_COLOURS = {
    "Thought": "cyan",
    "Action": "green",
    "Automatic action": "green",
    "Observation": "blue",
    "Error": "red",
    "Note": "yellow",
}
_STOPS = {
    "max_steps": "Stopped at the step limit.",
    "loop": "Stopped because the model kept repeating itself.",
    "budget": "Stopped because the budget ran out.",
}
_RAISE = {"max_steps": "--max-steps N", "budget": "--budget-tokens N (or another budget)"}
_WAITS = {
    "approval": "waits for approval",
    "doubt": "was interrupted, and may have taken effect",
    "question": "waits for your reply",
}


def question_of(result: Result) -> str | None:
    """Return the question to the user that the run waits on, if there is one."""
    return next((str(call.args["question"]) for call in result.pending if call.reason == "question"), None)


def action_text(tool: str, args: Json) -> str:
    """Write a call, with any code as an indented block."""
    if tool == "run_python" and list(args) == ["code"]:
        return f"{tool}\n{textwrap.indent(str(args['code']).strip(), '  ')}"
    return call_text(tool, args)


def action_label(automatic: bool) -> str:
    return "Automatic action" if automatic else "Action"


def indent_of(scope: str) -> str:
    return "    " * Scope(scope).depth


def labelled(label: str, text: str, indent: str, stream: TextIO) -> str:
    """Format a labelled line. Later lines are indented, so that a tool cannot fake a line of the trace."""
    body = plain(text).replace("\n", f"\n{indent}  ")
    return f"{indent}{styled(f'{label}:', _COLOURS.get(label, 'bold'), stream)} {body}"


def print_labelled(label: str, text: str, indent: str, stream: TextIO) -> None:
    print(labelled(label, text, indent, stream), file=stream, flush=True)


def print_steps(steps: Sequence[Step], stream: TextIO, only: int | None = None) -> None:
    for number, step in enumerate(steps, 1):
        if only not in (None, number):
            continue
        indent = indent_of(step.scope)
        line = partial(print_labelled, indent=indent, stream=stream)
        tokens = step.usage.input_tokens + step.usage.output_tokens
        place = f"{step.scope}, {step.model}" if step.model else step.scope
        _say(f"{indent}Step {number} ({place}, {tokens:,} tokens, {step.seconds:.1f} s)", "dim", stream)
        if step.thought:
            line("Thought", step.thought)
        if step.replaced_thought is not None:
            line("Note", f"A person wrote this thought in place of: {step.replaced_thought}")
        for call in step.calls:
            line(action_label(step.automatic), action_text(call.tool, call.args))
            print_steps(call.steps, stream)
            if call.observation is not None:
                line("Error" if call.error else "Observation", call.observation)
            if call.late is not None:
                line("Late result", call.late)
        if step.answer is not None:
            line("Not found" if step.not_found else "Answer", str(step.answer))


def _say(text: str, style: str, stream: TextIO) -> None:
    print(styled(plain(text), style, stream), file=stream)


def print_ending(result: Result, stream: TextIO, *, in_chat: bool = False) -> None:
    """Print the answer's sources, or why there is no answer and what to do next."""
    say = partial(_say, stream=stream)
    if result.nearest:
        say("The nearest passages:", "bold")
        for near in result.nearest:
            say(f'  [step {near.step}] {near.source}: "{_opening(near.quote)}"', "dim")
    elif result.citations:
        _print_sources(result, say)
    elif result.answer is not None and not (
        result.not_found or result.withheld or "reward" in result.details
    ):
        say("No sources: this answer does not come from any observation.", "yellow")
    if result.stop_reason in _STOPS:
        say(_STOPS[result.stop_reason], "yellow")
    elif result.error:
        say(result.error, "yellow" if result.stop_reason == "paused" else "red")
    for call in result.pending:
        say(f"{call_text(call.tool, call.args)} {_WAITS[call.reason]} (call {call.key}).", "yellow")
    if result.stop_reason in _RAISE:
        say(f"To continue, run: thinkact resume {result.id} {_RAISE[result.stop_reason]}", "dim")
    elif result.stop_reason in ("paused", "failed"):
        decision = ' --reply "TEXT"' if question_of(result) else " --allow (or --deny)" * bool(result.pending)
        command = "type /resume" if in_chat else f"run: thinkact resume {result.id}{decision}"
        say(f"To continue, {command}", "dim")


def _print_sources(result: Result, say: Callable[[str, str], None]) -> None:
    def cite(citations: Iterable[Citation], indent: str) -> None:
        for one in citations:
            place = f"step {one.step}" if one.step else "earlier turn"
            say(f'{indent}[{place}] {one.source}: "{" ".join(one.quote.split())}"', "dim")

    say("Sources:", "bold")
    if len(result.claims) < 2:
        cite(result.citations, "  ")
    for claim in result.claims if result.claims[1:] else ():
        say(f"  {_opening(claim.text)}", "dim")
        cite(claim.citations, "    ")
        if claim.doubt:
            say(f"    {claim.doubt}", "yellow")
    if not result.grounded:
        say("Not grounded: the observations do not support all of this answer.", "yellow")


def _opening(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _NEAR else f"{line[:_NEAR]}…"


def print_raw(entries: Iterable[Entry], stream: TextIO, scope: Scope) -> None:
    """Print every request and reply, and each tool's input and whole output."""
    entries = list(entries)
    sent = {exchange["key"]: exchange for exchange in exchanges(entries)}

    def section(title: str, text: str) -> None:
        print(styled(f"--- {plain(title)}", "bold", stream), plain(text), sep="\n", file=stream)

    for entry in entries:
        if not scope.holds(entry.key):
            continue
        if MODEL.matches(entry):
            exchange = sent[entry.key]
            _say(f"=== {entry.key}: sent to {exchange['model']}", "cyan", stream)
            options = {k: v for k, v in exchange["request"].items() if v and k not in ("messages", "shared")}
            for name, value in options.items():
                section(name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for message in exchange["request"]["messages"]:
                section(message["role"], _message_text(message))
            if reply := exchange.get("reply"):
                section(f"reply ({reply.get('finish', 'stop')})", _message_text(reply))
            else:
                section("error", exchange["message"])
        elif TOOL.matches(entry):
            _say(f"=== {entry.key}: {entry.request['tool']}", "green", stream)
            section("input", json.dumps(entry.request["args"], ensure_ascii=False))
            section("output", entry.result.get("traceback") or entry.result["text"])
        elif LATE.matches(entry):
            output = entry.result.get("traceback") or entry.result.get("text")
            section(f"{entry.key}: late output", str(output))


def _message_text(message: Mapping[str, Any]) -> str:
    reasoning = [f"(reasoning) {message['reasoning']}"] if message.get("reasoning") else []
    calls = [
        f"(call {call.get('id', '')}) {call.get('name', '')} {call.get('arguments', '')}"
        for call in message.get("calls", ())
    ]
    files = [f"(file) {file['name']}, {file['size']:,} bytes" for file in message.get("attached", ())]
    return "\n".join([*reasoning, *files, *filter(None, [message.get("text")]), *calls])

"""A run as a client reads it: in words for a person, and as JSON for a program."""

from collections.abc import Iterable
from typing import Any

from thinkact.core.errors import Bug, ThinkactError
from thinkact.core.model import Json
from thinkact.core.steps import Citation, as_text, call_text
from thinkact.results.events import Action, Event, Thought
from thinkact.results.result import Result

SOURCES = "\n\nSources:\n"
_QUOTED = 300  # characters of each citation
_FIELDS = "id answer stop_reason error grounded not_found withheld citations claims pending".split()


def reply_text(result: Result[Any]) -> str:
    """Return the answer with its sources, since most clients show nothing but the text."""
    if result.pending:
        if asked := next((call for call in result.pending if call.reason == "question"), None):
            return str(asked.args["question"])
        states = {"approval": "waits for a person's approval", "doubt": "is in doubt, and waits for a person"}
        waits = (f"{call_text(call.tool, call.args)} {states[call.reason]}." for call in result.pending)
        return f"{' '.join(waits)} The run is {result.id}."
    if result.answer is None:
        return result.error or f"The run stopped without an answer ({result.stop_reason})."
    documents = {part.source for step in result.steps for call in step.calls for part in call.evidence or ()}

    def cited(citations: Iterable[Citation], indent: str = "") -> list[str]:
        lines = (f'{indent}- {_line(one.source)}: "{_line(one.quote)[:_QUOTED]}"' for one in citations)
        return list(dict.fromkeys(lines))

    # What a tool did, and small talk, read best with nothing after them.
    from_documents = documents or any(not one.step for one in result.citations)
    if (
        not (from_documents and result.claims)
        or result.not_found
        or (result.withheld and not result.citations)
    ):
        return as_text(result.answer)
    if not (lines := cited(result.citations)):
        return f"{as_text(result.answer)}{SOURCES}None. This answer does not come from the documents."
    if result.claims[1:]:
        lines = []
        for claim in result.claims:
            doubt = [f"  - {claim.doubt}"] if claim.doubt else []
            lines += [f"- {_line(claim.text)[:_QUOTED]}", *cited(claim.citations, "  "), *doubt]
    lines += [] if result.grounded else ["They do not bear out all of this answer."]
    return as_text(result.answer) + SOURCES + "\n".join(lines)


def _line(text: str) -> str:
    return " ".join(text.split())


def reply_fields(result: Result[Any]) -> Json:
    whole = result.to_json()
    return {name: whole[name] for name in _FIELDS}


def reasoning_of(event: Event) -> str:
    if isinstance(event, Thought):
        return f"{event.text}\n"
    return f"Action: {call_text(event.tool, event.args)}\n" if isinstance(event, Action) else ""


def error_message(error: BaseException) -> str:
    """Return the message for a client. An unexpected error's own may hold what it should not see."""
    if isinstance(error, ThinkactError) and not isinstance(error, Bug):
        return str(error)
    return f"The server met an error ({type(error).__name__}). Its log has more."

"""Bring a run that an older thinkact stored to today's shape. No other code knows the older shapes.

Before runs had a version, the journal did not say what was made of a reply or why a loop ended. Both are
worked out here from the entries that follow, so the texts below are those that were written then.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from thinkact.core.entry import Entry
from thinkact.core.journal import Journal
from thinkact.core.kinds import (
    APPROVAL,
    BUDGET,
    EDIT,
    LIMIT,
    MODEL,
    NOTICE,
    OBSERVATION,
    SETTINGS,
    TURN,
    WAITING,
    Addition,
    Limit,
    Objection,
    Reading,
    ValidatedCall,
)
from thinkact.core.model import Json, MessageJson, ReplyJson
from thinkact.core.record import Record
from thinkact.core.scope import NESTED, Scope
from thinkact.core.shapes import fits
from thinkact.results.result import call_at, grounding_of, read_steps

_UNVERSIONED = "0.1.0"
_LAST_TURN = "You can use no more tools."
_NO_LABEL = "Your reply had no label."
_KEPT_REPEATING = "The model kept asking for the same search."
_CAUSES = {
    "format": re.compile(r"The reply could not be used\. (.*)", re.DOTALL),
    "hook": re.compile(r"A hook sent the answer back\. (.*)", re.DOTALL),
    "repeat": re.compile(r"The model asked for the same search again()"),
    "evidence": re.compile(r'The answer ".*" was sent back\. (.*)', re.DOTALL),
}
_REPEATED = (
    "You have searched for that already. Search in other words, use lookup, or answer.",
    "Answer now from what you have seen, or say that you could not find it.",
)
_ADVICE = "Search for it, or answer in the documents' own words, or say that you could not find it."
_CLIPPED = re.compile(r"\n\[Clipped: this is ([\d,]+) of [\d,]+ characters\.[^\n]*\]\Z")


def upgrade(record: Record, entries: Sequence[Entry]) -> tuple[Record, list[Entry]]:
    """Return the run in today's shape. Every entry is kept, with its key and in its order."""
    if record.settings.version:
        return record, list(entries)
    journal, settings, summary = Journal(entries), record.settings, record.summary
    recipe = settings.recipe and {**settings.recipe, "version": 1}
    # The first release did not record which tools were the program's own.
    all_own = recipe and not any(recipe.get(name) for name in ("docs", "wiki", "mcp", "tables"))
    settings = replace(
        settings,
        version=_UNVERSIONED,
        recipe=recipe,
        own_tools=settings.own_tools or tuple(spec.name for spec in settings.tools if all_own),
        approvals=settings.approvals or _approvals(journal, Scope()),
    )
    if summary.get("answer") is not None and "grounding" not in summary:
        summary = {**summary, "grounding": grounding_of(record, summary["answer"], read_steps(journal))}
    by_scope, upgraded = journal.by_scope(), list[Entry]()
    for entry in entries:
        own = by_scope[entry.scope]
        if entry is own[0] and (limit := _limit(journal, entry.scope)):
            upgraded.append(Entry(entry.scope.key(LIMIT.name), LIMIT.name, {}, limit, entry.started))
        upgraded.append(replace(entry, result=_result(entry, journal, own)))
    return replace(record, settings=settings, summary=summary), upgraded


def _result(entry: Entry[Any, Any], journal: Journal, own: list[Entry]) -> Json:
    result, scope = dict(entry.result), entry.scope
    if entry.kind == SETTINGS.name and scope.name == NESTED:
        return {"approvals": list(_approvals(journal, scope.caller)), **result, "version": _UNVERSIONED}
    if entry.kind == OBSERVATION.name and (clipped := _CLIPPED.search(result["text"])):
        return result | {"clipped": int(clipped[1].replace(",", ""))}
    is_ours = scope.name.isdecimal() or scope.name in ("plan", "lesson")
    if (
        entry.kind == MODEL.name
        and is_ours
        and result.get("reply", {"finish": "refusal"}).get("finish") != "refusal"
    ):
        reading = _reading(entry, own)
        if fits(screened := result.pop("screened", None), {"verdicts": [dict]}):
            reading["hooks"] = screened["verdicts"]
        return result | {"reading": reading}
    return result


def _reading(reply: Entry[Any, Any], own: list[Entry]) -> Reading:
    """What followed a reply in its step shows what was made of it."""
    place = own.index(reply)
    following = next(MODEL.among(own[place + 1 :]), None)
    between = own[place + 1 : own.index(following) if following else None]
    if turn := next(TURN.among(between), None):
        calls = [ValidatedCall(tool=call["tool"], args=call["args"]) for call in turn.request["calls"]]
        return Reading(thought=turn.request["thought"], calls=calls, answer=turn.request["answer"])
    reading = Reading(thought="", calls=[], answer=None)
    causes, is_last = [cause for cause, _, _ in _objections(own[:place])], _is_last_turn(own[: place + 1])
    answer_only = is_last or causes.count("repeat") > 1
    for cause, notice, reason in _objections(between):
        objection = Objection(cause=cause, notice=notice, reason=reason, prose=reason == _NO_LABEL)
        if cause == "repeat":
            objection |= {"reason": _REPEATED[cause in causes], "answer_only": cause in causes}
        elif said := _said(reply.result["reply"], reason, following):
            objection["said"] = said
        if cause == "evidence":
            objection["reason"] = f"{reason} {_ADVICE}"
        elif cause == "format" and not following and (answer_only or causes[-2:] == [cause, cause]):
            last = reply.result["reply"].get("text", "")
            objection |= {
                "stop": "format",
                "error": f"The model's replies could not be read. The last was: {last!r}",
            }
        elif cause == "hook" and not following and (is_last or causes.count(cause) > 1):
            objection = Objection(
                cause=cause, notice=notice, stop="stopped", error=f"No answer passed the hooks. {reason}"
            )
        reading["objection"] = objection
        return reading
    if is_last or any(EDIT.among(between)):  # it gave no answer, or a person replaced it
        return reading
    if answer_only:
        return reading | {"objection": {"cause": "repeat", "stop": "loop", "error": _KEPT_REPEATING}}
    return reading | {
        "objection": {"cause": "unread"}
    }  # the run was cut off here, so the model is asked again


def _objections(entries: list[Entry]) -> Iterator[tuple[str, str, str]]:
    """Give the cause, the notice and the reason of each reply that was sent back."""
    for notice in NOTICE.among(entries):
        for cause, pattern in _CAUSES.items():
            if found := pattern.match(notice.result["text"]):
                yield cause, notice.result["text"], found[1]


def _said(reply: ReplyJson, reason: str, following: Entry[Addition, Any] | None) -> str:
    """The part of a reply that the next request gave back as the model's turn."""
    messages = following.request["messages"] if following else []
    for before, message in reversed(list(pairwise([MessageJson(role="user"), *messages]))):
        if message["role"] == "user" and message.get("text", "").startswith(reason):
            return before.get("text", "") if before["role"] == "assistant" else ""
    return reply.get("text", "").partition("Observation")[0].strip() if reply.get("finish") == "stop" else ""


def _is_last_turn(entries: list[Entry]) -> bool:
    asked = (message for entry in MODEL.among(entries) for message in entry.request["messages"][-1:])
    return any(message.get("text", "").startswith(_LAST_TURN) for message in asked)


def _limit(journal: Journal, scope: Scope) -> Limit | None:
    """A step that began as the last turn followed the step limit, or else the same move made too often."""
    first = journal.first(MODEL, scope)
    if not (first and scope.name.isdecimal() and _is_last_turn([first])) or journal.first(BUDGET, scope):
        return None
    moves = []
    for turn in (
        one for one in TURN.among(journal) if one.scope.parent == scope.parent and one.scope != scope
    ):
        seen = (journal.first(OBSERVATION, turn.scope / at) for at in range(len(turn.request["calls"])))
        if turn.scope.name.isdecimal():
            moves.append(
                (turn.request["calls"] or turn.request["thought"], [one and one.result for one in seen])
            )
    stale = [move in moves[:place] for place, move in enumerate(moves)]
    looped = stale[-3:] == [True] * 3 or (stale[-2:] == [True] * 2 and moves.count(moves[-1]) > 2)
    return Limit(reason="loop" if looped else "max_steps")


def _approvals(journal: Journal, caller: Scope) -> tuple[str, ...]:
    """The first release did not record which tools need approval, but its calls show it."""
    waits = (
        Scope.of(one.result["key"]) for one in WAITING.among(journal) if one.result["reason"] == APPROVAL.name
    )
    scopes = [*waits, *(entry.scope for entry in APPROVAL.among(journal))]
    calls = (call_at(journal, scope) for scope in scopes if scope.caller == caller)
    return tuple(sorted({call["tool"] for call in calls if call}))

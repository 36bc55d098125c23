"""What follows a reply that is not good enough: a second search, the whole section, or thinking."""

import re
from collections.abc import Sequence

from thinkact import prompts
from thinkact.core.kinds import Objection, WrittenCall
from thinkact.core.steps import Call, as_text
from thinkact.core.task import Draft
from thinkact.grounding.terms import Text
from thinkact.grounding.verdict import Verdict
from thinkact.language.sentences import sentences
from thinkact.language.words import keywords

GAVE_UP = "not found"  # the cause of an objection to a reply that declined
_LIST = re.compile(r"(?:[,、] ?[^,、.]{1,25}){3}[,、.]|(?:\n[-*•\d].*){3}")  # of several short items
_MOST_SEARCHES = 2  # a small model that has not answered by then only wanders
_MOST_NAMES = 2


def second_step(draft: Draft, verdict: Verdict | None) -> Objection | None:
    """Each is taken once in a run at most, so that a question costs only so much."""
    task, step = draft.task, draft.step
    if task.search != "library" or task.effort == "low" or draft.last or not draft.earlier:
        return None
    made = [call for earlier in draft.earlier for call in _on_documents(draft, earlier.calls)]
    searched = made if made and made[0].tool == "search" else []  # reading a long file takes many calls
    declines = step.not_found or bool(verdict and verdict.not_found)
    searches_again = draft.is_small and bool(searched and _on_documents(draft, step.calls))
    is_stuck = searches_again and (len(searched) >= _MOST_SEARCHES or _words(step.calls) <= _words(searched))
    bridge = _bridge(draft) if searches_again and len(searched) == 1 and not draft.causes else []
    unread = (
        _unread(draft) if declines or (is_stuck and not bridge) or _LIST.search(as_text(step.answer)) else []
    )
    think = draft.may_think and bool(declines or is_stuck or bridge)
    further = Objection(
        cause=GAVE_UP if declines else "second step", think=think, answer_only=_must_end(draft)
    )
    if calls := [*unread, *bridge]:
        doing = ["reads the best section whole"] * len(unread) + ["follows a name that it found"] * len(
            bridge
        )
        return further | {"calls": calls, "notice": f"Before it answers, the agent {' and '.join(doing)}."}
    if is_stuck and _must_end(draft):
        reason = prompts.message("documents.answer_now")
        return further | {
            "reason": reason,
            "notice": "The model has searched enough, and is asked to answer.",
        }
    if declines and think:
        return further | {"notice": "The quick reply has no answer, so the model thinks."}
    return _for_arithmetic(draft, verdict)


def _must_end(draft: Draft) -> bool:
    """An agent with other tools may still have work for them."""
    return draft.is_small and all(
        tool.documents or name == "calculate" for name, tool in draft.task.tools.items()
    )


def _on_documents(draft: Draft, calls: Sequence[Call]) -> list[Call]:
    """A query on a table that a search has shown is no second search."""
    searches = (call for call in calls if call.tool != "sql")
    return [call for call in searches if (tool := draft.task.tools.get(call.tool)) and tool.documents]


def _words(calls: Sequence[Call]) -> set[str]:
    return keywords(" ".join(str(value) for call in calls for value in call.args.values()))


def _bridge(draft: Draft) -> list[WrittenCall]:
    """A search for the names that the model took from its passages, unless it asks about them itself."""
    asked = keywords(draft.task.question) | _words([call for step in draft.earlier for call in step.calls])
    seen = " ".join(part.text for step in draft.earlier for c in step.calls for part in c.evidence or ())
    thought = Text(draft.step.thought)
    names = [name.written for name in dict.fromkeys(thought.names) if name not in thought.openers]
    names = [name for name in names if name in seen and keywords(name) - asked]
    if not 0 < len(names) <= _MOST_NAMES or any(keywords(name) <= _words(draft.step.calls) for name in names):
        return []
    question = sentences(draft.task.question)
    asking = next((one for one in question if one.endswith("?")), question[-1])
    return [WrittenCall(tool="search", args={"query": f"{', '.join(names)}: {asking}"})]


def _for_arithmetic(draft: Draft, verdict: Verdict | None) -> Objection | None:
    computes = bool(verdict and any(one.is_computed for one in verdict.checked))
    if computes and draft.is_small and "calculate" in draft.task.tools and not draft.causes:
        notice, reason = "The model is asked to check its sum.", prompts.message("documents.use_calculator")
        return Objection(cause="sum", notice=notice, said=draft.reply, reason=reason)
    return None


def _unread(draft: Draft) -> list[WrittenCall]:
    # Ours has the longer name if a tool of the user's has the usual one.
    reader = next(
        (name for name in ("library_read_document", "read_document") if name in draft.task.tools), ""
    )
    has_read = any(call.tool == reader for step in draft.earlier for call in step.calls)
    if reader and "unread" in draft.memory and not has_read:
        return [WrittenCall(tool=reader, args=draft.memory["unread"])]
    return []

"""What an earlier edition made of a reply. Today's reader may disagree, but the run went on from that."""

from thinkact.core.kinds import EDIT, MODEL, NOTICE, TURN, VALIDATION
from thinkact.core.run import Run
from thinkact.core.steps import Call, Step
from thinkact.core.task import UnreadableReply

UNUSABLE = "The reply could not be used. "


def recorded_reading(run: Run, written: str) -> Step | None:
    """Of the scope's latest reply, by the entry that follows it; None if none does.

    Raises `UnreadableReply` if it was asked for again.
    """
    entries = run.journal.entries
    keys = [key for kind in (VALIDATION, NOTICE, EDIT, TURN) if (key := run.next_key(kind)) in entries]
    if not keys:
        return None
    following = entries[min(keys, key=list(entries).index)]
    turn = run.journal.get(TURN, run.next_key(TURN))
    if NOTICE.matches(following):
        if not following.result["text"].startswith(UNUSABLE):
            return None  # it was read, and then checked against the documents
        complaint = following.result["text"].removeprefix(UNUSABLE)
        said = _said_before(complaint, run)
        raise UnreadableReply(complaint, written if said is None else said)
    if VALIDATION.matches(following):
        return Step(turn.request["thought"] if turn else "", answer=following.request["answer"])
    if turn is None or EDIT.matches(following):
        return Step()  # a person replaced it
    calls = tuple(Call(call["tool"], call["args"]) for call in turn.request["calls"])
    return Step(turn.request["thought"], calls, turn.request["answer"])


def _said_before(complaint: str, run: Run) -> str | None:
    """The part of the reply that the next request gave back as the model's turn."""
    asked = run.journal.get(MODEL, run.next_key(MODEL))
    messages = asked.request["messages"] if asked else []
    for place, message in reversed(list(enumerate(messages))):
        if message["role"] == "user" and message.get("text", "").startswith(complaint):
            before = messages[place - 1]
            return before.get("text", "") if place and before["role"] == "assistant" else ""
    return None

"""The earlier turns of a conversation, as its next run is to see them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from thinkact.agent.doubts import Doubts
from thinkact.core import limits
from thinkact.core.errors import Busy
from thinkact.core.journal import Journal
from thinkact.core.kinds import APPROVAL, DOUBT, QUESTION, SUMMARY, CallStart, Notes
from thinkact.core.record import Record
from thinkact.core.scope import Scope
from thinkact.core.steps import Call, Example, Pending, Step
from thinkact.results.result import read_result
from thinkact.store import RunStore

_WAITS = "This call waits for a person's approval, and has not been run. Do not make it again."
_IN_DOUBT = "This call began and left no result, so it may have taken effect. It waits for a person."
_NO_RESULT = "This call has no result yet."
_SYSTEM_NOTED = (Step(answer="Understood. I will keep to that in this chat."),)
_LONGEST_NAP = 0.25  # seconds


@dataclass(frozen=True)
class Conversation:
    after: str | None = None
    history: tuple[Example, ...] = ()
    doubts: tuple[CallStart, ...] = ()
    notes: Notes | None = None

    def with_system_message(self, text: str | None) -> "Conversation":
        """Put a chat client's system message in place of its last one, which None keeps.

        It is the first turn of the user's, so that it cannot replace the agent's instructions.
        """
        if text is None:
            return self
        had_one = bool(self.history) and self.history[0].steps == _SYSTEM_NOTED
        opening = [Example(text.encode(errors="replace").decode(), _SYSTEM_NOTED)] if text else []
        history = (*opening, *self.history[had_one:])
        return replace(self, history=history, notes=self.notes if history == self.history else None)


def conversation_after(store: RunStore, record: Record) -> Conversation:
    """Return the turns that follow-ups of this run see. Turns that had not ended are read again."""
    journal = Journal(store.entries(record.id))
    doubts, history = Doubts(store, record, journal).left_open(), []
    for turn in record.settings.history:
        if turn.unended_run and (earlier := _stored(store, turn.unended_run, record.owner)):
            since = Journal(store.entries(earlier.id))
            own = (one for one in Doubts(store, earlier, since).left_open() if one["run"] == earlier.id)
            if (now := _turn(earlier, since)) != turn:
                turn, doubts = now, (*(one for one in doubts if one["run"] != earlier.id), *own)
        history.append(turn)
    written = (entry.result for entry in SUMMARY.among(journal) if not entry.scope.caller)
    notes = [record.settings.notes, *(one for one in written if one.get("about") == "turns")][-1]
    if notes and tuple(history[: notes["through"]]) != record.settings.history[: notes["through"]]:
        notes = None
    return Conversation(record.id, (*history, _turn(record, journal)), doubts, notes)


@contextlib.asynccontextmanager
async def one_turn(store: RunStore, owner: str | None, session: str) -> AsyncIterator[None]:
    """Wait for any turn of the session that is under way, in whichever process."""
    deadline, nap = time.monotonic() + limits.TURN_WAIT_SECONDS, 0.01
    async with contextlib.AsyncExitStack() as held:
        while True:
            try:
                await held.enter_async_context(store.entered(store.lock_session(owner, session)))
                break
            except Busy:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(nap := min(nap * 1.5, _LONGEST_NAP))
        yield


def _stored(store: RunStore, run_id: str, owner: str | None) -> Record | None:
    """An imported run may name any other."""
    record = store.record(run_id) if store.exists(run_id) else None
    return record if record and record.owner == owner else None


def _turn(record: Record, journal: Journal) -> Example:
    result = read_result(record, journal)
    steps = (_with_waits(step, result.pending) for step in result.steps)
    acted = (step for step in steps if step.calls and all(call.observation for call in step.calls))
    if result.answer is not None:
        answer = result.answer
    elif asked := [call.args["question"] for call in result.pending if call.reason == QUESTION.name]:
        answer = "\n".join(asked)  # so that the next turn reads as the reply
    elif result.pending:
        answer = "I cannot go on until a person has decided on that call."
    else:
        answer = "I am still working on that." if record.running else "I stopped without an answer."
    unended = "" if record.finished else record.id
    turn = Example(
        record.question,
        (*acted, Step(answer=answer, not_found=result.not_found)),
        record.settings.files,
        unended,
    )
    return Example.from_json(turn.to_json())  # so that it is what a resume will read


def _with_waits(step: Step, pending: list[Pending]) -> Step:
    def observed(index: int, call: Call) -> Call:
        waits = [one.reason for one in pending if (Scope(step.scope) / index).holds(one.key)]
        state = {APPROVAL.name: _WAITS, DOUBT.name: _IN_DOUBT}.get(waits[0]) if waits else _NO_RESULT
        return replace(call, observation=call.observation or state)

    if not any(Scope(step.scope).holds(one.key) for one in pending):
        return step
    return replace(step, calls=tuple(observed(index, call) for index, call in enumerate(step.calls)))

"""A person's word on a call that waits."""

import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from thinkact.core import limits
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError
from thinkact.core.journal import Journal
from thinkact.core.kinds import (
    APPROVAL,
    DOUBT,
    HOOK,
    LATE,
    QUESTION,
    REPEAT,
    SETTINGS,
    TOOL,
    Before,
    DecisionJson,
)
from thinkact.core.model import Json
from thinkact.core.record import Record
from thinkact.core.scope import NESTED, Scope
from thinkact.core.settings import Settings
from thinkact.core.steps import Pending
from thinkact.core.task import Tool
from thinkact.loop.approval import fitted
from thinkact.results.result import waiting_calls
from thinkact.store import RunStore


@dataclass(frozen=True)
class Decision:
    """Allow a call, perhaps with other `args`, or deny it with a `reason` for the model."""

    allow: bool
    args: Json | None = None
    reason: str = ""


# None leaves the call waiting, and the run pauses.
Approver = Callable[[Pending], Decision | bool | Awaitable[Decision | bool | None] | None]


def decision_json(decision: Decision | bool) -> DecisionJson:
    if not isinstance(decision, Decision | bool):
        raise InputError(f"A decision is True, False or a Decision, not {decision!r}.")
    made = decision if isinstance(decision, Decision) else Decision(decision)
    if isinstance(made.allow, str):  # "no" would count as true
        raise InputError(f"A decision's allow is True or False, not {made.allow!r}.")
    if not isinstance(made.args, Mapping | None):
        raise InputError(f"A decision's args are a dictionary, not {made.args!r}.")
    args = dict(made.args) if made.allow and made.args is not None else None
    return DecisionJson(allow=bool(made.allow), args=args, reason=made.reason)


def offer(
    store: RunStore,
    record: Record,
    decision: Decision | bool | None,
    reply: str | None,
    key: str | None,
    tools: Mapping[str, Tool],
) -> dict[str, DecisionJson]:
    """Return the decisions, by key, for a run that is about to resume.

    It records each on reaching its call.
    """
    with store.lock_run(record.id):
        made = [] if decision is None else _decisions(store, record, decision, key, tools)
        made += [] if reply is None else [_reply(store, record, reply, key)]
    return {call.key: written for call, written in made}


def _reply(store: RunStore, record: Record, reply: str, key: str | None) -> tuple[Pending, DecisionJson]:
    """For the question with this key, or else the first that waits."""
    if not isinstance(reply, str) or not reply.strip():
        raise InputError(
            f"A reply is text that is not empty, not {reply!r:.100}. Deny the call to give none."
        )
    if len(reply) > limits.QUESTION_CHARACTERS:
        raise InputError(f"The reply is over the limit of {limits.QUESTION_CHARACTERS:,} characters.")
    for call in waiting_calls(Journal(store.entries(record.id))):
        if call.reason == QUESTION.name and key in (None, call.key):
            return call, DecisionJson(allow=True, reply=reply.encode(errors="replace").decode())
    raise InputError(f"Run {record.id} has no such question waiting for a reply.")


def decide(
    store: RunStore, record: Record, decision: Decision | bool, key: str | None, tools: Mapping[str, Tool]
) -> None:
    """Record the decision, for a run that is to go on later or elsewhere."""
    with store.lock_run(record.id):
        for call, written in _decisions(store, record, decision, key, tools):
            before = Before(before=Scope.of(call.key).key(TOOL.name))
            store.append(record.id, Entry(call.key, call.reason, before, written, time.time()))


def _decisions(
    store: RunStore, record: Record, decision: Decision | bool, key: str | None, tools: Mapping[str, Tool]
) -> list[tuple[Pending, DecisionJson]]:
    """For the waiting call with this key, or for all of them. With none, a denial takes back an allowance."""
    written, journal = decision_json(decision), Journal(store.entries(record.id))
    # A late result may have settled a call since the person last looked. That is no error of theirs.
    chosen = [call for call in waiting_calls(journal, settled_too=True) if key in (None, call.key)]
    questions = [call for call in chosen if call.reason == QUESTION.name]
    if questions == chosen != [] and written["allow"]:
        raise InputError(f'Run {record.id} waits for a reply to "{questions[0].args.get("question")}".')
    chosen = [call for call in chosen if call not in questions] or questions  # a denial gives no reply
    if not chosen:
        unused = [entry for entry in _unused_allowances(journal) if key in (None, entry.key)]
        if written["allow"] or not unused:
            raise InputError(f"Run {record.id} has no such call waiting for a decision.")
        for entry in unused:
            store.amend(record.id, replace(entry, result=written))
    elif (args := written["args"]) is not None:
        if len(chosen) > 1 or chosen[0].reason == DOUBT.name:
            raise InputError(
                "Arguments can be changed only for one call that waits for approval. Name it by its key."
            )
        written["args"] = fitted(args, chosen[0].tool, _binder(chosen[0], record, journal, tools))
    return [(call, written) for call in waiting_calls(journal) if call in chosen]


def _unused_allowances(journal: Journal) -> Iterator[Entry]:
    asides = (LATE.name, REPEAT.name, HOOK.name)
    latest = {entry.scope: entry for entry in journal if entry.kind not in asides}
    for scope, entry in latest.items():
        allowed = (APPROVAL.matches(entry) or DOUBT.matches(entry)) and scope.call is not None
        if allowed and entry.result.get("allow") and scope / NESTED not in latest:
            yield entry


def _binder(
    call: Pending, record: Record, journal: Journal, tools: Mapping[str, Tool]
) -> Callable[[Json], Json]:
    """The tool's own check of arguments if it is at hand, or else that of its recorded schema."""
    from thinkact.tools.input_schema import InputSchema

    caller, specs = Scope.of(call.key).caller, record.settings.tools
    if not caller and call.tool in tools:
        return tools[call.tool].bind
    if caller and (nested := journal.first(SETTINGS, caller / NESTED)):
        specs = Settings.from_json(nested.result).tools
    return InputSchema(next((spec.parameters for spec in specs if spec.name == call.tool), {})).coerce

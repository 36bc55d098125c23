"""Read the store's runs as demonstrations, and its corrections as preferences."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from thinkact.agent.changes import as_changed
from thinkact.core.entry import Entry
from thinkact.core.journal import Journal
from thinkact.core.kinds import EDIT, MODEL, TURN, WORLD
from thinkact.core.model import Reply
from thinkact.core.record import Record
from thinkact.core.scope import Scope
from thinkact.core.steps import Step
from thinkact.core.task import UnreadableReply
from thinkact.formats import FORMATS
from thinkact.loop.world import WorldTool, with_opening
from thinkact.results.result import read_steps
from thinkact.training.demonstration import Demonstration


@dataclass(frozen=True)
class Preference:
    """Holds two runs that differ only in their last step."""

    chosen: Demonstration
    rejected: Demonstration


def read_stored(record: Record, entries: Sequence[Entry]) -> Demonstration:
    settings, journal = as_changed(record, entries).settings, Journal(entries)
    steps = _answering_branch(read_steps(journal), record)
    openings = (entry.result.get("text", "") for entry in WORLD.among(entries))
    opening = next(openings, record.question) if settings.in_world else record.question
    acts = any(step.calls for step in steps) or not _is_without_tools(record)
    return Demonstration(
        with_opening(record.question, opening),
        tuple(step for step in steps if not _never_ran(step, journal)),
        settings.instructions,
        (WorldTool.spec,) if settings.in_world else (settings.tools if acts else ()),
        settings.in_world,
        history=settings.history,
        answer_schema=settings.output,
        origin=f"run {record.id}",
        fault="it depends on attached files"
        if settings.files or any(call.files for step in steps for call in step.calls)
        else {"answered": "", "loop": "it loops"}.get(record.status, "it has no answer"),
    )


def read_preferences(run: Demonstration, record: Record, entries: Sequence[Entry]) -> Iterator[Preference]:
    """Yield, for each edited thought, the step as the person wrote it and as the model first did."""
    for index, step in enumerate(run.steps):
        if step.replaced_thought is not None and (first := _unedited(run, step, record, entries)):
            before = run.steps[:index]
            yield Preference(replace(run, steps=(*before, step)), replace(run, steps=(*before, first)))


def _answering_branch(steps: list[Step], record: Record) -> list[Step]:
    """Of several votes or attempts, the last that gave the run's answer."""
    branches = [list(own) for _, own in itertools.groupby(steps, lambda step: Scope(step.scope).parent)]
    answer = record.summary.get("answer")
    agreeing = [branch for branch in branches if branch[-1].answer == answer]
    return (agreeing or branches or [[]])[-1]


def _is_without_tools(record: Record) -> bool:
    return record.summary.get("branch", "").startswith(("cot", "standard"))


def _never_ran(step: Step, journal: Journal) -> bool:
    """A call to no tool, or with bad arguments, changed nothing, so the run reads as well without it."""
    turn = journal.first(TURN, Scope(step.scope))
    calls = turn.result["calls"] if turn else []
    return bool(calls) and all(call.get("error") for call in calls)


def _unedited(run: Demonstration, step: Step, record: Record, entries: Sequence[Entry]) -> Step | None:
    own = (entry for entry in entries if entry.scope == step.scope)
    before = itertools.takewhile(lambda entry: not EDIT.matches(entry), own)
    # Any earlier replies were unreadable, and were asked for again.
    replies = [Reply.from_json(e.result["reply"]) for e in MODEL.among(before) if "reply" in e.result]
    task = replace(run.task(), thoughts="sparse")
    for reply, format in itertools.product(replies[-1:], FORMATS[record.settings.format]):
        try:
            return replace(format.read(reply, task), thought=step.replaced_thought or "")
        except UnreadableReply:
            continue
    return None

"""A run that goes on after its agent has changed.

A `settings` entry marks each change. The strategy runs again over each part of the journal with the settings
that this part had, so that it takes the recorded path, and meets the new ones at the next request.
"""

import copy
import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from thinkact.agent.settings import make_task
from thinkact.core.entry import Entry
from thinkact.core.errors import Diverged, InputError
from thinkact.core.journal import Journal
from thinkact.core.kinds import APPROVAL, MODEL, NOTICE, SETTINGS, TOOL, TURN, Remark
from thinkact.core.model import ToolSpec
from thinkact.core.record import Record
from thinkact.core.scope import CHANGED, Scope, counted
from thinkact.core.settings import Settings
from thinkact.core.task import Eras, Task, Tool, World
from thinkact.loop.consent import has_waited
from thinkact.tools.answer_type import RecordedAnswer, TypedAnswer
from thinkact.tools.function import GoneTool, RecordedTool

Reviser = Callable[[Settings], Settings]  # today's settings, from the latest that are recorded


@dataclass(frozen=True)
class Course:
    task: Task  # as the run began, with its later eras
    latest: Task
    notes: tuple[Entry, ...] = ()  # the change, if there is one to record
    drift: Diverged | None = None  # a difference that no request would show


@dataclass(frozen=True)
class Setup:
    """Today's parts for one run."""

    question: str
    begun: Settings
    tools: Mapping[str, Tool]
    output: TypedAnswer | None
    world: World | None
    revise: Reviser | None = None  # None for a new run

    def course(self, journal: Journal, scope: Scope) -> Course:
        """For the agent of this scope. A replay has today's settings in place of the latest recorded."""
        if self.revise is None:
            return Course(task := self._task(self.begun), task)
        eras = eras_of(self.begun, journal, scope)
        now, notes, drift = self.revise(eras[-1]), tuple[Entry, ...](), None
        if journal.strict:
            drift = _approval_drift(journal, scope, eras.pop(), self.tools)
        elif changes := eras[-1].changes_to(now):
            key = (scope / CHANGED).key(counted(SETTINGS.name, len(eras) - 1))
            names = ", ".join(dict.fromkeys(_SPOKEN.get(name, name) for name in changes if name != "given"))
            remark = Remark(text=f"The run goes on after a change of: {names}.")
            notes = (
                Entry(key, SETTINGS.name, {}, changes, time.time()),
                Entry((scope / CHANGED).sibling(key, NOTICE.name), NOTICE.name, {}, remark, time.time()),
            )
        else:
            eras.pop()
        latest = self._task(now)
        if not eras:
            return Course(latest, latest, notes, drift)
        tasks = (*map(self._earlier_task, eras), latest)
        first = replace(tasks[0], eras=Eras(tasks, _requests_by_era(journal, scope)))
        return Course(first, latest, notes, drift)

    def _task(self, settings: Settings) -> Task:
        return make_task(self.question, settings, self.tools, self.output, self.world)

    def _earlier_task(self, settings: Settings) -> Task:
        """Its tools are described as they were, but a call that has yet to run is today's."""
        task = self._task(settings)
        output = self.output if self.output and self.output.schema == settings.output else None
        return replace(
            task,
            tools={spec.name: _described(task.tools.get(spec.name), spec) for spec in settings.tools},
            output=output or (None if settings.output is None else RecordedAnswer(settings.output)),
        )


_SPOKEN = {"own_tools": "tools", "approvals": "tools"}


def eras_of(begun: Settings, entries: Iterable[Entry], scope: Scope) -> list[Settings]:
    changes = (entry.result for entry in SETTINGS.among(entries) if entry.scope == scope / CHANGED)
    try:
        return list(itertools.accumulate(changes, Settings.changed, initial=begun))
    except (TypeError, LookupError, AttributeError) as error:
        raise InputError("The run is damaged: a change of its settings cannot be read.") from error


def as_changed(record: Record, entries: Iterable[Entry]) -> Record:
    """With the settings that it last went on with."""
    return replace(record, settings=eras_of(record.settings, entries, Scope())[-1])


def _described(tool: Tool | None, spec: ToolSpec) -> Tool:
    described = copy.copy(tool) if tool else GoneTool(spec)
    described.spec = spec
    return described


def _requests_by_era(journal: Journal, scope: Scope) -> dict[str, int]:
    era, eras = 0, {}
    for entry in journal:
        if MODEL.matches(entry):
            eras[entry.key] = era
        elif SETTINGS.matches(entry) and entry.scope == scope / CHANGED:
            era += 1
    return eras


def _approval_drift(
    journal: Journal, scope: Scope, recorded: Settings, tools: Mapping[str, Tool]
) -> Diverged | None:
    """The first call whose tool has since lost `approval=True`, or gained it."""
    for turn in TURN.among(journal):
        for index, call in enumerate(turn.result["calls"] if turn.scope.caller == scope.caller else ()):
            tool, place = tools.get(call["tool"]), turn.scope / index
            if tool is None or isinstance(tool, RecordedTool) or "error" in call:
                continue
            if recorded.approvals is not None:
                needed = call["tool"] in recorded.approvals
            elif journal.first(APPROVAL, place) or has_waited(journal, place):
                needed = True
            else:
                needed = tool.approval and not journal.first(TOOL, place)
            if needed != tool.approval:
                lines = (
                    f"{sign}{call['tool']}: approval={on}" for sign, on in (("-", needed), ("+", not needed))
                )
                return Diverged(place.key(APPROVAL.name), "\n".join(lines))
    return None

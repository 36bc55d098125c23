"""A run that goes on after its agent, or thinkact itself, has changed. A `settings` entry marks the place."""

import functools
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace

from thinkact.core.entry import Entry
from thinkact.core.errors import Diverged, Mistake
from thinkact.core.kinds import APPROVAL, NOTICE, SETTINGS, TURN, Nothing, NoticeText, ValidatedCall
from thinkact.core.model import Json, ToolSpec
from thinkact.core.record import Record
from thinkact.core.run import Run
from thinkact.core.scope import CHANGED, Scope, counted
from thinkact.core.settings import Settings
from thinkact.core.steps import call_text
from thinkact.core.task import Tool
from thinkact.tools.function import RecordedTool
from thinkact.version import __version__

_SPOKEN = {"own_tools": "", "given": "", "version": "", "approvals": "tools"}


def latest_settings(begun: Settings, entries: Iterable[Entry], scope: Scope) -> Settings:
    """Return the settings that the agent of this scope last went on with."""
    return functools.reduce(Settings.changed, (entry.result for entry in _changes(entries, scope)), begun)


def as_changed(record: Record, entries: Iterable[Entry]) -> Record:
    """Return the record with the settings that it last went on with."""
    return replace(record, settings=latest_settings(record.settings, entries, Scope()))


def note_change(run: Run, then: Settings, now: Settings) -> None:
    """Record how today's settings differ from the recorded ones, if they do."""
    if not (changes := then.changes_to(now)):
        return
    scope, count = run.path / CHANGED, len(_changes(run.journal, run.path))
    run.record(Entry(scope.key(counted(SETTINGS.name, count)), SETTINGS.name, {}, changes, time.time()))
    if names := ", ".join(filter(None, dict.fromkeys(_SPOKEN.get(name, name) for name in changes))):
        remark = NoticeText(text=f"The run goes on after a change of: {names}.")
        run.record(Entry(scope.key(counted(NOTICE.name, count)), NOTICE.name, {}, remark, time.time()))


def begin_comparing(run: Run, recorded: Settings, tools: Mapping[str, Tool]) -> None:
    """Set a replay to compare this agent's entries, from its last change onward.

    Another version may have worded its prompts otherwise, so of its runs only the calls are compared.
    """
    journal, last_change = run.journal, _changes(run.journal, run.path)[-1:]
    own = [entry for entry in journal if entry.scope.caller == run.path.caller]
    since = {entry.key for entry in (own[own.index(last_change[0]) :] if last_change else own)}
    if recorded.version == __version__:
        journal.compared |= since
    for turn in TURN.among(own):
        for index, call in enumerate(turn.result["calls"]):
            must_fit = recorded.version != __version__ and turn.key in since
            if difference := _difference(call, recorded, tools.get(call["tool"]), must_fit):
                journal.drift = journal.drift or Diverged((turn.scope / index).key(APPROVAL.name), difference)


def _changes(entries: Iterable[Entry], scope: Scope) -> list[Entry[Nothing, Json]]:
    return [entry for entry in SETTINGS.among(entries) if entry.scope == scope / CHANGED]


def _difference(call: ValidatedCall, recorded: Settings, tool: Tool | None, must_fit: bool) -> str:
    """Say how today's tool would take a recorded call otherwise."""
    name, args = call["tool"], call["args"]
    then = next((spec for spec in recorded.tools if spec.name == name), None)
    if then is None or "error" in call or isinstance(tool, RecordedTool):
        return ""
    if tool and (needed := name in recorded.approvals) != tool.approval:
        return f"-{name}: approval={needed}\n+{name}: approval={tool.approval}"
    if not must_fit:
        return ""
    if tool is None:
        return f"-{name}\n+(no such tool)"
    try:
        tool.bind(args)
    except Mistake as mistake:
        return f"-{call_text(name, args)}\n+{mistake}"
    before, now = (call_text(name, _types(spec, args), bare=False) for spec in (then, tool.spec))
    return "" if before == now else f"-{before}\n+{now}"


def _types(spec: ToolSpec, args: Json) -> Json:
    described = spec.parameters.get("properties", {})
    return {name: kind.get("type") for name in args if isinstance(kind := described.get(name), dict)}

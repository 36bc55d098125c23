"""What an agent does with a run that has begun: resume, fork or replay it."""

import itertools
import os
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from thinkact.agent import decisions
from thinkact.agent.background_loop import wait_for
from thinkact.agent.changes import as_changed
from thinkact.agent.config import AgentConfig
from thinkact.agent.decisions import Decision
from thinkact.agent.stored_runs import FilePath, StoredRuns
from thinkact.agent.stream import Stream, abandoned_runs_stopped
from thinkact.agent.supervisor import HumanInput, Watcher
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError
from thinkact.core.kinds import EDIT, TURN, Before, EditedThought
from thinkact.core.record import Record
from thinkact.core.redaction import Redactor
from thinkact.core.scope import Scope
from thinkact.core.settings import Fork
from thinkact.core.task import World
from thinkact.results.events import Event
from thinkact.results.result import A, Result, read_steps
from thinkact.store import RunStore
from thinkact.store.run_file import read_run_file


def passed_on(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of a blocking or streaming method that its async twin takes."""
    return {name: value for name, value in arguments.items() if name not in ("self", "position", "detach")}


class Continuations(StoredRuns[A]):
    def __init__(
        self, config: AgentConfig, store: FilePath | bool | RunStore | None, human: HumanInput
    ) -> None:
        super().__init__(store, config.output)
        self.model, self._own_config, self._human = config.model, config, human

    @property
    def _config(self) -> AgentConfig:
        """A program may have set `model` since."""
        config = self._own_config
        return config if config.model is self.model else replace(config, model=self.model)

    def resume(
        self,
        id: str,
        *,
        decision: Decision | bool | None = None,
        reply: str | None = None,
        world: World | None = None,
        key: str | None = None,
        deps: object = None,
        owner: str | None = None,
        tools: Iterable[Any] | None = None,
    ) -> Result[A]:
        """Go on with a run that was interrupted, failed or paused, or whose limit has since been raised.

        `decision` answers the waiting call with this `key`, or all of them, and `reply` answers a question.
        Each is recorded only once the run has reached that call. `tools` are those that the run was given.
        """
        return wait_for(self.aresume(**passed_on(locals())))

    async def aresume(
        self,
        id: str,
        *,
        decision: Decision | bool | None = None,
        reply: str | None = None,
        world: World | None = None,
        key: str | None = None,
        deps: object = None,
        owner: str | None = None,
        tools: Iterable[Any] | None = None,
        _watcher: Watcher | None = None,
    ) -> Result[A]:
        await abandoned_runs_stopped()
        record = await self.store.call(self._record, id, owner)
        raises_limits = record.status in ("max_steps", "budget") and await self._has_other_limits(record)
        is_answered = decision is not None or reply is not None
        if record.finished and not (is_answered or raises_limits):
            result = self._read(record, entries := await self._entries(record))
            if _watcher:
                _watcher.start(record.id, entries)
                _watcher.finish(result)
            return result
        additions = self._additions.of(record, tools)
        runner = await additions.applied(self._config).continuing(record, world, deps)
        self._additions.keep(record.id, additions)
        offer = partial(decisions.offer, self.store, record, decision, reply, key, runner.tools)
        offered = await self.store.call(offer) if is_answered else {}
        human = replace(self._human, offered=offered, raises_limits=raises_limits)
        return await runner.live(self.store, human, _watcher)

    async def _has_other_limits(self, record: Record) -> bool:
        then = as_changed(record, await self._entries(record)).settings
        now = then.overridden(self._config.chosen)
        return now.max_steps > then.max_steps or now.budget != then.budget

    def stream_resume(
        self,
        id: str,
        *,
        decision: Decision | bool | None = None,
        reply: str | None = None,
        world: World | None = None,
        key: str | None = None,
        deps: object = None,
        owner: str | None = None,
        tools: Iterable[Any] | None = None,
        position: int | None = None,
        detach: bool = False,
    ) -> Stream[Event]:
        """Resume a run, and give its new events. With a `position`, the recorded ones after it come first."""
        start = partial(self.aresume, **passed_on(locals()))
        return Stream(lambda emit: start(_watcher=Watcher(emit, position=position)), detach=detach)

    def decide(
        self, id: str, decision: Decision | bool, *, key: str | None = None, owner: str | None = None
    ) -> None:
        """Answer one waiting call, by its `key`, or all of them. The run goes on when it is resumed."""
        record = self._record(id, owner)
        if isinstance(decision, Decision) and self._config.hooks.redact:
            redactor = Redactor(self._config.hooks.redact, record.context(None))
            decision = Decision(**wait_for(redactor.value(vars(decision))))
        decisions.decide(self.store, record, decision, key, self._config.own_tools)

    def fork(
        self,
        id: str,
        *,
        step: int,
        thought: str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
        tools: Iterable[Any] | None = None,
    ) -> Result[A]:
        """Start a run that keeps the steps before `step`, thinks `thought`, and continues as this agent."""
        return wait_for(self.afork(**passed_on(locals())))

    async def afork(
        self,
        id: str,
        *,
        step: int,
        thought: str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
        tools: Iterable[Any] | None = None,
        _watcher: Watcher | None = None,
    ) -> Result[A]:
        parent = await self.store.call(self._record, id, owner)
        thought = await Redactor(self._config.hooks.redact, parent.context(deps)).value(thought)
        entries = forked_entries(await self._entries(parent), step, thought)
        child = forked_record(parent, step, thought, own_recipe=self._config.chosen.recipe is not None)
        additions = self._additions.of(parent, tools)
        runner = await additions.applied(self._config).continuing(child, world, deps, forking=entries)
        self._additions.keep(child.id, additions)
        await self.store.call(self.store.create, runner.record, entries)
        return await runner.live(self.store, self._human, _watcher)

    def stream_fork(
        self,
        id: str,
        *,
        step: int,
        thought: str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
        tools: Iterable[Any] | None = None,
        position: int | None = None,
        detach: bool = False,
    ) -> Stream[Event]:
        """Fork a run, and give the new events. With a `position`, the inherited ones after it come first."""
        start = partial(self.afork, **passed_on(locals()))
        return Stream(lambda emit: start(_watcher=Watcher(emit, position=position)), detach=detach)

    def replay(self, id: FilePath, *, deps: object = None, owner: str | None = None) -> Result[A]:
        """Run a stored run, or an exported file, against its record. A difference raises `Diverged`."""
        return wait_for(self.areplay(id, deps=deps, owner=owner))

    async def areplay(self, id: FilePath, *, deps: object = None, owner: str | None = None) -> Result[A]:
        if isinstance(id, os.PathLike) or id.lower().endswith(".json"):
            record, entries = read_run_file(id)
        else:
            record = await self.store.call(self._record, id, owner)
            entries = await self._entries(record)
        config = self._additions.of(record, None, replaying=True).applied(self._config)
        await (await config.replaying(record, entries, deps)).replay(entries)
        return self._read(record, entries)


def forked_record(parent: Record, step: int, thought: str | None, *, own_recipe: bool) -> Record:
    """Make a fork's record. It is in no session, so that an experiment is never a user's latest turn."""
    settings = replace(parent.settings, fork=Fork(step=step, thought=thought))
    child = Record(secrets.token_hex(6), parent.question, time.time(), settings, owner=parent.owner)
    # It is only as trusted as its parent, unless the agent brings a recipe of its own.
    return replace(child, parent=parent.id, imported=parent.imported and not own_recipe)


def forked_entries(entries: list[Entry], step: int, thought: str | None) -> list[Entry]:
    """Return the entries that a fork inherits. A new thought is an edit to the model's own reply."""
    steps = read_steps(entries)
    if not 1 <= step <= len(steps):
        raise InputError(f"The run has no step {step}: it has {len(steps)}, counted from 1.")
    scope, replaced = Scope(steps[step - 1].scope), steps[step - 1].replaced_thought
    if thought is None:
        return list(itertools.takewhile(lambda entry: entry.scope != scope, entries))
    if not thought.strip():
        raise InputError("The new thought is empty.")
    turn, key = scope.key(TURN.name), scope.key(EDIT.name)
    kept = itertools.takewhile(lambda entry: entry.key not in (turn, key), entries)
    edit = EditedThought(
        thought=thought.strip(), replaced=steps[step - 1].thought if replaced is None else replaced
    )
    return [*kept, Entry(key, EDIT.name, Before(before=turn), edit, time.time())]

"""What an agent does with a run that has begun: resume, fork or replay it."""

import os
from dataclasses import replace
from functools import partial

from thinkact.agent import decisions
from thinkact.agent.background_loop import wait_for
from thinkact.agent.decisions import Decision
from thinkact.agent.fork import forked_entries, forked_record
from thinkact.agent.parts import Parts
from thinkact.agent.stored_runs import FilePath, StoredRuns
from thinkact.agent.stream import Stream, abandoned_runs_stopped
from thinkact.agent.supervisor import Person, Watcher
from thinkact.core.redaction import Redactor
from thinkact.core.task import World
from thinkact.results.events import Event
from thinkact.results.result import A, Result
from thinkact.store import RunStore
from thinkact.store.run_file import read_run_file


class Continuations(StoredRuns[A]):
    def __init__(self, parts: Parts, store: FilePath | bool | RunStore | None, person: Person) -> None:
        super().__init__(store, parts.output)
        self.model, self._own_parts, self._person = parts.model, parts, person

    @property
    def _parts(self) -> Parts:
        """A program may have set `model` since."""
        parts = self._own_parts
        return parts if parts.model is self.model else replace(parts, model=self.model)

    def resume(
        self,
        id: str,
        *,
        decision: Decision | bool | None = None,
        world: World | None = None,
        key: str | None = None,
        deps: object = None,
        owner: str | None = None,
    ) -> Result[A]:
        """Go on with a run that was interrupted, failed or paused.

        `decision` answers the waiting call with this `key`, or all of them. It is recorded only once the
        run has reached that call.
        """
        return wait_for(self.aresume(id, decision=decision, world=world, key=key, deps=deps, owner=owner))

    async def aresume(
        self,
        id: str,
        *,
        decision: Decision | bool | None = None,
        world: World | None = None,
        key: str | None = None,
        deps: object = None,
        owner: str | None = None,
        _watcher: Watcher | None = None,
    ) -> Result[A]:
        await abandoned_runs_stopped()
        record = await self.store.call(self._record, id, owner)
        if decision is None and record.finished:
            result = self._read(record, entries := await self._entries(record))
            if _watcher:
                _watcher.start(record.id, entries)
                _watcher.finish(result)
            return result
        drive = await self._parts.continuing(record, world, deps)
        offered = (
            {}
            if decision is None
            else await self.store.call(decisions.offer, self.store, record, decision, key, drive.tools)
        )
        return await drive.live(self.store, replace(self._person, offered=offered), _watcher)

    def stream_resume(
        self,
        id: str,
        *,
        decision: Decision | bool | None = None,
        world: World | None = None,
        key: str | None = None,
        deps: object = None,
        owner: str | None = None,
        position: int | None = None,
        detach: bool = False,
    ) -> Stream[Event]:
        """The new events of `resume`. With a `position`, the recorded ones after it come first."""
        start = partial(self.aresume, id, decision=decision, world=world, key=key, deps=deps, owner=owner)
        return Stream(lambda emit: start(_watcher=Watcher(emit, position=position)), detach=detach)

    def decide(
        self, id: str, decision: Decision | bool, *, key: str | None = None, owner: str | None = None
    ) -> None:
        """Answer one waiting call, by its `key`, or all of them. The run goes on when it is resumed."""
        record = self._record(id, owner)
        if isinstance(decision, Decision) and self._parts.hooks.redact:
            redactor = Redactor(self._parts.hooks.redact, record.context(None))
            decision = Decision(**wait_for(redactor.value(vars(decision))))
        decisions.decide(self.store, record, decision, key, self._parts.own_tools)

    def fork(
        self,
        id: str,
        *,
        step: int,
        thought: str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
    ) -> Result[A]:
        """A new run that keeps the steps before `step`, thinks `thought`, and goes on as this agent."""
        return wait_for(self.afork(id, step=step, thought=thought, world=world, deps=deps, owner=owner))

    async def afork(
        self,
        id: str,
        *,
        step: int,
        thought: str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
        _watcher: Watcher | None = None,
    ) -> Result[A]:
        parent = await self.store.call(self._record, id, owner)
        thought = await Redactor(self._parts.hooks.redact, parent.context(deps)).value(thought)
        entries = forked_entries(await self._entries(parent), step, thought)
        child = forked_record(parent, step, thought, own_recipe=self._parts.chosen.recipe is not None)
        drive = await self._parts.continuing(child, world, deps, forking=entries)
        await self.store.call(self.store.create, drive.record, entries)
        return await drive.live(self.store, self._person, _watcher)

    def stream_fork(
        self,
        id: str,
        *,
        step: int,
        thought: str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
        position: int | None = None,
        detach: bool = False,
    ) -> Stream[Event]:
        """The new events of `fork`. With a `position`, the inherited ones after it come first."""
        start = partial(self.afork, id, step=step, thought=thought, world=world, deps=deps, owner=owner)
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
        await (await self._parts.replaying(record, entries, deps)).replay(entries)
        return self._read(record, entries)

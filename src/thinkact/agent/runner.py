"""Take a stored run as far as it will go, live or as a replay."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from thinkact.agent.changes import begin_comparing, latest_settings, note_change
from thinkact.agent.settings import make_task
from thinkact.agent.supervisor import HumanInput, LiveSupervisor, Watcher
from thinkact.core.citable import as_if_read
from thinkact.core.entry import Entry
from thinkact.core.errors import (
    Diverged,
    HookFailed,
    ModelError,
    OutOfTime,
    Paused,
    Stop,
    StoreError,
)
from thinkact.core.hooks import Hooks
from thinkact.core.journal import Journal
from thinkact.core.kinds import HOOK, MODEL, TOOL, WORLD
from thinkact.core.model import Model
from thinkact.core.record import Grounding, Record, Summary
from thinkact.core.redaction import Redactor
from thinkact.core.run import Run
from thinkact.core.scope import Scope
from thinkact.core.settings import Settings
from thinkact.core.steps import Outcome
from thinkact.core.supervisor import Supervisor
from thinkact.core.task import Strategy, Task, Tool, World, entailment_among
from thinkact.core.threads import in_thread
from thinkact.loop.hook_calls import with_answer_hooks
from thinkact.results.result import Result, grounding_of, read_result, read_steps
from thinkact.store import RunStore
from thinkact.tools.answer_type import TypedAnswer

Reviser = Callable[[Settings], Settings]  # gives today's settings, from the latest that are recorded
STOPPED_QUESTION = Scope("question").key(HOOK.name)  # the only entry of a run whose question a hook stopped


@dataclass(frozen=True)
class NewRun:
    """What is stored with a run's record."""

    entries: Sequence[Entry] = ()
    files: Sequence[bytes] = ()


@dataclass(frozen=True)
class Runner:
    record: Record
    model: Model
    strategy: Strategy
    tools: Mapping[str, Tool]
    output: TypedAnswer | None
    world: World | None
    deps: object
    hooks: Hooks
    revise: Reviser | None = None  # None for a new run
    new: NewRun | None = None  # None if the run is in the store already
    rehearses: bool = False  # it is first tried against its record, since the strategy may not be the run's

    async def prepared(self) -> "Runner":
        for tool in self.tools.values():
            await tool.prepare()
        return self

    async def live(self, store: RunStore, human: HumanInput, watcher: Watcher | None) -> Result:
        """Take the run as far as it will go, and store how it stopped."""

        @contextlib.contextmanager
        def locked() -> Iterator[tuple[Journal, Record, LiveSupervisor]]:
            """One job, since each trip to the store's thread costs more than its statements."""
            if self.new:
                store.create(self.record, self.new.entries, self.new.files)
            with store.lock_run(self.record.id):
                journal = Journal(store.entries(self.record.id))
                record = replace(self.record, settings=self._settings(journal, Scope())[1])
                yield journal, record, LiveSupervisor(record, store, journal, human, watcher, self.deps)

        async with store.entered(locked()) as (journal, record, supervisor):
            if self.rehearses:
                await self.replay(journal, rehearsal=True)
            if watcher:
                watcher.start(record.id, journal)
            async with self._summarising(store, record, journal, supervisor) as summarise:
                outcome = await self._outcome(journal, supervisor)
                await supervisor.flush()  # no answer stands on a journal that was not stored
                await summarise(outcome)
        result = read_result(replace(record, running=False), [*journal, *supervisor.late])
        if self.output and result.answer is not None:
            result = replace(result, answer=self.output.value(result.answer))
        if watcher:
            watcher.finish(result)
        return result

    def begin(self, run: Run) -> Task:
        """Return today's task for the agent of this scope, and note or compare what has changed."""
        recorded, now = self._settings(run.journal, run.path)
        if run.journal.is_replay:
            begin_comparing(run, recorded, self.tools)
        elif self.revise:
            note_change(run, recorded, now)
        return make_task(self.record.question, now, self.tools, self.output, self.world)

    async def replay(self, entries: Iterable[Entry], *, rehearsal: bool = False) -> Outcome | None:
        """Run the strategy over a record.

        Returns None if the run is unfinished, and its record simply ends.
        """
        recorded, outcome = Journal(entries), None
        journal = Journal(recorded, live=False, rehearsal=rehearsal)
        try:
            outcome = await self._outcome(journal, Supervisor(self.record.context(self.deps)))
            if skipped := _first_skipped(journal):
                raise Diverged(
                    skipped.key, f"The record has a {skipped.kind} call here that is no longer made."
                )
            self._check_ending(outcome)
        except Diverged as divergence:
            if divergence.key not in recorded and (skipped := _first_skipped(journal)):
                raise _at_step(
                    Diverged(skipped.key, f"-{skipped.key}\n+{divergence.key}"), recorded
                ) from None
            if divergence.key in recorded or self.record.finished:
                raise _at_step(divergence, recorded) from None
        if journal.drift:
            raise _at_step(journal.drift, recorded)
        return outcome

    def _check_ending(self, outcome: Outcome) -> None:
        answer, reason = self.record.summary.get("answer"), self.record.summary.get("stop_reason")
        if self.record.finished and (outcome.answer, outcome.stop_reason) != (answer, reason):
            raise Diverged("the end", f"-{answer} ({reason})\n+{outcome.answer} ({outcome.stop_reason})")

    def _settings(self, journal: Journal, scope: Scope) -> tuple[Settings, Settings]:
        """The latest that are recorded, and today's."""
        recorded = latest_settings(self.record.settings, journal, scope)
        return recorded, self.revise(recorded) if self.revise else recorded

    @contextlib.asynccontextmanager
    async def _summarising(
        self, store: RunStore, record: Record, journal: Journal, supervisor: LiveSupervisor
    ) -> AsyncIterator[Callable[[Outcome], Awaitable[None]]]:
        """Give a function that stores the outcome. If the block raises, store that instead."""
        earlier = record.summary

        async def keep(summary: Summary) -> None:
            try:
                await supervisor.flush()
            finally:
                await store.call(store.summarise, record.id, summary)

        async def summarise(outcome: Outcome) -> None:
            outcome = await _redacted(Redactor(self.hooks.redact, supervisor.context), outcome)
            record.summary = Summary(
                answer=outcome.answer,
                stop_reason=outcome.stop_reason,
                branch=outcome.branch,
                error=outcome.error,
                details=outcome.details,
                seconds=supervisor.seconds,
                cost=record.settings.budget.cost(journal.usage),
            )
            if outcome.answer is not None:
                record.summary["grounding"] = await self._grounding(record, outcome, journal, supervisor)
                validated = self.output.as_validated(outcome.answer) if self.output else None
                if validated not in (None, outcome.answer):
                    record.summary["validated"] = validated
            await keep(record.summary)

        with self._traced(record, journal, supervisor):
            try:
                if earlier:
                    await keep({})
                yield summarise
            except Diverged as divergence:
                await keep(earlier)
                raise _at_step(divergence, journal) from None
            except GeneratorExit:  # its loop has gone, so nothing can be awaited
                raise
            except BaseException as error:
                interrupted = isinstance(error, asyncio.CancelledError | KeyboardInterrupt)
                cause = "The run was interrupted." if interrupted else f"{type(error).__name__}: {error}"
                with contextlib.suppress(StoreError):
                    await summarise(Outcome(None, "paused" if interrupted else "failed", error=cause))
                raise

    async def _grounding(
        self, record: Record, outcome: Outcome, journal: Journal, supervisor: Supervisor
    ) -> Grounding:
        steps, settings = read_steps(journal), record.settings
        if steps and (read := await as_if_read(settings.files, settings.history, supervisor.attachment)):
            steps[0] = replace(steps[0], calls=(*read, *steps[0].calls))
        judged = partial(grounding_of, record, outcome.answer, steps)
        entailment = entailment_among(self.tools) if settings.search != "page" else None
        grounding: Grounding = await in_thread(judged, entailment) if entailment else judged()
        return grounding

    async def _outcome(self, journal: Journal, supervisor: Supervisor) -> Outcome:
        try:
            if (refusal := journal.get(HOOK, STOPPED_QUESTION)) and "stop" in refusal.result:
                raise Stop(refusal.result["stop"])
            task = self.begin(run := Run(journal, self.model, supervisor=supervisor, hooks=self.hooks))
            return await with_answer_hooks(run, task, await self.strategy(run, task))
        except Stop as stop:
            return Outcome(None, "stopped", error=stop.reason)
        except Paused as pause:
            return Outcome(None, "paused", error=str(pause) or None)
        except OutOfTime as error:
            return Outcome(None, "budget", error=str(error))
        except (ModelError, HookFailed) as error:
            return Outcome(None, "failed", error=str(error))

    def _traced(
        self, record: Record, journal: Journal, supervisor: LiveSupervisor
    ) -> contextlib.AbstractContextManager[object]:
        if "opentelemetry.trace" not in sys.modules:
            return contextlib.nullcontext()
        from thinkact.telemetry.spans import trace_run

        return trace_run(record, journal, self.model, supervisor.followers)


async def _redacted(redactor: Redactor, outcome: Outcome) -> Outcome:
    """The answer has been redacted in the journal already."""
    try:
        error, details = await redactor.value(outcome.error), await redactor.value(outcome.details)
    except HookFailed as failure:
        return Outcome(None, "failed", error=str(failure))
    return replace(outcome, error=error, details=details)


def _first_skipped(journal: Journal) -> Entry | None:
    for entry in journal:
        # A nested agent that is replayed from its description gives only its answer.
        own_call = (MODEL.matches(entry) or TOOL.matches(entry)) and not entry.scope.caller
        if own_call and entry.key not in journal.reached:
            return entry
    return None


def _at_step(divergence: Diverged, journal: Journal) -> Diverged:
    return Diverged(divergence.key, divergence.difference, _step_of(divergence.key, journal))


def _step_of(key: str, journal: Journal) -> int:
    steps, scope = [Scope(step.scope) for step in read_steps(journal)], Scope.of(key)
    if not scope:  # the end
        return len(steps)
    for number, step in enumerate(steps, 1):
        if step.holds(key):
            return number
    begun = any(step.parent.holds(key) for step in steps) and key != scope.key(WORLD.name)
    return len(steps) + 1 if begun else 1

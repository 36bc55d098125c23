"""The outside of a live run."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from thinkact.agent.decisions import Approver, decision_json
from thinkact.agent.doubts import Doubts
from thinkact.agent.files import text_in
from thinkact.core.attachments import Upload
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError, StoreError
from thinkact.core.journal import Journal
from thinkact.core.kinds import CallStart, DecisionJson, ToolResult, WrittenCall
from thinkact.core.model import OnDelta
from thinkact.core.record import Record
from thinkact.core.scope import Scope
from thinkact.core.steps import Pending
from thinkact.core.supervisor import Follower, Supervisor
from thinkact.core.threads import in_thread, start_job
from thinkact.results.events import Delta, Event, Finished, Started, Thinking, events_of
from thinkact.results.result import Result
from thinkact.store import RunStore

Reviewer = Callable[[str], str | Awaitable[str | None] | None]


class Watcher:
    """Numbers the events of one run, and passes on those after `position`: with None, only the new ones."""

    def __init__(
        self, on_event: Callable[[Event], None], deltas: bool = True, position: int | None = None
    ) -> None:
        if position is not None and (not isinstance(position, int) or position < 0):
            raise InputError(f"A position is a whole number, as on an event; not {position!r:.100}.")
        self._on_event, self.deltas, self._seen = on_event, deltas, position
        self._count = 0

    def start(self, run_id: str, recorded: Iterable[Entry]) -> None:
        recorded = list(recorded)
        if self._seen is None:
            self._seen = sum(1 for entry in recorded for _ in events_of(entry))
        self._on_event(Started(run_id, position=self._seen))
        for entry in recorded:
            self.follow(entry)

    def follow(self, entry: Entry) -> None:
        for event in events_of(entry):
            self._count += 1
            if self._count > (self._seen or 0):
                self._on_event(replace(event, position=self._count))

    def delta(self, kind: type[Delta | Thinking], scope: str, text: str) -> None:
        self._on_event(kind(scope, text, position=self._count))

    def finish(self, result: Result) -> None:
        self._on_event(Finished(result, position=self._count))


@dataclass(frozen=True)
class HumanInput:
    approver: Approver | None
    reviewer: Reviewer | None
    offered: Mapping[str, DecisionJson] = field(default_factory=dict)  # by the key that each is for
    raises_limits: bool = False


class LiveSupervisor(Supervisor):
    def __init__(
        self,
        record: Record,
        store: RunStore,
        journal: Journal,
        human: HumanInput,
        watcher: Watcher | None,
        deps: object,
    ) -> None:
        super().__init__(record.context(deps))
        self._store, self._human, self._watcher = store, human, watcher
        self.raises_limits = human.raises_limits
        self._doubts = Doubts(store, record, journal)
        self.late: list[Entry] = []
        self.files: dict[str, bytes | None] = {}  # those that the model was sent, by digest
        self._budget = record.settings.budget
        self._began = time.monotonic() - record.summary.get("seconds", 0.0)
        self._one_at_a_time = asyncio.Lock()  # there is one person
        # An entry is stored before it is shown.
        self._writer = store.writer(record.id, watcher.follow if watcher else lambda entry: None)
        self.followers: list[Follower] = [self._writer.add, self._doubts.follow]

    @property
    def seconds(self) -> float:
        """Spent on the run, now and before any pause."""
        return time.monotonic() - self._began

    def follow(self, entry: Entry) -> None:
        for follow in self.followers:
            follow(entry)

    async def flush(self, *, durable: bool = False) -> None:
        await self._writer.flush(durable=durable)

    async def attach(self, data: bytes) -> None:
        await self._store.call(self._store.attach, self.run_id, data)

    async def attachment(self, digest: str) -> bytes | None:
        if digest not in self.files:
            self.files[digest] = await self._store.call(self._store.attachment, digest)
        return self.files[digest]

    async def text_in(self, file: Upload) -> str:
        return await text_in(file)

    def on_delta(self, scope: Scope, *, thinking: bool = False) -> OnDelta | None:
        if (watcher := self._watcher) and watcher.deltas:
            return partial(watcher.delta, Thinking if thinking else Delta, str(scope))
        return None

    def offered(self, key: str) -> DecisionJson | None:
        return self._human.offered.get(key)

    async def approve(self, call: Pending) -> DecisionJson | None:
        decision = await self._ask(self._human.approver, call)
        return None if decision is None else decision_json(decision)

    def calls_in_doubt(self) -> Sequence[tuple[CallStart, WrittenCall]]:
        return self._doubts.open

    def first_start(self, start: CallStart) -> CallStart:
        return self._doubts.first_start(start)

    def keep_late(self, entry: Entry) -> None:
        if asyncio._get_running_loop():  # the tool ended just as it was given up
            start_job(partial(self.keep_late, entry))
            return
        with contextlib.suppress(StoreError):  # the call then stays in doubt, which is safe
            with self._store.transaction():
                if self._store.exists(self.run_id):
                    self._store.append(self.run_id, entry)
            self.late.append(entry)

    async def late_result(self, start: CallStart) -> ToolResult | None:
        return await self._store.call(self._doubts.late_result, start)

    async def review(self, thought: str) -> str | None:
        return str(await self._ask(self._human.reviewer, thought) or "").strip() or None

    def exhausted(self, journal: Journal) -> str | None:
        return self._budget.exhausted(journal.usage, journal.steps, self.seconds)

    def seconds_left(self) -> float | None:
        return None if self._budget.seconds is None else self._budget.seconds - self.seconds

    def seconds_to_reply(self, *, last: bool) -> float | None:
        return self._budget.seconds_to_reply(self.seconds, last=last)

    async def _ask(self, human: Callable[..., object] | None, subject: object) -> Any:
        if human is None:
            return None
        async with self._one_at_a_time:
            await self.flush()  # so that they have seen what led up to it
            return await in_thread(human, subject)

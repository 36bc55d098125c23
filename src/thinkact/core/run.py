"""A scope of a run. It returns an effect's recorded result if there is one, and performs it if not."""

import asyncio
import time
import zlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, overload

from thinkact.core.context import Context
from thinkact.core.entry import Entry, Kind, Payload, Q, R
from thinkact.core.errors import Diverged
from thinkact.core.hooks import Hooks
from thinkact.core.journal import Journal
from thinkact.core.kinds import (
    INTENT,
    LATE,
    MODEL,
    REPEAT,
    SETTINGS,
    TOOL,
    TURN,
    Before,
    CallStart,
    Faulted,
    Intent,
    Nothing,
    Replied,
)
from thinkact.core.model import Json, Model, Reply, Request
from thinkact.core.model_call import ModelCall, PromptChain
from thinkact.core.redaction import Redactor
from thinkact.core.scope import Scope, counted
from thinkact.core.supervisor import Supervisor

T = TypeVar("T")
AnyKind = Kind[Any, Any] | str  # a name alone is a user's own kind, which holds any JSON objects

_NO_HOOKS = Hooks()


@dataclass
class Run:
    journal: Journal
    model: Model
    path: Scope = field(default_factory=Scope)
    order: tuple[int, ...] = ()  # sorts scopes as the code made them, whatever the timing
    supervisor: Supervisor = field(default_factory=Supervisor)
    hooks: Hooks = _NO_HOOKS
    _counts: Counter[str] = field(default_factory=Counter)
    _chain: PromptChain = field(default_factory=PromptChain)

    @property
    def seed(self) -> int:
        return zlib.crc32(self.path.encode()) >> 1

    @property
    def redactor(self) -> Redactor:
        return Redactor(self.hooks.redact, self.supervisor.context)

    def call_context(self, index: int | None = None) -> Context:
        """Return the context of this scope's call, or of call `index`.

        A repeat of one in doubt keeps its key.
        """
        run_id, scope = self.supervisor.run_id, self.path if index is None else self.path / index
        if repeat := self.journal.first(REPEAT, scope):
            first = self.supervisor.first_start(repeat.result)
            run_id, scope = first["run"], Scope.of(first["late"])
        return replace(self.supervisor.context, call_key=f"{run_id}:{scope}")

    def child(self, name: str | int, model: Model | None = None) -> "Run":
        """Open a new scope. Work that runs at the same time needs one each."""
        self._counts["/"] += 1
        path, order = Scope(self._take_key(str(name))), (*self.order, self._counts["/"])
        return Run(self.journal, model or self.model, path, order, self.supervisor, self.hooks)

    def next_name(self, kind: AnyKind) -> str:
        return counted(name := _name(kind), self._counts.get(name, 0))

    def next_key(self, kind: AnyKind) -> str:
        return self.path.key(self.next_name(kind))

    def has_recorded(self, kind: AnyKind) -> bool:
        return self.next_key(kind) in self.journal

    @overload
    async def effect(self, kind: Kind[Q, R], request: Q, perform: Callable[[], Awaitable[R]]) -> R: ...
    @overload
    async def effect(self, kind: str, request: Json, perform: Callable[[], Awaitable[Json]]) -> Json: ...
    async def effect(
        self, kind: AnyKind, request: Payload, perform: Callable[[], Awaitable[Payload]]
    ) -> Payload:
        """Do something at most once in the life of the run. Request and result are JSON objects."""
        key = self._take_key(kind)
        if entry := self.journal.recall(key, request):
            return entry.result
        if not self.journal.live:
            raise Diverged(key, f"The record holds no such {_name(kind)} entry.")
        if kind not in (TURN, TOOL):  # the one does nothing, and the other flushes together with its intent
            await self.supervisor.flush()
        started = time.time()
        result = await self._redacted(kind, await perform())
        self.record(Entry(key, _name(kind), request, result, started, time.time() - started))
        return result

    @overload
    def note(self, kind: Kind[Nothing, R], data: R) -> None: ...
    @overload
    def note(self, kind: str, data: Json) -> None: ...
    def note(self, kind: AnyKind, data: Payload) -> None:
        """Record something for readers. The run never depends on it."""
        key = self._take_key(kind)
        if not self.journal.recall(key, {}):
            self.record(Entry(key, _name(kind), {}, data, time.time()))

    @overload
    async def decide(
        self, kind: Kind[Before, R], choose: Callable[[], Awaitable[R | None]], before: AnyKind
    ) -> R | None: ...
    @overload
    async def decide(
        self, kind: str, choose: Callable[[], Awaitable[Json | None]], before: AnyKind
    ) -> Json | None: ...
    async def decide(
        self, kind: AnyKind, choose: Callable[[], Awaitable[Payload | None]], before: AnyKind
    ) -> Payload | None:
        """Make a decision. None is not recorded, since the `before` entry shows that the run went past."""
        key, place = self.next_key(kind), Before(before=self.next_key(before))
        if (entry := self.journal.entries.get(key)) and entry.request == place:
            result = entry.result
        elif self.has_recorded(before) or not self.journal.live or not (chosen := await choose()):
            return None
        else:
            result = await self._redacted(kind, chosen)
            self.record(Entry(key, _name(kind), place, result, time.time()))
        self.journal.reached.add(self._take_key(kind))
        return result

    async def intend(self, intent: Intent) -> CallStart:
        """Say on disk that a call is about to begin. Crash safety rests on this."""
        key = self._take_key(INTENT)
        self.record(Entry(key, INTENT.name, {}, intent, time.time()))
        await self.supervisor.flush(durable=True)
        return call_start(self.supervisor.run_id, key)

    def take_broken_intents(self) -> list[CallStart]:
        """Return each start of this scope's call, if the call has left no result."""
        broken = []
        while self.has_recorded(INTENT) and not self.has_recorded(TOOL):
            broken.append(call_start(self.supervisor.run_id, self._take_key(INTENT)))
        return broken

    def model_call(self, request: Request, chain: PromptChain) -> ModelCall:
        """Prepare this scope's next request, to be sent inside a `MODEL` effect."""
        return ModelCall(
            self.model, self.journal, self.supervisor, self.redactor, self.next_key(MODEL), request, chain
        )

    async def ask_model(self, request: Request, *, quietly: bool = False) -> Reply:
        """Ask the model, or take its recorded reply. This is for a strategy that writes its own prompts.

        With `quietly`, the reply is not streamed.
        """
        call = self.model_call(request, self._chain)

        async def perform() -> Replied | Faulted:
            sent = await call.send(hold=quietly)
            return call.replied(sent, show=not quietly) if isinstance(sent, Reply) else sent

        return call.reply(await self.effect(MODEL, call.addition, perform))

    async def _redacted(self, kind: AnyKind, result: Payload) -> Payload:
        if not self.hooks.redact or kind in (MODEL, TURN, SETTINGS):  # these are made of redacted text
            return result
        return await self.redactor.value(result, free_form=isinstance(kind, str))

    def _take_key(self, kind: AnyKind) -> str:
        key = self.next_key(kind)
        self._counts[_name(kind)] += 1
        return key

    def record(self, entry: Entry) -> None:
        self.journal.entries[entry.key] = entry
        self.supervisor.follow(entry)


def call_start(run_id: str, intent_key: str) -> CallStart:
    return CallStart(run=run_id, late=Scope.of(intent_key).sibling(intent_key, LATE.name))


def _name(kind: AnyKind) -> str:
    return kind if isinstance(kind, str) else kind.name


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run jobs at once, and return their results in order. If one fails, the others still finish."""
    waiting = list(jobs)
    if len(waiting) == 1:
        return [await waiting[0]]
    results = await asyncio.gather(*waiting, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results  # type: ignore[return-value]

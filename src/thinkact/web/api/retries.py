"""A request that is sent again joins its first run, or gets that run's result, so no call is made twice.

A run's id begins with a hash of its request. So the store also recognises a retry that reaches another
server, or this one after a restart.
"""

import asyncio
import contextlib
import secrets
import time
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from thinkact.core.errors import Busy
from thinkact.core.record import Record
from thinkact.results.result import Result
from thinkact.web.api.config import ServerConfig
from thinkact.web.api.json_bodies import KeyReused, digest
from thinkact.web.api.run_queue import RunJob, Work

_PREFIX, _SUFFIX = 12, 8  # hexadecimal digits of a run's id
_GRACE_SECONDS = 10  # OpenAI's clients wait at most 8 s between tries
_RETRY_SECONDS = 60  # between the end of one try and the next
_UNFINISHED_SECONDS = 3600  # a killed run does not record when it stopped
_MAX_REQUESTS, _MAX_DUPLICATES = 20_000, 500


@dataclass(frozen=True)
class Submission:
    """Holds what tells one request from another, and a retry from a new request."""

    content: str  # a hash of what was asked, and by whom
    owner: str | None = None
    session: str | None = None
    idempotency_key: str | None = None
    retry_count: int | None = None  # None if the client does not say
    timeout: float = 0  # the seconds that the client waits for a reply, if it says


@dataclass
class Attempt:
    """Records the latest try at one run. Set `answered` once the client has been given a result."""

    run_id: str
    retry_count: int = 0
    began: float = field(default_factory=time.time)
    ended: float | None = None
    answered: bool = False

    @property
    def abandoned(self) -> bool:
        return self.ended is not None and not self.answered and self.just_ended

    @property
    def just_ended(self) -> bool:
        return self.ended is None or time.time() - self.ended < _RETRY_SECONDS

    def may_be_retried(self, timeout: float) -> bool:
        """Tell whether a retry may still come. A lost reply is missed only at the client's time-out."""
        return self.just_ended or 0 <= time.time() - self.began - timeout < _RETRY_SECONDS


class Retries:
    def __init__(self, config: ServerConfig) -> None:
        self._config, self._queue, self._store = config, config.queue, config.agent.store
        self._attempts: OrderedDict[str, deque[Attempt]] = OrderedDict()  # by the request's content

    @contextlib.asynccontextmanager
    async def attached(self, sent: Submission, work: Work) -> AsyncIterator[tuple[RunJob, Attempt]]:
        """Join or start the request's job. If the block ends first, the job is stopped."""
        attempt = await (self._keyed(sent) if sent.idempotency_key else self._unkeyed(sent))
        try:
            job = await self._job(attempt.run_id, sent, work)
            job.attach()
            try:
                yield job, attempt
            finally:
                may_retry = sent.idempotency_key or sent.retry_count is not None
                job.detach(_GRACE_SECONDS if may_retry else 0)
        finally:
            attempt.ended = time.time()

    async def run_once(
        self, job: RunJob, owner: str | None, start: Callable[..., Awaitable[Result[Any]]]
    ) -> Result[Any]:
        """Call `start`, which is the agent's `arun`, unless the job's run has already begun."""
        agent = self._config.agent
        if not await self._store.call(self._store.exists, job.run_id):
            return await start(id=job.run_id, owner=owner, _watcher=job.watcher)
        while True:
            try:
                return await agent.aresume(job.run_id, owner=owner, _watcher=job.watcher)
            except Busy:
                if job.events:
                    raise
            async for _ in agent.follow(job.run_id, owner=owner):  # another server has it
                pass

    async def _job(self, run_id: str, sent: Submission, work: Work) -> RunJob:
        while job := next((job for job in self._queue.jobs if job.run_id == run_id), None):
            self._queue.check_open()
            if not (job.task.cancelling() or job.task.done()):
                return job
            await asyncio.wait([job.task])
        return self._queue.start(run_id, work, (sent.owner, sent.session) if sent.session else None)

    async def _keyed(self, sent: Submission) -> Attempt:
        prefix = digest(sent.owner, sent.idempotency_key)[:_PREFIX]
        run_id, stored = prefix + sent.content[:_SUFFIX], await self._stored(prefix, sent.owner)
        others = (job.run_id != run_id for job in self._queue.jobs if job.run_id.startswith(prefix))
        if any(others) or (stored and (stored.id != run_id or not self._config.covers(stored))):
            raise KeyReused("This Idempotency-Key was used for another request. Give each its own key.")
        return Attempt(run_id)

    async def _unkeyed(self, sent: Submission) -> Attempt:
        alike = self._attempts.setdefault(sent.content, deque(maxlen=_MAX_DUPLICATES))
        self._attempts.move_to_end(sent.content)
        if len(self._attempts) > _MAX_REQUESTS:
            self._attempts.popitem(last=False)
        if earlier := _repeated(sent, alike):
            alike.remove(earlier)
        run_id = earlier.run_id if earlier else await self._begun_elsewhere(sent)
        run_id = run_id or sent.content[:_PREFIX] + secrets.token_hex(_SUFFIX // 2)
        alike.append(attempt := Attempt(run_id, sent.retry_count or 0))
        return attempt

    async def _begun_elsewhere(self, sent: Submission) -> str | None:
        record = sent.retry_count and await self._stored(sent.content[:_PREFIX], sent.owner)
        if not (record and self._config.covers(record)):
            return None
        seconds = record.summary.get("seconds", _UNFINISHED_SECONDS)
        attempt = Attempt(record.id, began=record.created, ended=record.created + seconds)
        return record.id if record.running or attempt.may_be_retried(sent.timeout) else None

    async def _stored(self, prefix: str, owner: str | None) -> Record | None:
        return next(iter(await self._store.call(self._store.records, 1, prefix=prefix, owner=owner)), None)


def _repeated(sent: Submission, alike: deque[Attempt]) -> Attempt | None:
    """Several clients may send the same words, so a retry prefers a try that its client has just left."""
    if count := sent.retry_count:
        recent = (one for one in alike if one.may_be_retried(sent.timeout))
        return max(recent, key=lambda one: (one.retry_count < count, one.abandoned, one.began), default=None)
    # Some clients retry without saying so. One that calls this its first try, and names no user, is believed.
    if count is None or sent.owner:
        return next((one for one in reversed(alike) if one.abandoned), None)
    return None

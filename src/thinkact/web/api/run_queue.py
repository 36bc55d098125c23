"""The runs of a server: how many go on at once, in which order, and how they are stopped."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from thinkact.agent.supervisor import Watcher
from thinkact.core import limits
from thinkact.core.errors import Busy, ThinkactError
from thinkact.results.events import Action, Event, Observation, Started
from thinkact.results.result import Result

Work = Callable[["RunJob"], Awaitable[Result[Any]]]
Session = tuple[str | None, str]  # its owner and its name
_WAITING_PER_SLOT = 4
_MAX_TURNS_PER_SESSION = 50  # running and waiting
_SECONDS_FOR_A_CALL, _SECONDS_TO_STOP = 5, 3
_current_job: ContextVar["RunJob"] = ContextVar("job")


class Overloaded(ThinkactError):
    """Nothing was begun, so the request may be sent again."""


class RunInterrupted(ThinkactError):
    """The run was stopped, and can be resumed."""


class RunJob:
    """Holds a run in a task of its own, so that a client that leaves cannot cut a tool's call in half."""

    def __init__(self, run_id: str, work: Work, session: Session | None) -> None:
        self.run_id, self.session = run_id, session
        self.events: list[Event] = []  # from the run's start, so that a retry gets them all
        self.watcher = Watcher(self._follow, deltas=False, position=0)
        self.clients = 0
        self._changed, self._wanted = asyncio.Event(), asyncio.Event()
        self._wanted.set()
        self._in_call, self._stopping = False, False
        self._deadline: asyncio.TimerHandle | None = None
        self.task = asyncio.create_task(self._work(work))
        self.task.add_done_callback(self._ended)

    @property
    def succeeded(self) -> bool:
        task = self.task
        returned = task.done() and not task.cancelled() and not task.exception()
        return returned and task.result().stop_reason != "failed"

    @property
    def begun_id(self) -> str:
        """The id of the run that began. That of a reply is the run which asked, and not the job's own."""
        return next((event.id for event in self.events if isinstance(event, Started)), self.run_id)

    def skip_recorded_events(self) -> None:
        """Give only the run's new events, since its client has had the others."""
        self.watcher = Watcher(self._follow, deltas=self.watcher.deltas)

    async def event(self, index: int) -> Event | None:
        """Wait for the event with this index. Returns None if the run stops before it."""
        while index >= len(self.events) and not self.task.done():
            self._changed.clear()
            await self._changed.wait()
        return self.events[index] if index < len(self.events) else None

    async def result(self) -> Result[Any]:
        await asyncio.wait([self.task])
        if not self.task.cancelled():
            return self.task.result()
        if not self.events:
            raise Overloaded("The request was stopped before its run began. Try again.")
        raise RunInterrupted(f"The agent was stopped before it answered. Run {self.begun_id} can be resumed.")

    def attach(self) -> None:
        """Count a client that waits for the result. A stop that has not yet happened is called off."""
        self.clients += 1
        self._stopping = False
        self._wanted.set()
        if self._deadline:
            self._deadline.cancel()

    def detach(self, grace: float) -> None:
        """Count a client out. After the last, the run takes no new step, and stops after `grace` seconds."""
        self.clients -= 1
        if not (self.clients or self.task.done()):
            self._wanted.clear()
            self._deadline = asyncio.get_running_loop().call_later(grace, self.stop)

    def stop(self) -> None:
        """Stop now, or once the calls under way have ended, since one that is cut short is left in doubt."""
        self._stopping = True
        self._wanted.clear()
        self._set_in_call(self._in_call)

    async def before_step(self) -> None:
        self._set_in_call(False)
        await self._wanted.wait()
        self._in_call = True

    async def _work(self, work: Work) -> Result[Any]:
        _current_job.set(self)
        return await work(self)

    def _follow(self, event: Event) -> None:
        self.events.append(event)
        self._changed.set()
        if isinstance(event, Started | Action | Observation):
            self._set_in_call(isinstance(event, Action))

    def _set_in_call(self, in_call: bool) -> None:
        self._in_call = in_call
        if self._stopping and not in_call and not self.task.cancelling():
            self.task.cancel()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._changed.set()
        if not task.cancelled():
            task.exception()  # its client may have left, and the run's record has the cause


async def wait_for_client(thought: str) -> None:
    """Hold back a step's calls until a client wants them. This is the served agent's `review`."""
    await _current_job.get().before_step()


class RunQueue:
    """Limits how many runs go on at once. A session takes one place, however many of its turns wait."""

    def __init__(self, max_runs: int) -> None:
        self.jobs: set[RunJob] = set()
        self._slots, self._max_jobs = asyncio.Semaphore(max_runs), max_runs * (1 + _WAITING_PER_SLOT)
        self._session_locks: dict[Session, asyncio.Lock] = {}
        self._closed = False

    def start(self, run_id: str, work: Work, session: Session | None = None) -> RunJob:
        self.check_open()
        places = {job.session or job for job in self.jobs}
        if session not in places and len(places) >= self._max_jobs:
            raise Overloaded(
                f"The server is at its limit of {self._max_jobs} running and queued runs. Try again."
            )
        if session and sum(job.session == session for job in self.jobs) >= _MAX_TURNS_PER_SESSION:
            raise Overloaded(f"The session has {_MAX_TURNS_PER_SESSION} unanswered turns. Wait for them.")

        async def queued(job: RunJob) -> Result[Any]:
            async with self._turn(session) if session else contextlib.nullcontext(), self._slots:
                return await work(job)

        self.jobs.add(job := RunJob(run_id, queued, session))
        job.task.add_done_callback(lambda _: self._remove(job))
        return job

    def check_open(self) -> None:
        if self._closed:
            raise Overloaded("The server is stopping.")

    async def close(self) -> None:
        self._closed = True
        for job in self.jobs:
            job.stop()
        if self.jobs:
            await asyncio.wait([job.task for job in self.jobs], timeout=_SECONDS_FOR_A_CALL)
        if late := [job.task for job in self.jobs if job.task.cancel()]:
            await asyncio.wait(late, timeout=_SECONDS_TO_STOP)

    @contextlib.asynccontextmanager
    async def _turn(self, session: Session) -> AsyncIterator[None]:
        lock = self._session_locks.setdefault(session, asyncio.Lock())
        try:
            async with asyncio.timeout(limits.TURN_WAIT_SECONDS):
                await lock.acquire()
        except TimeoutError:
            raise Busy("The session is still busy with earlier turns. Wait for their answers.") from None
        try:
            yield
        finally:
            lock.release()

    def _remove(self, job: RunJob) -> None:
        self.jobs.discard(job)
        if job.session and all(other.session != job.session for other in self.jobs):
            self._session_locks.pop(job.session, None)

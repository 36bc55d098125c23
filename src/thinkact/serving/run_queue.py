"""The runs that a server has in hand: how many go on at once, and how they are stopped."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from thinkact.agent.supervisor import Watcher
from thinkact.core.errors import ThinkactError
from thinkact.results.events import Action, Event, Observation, Started
from thinkact.results.result import Result

Work = Callable[[Watcher], Awaitable[Result[Any]]]
_WAITING_FOR_EACH = 4  # of the runs that may go on at once
_SECONDS_FOR_A_CALL, _SECONDS_TO_STOP = 5, 3


class Overloaded(ThinkactError):
    """Nothing was begun, so the request may be sent again."""


class RunInterrupted(ThinkactError):
    """The run was stopped, and can be resumed."""


class RunJob:
    """It is a task of its own, so that a client that leaves cannot cut a tool's call in half."""

    def __init__(self, work: Work, slots: asyncio.Semaphore, *, resumed: bool) -> None:
        self.run_id: str | None = None
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._resumed, self._in_call, self._stopping = resumed, False, False
        self.task = asyncio.create_task(self._work(work, slots))
        self.task.add_done_callback(self._ended)

    async def next_event(self) -> Event | None:
        """None once the run has stopped."""
        if (event := await self._events.get()) is None:
            self._events.put_nowait(None)
        return event

    async def result(self) -> Result[Any]:
        await asyncio.wait([self.task])
        if not self.task.cancelled():
            return self.task.result()
        if self.run_id is None:
            raise Overloaded("The server is stopping.")
        raise RunInterrupted(f"The server is stopping. Run {self.run_id} can be resumed.")

    def stop(self) -> None:
        """Now, or once the calls under way have ended, since one that is cut short is left in doubt."""
        self._stopping = True
        if not self._in_call and not self.task.cancelling():
            self.task.cancel()

    async def _work(self, work: Work, slots: asyncio.Semaphore) -> Result[Any]:
        async with slots:
            return await work(Watcher(self._follow, deltas=False))

    def _follow(self, event: Event) -> None:
        self._events.put_nowait(event)
        if isinstance(event, Started):
            self.run_id, self._in_call = event.id, self._resumed  # a recorded action is not told again
        elif isinstance(event, Action | Observation):
            self._in_call = isinstance(event, Action)
            if self._stopping:
                self.stop()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._events.put_nowait(None)
        if not task.cancelled():
            task.exception()  # its client may have left, and the run's record has the cause


class RunQueue:
    def __init__(self, max_runs: int) -> None:
        self._slots, self._max_jobs = asyncio.Semaphore(max_runs), max_runs * (1 + _WAITING_FOR_EACH)
        self._jobs: set[RunJob] = set()
        self._closed = False

    def start(self, work: Work, *, resumed: bool = False) -> RunJob:
        if self._closed:
            raise Overloaded("The server is stopping.")
        if len(self._jobs) >= self._max_jobs:
            raise Overloaded(f"The server has {self._max_jobs} runs in hand, which is its limit. Try again.")
        job = RunJob(work, self._slots, resumed=resumed)
        self._jobs.add(job)
        job.task.add_done_callback(lambda _: self._jobs.discard(job))
        return job

    async def close(self) -> None:
        self._closed = True
        for job in self._jobs:
            job.stop()
        if self._jobs:
            await asyncio.wait([job.task for job in self._jobs], timeout=_SECONDS_FOR_A_CALL)
        if late := [job.task for job in self._jobs if job.task.cancel()]:
            await asyncio.wait(late, timeout=_SECONDS_TO_STOP)

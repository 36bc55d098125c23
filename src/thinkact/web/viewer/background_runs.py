"""Runs agents in the background, on a loop of their own, so that no tool can hold up the pages."""

import asyncio
import concurrent.futures
import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterator

from thinkact.agent.supervisor import Watcher
from thinkact.core.activity import LISTENER, Activity
from thinkact.core.errors import InputError, ThinkactError
from thinkact.results.events import Delta, Event, Started, Thinking
from thinkact.store import RunStore
from thinkact.web.viewer.responses import explain

Job = Callable[[Watcher], Awaitable[object]]
_DRAFT_SHOWN = 600
_SECONDS_TO_STOP = 5


class BackgroundRuns:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._problems: dict[str, tuple[object, str]] = {}  # by run: its state, and why it could not go on
        self._drafts: dict[str, tuple[str, str]] = {}  # by run: a scope, and the reply being written there
        self._running: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._waiting: dict[asyncio.Task[None], Activity] = {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self, job: Job) -> str:
        """Wait until the run has begun, and return its id. What goes wrong before then is raised here."""
        started: concurrent.futures.Future[str] = concurrent.futures.Future()
        asyncio.run_coroutine_threadsafe(self._run(job, started), self._loop)
        return started.result()

    def start_task(self, function: Callable[[], Awaitable[None]]) -> None:
        """Start background work that is not a run, such as indexing."""

        async def work() -> None:
            with self._tracked():
                await function()

        asyncio.run_coroutine_threadsafe(work(), self._loop)

    def activities(self, run_id: str | None = None) -> list[Activity]:
        """List what this run and the jobs that are not yet runs wait for. With no id, list all waits."""
        others = {task for id, task in self._running.copy().items() if run_id not in (None, id)}
        return list(
            {now.text: now for task, now in self._waiting.copy().items() if task not in others}.values()
        )

    def problem(self, run_id: str) -> str | None:
        """Return why the run could not go on here, unless it has since gone on in any process."""
        state, text = self._problems.get(run_id, (None, None))
        return text if text and state == self._state(run_id) else None

    def note_problem(self, run_id: str, text: str) -> None:
        with contextlib.suppress(ThinkactError):  # the store itself may be the problem
            self._problems[run_id] = self._state(run_id), text

    def _state(self, run_id: str) -> object:
        record = self._store.record(run_id)
        return self._store.count_entries(run_id), record.status, record.summary

    def is_running(self, run_id: str) -> bool:
        return run_id in self._running

    def draft(self, run_id: str) -> str:
        return self._drafts.get(run_id, ("", ""))[1]

    def stop(self, run_id: str) -> None:
        """Stop a run, leaving it paused so that it can be resumed."""
        if not (task := self._running.get(run_id)):
            raise InputError(f"This viewer is not running {run_id}. If a terminal is, press Ctrl-C there.")
        self._cancel(lambda: {task})

    def stop_all(self) -> None:
        self._cancel(lambda: set(self._tasks))

    def _cancel(self, choose: Callable[[], set[asyncio.Task[None]]]) -> None:
        async def cancel() -> None:
            if tasks := choose():
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

        with contextlib.suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(cancel(), self._loop).result(_SECONDS_TO_STOP)

    @contextlib.contextmanager
    def _tracked(self) -> Iterator[None]:
        task = asyncio.current_task()
        assert task

        def listen(now: Activity | None) -> None:
            if now and task in self._tasks:
                self._waiting[task] = now
            else:
                self._waiting.pop(task, None)

        self._tasks.add(task)
        LISTENER.set(listen)
        try:
            yield
        finally:
            self._tasks.discard(task)
            listen(None)

    async def _run(self, job: Job, started: concurrent.futures.Future[str]) -> None:
        task, run_id = asyncio.current_task(), ""
        assert task

        def follow(event: Event) -> None:
            nonlocal run_id
            self._waiting.pop(task, None)
            if isinstance(event, Started):
                run_id = event.id
                self._running[run_id] = task
                self._problems.pop(run_id, None)
                started.set_result(run_id)
            elif isinstance(event, Delta | Thinking):
                # Samples are written side by side; the first to speak is shown.
                scope, text = self._drafts.get(run_id, (event.scope, ""))
                if scope == event.scope:
                    self._drafts[run_id] = scope, (text + event.text)[-_DRAFT_SHOWN:]
            else:
                self._drafts.pop(run_id, None)

        problem = "The run has already ended."
        try:
            with self._tracked():
                await job(Watcher(follow))
        except asyncio.CancelledError:
            problem = "The viewer is closing."
        except BaseException as error:  # even a tool's SystemExit must not stop the other runs' loop
            problem = explain(error)
            if run_id:
                await self._store.call(self.note_problem, run_id, problem)
            elif isinstance(error, ThinkactError):
                started.set_exception(error)
        finally:
            if self._running.get(run_id) is task:
                del self._running[run_id]
                self._drafts.pop(run_id, None)
            if not started.done():
                started.set_exception(ThinkactError(problem))

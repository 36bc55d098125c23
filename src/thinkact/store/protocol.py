"""All that thinkact asks of a store. One that cannot be read or written raises `StoreError`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from enum import Enum
from typing import ParamSpec, Protocol, TypeVar

from thinkact.core.entry import Entry
from thinkact.core.record import Record, Summary
from thinkact.store.evaluations import Conditions, Evaluation, Score

T = TypeVar("T")
P = ParamSpec("P")


class Anyone(Enum):
    ANYONE = "anyone"


ANYONE = Anyone.ANYONE  # the operator's view
Whose = str | None | Anyone  # one owner's runs, those with no owner, or all


class EvaluationStore(Protocol):
    def open(self, group: Sequence[Conditions], *, fresh: bool = False) -> list[Evaluation]:
        """Return an evaluation for each of these: the same ones as last time, if any is unfinished."""

    def all(self) -> list[Evaluation]:
        """List the evaluations, newest first."""

    def get(self, id: str) -> Evaluation: ...

    def lock(self, ids: Sequence[str], command: str = "") -> AbstractContextManager[None]:
        """Mark the evaluations as running, until the block or the process ends."""

    def save_score(self, id: str, score: Score) -> None:
        """Store a score, in place of any earlier one for that case."""

    def scores(self, id: str) -> Iterator[Score]: ...

    def group(self, id: str) -> list[str]:
        """Return the evaluations that were opened together with this one, in order."""

    def score_of(self, id: str, run: str) -> Score | None: ...

    def attempted(self, id: str) -> dict[int, bool]:
        """Tell, for each position that has been tried, whether it finished."""


class JournalWriter(Protocol):
    """Stores a live run's entries in order, and never holds up its event loop."""

    def add(self, entry: Entry) -> None:
        """Queue an entry. It is written when the run next waits, together with those around it."""

    async def flush(self, *, durable: bool = False) -> None:
        """Write the queue so that it survives a kill, or if `durable` a power cut.

        Raises `Busy` without the lock.
        """


class RunStore(Protocol):
    """It is used from several threads at once. Async code goes through `call`, `entered` and `writer`."""

    async def call(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Do something short that uses the store, off the event loop. A cancellation waits for its end."""

    def entered(self, block: AbstractContextManager[T]) -> AbstractAsyncContextManager[T]:
        """Adapt `lock_run` or `lock_session` for `async with`."""

    def writer(self, run_id: str, on_stored: Callable[[Entry], None]) -> JournalWriter:
        """Return the writer for a run whose lock this process holds."""

    @property
    def evaluations(self) -> EvaluationStore: ...

    def transaction(self) -> AbstractContextManager[None]:
        """Make all the writes in the block happen, or none."""

    def create(self, record: Record, entries: Iterable[Entry] = (), files: Iterable[bytes] = ()) -> None:
        """Store a new run with its `files`. A fork or a follow-up also shares those of the run before it."""

    def attach(self, run_id: str, data: bytes) -> str:
        """Keep these bytes, once, until the last run that uses them is deleted. Gives their SHA-256."""

    def attachment(self, digest: str) -> bytes | None: ...

    def attachments(self, run_id: str) -> list[str]:
        """Return the digests of those that the run uses."""

    def lock_session(self, owner: str | None, session: str) -> AbstractContextManager[None]:
        """Hold the session's lock until the block or the process ends. Raises `Busy` if another has it."""

    def lock_run(self, run_id: str) -> AbstractContextManager[None]:
        """Hold the run's write lock until the block or the process ends. Raises `Busy` if another has it."""

    def append(self, run_id: str, entry: Entry) -> None:
        """Store an entry, so that it survives a kill."""

    def amend(self, run_id: str, entry: Entry) -> None:
        """Replace the request and result of the entry with this key."""

    def summarise(self, run_id: str, summary: Summary) -> None: ...

    def mark(self, run_id: str, *, good: bool) -> None: ...

    def delete(self, run_ids: Iterable[str]) -> bool:
        """Delete runs, and their text in their follow-ups.

        Returns False if a reader still holds a copy on disk.
        """

    def exists(self, run_id: str) -> bool: ...

    def record(self, run_id: str, *, owner: Whose = ANYONE, session: str | None = None) -> Record:
        """Return the run with this id, or the only one whose id starts so. `last` is the newest.

        The runs of other owners and sessions are as if they did not exist.
        """

    def records(
        self,
        limit: int = 50,
        *,
        search: str = "",
        stop_reason: str | None = None,
        parent: str | None = None,
        after: str | None = None,
        good: bool | None = None,
        before: str | None = None,
        prefix: str = "",
        owner: Whose = ANYONE,
        session: str | None = None,
        verdict: str | None = None,
        last_turns: bool = False,
        forked: bool = False,
    ) -> list[Record]:
        """List runs, newest first. `before` is the last id on the page before, and a limit of -1 gives all.

        With a `prefix`, only the runs whose id starts with it are given. A `verdict` is `not_found`,
        `withheld`, or empty for neither. `last_turns` gives only the latest match of each conversation.
        """

    def turns(self, run_id: str) -> list[str]:
        """Return the ids of the run's whole conversation, in order. Where it branches, the newest goes on."""

    def entries(self, run_id: str, start: int = 0) -> list[Entry]:
        """Return a run's entries in the order in which they were written, without the first `start`."""

    def count_entries(self, run_id: str) -> int: ...

    def good_runs(self, evaluation: str) -> set[str]:
        """Return the ids of the evaluation's runs that are marked as good."""

    def runs_with(self, kind: str) -> list[str]:
        """Return the ids of the runs that have an entry of this kind."""

    def older_than(self, moment: float) -> list[str]:
        """Return the ids of the runs that began before then, and are not running or followed up by one that
        is.
        """

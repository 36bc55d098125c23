"""The calls that may have taken effect, in one run and in the turns of its conversation before it."""

from thinkact.core.entry import Entry
from thinkact.core.journal import Journal
from thinkact.core.kinds import INTENT, LATE, REPEAT, TOOL, CallStart, ToolResult, WrittenCall
from thinkact.core.record import Record
from thinkact.core.run import call_start
from thinkact.core.scope import Scope
from thinkact.results.result import call_at
from thinkact.store import RunStore


class Doubts:
    """A doubt lasts until the model has been given a result for that call, be it a late or a new one."""

    def __init__(self, store: RunStore, record: Record, journal: Journal) -> None:
        self._store, self._run_id, self._journal = store, record.id, journal
        self._journals = {record.id: journal}
        self.open: list[tuple[CallStart, WrittenCall]] = []
        for start in record.settings.doubts:
            if call := call_at(self._journal_of(start["run"]), Scope.of(start["late"])):
                self.open.append((start, call))
        for entry in journal:
            self.follow(entry)
        # Read now, so that a call need not wait for the store to learn its key.
        for start in [*(doubt[0] for doubt in self.open), *(one.result for one in REPEAT.among(journal))]:
            self.first_start(start)

    def follow(self, entry: Entry) -> None:
        if TOOL.matches(entry):
            if repeat := self._journal.first(REPEAT, entry.scope):
                self.open = [doubt for doubt in self.open if doubt[0] != repeat.result]
            if start := entry.result.get("in_doubt"):
                self.open.append((start, entry.request))

    def late_result(self, start: CallStart) -> ToolResult | None:
        """Read a call's late result from the store, since another process may have just written it."""
        late = Journal(self._store.entries(start["run"])).get(LATE, start["late"])
        return late.result if late else None

    def first_start(self, start: CallStart) -> CallStart:
        seen = [start]  # imported runs may name each other
        while True:
            repeat = self._journal_of(seen[-1]["run"]).first(REPEAT, Scope.of(seen[-1]["late"]))
            if not repeat or repeat.result in seen:
                return seen[-1]
            seen.append(repeat.result)

    def left_open(self) -> tuple[CallStart, ...]:
        """Return the doubts that a follow-up takes on, with the calls in which this run was stopped."""
        stopped = {
            intent.scope: call_start(self._run_id, intent.key)
            for intent in INTENT.among(self._journal)
            if not self._journal.first(TOOL, intent.scope)
        }
        return (*(start for start, _ in self.open), *stopped.values())

    def _journal_of(self, run_id: str) -> Journal:
        if run_id not in self._journals:
            self._journals[run_id] = Journal(self._store.entries(run_id))
        return self._journals[run_id]

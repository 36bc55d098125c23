"""The pages that show runs."""

import hashlib
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thinkact.core.errors import InputError
from thinkact.core.record import Record
from thinkact.html.filters import STATUSES
from thinkact.html.page import raw_by_step
from thinkact.html.timeline import Timeline
from thinkact.results.exchanges import exchanges
from thinkact.results.result import read_result
from thinkact.store import RunStore
from thinkact.strategies.registry import NAMES
from thinkact.web.viewer.agents import Agents
from thinkact.web.viewer.background_runs import BackgroundRuns
from thinkact.web.viewer.documents import is_from_a_document
from thinkact.web.viewer.responses import render, unchanged
from thinkact.web.viewer.scores import score_label_of

PAGE_SIZE = 50
_OUTCOMES = {
    **{name: label for name, label in STATUSES.items() if name not in ("running", "interrupted")},
    "unfinished": "Running or interrupted",
}
_MOST_SHOWN = 20


def find_run(store: RunStore, request: Request) -> Record:
    try:
        return store.record(request.path_params["id"])
    except InputError as error:
        raise HTTPException(404, str(error)) from error


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class RunPages:
    store: RunStore
    agents: Agents
    runner: BackgroundRuns

    def listing(self, request: Request) -> Response:
        asked = {name: request.query_params.get(name, "").strip() for name in ("search", "outcome", "good")}
        if asked["outcome"] not in ("", *_OUTCOMES):
            raise InputError(f'There is no outcome "{asked["outcome"]}". Use one of: {", ".join(_OUTCOMES)}.')
        before = request.query_params.get("before") or None
        records = self.store.records(
            PAGE_SIZE + 1,
            search=asked["search"],
            stop_reason={"": None, "unfinished": ""}.get(asked["outcome"], asked["outcome"]),
            good=bool(asked["good"]) or None,
            before=before,
        )
        activities, documents = self.runner.activities(), self.agents.documents
        states = [(record.id, record.status, record.good) for record in records]
        version = fingerprint(states, activities, documents.left_out, documents.problem)
        return unchanged(request, version) or render(
            request,
            "runs.html",
            version=version,
            records=records[:PAGE_SIZE],
            more=len(records) > PAGE_SIZE,
            before=before,
            asked=asked,
            outcomes=_OUTCOMES,
            strategies=NAMES,
            agents=self.agents,
            activities=activities,
        )

    def run(self, request: Request) -> Response:
        record = find_run(self.store, request)
        forks = self.store.records(PAGE_SIZE, parent=record.id)
        problem = self.runner.problems.get(record.id)
        activities, later = self.runner.activities(record.id), self.store.records(PAGE_SIZE, after=record.id)
        related = [(each.id, each.status) for each in (*forks, *later)]
        version = fingerprint(self._progress(record), problem, related, activities)
        if response := unchanged(request, version):
            return response
        entries = self.store.entries(record.id)
        timeline, docs = Timeline(read_result(record, entries), entries), self.agents.docs_for(record)
        return render(
            request,
            "run.html",
            version=version,
            record=record,
            timeline=timeline,
            openable=[cited for cited, _ in timeline.sources if docs and is_from_a_document(entries, cited)],
            earlier=earlier_turns(self.store, record),
            later=later,
            can_follow_up=self.agents.can_follow_up(record),
            activities=activities,
            forks=forks,
            parent=self._parent(record),
            problem=problem,
            case=score_label_of(self.store, record),
            blocker=self.agents.blocker(record),
            resumable=not record.running and not record.finished,
            running_here=self.runner.is_running(record.id),
            models=list(dict.fromkeys([self.agents.model_for(record), self.agents.model])),
        )

    def prompt(self, request: Request) -> Response:
        """Show one step's whole prompts, which are too large to send with every step."""
        entries = self.store.entries(find_run(self.store, request).id)
        scope = request.query_params.get("scope", "")
        sent = [exchange for exchange in exchanges(entries) if exchange["scope"] == scope]
        outputs = [item for item in raw_by_step(entries).get(scope, ()) if "output" in item]
        return render(request, "prompt.html", items=[*sent, *outputs])

    def draft(self, request: Request) -> Response:
        text = self.runner.draft(request.path_params["id"])
        return JSONResponse({"text": text.encode(errors="replace").decode()})

    def comparison(self, request: Request) -> Response:
        child = find_run(self.store, request)
        if not (parent := self._parent(child)):
            raise HTTPException(404, f"Run {child.id} is not a fork of any run in this store.")
        version = fingerprint(self._progress(parent), self._progress(child))
        if response := unchanged(request, version):
            return response
        before, after = self._timeline(parent, "parent-"), self._timeline(child, "fork-")
        pairs = list(zip_longest(before.steps, after.steps))
        # A step that was copied keeps its time as well, so one that was taken again never counts as shared.
        same = (bool(old and new and old.step == new.step) for old, new in pairs)
        shared = next((place for place, alike in enumerate(same) if not alike), len(pairs))
        sides = [("Parent", parent, before), ("Fork", child, after)]
        return render(
            request, "comparison.html", version=version, sides=sides, shared=shared, pairs=pairs[shared:]
        )

    def _progress(self, record: Record) -> object:
        """It changes whenever the run does, and costs little. A journal only grows."""
        entries = self.store.count_entries(record.id)
        return (
            record.id,
            entries,
            record.status,
            record.summary,
            record.good,
            self.runner.is_running(record.id),
        )

    def _timeline(self, record: Record, prefix: str) -> Timeline:
        entries = self.store.entries(record.id)
        return Timeline(read_result(record, entries), entries, prefix)

    def _parent(self, record: Record) -> Record | None:
        return (
            self.store.record(record.parent) if record.parent and self.store.exists(record.parent) else None
        )


class EarlierTurns(NamedTuple):
    turns: list[Record]  # the oldest first
    more: int  # turns before those, or in no run of this store


def earlier_turns(store: RunStore, record: Record) -> EarlierTurns:
    turns: list[Record] = []
    wanted, after = len(record.settings.history), record.settings.after
    while after and len(turns) < min(wanted, _MOST_SHOWN) and store.exists(after):
        turns.append(store.record(after))
        after = turns[-1].settings.after
    return EarlierTurns(turns[::-1], wanted - len(turns))

"""The pages that show runs."""

import hashlib
from dataclasses import dataclass
from itertools import zip_longest

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thinkact.agent.conversation import Conversation
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.record import Record
from thinkact.html.filters import STATUSES, VERDICTS
from thinkact.html.page import raw_by_step
from thinkact.html.timeline import Timeline
from thinkact.results.exchanges import exchanges
from thinkact.results.result import read_result
from thinkact.store import RunStore
from thinkact.strategies.registry import NAMES
from thinkact.web.viewer.agents import Agents
from thinkact.web.viewer.background_runs import BackgroundRuns
from thinkact.web.viewer.documents import ViewerDocuments
from thinkact.web.viewer.quotes import from_documents
from thinkact.web.viewer.responses import render, unchanged
from thinkact.web.viewer.scores import score_label_of

PAGE_SIZE = 50
_OUTCOMES = {
    **{name: label for name, label in STATUSES.items() if name not in ("running", "interrupted")},
    "unfinished": "Running or interrupted",
}
_OUTCOME_FILTERS: dict[str, Json] = {
    "": {},
    "unfinished": {"stop_reason": ""},
    "answered": {"stop_reason": "answered", "verdict": ""},
    **{name: {"stop_reason": "answered", "verdict": name} for name in VERDICTS},
}
_TURNS_AROUND = 25  # on each side of the one that is open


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
            good=bool(asked["good"]) or None,
            before=before,
            last_turns=True,
            **_OUTCOME_FILTERS.get(asked["outcome"], {"stop_reason": asked["outcome"]}),
        )
        activities, documents = self.runner.activities(), self._documents()
        states = [(record.id, record.status, record.good) for record in records]
        version = fingerprint(states, activities, documents.left_out, documents.problem)
        return unchanged(request, version) or render(
            request,
            "runs.html",
            version=version,
            rows=[(record, _questions(record)) for record in records[:PAGE_SIZE]],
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
        problem, activities = self.runner.problem(record.id), self.runner.activities(record.id)
        ids = self.store.turns(record.id)
        place, last = ids.index(record.id), self.store.record(ids[-1])
        branches = [one for one in self.store.records(PAGE_SIZE, after=record.id) if one.id not in ids]
        related = [(each.id, each.status) for each in (*forks, *branches)]
        next_turn, documents = self.agents.next_turn(last), self._documents()
        state = self._progress(record), self._progress(last), next_turn.blocker, documents.left_out
        version = fingerprint(state, problem, ids, related, activities)
        if response := unchanged(request, version):
            return response
        entries = self.store.entries(record.id)
        result, first = read_result(record, entries), max(0, place - _TURNS_AROUND)
        timeline, docs = Timeline(result, entries), self.agents.docs_for(record)
        earlier, later = ids[first:place], ids[place + 1 : place + 1 + _TURNS_AROUND]
        return render(
            request,
            "run.html",
            version=version,
            record=record,
            timeline=timeline,
            openable=[
                one for one, _ in timeline.sources if docs and from_documents(record, result, entries, one)
            ],
            left_out=documents.left_out_of(docs),
            earlier=self._turns(earlier),
            later=self._turns(later),
            before=ids[:first],
            after=ids[place + 1 + len(later) :],
            unstored=max(0, len(_questions(record)) - 1 - place),
            branches=branches,
            next_turn=next_turn,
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

    def _documents(self) -> ViewerDocuments:
        """They are watched only while a page is open."""
        if (documents := self.agents.documents).is_due:
            self.runner.start_task(documents.index)
        return documents

    def _turns(self, ids: list[str]) -> list[tuple[Record, Timeline]]:
        return [(record, self._timeline(record, "")) for record in map(self.store.record, ids)]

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


def _questions(record: Record) -> list[str]:
    """Those of the conversation up to this run."""
    earlier = Conversation(history=record.settings.history).with_system_message("").history
    return [*(turn.question for turn in earlier), record.question]

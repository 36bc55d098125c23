"""What the forms do. Each answers with the next page. No field names a file, a model or an address."""

import json
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thinkact.agent.decisions import Decision
from thinkact.core.errors import Busy, InputError, ThinkactError, UnfitArguments
from thinkact.core.journal import Journal
from thinkact.core.kinds import QUESTION
from thinkact.core.model import Json
from thinkact.core.record import Record
from thinkact.core.steps import Pending
from thinkact.core.threads import in_thread
from thinkact.evaluation.scores import current_scores
from thinkact.html.filters import count
from thinkact.results.result import waiting_calls
from thinkact.store import RunStore
from thinkact.web.viewer.agents import Agents
from thinkact.web.viewer.background_runs import BackgroundRuns
from thinkact.web.viewer.evaluations import find_evaluation
from thinkact.web.viewer.responses import run_url
from thinkact.web.viewer.runs import find_run
from thinkact.web.viewer.scores import group_named

Form = dict[str, str]
_LARGEST_FORM = 8_000_000
_TOO_LATE = "Your decision was not used, because another tab or program had already gone on with the run."


class Stay(NamedTuple):
    """The browser keeps its page, and shows this under the form."""

    notice: str


def form_endpoint(action: Callable[[Request, Form], str | Stay]) -> Callable[[Request], Awaitable[Response]]:
    """Make an endpoint of an action that returns the id of the run to show next."""

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_FORM:
                raise HTTPException(
                    413, "That is too much text. Put it in a file, and search it with --docs."
                )
        fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        form = {name: value.replace("\r\n", "\n").strip() for name, value in fields}
        done = await in_thread(action, request, form)
        return JSONResponse(
            done._asdict() if isinstance(done, Stay) else {"location": run_url(request, done)}
        )

    return endpoint


@dataclass(frozen=True)
class Actions:
    store: RunStore
    agents: Agents
    runner: BackgroundRuns
    _locks: dict[str, threading.Lock] = field(default_factory=dict)  # by run, for tabs that act at once

    def ask(self, request: Request, form: Form) -> str:
        if not form.get("question"):
            raise InputError("The question is empty.")
        return self.runner.start(partial(self.agents.ask, form["question"], form.get("strategy") or None))

    def follow(self, request: Request, form: Form) -> str:
        """Continue the conversation from its end, whichever turn the page shows."""
        shown = find_run(self.store, request).id
        with self._lock(self.store.turns(shown)[0]):
            last = self.store.record(self.store.turns(shown)[-1])
            return self.runner.start(partial(self.agents.follow_up, last, form.get("question", "")))

    def fork(self, request: Request, form: Form) -> str:
        record, step = find_run(self.store, request), form.get("step", "")
        if not (step.isdecimal() and len(step) < 10):
            raise InputError("The step must be a number, counted from 1.")
        if form.get("model", "") not in ("", "run", "viewer"):
            raise InputError("A fork uses the run's model or the viewer's. Start the viewer with --model.")
        thought, own_model = form.get("thought", ""), form.get("model") == "viewer"
        return self.runner.start(partial(self.agents.fork, record, int(step), thought, own_model))

    def resume(self, request: Request, form: Form) -> str:
        return self.runner.start(partial(self.agents.resume, find_run(self.store, request)))

    def stop(self, request: Request, form: Form) -> str:
        record = find_run(self.store, request)
        self.runner.stop(record.id)
        return record.id

    def mark(self, request: Request, form: Form) -> Stay:
        return self._mark([find_run(self.store, request).id], form)

    def mark_cases(self, request: Request, form: Form) -> Stay:
        """Mark a whole group of an evaluation's cases, on however many pages they lie."""
        scores = current_scores(self.store, find_evaluation(self.store, request))
        chosen = filter(group_named(form.get("cases", "")).holds, scores)
        return self._mark([score.run for score in chosen if self.store.exists(score.run)], form)

    def _mark(self, ids: list[str], form: Form) -> Stay:
        from thinkact.training.marks import mark

        left_out = mark(self.store, *ids, good=form.get("good") == "yes").left_out if ids else {}
        lines = []
        for reason, some in left_out.items():
            runs = count(len(some), "run") if ids[1:] else "this run"
            lines.append(f"Marked, but export and train will leave out {runs}: {reason}.")
        if any(reason.startswith("its question") for reason in left_out):
            lines.append("To get runs to learn from, evaluate with --split train.")
        return Stay("\n".join(lines))

    def decide(self, request: Request, form: Form) -> str:
        """Resume the run with the decision. If the viewer cannot run it, only record the decision."""
        with self._lock(run_id := find_run(self.store, request).id):
            self._decide(self.store.record(run_id), form)
        return run_id

    def _lock(self, run_id: str) -> threading.Lock:
        return self._locks.setdefault(run_id, threading.Lock())

    def _decide(self, record: Record, form: Form) -> None:
        journal, key = Journal(self.store.entries(record.id)), form.get("call", "")
        if record.running or key in journal:
            raise Busy(_TOO_LATE)
        call = next((call for call in waiting_calls(journal, settled_too=True) if call.key == key), None)
        if call is None:
            raise InputError("That call no longer waits for a decision.")
        if call.reason == QUESTION.name and form.get("decision") != "deny":
            if not form.get("reply"):
                raise InputError("The reply is empty.")
            self.runner.start(partial(self.agents.resume, record, reply=form["reply"], key=call.key))
            return
        if form.get("decision") not in ("allow", "deny"):
            raise InputError("The decision must be allow or deny.")
        allow = form["decision"] == "allow"
        args = _changed_arguments(call, form.get("args")) if allow else None
        decision = Decision(allow, args, "" if allow else form.get("reason", ""))
        if self.agents.blocker(record):
            self.agents.decide(record, call.key, decision)
            return
        try:
            self.runner.start(partial(self.agents.resume, record, decision=decision, key=call.key))
        except (UnfitArguments, Busy):
            raise
        except ThinkactError as error:  # such as tools or a key that only the run's own program has
            self.agents.decide(record, call.key, decision)
            self.runner.note_problem(record.id, f"Your decision is recorded. {error}")


def _changed_arguments(call: Pending, text: str | None) -> Json | None:
    try:
        args = call.args if text is None else {**json.loads(text)}
    except (ValueError, TypeError, RecursionError):
        raise InputError('The arguments must be a JSON object, such as {"to": "sales"}.') from None
    return None if json.dumps(args) == json.dumps(call.args) else args

"""Routes to list the calls that wait, to decide them, and to go on with a run. They need the admin key."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from thinkact.agent.decisions import Decision
from thinkact.core.journal import Journal
from thinkact.core.model import Json
from thinkact.core.record import Record
from thinkact.core.threads import in_thread
from thinkact.results.result import read_result, waiting_calls
from thinkact.web.api.config import ServerConfig
from thinkact.web.api.json_bodies import json_response, parse_body

_PAGE = 200  # runs


class _DecisionBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")  # a misspelt `key` would decide every call

    allow: bool
    key: str | None = None
    args: Json | None = None
    reason: str = ""


class _ResumeBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    reply: str | None = None
    key: str | None = None


@dataclass(frozen=True)
class RunRoutes:
    config: ServerConfig

    async def waiting(self, request: Request) -> Response:
        query = request.query_params
        return json_response(await in_thread(self._waiting, query.get("owner"), query.get("before")))

    async def run(self, request: Request) -> Response:
        record: Record = await in_thread(self._record, request.path_params["id"])
        result = read_result(record, await in_thread(self.config.agent.store.entries, record.id))
        return json_response(result.to_json() | {"running": record.running})

    async def decide(self, request: Request) -> Response:
        given = await parse_body(request, _DecisionBody)
        return await self._resume(
            request, decision=Decision(given.allow, given.args, given.reason), key=given.key
        )

    async def resume(self, request: Request) -> Response:
        return await self._resume(request, **dict(await parse_body(request, _ResumeBody)))

    async def _resume(self, request: Request, **answer: Any) -> Response:
        """The run goes on even if the client does not wait for it."""
        record: Record = await in_thread(self._record, request.path_params["id"])
        job = self.config.queue.start(
            record.id,
            lambda job: self.config.agent.aresume(
                record.id, **answer, owner=record.owner, _watcher=job.watcher
            ),
        )
        job.attach()  # for good, so that a chat client's retry that joins and leaves does not stop it
        return json_response((await job.result()).to_json())

    def _record(self, run_id: str) -> Record:
        """By its whole id, so that nobody finds a run by guessing, or decides whichever is `last`."""
        store = self.config.agent.store
        if not (store.exists(run_id) and self.config.covers(record := store.record(run_id))):
            raise HTTPException(404, "This server has no such run.")
        return record

    def _waiting(self, owner: str | None, before: str | None) -> Json:
        store, calls, runs = self.config.agent.store, list[Json](), 0
        whose: Json = {} if owner is None else {"owner": owner}
        before = before and self._record(before).id
        while records := store.records(_PAGE, stop_reason="paused", before=before, **whose):
            for record in filter(self.config.covers, records):
                about = {"run": record.id, "owner": record.owner, "question": record.question}
                pending = waiting_calls(Journal(store.entries(record.id)))
                calls += [about | asdict(call) for call in pending]
                if (runs := runs + bool(pending)) == _PAGE:
                    return {"object": "list", "data": calls, "has_more": True}
            before = records[-1].id
        return {"object": "list", "data": calls, "has_more": False}

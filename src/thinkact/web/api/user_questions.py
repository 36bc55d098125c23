"""A run's question to its user is the assistant's message, and the user's next message is the reply."""

import contextlib
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

from thinkact.agent.conversation import one_turn
from thinkact.core.record import Record
from thinkact.core.steps import Step
from thinkact.results.result import Result, read_result
from thinkact.web.api.chat_request import Chat
from thinkact.web.api.config import ServerConfig
from thinkact.web.api.json_bodies import digest
from thinkact.web.api.replies import reply_text
from thinkact.web.api.run_queue import RunJob

_SEARCHED = 500  # of a user's latest runs
_REMEMBERED = 20_000  # replies


class _Asker(NamedTuple):
    run: str
    key: str | None  # of its question; None if it has had this reply already


class UserQuestions:
    """Finds the run that asked in the store, so that its question outlives this process."""

    def __init__(self, config: ServerConfig) -> None:
        self._config, self._store = config, config.agent.store
        self._askers: OrderedDict[str, _Asker] = OrderedDict()  # by job, so that a retry is no second reply

    async def replied(
        self, job: RunJob, chat: Chat, session: str | None, *, may_be_retry: bool = False
    ) -> Result[Any] | None:
        """Go on with the run whose question this message answers. Returns None if it answers none."""
        if not self._config.asks_user or chat.last.files:
            return None
        asker = self._askers.get(job.run_id) or await self._store.call(
            self._find, job.run_id, chat, session, may_be_retry
        )
        if not asker:
            return None
        self._askers[job.run_id] = asker
        if len(self._askers) > _REMEMBERED:
            self._askers.popitem(last=False)
        job.skip_recorded_events()
        async with one_turn(self._store, chat.owner, session) if session else contextlib.nullcontext():
            now = await self._store.call(lambda: self._read(self._store.record(asker.run)))
            reply = chat.last.question if any(call.key == asker.key for call in now.pending) else None
            return await self._config.agent.aresume(
                asker.run, reply=reply, key=asker.key, owner=chat.owner, _watcher=job.watcher
            )

    def _find(self, job_id: str, chat: Chat, session: str | None, may_be_retry: bool) -> _Asker | None:
        if self._store.exists(job_id) or not (session or chat.earlier):  # it began a run of its own
            return None
        said = [turn.question for turn in chat.earlier]
        if session:
            records = self._store.records(1, owner=chat.owner, session=session)
        else:
            records = self._store.records(_SEARCHED, owner=chat.owner, stop_reason="paused")
            records += self._store.records(_SEARCHED, owner=chat.owner) if may_be_retry else []
            records = [one for one in records if one.question in said and not one.session]
        found: list[tuple[_Asker, str]] = []
        for record in filter(self._config.covers, records):
            if record.settings.output != chat.output or record.parent or record.evaluation:
                continue
            result = self._read(record)
            key = next((call.key for call in result.pending if call.reason == "question"), None)
            words = _users_words(record, result)
            if key and (session or (_is_chat(words, said) and reply_text(result) == chat.earlier[-1].reply)):
                found.append((_Asker(record.id, key), _seen(record, result)))
            elif may_be_retry and not session and _is_chat(words, [*said, chat.last.question]):
                found.insert(0, (_Asker(record.id, None), _seen(record, result)))
        # If strangers had the same chat and saw different things, none is used.
        return found[0][0] if found and (chat.owner or len({seen for _, seen in found}) == 1) else None

    def _read(self, record: Record) -> Result[Any]:
        return read_result(record, self._store.entries(record.id))


def _users_words(record: Record, result: Result[Any]) -> list[str]:
    turns: list[tuple[str, Sequence[Step]]] = [(one.question, one.steps) for one in record.settings.history]
    words = []
    for question, steps in [*turns, (record.question, result.steps)]:
        asks = (call for step in steps for call in step.calls if call.tool == "ask_user" and not call.error)
        words += [question, *(call.observation for call in asks if call.observation)]
    return words


def _is_chat(words: list[str], said: list[str]) -> bool:
    """The run's first turn may be a system message, which clients rewrite between turns."""
    return said in (words, words[1:])


def _seen(record: Record, result: Result[Any]) -> str:
    calls = [(call.tool, call.args, call.observation) for step in result.steps for call in step.calls]
    files = [file.digest for file in record.settings.files]
    return digest(calls, files, [turn.to_json() for turn in record.settings.history])

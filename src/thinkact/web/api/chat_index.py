"""Finds the run behind a chat's history. A client sends back what was said, but a run has observations."""

import hashlib
import re
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass

from thinkact.results.events import Action, Event, Observation
from thinkact.web.api.chat_request import Chat, ChatTurn
from thinkact.web.api.json_bodies import digest

_MAX_RUNS = 100_000
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?")


@dataclass(frozen=True)
class Fingerprint:
    """Holds a request's hashes. The system message is apart, since clients rewrite it between turns."""

    named: bool  # it gives a user
    system: str
    history: str
    unanswered: str  # the history of the next request, if this one gets no reply

    @classmethod
    def of(cls, chat: Chat) -> "Fingerprint":
        history = digest(chat.owner)
        for turn in chat.earlier:
            history = _with_reply(_with_question(history, turn), turn.reply)
        system = digest(_TIME_OF_DAY.sub("", chat.system))
        return cls(chat.owner is not None, system, history, _with_question(history, chat.last))


@dataclass(frozen=True)
class IndexedRun:
    id: str
    system: str
    observed: str  # a hash of the calls and observations of its whole conversation


class ChatIndex:
    def __init__(self) -> None:
        self._runs: OrderedDict[str, list[IndexedRun]] = OrderedDict()
        self._count = 0

    def find(self, request: Fingerprint) -> IndexedRun | None:
        """Find a chat's last run. If strangers had the same chat and saw different things, none is used."""
        runs = self._runs.get(request.history, [])
        runs = [run for run in runs if run.system == request.system] or runs
        return runs[-1] if runs and (request.named or len({run.observed for run in runs}) == 1) else None

    def add(
        self, request: Fingerprint, reply: str, run_id: str, after: IndexedRun | None, events: Iterable[Event]
    ) -> None:
        seen = [repr(event) for event in events if isinstance(event, Action | Observation)]
        key = _with_reply(request.unanswered, reply)
        self._runs.setdefault(key, []).append(
            IndexedRun(run_id, request.system, digest(after and after.observed, seen))
        )
        self._runs.move_to_end(key)
        self._count += 1
        while self._count > _MAX_RUNS:
            self._count -= len(self._runs.popitem(last=False)[1])


def _with_question(history: str, turn: ChatTurn) -> str:
    return digest(history, turn.question, [hashlib.sha256(data).hexdigest() for _, data in turn.files])


def _with_reply(unanswered: str, reply: str) -> str:
    return digest(unanswered, reply.strip()) if reply else unanswered

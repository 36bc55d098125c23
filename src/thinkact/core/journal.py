"""The entries of one run by key, and how a recorded request is compared with today's."""

import difflib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from thinkact.core.entry import Entry, Kind, Payload, Q, R
from thinkact.core.errors import Diverged
from thinkact.core.kinds import MODEL, SUMMARY, TURN, Addition, Notes
from thinkact.core.model import MessageJson, Usage
from thinkact.core.scope import Scope, counted


class Journal:
    def __init__(self, entries: Iterable[Entry] = (), *, live: bool = True, rehearsal: bool = False) -> None:
        self.entries = {entry.key: entry for entry in entries}
        self.began_empty = not self.entries
        self.live = live  # False in a replay
        self.rehearsal = rehearsal  # not live either, but it goes as a resume would
        self.is_replay = not (live or rehearsal)
        self.compared: set[str] = set()  # the keys that a replay compares with today's code
        self.drift: Diverged | None = None  # a difference that a replay reports if it finds no other
        # How far the strategy has come, through recorded entries and new ones alike.
        self.reached: set[str] = set()
        self.usage = Usage()
        self.steps = 0

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries.values())

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def get(self, kind: Kind[Q, R], key: str) -> Entry[Q, R] | None:
        entry = self.entries.get(key)
        return entry if kind.matches(entry) else None

    def first(self, kind: Kind[Q, R], scope: Scope) -> Entry[Q, R] | None:
        return self.get(kind, scope.key(kind.name))

    def last(self, kind: Kind[Q, R], scope: Scope) -> Entry[Q, R] | None:
        keys = (scope.key(counted(kind.name, count)) for count in itertools.count())
        recorded = list(itertools.takewhile(self.__contains__, keys))
        return self.get(kind, recorded[-1]) if recorded else None

    def by_scope(self) -> defaultdict[Scope, list[Entry]]:
        grouped: defaultdict[Scope, list[Entry]] = defaultdict(list)
        for entry in self:
            grouped[entry.scope].append(entry)
        return grouped

    def stands(self, key: str) -> bool:
        """Tell whether the entry is recorded, and is taken as it is."""
        return key in self.entries and key not in self.compared

    def recall(self, key: str, request: Payload) -> Entry | None:
        """Return the entry under `key`. Raises `Diverged` if it was made for another request.

        A prompt or a step that stands is not compared, since today's code may write it otherwise.
        """
        self.reached.add(key)
        entry = self.entries.get(key)
        if entry is None or (entry.kind in (MODEL.name, TURN.name) and self.stands(key)):
            return entry
        if difference := difference_from(entry, request):
            raise Diverged(key, difference)
        return entry


def difference_from(entry: Entry, request: Payload) -> str:
    """Return a diff of the recorded request and this one, which is empty if they are the same."""
    if json.dumps(entry.request) == json.dumps(request):
        return ""
    then, now = list(_lines(entry.request)), list(_lines(comparable(request, entry)))
    return "\n".join(difflib.unified_diff(then, now, "recorded", "now", lineterm="", n=1))


def usage_of(entries: Iterable[Entry]) -> Usage:
    results = (entry.result for entry in MODEL.among(entries))
    return sum(
        (Usage(**result["reply"].get("usage", {})) for result in results if "reply" in result), Usage()
    )


def _lines(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        items: Iterable[Any] = (
            sorted(value.items()) if isinstance(value, dict) else ((name, v) for v in value)
        )
        for inner, item in items:
            yield from _lines(item, inner)
    else:
        yield from (f"{name}: {line}" for line in str(value).split("\n"))


_ERASED = MessageJson(role="user", text="[The rest of this prompt is erased, since it held a deleted run.]")


def erased_prompt(entry: Entry) -> Entry | None:
    """Cut a request that holds a whole prompt back to its instructions, and empty any notes on earlier turns.

    Returns None for any other entry. Earlier turns may have been dropped, so where they end cannot be told.
    """
    if SUMMARY.matches(entry) and entry.result.get("about") == "turns":
        return replace(entry, result=Notes(about="turns", through=0, text="", kept=[]))
    if not MODEL.matches(entry) or entry.request["after"] or entry.scope.caller:
        return None
    opening = entry.request["messages"][: entry.request.get("options", {}).get("shared", 0)]
    cut: Addition = {**entry.request, "messages": [*opening, _ERASED]}
    if entry.scope.name == SUMMARY.name and "reply" in (result := entry.result):
        return replace(
            entry, request=cut, result=result | {"reply": {"usage": result["reply"].get("usage", {})}}
        )
    return replace(entry, request=cut)


def comparable(request: Any, recorded: Entry) -> Payload:
    """Return the request, without the part that was erased from its record."""
    if not MODEL.matches(recorded) or recorded.request["messages"][-1:] != [_ERASED]:
        return dict(request)
    if request["after"]:  # the prompt was shortened here, and no longer has to be
        return recorded.request
    return {**request, "messages": [*request["messages"][: len(recorded.request["messages"]) - 1], _ERASED]}

"""The turns that came before a run."""

from typing import NamedTuple

from thinkact.core.record import Record
from thinkact.store import RunStore

_MOST_SHOWN = 20


class Earlier(NamedTuple):
    turns: list[Record]  # the oldest first
    more: int  # turns before those, or in no run of this store


def earlier_turns(store: RunStore, record: Record) -> Earlier:
    turns: list[Record] = []
    wanted, after = len(record.settings.history), record.settings.after
    while after and len(turns) < min(wanted, _MOST_SHOWN) and store.exists(after):
        turns.append(store.record(after))
        after = turns[-1].settings.after
    return Earlier(turns[::-1], wanted - len(turns))

"""Mark runs as good, and say which of them training would leave out."""

from dataclasses import dataclass

from thinkact.core.errors import InputError
from thinkact.store import RunStore
from thinkact.store.protocol import ANYONE, Whose
from thinkact.training.collection import Sources, collect, correct_runs


@dataclass(frozen=True)
class Marked:
    runs: list[str]
    left_out: dict[str, list[str]]  # the runs that `export` and `train` would not use, by reason


def mark(
    store: RunStore, *ids: str, evaluation: str | None = None, good: bool = True, owner: Whose = ANYONE
) -> Marked:
    """Mark these runs, and the right cases of an `evaluation`, as good; or take their marks away.

    If an id is unknown, or is not the given `owner`'s, nothing is marked.
    """
    if not ids and evaluation is None:
        raise InputError("Name the runs to mark, or an evaluation whose right cases are to be marked.")
    if not all(isinstance(id, str) for id in ids):
        raise InputError("Give each run's id as text, as in mark(agent.store, *ids).")
    named = [*ids, *(() if evaluation is None else correct_runs(store, evaluation))]
    runs = list(dict.fromkeys(store.record(id, owner=owner).id for id in named))
    with store.transaction():
        for id in runs:
            store.mark(id, good=good)
    dropped = collect(store, Sources(runs)).dropped if good and runs else {}
    return Marked(runs, {why: [one.removeprefix("run ") for one in some] for why, some in dropped.items()})

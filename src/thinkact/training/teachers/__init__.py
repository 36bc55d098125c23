"""Scripted teachers, which play training cases with no model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from thinkact.core.errors import InputError

if TYPE_CHECKING:
    from thinkact.benchmarks import Source
    from thinkact.documents import Library
    from thinkact.training.teachers.episode import Teacher

TeacherName = Literal["hotpotqa", "2wiki", "musique", "fever", "alfworld", "webshop"]


def open_teacher(
    benchmark: TeacherName,
    source: "Source",
    library: "Library | None",
    seed: int,
    *,
    plans: Mapping[str, str] | None = None,
    one_search: bool = False,
) -> "Teacher":
    from thinkact.training.teachers import alfworld, fever, multi_hop, webshop

    if (one_search or plans) and benchmark in ("fever", "alfworld", "webshop"):
        raise InputError(f"--one-search and --thoughts are for multi-hop questions, not for {benchmark}.")
    if benchmark in ("alfworld", "webshop"):
        if library:
            raise InputError(f"In {benchmark} there is nothing to search. Leave out --docs.")
        return (alfworld.teacher if benchmark == "alfworld" else webshop.teacher)(source, seed)
    if library is None:
        raise InputError(f"The teacher of {benchmark} needs the corpus as --docs.")
    if benchmark == "fever":
        return fever.teacher(source, library, seed)
    if source.protocol == "paper":
        raise InputError(f"The teacher of {benchmark} searches by keywords. Leave out --protocol paper.")
    return multi_hop.teacher(benchmark, source, library, seed, plans=plans or {}, one_search=one_search)

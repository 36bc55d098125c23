"""The train, dev and test parts of a user's own cases."""

import hashlib
from collections.abc import Sequence

from thinkact.benchmarks.benchmark import Case, Sample, Source
from thinkact.core.errors import InputError
from thinkact.language.words import title_key

_FIFTHS = ("train", "train", "train", "dev", "test")


def own_sample(cases: Sequence[Case], split: str | None) -> Sample:
    notes: tuple[str, ...] = ()
    if writers := sorted({str(case.row.get("written_by") or "") for case in cases} - {""}):
        notes += (f"A model wrote these questions and their expected answers: {', '.join(writers[:3])}.",)
    if split in (None, "all"):
        return Sample(cases, "own", notes)
    parts = splits_of(cases)
    split = Source(split=split).split_among(dict.fromkeys([*_FIFTHS, *filter(None, parts), "all"]))
    if not (chosen := [case for case, part in zip(cases, parts, strict=True) if part == split]):
        raise InputError(
            f'None of the {len(cases):,} cases is in the split "{split}". Add cases, or a "split" column.'
        )
    return Sample(chosen, split, notes)


def splits_of(cases: Sequence[Case]) -> list[str]:
    """Return each case's split: that of its `split` cell, or else one that only its question decides.

    So a case stays in its part when rows are added or moved, and a repeated question is never in two.
    """

    def split(case: Case) -> str:
        given = (str(cell).strip().lower() for name, cell in case.row.items() if name.lower() == "split")
        mark = hashlib.sha256(title_key(case.question).encode(errors="replace")).digest()
        return next(given, "") or _FIFTHS[int.from_bytes(mark[:4]) % len(_FIFTHS)]

    return list(map(split, cases))

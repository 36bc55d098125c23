"""Sets that are scored as HotpotQA is, and that say which facts lead to each answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from thinkact.benchmarks import hotpotqa
from thinkact.benchmarks.benchmark import Benchmark, Case, Sample, Source
from thinkact.benchmarks.data_files import locate, read_records
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import MISREAD, fits


def multi_hop(
    name: str, title: str, publisher: str, read_case: Callable[[Json], Case], shape: Any
) -> Benchmark:
    """`shape` is what `read_case` needs of a record."""

    def load(source: Source) -> Sample:
        if source.data is None:
            raise InputError(f"Get {title} as {publisher} describes, and name its file with --data.")
        paths, split = locate(source, {"dev": (), "train": ()})
        cases = []
        for position, (where, record) in enumerate(read_records(paths, ("question", "answer"), title)):
            try:
                case = read_case(record)
            except MISREAD:
                if fits(record, shape):
                    raise
                raise InputError(f"{where} is not in {title}'s layout. Correct it, or remove it.") from None
            cases.append(replace(case, id=str(record.get("_id") or record.get("id") or position)))
        return Sample(cases, split)

    return replace(hotpotqa.BENCHMARK, name=name, load=load, shots={}, paper={}, published=True)

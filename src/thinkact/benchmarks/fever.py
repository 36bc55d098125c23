"""FEVER (Thorne et al., 2018): claims to check against Wikipedia."""

import re
from types import NoneType
from typing import Any

from thinkact.benchmarks.benchmark import Benchmark, Case, Sample, Scorer, Source, paper_sample
from thinkact.benchmarks.data_files import locate, read_records
from thinkact.benchmarks.hotpotqa import normalise
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import MISREAD, fits, row
from thinkact.core.steps import Evidence
from thinkact.language.fever import LABELS

OFFICIAL = {
    "dev": "https://fever.ai/download/fever/paper_dev.jsonl",
    "test": "https://fever.ai/download/fever/paper_test.jsonl",
    "train": "https://fever.ai/download/fever/train.jsonl",
}
_DEV_SIZE = 9999
_BY_NORMAL_FORM = {normalise(label): label for label in LABELS}
_IN_TITLES = {"_": " ", "-LRB-": "(", "-RRB-": ")", "-COLON-": ":"}


def read_label(answer: str) -> str | None:
    """As the authors score it: case and punctuation aside, the answer must be the label itself."""
    return _BY_NORMAL_FORM.get(normalise(answer))


def _score(case: Case, answer: Any, reward: float) -> tuple[float, ...]:
    return (float(answer is not None and read_label(str(answer)) in case.answers),)


def _evidence_pages(record: Json) -> tuple[Evidence, ...]:
    pages = [fact[2] for group in record.get("evidence") or () for fact in group if fact[2]]
    titles = (re.sub("|".join(_IN_TITLES), lambda found: _IN_TITLES[found[0]], page) for page in pages)
    return tuple(Evidence(title, "") for title in dict.fromkeys(titles))


def load(source: Source) -> Sample:
    paths, split = locate(source, OFFICIAL)
    cases = []
    for position, (where, record) in enumerate(read_records(paths, ("claim", "label"), "FEVER")):
        if (label := read_label(str(record["label"]))) is None:
            raise InputError(f'{where} has the label "{record["label"]}". Use one of: {", ".join(LABELS)}.')
        try:
            pages = _evidence_pages(record)
        except MISREAD:
            if fits(record, {"evidence?": [[row(object, object, (str, NoneType), object)]]}):
                raise
            raise InputError(f"{where} has evidence that is not in FEVER's layout. Remove it.") from None
        name = str(record.get("id", position))
        cases.append(Case(f"Claim: {record['claim']}".strip(), label, name, label, evidence=pages))
    return paper_sample(cases, split, _DEV_SIZE) if source.protocol == "paper" else Sample(cases, split)


BENCHMARK = Benchmark(
    "fever",
    load,
    Scorer(("accuracy",), _score, read_label),
    instructions="Check the claim. Answer SUPPORTS, REFUTES or NOT ENOUGH INFO.",
    max_steps=7,
    paper_steps={"react-cot-sc": 5},
    shots={"default": 3, "paper": 3},
    searches=True,
    paper={
        "standard": {"accuracy": 0.571},
        "cot": {"accuracy": 0.563},
        "cot-sc": {"accuracy": 0.604},
        "act": {"accuracy": 0.589},
        "react": {"accuracy": 0.609},
        "cot-sc-react": {"accuracy": 0.646},
        "react-cot-sc": {"accuracy": 0.620},
    },
)

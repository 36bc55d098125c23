"""HotpotQA (Yang et al., 2018): questions whose answers need two Wikipedia articles."""

import html
import re
import string
from dataclasses import replace
from typing import Any

from thinkact.benchmarks.answer_match import overlap
from thinkact.benchmarks.benchmark import Benchmark, Case, Sample, Scorer, Source, paper_sample
from thinkact.benchmarks.data_files import HUB, Addresses, kept, locate, read_records
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import MISREAD, fits, row
from thinkact.core.steps import Evidence

_ON_THE_HUB = f"{HUB}/datasets/hotpotqa/hotpot_qa/resolve/main/distractor"
OFFICIAL: dict[str, Addresses] = {
    "dev": f"{_ON_THE_HUB}/validation-00000-of-00001.parquet",
    "train": tuple(f"{_ON_THE_HUB}/train-0000{part}-of-00002.parquet" for part in range(2)),
}
# What earlier releases fetched, from a host that is gone.
_ONCE_FETCHED = {"dev": "hotpot_dev_distractor_v1.json", "train": "hotpot_train_v1.1.json"}
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_DEV_SIZE = 7405
_NO_PARTIAL_CREDIT = {"yes", "no", "noanswer"}


def _in_pairs(second: Any) -> Any:
    """The shape of what `_pairs` reads."""

    def in_columns(field: Any) -> bool:
        columns = _columns(field) if isinstance(field, dict) else None
        return bool(columns and fits(columns, row([str], [second])) and len(columns[0]) == len(columns[1]))

    return [row(str, second)], in_columns


FACTS = {"context?": _in_pairs((str, [str])), "supporting_facts?": _in_pairs(int)}


def normalise(answer: str) -> str:
    """Normalise an answer as HotpotQA does. It takes `C++` for `C`, so it is of no use elsewhere."""
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", answer.lower().translate(_NO_PUNCTUATION)).split())


def exact_match(answer: str, gold: str) -> float:
    return float(normalise(answer) == normalise(gold))


def f1(answer: str, gold: str) -> float:
    answer, gold = normalise(answer), normalise(gold)
    if answer != gold and {answer, gold} & _NO_PARTIAL_CREDIT:
        return 0.0
    return overlap(answer.split(), gold.split())


def _score(case: Case, answer: Any, reward: float) -> tuple[float, ...]:
    if answer is None:
        return 0.0, 0.0
    return tuple(max(metric(str(answer), gold) for gold in case.answers) for metric in (exact_match, f1))


def supporting_facts(record: Json) -> tuple[Evidence, ...]:
    """Return each fact's sentence, or its whole paragraph where the data does not say which sentence."""
    paragraphs = dict(_pairs(record.get("context")))
    facts = []
    for title, number in _pairs(record.get("supporting_facts")):
        sentences = paragraphs.get(title, [])
        sentences = [sentences] if isinstance(sentences, str) else sentences
        text = sentences[number] if number in range(len(sentences)) else "".join(sentences)
        facts.append(Evidence(html.unescape(title), text.strip()))
    return tuple(dict.fromkeys(facts))


def _pairs(field: Any) -> list[Any]:
    # The copy on Hugging Face holds two parallel lists where the official file holds pairs.
    return list(zip(*_columns(field), strict=True)) if isinstance(field, dict) else field or []


def _columns(field: Json) -> list[Any]:
    """The titles first, in whichever order the file's writer put them."""
    return [field[name] for name in sorted(field, key=lambda name: name != "title")]


def load(source: Source) -> Sample:
    earlier = _ONCE_FETCHED.get(source.split or "dev")
    if source.data is None and earlier and kept(earlier).exists():
        source = replace(source, data=kept(earlier))
    paths, split = locate(source, OFFICIAL)
    cases = []
    for position, (where, record) in enumerate(read_records(paths, ("question", "answer"), "HotpotQA")):
        try:
            facts = supporting_facts(record)
        except MISREAD:
            if fits(record, FACTS):
                raise
            raise InputError(
                f"{where} has a context or supporting facts that are not in "
                "HotpotQA's layout. Correct them, or keep only the question and answer."
            ) from None
        name = str(record.get("_id") or record.get("id") or position)
        question, kind = str(record["question"]).strip(), str(record.get("type") or "")
        cases.append(Case(question, str(record["answer"]), name, kind, evidence=facts))
    return paper_sample(cases, split, _DEV_SIZE) if source.protocol == "paper" else Sample(cases, split)


BENCHMARK = Benchmark(
    "hotpotqa",
    load,
    Scorer(("em", "f1"), _score),
    instructions="Answer the question in as few words as you can: a name, a date, a number, yes or no.",
    max_steps=7,
    shots={"default": 2, "paper": 6},
    searches=True,
    paper={
        "standard": {"em": 0.287},
        "cot": {"em": 0.294},
        "cot-sc": {"em": 0.334},
        "act": {"em": 0.257},
        "react": {"em": 0.274},
        "cot-sc-react": {"em": 0.342},
        "react-cot-sc": {"em": 0.351},
    },
)

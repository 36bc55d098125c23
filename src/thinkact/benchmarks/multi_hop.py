"""Sets that are scored as HotpotQA is, and that say which facts lead to each answer.

The questions of 2WikiMultihopQA (Ho et al., 2020) are made from chains of Wikidata's triples. Those of
MuSiQue (Trivedi et al., 2022) are composed of two to four simple ones.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from thinkact.benchmarks import hotpotqa
from thinkact.benchmarks.benchmark import Benchmark, Case, CaseWithHops, Hop, Sample, Source
from thinkact.benchmarks.data_files import locate, read_records
from thinkact.benchmarks.hotpotqa import FACTS, supporting_facts
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import MISREAD, fits, row
from thinkact.core.steps import Evidence
from thinkact.language.words import title_key, without_suffix

_2WIKI_SHAPE = {**FACTS, "evidences?": [row(str, str, str)]}


def _benchmark(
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


def _read_2wiki(record: Json) -> Case:
    facts = supporting_facts(record)
    pages = list(dict.fromkeys(fact.source for fact in facts))
    by_name = {title_key(without_suffix(page)): page for page in pages}
    hops = (
        Hop(
            by_name.get(title_key(subject), pages[min(at, len(pages) - 1)]),
            f"the {relation} of {subject}",
            value,
        )
        for at, (subject, relation, value) in enumerate((pages and record.get("evidences")) or ())
    )
    question, kind = str(record["question"]).strip(), str(record.get("type") or "")
    return CaseWithHops(question, str(record["answer"]), kind=kind, evidence=facts, hops=tuple(hops))


TWO_WIKI = _benchmark(
    "2wiki", "2WikiMultihopQA", "https://github.com/Alab-NII/2wikimultihop", _read_2wiki, _2WIKI_SHAPE
)


def _read_musique(record: Json) -> Case:
    paragraphs = {paragraph["idx"]: paragraph for paragraph in record.get("paragraphs") or ()}
    hops, facts = list[Hop](), []
    for part in record.get("question_decomposition") or ():
        # `#2` stands for the second part's answer, and `X >> director` asks for the director of X.
        asked = re.sub(r"#([1-3])\b", lambda found: _answer(found, hops), part["question"]).strip()
        subject, arrow, relation = asked.partition(" >> ")
        paragraph = paragraphs[part["paragraph_support_idx"]]
        sought = f"the {relation.removesuffix(' of')} of {subject}" if arrow else f"{asked.rstrip(' ?')}?"
        hops.append(Hop(paragraph["title"], sought, str(part["answer"])))
        facts.append(Evidence(paragraph["title"], paragraph["paragraph_text"]))
    answers = [str(answer) for answer in (record["answer"], *(record.get("answer_aliases") or ()))]
    kind = f"{len(hops)} hops" if hops else ""
    question = str(record["question"]).strip()
    return CaseWithHops(question, answers, kind=kind, evidence=tuple(facts), hops=tuple(hops))


def _is_musique(record: Json) -> bool:
    if not fits(record, {"paragraphs?": [{"idx": int, "title": str, "paragraph_text": str}]}):
        return False
    numbers = [paragraph["idx"] for paragraph in record.get("paragraphs") or ()]
    part = {"question": str, "answer": object, "paragraph_support_idx": numbers.__contains__}
    return fits(record, {"question_decomposition?": [part], "answer_aliases?": list})


def _answer(reference: re.Match[str], hops: list[Hop]) -> str:
    number = int(reference[1])
    return hops[number - 1].value if number <= len(hops) else reference[0]


MUSIQUE = _benchmark(
    "musique", "MuSiQue", "https://github.com/StonyBrookNLP/musique", _read_musique, _is_musique
)

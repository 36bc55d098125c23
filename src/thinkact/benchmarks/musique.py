"""MuSiQue (Trivedi et al., 2022): questions composed of two to four simple ones."""

import re

from thinkact.benchmarks.benchmark import Case, CaseWithHops, Hop
from thinkact.benchmarks.multi_hop import multi_hop
from thinkact.core.model import Json
from thinkact.core.shapes import fits
from thinkact.core.steps import Evidence


def _read_case(record: Json) -> Case:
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


def _is_whole(record: Json) -> bool:
    if not fits(record, {"paragraphs?": [{"idx": int, "title": str, "paragraph_text": str}]}):
        return False
    numbers = [paragraph["idx"] for paragraph in record.get("paragraphs") or ()]
    part = {"question": str, "answer": object, "paragraph_support_idx": numbers.__contains__}
    return fits(record, {"question_decomposition?": [part], "answer_aliases?": list})


def _answer(reference: re.Match[str], hops: list[Hop]) -> str:
    number = int(reference[1])
    return hops[number - 1].value if number <= len(hops) else reference[0]


BENCHMARK = multi_hop("musique", "MuSiQue", "https://github.com/StonyBrookNLP/musique", _read_case, _is_whole)

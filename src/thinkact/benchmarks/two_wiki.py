"""2WikiMultihopQA (Ho et al., 2020): questions made from chains of Wikidata's triples."""

from thinkact.benchmarks.benchmark import Case, CaseWithHops, Hop
from thinkact.benchmarks.hotpotqa import FACTS, supporting_facts
from thinkact.benchmarks.multi_hop import multi_hop
from thinkact.core.model import Json
from thinkact.core.shapes import row
from thinkact.language.words import title_key, without_suffix

_SHAPE = {**FACTS, "evidences?": [row(str, str, str)]}


def _read_case(record: Json) -> Case:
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


BENCHMARK = multi_hop(
    "2wiki", "2WikiMultihopQA", "https://github.com/Alab-NII/2wikimultihop", _read_case, _SHAPE
)

import json

import pytest

from thinkact import InputError
from thinkact.benchmarks import Source, get_benchmark
from thinkact.benchmarks.benchmark import Hop, without_gold


def test_2wikis_triples_become_hops_on_their_pages(shared):
    cases = get_benchmark("2wiki").load(Source(shared("data/more/2wiki/train.json.gz"))).cases
    assert len(cases) == 450
    assert cases[2].hops == (
        Hop("Devotion (1929 film)", "the director of Devotion", "Guido Brignone"),
        Hop("Guido Brignone", "the child of Guido Brignone", "Lilla Brignone"),
    )
    assert not hasattr(without_gold(cases[2]), "hops")


def test_musiques_parts_name_the_earlier_answers_and_an_alias_is_right(shared):
    musique = get_benchmark("musique")
    cases = musique.load(Source(shared("data/more/musique/train.jsonl.gz"))).cases
    assert cases[0].hops[1].sought == "Who was the first president of American Psychological Association?"
    case = next(case for case in cases if case.answers[1:])
    assert musique.scorer.score(case, case.answers[1], 0) == (1, 1)


@pytest.mark.parametrize(("name", "damage"), [("2wiki", "supporting_facts"), ("musique", "paragraphs")])
def test_a_record_in_another_layout_is_named(tmp_path, name, damage):
    (tmp_path / "dev.jsonl").write_text(json.dumps({"question": "Who?", "answer": "Nobody", damage: [1]}))
    with pytest.raises(InputError, match=r"dev\.jsonl.*layout"):
        get_benchmark(name).load(Source(tmp_path / "dev.jsonl"))

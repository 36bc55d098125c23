from dataclasses import replace

import pytest

from tests.scripts import Answer, scripted
from thinkact.evaluation import Case, evaluate


def test_a_search_ignores_case_accents_and_order_in_any_script(tmp_path):
    agent = scripted([Answer("ΟΔΌΣ Ёлки")], store=tmp_path / "runs.sqlite")
    agent.run("Wo liegt die Straße am Café Zürich?")
    found = ["zurich cafe", "STRASSE", "οδος", "ЕЛКИ Zu\u0308rich", " liegt\u00a0wo "]
    assert [len(agent.store.records(search=text)) for text in [*found, "cafe bern"]] == [1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("search", "is_found"),
    [
        *((text, True) for text in ('"Ridley Scott"', "Ridley, Scott", "Scott,Ridley", "“Ridley” (Scott)?")),
        *((text, True) for text in ("'alien'.", "«Scott»", "C++", "1,200", "3.5%", "東京、大阪。", "?")),
        *((text, False) for text in ('"Tony Scott"', "C#", "200,1", "5.3", "!")),
    ],
)
def test_punctuation_around_the_words_of_a_search_is_ignored(search, is_found):
    agent = scripted([Answer("Ridley Scott, for 1,200 days in 大阪と東京")])
    agent.run("Who made Alien, 3.5% of it in C++?")
    assert bool(agent.store.records(search=search)) == is_found


def test_a_conversation_is_listed_once_and_read_whole_from_any_turn(store):
    agent = scripted([Answer("Yes")] * 6, store=store)
    first = agent.run("Is tea hot?").id
    second = agent.run("And ice?", after=first).id
    alone = agent.run("Is snow cold?").id
    third = agent.run("And green tea?", after=second).id
    fork = agent.fork(second, step=1).id

    def listed(**filters):
        return [record.id for record in store.records(last_turns=True, **filters)]

    assert listed() == [fork, third, alone]
    assert (listed(search="tea"), listed(search="hot"), listed(search="tea", before=third)) == (
        [third],
        [first],
        [],
    )
    assert [store.turns(id) for id in (first, second, third)] == [[first, second, third]] * 3
    assert (store.turns(fork), store.turns(alone)) == ([first, fork], [alone])


def test_an_evaluations_good_runs_are_told_apart_from_other_good_runs(store):
    agent = scripted([Answer("4")] * 3, store=store)
    id = evaluate(agent, [Case("2 + 2?", "4"), Case("3 + 1?", "4")], name="sums")["id"]
    case = store.record("last").id
    for run in (case, agent.run("1 + 3?").id):
        store.mark(run, good=True)
    assert store.good_runs(id) == {case}


def test_runs_are_filtered_by_their_verdict(store):
    plain = store.record(scripted([Answer('{"withheld":true}')], store=store).run("Why?").id)
    for name in ("not_found", "withheld"):
        grounding = plain.summary["grounding"] | {name: True}
        store.create(replace(plain, id=name, summary=plain.summary | {"grounding": grounding}))
    found = [[record.id for record in store.records(verdict=name)] for name in ("", "not_found", "withheld")]
    assert found == [[plain.id], ["not_found"], ["withheld"]]

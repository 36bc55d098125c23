"""What earlier releases stored opens the same, replays and resumes."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.scripts import Answer, calls, get_planet_mass, mass, scripted
from tests.store.second_release import CASES, OUTAGE, agent, begin, world
from thinkact import Agent, Diverged, InputError, tool
from thinkact.core.steps import NOT_FOUND
from thinkact.grounding.verdict import WITHHELD
from thinkact.results.exchanges import exchanges
from thinkact.results.result import read_result
from thinkact.store import Store, open_store
from thinkact.store.run_file import read_run_file

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = FIXTURES / "release-2"
STORED = json.loads((RELEASED / "results.json").read_bytes())
EARLIER = json.loads((RELEASED / "earlier-results.json").read_bytes())


@pytest.fixture(autouse=True)
def by_words(monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")


@pytest.fixture
def released(tmp_path):
    return shutil.copy(RELEASED / "runs.sqlite", tmp_path)


def results(store):
    return [as_released(result.to_json()) for result in Agent("local", store=store).runs(limit=None)]


def as_released(value):
    """Without the fields that results and steps have gained since."""
    if isinstance(value, dict):
        added = {"claims", "withheld"} if "grounded" in value else {"not_found", "automatic"}
        return {name: as_released(held) for name, held in value.items() if name not in added}
    return list(map(as_released, value)) if isinstance(value, list) else value


def after_the_outage(name):
    moves = CASES[name][0]
    return moves[len(moves) - moves[::-1].index(OUTAGE) :]


def test_a_released_store_opens_the_same(released):
    assert results(released) == STORED["results"]


@pytest.mark.heavy
def test_a_released_postgresql_store_opens_the_same_and_resumes(postgres):
    address = postgres.new_database()
    postgres.run(gzip.decompress((RELEASED / "postgres.sql.gz").read_bytes()), address)
    with closing(open_store(address)) as store:
        assert results(store) == STORED["results"]
        assert agent("looped", [Answer("b")], store).resume("looped").answer == "b"


@pytest.mark.parametrize("name", EARLIER)
def test_what_the_first_release_stored_opens_as_it_did_in_the_second(name, tmp_path):
    if name.endswith(".json"):
        assert [as_released(read_result(*read_run_file(FIXTURES / name)).to_json())] == EARLIER[name]
    else:
        assert results(shutil.copy(FIXTURES / name, tmp_path)) == EARLIER[name]


@pytest.mark.parametrize("name", CASES)
def test_a_released_run_resumes_as_if_it_had_begun_today(name, released):
    def ending(made, run):
        asked_before = len(made.model.requests)
        result = made.resume(run, world=world(name))
        steps = [(step.scope, step.thought, step.answer) for step in result.steps]
        # The release said "not found" in place of an answer that it withheld.
        steps = [(*step[:2], WITHHELD["invented"] if step[2] == NOT_FOUND else step[2]) for step in steps]
        roles = [[one.role for one in request.messages] for request in made.model.requests[asked_before:]]
        return result.answer, result.stop_reason, steps, [call.observation for call in calls(result)], roles

    old, run = agent(name, after_the_outage(name), released), STORED["ids"][name]
    assert old.replay(run).stop_reason == "failed"
    recorded = old.store.entries(run)
    assert ending(old, run) == ending(*begin(name, Store()))
    assert old.store.entries(run)[: len(recorded)] == recorded
    assert old.replay(run).stop_reason == "answered"
    sent = list(exchanges(old.store.entries(run)))[-1]["request"]["messages"]
    assert [one.get("text", "") for one in sent] == [one.text for one in old.model.requests[-1].messages]


def test_signed_reasoning_goes_back_after_an_upgrade(released):
    (old := agent("signed", [Answer("b")], released)).resume("signed")
    states = [message.state for message in old.model.requests[0].messages if message.calls]
    assert states == [{"signature": "Mars"}, {"signature": "Earth"}]


@pytest.mark.parametrize("name", ["voted", "looped", "gave_up"])
def test_a_loop_that_had_ended_stays_so_under_a_higher_limit(name, released):
    options = CASES[name][1]() | {"max_steps": 9}
    result = scripted([Answer("b")], store=released, **options).resume(name)
    assert (result.answer, result.stop_reason) == ("b", "answered")
    assert [step.scope for step in result.steps][:-1] == [
        step["scope"] for one in STORED["results"] if one["id"] == name for step in one["steps"]
    ]


def test_a_released_run_can_be_forked_at_a_step_that_was_sent_back(released):
    child = scripted([mass("Earth"), Answer("b")], store=released).fork(
        "unreadable", step=1, thought="Earth."
    )
    assert (child.steps[0].thought, calls(child)[0].args, child.answer) == (
        "Earth.",
        {"planet": "Earth"},
        "b",
    )


@tool(name="get_planet_mass")
def retyped(planet: int) -> float:
    """Return a planet's mass in kilograms."""


@pytest.mark.parametrize(
    ("tools", "shown"),
    [([retyped], "planet"), ([], "no such tool"), ([tool(approval=True)(get_planet_mass)], "approval=True")],
)
def test_a_replay_of_another_versions_run_compares_calls_and_not_prompts(released, tools, shown):
    assert scripted([], store=released, instructions="Be rude.").replay("forked").answer == "a"
    with pytest.raises(Diverged, match=f"step 1 (?s:.*){shown}"):
        scripted([], tools=tools, store=released).replay("forked")


def test_a_damaged_run_does_not_keep_the_others_from_being_upgraded(released):
    with closing(sqlite3.connect(released)) as connection, connection:
        connection.execute("UPDATE entries SET result = '{' WHERE run = 'voted'")
    assert agent("planned", [Answer("b")], released).resume("planned").answer == "b"
    with pytest.raises(InputError, match="older thinkact"):
        agent("voted", [], released).resume("voted")


def test_a_released_run_file_is_upgraded_as_it_is_read():
    record, entries = read_run_file(RELEASED / "run.json")
    (made := agent("checked", [Answer("25 days")], Store())).store.create(record, entries)
    assert made.resume("checked").answer == "25 days"

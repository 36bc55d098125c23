"""What both stores do alike."""

import asyncio
import contextlib
import json
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg
import pytest

from tests.command import thinkact
from tests.scripts import Answer, mass, prompt, scripted
from tests.store.waiting import until
from thinkact import Agent, InputError, ScriptedModel, tool
from thinkact.core.errors import Busy, StoreError
from thinkact.evaluation import Case, evaluate
from thinkact.recipes import Recipe
from thinkact.results.exchanges import exchanges
from thinkact.store import Store, open_store
from thinkact.store.postgres.store import PostgresStore
from thinkact.store.sql.shared_lists import SharedLists

ODD = "nul \0 one \1\2\1\3 \\u0000 back\\slash 'quote' ? $1 %s é 😀 \uffff end"


@tool(approval=True)
def send():
    return "sent"


def another_worker(place):
    return PostgresStore(place) if place.startswith("postgres") else Store(place)


def with_a_run(store):
    return scripted([mass("Mars"), Answer("red")], store=store).run("100% of Mars?").id


def test_a_run_has_one_driver(store, place):
    run_id = with_a_run(store)
    with store.lock_run(run_id):
        for other in (store, another_worker(place)):
            assert other.record(run_id).running
            with pytest.raises(StoreError, match="already running"), other.lock_run(run_id):
                pass
            with pytest.raises(StoreError, match="already running"):
                other.delete([run_id])
    assert not store.record(run_id).running


def test_of_many_who_race_for_a_run_one_gets_it(store, place):
    run_id, workers = with_a_run(store), [store, another_worker(place)] * 4
    all_have_tried = threading.Barrier(len(workers))

    def race(worker):
        with contextlib.ExitStack() as held:
            try:
                return held.enter_context(worker.lock_run(run_id)) is None
            except Busy:
                return False
            finally:
                all_have_tried.wait(30)

    for _ in range(5):
        with ThreadPoolExecutor(len(workers)) as together:
            assert sum(together.map(race, workers)) == 1


def test_runs_are_found_by_prefix_and_by_plain_text(store):
    run_id = with_a_run(store)
    assert store.record(run_id[:4]).id == run_id
    found = [len(store.records(search=text)) for text in ("100% OF", "RED", "1%s", "' OR 1 --", "\0")]
    assert found == [1, 1, 0, 0, 0]
    for absent in ("%", "\0", "\ud800", ""):
        with pytest.raises(InputError, match="There is no run"):
            store.record(absent)


def test_runs_are_listed_by_page_and_by_state(store):
    ids = [with_a_run(store) for _ in range(3)]
    store.mark(ids[0], good=True)
    store.summarise(ids[1], {})
    lists = {"before": ids[2]}, {"good": True}, {"stop_reason": ""}, {"stop_reason": "answered"}, {"limit": 1}
    found = [[ids.index(record.id) for record in store.records(**chosen)] for chosen in lists]
    assert found == [[1, 0], [0], [1], [2, 0], [2]]
    assert store.runs_with("tool") == store.older_than(time.time() + 1) == ids
    with pytest.raises(InputError, match="already has a run"):
        store.create(store.record(ids[0]))


def test_odd_text_comes_back_whole(store):
    def echo(text: str):
        return text

    agent = scripted([("echo", {"text": ODD}), Answer(ODD), Answer("again")], "native", [echo], store=store)
    result = agent.run(ODD)
    [stored] = agent.runs()
    assert stored.question == stored.answer == stored.steps[0].calls[0].observation == ODD
    assert agent.replay(result.id).steps == result.steps
    assert store.record(agent.run("And?", after=result).id).settings.history[0].question == ODD
    assert [record.id for record in store.records(search="é 😀")] == [result.id]


def test_a_conversation_keeps_every_prompt(store):
    sent = []
    agent = Agent(
        ScriptedModel(lambda request: sent.append(request) or f"Answer: {len(sent) % 3}"), store=store
    )
    results = [agent.run("Again?", session="chat") for _ in range(6)]
    [stored] = exchanges(store.entries(results[-1].id))
    assert "\n".join(one["text"] for one in stored["request"]["messages"]) == prompt(sent[-1])
    assert len(stored["request"]["messages"]) == 12


def test_lists_of_any_length_are_read_back_and_share_their_start(store):
    chance, lists = random.Random(3), SharedLists(store)
    start = [chance.randrange(700) for _ in range(1100)]
    with store.transaction():
        for length in (1100, 0, 1, 499, 500, 501, 1100):
            items = [*start[:length], "last"]
            assert lists.read(lists.keep(list(map(json.dumps, items))), {}) == items
    assert store.query("SELECT count(*) FROM links")[0][0] == 1100 + 6


def test_an_evaluation_is_stored_and_goes_on(store):
    cases = [Case(f"Case {n}", str(n % 2)) for n in range(4)]
    broken = Agent(ScriptedModel(["Answer: 1", "Answer: 1", ZeroDivisionError()]), store=store)
    with pytest.raises(Exception, match="ZeroDivisionError"):
        evaluate(broken, cases, name="mine", concurrency=1)
    [begun] = store.evaluations.all()
    assert (begun.finished, begun.running) == (2, False)
    assert (
        evaluate(Agent(ScriptedModel(["Answer: 1"] * 2), store=store), cases, name="mine")["id"] == begun.id
    )
    assert [score.correct for score in store.evaluations.scores(begun.id)] == [False, True, False, True]


@pytest.mark.heavy
def test_the_variable_names_the_store_of_the_library_the_command_line_and_the_viewer(store, place, home):
    import httpx2

    from thinkact.web.viewer.server import Viewer

    run_id = with_a_run(None)
    assert store.exists(run_id) and not store.exists(with_a_run(False))
    assert json.loads(thinkact("show", "last", "--json").stdout)["answer"] == "red"
    viewer = Viewer(True, Recipe(), 0)
    serving = threading.Thread(target=viewer.run)
    serving.start()
    try:
        page = httpx2.get(viewer.address, follow_redirects=True, trust_env=False, timeout=60).text
    finally:
        viewer.should_exit = True
        serving.join()
    assert "100% of Mars?" in page and not (home / "runs.sqlite").exists()


@pytest.fixture
def lock(store, place):
    """Another program's, on all that a run reads or writes."""
    if isinstance(store, Store):
        other, take = sqlite3.connect(place, isolation_level=None, check_same_thread=False), "BEGIN EXCLUSIVE"
    else:
        other, take = psycopg.connect(place, autocommit=True), "BEGIN; LOCK runs, entries, turns"
    yield lambda held: other.execute(take if held else "ROLLBACK")
    other.close()


def test_only_other_threads_touch_the_database(place, monkeypatch):
    store, on_loop = open_store(place, lazy=True), []

    def spy(method, *args):
        on_loop.extend([args] if asyncio._get_running_loop() else [])
        return method(*args)

    for name in ("query", "write", "within", "flush", "open"):
        monkeypatch.setattr(store, name, partial(spy, getattr(store, name)))

    async def use(agent):
        paused = await agent.arun("Send.", session="1", files=[("a.txt", b"text")])
        assert (await agent.aresume(paused.id, decision=True)).answer == "a"
        assert (await agent.arun("And?", session="1")).answer == "b"
        assert (await agent.afork(paused.id, step=2)).answer == "c"
        assert (await agent.areplay(paused.id)).answer == (await agent.aresume(paused.id)).answer
        assert len([event async for event in agent.follow(paused.id)]) > 3

    asyncio.run(use(scripted([("send", {}), *map(Answer, "abc")], tools=[send], store=store)))
    assert on_loop == []


@pytest.mark.parametrize("moment", ["at the start", "in a tool"])
def test_the_loop_goes_on_while_the_store_is_locked(store, lock, moment):
    locked = threading.Event()

    def work():
        if not locked.is_set():
            lock(True)
            locked.set()

    async def main():
        if moment == "at the start":
            work()
        run = asyncio.ensure_future(
            scripted([("work", {}), Answer("a")], tools=[work], store=store).arun("?")
        )
        await asyncio.to_thread(locked.wait)
        assert not (await asyncio.wait([run], timeout=0.2))[0]
        lock(False)  # only a loop that is free comes this far before the run gives up
        return await run

    assert asyncio.run(main()).answer == "a"


def test_a_run_that_is_cancelled_while_it_waits_for_the_store_is_left_free(store, lock):
    agent = scripted([("send", {}), Answer("a")], tools=[send], store=store)
    paused = agent.run("?")

    async def main():
        lock(True)
        claim = asyncio.ensure_future(store.entered(store.lock_run(paused.id)).__aenter__())
        await asyncio.sleep(0.1)
        claim.cancel()
        lock(False)
        with pytest.raises(asyncio.CancelledError):
            await claim

    asyncio.run(main())
    assert agent.resume(paused.id, decision=True).answer == "a"


def test_a_step_takes_two_transactions_and_each_is_stored_before_the_next_effect(store, monkeypatch):
    batches, insert, seen = [], store._insert_batches, []

    def spy(sent):
        batches.append([entry.kind for batch in sent for entry in batch.entries])
        return insert(sent)

    def look(*_):
        seen.append(store.entries(store.record("last").id)[-1:])
        return "Answer: a" if len(seen) > 2 else "Action: work[]"

    def work():
        look()

    monkeypatch.setattr(store, "_insert_batches", spy)
    Agent(ScriptedModel(look), tools=[work], store=store).run("?")
    assert batches == [["model", "turn", "intent"], ["tool", "observation"], ["model", "turn"]]
    assert [[entry.kind for entry in last] for last in seen] == [[], ["intent"], ["observation"]]


def test_an_entry_is_stored_while_its_run_waits_for_something_else(store):
    def slow():
        until(lambda: "tool" in [entry.kind for entry in store.entries(store.record("last").id)])
        return "saw it"

    def quick():
        return "done"

    result = scripted([[("slow", {}), ("quick", {})], Answer("a")], "native", [slow, quick], store=store).run(
        "?"
    )
    assert result.steps[0].calls[0].observation == "saw it"


def test_one_runs_failed_write_stops_no_other_and_leaves_no_gap(store, monkeypatch):
    write = store._insert_batches

    def refuse(batches):
        if any("poison" in row.result for batch in batches for row in batch.rows):
            raise StoreError("Too large.")
        return write(batches)

    async def main(agent):
        return await asyncio.gather(*map(agent.arun, ["a", "poison", "b", "c"]), return_exceptions=True)

    monkeypatch.setattr(store, "_insert_batches", refuse)
    agent = Agent(
        ScriptedModel(lambda request: f"Answer: {request.messages[-1].text.split()[-1]}"), store=store
    )
    assert [getattr(one, "answer", None) for one in asyncio.run(main(agent))] == ["a", None, "b", "c"]
    [failed] = store.records(stop_reason="failed")
    assert store.entries(failed.id) == []
    monkeypatch.undo()
    assert agent.resume(failed.id).answer == "poison"


def test_a_run_that_was_taken_over_stores_and_starts_nothing_and_stops_no_other(store):
    called = []

    def work(name: str):
        called.append(name)

    def reply(request):
        if "Observation" in (text := request.messages[-1].text):
            return "Answer: a"
        if (name := text.split()[-1]) == "lost":
            store.write("UPDATE runs SET driver = 'ab.0' WHERE id = 'lost'")
        return f"Action: work[{name}]"

    async def main(agent):
        runs = (agent.arun(name, id=name) for name in ("one", "lost", "two"))
        return await asyncio.gather(*runs, return_exceptions=True)

    one, lost, two = asyncio.run(main(Agent(ScriptedModel(reply), tools=[work], store=store)))
    assert isinstance(lost, Busy) and "taken over" in str(lost)
    assert (one.answer, two.answer, sorted(called)) == ("a", "a", ["one", "two"])
    assert store.entries("lost") == []
    assert store.count_entries("one") == store.count_entries("two") == 7


def test_a_guarded_session_goes_on_across_a_deploy(place):
    @tool(approval=True)
    def pay() -> str:
        return "Paid with 4111."

    def after_tool(ctx, call, output):
        return output.replace("4111", "[card]")

    def worker(reply, **options):
        return Agent(ScriptedModel([reply]), tools=[pay], hooks=[after_tool], store=place, **options)

    paused = worker("Action: pay[]").run("Pay.", owner="al", session="s")
    worker("Answer: Soon.").run("Well?", owner="al", session="s")
    new = worker("Answer: Done.", instructions="Be terse.")
    seen = list(new.stream_resume(paused.id, decision=True, owner="al", position=0))
    assert new.replay(paused.id, owner="al") == seen[-1].result
    assert [event.position for event in new.follow(paused.id, owner="al")] == [0, 1, 2, 3, 3]
    (last := worker("Answer: Yes.")).run("And now?", owner="al", session="s")
    assert "Paid with [card]." in repr(last.model.requests) and last.delete(owner="al") == 3

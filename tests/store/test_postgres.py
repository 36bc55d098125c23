"""What only a server brings: addresses, rights, restarts and lost connections."""

import asyncio
import contextlib
import gc
import random
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.command import thinkact
from tests.scripts import Answer, mass, prompt, scripted
from tests.servers.postgres import PASSWORD, pgbouncer_program
from tests.store.cable import Cable
from tests.store.waiting import until
from thinkact import Agent, InputError, ScriptedModel, ThinkactError, tool
from thinkact.core.errors import Busy, StoreError
from thinkact.store import Store, open_store
from thinkact.store.postgres import database, migrations, presence, server
from thinkact.store.postgres.store import PostgresStore


@pytest.fixture
def address(postgres):
    return postgres.new_schema()


@pytest.fixture
def cable(postgres):
    with contextlib.closing(Cable(postgres)) as cable:
        yield cable


@pytest.fixture
def background():
    """Each worker has a loop of its own."""
    with ThreadPoolExecutor(4) as threads:
        yield lambda job, *args, **options: threads.submit(asyncio.run, job(*args, **options))


def answer(store):
    return scripted([mass("Mars"), Answer("red")], store=store).run("Mars?").answer


# Opening


def test_workers_that_start_together_make_one_schema_beside_the_programs_own_tables(postgres):
    address = postgres.new_database()
    postgres.run("CREATE TABLE runs (miles INTEGER)", address)
    with ThreadPoolExecutor(4) as together:
        assert set(together.map(lambda _: answer(PostgresStore(address)), range(4))) == {"red"}
    counts = "SELECT (SELECT count(*) FROM thinkact.runs), (SELECT count(*) FROM public.runs)"
    assert postgres.run(counts, address) == [(4, 0)]


def test_both_stores_have_the_same_tables_and_columns(address):
    listed = (
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema()"
    )
    on_server = set(map(tuple, open_store(address).query(listed)))
    listed = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    assert on_server ^ set(map(tuple, Store().query(listed))) == {
        ("thinkact_version", "version"),
        ("evaluations", "rowid"),  # which SQLite gives unasked
    }


def test_a_later_step_is_taken_whole_or_not_at_all_and_bars_older_code(address, monkeypatch):
    answer(address)
    later = [*migrations.MIGRATIONS, "ALTER TABLE runs ADD COLUMN mood TEXT"]
    monkeypatch.setattr(migrations, "MIGRATIONS", [*later, "DROP TABLE absent"])
    with pytest.raises(StoreError, match="absent"):
        PostgresStore(address).open()
    monkeypatch.setattr(migrations, "MIGRATIONS", later)
    assert PostgresStore(address).record("last").summary["answer"] == "red"
    monkeypatch.undo()
    with pytest.raises(StoreError, match="newer thinkact"):
        PostgresStore(address).open()


def test_a_database_that_cannot_be_used_says_why(postgres, address):
    postgres.run("CREATE TABLE runs (miles INTEGER)", address)
    causes = {
        address: "another program's tables",
        f"{address}x": "has no schema",
        postgres.address("absent"): '"absent" does not exist',
        postgres.new_database("ENCODING LATIN1 TEMPLATE template0"): "needs one in UTF8",
        f"{postgres.new_schema()}%20-cdefault_transaction_read_only%3Don": "read-only",
    }
    for place, cause in causes.items():
        with pytest.raises(ThinkactError, match=cause):
            open_store(place)


def test_a_worker_needs_no_right_to_create(postgres, address):
    answer(address)
    schema = address.rpartition("%3D")[2]
    postgres.run(
        f"CREATE ROLE worker LOGIN PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA {schema} TO worker;"
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO worker"
    )
    store = open_store(address.replace("tester", "worker"))
    with (owner := open_store(address)).lock_run(run_id := owner.record("last").id):
        assert store.record(run_id).running
    assert answer(store) == "red" and store.delete([run_id])


@pytest.mark.parametrize("scheme", ["postgres", "POSTGRESQL", " postgresql+asyncpg"])
def test_other_spellings_of_the_address_share_one_store(address, scheme):
    assert open_store(address.replace("postgresql", scheme) + "\n") is open_store(address)


def test_no_error_shows_the_password(postgres, tmp_path):
    host = postgres.address().rpartition("@")[2]
    written = [
        "hunter2",
        "x@hunter2",
        "x/hunter2",
        "hunter2/x",
        "hunter2%zz",
        "hunter2%00",
        "hunter2 x",
        "1/hunter2",
    ]
    places = [f"postgresql://tester:{password}@{host}" for password in written] + [
        f"postgresql://tester@{host}?password=hunter2",
        f"postgresql://tester@{host}?password=x&hunter2=y",
        f"postgresql://tester:hunter2@/db?host={tmp_path}",
        f"postgresql://tester:hunter2@{host}?sslmode=odd",
        f"mysql://tester:hunter2@{host}",
        f"host={tmp_path} password=hunter2",
    ]
    for place in places:
        with pytest.raises(ThinkactError) as raised:
            answer(place)
        assert "hunter2" not in "".join(traceback.format_exception(raised.value))
    ended = thinkact("runs", env={"THINKACT_STORE": places[0]})
    assert ended.returncode and "password authentication failed" in " ".join(ended.stderr.split())
    assert "hunter2" not in ended.stderr and "Traceback" not in ended.stderr


def test_no_run_holds_the_password(address, monkeypatch):
    monkeypatch.setenv("THINKACT_STORE", address)
    assert answer(None) == "red"
    exported = thinkact("export", "last").stdout
    assert "Mars?" in exported and "s3cret" not in exported


def test_without_the_extra_the_error_names_it(address, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"\[postgres\]"):
        open_store(address)


def test_a_store_that_is_dropped_gives_up_its_connections(postgres, address):
    count = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'mine'"
    agents = [scripted([Answer("a")], store=f"{address}&application_name=mine") for _ in range(20)]
    assert {agent.run("?").answer for agent in agents} == {"a"}
    assert 2 <= postgres.run(count)[0][0] <= database.MOST_CONNECTIONS + 1
    del agents
    until(lambda: gc.collect() >= 0 and postgres.run(count) == [(0,)])


# Workers


class Shop:
    """It ships two orders. The first worker to come to `gate` waits there."""

    def __init__(self, gate=None):
        self.shipped, self.arrived, self.may_go, self._gate = [], threading.Event(), threading.Event(), gate

    def agent(self, address):
        def ship(order: int):
            self.shipped.append(order)
            self._pass("tool")
            return f"sent {order}"

        def reply(request):
            self._pass("model")
            done = prompt(request).count("Observation: sent")
            return "Answer: both" if done >= 2 else f"Action: ship[{done}]"

        return Agent(ScriptedModel(reply), tools=[ship], format="text", store=PostgresStore(address))

    def _pass(self, gate):
        if gate == self._gate and not self.arrived.is_set():
            self.arrived.set()
            assert self.may_go.wait(60)


KILLED = """
import os, sys
from thinkact import Agent, ScriptedModel

def ship(order: int):
    return f"sent {order}"

reply = lambda request: os._exit(1) if len(request.messages) > 2 else "Action: ship[0]"
Agent(ScriptedModel(reply), tools=[ship], format="text", store=sys.argv[1]).run("Ship.")
"""


def test_a_dead_workers_run_is_taken_over(address):
    assert subprocess.run([sys.executable, "-c", KILLED, address]).returncode == 1
    agent = (shop := Shop()).agent(address)
    until(lambda: agent.store.record("last").status == "interrupted")
    assert (agent.resume("last").answer, shop.shipped) == ("both", [1])


@pytest.fixture
def pooled(postgres):
    if not pgbouncer_program():
        pytest.skip("PgBouncer is not installed")
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(postgres.pooled(**settings))


@pytest.mark.parametrize("mode", ["transaction", "statement"])
@pytest.mark.parametrize(("in_turn", "processes"), [(0, 1), (0, 3), (1, 2), (1, 3)])
def test_a_pooler_that_shares_sessions_is_refused_before_anything_is_set(
    postgres, pooled, mode, in_turn, processes
):
    address, direct = pooled(pool_mode=mode, server_round_robin=in_turn, default_pool_size=processes)
    with ThreadPoolExecutor(processes) as together:  # which fills the pool
        list(together.map(lambda _: postgres.run("SELECT pg_sleep(0.1)", address), range(processes)))
    with pytest.raises(InputError, match="pool_mode=session"):
        answer(address)
    changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name != 'application_name'"
    assert [postgres.run(changed, address) for _ in range(processes)] == [[]] * processes
    assert postgres.run("SELECT 1 FROM pg_namespace WHERE nspname = 'thinkact'", direct) == []


def test_behind_a_pooler_in_session_mode_a_dead_workers_run_is_taken_over(postgres, pooled):
    address, _ = pooled(pool_mode="session")
    test_a_dead_workers_run_is_taken_over(address)
    assert postgres.run("SHOW search_path", address) == [('"$user", public',)]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(server, "SILENT_SECONDS", 1.0)
    monkeypatch.setattr(presence, "_SECONDS_TO_RETURN", 0.0)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("gate", ["model", "tool"])
def test_a_cut_off_worker_is_replaced_and_neither_writes_nor_acts_again(address, cable, background, gate):
    shop = Shop(gate)
    old, new = background(shop.agent(cable.leading_to(address)).arun, "Ship."), shop.agent(address)
    assert shop.arrived.wait(60)
    cable.whole.clear()
    until(lambda: not new.store.record("last").running)
    result = new.resume("last")
    if gate == "tool":
        assert [call.reason for call in result.pending] == ["doubt"]
    stored, shipped = (new.store.record("last"), new.store.entries(result.id)), list(shop.shipped)
    cable.whole.set()
    shop.may_go.set()
    with pytest.raises(Busy, match="taken over"):
        old.result(60)
    assert (new.store.record("last"), new.store.entries(result.id)) == stored
    assert shop.shipped == shipped == ([0] if gate == "tool" else [0, 1])


@pytest.mark.usefixtures("impatient")
def test_a_cut_off_turn_stops_once_its_session_has_gone_on(address, cable, background):
    shop = Shop("model")
    old, new = (
        background(shop.agent(cable.leading_to(address)).arun, "Ship.", session="1"),
        shop.agent(address),
    )
    assert shop.arrived.wait(60)
    cable.whole.clear()
    assert new.run("Ship, I said.", session="1").answer == "both"
    cable.whole.set()
    shop.may_go.set()
    with pytest.raises(Busy, match="taken over"):
        old.result(60)
    assert shop.shipped == [0, 1]


@pytest.mark.usefixtures("impatient")
def test_a_cut_off_worker_whom_nobody_replaced_goes_on(address, cable, background):
    shop, store = Shop("tool"), open_store(address)
    old = background(shop.agent(cable.leading_to(address)).arun, "Ship.")
    assert shop.arrived.wait(60)
    cable.whole.clear()
    until(lambda: not store.record("last").running)
    cable.whole.set()
    until(lambda: store.record("last").running)
    shop.may_go.set()
    assert (old.result(60).answer, shop.shipped) == ("both", [0, 1])


@pytest.mark.parametrize("crash", [False, True])
def test_a_run_goes_on_through_a_restart_and_stays_its_workers(postgres, address, background, crash):
    shop = Shop("tool")
    run, other = background(shop.agent(address).arun, "Ship."), shop.agent(address)
    assert shop.arrived.wait(60) and other.store.record("last").running
    postgres.stop(crash=crash)
    thief = background(other.aresume, "last")
    postgres.start()
    with pytest.raises(Busy, match="already running"):
        thief.result(60)
    postgres.stop(crash=crash)
    shop.may_go.set()
    postgres.start()
    assert (run.result(60).answer, shop.shipped) == ("both", [0, 1])
    assert other.replay("last").answer == "both"


def test_a_server_that_stays_away_fails_the_run_and_frees_it_later(
    postgres, address, background, monkeypatch
):
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0.1)
    shop = Shop("model")
    run = background((agent := shop.agent(address)).arun, "Ship.")
    assert shop.arrived.wait(60)
    postgres.stop()
    try:
        shop.may_go.set()
        with pytest.raises(StoreError, match="Cannot use the store at postgresql://tester@"):
            run.result(60)
    finally:
        postgres.start()
    assert shop.shipped == []
    until(lambda: postgres.run("SELECT driver FROM runs", address) == [(None,)])
    assert (agent.resume("last").answer, shop.shipped) == ("both", [0, 1])


def test_lost_replies_change_nothing(address, cable, monkeypatch):
    """Whichever statement was done but not acknowledged, be it a commit."""
    monkeypatch.setattr(database, "_SECONDS_BETWEEN_TRIES", 0)
    monkeypatch.setattr(presence, "_SECONDS_TO_RETURN", 0.0)
    sent, chance = [], random.Random(5)

    @tool(approval=True)
    def send():
        sent.append(1)
        return "sent"

    def reply(request):
        return "Answer: done" if "sent" in request.messages[-1].text else "Action: send[]"

    store = open_store(cable.leading_to(address))
    agent, losses = Agent(ScriptedModel(reply), tools=[send], store=store), []

    def loses_reply(request):
        lost = chance.random() < (0.3 if b"COMMIT" in request else 0.03)
        losses.extend([request] if lost else [])
        return lost

    cable.loses_reply = loses_reply
    for turn in range(1, 5):
        paused = agent.run("Send.", session="1", files=[(f"{turn}.txt", b"text %d" % turn)])
        agent.decide(paused.id, True)
        assert agent.resume(paused.id).answer == agent.replay(paused.id).answer == "done"
        assert len(sent) == len(store.records()) == turn
    assert sum(b"COMMIT" in request for request in losses) > 5
    assert not store.query("SELECT driver FROM runs WHERE driver IS NOT NULL UNION SELECT driver FROM turns")

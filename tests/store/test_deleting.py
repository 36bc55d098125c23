import random
import re
import sqlite3
import subprocess
import sys
import time

import pytest

from tests.command import thinkact
from tests.scripts import both_formats, prompt
from thinkact import Agent, Diverged, ScriptedModel, tool
from thinkact.core.errors import StoreError
from thinkact.store import Store
from thinkact.store.sql.rows import encode
from thinkact.store.sqlite import database
from thinkact.store.sqlite.migrations import MIGRATIONS


@pytest.fixture
def path(home):
    return home / "runs.sqlite"


def on_disk(path):
    """Read by another process, since closing a file would drop this one's locks on it."""
    files = [str(file) for file in path.parent.glob(f"{path.name}*") if file.is_file()]
    program = "import sys\nfor name in sys.argv[1:]: sys.stdout.buffer.write(open(name, 'rb').read())"
    return subprocess.run([sys.executable, "-S", "-c", program, *files], capture_output=True).stdout


def held(store):
    """All that there is of the store. A server's own files are not ours to clear."""
    if isinstance(store, Store):
        return on_disk(store.path)
    tables = store.query("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    return repr([tuple(row) for (name,) in tables for row in store.query(f"SELECT * FROM {name}")]).encode()


def echo(request):
    return f"Answer: {request.messages[-1].text.upper()[-3000:]}"


@tool(approval=True)
def send():
    return "sent"


def chat(agent, *questions):
    ids = [None]
    for question in questions:
        ids.append(agent.run(question, after=ids[-1]).id)
    return ids[1:]


def test_no_text_is_left_while_another_process_has_the_store_open(store):
    agent = Agent(ScriptedModel(echo), store=store)
    secret, _ = agent.run("my secret " * 900), agent.run("harmless")
    assert b"my secret" in held(store)
    assert thinkact("delete", secret.id).stderr == "Deleted 1 run.\n"
    assert b"my secret" not in held(store).lower() and b"harmless" in held(store)


def test_rows_that_moved_between_pages_leave_no_copy(path):
    chance, agent, kept = random.Random(1), Agent(ScriptedModel(echo), store=path), {}
    for start in (0, 1000):
        for n in range(start, start + 150):
            kept[n] = agent.run(f"mark{n}x " * chance.choice([1, 3, 20, 100, 700])).id
        assert agent.store.delete([kept.pop(n) for n in chance.sample(sorted(kept), len(kept) // 2)])
        assert {int(n) for n in re.findall(rb"mark(\d+)x", on_disk(path))} == set(kept)


def test_a_reader_that_keeps_the_log_is_reported(path, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_WAIT_SECONDS", 0.05)
    agent = Agent(ScriptedModel(echo), store=path)
    run_id, reader = agent.run("my secret").id, sqlite3.connect(path, isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM runs").fetchall()
    assert not agent.store.delete([run_id]) and not agent.store.exists(run_id)
    reader.close()
    assert agent.store.delete([]) and b"my secret" not in on_disk(path)


@both_formats
@pytest.mark.parametrize("order", [[[0]], [[1]], [[0, 2]], [[1], [0]], [[0], [1], [2]]])
def test_follow_ups_lose_the_deleted_turns_and_still_replay_and_go_on(store, format, order):
    asked = []

    def reply(request):
        asked.append(prompt(request))
        return "Action: send[]" if request.messages[-1].text.endswith("Send it.") else echo(request)

    agent, words = (
        Agent(ScriptedModel(reply), tools=[send], format=format, store=store),
        ["red", "blue", "lime"],
    )
    ids = chat(agent, *(f"my {word} secret" for word in words), "harmless", "Send it.")
    fork = agent.fork(ids[3], step=1).id
    for places in order:
        agent.store.delete([ids[place] for place in places])
    kept = [word for place, word in enumerate(words) if not any(place in places for places in order)]
    assert [word for word in words if f"my {word} secret".encode() in held(store).lower()] == kept
    assert "HARMLESS" in agent.replay(ids[3]).answer and "HARMLESS" in agent.replay(fork).answer
    assert "SENT" in agent.resume(ids[4], decision=True).answer
    assert re.findall(r"my (\w+) secret", asked[-1]) == kept and "harmless" in asked[-1]
    with pytest.raises(Diverged, match="Be terse"):
        Agent(agent.model, tools=[send], format=format, store=store, instructions="Be terse.").replay(ids[3])


def test_a_follow_up_stored_by_the_first_release_loses_the_turn_too(path):
    agent = Agent(ScriptedModel(echo))
    ids = chat(agent, "my secret", "harmless", "last")
    write_as_released(path, agent.store, ids)
    store = Store(path)
    assert [store.record(id) for id in ids] == [agent.store.record(id) for id in ids]
    store.delete(ids[:1])
    assert b"my secret" not in on_disk(path).lower()
    assert [turn.question for turn in store.record(ids[2]).settings.history] == ["harmless"]
    assert Agent(agent.model, store=store).replay(ids[2]).answer == "QUESTION: LAST"


def write_as_released(path, store, ids):
    old = database.SqliteDatabase(path, MIGRATIONS[:1])
    for record in map(store.record, ids):
        texts = (record.question, encode(record.summary), encode(record.settings.to_json()))
        old.write(
            "INSERT INTO runs VALUES (NULL, ?, ?, 'answered', NULL, NULL, NULL, 0, 0, ?, ?, ?)",
            (record.id, record.created, *texts),
        )
        for entry in store.entries(record.id):
            row = (record.id, entry.key, entry.kind, encode(entry.request), encode(entry.result))
            old.write("INSERT INTO entries VALUES (NULL, ?, ?, ?, 0, 0, ?, ?)", row)
    old.close()


def test_a_running_follow_up_keeps_its_conversation(store):
    agent = Agent(ScriptedModel(echo), store=store)
    (first, _, last), other = chat(agent, "one", "two", "three"), agent.run("other").id
    with agent.store.lock_run(last):
        assert agent.store.older_than(time.time() + 1) == [other]
        with pytest.raises(StoreError, match=f"{last} is already running"):
            agent.store.delete([first])
    assert len(agent.store.record(last).settings.history) == 2


def test_forks_of_a_deleted_run_are_named(store):
    agent = Agent(ScriptedModel(echo), store=store)
    parent = agent.run("one").id
    fork = agent.fork(parent, step=1).id
    assert fork in thinkact("delete", parent).stderr.partition("Forks keep")[2]

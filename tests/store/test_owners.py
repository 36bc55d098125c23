import subprocess
import sys

import pytest

from tests.store.waiting import when_free
from thinkact.core.entry import Entry
from thinkact.core.errors import Busy, InputError
from thinkact.core.record import Record
from thinkact.core.settings import Settings
from thinkact.store.run_file import read_run_file, write_run_file


def record(id, after=None, **fields):
    return Record(id, "Why?", 1.0, Settings(after=after), **fields)


def ids(records):
    return [one.id for one in records]


def refusal(store, id, **whose):
    with pytest.raises(InputError) as raised:
        store.record(id, **whose)
    return str(raised.value).replace(id, "ID")


def test_an_id_a_prefix_and_last_are_found_only_among_the_owners_runs(store):
    for id, owner in [("ab1", "alice"), ("ab2", None), ("ab3", "bob")]:
        store.create(record(id, owner=owner))
    for owner, id in [("alice", "ab1"), (None, "ab2"), ("bob", "ab3")]:
        assert {store.record(name, owner=owner).id for name in (id, "ab", "last")} == {id}
        assert ids(store.records(owner=owner)) == [id]
    assert store.record("last").owner == "bob"
    assert ids(store.records()) == ["ab3", "ab2", "ab1"]
    missing = refusal(store, "zz9", owner="bob")
    assert refusal(store, "ab1", owner="bob") == refusal(store, "ab1", owner=None) == missing
    assert refusal(store, "last", owner="carol") == missing


def test_a_sessions_name_belongs_to_its_owner(store):
    for id, owner, session in [("a", "alice", "1"), ("b", "bob", "1"), ("c", "alice", "2"), ("d", None, "1")]:
        store.create(record(id, owner=owner, session=session))
    assert store.record("last", owner="alice", session="1").id == "a"
    assert ids(store.records(owner=None, session="1")) == ["d"]
    assert store.record("c").listing().items() >= {("owner", "alice"), ("session", "2")}


def test_odd_names_come_back_whole_and_never_become_one(store):
    names = ["", "a", "A", "a ", "a\0", "a?", "a\ud800", "a\\ud800", "a\\u0000", "a%", "é", "😀" * 256]
    for number, name in enumerate(names):
        store.create(record(f"r{number}", owner=name, session=name))
    for name in names:
        assert [(one.owner, one.session) for one in store.records(owner=name)] == [(name, name)]
    assert store.records(owner=None) == []
    with pytest.raises(InputError, match="limit of 256 characters"):
        store.create(record("long", owner="a" * 257))


def test_a_run_file_holds_the_owner_and_the_session(tmp_path):
    write_run_file(tmp_path / "run.json", record("a", owner="alice", session="1"), [])
    read, _ = read_run_file(tmp_path / "run.json")
    assert (read.owner, read.session) == ("alice", "1")


HOLD = """
import sys
from thinkact.store import open_store
with open_store(sys.argv[1]).lock_session("alice", "1"):
    print(flush=True)
    input()
"""


def test_a_session_has_one_turn_at_a_time_and_a_kill_frees_it(store, place):
    command = [sys.executable, "-c", HOLD, place]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(Busy, match="middle of a turn"), store.lock_session("alice", "1"):
            pass
        with store.lock_session("bob", "1"), store.lock_session(None, "1"), store.lock_session("alice", "2"):
            other.kill()
    with (
        when_free(lambda: store.lock_session("alice", "1")),
        pytest.raises(Busy),
        store.lock_session("alice", "1"),
    ):
        pass
    with store.lock_session("alice", "1"):
        pass


def test_entries_are_read_from_a_position(store):
    entries = [Entry(f"note.{number}", "note", {}, {"n": number}) for number in range(3)]
    store.create(record("a"), entries)
    assert [store.entries("a", start) for start in (0, 2, 9)] == [entries, entries[2:], []]


def test_a_file_is_stored_once_and_goes_with_the_last_run_that_uses_it(store):
    store.create(record("first"), files=[b"\0bill", b"\0bill"])
    [bill] = store.attachments("first")
    store.create(record("fork", parent="first"))
    store.create(record("other"))
    assert store.attach("other", b"\0bill") == bill
    for id in ("first", "other", "fork"):
        assert store.attachment(bill) == b"\0bill"
        store.delete([id])
    assert store.attachment(bill) is None


def test_the_files_of_a_deleted_turn_go_from_its_follow_ups(store):
    store.create(record("first"), files=[b"bill"])
    store.create(record("second", after="first"), files=[b"photo"])
    store.create(record("third", after="second"))
    assert {store.attachment(digest) for digest in store.attachments("third")} == {b"bill", b"photo"}
    [bill] = store.attachments("first")
    store.delete(["first"])
    assert store.attachment(bill) is None
    assert [store.attachment(digest) for digest in store.attachments("third")] == [b"photo"]

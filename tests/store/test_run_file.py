import contextlib
import copy
import io
import json
import re
from pathlib import Path

import pytest

from tests.command import thinkact
from tests.scripts import Answer, scripted
from tests.store.every_kind import CASES, export
from thinkact import InputError
from thinkact.cli.transcript import print_ending, print_raw, print_steps
from thinkact.core import limits
from thinkact.core.kinds import KINDS
from thinkact.core.scope import Scope
from thinkact.html.page import run_page
from thinkact.results.events import events_of
from thinkact.results.result import read_result
from thinkact.store.run_file import FORMAT_VERSION, read_run_file, run_file_text
from thinkact.strategies import Outcome

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests" / "fixtures" / "kinds-1"


def holds_all_of(new, old):
    """An upgrade may only add fields."""
    if isinstance(old, dict):
        return all(holds_all_of(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@pytest.mark.parametrize("name", [file.stem for file in sorted(RELEASED.iterdir())])
def test_a_released_run_is_read_whole_and_replays(name):
    file = RELEASED / f"{name}.json"
    stored = json.loads(file.read_bytes())
    written = json.loads(run_file_text(*read_run_file(file)))
    written["entries"] = [entry for entry in written["entries"] if entry["kind"] != "limit"]
    assert holds_all_of(written, stored | {"format_version": FORMAT_VERSION})
    assert CASES[name]()[0].replay(file).answer == stored["run"]["summary"]["answer"]


@pytest.mark.parametrize("name", CASES)
def test_what_is_written_has_the_declared_kinds_and_shapes(name, tmp_path):
    _, entries = read_run_file(export(name, tmp_path))
    assert {entry.kind for entry in entries} <= set(KINDS)


def test_the_architecture_lists_every_kind():
    table = (
        (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("| Kind |")[2].partition("\n\n")[0]
    )
    first_column = " ".join(row.split("|")[1] for row in table.splitlines()[2:])
    assert sorted(re.findall(r"`(\w+)`", first_column)) == sorted(KINDS)


def test_a_file_with_empty_settings_is_refused_by_every_command(tmp_path):
    stored = json.loads((RELEASED / "voted.json").read_bytes())
    stored["run"]["settings"] = {}
    (file := tmp_path / "run.json").write_text(json.dumps(stored))
    for command in ("replay", "import"):
        done = thinkact(command, file)
        assert (done.returncode, "its settings lack model" in done.stderr) == (2, True), done.stderr


def damaged(value, whole):
    """The whole, with each part of the value in turn of another type, and then left out."""
    for place in list(value if isinstance(value, dict) else range(len(value))):
        kept = copy.copy(value)
        if isinstance(value[place], dict | list) and place not in ("parameters", "args", "options"):
            yield from damaged(value[place], whole)
        value[place] = [None] if isinstance(value[place], str | None) else "text"
        yield whole
        del value[place]
        yield whole
        value.clear()
        value.update(kept) if isinstance(value, dict) else value.extend(kept)


@pytest.mark.parametrize("name", ["approved", "edited", "followed_up", "in_a_world", "voted"])
def test_a_damaged_file_is_refused_or_else_every_reader_takes_it(name, tmp_path):
    stored, file, read = json.loads((RELEASED / f"{name}.json").read_bytes()), tmp_path / "run.json", []
    for variant in damaged(stored, stored):
        file.write_text(json.dumps(variant))
        with contextlib.suppress(InputError):
            read.append(read_run_file(file))
    assert read
    for record, entries in read:
        result, screen = read_result(record, entries), io.StringIO()
        print_steps(result.steps, screen)
        print_ending(result, screen)
        print_raw(entries, screen, Scope())
        assert all(event.scope for entry in entries for event in events_of(entry))
        assert record.id in run_page(record, result, entries)


@pytest.mark.parametrize("kind", ["today", "validation", "approval", "world", "settings", "edit"])
def test_a_users_own_kind_holds_any_json(kind, tmp_path):
    async def mine(run, task):
        async def anything():
            return {"odd": [1, None]}

        return Outcome(await run.effect(kind, {"why": 2}, anything), "my own reason")

    agent = scripted([], strategy=mine)
    agent.export(agent.run("?").id, tmp_path / "run.json")
    assert agent.replay(tmp_path / "run.json").answer == {"odd": [1, None]}


def test_text_that_is_not_valid_unicode_is_no_damage(tmp_path):
    agent = scripted([Answer("half \ud83d")], instructions="half \ud83d")
    agent.export(agent.run("?").id, tmp_path / "run.json")
    assert agent.replay(tmp_path / "run.json").answer == "half \ud83d"


def test_a_file_past_the_limit_is_refused_unread_and_is_never_written(tmp_path, monkeypatch):
    with (file := tmp_path / "run.json").open("wb") as sparse:
        sparse.truncate(limits.RUN_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 250 MB"):
        read_run_file(file)
    monkeypatch.setattr(limits, "RUN_FILE_BYTES", 2**20)
    agent = scripted([Answer("long " * 100_000)])
    with pytest.raises(InputError, match="over the limit of 1 MB"):
        agent.export(agent.run("?").id, file)

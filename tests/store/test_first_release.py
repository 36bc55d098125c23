import json
from pathlib import Path

import pytest

from tests.scripts import calls
from tests.store.first_release import CASES, agent, pin, run, send
from thinkact import Agent, Diverged, ScriptedModel
from thinkact.store.run_file import read_run_file

RELEASED = Path(__file__).parents[1] / "fixtures" / "edition-1"


@pytest.mark.parametrize("name", CASES)
def test_a_released_run_replays_as_it_was_read_then(name):
    stored = json.loads((RELEASED / f"{name}.json").read_bytes())["run"]["summary"]
    replayed = agent(name, []).replay(RELEASED / f"{name}.json")
    assert (replayed.answer, replayed.stop_reason) == (stored["answer"], stored["stop_reason"])


@pytest.mark.parametrize("name", ["misread", "prose_as_call", "planned"])
def test_a_released_run_goes_on_with_todays_reader(name):
    going_on = agent(name, ['Action: pin[package="go", version=1.20]', "Answer: done"])
    record, entries = read_run_file(RELEASED / f"{name}.json")
    going_on.store.create(record, entries)
    result = going_on.resume(record.id, decision=True)
    assert [call.observation for call in calls(result)[-2:]] == ["Sent it.", "go 1.20"]
    assert going_on.replay(record.id).answer == result.answer == "done"


def test_a_tool_that_has_really_changed_still_diverges():
    def changed(package: str, version: float): ...

    changed.__name__, changed.__doc__ = pin.__name__, pin.__doc__
    with pytest.raises(Diverged, match="version"):
        Agent(ScriptedModel([]), tools=[changed, run, send]).replay(RELEASED / "misread.json")

import functools
import runpy
import sqlite3
from contextlib import closing

import pytest

from tests.evaluation.test_runner import SUMS, adder
from thinkact import Agent, Library, ScriptedModel, Tables
from thinkact.evaluation import evaluate

TOOLS = """
RATES = {{"tea": {rate}}}
calls = []

def rate_of(item):
    return RATES[item]

def price(item: str, times: int) -> int:
    "{words}"
    calls.append(item)
    return times * rate_of(item)

def unrelated():
    return {other}
"""


def begin(folder, *, rate=2, words="Price an item.", other=0, times=1, note="Tea is hot.", row=1, **given):
    """Set up an agent afresh, as another process would, and leave one case unfinished."""
    (folder / "tools.py").write_text(TOOLS.format(rate=rate, words=words, other=other))
    (folder / "docs").mkdir(exist_ok=True)
    (folder / "docs" / "tea.md").write_text(note)
    with closing(sqlite3.connect(folder / "shop.db")) as connection, connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [f"t{row}"]).fetchone():
            connection.execute(f"CREATE TABLE t{row} (x)")
    price = functools.partial(runpy.run_path(str(folder / "tools.py"))["price"], times=times)
    clerk = Agent(ScriptedModel([]), instructions=given.pop("clerk", "Be kind.")).as_tool("clerk", "Ask.")
    tools = [price, clerk, Library(folder / "docs"), Tables(folder / "shop.db")]
    return evaluate(adder(down={9}, store=folder / "runs", tools=tools, **given), SUMS, name="sums")["id"]


@pytest.fixture(autouse=True)
def by_words(monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"instructions": "Disagree."}, "prompt"),
        ({"temperature": 0.5}, "options"),
        ({"rate": 3}, "tools"),
        ({"words": "Weigh an item."}, "tools"),
        ({"times": 2}, "tools"),
        ({"clerk": "Be rude."}, "tools"),
        ({"note": "Tea is wet."}, "documents"),
        ({"row": 2}, "tools, tables"),
    ],
)
def test_a_change_starts_a_new_evaluation_and_is_named(tmp_path, change, named):
    first = begin(tmp_path)
    with pytest.warns(UserWarning, match=f"{first} is not resumed, because of a change of: {named}[.]"):
        assert begin(tmp_path, **change) != first


def test_it_resumes_after_files_are_saved_again_or_unrelated_code_changes(tmp_path):
    assert begin(tmp_path) == begin(tmp_path, other=1)

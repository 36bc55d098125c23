"""The manual's recipe for files, on the protocol's own filesystem server."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.scripts import Answer, calls, scripted
from thinkact import MCP, run_python

PLACES = os.pathsep.join([os.environ["PATH"], str(Path(sys.prefix, "node", "node_modules", ".bin"))])
PROGRAM = shutil.which("mcp-server-filesystem", path=PLACES)


@pytest.mark.heavy
@pytest.mark.skipif(not PROGRAM, reason="needs npm install -g @modelcontextprotocol/server-filesystem")
def test_reading_is_free_and_writing_waits(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "mcp.md").read_text("utf-8")
    recipe = shlex.split(re.search(r"thinkact ask .*mcp-server-filesystem.*", manual)[0])
    assert "--trust-mcp-hints" in recipe
    monkeypatch.setenv("PATH", PLACES)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outside.txt").write_text("private")
    (folder := tmp_path / "project").mkdir()
    (folder / "todo.txt").write_text("buy tea")
    moves = [
        ("read_text_file", {"path": str(tmp_path / "outside.txt")}),
        ("run_python", {"code": "read_text_file('todo.txt')"}),
        ("write_file", {"path": "done.txt", "content": "tea"}),
        Answer("Done."),
    ]
    with scripted(
        moves, tools=[MCP(recipe[recipe.index("--mcp") + 1], trust_hints=True), run_python]
    ) as agent:
        paused = agent.run("Do the list.")
        assert "Access denied" in calls(paused)[0].error and "buy tea" in calls(paused)[1].observation
        assert [call.tool for call in paused.pending] == ["write_file"] and not (folder / "done.txt").exists()
        agent.resume(paused.id, decision=True)
    assert (folder / "done.txt").read_text() == "tea"

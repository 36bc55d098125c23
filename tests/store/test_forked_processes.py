"""A used agent in a process that forks, as under `gunicorn --preload`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")

START = """
import gc, os, signal, sys, threading, time
from thinkact import Agent, ScriptedModel, ThinkactError, tool

parent, entered, may_end = os.getpid(), threading.Event(), threading.Event()

@tool(repeatable=True)
def work(how: str):
    if how == "die" and os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "wait" and not entered.is_set():
        entered.set()
        may_end.wait()
    return "done"

def reply(request):
    last = request.messages[-1].text
    return "Answer: done" if "done" in last else f"Action: work[{last.split()[-1]}]"

def make():
    return Agent(ScriptedModel(reply), tools=[work], store=os.environ.get("THINKACT_STORE", "runs.db"))

def once_noticed():
    while agent.store.record("last").running:
        time.sleep(0.01)

agent = make()
agent.run("warm")
"""


def printed(program, folder):
    ended = subprocess.run(
        [sys.executable, "-c", START + program], cwd=folder, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 0 and "Traceback" not in ended.stderr, ended.stderr
    return ended.stdout.split()


@pytest.mark.usefixtures("place")
def test_a_childs_exit_leaves_the_parents_run_locked(tmp_path):
    program = """
running = threading.Thread(target=agent.run, args=["wait"])
running.start()
entered.wait()
if not os.fork():
    sys.exit()
os.wait()
print(make().store.record("last").status, make().store.record("last").summary == {})
try:
    make().resume("last")
except ThinkactError as error:
    print("already running" in str(error))
may_end.set()
running.join()
print(make().store.record("last").status)
"""
    assert printed(program, tmp_path) == ["running", "True", "True", "answered"]


@pytest.mark.parametrize("resumer", ["agent", "make()"])
@pytest.mark.usefixtures("place")
def test_a_killed_childs_run_is_resumed(tmp_path, resumer):
    program = f"""
if not os.fork():
    agent.run("die")
os.wait()
once_noticed()
print(agent.store.record("last").status, {resumer}.resume("last").answer)
"""
    assert printed(program, tmp_path) == ["interrupted", "done"]


@pytest.mark.usefixtures("place")
def test_a_child_that_outlives_a_killed_parent_resumes_its_run(tmp_path):
    program = """
if os.fork():
    os.wait()
    os._exit(0)
threading.Thread(target=agent.run, args=["wait"], daemon=True).start()
entered.wait()
driver = os.getpid()
if os.fork():
    os.kill(driver, signal.SIGKILL)
while os.getppid() == driver:
    may_end.wait(0.01)
once_noticed()
print(agent.resume("last").answer, flush=True)
os._exit(0)
"""
    assert printed(program, tmp_path) == ["done"]


@pytest.mark.usefixtures("place")
def test_forks_in_the_midst_of_runs_lose_nothing(tmp_path):
    program = """
def ask():
    for _ in range(40):
        agent.run("parent")
busy = threading.Thread(target=ask)
busy.start()
for _ in range(8):
    if not os.fork():
        for _ in range(5):
            agent.run("child")
        os._exit(0)
busy.join()
del agent
gc.collect()
print(*{os.wait()[1] for _ in range(8)})
store = make().store
print(len(store.records(-1, stop_reason="answered")))
print(store.query("PRAGMA integrity_check")[0][0] if hasattr(store, "path") else "ok")
"""
    assert printed(program, tmp_path) == ["0", "81", "ok"]


@pytest.mark.parametrize("deed", ["pass", "served.close()", "assert server() != first"])
def test_a_child_neither_uses_nor_stops_its_parents_mcp_server(tmp_path, deed):
    notes = str(Path(__file__).parents[1] / "servers" / "mcp_notes.py")
    program = f"""
from thinkact import MCP
served = Agent(ScriptedModel(["Action: process[]", "Answer: done"] * 2), tools=[MCP([{notes!r}], trust=True)])
def server():
    return int(served.run("?").steps[0].calls[0].observation)
first = server()
if not os.fork():
    {deed}
    gc.collect()
    sys.exit()
print(os.wait()[1], server() == first)
"""
    assert printed(program, tmp_path) == ["0", "True"]

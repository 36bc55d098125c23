"""A real process is killed inside code, a summary or a question. It resumes, and no tool runs twice."""

import subprocess
import sys

import pytest

from thinkact import Agent, ScriptedModel

PROGRAM = '''
import os, sys
from pathlib import Path
from thinkact import Agent, ScriptedModel, ask_user, run_python, tool

folder, place = Path(sys.argv[1]), sys.argv[2]

def die_at(here):
    if here == place and not (folder / "died").exists():
        (folder / "died").touch()
        os.kill(os.getpid(), 9)

def ship(order: int) -> str:
    """Ship an order."""
    with (folder / "shipped").open("a") as log:
        log.write(f"{order} ")
    return "Shipped. " + "The parcel is on its way. " * 40

@tool(repeatable=True)
def rest() -> None:
    """Rest."""
    die_at("code")

class Guard:
    def before_run(self, context, text):
        die_at("question" if text == "North" else "")

STEPS = [
    "run_python[kept = 41\\nship(1)\\nrest()\\nship(2)]",
    *(f"ship[order={order}]" for order in range(3, 12)),
    "ask_user[Which region?]",
    "run_python[kept + 1]",
]

def reply(request):
    if "You write short notes" in request.messages[0].text:
        die_at("summary")
        return "Orders were shipped."
    done = len(agent.runs()[0].steps)
    return f"Action: {STEPS[done]}" if done < len(STEPS) else "Answer: " + request.messages[-1].text[-2:]

model = ScriptedModel(reply)
model.context_size = 2000
tools = [run_python, ask_user, ship, rest]
agent = Agent(model, tools=tools, store=folder / "db", max_steps=20, hooks=[Guard()])
result = agent.resume("last") if agent.runs() else agent.run("Ship it all.")
if result.pending:
    agent.resume(result.id, reply="North")
'''


@pytest.mark.parametrize("place", ["code", "summary", "question"])
def test_a_killed_long_run_resumes(place, tmp_path):
    command = [sys.executable, "-c", PROGRAM, tmp_path, place]
    killed, resumed = (subprocess.run(command, capture_output=True, text=True, timeout=200) for _ in range(2))
    assert (killed.returncode, resumed.returncode) == (-9, 0), killed.stderr + resumed.stderr
    [result] = Agent(ScriptedModel([]), store=tmp_path / "db").runs()
    assert (result.answer, result.steps[-3].calls[0].observation) == ("42", "North")
    assert (tmp_path / "shipped").read_text().split() == [str(order) for order in range(1, 12)]

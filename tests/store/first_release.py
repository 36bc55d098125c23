"""Runs whose replies or tools today's thinkact reads otherwise than 0.1.0 did.

`fixtures/edition-1` holds them as 0.1.0 wrote them, by `python -m tests.store.first_release FOLDER`.
Each waits for a person's approval at its end, or else has finished.
"""

import enum
import sys
from pathlib import Path
from typing import Annotated

from thinkact import Agent, ScriptedModel, tool


class Speed(enum.Enum):
    SLOW = 1
    FAST = 2


def pin(
    package: Annotated[str, "As the index names it"], version: str, speed: Speed = Speed.SLOW, *extras: str
):
    """Pin a package."""
    return f"{package} {version}"


def run(code: str):
    """Run code."""
    return code


@tool(approval=True)
def send(text: str):
    """Send."""
    return f"Sent {text}."


MISREAD = [
    'Action: pin[package="python", version=3.10]',
    "Gedanke: Los.\nAktion: run\nAktionseingabe: 1",
    "Action: run\nAction Input: one\n\ntwo",
    'Thought: Quoted.\nAction: run\nAction Input: {"code": "\\"a\\"\\n]"}',
    "Action: send[it]",
]
CASES = {
    "misread": ({"format": "text"}, MISREAD),
    "cut_answer": ({"format": "native"}, ["Quiz:\n**Question 1:** 2+2?\n**Answer:** 4"]),
    "prose_as_call": ({"format": "native"}, ['See:\n{"name": "Debug", "args": ["-v"]}', "Action: send[it]"]),
    "last_turn": ({"format": "native", "max_steps": 1}, ["Action: run[1]", '{"name": "Debug", "args": []}']),
    "typed": ({"format": "text", "output": list[int]}, ["Answer: [1, x]", "Answer: [1, 2]\nReasoning: so"]),
    "planned": ({"format": "text", "strategy": "plan-react"}, ["Gedanke: Erst senden.", "Action: send[it]"]),
    "native_votes": ({"format": "native", "strategy": "cot-sc:5"}, ["C++", "Go", "C", "Go", "C#"]),
}


def agent(name, replies, **options):
    return Agent(ScriptedModel(replies), tools=[pin, run, send], **CASES[name][0], **options)


if __name__ == "__main__":
    for name, (_, replies) in CASES.items():
        made = agent(name, replies)
        made.export(made.run("Go on.").id, Path(sys.argv[1], f"{name}.json"))

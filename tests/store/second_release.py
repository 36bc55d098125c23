"""Unfinished runs that between them use all that the second release recorded.

`fixtures/release-2` holds them as that release stored them, and in `results.json` as it read them. Only
public names are used, so `python -m tests.store.second_release STORE [RESULTS]` works with any release.
Each run's script has an outage in it, and the run is stored as it stood then.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

from tests.scripts import Answer, mass, scripted
from tests.store.every_kind import Corridor
from thinkact import Agent, Library, ModelError, Reply, Retry
from thinkact.core.model import NativeCall
from thinkact.strategies import fallback, react

OUTAGE = ModelError("down")
SEARCH = ("search", {"query": "days of leave"})


def signed(planet):
    call = NativeCall(f"id{planet}", "get_planet_mass", json.dumps({"planet": planet}))
    return Reply("", (call,), f"Weigh {planet}.", state={"signature": planet})


class Guard:
    def before_tool(self, ctx, call):
        if call.args["planet"] == "Earth":
            raise Retry("Not Earth.")
        return {"planet": "Mars"}

    def check_answer(self, ctx, answer):
        if answer == "rude":
            raise Retry("Be polite.")
        return answer.replace("secret", "[hidden]")


def page() -> str:
    """Fetch a page."""
    return "a" * 500 + " needle"


def library():
    folder = Path(tempfile.mkdtemp(), "notes")
    folder.mkdir()
    (folder / "handbook.md").write_text("# Handbook\n## Leave\nStaff get 25 days of leave a year.\n")
    return Library(folder)


def twice():
    """A strategy that goes on after its first loop has ended, whatever came of that."""
    return fallback(react(), react(), when=lambda outcome: True)


# The moves, and a function that gives the agent's other arguments.
CASES = {
    "signed": ([signed("Mars"), signed("Earth"), OUTAGE, Answer("b")], lambda: {"format": "native"}),
    "unreadable": (["", "prose", mass("Mars"), "Action: get_planet_mass[Mars", OUTAGE, Answer("b")], dict),
    "unlabelled": ([mass("Mars"), "It is small.", OUTAGE, "It is small."], dict),
    "typed": (
        [Answer("x"), Answer("6"), Answer("y"), OUTAGE, Answer("7")],
        lambda: {"output": int, "strategy": twice()},
    ),
    "voted": (
        [mass("Mars"), Answer("a"), Answer("b"), OUTAGE, Answer("b")],
        lambda: {"strategy": "react-cot-sc:2", "max_steps": 1},
    ),
    "looped": (
        [*[mass("Mars")] * 3, Answer("a"), "Thought: Vary.", OUTAGE, Answer("b")],
        lambda: {"strategy": "reflexion"},
    ),
    "gave_up": (
        ["", "", "", mass("Mars"), mass("Earth"), OUTAGE, Answer("b")],
        lambda: {"strategy": fallback(react(), twice()), "max_steps": 1},
    ),
    "planned": (
        ["Thought: Weigh Mars.", mass("Mars"), OUTAGE, Answer("b")],
        lambda: {"strategy": "plan-react"},
    ),
    "hooked": (
        [
            mass("Earth"),
            mass("Saturn"),
            Answer("rude"),
            Answer("a secret"),
            Answer("rude"),
            OUTAGE,
            Answer("b"),
        ],
        lambda: {"hooks": [Guard()], "strategy": twice()},
    ),
    "checked": (
        [
            SEARCH,
            SEARCH,
            Answer("30 days"),
            Answer("31 days"),
            SEARCH,
            Answer("32 days"),
            OUTAGE,
            Answer("33 days"),
        ],
        lambda: {"tools": [library()], "strategy": twice()},
    ),
    "clipped": (
        [("page", {}), OUTAGE, ("read_more", {"keyword": "needle"}), Answer("b")],
        lambda: {"tools": [page], "max_observation": 300},
    ),
    "world": (
        ["fly", "swim", "Thought: Walk.", OUTAGE, "forward"],
        lambda: {"tools": (), "strategy": "reflexion", "max_steps": 2},
    ),
    "nested": (
        [("expert", {"question": "Mars?"}), OUTAGE, Answer("b")],
        lambda: {
            "tools": [scripted(["", mass("Mars"), Answer("a")], "native", max_steps=1).as_tool("expert")]
        },
    ),
    "forked": ([mass("Mars"), Answer("a"), "", mass("Earth"), OUTAGE, Answer("b")], dict),
    "followed_up": ([Answer("a"), mass("Mars"), OUTAGE, Answer("b")], dict),
    "changed": (
        [mass("Mars"), OUTAGE, mass("Earth"), OUTAGE, Answer("b")],
        lambda: {"instructions": "Be terse."},
    ),
}


def agent(name, moves, store):
    return scripted(moves, store=store, **CASES[name][1]())


def world(name):
    return Corridor() if name == "world" else None


def begin(name, store):
    """Take the run up to its last outage. Returns the agent, whose script has the rest, and the run's id."""
    moves, question = CASES[name][0], "" if name == "world" else "How many days of leave do I get?"
    if name == "changed":
        asyncio.run(scripted(moves[:2], store=store, instructions="Be kind.").arun(question, id=name))
        (changed := agent(name, moves[2:], store)).resume(name)
        return changed, name
    made = agent(name, moves, store)
    after = made.run("Hello?") if name == "followed_up" else None
    asyncio.run(made.arun(question, id=name, world=world(name), after=after))
    return made, made.fork(name, step=2, thought="Try Earth.").id if name == "forked" else name


if __name__ == "__main__":
    os.environ["THINKACT_SEARCH"] = "words"
    ids = {name: begin(name, sys.argv[1])[1] for name in CASES}
    for file in sys.argv[2:]:
        results = [result.to_json() for result in Agent("local", store=sys.argv[1]).runs(limit=None)]
        Path(file).write_text(json.dumps({"ids": ids, "results": results}) + "\n")

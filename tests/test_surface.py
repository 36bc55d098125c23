"""What a release promises: its names, arguments and flags, and that what it stored still opens.

Add to the fixtures when something is added. Never take from them, or rewrite them.
"""

import importlib
import inspect
import json
import shutil
from pathlib import Path

import pytest
import typer

from tests.command import thinkact
from thinkact import Agent, Library, ScriptedModel, calculate, tool
from thinkact.cli import app
from thinkact.models.local.tuned import read_manifest

FIXTURES = Path(__file__).with_name("fixtures")
MODULES = (
    "thinkact",
    "thinkact.strategies",
    "thinkact.evaluation",
    "thinkact.models.hosted",
    "thinkact.models.local",
)


def signature(function):
    named = inspect.signature(function).parameters.values()
    return [each.name for each in named if each.name != "self" and not each.name.startswith("_")]


def surface():
    found = {}
    for name in MODULES:
        module = importlib.import_module(name)
        found[name] = sorted(module.__all__)
        for member in module.__all__:
            value = getattr(module, member)
            if inspect.isfunction(value) or inspect.isfunction(value.__init__):
                found[f"{name}.{member}"] = signature(value)
    for name, method in inspect.getmembers(Agent, inspect.isfunction):
        if not name.startswith("_"):
            found[f"Agent.{name}"] = signature(method)
    for name, command in typer.main.get_command(app).commands.items():
        flags = (flag for option in command.params for flag in (*option.opts, *option.secondary_opts))
        found[f"thinkact {name}"] = sorted(flag for flag in flags if flag.startswith("-"))
    found["--json"] = sorted(Agent(ScriptedModel(["Answer: 1"])).run("One?").to_json())
    return found


def test_the_public_names_and_flags_are_the_pinned_ones():
    assert surface() == json.loads((FIXTURES / "surface.json").read_bytes())


@pytest.fixture
def released(tmp_path):
    """A copy, since opening a store or an index may write beside it."""
    return shutil.copytree(FIXTURES / "formats-1", tmp_path / "formats")


def test_a_released_store_lists_shows_and_replays(released):
    def output(*words):
        done = thinkact(*words, "--json", env={"THINKACT_HOME": str(released)})
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert [run["stop_reason"] for run in output("runs")] == ["answered", "paused", "answered", "answered"]
    shown = output("show", "sevens")
    assert (shown["answer"], shown["citations"][0]["quote"]) == ("42", "42")
    assert output("replay", "sevens")["answer"] == "42"
    (evaluation,) = output("eval", "--list")
    assert output("eval", "--report", evaluation["id"])["metrics"]["em"] == 1


def test_a_released_paused_run_goes_on(released):
    def send(text: str) -> str:
        return f"Sent {text}."

    agent = Agent(
        ScriptedModel(lambda request: "Answer: Done."), tools=[tool(approval=True)(send)], store=released
    )
    result = agent.resume("waiting", decision=True)
    assert (result.steps[0].calls[0].observation, result.answer) == ("Sent hello.", "Done.")


def test_a_released_run_file_replays(released):
    assert Agent(ScriptedModel([]), tools=[calculate]).replay(released / "run.json").answer == "42"


@pytest.mark.heavy
def test_a_released_index_is_searched(released):
    library = Library(released / "index", warn=pytest.fail)
    (hit,) = library.search("who keeps the lighthouse")
    assert library.search("beacon") == [hit]  # found by its vector alone
    assert (hit.title, hit.text) == ("Lighthouse", "The keeper of the lighthouse lives on the island.")


def test_a_released_manifest_gives_its_base_and_prompt(released):
    (released / "tuned" / "adapter.gguf").touch()
    manifest = read_manifest(released / "tuned")
    assert manifest.base == "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert manifest.prompt_settings["strategy"] == "react-dense"

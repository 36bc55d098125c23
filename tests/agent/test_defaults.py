import json
import re

import pytest

from tests.command import thinkact
from thinkact import Agent, Library, ScriptedModel


def forecast(town: str, days: int) -> str:
    """Return the weather."""


def halve(number: float) -> float:
    """Return half of a number."""


def population(town: str) -> int:
    """Return how many people live there."""
    return 4100


def small(*replies, name="local"):
    model = ScriptedModel(list(replies))
    model.small, model.name = True, name
    return model


def texts(request):
    return [message.text for message in request.messages]


@pytest.mark.parametrize(("function", "shown"), [(forecast, True), (halve, True), (population, False)])
def test_a_small_model_is_shown_named_arguments_where_it_must_write_them(function, shown):
    model = small("Answer: Fine.", name="local:tiny")
    Agent(model, tools=[function]).run("Well?")
    call = 'Action: reserve_table[restaurant="The Anchor", guests=4, area="terrace"]'
    assert any(text.endswith(call) for text in texts(model.requests[0])) == shown


@pytest.mark.parametrize(
    ("name", "documents", "shown"),
    [
        ("local", False, True),
        ("local:HuggingFaceTB/SmolLM3-3B:Q8_0", False, True),
        ("local:HuggingFaceTB/SmolLM2-135M-Instruct", False, False),
        ("local", True, False),
    ],
)
def test_only_the_default_model_is_shown_refusals_and_not_beside_documents(tmp_path, name, documents, shown):
    (tmp_path / "note.txt").write_text("All is well.")
    model = small(*["Answer: All is well."] * 3, name=name)
    Agent(model, tools=[forecast, *[Library(tmp_path)] * documents]).run("Well?")
    assert any("I call no tool" in text for text in texts(model.requests[0])) == shown


def test_an_example_calls_only_the_tools_that_it_lists_and_the_real_ones_come_last():
    model = small("Answer: Fine.")
    Agent(model, tools=[forecast]).run("Well?")
    system, *examples, listing, question = texts(model.requests[0])
    assert "forecast" not in "".join([system, *examples])
    assert listing.startswith("Tools:\nforecast[") and question == "Question: Well?"
    called = []
    for text in examples:
        if text.startswith("Tools:"):
            listed = text
        elif "\nAction: " in text:
            called.append(text.partition("\nAction: ")[2].partition("[")[0])
            assert f"\n{called[-1]}[" in listed
    assert "reserve_table" in called


def test_the_examples_give_every_required_argument_and_show_optional_ones_both_given_and_left_out():
    model = small("Answer: Fine.")
    Agent(model, tools=[forecast]).run("Well?")
    prompt = "\n".join(texts(model.requests[0]))
    gives_optional = set()
    for tool, written in re.findall(r"^Action: ([\w.]+)\[(\w+=.*)\]$", prompt, re.MULTILINE):
        listed = re.search(rf"^{re.escape(tool)}\[.*", prompt, re.MULTILINE)[0]
        types, given = dict(re.findall(r"(\w+)=<(.*?)>", listed)), set(re.findall(r"(\w+)=", written))
        optional = {name for name, kind in types.items() if kind.endswith(", optional")}
        assert optional and types.keys() - optional <= given <= types.keys()
        gives_optional.add(bool(optional & given))
    assert gives_optional == {True, False}


def test_the_list_of_tools_stays_put_through_a_conversation():
    model = small("Answer: Fine.", "Answer: Still fine.")
    agent = Agent(model, tools=[forecast], store=True)
    agent.run("Well?", session="chat")
    agent.run("And now?", session="chat")
    first, second = map(texts, model.requests)
    assert second[: len(first)] == first


@pytest.mark.parametrize("strategy", ["cot", "standard"])
def test_a_method_without_tools_is_shown_no_tools_and_no_refusal(strategy):
    model = small("Answer: Fine.")
    Agent(model, tools=[forecast], strategy=strategy).run("Well?")
    examples = "\n".join(texts(model.requests[0])[1:])
    assert "Answer: 153" in examples
    assert not any(words in examples for words in ("Tools:", "no tool", "No tool", "How many litres"))


def test_a_run_whose_examples_list_tools_replays_from_its_file(tmp_path):
    model = small("Thought: I ask.\nAction: population[Wick]", "Thought: Done.\nAnswer: 4100")
    result = Agent(model, tools=[population], store=True).run("How many live in Wick?")
    assert thinkact("export", result.id, "--out", tmp_path / "run.json").returncode == 0
    replayed = thinkact("replay", tmp_path / "run.json", "--json")
    assert replayed.returncode == 0, replayed.stderr
    assert json.loads(replayed.stdout)["answer"] == "4100"


def test_a_very_small_model_is_shown_no_call_of_an_unlisted_tool_and_the_real_names_come_last():
    model = small("Answer: Fine.", name="local:tiny")
    Agent(model, tools=[forecast]).run("Well?")
    system, *examples, names, _ = texts(model.requests[0])
    assert "forecast[town=<string>" in system and names == "Tools:\nforecast: Return the weather."
    for example in "\n".join(examples).split("Tools:")[1:]:
        assert set(re.findall(r"Action: (\w+)", example)) == set(re.findall(r"(?m)^([a-z_]+): ", example))

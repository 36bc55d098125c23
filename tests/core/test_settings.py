import inspect

import pytest

from tests.scripts import get_planet_mass, prompt
from thinkact import Agent, InputError, ScriptedModel
from thinkact.core.options import OPTIONS
from thinkact.core.settings import Settings


def test_every_option_is_an_argument_of_the_agent_unless_only_a_tuned_model_sets_it():
    assert set(OPTIONS) - set(inspect.signature(Agent).parameters) == {"terse"}


def test_an_argument_beats_a_tuned_model_which_beats_the_default():
    model = ScriptedModel(["Answer: 1"])
    model.prompt_settings = {"max_steps": 3, "max_tokens": 30}
    agent = Agent(model, max_steps=4)
    stored = agent.store.record(agent.run("?").id).settings
    assert (stored.max_steps, stored.max_tokens, stored.max_observation) == (4, 30, 10_000)
    assert stored.given == ("max_steps",)


@pytest.mark.parametrize("bad", [{"max_steps": 0}, {"format": "xml"}, {"examples": [3]}])
def test_a_bad_option_is_refused_whoever_chose_it(bad):
    with pytest.raises(InputError):
        Agent(ScriptedModel([]), **bad)
    model = ScriptedModel([])
    model.prompt_settings = bad
    with pytest.raises(InputError):
        Agent(model).run("?")


def test_a_run_stored_without_an_option_gets_its_default():
    assert Settings.from_json({"model": "old"}).max_steps == 10


@pytest.mark.parametrize(("small", "follows_grammar"), [(True, False), (False, True)])
def test_being_small_brings_examples_and_following_a_grammar_brings_one(small, follows_grammar):
    model = ScriptedModel(["Answer: 1"])
    model.small, model.follows_grammar = small, follows_grammar
    assert Agent(model, tools=[get_planet_mass]).run("?").answer == "1"
    [request] = model.requests
    assert ("Observation:" in prompt(request), bool(request.grammar)) == (small, follows_grammar)

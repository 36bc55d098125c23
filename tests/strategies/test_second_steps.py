"""What the agent on documents does by itself when a quick reply is not good enough."""

import pytest

from tests.command import thinkact
from tests.documents.samples import write
from tests.scripts import Answer, both_formats, calls, in_format, scripted
from thinkact import Agent, InputError, Library, ScriptedModel, calculate
from thinkact.core.model import Reply

FILLER = " ".join(f"Rule {n} for a swimmer is about towels." for n in range(75))
COST = ("search", {"query": "boat cost"})
SEARCH, GIVE_UP = ("search", {"query": "pool hours"}), ("not_found", {"message": "Nothing on that."})


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    files = {
        "baths.md": f"## Water\nThe pool has long hours. {FILLER} It shuts at 21:00.",
        "boats.md": "Hiring a boat needs leave from the Harbour Master. A boat costs 40.",
        "people.md": "The Harbour Master is Ida Voss.",
    }
    return Library(write(tmp_path / "notes", files))


def small(moves, library, **options):
    model = ScriptedModel([in_format(move, "text") for move in moves])
    model.small = model.thinks_on_request = True
    return Agent(model, tools=[library, calculate], max_observation=4096, format="text", **options)


def efforts(agent):
    return [request.effort for request in agent.model.requests]


@both_formats
def test_the_best_section_is_read_whole_before_giving_up(library, format, home):
    agent = scripted(
        [SEARCH, GIVE_UP, Answer("At 21:00.")], format, [library], max_observation=4096, store=True
    )
    result = agent.run("What are the pool hours?")
    assert "21:00" not in calls(result)[0].observation
    assert [step.automatic for step in result.steps] == [False, True, False]
    assert calls(result)[1].args == {"name": "notes/baths.md", "section": "Water"}
    assert result.grounded and agent.replay(result.id).answer == "At 21:00."
    assert "Automatic action: read_document" in thinkact("show", "last").stdout


def test_a_run_reads_and_thinks_once_and_then_may_give_up(library):
    agent = small([SEARCH, GIVE_UP, GIVE_UP], library)
    result = agent.run("What are the pool hours?")
    assert result.not_found and efforts(agent) == [None, None, "medium"]
    assert agent.replay(result.id).not_found


@pytest.mark.heavy
def test_a_declaration_stands_if_the_model_says_it_again_in_prose(library, monkeypatch):
    monkeypatch.delenv("THINKACT_SEARCH")
    prose = Answer("The documents do not mention a sauna. The pool has long hours.")
    result = small([SEARCH, GIVE_UP, prose], Library(*library.paths)).run("When is the pool's sauna open?")
    assert (result.answer, result.not_found, result.grounded) == (prose, True, False)


def test_an_automatic_step_can_be_forked_with_another_thought(library):
    agent = small([SEARCH, GIVE_UP, GIVE_UP, "Answer: The pool has long hours."], library)
    child = agent.fork(agent.run("What are the pool hours?").id, step=2, thought="That is enough.")
    assert [(step.automatic, step.answer) for step in child.steps[1:]] == [
        (False, "The pool has long hours.")
    ]
    assert efforts(agent)[-1] is None


def test_a_small_model_that_rewords_its_search_is_led_to_the_name_that_it_found(library):
    first = ("search", {"query": "boat hire"})
    again = "Thought: It needs leave from the Harbour Master.\nAction: search[who allows boat hire]"
    agent = small([first, again, Answer("Ida Voss")], library)
    result = agent.run("Who signs off on boat hire?")
    assert calls(result)[1].args == {"query": "Harbour Master: Who signs off on boat hire?"}
    assert result.steps[1].automatic and result.grounded


def test_a_small_models_sum_goes_through_the_calculator(library):
    total = Answer("At 40 each, 3 boats cost 120.")
    agent = small([COST, total, total, ("calculate", {"expression": "40 * 3"}), total], library)
    assert agent.run("What do 3 boats cost?").grounded
    assert efforts(agent) == [None, None, "medium", None, None]


@pytest.mark.parametrize("stated", [280, 270], ids=["right", "wrong"])
def test_sums_that_the_model_has_written_out_are_checked_as_they_stand(library, stated):
    thinking = f"So 3 boats * 40 = 120, and 4 boats * 40 = 160. In all, 120 + 160 = {stated}."
    worked = Reply(f"Answer: They cost {stated}.", reasoning=thinking)
    agent = small([COST, ("calculate", {"expression": "3 * 4"}), worked, Answer("They cost 280.")], library)
    result = agent.run("What do 3 boats today and 4 tomorrow cost?")
    assert [call.observation for call in result.steps[1].calls] == ["120", "160", "280"]
    assert result.steps[1].automatic and result.steps[1].thought == thinking
    assert result.grounded and agent.replay(result.id).answer == "They cost 280."


def test_a_written_sum_of_figures_from_nowhere_is_not_run(library):
    worked = Reply("Answer: They cost 280.", reasoning="That is 120 + 160 = 280.")
    whole = ("calculate", {"expression": "3 * 40 + 4 * 40"})
    agent = small([COST, whole, worked, whole, Answer("They cost 280.")], library)
    result = agent.run("What do 3 boats today and 4 tomorrow cost?")
    assert [call.args for call in calls(result)[1:]] == [whole[1]] and result.grounded


@pytest.mark.parametrize(
    ("question", "thinks"),
    [
        ("What does a boat cost?", False),
        ("I am new here. What does a boat cost?", False),
        ("What does a boat cost for 6 friends?", True),
        ("What does a boat cost? Whose leave does it need?", True),
        ("What does a rowing boat cost today, and whose leave does hiring need?", True),
    ],
)
def test_only_a_question_with_figures_or_parts_gets_thinking(library, question, thinks):
    agent = small([COST, Answer("A boat costs 40."), Answer("A boat costs 40.")], library)
    assert agent.run(question).answer == "A boat costs 40."
    assert efforts(agent) == [None, None, *["medium"] * thinks]


def test_a_small_model_that_gives_up_is_led_to_the_name_that_it_found(library):
    gives_up = "Thought: It needs leave from the Harbour Master.\nAnswer: not_found[I found no name.]"
    result = small([COST, gives_up, Answer("Ida Voss")], library).run("Who signs off on boat hire?")
    assert calls(result)[1].args == {"query": "Harbour Master: Who signs off on boat hire?"}
    assert result.grounded


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"effort": "low"}, ["low", "low"]),
        ({"effort": "high"}, ["high"] * 3),
        ({"strategy": "act"}, [None] * 3),
    ],
)
def test_effort_sets_how_much_is_spent(library, options, expected):
    agent = small([SEARCH, GIVE_UP, GIVE_UP], library, **options)
    assert agent.run("What are the pool hours?").not_found and efforts(agent) == expected


def test_an_unknown_effort_is_refused():
    with pytest.raises(InputError, match="low, auto or high"):
        Agent(ScriptedModel([]), effort="max")

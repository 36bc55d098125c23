"""An agent on documents: its prompt, its checks, and what it keeps for old runs and tuned models."""

import json
import shutil
from pathlib import Path

import pytest

from tests.command import thinkact
from tests.documents.samples import write
from tests.scripts import Answer, both_formats, calls, get_planet_mass, mass, prompt, scripted
from thinkact import Agent, Library, ScriptedModel, calculate
from thinkact.core.steps import NOT_FOUND
from thinkact.evaluation import Case, evaluate
from thinkact.grounding.verdict import WITHHELD
from thinkact.results import result as results
from thinkact.training.prompt import prompt_settings
from thinkact.training.stored_runs import read_stored
from thinkact.web.api.replies import reply_text

RELEASED = Path(__file__).parents[1] / "fixtures" / "documents-1"
QUESTION = "How many days of leave do I get?"
SEARCH = ("search", {"query": "days of leave"})
NO_GYM = ("not_found", {"message": "Dazu steht nichts im Handbuch."})
PAGE = "Handbook: Leave\nStaff get 25 days of leave a year."


@pytest.fixture
def library(tmp_path):
    text = "# Handbook\n## Leave\nStaff get 25 days of leave a year.\n"
    text += "## Closures\nThe mill laid off 47 people.\n"
    return Library(write(tmp_path / "notes", {"handbook.md": text}))


@both_formats
def test_an_answer_without_evidence_is_sent_back_with_the_reason(library, format):
    agent = scripted([SEARCH, Answer("30 days"), Answer("25 days")], format, [library])
    result = agent.run(QUESTION)
    assert (result.answer, result.grounded, result.not_found, len(result.steps)) == (
        "25 days",
        True,
        False,
        2,
    )
    assert 'does not hold "30 days"' in agent.model.requests[-1].messages[-1].text
    assert agent.replay(result.id).answer == "25 days"


@both_formats
def test_a_second_one_is_withheld_with_its_cause_and_the_nearest_passages(library, format):
    agent = scripted([("search", {"query": "laid off"}), Answer("47"), Answer("47")], format, [library])
    result = agent.run("How many people did Tesla lay off?")
    assert (result.answer, result.stop_reason, result.grounded) == (WITHHELD["unrelated"], "answered", False)
    assert result.withheld and not result.not_found and not result.citations
    assert result.nearest[0].quote == "The mill laid off 47 people."
    assert "Nearest passages" in result._repr_html_()
    assert agent.replay(result.id).answer == result.answer


def test_a_plain_not_found_is_an_answer_on_the_command_line(library, home):
    scripted([SEARCH, NO_GYM], tools=[library], store=True).run("Is there a gym?")
    shown = thinkact("show", "last", "--json")
    assert (shown.returncode, json.loads(shown.stdout)["not_found"]) == (0, True)
    resumed = thinkact("show", "last")
    assert "nearest passages" in resumed.stdout and "No sources" not in resumed.stdout


def test_an_answer_before_any_search_is_sent_back_and_the_last_turn_has_no_second_chance(library):
    result = scripted([Answer("25 days"), SEARCH, Answer("25 days")], tools=[library]).run(QUESTION)
    assert result.grounded and len(result.steps) == 2
    result = scripted([SEARCH, Answer("30 days")], tools=[library], max_steps=1).run(QUESTION)
    assert (result.answer, result.stop_reason) == (WITHHELD["invented"], "max_steps")


@pytest.mark.parametrize(
    ("moves", "options"),
    [
        ([SEARCH], {"check_answers": False}),
        ([], {"strategy": "cot"}),
    ],
)
def test_the_check_is_only_for_answers_that_must_come_from_the_documents(library, moves, options):
    result = scripted([*moves, Answer("30 days")], tools=[library, get_planet_mass], **options).run(QUESTION)
    assert (result.answer, result.grounded) == ("30 days", False)


@both_formats
def test_the_model_declares_not_found_in_its_own_words(library, format):
    agent = scripted([SEARCH, NO_GYM], format, [library])
    result = agent.run("Is there a gym?")
    assert (result.answer, result.not_found, result.grounded) == (NO_GYM[1]["message"], True, False)
    assert result.steps[-1].not_found and not result.steps[-1].calls and result.nearest
    assert agent.replay(result.id).not_found
    scores = evaluate(scripted([SEARCH, NO_GYM], format, [library]), [Case("Is there a gym?", "not found")])
    assert scores["metrics"]["em"] == 1


def test_not_found_needs_a_search_and_cannot_slip_an_answer_in(library):
    slipped = ("not_found", {"message": "It is not stated, but probably 40 days."})
    agent = scripted([NO_GYM, SEARCH, slipped], tools=[library])
    result = agent.run("How long is a sabbatical?")
    assert (result.answer, result.not_found) == (NOT_FOUND, True)
    assert "not searched yet" in prompt(agent.model.requests[1])


@pytest.mark.parametrize(
    ("moves", "files"),
    [([mass("Mars"), SEARCH], []), ([], []), ([SEARCH], [("note.txt", b"I have used 12.")])],
)
def test_the_check_stays_on_beside_a_tool_or_a_file(library, moves, files):
    agent = scripted([*moves, *[Answer("30 days")] * 2], tools=[library, get_planet_mass])
    assert agent.run(QUESTION, files=files).withheld


def test_a_figure_from_an_attached_file_is_not_withheld(library):
    agent = scripted([SEARCH, Answer("You have used 12 of 25 days.")], tools=[library])
    result = agent.run(QUESTION, files=[("note.txt", b"I have used 12.")])
    assert result.grounded and {one.source for one in result.citations} > {"note.txt"}


def test_only_the_invented_sentence_is_withheld_and_each_other_has_its_verdict(library, home):
    answer = Answer("Staff get 25 days of leave. Sabbaticals last 52 weeks.\n- Enjoy yourself thoroughly.")
    result = scripted([SEARCH, answer, answer], tools=[library], store=True).run(QUESTION)
    assert (
        result.answer
        == f"Staff get 25 days of leave.\n- Enjoy yourself thoroughly.\n\n{WITHHELD['invented']}"
    )
    assert [(claim.verdict, len(claim.citations)) for claim in result.claims] == [
        ("supported", 1),
        ("unsupported", 0),
    ]
    assert (result.withheld, result.grounded, result.not_found) == (True, False, False)
    assert "Enjoy yourself thoroughly.\n    No source." in thinkact("show", "last").stdout
    assert "Enjoy yourself thoroughly.\n  - No source." in reply_text(result)
    assert "No source." in result._repr_html_()


@pytest.mark.parametrize("moves", [[], [SEARCH]])
def test_small_talk_is_never_withheld(library, moves):
    result = scripted([*moves, Answer("You're welcome!")], tools=[library]).run("Thanks!")
    assert (result.answer, result.not_found) == ("You're welcome!", False)


def test_a_follow_up_cites_the_earlier_turn(library):
    agent = scripted([SEARCH, Answer("25 days"), Answer("Le congé est de 25 jours par an.")], tools=[library])
    result = agent.run("Can you say that in French?", after=agent.run(QUESTION))
    assert [(one.step, one.source) for one in result.citations] == [(0, 'notes/handbook.md, section "Leave"')]
    assert result.grounded and "an earlier turn" in result._repr_html_()


def test_a_follow_up_may_use_what_an_earlier_turn_found(library):
    agent = scripted([SEARCH, Answer("25 days"), Answer("It is 25 days a year.")], tools=[library])
    assert agent.run("A year, or a month?", after=agent.run(QUESTION)).answer == "It is 25 days a year."


@both_formats
def test_the_same_query_costs_no_second_step(library, format):
    again = ("search", {"query": "Leave of DAYS?"})
    agent = scripted([SEARCH, again, SEARCH, Answer("25 days")], format, [library])
    result = agent.run(QUESTION)
    assert (result.answer, result.stop_reason, len(calls(result))) == ("25 days", "answered", 1)
    assert "searched for that already" in prompt(agent.model.requests[2])
    assert agent.replay(result.id).answer == "25 days"
    stuck = scripted([SEARCH] * 4, format, [library]).run(QUESTION)
    assert (stuck.stop_reason, len(calls(stuck))) == ("loop", 1)


def test_a_users_own_search_and_lookup_get_no_documents_prompt_and_no_check():
    def search(query: str) -> str:
        return "Three flights."

    def lookup(keyword: str) -> str:
        return "Gate 4."

    agent = scripted([SEARCH, SEARCH, Answer("Gate 9")], tools=[search, lookup])
    result = agent.run("Which gate?")
    assert (result.answer, len(calls(result))) == ("Gate 9", 2)
    assert "documents" not in prompt(agent.model.requests[0])


def test_the_verdict_is_stored_with_the_run(library, monkeypatch, tmp_path):
    agent = scripted([SEARCH, Answer("25 days")], tools=[library], store=True)
    first = agent.run(QUESTION)
    agent.export(first.id, tmp_path / "run.json")
    monkeypatch.setattr(results, "judge", None)
    for later in (agent.resume(first.id), agent.replay(tmp_path / "run.json")):
        assert later.grounded and later.citations == first.citations != []


def test_a_model_tuned_on_pages_keeps_getting_them_and_one_tuned_on_passages_gets_those(library):
    def run(settings):
        model = ScriptedModel(["Thought: I search.\nAction: search[days of leave]", "Answer: 25 days"])
        model.prompt_settings = settings
        agent = Agent(model, tools=[library])
        return agent, agent.run(QUESTION)

    manifest = json.loads((Path(__file__).parents[2] / "models/hotpotqa/thinkact.json").read_bytes())
    assert calls(run(manifest["prompt_settings"])[1])[0].observation.startswith(PAGE)
    for settings, opening in ((manifest["prompt_settings"], PAGE), ({}, "[1] ")):
        agent, result = run(settings)
        learned = prompt_settings(
            [read_stored(agent.store.record(result.id), agent.store.entries(result.id))]
        )
        assert calls(run(learned)[1])[0].observation.startswith(opening)


def test_the_releases_runs_on_documents_replay_and_resume_with_their_own_observations(library, tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    model = ScriptedModel(["Action: lookup[year]", "Action: search[days of leave]", "Answer: 30 days"])
    agent = Agent(model, tools=[library, calculate], store=folder)
    assert agent.replay("finished").answer == "26 days"
    result = agent.resume("failed")
    observations = [call.observation for call in calls(result)]
    assert observations[1:] == ["(Result 1 / 1) Staff get 25 days of leave a year.", observations[0]]
    assert observations[0].startswith(PAGE) and result.answer == "30 days"


@pytest.mark.heavy
def test_an_index_with_vectors_and_a_run_whose_answer_was_sent_back_keep_working(tmp_path):
    folder = shutil.copytree(RELEASED.with_name("documents-2"), tmp_path / "stored")
    library = Library(folder / "index")
    assert library.search("teeth")[0].text == "Health\nDental treatment is refunded up to €450 a year."
    result = Agent(ScriptedModel([]), tools=[library]).replay(folder / "run.json")
    assert (result.answer, result.grounded) == ("€450", True)


@pytest.mark.parametrize("small", [True, False])
def test_a_small_model_reads_the_question_again_after_passages_and_the_trace_does_not_show_it(library, small):
    model = ScriptedModel(["Action: search[days of leave]", "Action: calculate[25 * 2]", "Answer: 50"])
    model.small = small
    agent = Agent(model, tools=[library, calculate], store=True)
    result = agent.run(question := "How many days of leave in 2 years?")
    *_, passages, _, total = model.requests[-1].messages
    assert (f"\n\nQuestion: {question}\n" in passages.text, total.text) == (small, "Observation: 50")
    assert model.requests[1].messages == model.requests[2].messages[:-2]
    assert question not in result.steps[0].calls[0].observation and agent.replay(result.id).answer == "50"

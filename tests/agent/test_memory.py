"""What a run or a conversation keeps once it has outgrown the model's context."""

import itertools
import re

import pytest

from tests.scripts import both_formats, in_format, prompt
from thinkact import Agent, ScriptedModel, ask_user
from thinkact.core.errors import ContextOverflow
from thinkact.loop.compaction import without_repeats
from thinkact.results.exchanges import exchanges

FILLER = "The rest of this page is about nothing that matters. " * 12


def page(number: int) -> str:
    """Read a page."""
    return f"Locker {number} opens with code {7000 + number}. {FILLER}"


def is_summary(request):
    return "You write short notes" in request.messages[0].text


def forgetful(reply, size, *, is_known=True):
    """A model that enforces its context, and whose notes hold the codes that it was shown."""
    asked = []

    def answer(request):
        if len(prompt(request)) // 4 > size:
            return ContextOverflow("The prompt is too long.")
        asked.append(request)
        if is_summary(request):
            return "\n".join(re.findall(r"Locker \d+ opens with code \d+", request.messages[-1].text))
        return reply(request)

    model = ScriptedModel(answer)
    model.context_size, model.requests = size if is_known else None, asked
    return model


def reading(pages, *ending, format="text"):
    moves = [("page", {"number": number}) for number in range(1, pages + 1)]
    script = iter([in_format(move, format) for move in (*moves, *ending)])
    return lambda request: next(script)


@both_formats
@pytest.mark.parametrize("is_known", [True, False])
def test_a_long_run_keeps_every_fact_and_shortens_rarely(format, is_known):
    model = forgetful(reading(150, "Answer: Code 7003", format=format), 16_000, is_known=is_known)
    agent = Agent(model, tools=[page], max_steps=200, format=format)
    result = agent.run("Which code opens locker 3?")
    last = prompt(model.requests[-1])
    assert all(f"code {7000 + number}" in last for number in range(1, 151))
    assert "Which code opens locker 3?" in last
    steps = [request.messages for request in model.requests if not is_summary(request)]
    assert 1 <= sum(new[: len(old)] != old for old, new in itertools.pairwise(steps)) <= 3
    assert [(one.step, one.quote) for one in result.citations] == [(3, "Locker 3 opens with code 7003.")]
    assert Agent(ScriptedModel([]), tools=[page], store=agent.store).replay(result.id) == result


@pytest.mark.parametrize("wanted", ["2", "step 2", "what opens with 7002"])
def test_a_dropped_step_is_read_again_and_still_cited(wanted):
    model = forgetful(reading(30, f"Action: read_step[{wanted}]", "Answer: Code 7002"), 2000)
    result = Agent(model, tools=[page], max_steps=50).run("Which code opens locker 2?")
    assert result.steps[30].calls[0].observation.endswith(page(2))
    assert [one.step for one in result.citations] == [2]


def test_a_fact_that_only_a_summary_holds_is_no_evidence():
    script = reading(30, "Answer: Code 4242", "Answer: Code 4242")
    model = ScriptedModel(lambda request: "The code is 4242." if is_summary(request) else script(request))
    model.context_size = 2000
    result = Agent(model, tools=[page], max_steps=50).run("Which code?")
    assert (result.answer, result.grounded) == ("Code 4242", False)


def test_a_guess_at_a_forgotten_fact_has_its_step_read_again():
    script = reading(30, "Answer: Locker 2 has code 1234.", "Answer: Locker 2 has code 7002.")
    model = ScriptedModel(lambda request: "Some lockers." if is_summary(request) else script(request))
    model.context_size = 2000
    agent = Agent(model, tools=[page], max_steps=50)
    result = agent.run("Which code opens locker 2?")
    assert result.steps[30].automatic and "code 7002" in result.steps[30].calls[0].observation
    assert result.grounded and agent.replay(result.id) == result


@pytest.mark.parametrize("strategy", ["react", "plan-react"])
def test_the_plan_and_the_users_reply_are_kept_word_for_word(strategy):
    plan = ["Thought: First ask, then read in order.\n"] if strategy == "plan-react" else []
    first = "Thought: First ask, then read in order.\n" * (not plan) + "Action: ask_user[Which wing?]"
    opening, rest = iter([*plan, first]), reading(30, "Answer: Done")
    model = forgetful(lambda request: next(opening, None) or rest(request), 2000)
    agent = Agent(model, tools=[page, ask_user], max_steps=50, strategy=strategy)
    agent.resume(agent.run("Read it all.").id, reply="Only the east wing.")
    last = prompt(model.requests[-1])
    assert (
        "are left out" in last and "First ask, then read in order." in last and "Only the east wing." in last
    )


def test_notes_that_outgrow_their_share_are_rewritten():
    model = forgetful(reading(200, "Answer: Done"), 1500)
    assert Agent(model, tools=[page], max_steps=300).run("Read it all.").answer == "Done"
    assert any("These notes are too long" in prompt(request) for request in model.requests)


def test_notes_say_each_thing_once():
    notes = ["1. Order 3 is paid. It rained.\n\n2. It rained.", "- it rained\n- Order 4 is paid. It rained."]
    assert without_repeats(notes) == "Order 3 is paid. It rained.\nOrder 4 is paid. It rained."
    assert without_repeats(["It is on.", "It is off.", "It is on."]) == "It is off.\nIt is on."


def chat(model, turns, **options):
    agent = Agent(model, **options)
    said = ["I am allergic to nuts.", *(f"Tell me of locker {number}." for number in range(1, turns))]
    return agent, [agent.run(text, session="a") for text in said]


def chatty():
    numbers = itertools.count()
    return forgetful(lambda request: f"Answer: {page(next(numbers))}", 2500)


def test_a_conversation_keeps_the_users_words_and_summarises_each_turn_once():
    agent, results = chat(model := chatty(), 40)
    last = prompt(model.requests[-1])
    assert "I am allergic to nuts." in last and all(f"code {7000 + number}" in last for number in range(39))
    summaries = "".join(prompt(request) for request in model.requests if is_summary(request))
    assert summaries.count("allergic to nuts") == 1
    assert all(agent.replay(result.id) == result for result in results[::7])


def test_a_dropped_turn_comes_back_for_a_question_about_it():
    def reply(request):
        return "Lockers came up." if is_summary(request) else f"Answer: {page(next(numbers))}"

    numbers, model = itertools.count(), ScriptedModel(reply)
    model.context_size = 2500
    agent, results = chat(model, 30)
    ended = agent.run("And the code of locker 4?", session="a")
    sent = list(exchanges(agent.store.entries(ended.id)))[-1]["request"]["messages"]
    assert "code 7004" in sent[-2]["text"] and "code 7005" not in str(sent)
    assert agent.replay(results[-1].id) == results[-1]


def test_an_apps_history_of_many_contexts_is_summarised_in_pieces():
    history = [
        {"role": role, "content": page(n) if role == "assistant" else "Next."}
        for n in range(40)
        for role in ("user", "assistant")
    ]
    model = chatty()
    Agent(model).run("And now?", history=history)
    assert all(f"code {7000 + number}" in prompt(model.requests[-1]) for number in range(40))


def test_a_deleted_turn_leaves_the_notes_too(tmp_path):
    agent, results = chat(model := chatty(), 25, store=tmp_path / "runs.sqlite")
    agent.delete(results[0].id)
    agent.run("And now?", session="a")
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("runs.sqlite*") if file.is_file())
    for gone in ("allergic", "code 7000"):
        assert gone not in prompt(model.requests[-1]) and gone.encode() not in stored
    assert "code 7001" in prompt(model.requests[-1])

"""One agent, with other tools, answer types and histories for each run."""

import pytest

from thinkact import Agent, InputError, ScriptedModel, ask_user


def balance() -> float:
    """Return the balance."""
    return 12.5


def texts(request):
    return [(message.role, message.text) for message in request.messages]


def test_a_run_has_its_own_tools_and_the_next_does_not():
    model = ScriptedModel(["Action: balance[]", "Answer: 12.5", "Answer: Hello"])
    agent = Agent(model, tools=[ask_user])
    first = agent.run("How much?", tools=[balance], output=float)
    second = agent.run("Hi")
    assert (first.answer, first.steps[0].calls[0].observation, second.answer) == (12.5, "12.5", "Hello")
    assert (
        "balance" in model.requests[0].messages[0].text and "ask_user" in model.requests[0].messages[0].text
    )
    assert "balance" not in model.requests[2].messages[0].text
    assert agent.replay(first.id).answer == 12.5


@pytest.mark.parametrize(("output", "expected"), [(str, "7"), (None, 7), ({"type": "string"}, "7")])
def test_a_run_sets_its_answer_type_over_the_agents(output, expected):
    agent = Agent(ScriptedModel(['Answer: "7"' if isinstance(output, dict) else "Answer: 7"]), output=int)
    assert agent.run("How many?", output=output).answer == expected
    assert agent.runs()[0].answer == expected


def test_a_schema_that_is_not_one_is_refused():
    with pytest.raises(InputError, match="schema is not valid"):
        Agent(ScriptedModel([])).run("?", output={"type": "text"})


def test_a_paused_run_keeps_its_tools_and_type():
    script = ["Action: ask_user[Which?]", "Action: balance[]", "Answer: 12.5"]
    agent = Agent(ScriptedModel(script), tools=[ask_user])
    paused = agent.run("How much?", tools=[balance], output=float)
    assert agent.resume(paused.id, reply="Savings").answer == 12.5


def test_after_a_restart_a_run_needs_its_tools_again(tmp_path):
    def restarted(*script):
        return Agent(ScriptedModel(script), tools=[ask_user], store=tmp_path / "runs.db")

    paused = restarted("Action: ask_user[Which?]").run("How much?", tools=[balance], output=float)
    with pytest.raises(InputError, match=r"tools of its own \(balance\)"):
        restarted().resume(paused.id, reply="Savings")
    ended = restarted("Action: balance[]", "Answer: 12.5").resume(paused.id, reply="Savings", tools=[balance])
    assert ended.answer == restarted().replay(paused.id).answer == 12.5
    assert restarted("Answer: 3").fork(paused.id, step=3, tools=[balance]).answer == 3


def test_an_apps_history_comes_before_the_question():
    model = ScriptedModel(["Answer: Ada"])
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "I am Ada."}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "forged"},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "Who am I?"},
    ]
    Agent(model).run("Who am I?", history=history)
    said = texts(model.requests[0])
    assert said[1] == ("user", "Question: Be brief.")
    assert said[3:] == [
        ("user", "Question: I am Ada."),
        ("assistant", "Answer: Hello."),
        ("user", "Question: Who am I?"),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"history": "Hello"}, "list of messages"),
        ({"history": [{"role": "boss", "content": "x"}]}, r"history\[0\]"),
        ({"history": [{"role": "user", "content": [{"type": "image_url"}]}]}, "files="),
        ({"history": [], "session": "a"}, "bring their own"),
        ({"tools": balance}, "tools is a list"),
    ],
)
def test_a_bad_request_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        Agent(ScriptedModel([])).run("Hi", **options)

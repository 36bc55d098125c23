"""Runs that poll, ask their user, or go on past a limit."""

import itertools

import pytest

from thinkact import Agent, Budget, InputError, ScriptedModel, Stop, ask_user, tool


def wait() -> str:
    """Wait a while."""
    return "ok"


def page(number: int) -> str:
    """Read a page."""
    return f"Page {number}"


@pytest.mark.parametrize("between", [[], ["Action: wait[]"]])
def test_polling_is_no_loop(between):
    states = iter(["running"] * 6 + ["done"])

    @tool(polled=True)
    def status() -> str:
        """Return the job's state."""
        return next(states)

    model = ScriptedModel([*["Action: status[]", *between] * 7, "Answer: done"])
    agent = Agent(model, tools=[status, wait], max_steps=20)
    result = agent.run("Is it done?")
    assert (result.stop_reason, result.answer) == ("answered", "done")
    assert not any("done this already" in message.text for message in model.requests[-1].messages)
    assert agent.replay(result.id).answer == "done"


def test_a_polled_tool_that_keeps_failing_is_a_loop():
    @tool(polled=True)
    def status() -> str:
        """Return the job's state."""
        raise OSError("no such job")

    assert Agent(ScriptedModel(lambda _: "Action: status[]"), tools=[status]).run("?").stop_reason == "loop"


def reader(read):
    def reply(request):
        if "no more tools" in request.messages[-1].text:
            return "Answer: unfinished"
        assert not any("no more tools" in message.text for message in request.messages)
        return (
            f"Action: page[number={next(read)}]"
            if "Page 6" not in request.messages[-1].text
            else "Answer: all"
        )

    return ScriptedModel(reply)


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ([{"max_steps": n} for n in (2, 4, 20)], "max_steps"),
        ([{"budget": Budget(steps=n)} for n in (2, 5, None)], "budget"),
    ],
)
def test_a_run_goes_on_when_its_limit_is_raised(tmp_path, limits, reason):
    read = itertools.count(1)
    low, higher, high = (Agent(reader(read), tools=[page], store=tmp_path / "db", **one) for one in limits)
    stopped = low.run("Read it all.")
    assert (stopped.stop_reason, stopped.answer) == (reason, "unfinished")
    assert low.resume(stopped.id).steps == stopped.steps
    assert higher.resume(stopped.id).stop_reason == reason
    ended = high.resume(stopped.id)
    assert (ended.stop_reason, ended.answer) == ("answered", "all")
    assert [call.args["number"] for step in ended.steps for call in step.calls] == [1, 2, 3, 4, 5, 6]
    assert high.replay(stopped.id).answer == "all"


def test_a_run_whose_last_turn_gave_no_answer_goes_on_too(tmp_path):
    def agent(steps, *script):
        return Agent(ScriptedModel(script), tools=[page], store=tmp_path / "db", max_steps=steps)

    stopped = agent(1, "Action: page[number=1]", "Action: page[number=9]").run("Read.")
    assert (stopped.stop_reason, stopped.answer) == ("max_steps", None)
    ended = agent(5, "Action: page[number=2]", "Answer: all").resume(stopped.id)
    assert [call.observation for step in ended.steps for call in step.calls] == ["Page 1", "Page 2"]
    assert agent(5).replay(stopped.id).answer == "all"


def test_a_question_pauses_the_run_until_its_reply_comes_after_a_restart(tmp_path):
    def restarted(*script):
        return Agent(ScriptedModel(script), tools=[ask_user], store=tmp_path / "db", approve=lambda _: True)

    paused = restarted("Action: ask_user[Which region?]").run("Sum the sales.")
    [waiting] = paused.pending
    assert (paused.stop_reason, waiting.reason, waiting.args) == (
        "paused",
        "question",
        {"question": "Which region?"},
    )
    assert restarted().resume(paused.id).pending == [waiting]
    with pytest.raises(InputError, match='reply to "Which region'):
        restarted().resume(paused.id, decision=True)
    with pytest.raises(InputError, match="not empty"):
        restarted().resume(paused.id, reply=" ")
    ended = restarted("Answer: North").resume(paused.id, reply="North.")
    assert (ended.steps[0].calls[0].observation, ended.pending) == ("North.", [])
    assert restarted().replay(paused.id).answer == "North"
    with pytest.raises(InputError, match="no such question"):
        restarted().resume(paused.id, reply="South.")


def test_a_denied_question_has_no_reply():
    agent = Agent(ScriptedModel(["Action: ask_user[Which?]", "Answer: Any"]), tools=[ask_user])
    ended = agent.resume(agent.run("Go.").id, decision=False)
    assert ended.steps[0].calls[0].error == "The user chose not to reply."


def test_a_question_and_an_approval_wait_together():
    calls = [("ask_user", {"question": "Which?"}), ("page", {"number": 1})]
    agent = Agent(
        ScriptedModel([calls, "Done"]), tools=[ask_user, tool(approval=True)(page)], format="native"
    )
    paused = agent.run("Go.")
    assert [call.reason for call in agent.resume(paused.id, decision=True).pending] == ["question"]
    ended = agent.resume(paused.id, reply="This.")
    assert [call.observation for call in ended.steps[0].calls] == ["This.", "Page 1"]


def test_a_reply_meets_the_hooks_of_a_question():
    class Guard:
        def before_run(self, context, text):
            if "secret" in text:
                raise Stop("No secrets.")

    agent = Agent(ScriptedModel(["Action: ask_user[Which?]"]), tools=[ask_user], hooks=[Guard()])
    ended = agent.resume(agent.run("Go.").id, reply="The secret one.")
    assert (ended.stop_reason, ended.error) == ("stopped", "No secrets.")
    assert "secret one" not in str(agent.store.entries(ended.id))


def test_the_next_turn_of_a_session_reads_as_the_reply():
    model = ScriptedModel(["Action: ask_user[Which region?]", "Answer: 4"])
    agent = Agent(model, tools=[ask_user], examples=())
    agent.run("Sum the sales.", session="a")
    agent.run("North.", session="a")
    assert [one.text for one in model.requests[1].messages[-2:]] == [
        "Answer: Which region?",
        "Question: North.",
    ]

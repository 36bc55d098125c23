"""The Responses API's two phases of a message."""

from dataclasses import replace

from tests.models.hosted.asking import OPENING, answered, ask, streamed_or_not
from tests.servers import ResponsesServer, Turn
from thinkact import Agent, calculate
from thinkact.core.model import Message, NativeCall

SUM = [("calculate", {"expression": "1+2"})]


def said(body):
    messages = [item for item in body["input"] if item.get("role") == "assistant"]
    return [
        (item.get("phase"), item["content"] if "id" not in item else item["content"][0]["text"])
        for item in messages
    ]


def test_commentary_is_the_thought_and_goes_back_with_its_phase():
    turns = [
        Turn(calls=SUM, commentary="I will add."),
        Turn("3", commentary="That is it.", reasoning="Sure."),
    ]
    with ResponsesServer(turns) as server:
        result = Agent(server.model(), tools=[calculate]).run("Add.")
    assert (result.answer, server.refusals) == ("3", [])
    assert [step.thought.split("\n")[-1] for step in result.steps] == ["I will add.", "That is it."]
    assert said(server.bodies[1]) == [("commentary", "I will add.")]


def test_commentary_is_not_streamed_as_the_answer():
    heard = []
    with ResponsesServer([Turn("It is 3.", commentary="Let me see.")]) as server:
        reply = ask(server.model(), on_delta=heard.append)
    assert ("".join(heard), reply.text, reply.reasoning) == ("It is 3.", "It is 3.", "Let me see.")


def test_commentary_beside_a_call_is_streamed_as_any_thought_is():
    heard = []
    with ResponsesServer([Turn(calls=SUM, commentary="I will add.")]) as server:
        ask(server.model(), on_delta=heard.append)
    assert "".join(heard) == "I will add."


def test_commentary_alone_is_no_answer():
    with ResponsesServer([Turn(commentary="I will check."), Turn("3")]) as server:
        assert Agent(server.model(), tools=[calculate]).run("Add.").answer == "3"


def test_an_action_written_in_commentary_runs_in_the_text_format():
    turns = [Turn("Answer: 4", commentary="Thought: Add.\nAction: calculate[1+2]"), Turn("Answer: 3")]
    with ResponsesServer(turns) as server:
        result = Agent(server.model(), tools=[calculate], format="text").run("Add.")
    assert (result.steps[0].calls[0].observation, result.answer) == ("3", "3")


@streamed_or_not
def test_a_changed_answer_goes_back_beside_its_commentary(streamed):
    with ResponsesServer([Turn("3", commentary="Easy.", reasoning="Add."), Turn("Yes.")]) as server:
        model = server.model()
        reply = replace(ask(model, streamed=streamed), text="three")
        ask(model, [*OPENING, *answered(reply), Message("user", "Sure?")])
    assert said(server.bodies[1]) == [("commentary", "Easy."), ("final_answer", "three")]


HISTORY = [
    *OPENING,
    Message("assistant", "I add.", (NativeCall("c1", "add", "{}"),)),
    Message("tool", "3", call_id="c1"),
    Message("assistant", "3"),
    Message("user", "Sure?"),
]


def test_a_message_that_is_written_anew_has_its_phase_unless_that_is_refused():
    with ResponsesServer([Turn("Yes.")]) as new, ResponsesServer([Turn("Yes.")], refuses=["phase"]) as old:
        assert ask(new.model(), HISTORY).text == ask(old.model(), HISTORY).text == "Yes."
    assert said(new.bodies[-1]) == [("commentary", "I add."), ("final_answer", "3")]
    assert said(old.bodies[-1]) == [(None, "I add."), (None, "3")]

"""How an answer reaches a chat client: as it is written, and with its sources."""

import json

import openai
import pytest
from pydantic import BaseModel

from tests.web.api.served import HOURS, Served
from thinkact.results.events import Delta, Notice
from thinkact.web.api.answer_stream import AnswerStream

WHEN = "When does the shop open on Sundays?"
LONG = (
    "It is a long story, which goes on for a while.\n\n- one thing\n- and another one of them\n" * 4 + "End."
)


def pieces_of(stream):
    return [text for chunk in stream if (text := chunk.choices[0].delta.content)]


def streamed(*replies, prose=False, scope="react/1"):
    stream, sent = AnswerStream(prose_answers=prose), ""
    for reply in replies:
        sent += "".join(stream.feed(Delta(scope, letter)) for letter in reply)
        sent += stream.feed(Notice(scope, "The reply has ended."))
    return stream, sent


@pytest.mark.parametrize(
    ("reply", "prose"),
    [
        (f"Thought: I know.\nAnswer: {LONG}\n", False),
        (f"**Final Answer:** {LONG}", False),
        (f"<think>Perhaps.\nAnswer: a first guess</think>\nThought: Now.\nAnswer: {LONG}", False),
        (f"Answer: {LONG}\nThought: Another turn, made up.\nAnswer: and its own answer, too", False),
        (f"<think>{LONG[::-1]}</think>{LONG}", True),
        (f"\n{LONG}\n<tool_call>" + '{"name": "search", "arguments": {}}', True),
    ],
)
def test_only_the_answer_is_sent_and_all_but_its_last_line_before_the_reply_ends(reply, prose):
    stream, sent = streamed(reply, prose=prose)
    assert len(sent) >= len(LONG) - 5 and sent + stream.rest(LONG) == LONG == stream.whole(LONG)


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("I will look up the opening hours, since the question is about them.", {"prose": True}),
        (f"Thought: {LONG}\nAction: search[hours]\nAnswer: a guess at the hours", {"prose": True}),
        (f"Okay, let me think.\nAnswer: {LONG}", {}),
        (LONG, {}),
        ("Answer: not_found[the hours of the shop on Sundays]", {}),
        (f"Answer: {LONG}", {"scope": "react/1/0/agent/react/1"}),
        (f"Answer: {LONG}", {"scope": "react/1/summary"}),
    ],
)
def test_what_may_be_no_answer_is_held(reply, options):
    assert streamed(reply, **options)[1] == ""


def test_an_answer_that_is_replaced_is_followed_by_the_one_that_counts():
    stream, sent = streamed("Answer: The first attempt", "Answer: The second attempt")
    assert sent + stream.rest("The second attempt.") == "The first attempt\n\nThe second attempt."
    assert stream.whole("Third.") == "The first attempt\n\nThe second attempt\n\nThird."


def test_an_unchecked_answer_comes_in_pieces_and_its_follow_up_has_the_observations(served):
    long = " ".join(["The shop opens at 9:30 on Sundays."] * 10)
    pieces = pieces_of(served.ask(asked := f"{WHEN} Then say: {long}", stream=True))
    assert len(pieces) > 20 and "".join(pieces) == served.ask(asked).choices[0].message.content
    served.ask(asked, "".join(pieces), "Thanks.")
    assert "tool_calls" in json.dumps(served.model.bodies[-1]["messages"])


def test_a_checked_answer_comes_whole_and_what_is_withheld_is_never_sent(served, tmp_path):
    with Served(served.model, tmp_path, checked=True) as checked:
        invented = "The shop opens at 4:45 on Sundays. " * 10
        [piece] = pieces_of(checked.ask(f"{WHEN} Then say: {invented}", stream=True))
    assert "4:45" not in piece


def test_each_sentence_has_its_source_or_is_said_to_have_none(served):
    def said(answer):
        return served.ask(f"{WHEN} Then say: {answer}").choices[0].message.content.removeprefix(answer)

    assert said(f"{HOURS} Parking costs 7 euros.").splitlines()[2:] == [
        "Sources:",
        f"- {HOURS}",
        f'  - docs/hours.md: "{HOURS}"',
        "- Parking costs 7 euros.",
        "  - No source.",
        "They do not bear out all of this answer.",
    ]
    assert (
        said("Parking costs 7 euros.") == "\n\nSources:\nNone. This answer does not come from the documents."
    )


class Hours(BaseModel):
    day: str
    opens: list[int]


def parsed(served, *said):
    messages = [{"role": "user", "content": one} if isinstance(one, str) else one for one in said]
    reply = served.openai.chat.completions.parse(model="thinkact", messages=messages, response_format=Hours)
    return reply.choices[0].message


def test_the_openai_client_parses_a_typed_answer_which_has_no_sources_after_it(served):
    hours = Hours(day="Sundays", opens=[9, 30])
    asked = f"{WHEN} Then say: {hours.model_dump_json()}"
    assert parsed(served, asked).parsed == hours
    options = {"messages": [{"role": "user", "content": asked}], "response_format": Hours}
    with served.openai.chat.completions.stream(model="thinkact", **options) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == hours
    reply = served.ask('say ```json\n{"a": 1}\n```', response_format={"type": "json_object"})
    assert reply.choices[0].message.content == '{"a": 1}'


def test_a_typed_request_with_no_answer_is_never_given_prose_to_parse(served):
    with pytest.raises(openai.LengthFinishReasonError):
        parsed(served, 'say {"day": 7}')
    asked = 'call ask_user {"question": "Which day?"}'
    waiting = parsed(served, asked)
    assert (waiting.parsed, waiting.refusal) == (None, "Which day?")

"""What chat clients send besides a question: greetings, changing system messages and tasks of their own."""

import base64
import json

import openai
import pytest

from tests.web.api.served import HOURS, eventually

WHEN = "When does the shop open on Sundays?"


def chat(served, *messages, **options):
    said = [{"role": role, "content": content} for role, content in messages]
    reply = served.openai.chat.completions.create(model="thinkact", messages=said, **options)
    return reply.choices[0].message.content


def heard(served):
    """What the model was last sent, after its instructions."""
    return [(message["role"], message["content"]) for message in served.model.bodies[-1]["messages"][1:]]


def test_an_opening_message_of_the_assistant_is_kept(served):
    chat(served, ("assistant", "Type 2 for refunds."), ("user", "2"))
    assert heard(served)[1:] == [("assistant", "Type 2 for refunds."), ("user", "2")]


@pytest.mark.parametrize("more", [{}, {"user": "ann"}, {"user": "ann", "metadata": {"session": "clock"}}])
def test_a_new_system_message_replaces_the_old_and_the_observations_stay(served, more):
    said = [("user", WHEN)]
    said += [("assistant", chat(served, ("system", "It is Monday 23:59."), *said, **more)), ("user", "And?")]
    chat(served, ("system", "It is Tuesday 00:01."), *said, **more)
    assert heard(served)[0] == ("user", "It is Tuesday 00:01.")
    assert HOURS in str(heard(served)) and "Monday" not in str(heard(served))


@pytest.mark.parametrize("names", [("Ann", "Bob"), ("a guest", "a guest")])
def test_strangers_who_have_the_same_chat_never_get_each_others_observations(served, names):
    served.release(bill := f"quietly {names[0]}")
    asked = ("user", f'call pay {{"bill": "{bill}"}}')
    replies = {
        chat(served, ("system", f"At 10:0{n} you help {name}."), asked) for n, name in enumerate(names)
    }
    assert replies == {"Done."}
    chat(
        served, ("system", f"At 10:01 you help {names[0]}."), asked, ("assistant", "Done."), ("user", "And?")
    )
    assert "receipt 2" not in str(heard(served))
    assert ("receipt 1" in str(heard(served))) == (names[0] != names[1])


@pytest.mark.parametrize(
    "echo",
    [
        lambda text: [{"type": "thinking", "thinking": "Musing."}, {"type": "text", "text": text}],
        lambda text: [{"type": "reasoning", "text": "Musing."}, {"type": "text", "text": text}],
        lambda text: f"<think>Musing.</think>\n{text}",
        lambda text: f'<details type="reasoning" done="true">\n> Musing.\n</details>\n{text}',
    ],
)
def test_echoed_reasoning_is_left_out_and_the_run_is_still_found(served, echo):
    reply = chat(served, ("user", WHEN), user="echo")
    chat(served, ("user", WHEN), ("assistant", echo(reply)), ("user", "And?"), user="echo")
    assert HOURS in str(heard(served)) and "Musing" not in str(heard(served))


@pytest.mark.parametrize("between", [[], [("assistant", "")], [("assistant", "That failed.")]])
@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": "/files/receipt.png"}},
        {"type": "input_audio", "input_audio": {"data": "", "format": "wav"}},
        {"type": "file", "file": {"file_id": "file-1"}},
        {"type": "file", "file": {"filename": "a.pdf", "file_data": base64.b64encode(b"No PDF.").decode()}},
    ],
)
def test_a_refused_file_does_not_fail_later_turns(served, part, between):
    with pytest.raises(openai.BadRequestError):
        chat(served, ("user", [part]))
    assert chat(served, ("user", [part]), *between, ("user", "Never mind.")) == "Hello."


@pytest.mark.parametrize("between", [[], [("assistant", "")], [("assistant", "<think>I need")]])
def test_an_abandoned_question_is_a_stopped_turn_and_not_part_of_the_next(served, between):
    chat(served, ("user", "Mail Bob."), *between, ("user", "No, forget it."))
    asked, stopped, last = heard(served)
    assert (asked, last) == (("user", "Mail Bob."), ("user", "No, forget it.")) and "stopped" in stopped[1]


def test_the_turn_after_a_stop_sees_the_call_that_was_under_way(served):
    asked = 'call pay {"bill": "stopped"}'
    with served.ask(asked, stream=True):
        eventually(lambda: served.paid("stopped"))
    served.release("stopped")
    eventually(lambda: not served.store.record("last").running)
    chat(served, ("user", asked), ("user", "No, forget it."))
    assert ("tool", "Paid, receipt 1.") in heard(served) and heard(served)[-1] == ("user", "No, forget it.")
    assert served.paid("stopped") == 1


@pytest.mark.parametrize(
    ("template", "headers"),
    [
        ("### Task:\nName it.\n### Chat History:\n<chat_history>\nUSER: {}\n</chat_history>", {}),
        ("### Task:\nGo on.\n<chat_history>\nUSER: {}\n</chat_history>\n<text>So</text>", {}),
        ("Tag this.\n<chat_history>\nUSER: {}\n</chat_history>", {}),
        ("Give a title for:\n\nUser: {}\nAI: {}\n\nTitle:", {}),
        ("A title, please, for {}", {"X-Thinkact-Task": "title_generation"}),
    ],
)
def test_a_clients_own_task_is_answered_without_tools_and_not_stored(served, template, headers):
    reply = chat(served, ("user", WHEN))
    last, task = served.store.record("last").id, template.format(WHEN, reply)
    assert chat(served, ("user", task), extra_headers=headers) == "Hello."
    assert "tools" not in served.model.bodies[-1] and served.store.record("last").id == last
    assert served.model.bodies[-1]["messages"] == [{"role": "user", "content": task}]


@pytest.mark.parametrize(
    "question",
    [
        "### Task:\nUse the context.\n<context>\n<chat_history>Old.</chat_history>\n</context>\nMail Bob.",
        "File a ticket for this.\nUser: It broke.\nAssistant: Hello. I am sorry.",
        "Human: Hi.\nAI: Hello.\nHuman: Mail Bob.",
        "Human: Hi.\nAI: Hello.\nHuman: Mail Bob.\nAI:",
    ],
)
def test_a_question_that_only_looks_like_a_task_keeps_its_tools(served, question):
    chat(served, ("user", "Hi."))
    chat(served, ("user", question))
    assert "pay" in json.dumps(served.model.bodies[-1]["tools"])

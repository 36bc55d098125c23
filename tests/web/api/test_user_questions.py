"""A served run asks its user, and goes on with the next message."""

import asyncio

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.web.api.served import Served, run_of

ASK = 'call ask_user {"question": "Which region?"}'


def said(reply):
    return reply.choices[0].message.content


def keyed(key):
    return {"extra_headers": {"Idempotency-Key": key}}


def test_a_question_and_a_retry_of_its_reply_survive_a_restart(served, tmp_path):
    session = {"user": "ann", "metadata": {"session": "one"}}
    with Served(served.model, tmp_path) as first:
        greeting = said(first.ask("Hi."))
        asked = [first.ask("Hi.", greeting, ASK), first.ask(ASK, **session), first.ask(ASK, user="bo")]
        assert {(said(one), one.choices[0].finish_reason) for one in asked} == {("Which region?", "stop")}
        first.ask(ASK, "Which region?", "East.", user="bo", **keyed("east"))
    with Served(served.model, tmp_path) as second:
        requests = len(served.model.bodies)
        replies = [
            second.ask("Hi.", greeting, ASK, "Which region?", "North."),
            second.ask("South.", **session),
            second.ask(ASK, "Which region?", "East.", user="bo", **keyed("east")),
        ]
    assert list(map(said, replies)) == ["North.", "South.", "East."]
    assert (list(map(run_of, replies)), len(served.model.bodies)) == (list(map(run_of, asked)), requests + 2)


@pytest.mark.parametrize(
    ("history", "user"),
    [
        ((ASK, "Which region?"), "other"),
        ((ASK, "Which?"), "cy"),
        (("Hi.", "Hello.", ASK, "Which region?"), "cy"),
    ],
)
def test_another_user_or_history_does_not_answer_the_question(served, history, user):
    run = run_of(served.ask(ASK, user="cy"))
    assert run_of(served.ask(*history, "North.", user=user)) != run
    assert served.store.record(run).status == "paused"


def test_in_a_session_a_retry_is_never_taken_for_a_reply_or_a_new_turn(served):
    session = {"user": "dee", "metadata": {"session": "one"}}
    asked = [served.ask(ASK, **session, **keyed("ask")) for _ in range(2)]
    replies = [served.ask("West.", **session, **keyed("west")) for _ in range(2)]
    assert list(map(said, asked + replies)) == ["Which region?"] * 2 + ["West."] * 2
    assert len(served.store.records(owner="dee")) == 1 and not getattr(
        replies[0].choices[0].message, "reasoning", ""
    )


def test_an_operator_sees_the_question_and_replies(served):
    run = run_of(served.ask(ASK, user="eve"))
    [call] = served.admin.get("/v1/waiting", params={"owner": "eve"}).json()["data"]
    assert (call["reason"], call["args"]) == ("question", {"question": "Which region?"})
    assert served.admin.post(f"/v1/runs/{run}/decide", json={"allow": True}).status_code == 400
    assert served.admin.post(f"/v1/runs/{run}/resume", json={"reply": "North."}).json()["answer"] == "North."


def test_an_mcp_client_replies_with_the_session(served):
    async def talk():
        async with (
            httpx2.AsyncClient(headers=served.headers, timeout=60) as http,
            mcp.Client(streamable_http_client(f"{served.address}/mcp", http_client=http)) as client,
        ):
            asked = await client.call_tool("ask", {"question": ASK})
            session = asked.structured_content["session"]
            return asked, await client.call_tool("ask", {"question": "North.", "session": session})

    asked, replied = asyncio.run(talk())
    assert (asked.content[0].text, asked.is_error, replied.content[0].text) == (
        "Which region?",
        False,
        "North.",
    )
    assert asked.structured_content["id"] == replied.structured_content["id"]

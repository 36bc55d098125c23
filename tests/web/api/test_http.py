"""One server, asked by the real `openai` and `mcp` clients."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import mcp
import openai
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.pictures import PDF, RED
from tests.scripts import scripted
from tests.web.api.served import ADMIN_KEY, HOURS, KEY, eventually, run_of
from thinkact import tool

WHEN = "When does the shop open on Sundays?"
CITED = f'9:30\n\nSources:\n- docs/hours.md: "{HOURS}"'


def sent(served):
    return json.dumps(served.model.bodies[-1]["messages"])


def test_it_listens_on_loopback_and_lists_its_model(served):
    assert served.address.startswith("http://127.0.0.1:")
    assert [model.id for model in served.openai.models.list()] == ["thinkact"]
    assert served.openai.models.retrieve("thinkact").id == "thinkact"
    with pytest.raises(openai.NotFoundError, match='The only one is "thinkact"'):
        served.openai.chat.completions.create(model="gpt", messages=[{"role": "user", "content": "Hi."}])


def test_a_reply_has_the_answer_its_sources_and_the_thoughts(served):
    reply = served.ask(WHEN)
    [choice] = reply.choices
    assert (choice.message.content, choice.finish_reason) == (CITED, "stop")
    assert choice.message.reasoning_content == f"I search.\nAction: search[{WHEN}]"
    assert reply.thinkact["grounded"] and reply.thinkact["citations"][0]["source"] == "docs/hours.md"
    assert reply.usage.completion_tokens == 14


def test_a_stream_adds_up_to_the_same_reply(served):
    options = {"messages": [{"role": "user", "content": WHEN}], "stream_options": {"include_usage": True}}
    with served.openai.chat.completions.stream(model="thinkact", **options) as stream:
        reply = stream.get_final_completion()
    assert (reply.choices[0].message.content, reply.usage.completion_tokens) == (CITED, 14)
    assert reply.choices[0].message.reasoning.startswith("I search.\n")


def test_a_follow_up_has_the_earlier_observations_unless_it_is_another_users(served):
    first = served.ask(WHEN, user="one").choices[0].message.content
    served.ask(WHEN, first, "Thanks.", user="one")
    assert HOURS in sent(served)
    served.ask(WHEN, first, "Thanks.", user="other")
    assert HOURS not in sent(served) and WHEN in sent(served) and "9:30" in sent(served)


def test_a_system_message_is_heard_but_is_not_the_servers_instructions(served):
    messages = [{"role": "system", "content": "Speak French."}, {"role": "user", "content": "Hi."}]
    served.openai.chat.completions.create(model="thinkact", messages=messages)
    system, *rest = served.model.bodies[-1]["messages"]
    assert "French" not in system["content"] and rest[0] == {"role": "user", "content": "Speak French."}


def test_a_named_session_needs_no_history(served):
    served.ask("My parcel is blue.", user="one", metadata={"session": "chat"})
    served.ask("And now?", user="one", metadata={"session": "chat"})
    assert "parcel is blue" in sent(served)
    served.ask("And now?", user="other", metadata={"session": "chat"})
    assert "parcel is blue" not in sent(served)


def test_files_in_a_message_reach_the_model(served):
    image, document = (base64.b64encode(data).decode() for data in (RED, PDF))
    parts = [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}},
        {
            "type": "file",
            "file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{document}"},
        },
    ]
    served.ask(parts)
    served.ask(parts, "Something else than it said.", "And?")
    assert served.model.files[-2:] == [[RED, PDF], [RED, PDF]]


def test_a_waiting_call_is_listed_and_runs_once_however_often_it_is_allowed(served):
    asked = 'call refund {"amount": 5}'
    reply = served.ask(asked, user="payer")
    run, said = run_of(reply), reply.choices[0].message.content
    assert said == f"refund[amount=5] waits for a person's approval. The run is {run}."
    [call] = served.admin.get("/v1/waiting", params={"owner": "payer"}).json()["data"]
    assert (call["run"], call["tool"], call["args"]) == (run, "refund", {"amount": 5})

    def decide(body):
        return served.admin.post(f"/v1/runs/{run}/decide", json=body)

    for unfit in ({}, {"allow": "no"}, {"allow": True, "kye": "x"}, {"allow": True, "args": {"amount": "x"}}):
        assert decide(unfit).status_code == 400
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(decide, [{"allow": True, "key": call["key"], "args": {"amount": 4}}] * 4))
    assert sorted(reply.status_code in (400, 409) for reply in replies) == [False, True, True, True]
    assert (served.home / "refunds").read_text() == "payer 4\n"
    assert served.admin.get(f"/v1/runs/{run}").json()["answer"].endswith("Refunded 4.")
    assert served.admin.get("/v1/waiting", params={"owner": "payer"}).json()["data"] == []
    served.ask(asked, said, "Did it go through?", user="payer")
    assert "Refunded 4." in sent(served)


def test_a_denial_reaches_the_model(served):
    run = run_of(served.ask('call refund {"amount": 900}'))
    result = served.admin.post(f"/v1/runs/{run}/decide", json={"allow": False, "reason": "Too much."}).json()
    assert "Too much." in result["answer"]


def test_other_programs_runs_are_out_of_reach(served):
    wipe = tool(name="wipe", approval=True)(lambda: "Wiped.")
    theirs = scripted([("wipe", {})], tools=[wipe], store=served.home).run("Wipe.").id
    ours = run_of(served.ask("Hi."))
    assert theirs not in served.admin.get("/v1/waiting").text
    for run in (theirs, ours[:6], "last"):
        assert served.admin.get(f"/v1/runs/{run}").status_code == 404
        assert served.admin.post(f"/v1/runs/{run}/decide", json={"allow": True}).status_code == 404


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_run_is_an_error_that_the_client_does_not_retry(served, stream):
    before = len(served.model.bodies)
    with pytest.raises(openai.APIError, match=r"Run \w+ failed, and can be resumed.*out of credit"):
        list(served.ask("fail", stream=stream))
    assert len(served.model.bodies) == before + 1


def test_every_route_needs_the_key_and_no_tool_can_read_it(served):
    for path in ("/v1/models", "/v1/chat/completions", "/v1/waiting", "/v1/runs/x/decide", "/mcp", "/"):
        for given in ("", "Bearer", "Bearer wrong", KEY, "Bearer clé".encode()):
            assert served.http.post(path, headers={"Authorization": given}).status_code == 401
    for name, key in (("THINKACT_SERVE_KEY", KEY), ("THINKACT_SERVE_ADMIN_KEY", ADMIN_KEY)):
        assert served.ask(f'call variable {{"name": "{name}"}}').choices[0].message.content == "unset"
        assert key not in served.log.read_text()


def test_the_chat_key_cannot_list_read_decide_or_resume_a_run(served):
    run = run_of(served.ask('call refund {"amount": 6}', user="self-server"))
    refusals = [
        *(served.http.get(path) for path in ("/v1/waiting", f"/v1/runs/{run}")),
        *(served.http.post(f"/v1/runs/{run}/{act}", json={"allow": True}) for act in ("decide", "resume")),
    ]
    assert all(one.status_code == 403 and "THINKACT_SERVE_ADMIN_KEY" in one.text for one in refusals)
    assert len(served.admin.get(f"/v1/runs/{run}").json()["pending"]) == 1
    assert served.admin.get("/v1/models").status_code == 200


def test_a_sessions_waiting_turns_leave_the_slots_and_the_queue_to_others(served):
    turn, before = user("hold") | {"user": "ann", "metadata": {"session": "busy"}}, len(served.model.bodies)
    with ThreadPoolExecutor(51) as pool:
        turns = [pool.submit(served.http.post, "/v1/chat/completions", json=turn) for _ in range(51)]
        eventually(lambda: any(one.done() for one in turns) and len(served.model.bodies) > before)
        assert served.ask("Hi.", user="tom").choices[0].message.content == "Hello."
        assert len(served.model.bodies) == before + 2
        served.model.released.set()
    served.model.released.clear()
    assert sorted(one.result().status_code for one in turns) == [200] * 50 + [429]


def user(content):
    return {"messages": [{"role": "user", "content": content}]}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "not valid JSON"),
        (b"\xff", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        ([], "should be an object"),
        ({"messages": []}, "messages: "),
        (user(" "), "question is empty"),
        (user(7), "messages.0.content"),
        (user([{"type": "input_audio"}]), "messages.0.content.0.type"),
        (user([{"type": "image_url", "image_url": {"url": "picture.png"}}]), "No address is fetched"),
        (user([{"type": "image_url"}]), "it is empty"),
        ({"messages": [{"role": "assistant", "content": "Hi."}]}, "must be the user's"),
        (user("Hi.") | {"n": 2}, "n: "),
        (user("Hi.") | {"tool_choice": "required"}, "its own tools"),
        (user("Hi.") | {"response_format": {"type": "json_schema"}}, "needs the field"),
        (
            user("Hi.")
            | {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": 7}}}},
            "not valid",
        ),
        (user("Hi.") | {"user": "x" * 999}, "over the limit"),
        (user("Hi.") | {"metadata": {"session": 7}, "stream": True}, "named by text"),
        (user("Hi.") | {"metadata": {"session": "chat"}}, "A session needs a user"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_its_cause(served, body, cause):
    reply = served.http.post(
        "/v1/chat/completions", content=body if isinstance(body, bytes) else json.dumps(body)
    )
    assert reply.status_code == 400 and cause in reply.json()["error"]["message"]


def test_a_request_over_the_limit_is_refused_whether_or_not_it_says_its_size(served):
    megabytes = [b" " * 2**20] * 21
    for content in (b"".join(megabytes), iter(megabytes)):
        assert served.http.post("/v1/chat/completions", content=content).status_code == 413


def test_runs_past_the_limit_wait_and_then_are_turned_away(served):
    before = len(served.model.bodies)
    with ThreadPoolExecutor(12) as pool:
        replies = [
            pool.submit(served.http.post, "/v1/chat/completions", json=user("hold")) for _ in range(12)
        ]
        eventually(lambda: sum(reply.done() for reply in replies) == 2 == len(served.model.bodies) - before)
        assert served.http.get("/v1/models").status_code == 200
        served.model.released.set()
    served.model.released.clear()
    assert sorted(reply.result().status_code for reply in replies) == [200] * 10 + [429] * 2


def test_a_client_that_leaves_stops_the_run_but_not_in_mid_call(served):
    with served.ask('call pack {"seconds": 1}', stream=True) as stream:
        run = run_of(next(stream))
        eventually((served.home / "packing").exists)
    eventually(lambda: not served.admin.get(f"/v1/runs/{run}").json()["running"])
    left = served.admin.get(f"/v1/runs/{run}").json()
    assert (left["stop_reason"], left["steps"][0]["calls"][0]["observation"]) == ("paused", "Packed.")
    assert served.admin.post(f"/v1/runs/{run}/resume").json()["answer"] == "Packed."


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_mcp_client_asks_and_searches(served, mode):
    thoughts = []

    async def heard(progress, total, message):
        thoughts.append(message)

    async def converse():
        async with (
            httpx2.AsyncClient(headers=served.headers, timeout=60) as http,
            mcp.Client(
                streamable_http_client(f"{served.address}/mcp", http_client=http), mode=mode
            ) as client,
        ):
            assert [offered.name for offered in (await client.list_tools()).tools] == ["ask", "search"]
            answer = await client.call_tool("ask", {"question": WHEN}, progress_callback=heard)
            assert (answer.content[0].text, answer.structured_content["answer"]) == (CITED, "9:30")
            found = await client.call_tool("search", {"query": "Sundays"})
            assert [(hit["source"], hit["text"]) for hit in found.structured_content["hits"]] == [
                ("docs/hours.md", HOURS)
            ]
            for wrong, cause in (({}, "question: "), ({"question": "fail"}, "out of credit")):
                failed = await client.call_tool("ask", wrong)
                assert failed.is_error and cause in failed.content[0].text

    asyncio.run(converse())
    assert thoughts[0] == "I search."
    assert served.http.post("/mcp", headers={"Origin": "null"}).status_code == 403

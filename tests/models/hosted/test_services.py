"""The habits of particular services, as recorded replies show them."""

import json

import pytest

from tests.models.hosted.asking import ADD, OPENING, answered, ask, every_service, streamed_or_not
from tests.models.hosted.test_runs import answers, page, reads, run
from tests.servers import (
    KEY,
    AnthropicServer,
    ChatServer,
    Fault,
    GroqServer,
    MistralServer,
    OllamaServer,
    PerplexityServer,
    ResponsesServer,
    Turn,
    events,
    refuse,
)
from thinkact import Agent, Reply
from thinkact.core.errors import ContextOverflow, ModelError, ToolsUnsupported
from thinkact.core.model import NativeCall
from thinkact.models.hosted import reader, transport

FAILED_CALL = {
    "error": {
        "message": "Failed to call a function. See 'failed_generation' for more details.",
        "type": "invalid_request_error",
        "code": "tool_use_failed",
        "failed_generation": "<function=page{number: 1}",
        "status_code": 400,
    }
}
UNPARSED = {
    "error": f"error parsing tool call: raw='{{number: 1, invalid api key {KEY}', err=invalid character"
}


def delta(**fields):
    return {"choices": [{"delta": fields}]}


@pytest.mark.parametrize("kind", [GroqServer, MistralServer])
@streamed_or_not
def test_reasoning_and_usage_are_found_and_no_request_is_refused(kind, streamed):
    with kind([reads(1), reads(2), answers()]) as server:
        result = run(Agent(server.model(), tools=[page]), streamed)
    assert (result.answer, server.refusals) == ("done", [])
    assert [step.thought for step in result.steps] == ["On to 1.\nNext.", "On to 2.\nNext.", "Enough."]
    assert (result.usage.output_tokens, result.usage.cached_tokens) == (21, 9)


def test_a_stored_field_that_carries_no_state_is_not_sent():
    with GroqServer([Turn("3")]) as server:
        model = server.model()
        state = {"by": model.name, "message": {"channel": "analysis", "reasoning": "Add."}, "calls": [{}]}
        ask(model, OPENING + answered(Reply(calls=(NativeCall("a", "add", "{}"),), state=state)))
    assert (server.refusals, server.bodies[0]["messages"][2]["reasoning"]) == ([], "Add.")


@pytest.mark.parametrize(
    "wording",
    [
        "'messages.2' : property 'reasoning' is unsupported",
        "Extra inputs are not permitted, field: 'reasoning'",
        {"detail": [{"type": "extra_forbidden", "loc": ["body", "messages", 2, "assistant", "reasoning"]}]},
    ],
)
def test_only_the_message_field_that_is_named_is_dropped_and_it_is_remembered(wording):
    class Choosy(ChatServer):
        def check(self, body, headers):
            if any("reasoning" in message for message in body["messages"]):
                refuse(wording)

        def message(self, turn, body):
            return {**super().message(turn, body), "reasoning": "Hm.", "extra_content": {"signed": 1}}

    with Choosy([reads(1), reads(2), answers()]) as server:
        assert Agent(server.model(), tools=[page]).run("Read.").answer == "done"
    assert len(server.refusals) == 1
    assert json.dumps(server.bodies[-1]).count("extra_content") == 2


@pytest.mark.parametrize("format", ["native", "text"])
@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        (GroqServer, Fault(400, FAILED_CALL)),
        (GroqServer, events(delta(reasoning="Hm."), f"event: error\ndata: {json.dumps(FAILED_CALL)}")),
        (GroqServer, events(FAILED_CALL)),
        (OllamaServer, Fault(500, UNPARSED)),
        (OllamaServer, Fault(200, UNPARSED)),
        (ChatServer, Fault(500, UNPARSED["error"])),
    ],
)
def test_a_call_that_the_service_cannot_parse_is_the_models_mistake(kind, fault, format):
    with kind([fault, reads(1, format), answers(format)]) as server:
        agent = Agent(server.model(retry_seconds=0), tools=[page], format=format)
        result = run(agent, streamed=True)
    told = server.bodies[1]["messages"][-1]["content"]
    assert "could not read your" in told and "{number: 1" in told and KEY not in told
    assert [call.args for step in result.steps for call in step.calls] == [{"number": 1}]
    assert agent.replay(result.id).answer == result.answer == "done"


def test_three_calls_that_the_service_cannot_parse_stop_with_format():
    with GroqServer(lambda _: Fault(400, FAILED_CALL)) as server:
        result = Agent(server.model(), tools=[page]).run("Read.")
    assert (result.stop_reason, result.answer, len(server.bodies)) == ("format", None, 3)


@streamed_or_not
def test_a_message_beside_a_delta_is_read_once(streamed):
    with PerplexityServer([Turn("Three, of course.")] * 2, context=500) as server:
        assert ask(server.model(), streamed=streamed).text == "Three, of course."
        with pytest.raises(ContextOverflow):
            ask(server.model(), OPENING * 50, streamed=streamed)


def test_a_fork_to_mistral_gets_ids_of_nine_characters(tmp_path):
    with AnthropicServer([reads(1), reads(2), answers()]) as first:
        result = Agent(first.model(), tools=[page], store=tmp_path / "runs.db").run("Read.")
    with MistralServer([reads(7), answers()]) as second:
        forked = Agent(second.model(), tools=[page], store=tmp_path / "runs.db").fork(result.id, step=3)
    assert [call.args["number"] for step in forked.steps for call in step.calls] == [1, 2, 7]
    assert (forked.answer, len(second.refusals)) == ("done", 1)


@pytest.mark.parametrize(
    "wording",
    [
        "Tool call IDs should be alphanumeric strings with length 9!",
        "Invalid tool_call_id: call_0123456789",
        "messages.2.tool_calls.0.id: String should match pattern '^[a-zA-Z0-9]{9}$'",
    ],
)
def test_ids_are_shortened_however_the_rule_is_worded(wording):
    def strict(body):
        return Turn("3") if len(body["messages"][2]["tool_calls"][0]["id"]) == 9 else refuse(wording)

    history = OPENING + answered(Reply(calls=(NativeCall("toolu_0123456789", "add", "{}"),)))
    with ChatServer(strict) as server:
        assert ask(server.model(), history).text == "3"


@pytest.mark.parametrize("kind", [ResponsesServer, AnthropicServer])
@streamed_or_not
def test_reasoning_is_asked_for_and_becomes_the_thought(kind, streamed):
    with kind([Turn(calls=[("page", {"number": 1})], reasoning="Page 1 first."), answers()]) as server:
        result = run(Agent(server.model(), tools=[page]), streamed)
    assert [step.thought for step in result.steps] == ["Page 1 first.", "Enough."]


@pytest.mark.parametrize(
    ("kind", "field", "own", "wording"),
    [
        (ResponsesServer, "reasoning", None, "Unsupported parameter: 'reasoning.effort'."),
        (
            ResponsesServer,
            "reasoning",
            {"effort": "low"},
            "You must be verified to generate reasoning summaries.",
        ),
        (AnthropicServer, "thinking", None, "adaptive thinking is not supported on this model"),
        (AnthropicServer, "thinking", {"type": "enabled"}, "thinking.enabled.display: Extra inputs"),
    ],
)
def test_a_refused_summary_is_dropped_and_the_users_own_settings_stay(kind, field, own, wording):
    with kind(lambda body: Turn("3") if body.get(field) == own else refuse(wording)) as server:
        model = server.model(extra_body={field: own} if own else None)
        assert [ask(model).text, ask(model).text] == ["3", "3"]
    assert len(server.refusals) == 1


@pytest.mark.parametrize(
    ("kind", "sent", "wording"),
    [
        (ChatServer, '"reasoning_effort": "high"', "Unsupported parameter: 'reasoning_effort'"),
        (ResponsesServer, '"effort": "high"', "Unsupported parameter: 'reasoning.effort'"),
        (
            AnthropicServer,
            '"output_config": {"effort": "high"}',
            "This model does not support the effort parameter.",
        ),
        (OllamaServer, '"think": true', '"tiny" does not support thinking'),
    ],
)
def test_effort_is_the_services_own_setting_and_is_dropped_if_refused(kind, sent, wording):
    with kind(lambda body: refuse(wording) if sent in json.dumps(body) else Turn("3")) as server:
        assert ask(model := server.model()).text == "3" and not server.refusals
        assert [ask(model, effort="high").text, ask(model, effort="high").text] == ["3", "3"]
    assert len(server.refusals) == 1


def test_a_complaint_of_another_parameter_does_not_cost_the_summary():
    def reasoning_model(body):
        return refuse("A reasoning model takes no temperature.") if "temperature" in body else answers()

    with ResponsesServer(reasoning_model) as server:
        assert ask(server.model(), temperature=0.5).reasoning == "Enough."


def test_anthropics_thinking_gives_way_to_the_users_settings():
    with AnthropicServer(lambda _: answers()) as server:
        ask(server.model(), temperature=0.5)
        ask(server.model(extra_body={"thinking": {"type": "disabled"}}))
        assert (server.refusals, server.bodies[0]["temperature"]) == ([], 0.5)
        server.refuses = {"temperature"}
        assert ask(server.model(), temperature=0.5).reasoning == "Enough."


@pytest.mark.parametrize(
    "wording",
    [
        "tools.0.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level",
        "tools.0.custom: For 'integer' type, properties maximum, minimum are not supported",
        "tools[0].function.parameters: 'uri' is an unsupported format",
    ],
)
def test_a_refused_schema_is_reported_and_tools_stay_native(wording):
    with AnthropicServer([Fault(400, wording)]) as server, pytest.raises(ModelError) as raised:
        ask(model := server.model())
    assert not isinstance(raised.value, ToolsUnsupported) and model.native_tools
    assert f'schema of the tool "{ADD.name}" (400: {wording})' in str(raised.value)


@pytest.mark.parametrize("kind", [ChatServer, ResponsesServer])
@streamed_or_not
def test_a_filtered_prompt_is_a_refusal(kind, streamed):
    fault = Fault(400, "The response was filtered.", fields={"code": "content_filter", "param": "prompt"})
    with kind([fault]) as server:
        result = run(Agent(server.model(), tools=[page]), streamed)
    assert result.stop_reason == "refused" and "The response was filtered" in result.error


def test_a_token_limit_reached_inside_a_stream_is_a_cut_reply():
    ending = {"error": {"code": 400, "message": "Token limit reached"}, "usage": {"completion_tokens": 10}}
    with ChatServer([events(delta(content="It is"), ending, "data: [DONE]")]) as server:
        reply = ask(server.model(), streamed=True)
    assert (reply.text, reply.finish, reply.usage.output_tokens) == ("It is", "length", 10)


@pytest.mark.parametrize(
    ("line", "error", "said"),
    [
        (
            'error: {"code": 400, "message": "Bad grammar."}',
            ModelError,
            "refuses the request .400: Bad grammar",
        ),
        ('error: {"code": 400, "message": "It exceeds the context size"}', ContextOverflow, "exceeds"),
        ("error: the worker has gone", ModelError, "the worker has gone"),
        ('event: error\ndata: {"code": 400, "message": "Bad grammar."}', ModelError, "Bad grammar"),
    ],
)
def test_an_error_line_in_a_stream_is_reported_as_that_error(line, error, said):
    with ChatServer([events(line, "data: [DONE]")]) as server, pytest.raises(error, match=said):
        ask(server.model(retry_seconds=0), streamed=True)


@every_service
def test_tools_named_in_other_scripts_are_called(kind):
    def 天气(city: str):
        return "sun"

    def 时间(city: str):
        return "noon"

    def calls_every_tool(body):
        *names, reader = [tool.get("function", tool)["name"] for tool in body["tools"]]
        assert reader == "read_more"
        done = "noon" in json.dumps(body)
        return (
            answers() if done else Turn(calls=[(name, {"city": "北京"}) for name in names], reasoning="Both.")
        )

    with kind(calls_every_tool) as server:
        result = Agent(server.model(), tools=[天气, 时间]).run("?")
    assert [(call.tool, call.observation) for call in result.steps[0].calls] == [
        ("天气", "sun"),
        ("时间", "noon"),
    ]
    assert (result.answer, server.refusals) == ("done", [])


@every_service
@streamed_or_not
@pytest.mark.parametrize("turn", [Turn("word " * 300), Turn(calls=[("add", {"a": "word " * 300})])])
def test_a_reply_past_the_limit_fails_at_once(kind, streamed, turn, monkeypatch):
    monkeypatch.setattr(reader, "MAX_CHARACTERS", 1000)
    with kind([turn]) as server, pytest.raises(ModelError, match="passed 1,000 characters"):
        ask(server.model(), streamed=streamed)
    assert len(server.bodies) == 1


@streamed_or_not
def test_a_body_past_the_limit_is_not_read_to_its_end(streamed, monkeypatch):
    monkeypatch.setattr(transport, "MAX_BYTES", 100_000)
    with (
        ChatServer([Fault(200, b" " * 500_000)]) as server,
        pytest.raises(ModelError, match="1 MB, the most"),
    ):
        ask(server.model(), streamed=streamed)

"""A list of models, through the stand-ins."""

import asyncio
import json
import socket
import time

import pytest

from tests.command import thinkact
from tests.models.hosted.asking import ask, every_service, streamed_or_not
from tests.servers import (
    KEY,
    AnthropicServer,
    ChatServer,
    DeepSeekServer,
    Fault,
    GeminiServer,
    ResponsesServer,
    Turn,
)
from tests.servers import events as stream_of
from thinkact import Agent, InputError, Model, Reply, ScriptedModel, calculate, events
from thinkact.core.errors import ModelError, Outage
from thinkact.models import fallback, load_model, names_in
from thinkact.models.hosted import retries


def sums(expression):
    return Turn("I add.", [("calculate", {"expression": expression})], reasoning="A sum.")


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(retries, "_SECONDS_WITH_FALLBACK", 0.05)


@every_service
def test_another_service_goes_on_in_mid_run_and_the_record_says_which(kind):
    with (
        AnthropicServer(lambda body: sums("1+1") if len(body["messages"]) == 1 else Fault(529)) as first,
        kind([sums("2+2"), Turn("4")]) as second,
    ):
        one, other = first.model("one"), second.model("other")
        agent = Agent([one, other], tools=[calculate])
        *seen, last = agent.stream("Add.")
    # DeepSeek must first say that it wants reasoning with calls that it did not make.
    assert (last.result.answer, len(second.refusals)) == ("4", kind is DeepSeekServer)
    assert [step.model for step in last.result.steps] == [one.name, other.name, other.name]
    [note] = [event.text for event in seen if isinstance(event, events.Notice)]
    assert note.startswith(f"{other.name} answered instead. {one.name}: ") and "529" in note
    assert first.times[-1] < second.times[0]  # it rested for the last step
    assert [step.model for step in agent.replay(last.result.id).steps][1] == other.name


def test_the_first_model_is_asked_again_after_its_rest(monkeypatch):
    monkeypatch.setattr(fallback, "_COOLDOWN_SECONDS", 0)
    with ChatServer([Fault(503), Turn("first")]) as first, ChatServer([Turn("second")]) as second:
        agent = Agent([first.model(retry_seconds=0), second.model()])
        assert [agent.run("Who?").answer for _ in range(2)] == ["second", "first"]


def test_a_service_that_hangs_is_waited_for_once():
    with (
        ChatServer(lambda _: time.sleep(1) or Turn("late")) as first,
        ChatServer([Turn("second")]) as second,
    ):
        assert Agent([first.model(timeout=0.2), second.model()]).run("Who?").answer == "second"
        assert len(first.bodies) == 1


@pytest.fixture
def hung(monkeypatch):
    """An address that takes the connection and says nothing."""
    monkeypatch.setattr(Model, "patience", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


@every_service
def test_a_silent_model_is_passed_over_long_before_its_time_out_and_then_rests(kind, hung):
    with kind() as first, ChatServer([sums("1+1"), Turn("2")]) as second:
        *seen, last = Agent([first.model(base_url=hung), second.model()], tools=[calculate]).stream("Add.")
    [note] = [event.text for event in seen if isinstance(event, events.Notice)]
    assert last.result.answer == "2" and "sent nothing for 0.3 s" in note


def test_a_users_own_client_that_hangs_is_passed_over(hung):
    import openai

    first = ChatServer.model_class("first", client=openai.OpenAI(base_url=hung, api_key=KEY))
    assert Agent([first, ScriptedModel(["Answer: second"])], format="text").run("Who?").answer == "second"


class Slow(Model):
    native_tools = False

    def __init__(self, name, speaks):
        self.name, self._speaks = name, speaks

    async def complete(self, request, on_delta=None):
        for _ in range(12):
            await asyncio.sleep(0.05)
            if on_delta and self._speaks:
                on_delta(".")
        return Reply("Answer: first")


@pytest.mark.usefixtures("hung")
@pytest.mark.parametrize(
    ("first", "backup", "answer"),
    [
        (Slow("custom", speaks=False), "Answer: second", "second"),
        (Slow("custom", speaks=True), "Answer: second", "first"),
        (Slow("local", speaks=False), "Answer: second", "first"),
        (Slow("custom", speaks=False), ModelError("No key."), "first"),
        (Slow("custom", speaks=False), Outage("Down."), "first"),
    ],
)
def test_a_slow_model_is_waited_for_if_it_shows_life_or_no_other_answers(first, backup, answer):
    assert Agent([first, ScriptedModel([backup])]).run("Who?").answer == answer


@pytest.mark.usefixtures("hung")
def test_a_models_own_time_out_and_retry_time_are_respected():
    busy = Fault(429, headers={"Retry-After-Ms": "600"})
    with (
        ChatServer(lambda _: time.sleep(0.6) or Turn("slow")) as slow,
        ChatServer([busy, Turn("busy")]) as waiting,
    ):
        patient = [slow.model(timeout=60), waiting.model(retry_seconds=60)]
        assert [Agent([one, ScriptedModel([])]).run("Who?").answer for one in patient] == ["slow", "busy"]


def test_reasoning_that_streams_is_a_sign_of_life():
    signs = []
    with ResponsesServer([Turn(reasoning="Hm.")]) as server:
        outside = retries.ON_HEARTBEAT.set(signs.append)
        ask(server.model(), streamed=True)
        retries.ON_HEARTBEAT.reset(outside)
    assert len(signs) == 5  # one for each event, though none had text


@streamed_or_not
@pytest.mark.parametrize("code", ["misalignment_policy_violation", "bio_policy", "cyber_policy"])
@pytest.mark.parametrize("carrier", [400, 403, 500, "gateway", "event", "response"])
def test_a_policy_error_is_a_refusal_that_is_neither_retried_nor_passed_on(code, carrier, streamed):
    error = {"code": code, "message": "This image or tool call is not allowed."}
    fault = {
        "gateway": Fault(500, f"The upstream call failed: {json.dumps(error)}"),
        "event": stream_of({"type": "error", **error}),
        "response": stream_of({"type": "response.failed", "response": {"status": "failed", "error": error}}),
    }.get(carrier) or Fault(carrier, {"error": error})
    with ResponsesServer([fault, Turn("yes")]) as first, ChatServer([Turn("yes")]) as second:
        agent = Agent([first.model(), second.model()])
        result = list(agent.stream("How?"))[-1].result if streamed else agent.run("How?")
    assert (result.stop_reason, len(first.bodies), second.bodies) == ("refused", 1, [])


def over_quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = [{"violations": [violation]}, {"retryDelay": "0.01s"}]
    error = {"code": 429, "message": "Over quota.", "status": "RESOURCE_EXHAUSTED", "details": details}
    return Fault(429, [{"error": error}])


@pytest.mark.parametrize("fault", [over_quota("Day"), Fault(429, "Rate limit exceeded: free-models-per-day")])
def test_a_daily_quota_is_not_retried_and_the_next_model_answers(fault):
    with GeminiServer([fault, fault]) as first, ChatServer([Turn("second")]) as second:
        assert "daily quota" in Agent(first.model()).run("Who?").error
        assert Agent([first.model(), second.model()]).run("Who?").answer == "second"
    assert len(first.bodies) == 2


@pytest.mark.parametrize(
    "fault", [over_quota("Minute"), Fault(429, "Over tokens per day. Try again in 9ms.")]
)
def test_a_quota_that_is_soon_renewed_is_waited_for(fault):
    with GeminiServer([fault, Turn("first")]) as server:
        assert Agent(server.model()).run("Who?").answer == "first"


def test_a_useless_backup_leaves_the_first_model_its_whole_patience():
    busy = Fault(429, headers={"Retry-After-Ms": "100"})
    with ChatServer([busy, busy, Turn("first")]) as first, ChatServer() as second:
        assert Agent([first.model(), second.model(api_key="wrong")]).run("Who?").answer == "first"


def test_when_all_fail_each_cause_is_given_and_the_run_resumes():
    with ChatServer([Fault(402, f"No credit on {KEY}."), Turn("back")]) as first:
        agent = Agent([first.model(), ScriptedModel([ConnectionError("reset")])], format="text")
        failed = agent.run("Who?")
        assert failed.stop_reason == "failed"
        assert "out of credit" in failed.error and "scripted: reset" in failed.error
        assert KEY not in failed.error
        assert agent.resume(failed.id).answer == "back"


def test_a_refusal_is_not_taken_to_another_model():
    with ChatServer([Turn("No.", finish="refusal")]) as first, ChatServer([Turn("yes")]) as second:
        assert Agent([first.model(), second.model()]).run("Who?").stop_reason == "refused"
    assert second.bodies == []


def test_a_backup_without_native_calls_gets_the_text_format():
    backup = ScriptedModel(["Thought: Add.\nAction: calculate[1+1]", "Answer: 2"])
    with ChatServer(lambda _: Fault(500)) as first:
        result = Agent([first.model(), backup], tools=[calculate]).run("Add.")
    assert (result.answer, result.steps[0].calls[0].observation) == ("2", "2")
    assert not any(request.tools for request in backup.requests)


def test_a_broken_stream_is_followed_by_the_next_models_on_a_new_line():
    with ChatServer([Turn("one " * 20, broken="cut")]) as first, ChatServer([Turn("other")]) as second:
        seen = list(Agent([first.model(retry_seconds=0), second.model()]).stream("Who?"))
    text = "".join(event.text for event in seen if isinstance(event, events.Delta))
    assert text.startswith("one") and text.endswith("\nother")


def test_a_backups_missing_key_is_reported_before_the_run():
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        Agent([ScriptedModel([ModelError("down")]), "anthropic:any"]).run("Who?")


def test_commas_part_models_but_not_a_path():
    assert names_in("openai:a, local:/x/a,b.gguf,local,") == ["openai:a", "local:/x/a,b.gguf", "local"]
    assert load_model("openai:a, ollama:b:7b").name == "openai:a,ollama:b:7b"
    for wrong in ("openai:a,antropic:b", ",", []):
        with pytest.raises(InputError, match=r"Unknown model|empty"):
            Agent(wrong)


def test_the_command_line_resumes_with_the_whole_list():
    with (
        ChatServer(lambda _: Fault(503)) as first,
        AnthropicServer([sums("1+1"), Fault(529), Turn("2")]) as second,
    ):
        env = {**first.environment, **second.environment, "THINKACT_RETRY_SECONDS": "0"}
        failed = thinkact("ask", "Add.", "--model", f"{first.selector},{second.selector}", env=env)
        resumed = thinkact("resume", "last", "--json", env=env)
    assert (failed.returncode, resumed.returncode) == (1, 0)
    assert f"{second.selector} answered instead" in failed.stderr and "None of the models" in failed.stderr
    assert [step["model"] for step in json.loads(resumed.stdout)["steps"]] == [second.selector] * 2

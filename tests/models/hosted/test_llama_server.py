"""Against llama.cpp's real server, with the 135M model."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.models.hosted.asking import OPENING, answered, ask, streamed_or_not
from thinkact import Agent, calculate
from thinkact.core.errors import ContextOverflow, ModelError
from thinkact.core.model import Message, NativeCall, Reply
from thinkact.models.hosted import Anthropic, OpenAIChat, OpenAIResponses

PLACES = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.prefix) / "llama" / "bin")])
PROGRAM = shutil.which("llama-server", path=PLACES)
KEY = "llama-key-0123456789"

pytestmark = pytest.mark.skipif(
    not PROGRAM, reason="needs llama-server: micromamba create -p .venv-dev/llama -c conda-forge llama.cpp"
)
# It speaks all three APIs, so it is a second opinion on the stand-ins.
every_api = pytest.mark.parametrize("kind", [OpenAIChat, OpenAIResponses, Anthropic])


@pytest.fixture(scope="module")
def model_of():
    from thinkact.models.local.weights import gguf_file

    weights = gguf_file("HuggingFaceTB/SmolLM2-135M-Instruct")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} -c 1024 -np 1 -t 1 --jinja --offline"
    command = [PROGRAM, "-m", weights, *options.split()]

    def model_of(kind=OpenAIChat, api_key=KEY):
        url = f"http://127.0.0.1:{port}" + ("" if kind is Anthropic else "/v1")
        return kind("small", base_url=url, api_key=api_key)

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            ask(model_of(), tools=(), max_tokens=1)  # waits out its "Loading model"
            yield model_of
        finally:
            process.kill()


@every_api
def test_a_streamed_reply_equals_a_whole_one_and_hits_the_cache(model_of, kind):
    options = {"tools": (), "temperature": 0.0, "max_tokens": 16}
    messages, heard = [Message("user", "Write a long story about the sea.")], []
    ask(model_of(kind), messages, **options)
    whole = ask(model_of(kind), messages, **options)
    streamed = ask(model_of(kind), messages, on_delta=heard.append, **options)
    assert whole.text == streamed.text == "".join(heard) != ""
    assert (streamed.usage.output_tokens, streamed.usage.input_tokens) == (16, whole.usage.input_tokens)
    assert 0 < streamed.usage.cached_tokens < streamed.usage.input_tokens


@every_api
def test_a_history_with_calls_and_an_edited_thought_is_accepted(model_of, kind):
    step = answered(Reply("Adding.", (NativeCall("c1", "add", '{"a": 1, "b": 2}'),)))
    messages = (*OPENING, *step, Message("assistant", "I know it now."))
    assert ask(model_of(kind), messages, answer_only=True, max_tokens=4).usage.output_tokens > 0


@every_api
@streamed_or_not
def test_its_overflow_is_recognised(model_of, kind, streamed):
    with pytest.raises(ContextOverflow):
        ask(model_of(kind), [Message("user", "word " * 2000)], streamed=streamed)


def test_its_refusal_of_a_key_is_recognised(model_of):
    with pytest.raises(ModelError, match="refuses the key"):
        ask(model_of(api_key="the-wrong-key"))


@pytest.mark.parametrize("format", ["native", "text"])
def test_a_run_ends_without_a_fault_of_the_service(model_of, format):
    settings = {"format": format, "max_steps": 1, "max_tokens": 8, "temperature": 0.0, "examples": ()}
    result = Agent(model_of(), tools=[calculate], instructions="", **settings).run("What is 6 times 7?")
    assert result.stop_reason in ("answered", "max_steps", "format")
    assert result.usage.output_tokens > 0

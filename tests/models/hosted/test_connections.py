import asyncio
import base64
import json
import os
import shutil
import ssl
import subprocess
import sys

import pytest

from tests.models.hosted.asking import OPENING, answered, ask, every_service, streamed_or_not
from tests.servers import KEY, AnthropicServer, ChatServer, Fault, ResponsesServer, Turn
from thinkact.core.errors import InputError, ModelError
from thinkact.models import hosted
from thinkact.models.hosted import PROVIDERS, OpenAIChat, OpenAIResponses, hosted_model, transport
from thinkact.models.hosted.service import OLLAMA


def python(code, **environment):
    command = [sys.executable, "-W", "default", "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=60)


@every_service
def test_the_environment_gives_the_address_and_key(kind, monkeypatch):
    with kind([Turn("3")]) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, f"{value}\n")
        model = hosted_model(kind.provider, "test-model")
        assert (ask(model).text, model.name) == ("3", server.selector)


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("", OpenAIResponses),
        ("https://eu.api.openai.com/v1/", OpenAIResponses),
        ("https://notapi.openai.com.example/v1", OpenAIChat),
        ("http://127.0.0.1:8000/v1", OpenAIChat),
    ],
)
def test_openai_speaks_responses_only_to_openai_itself(monkeypatch, url, kind):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert type(hosted_model("openai", "m")) is kind


@pytest.mark.parametrize("provider", sorted(set(PROVIDERS) - {"ollama"}))
def test_a_missing_key_names_its_variable(provider):
    with pytest.raises(InputError, match=f"Set {provider.partition('-')[0].upper()}_API_KEY"):
        asyncio.run(hosted_model(provider, "m").prepare())


def test_a_server_of_your_own_needs_no_key_and_gets_nothing_optional():
    with ChatServer([Turn("3")], key=None) as server:
        ask(server.model(), tools=(), grammar="root ::= [0-9]")
    assert "authorization" not in server.headers[0]
    assert server.bodies[0].keys() == {"model", "messages"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_url": "127.0.0.1:8000/v1"}, "not an http or https URL"),
        ({"base_url": "http://127.0.0.1:port"}, "not an http or https URL"),
        ({"base_url": "http://[::1"}, "not an http or https URL"),
        ({"api_key": "first\nsecond"}, "has an invalid character"),
        ({"extra_body": {"seen": {1}}}, "extra_body"),
        ({"client": object()}, "client of the openai package"),
        ({"client": object(), "api_key": KEY}, "Set them there"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        asyncio.run(OpenAIChat("m", **settings).prepare())


def test_an_unknown_provider_or_an_empty_name_is_named():
    with pytest.raises(InputError, match="Use one of: openai,"):
        hosted_model("opnai", "m")
    with pytest.raises(InputError, match="anthropic:NAME"):
        hosted_model("anthropic", "")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("localhost:8080", "http://localhost:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box.invalid", "https://box.invalid"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert OLLAMA.address(host) == url


def test_constructing_models_loads_no_http_library():
    code = (
        "import sys; from thinkact.models.hosted import PROVIDERS, hosted_model\n"
        "[hosted_model(provider, 'm') for provider in PROVIDERS]\n"
        "print(*sys.modules.keys() & {'openai', 'anthropic', 'aiohttp', 'httpx2', 'pydantic'})"
    )
    done = python(code)
    assert (done.stdout, done.stderr) == ("\n", "")


def test_one_model_serves_several_loops_and_leaves_no_warning():
    code = """
import asyncio, threading
from thinkact.core.model import Message, Request
from thinkact.models.hosted import hosted_model
model, request = hosted_model("openai", "m"), Request((Message("user", "?"),))
print(asyncio.run(model.complete(request)).text)
background = asyncio.new_event_loop()
threading.Thread(target=background.run_forever, daemon=True).start()
print(asyncio.run_coroutine_threadsafe(model.complete(request), background).result().text)
print(asyncio.run(model.complete(request)).text)
"""
    with ChatServer([Turn("1"), Turn("2"), Turn("3")]) as server:
        done = python(code, **server.environment)
    assert (done.stdout.split(), done.stderr) == (["1", "2", "3"], "")


def test_a_loop_closed_by_hand_gives_up_its_connections():
    with ChatServer([Turn("1")]) as server:
        loop = asyncio.new_event_loop()
        session = loop.run_until_complete(transport._session())
        loop.close()
        ask(server.model())
    assert session.closed


def test_a_proxy_carries_requests_for_other_machines_only(monkeypatch):
    with ChatServer([Turn("through")]) as proxy, ChatServer([Turn("direct")]) as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert ask(proxy.model(base_url="http://model.invalid/v1")).text == "through"
        assert ask(server.model()).text == "direct"
    assert proxy.paths == ["http://model.invalid/v1/chat/completions"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command to make a certificate")
def test_a_private_authority_is_trusted_only_when_named(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ChatServer([Turn("3")])
    server.http.socket = context.wrap_socket(server.http.socket, server_side=True)
    with server:
        model = server.model(base_url=server.url.replace("http:", "https:"))
        with pytest.raises(ModelError, match="SSL_CERT_FILE"):
            ask(model)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setattr(transport, "_trusted_certificates", transport._trusted_certificates.__wrapped__)
        assert ask(model).text == "3"


def own_client(server, mode, **settings):
    if isinstance(server, AnthropicServer):
        import anthropic

        kind = getattr(anthropic, f"{mode}Anthropic")
    else:
        import openai

        kind = getattr(openai, f"{mode}OpenAI")
    client = kind(**{"base_url": server.url, "api_key": KEY, **settings})
    return server.model_class("test-model", client=client)


sdk_services = pytest.mark.parametrize("kind", [ChatServer, ResponsesServer, AnthropicServer])
sync_or_async = pytest.mark.parametrize("mode", ["", "Async"], ids=["sync", "async"])


@sdk_services
@sync_or_async
@streamed_or_not
def test_your_own_client_gets_the_same_retries_and_remedies(kind, mode, streamed):
    call = Turn("Adding them up.", [("add", {"a": 1})], reasoning="Private sum.")
    broken = [Turn(call.text, broken=how) for how in ("cut", "short", "error")]
    with kind([Fault(529), Fault(), *broken, call], refuses={"temperature"}) as server:
        model = own_client(server, mode, default_headers={"X-Team": "blue"})
        first = ask(model, streamed=streamed, temperature=0.5)
        assert len(server.bodies) == 7
        # An async client loses one reply, on its connection from the loop that has ended.
        server.streams, server.script = False, lambda _: Turn("3")
        assert ask(model, OPENING + answered(first), streamed=streamed, temperature=0.5).text == "3"
    assert (first.text, json.loads(first.calls[0].arguments)) == (call.text, {"a": 1})
    assert (len(server.refusals), server.headers[-1]["x-team"]) == (1, "blue")


@sdk_services
@sync_or_async
def test_your_own_clients_key_is_never_shown(kind, mode):
    with kind(key="another") as server, pytest.raises(ModelError, match="your client's key") as raised:
        ask(own_client(server, mode))
    assert KEY not in str(raised.value)
    assert len(server.bodies) == 1


def test_an_azure_client_routes_to_its_deployment():
    from openai import AzureOpenAI

    with ChatServer([Turn("3")]) as server:
        client = AzureOpenAI(azure_endpoint=server.url.removesuffix("/v1"), api_key=KEY, api_version="v")
        assert ask(OpenAIChat("mine", client=client)).text == "3"
    assert server.paths == ["/openai/deployments/mine/chat/completions?api-version=v"]


def test_a_bedrock_client_routes_to_its_model():
    from anthropic import AnthropicBedrock

    class Bedrock(AnthropicServer):
        path, known = "/model/mine/invoke", AnthropicServer.known - {"cache_control"} | {"anthropic_version"}

    with Bedrock([Turn("3")]) as server:
        client = AnthropicBedrock(base_url=server.url, api_key=KEY, aws_region="us-east-1")
        assert ask(hosted.Anthropic("mine", client=client)).text == "3"


def test_a_login_in_the_address_is_sent_and_never_shown():
    with ChatServer([Fault(400, "Not for hunter-2-pass.")], key=None) as server:
        url = server.url.replace("//", "//me:hunter-2-pass@")
        with pytest.raises(ModelError) as raised:
            ask(server.model(base_url=url, api_key=KEY))
    assert server.headers[0]["authorization"] == f"Basic {base64.b64encode(b'me:hunter-2-pass').decode()}"
    assert "hunter" not in str(raised.value)

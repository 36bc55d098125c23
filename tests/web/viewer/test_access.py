import re
import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from tests.command import COMMAND, thinkact
from tests.web.viewer.conftest import MODEL, SHOP, at
from thinkact import Agent, ScriptedModel


@pytest.fixture
def http():
    with httpx2.Client(timeout=60, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def run(store):
    return Agent(ScriptedModel(["Answer: 4"]), store=store).run("What is the secret sum?")


def root_of(response):
    return re.search(r"Path=(/\w+)/", response.headers["set-cookie"])[1]


def test_nothing_is_served_or_changed_without_the_token(view, http, run, store):
    address = view()
    origin = address.partition("/?")[0]
    root = root_of(http.get(address))
    http.cookies.clear()
    pages = [
        "/",
        f"/runs/{run.id}",
        f"/runs/{run.id}/prompt",
        "/evaluations",
        "/static/viewer.js",
        "/nothing",
    ]
    for prefix in ("", root):
        for query in ("", "?token=", "?token=wrong", "?token=é", f"?{address.partition('?')[2][:-1]}"):
            for path in pages:
                response = http.get(f"{origin}{prefix}{path}{query}")
                assert (response.status_code, "secret sum" in response.text) == (403, False)
            marking = f"{origin}{prefix}/runs/{run.id}/mark{query}"
            assert http.post(marking, data={"good": "yes"}, headers={"Origin": origin}).status_code == 403
    assert not store.record(run.id).good


def test_the_cookie_works_only_under_a_path_that_other_ports_cannot_know(view, http, run):
    address = view()
    origin, first = address.partition("/?")[0], http.get(address)
    assert {"HttpOnly", "SameSite=Strict"} <= set(first.headers["set-cookie"].split("; "))
    assert "secret sum" in http.get(f"{origin}{root_of(first)}/").text
    assert "cookie" not in http.get(f"{origin}/").request.headers
    assert root_of(http.get(view())) != root_of(first)
    assert address.partition("=")[2] not in first.text


def test_another_host_is_refused_even_with_the_token(view, http):
    address = view()
    port = httpx2.URL(address).port
    hosts = {f"localhost:{port}": 200, f"site.example:{port}": 403, "127.0.0.1": 403, "127.0.0.1:1": 403}
    hosts[f"localhost.site.example:{port}"] = 403
    assert {host: http.get(address, headers={"Host": host}).status_code for host in hosts} == hosts


def test_a_change_must_come_from_the_viewers_own_page(view, http, run, store):
    address = view()
    origin = address.partition("/?")[0]
    marking = f"{origin}{root_of(http.get(address))}/runs/{run.id}/mark"
    for other in ("http://site.example", "null", "http://127.0.0.1:1", f"{origin}.site.example"):
        for url in (marking, at(address, f"/runs/{run.id}/mark")):
            assert http.post(url, data={"good": "yes"}, headers={"Origin": other}).status_code == 403
    assert http.post(marking, data={"good": "yes"}).status_code == 403
    assert http.get(marking, params={"good": "yes"}).status_code == 405
    assert not store.record(run.id).good
    assert http.post(marking, data={"good": "yes"}, headers={"Origin": origin}).status_code == 200
    assert store.record(run.id).good


def test_every_answer_has_a_strict_policy(view, http):
    address = view()
    for url in (address, at(address, "/nothing"), at(address, "/static/icon.svg"), address.partition("?")[0]):
        policy = http.get(url).headers["content-security-policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )


def test_only_its_own_assets_are_served(client):
    http = client()
    assert http.get("/static/viewer.js").headers["content-type"].startswith("text/javascript")
    for name in ("..%2Fguard.py", "..%5Cguard.py", "%2E%2E", "absent.css"):
        assert http.get(f"/static/{name}").status_code == 404


def test_a_taken_port_and_a_missing_file_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = thinkact("view", "--port", port)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"port {port}" in done.stderr and "--port" in done.stderr and "Traceback" not in done.stderr
    done = thinkact("view", "--port", 0, "--tools", tmp_path / "absent.py")
    assert (done.returncode, done.stdout, "absent.py" in done.stderr) == (2, "", True)


def test_the_command_prints_its_address_and_ctrl_c_leaves_a_run_resumable(service, http, store):
    command = [*COMMAND, "view", "--port", "0", "--model", MODEL, "--tools", SHOP]
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
            assert http.post(at(address, "/runs"), data={"question": "A kettle?"}).status_code == 200
            assert store.record("last").running
            process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (output, "Traceback" in errors) == ("", False)
    if sys.platform != "win32":  # where one process cannot send another a Ctrl-C
        assert (process.returncode, store.record("last").status) == (0, "paused")

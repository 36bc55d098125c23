"""A server's start and stop, and MCP on its standard streams."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import mcp
import openai
import pytest

from tests.command import COMMAND, thinkact
from tests.web.api.served import HOURS, Obedient, Served, arguments, environment, eventually, run_of


def test_a_stopped_server_leaves_its_runs_for_the_next(home):
    with Obedient() as model:
        with Served(model, home, key="") as first, ThreadPoolExecutor() as pool:
            waiting = run_of(first.ask('call refund {"amount": 5}'))
            held = pool.submit(first.ask, "hold")
            eventually(lambda: len(model.bodies) == 2)
            packing = first.ask('call pack {"seconds": 1}', stream=True)
            packed = run_of(next(packing))
            eventually((home / "packing").exists)
            first.process.terminate()
            with pytest.raises(openai.APIError, match=f"Run {packed} can be resumed"):
                list(packing)
            assert held.exception().status_code == 503
            assert first.process.wait(30) == 0 and "Traceback" not in first.log.read_text()
        model.released.set()
        with Served(model, home, key="") as second:
            assert len(second.key) > 40 and second.key != first.key
            assert [call["run"] for call in second.admin.get("/v1/waiting").json()["data"]] == [waiting]
            decided = second.admin.post(f"/v1/runs/{waiting}/decide", json={"allow": True})
            assert decided.json()["answer"] == "Refunded 5."
            assert second.admin.post(f"/v1/runs/{packed}/resume").json()["answer"] == "Packed."


def test_mcp_on_standard_streams_is_not_disturbed_by_what_tools_print(home):
    stray = []

    async def overheard(message):
        stray.append(message)

    async def converse(model):
        words = [*COMMAND[1:], *arguments(model, home), "--stdio"]
        server = mcp.StdioServerParameters(command=COMMAND[0], args=words, env=environment(model, home))
        async with mcp.Client(server, message_handler=overheard) as client:
            asked = {"question": 'call pack {"seconds": 0}', "session": "one"}
            assert (await client.call_tool("ask", asked)).content[0].text == "Packed."
            await client.call_tool("ask", {"question": "Thanks.", "session": "one"})
            assert HOURS in (await client.call_tool("search", {"query": "Sundays"})).content[0].text

    with Obedient() as model:
        asyncio.run(converse(model))
    assert stray == [] and "Packed." in str(model.bodies[-1])


def test_what_is_wrong_at_the_start_is_told_to_the_operator():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = thinkact("serve", "--model", "ollama:any", "--port", taken.getsockname()[1])
    assert (ended.returncode, ended.stdout) == (2, "") and "Choose another with --port" in ended.stderr
    same = dict.fromkeys(("THINKACT_SERVE_KEY", "THINKACT_SERVE_ADMIN_KEY"), "one key")
    ended = thinkact("serve", "--model", "ollama:any", "--port", 0, env=same)
    assert (ended.returncode, ended.stdout) == (2, "") and "must differ" in ended.stderr
    keyless = {"ANTHROPIC_API_KEY": "", "ANTHROPIC_BASE_URL": ""}
    ended = thinkact("serve", "--model", "anthropic:any", "--port", 0, env=keyless)
    assert (ended.returncode, ended.stdout) == (2, "") and "Set ANTHROPIC_API_KEY" in ended.stderr

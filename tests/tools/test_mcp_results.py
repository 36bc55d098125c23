"""What comes back from an MCP call: whole, once, or else in doubt."""

import asyncio
import base64
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from mcp_types import CallToolResult
from PIL import Image

from tests.pictures import BLUE, RED, saved
from thinkact import MCP, Agent, ScriptedModel
from thinkact.core.errors import Mistake
from thinkact.tools import mcp_connection
from thinkact.tools.mcp_result import read_result

TRANSPORTS = ["mcp", "mcp?older", "sse"]
AFTER_PAYING = ["500", "502", "503", "504", "524", "408", "499", "202", "303", "internal error"]
AFTER_PAYING += ["cut body", "cut json", "cut event", "no event", "page", "wrong result"]


@pytest.fixture(scope="module")
def port():
    script = Path(__file__).parents[1] / "servers" / "mcp_shop.py"
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as process:
        yield int(process.stdout.readline())
        process.kill()


@pytest.fixture
def shop(port):
    opened = []

    def connect(path, **trust):
        entry = {"url": f"http://127.0.0.1:{port}/{path}", "type": path}
        opened.append(MCP({"mcpServers": {"shop": entry}}, **trust))
        call(opened[-1], "paid")
        return opened[-1]

    yield connect
    for source in opened:
        asyncio.run(source.aclose())


def call(source, name, /, **args):
    [tool] = [tool for tool in asyncio.run(source.tools()) if tool.spec.name == name]
    return asyncio.run(tool.call(args, None, {}))


def pay_twice(source, fault):
    paying = f"Action: pay[{json.dumps({'fault': fault})}]"
    return Agent(ScriptedModel([paying, paying, "Answer: done"]), tools=[source]).run("Pay.")


@pytest.mark.parametrize(
    ("path", "fault"),
    [(path, fault) for path in TRANSPORTS[:2] for fault in AFTER_PAYING] + [("sse", "502"), ("sse", "504")],
)
def test_an_error_that_may_have_come_after_the_work_leaves_the_call_in_doubt(shop, path, fault):
    source = shop(path, trust_tools=["pay"])  # and not its claim to be read-only
    result = pay_twice(source, fault)
    assert [waiting.reason for waiting in result.pending] == ["doubt"]
    assert "may or may not have taken effect" in result.steps[0].calls[0].observation
    assert call(source, "paid").text == "1"


@pytest.mark.parametrize("path", TRANSPORTS)
@pytest.mark.parametrize("status", [401, 403, 413, 429])
def test_a_call_that_was_turned_away_is_refused_and_may_be_made_again(shop, path, status):
    source = shop(path, trust_tools=["pay"])
    result = pay_twice(source, f"before {status}")
    assert result.answer == "done"
    assert f"refused the call: HTTP {status}" in result.steps[1].calls[0].observation
    assert call(source, "paid").text == "0"


def test_a_tool_that_is_believed_to_be_read_only_is_never_in_doubt(shop):
    result = pay_twice(shop("mcp", trust_hints=True), "502")
    assert result.answer == "done" and "HTTP 502" in result.steps[1].calls[0].observation


@pytest.fixture
def photo(tmp_path):
    noise = Image.frombytes("RGB", (1000, 1000), random.Random(0).randbytes(3_000_000))
    (path := tmp_path / "noise.png").write_bytes(saved(noise))
    return path


@pytest.mark.parametrize("path", TRANSPORTS)
def test_an_image_of_megabytes_arrives_once_and_not_as_text(shop, path, photo):
    output = call(shop(path), "photo", path=str(photo))
    assert [file.data for file in output.files] == [photo.read_bytes()]
    assert output.text.startswith(f"[Attached: {output.files[0].name}]") and len(output.text) < 300


@pytest.mark.parametrize("path", TRANSPORTS[1:])
def test_an_event_past_the_limit_leaves_the_call_in_doubt(shop, path, photo, monkeypatch):
    monkeypatch.setattr(mcp_connection, "_MOST_EVENT_BYTES", 100_000)
    source = shop(path, trust=True)
    model = ScriptedModel([f"Action: photo[{photo}]"] * 2)
    assert [waiting.reason for waiting in Agent(model, tools=[source]).run("Look.").pending] == ["doubt"]
    assert call(source, "paid").text == "0"


def test_the_sdks_own_copy_of_a_result_is_left_out(shop):
    source = shop("mcp")
    assert call(source, "pay").text == "Paid."
    assert "".join(call(source, "shelves").text.split()) == '{"pears":3}{"figs":4}'


def read(*content, structured=None, **fields):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in content]
    result = CallToolResult.model_validate({"content": parts, "structuredContent": structured, **fields})
    return read_result(result, str)


@pytest.mark.parametrize(
    ("texts", "structured", "shown"),
    [
        (["Found 1 room."], {"rooms": ["Björk"]}, 'Found 1 room.\n{"rooms": ["Björk"]}'),
        (['{ "b":2, "a":1 }'], {"a": 1, "b": 2}, '{ "b":2, "a":1 }'),
        (["Here.", '{"a": 1}'], {"a": 1}, 'Here.\n{"a": 1}'),
        (['{"a": 1}'], {"a": 1, "b": 2}, '{"a": 1}\n{"a": 1, "b": 2}'),
        (["7"], {"result": "7"}, "7"),
        (["7"], {"floor": 7}, '7\n{"floor": 7}'),
        ([], {"result": []}, '{"result": []}'),
        (["Counted."], 0, "Counted.\n0"),
    ],
)
def test_structured_content_is_shown_unless_the_text_repeats_it(texts, structured, shown):
    assert read(*texts, structured=structured).text == shown


def test_a_failures_structured_content_reaches_the_model():
    with pytest.raises(Mistake, match=r'Declined\.\n\{"code": 51\}'):
        read("Declined.", structured={"code": 51}, isError=True)


CODE = base64.b64encode(RED).decode()
IMAGE = {"type": "image", "data": CODE, "mimeType": "image/png"}
SOUND = {"type": "audio", "data": "UklG" * 50, "mimeType": "audio/wav"}


@pytest.mark.parametrize(
    ("content", "structured"),
    [
        ([IMAGE], {"content": [IMAGE]}),
        ([IMAGE, SOUND], {"shot": CODE, "sound": SOUND["data"]}),
        ([IMAGE, f"The data is {CODE}."], None),
        (["Taken."], {"pages": [{"shot": f"data:image/png;base64,{CODE}"}]}),
        ([json.dumps({"shot": base64.encodebytes(RED).decode()}).replace("/", r"\/")], None),
        ([CODE], {"result": CODE}),
        ([{"type": "resource", "resource": {"uri": "file:///a.png", "blob": CODE}}], {"blob": CODE}),
    ],
)
def test_a_file_is_attached_once_wherever_its_base64_stands(content, structured):
    output = read(*content, structured=structured)
    assert [file.data for file in output.files] == [RED] and output.files[0].name in output.text
    assert CODE[:20] not in output.text and "UklGUklG" not in output.text


def test_a_document_that_embeds_an_image_is_not_altered():
    page = f'<img src="data:image/png;base64,{base64.b64encode(BLUE).decode()}">'
    assert read(page, structured={"content": page}).text == page

"""A tool's images, on each service's wire."""

import base64
import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.models.hosted.asking import every_service
from tests.pictures import BLUE, PDF, RED, square
from tests.scripts import calls, scripted
from tests.servers import SERVERS, AnthropicServer, ChatServer, DeepSeekServer, Fault, Turn
from thinkact import MCP, Agent, events, tool
from thinkact.models.hosted.faults import Rejected

seeing_services = pytest.mark.parametrize("kind", [kind for kind in SERVERS if kind is not DeepSeekServer])


def paint(colour: str):
    """Paint a square."""
    return ["A square.", square(colour)]


def paints(*colours):
    return Turn("I paint.", [("paint", {"colour": colour}) for colour in colours], reasoning="Paint.")


def notes(seen):
    return [event.text for event in seen if isinstance(event, events.Notice)]


@seeing_services
def test_the_images_of_parallel_calls_reach_the_model(kind):
    with kind([paints("red", "blue"), paints("red"), Turn("done")]) as server:
        agent = Agent(server.model(), tools=[paint])
        result = agent.run("Paint.")
    assert (result.answer, server.refusals) == ("done", [])
    assert server.files == [[], [RED, BLUE], [RED, BLUE, RED]]
    assert len(agent.store.attachments(result.id)) == 2
    journal = json.dumps([vars(entry) for entry in agent.store.entries(result.id)])
    assert base64.b64encode(RED).decode() not in journal
    assert agent.replay(result.id).steps == result.steps


@seeing_services
def test_an_image_reaches_the_model_in_the_text_format(kind):
    with kind([Turn("Thought: Paint.\nAction: paint[red]"), Turn("Answer: done")]) as server:
        assert Agent(server.model(), tools=[paint], format="text").run("Paint.").answer == "done"
    assert (server.files, server.refusals) == ([[], [RED]], [])


@every_service
def test_a_model_that_cannot_see_goes_on_and_is_told(kind):
    with kind([paints("red"), paints("blue"), Turn("done")], sees=False) as server:
        *seen, last = Agent(server.model(), tools=[paint]).stream("Paint.")
    assert (last.result.answer, len(server.refusals)) == ("done", 1)  # it is remembered
    names = [call.files[0].name for call in calls(last.result)]
    assert [name in note for name, note in zip(names, notes(seen), strict=True)] == [True, True]
    assert f"You cannot see {names[0]}" in json.dumps(server.bodies[-1])


def test_one_refused_image_does_not_blind_the_model():
    fault = Fault(400, "messages.2.content.0.image.source.base64.data: Could not process image")
    with AnthropicServer([paints("red"), fault, Turn("done"), paints("blue"), Turn("done")]) as server:
        agent = Agent(server.model(), tools=[paint])
        assert "Could not process image" in notes(agent.stream("Paint."))[0]
        agent.run("Again.")
    assert server.files[-1] == [BLUE]


@pytest.mark.parametrize(
    ("status", "message", "about", "never"),
    [
        (500, "image input is not supported - hint: you may need to provide the mmproj", True, True),
        (400, "Qwen/Qwen3-8B is not a multimodal model", True, True),
        (404, "No endpoints found that support image input", True, True),
        (400, "messages[1].content must be a string", True, False),
        (400, "You uploaded an unsupported image. We do not support image format bmp.", True, False),
        (404, "model 'vision' not found", False, False),
        (400, "llama3.2-vision does not support tools", False, False),
        (400, "gpt-4-vision-preview refuses temperature", False, False),
        (503, "The image service is busy", False, False),
    ],
)
def test_complaints_about_files_are_told_from_others(status, message, about, never):
    rejected = Rejected(status, {"error": {"message": message}})
    assert (rejected.is_about_files, rejected.takes_no_such_files) == (about, never)


def test_a_resumed_run_takes_its_images_from_the_store(tmp_path):
    with ChatServer([paints("red"), Turn("Waiting.", [("wait", {})]), Turn("done")]) as server:
        tools = [paint, tool(name="wait", approval=True)(lambda: "ok")]
        paused = Agent(server.model(), tools=tools, store=tmp_path).run("Paint.")
        assert Agent(server.model(), tools=tools, store=tmp_path).resume(paused.id, decision=True).answer
    assert server.files[-1] == [RED]


def test_an_overflow_drops_old_images():
    overflow = Fault(400, "too long", fields={"code": "context_length_exceeded"})
    with ChatServer([paints("red"), paints("blue"), overflow, Turn("done")]) as server:
        assert Agent(server.model(), tools=[paint]).run("Paint.").answer == "done"
    assert server.files[-3:] == [[RED, BLUE], [], [BLUE]]  # the second asks for a summary


@pytest.mark.parametrize(
    ("value", "types", "text"),
    [
        (RED, ["image/png"], "[Attached: image-"),
        (Image.new("RGBA", (4, 4)), ["image/png"], "[Attached: image-"),
        (({"page": 1}, PDF), ["application/pdf"], '{"page": 1}\n[Attached: pdf-'),
        (RED[:45], [], "[A file is not shown: the image is damaged or cut short.]"),
        (b"BMW parts", [], "BMW parts"),
        (Path("photo.png"), [], "photo.png"),
    ],
    ids=["bytes", "pillow", "pdf", "damaged", "text", "path"],
)
def test_what_a_tool_may_return(value, types, text):
    [call] = calls(
        scripted([("give", {}), "Answer: done"], tools=[tool(name="give")(lambda: value)]).run("Go.")
    )
    assert [file.media_type for file in call.files] == types
    assert call.observation.startswith(text) and not call.error


CODE = base64.b64encode(RED).decode()


@pytest.mark.parametrize(
    "value",
    [
        {"total": 7, "charts": [{"png": RED}]},
        [{"type": "text", "text": "7"}, {"type": "image", "base64": CODE, "mime_type": "image/png"}],
        {"total": 7, "shot": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{CODE}"}}},
    ],
)
def test_an_image_inside_a_result_is_attached_and_the_rest_is_kept(value):
    [call] = calls(
        scripted([("give", {}), "Answer: done"], tools=[tool(name="give")(lambda: value)]).run("Go.")
    )
    [file] = call.files
    assert f"[Attached: {file.name}]" in call.observation and "7" in call.observation
    assert CODE[:12] not in call.observation and "PNG" not in call.observation


def test_an_mcp_tools_image_reaches_the_model():
    notes_server = MCP([sys.executable, str(Path(__file__).parents[2] / "servers/mcp_notes.py")], trust=True)
    asks = Turn("Look.", [("picture", {"data": base64.b64encode(RED).decode()})])
    with (
        AnthropicServer([asks, Turn("done")]) as server,
        Agent(server.model(), tools=[notes_server]) as agent,
    ):
        [call] = calls(agent.run("Look."))
    assert server.files[-1] == [RED] and call.observation.endswith('{"width": 1}')

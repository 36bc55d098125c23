"""Files that come with a question."""

import base64
import io
import json
import random

import docx
import pytest
from PIL import Image

from tests.command import thinkact
from tests.pictures import BLUE, PDF, RED, saved, square
from tests.scripts import prompt
from tests.servers import SERVERS, AnthropicServer, ChatServer, DeepSeekServer, OllamaServer, Turn
from thinkact import Agent, InputError, Library, Model, Reply, ScriptedModel, calculate, tool
from thinkact.core import limits

NOTES = "The gate code is 4471.\nThe café opens at nine, and the crème brûlée is très good."


class Blind(Model):
    native_tools = False

    async def complete(self, request, on_delta=None):
        self.seen = request
        return Reply("Answer: 4471")


def received(*files):
    model = ScriptedModel(["Answer: ok"])
    Agent(model).run("Look.", files=files)
    return model.requests[0].messages[-1]


@pytest.mark.heavy
@pytest.mark.parametrize("format", ["native", "text"])
@pytest.mark.parametrize("kind", [kind for kind in SERVERS if kind is not DeepSeekServer])
def test_each_service_gets_each_file_in_its_own_way(kind, format, tmp_path):
    (tmp_path / "bill.jpg").write_bytes(RED)  # its content counts, and not its name
    documents = [] if kind is OllamaServer else [PDF]
    with kind([Turn("Answer: done")]) as server:
        files = [tmp_path / "bill.jpg", *documents, ("notes.txt", NOTES.encode())]
        assert Agent(server.model(), format=format).run("Look.", files=files).answer == "done"
    assert (server.files, server.refusals) == ([[RED, *documents]], [])
    sent = json.dumps(server.bodies)
    assert "The gate code is 4471." in sent and "bill.jpg" in sent and str(tmp_path) not in sent


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_works_on_any_model_and_is_cited(encoding):
    model, data = Blind(), NOTES.replace("\n", "\r\n").encode(encoding)
    result = Agent(model).run("What is the gate code?", files=[("notes.txt", data)])
    assert f"[File: notes.txt]\n{NOTES}\n[End of notes.txt]\nQuestion:" in prompt(model.seen)
    assert result.grounded and [(c.source, c.quote) for c in result.citations] == [("notes.txt", NOTES[:22])]


def test_an_office_file_goes_as_its_text():
    document = docx.Document()
    document.add_paragraph("The gate code is 4471.")
    document.save(written := io.BytesIO())
    assert "The gate code is 4471." in received(("memo.docx", written.getvalue())).text


def test_an_answer_from_a_file_is_not_withheld_for_want_of_a_search(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    (tmp_path / "rules.md").write_text("Members may borrow books.")
    agent = Agent(ScriptedModel(["Answer: Red."]), tools=[Library(tmp_path)])
    assert agent.run("What colour is it?", files=[RED]).answer == "Red."


def test_a_model_that_is_known_not_to_take_a_file_says_so_before_a_run():
    agent = Agent(Blind())
    with pytest.raises(InputError, match=r"custom takes no images, so it cannot see a\.png"):
        agent.run("Look.", files=[("a.png", RED)])
    with pytest.raises(InputError, match=r"ollama:any takes no PDFs.*--docs"):
        Agent("ollama:any").run("Look.", files=[PDF])
    assert agent.runs() == []


@pytest.mark.heavy
@pytest.mark.parametrize("kind", SERVERS)
def test_a_service_that_refuses_a_file_fails_the_run_and_not_the_conversation(kind, tmp_path):
    with kind([Turn("hello")], sees=False) as blind, AnthropicServer([Turn("red")]) as seeing:
        agent = Agent(blind.model(), store=tmp_path)
        failed = agent.run("Look.", files=[("a.png", RED)], session="one")
        assert failed.stop_reason == "failed" and "cannot take a.png" in failed.error
        assert agent.run("Hello.", session="one").answer == "hello"
        assert Agent(seeing.model(), store=tmp_path).resume(failed.id).answer == "red"
    assert seeing.files == [[RED]]


@pytest.mark.heavy
def test_a_list_moves_on_to_a_model_that_takes_the_file():
    with AnthropicServer([Turn("green")]) as server:
        result = Agent([Blind(), server.model()]).run("Look.", files=[PDF])
    assert (result.answer, server.files) == ("green", [[PDF]])


def test_a_file_is_stored_once_and_goes_with_its_last_run(tmp_path):
    model = ScriptedModel(["Answer: ok"] * 5)
    agent = Agent(model, store=tmp_path / "runs.sqlite")
    secret = ("notes.txt", NOTES.encode())
    first = agent.run("Look.", files=[RED, secret], session="one")
    other, follow_up = agent.run("Look.", files=[RED]), agent.run("And?", files=[BLUE], session="one")
    assert [file.data for message in model.requests[2].messages for file in message.files] == [RED, BLUE]
    assert "4471" in prompt(model.requests[2])
    digests = agent.store.attachments(first.id)
    assert set(agent.store.attachments(other.id)) < set(digests)

    agent.delete(first.id)
    assert sorted(filter(None, map(agent.store.attachment, digests))) == [RED]
    assert not any(b"4471" in file.read_bytes() for file in tmp_path.glob("runs.sqlite*") if file.is_file())
    agent.run("More?", session="one")
    assert [file.data for message in model.requests[3].messages for file in message.files] == [BLUE]
    fork = agent.fork(other.id, step=1)
    assert model.requests[4].messages[-1].files[0].data == RED
    agent.delete(other.id, fork.id, follow_up.id)
    assert not any(map(agent.store.attachment, digests))


@pytest.mark.heavy
def test_an_exported_run_replays_and_goes_on_elsewhere(tmp_path):
    (tmp_path / "bill.png").write_bytes(RED)
    (tmp_path / "tools.py").write_text(
        "from thinkact import tool\n@tool(approval=True)\ndef pay() -> str:\n    return 'Paid.'\n"
    )
    elsewhere = {"THINKACT_HOME": str(tmp_path / "elsewhere")}
    with ChatServer([Turn("Pay.", [("pay", {})]), Turn("done")]) as server:
        flags, env = ("--model", server.selector, "--tools", "tools.py"), server.environment
        assert thinkact("ask", "Pay.", "--file", "bill.png", *flags, env=env, cwd=tmp_path).returncode == 3
        (tmp_path / "bill.png").unlink()
        thinkact("export", "last", "--out", tmp_path / "run.json")
        thinkact("import", tmp_path / "run.json", env=elsewhere)
        resumed = thinkact("resume", "last", "--allow", *flags, env=env | elsewhere, cwd=tmp_path)
    assert (resumed.stdout, server.files) == ("done\n", [[RED], [RED]])
    assert (tmp_path / "run.json").read_text().count(base64.b64encode(RED).decode()) == 1

    assert "<dd>bill.png</dd>" in thinkact("show", "last", "--html").stdout

    @tool(approval=True)
    def pay() -> str: ...

    assert Agent(Blind(), tools=[pay, calculate]).replay(tmp_path / "run.json").stop_reason == "paused"


def sideways():
    image, tags = Image.new("RGB", (40, 20), "red"), Image.Exif()
    tags[0x0112] = 6
    return saved(image, "JPEG", exif=tags)


@pytest.mark.parametrize(
    ("data", "media_type", "size"),
    [
        (square("red", "JPEG"), "image/jpeg", (16, 16)),
        (square("red", "WEBP"), "image/webp", (16, 16)),
        *((square("red", format), "image/png", (16, 16)) for format in ("GIF", "BMP", "TIFF")),
        (sideways(), "image/jpeg", (20, 40)),
        (saved(Image.new("RGB", (16, 16), "red").convert("CMYK"), "JPEG"), "image/jpeg", (16, 16)),
        (saved(Image.new("RGB", (100, 10_000), "red")), "image/png", (80, 8000)),
    ],
)
def test_images_as_people_save_them_become_ones_that_services_take(data, media_type, size):
    [file] = received(data).files
    image = Image.open(io.BytesIO(file.data))
    assert (file.media_type, image.get_format_mimetype(), image.size) == (media_type, media_type, size)
    assert image.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=8)


@pytest.mark.heavy
def test_a_heavy_image_is_made_light_enough():
    noise = saved(Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(3 * 1200**2)))
    with AnthropicServer([Turn("noise")]) as server:
        assert Agent(server.model()).run("Look.", files=[noise]).answer == "noise"
    assert len(noise) * 4 / 3 > 5 * 2**20 and Image.open(io.BytesIO(server.files[0][0])).size == (1200, 1200)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("absent.png", "absent.png: No such file"),
        (".", "Is a directory"),
        ("a\0b", "null byte"),
        (("a.txt", b" \n"), "it is empty"),
        (("a.png", RED[:45]), "damaged or cut short"),
        (("a.pdf", PDF[:200]), "cut short"),
        (("a.png", b"<html>Sign in</html>"), "not the image or PDF"),
        (("a.heic", b"\0\0\0\x18ftypheic" + bytes(20)), "save it as JPEG"),
        (("a.tif", square("red", "TIFF", save_all=True, append_images=[Image.new("L", (1, 1))])), "2 pages"),
        (("a.bin", random.Random(1).randbytes(2000)), "not text"),
        (("a.docx", b"PK\x03\x04 cut"), "damaged"),
        (7, "a path, bytes, or a pair"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_a_bad_file_is_refused_with_its_cause(file, cause):
    with pytest.raises(InputError, match=f"Cannot attach .*{cause}"):
        received(file)


def test_files_past_a_limit_are_refused(monkeypatch):
    small = Blind()
    small.context_size = 100
    with pytest.raises(InputError, match=r"Leave out long\.txt, and search it"):
        Agent(small).run("Look.", files=[("long.txt", b"word " * 200)])
    with pytest.raises(InputError, match="the limit is 100"):
        received(*[RED] * 101)
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 100)
    with pytest.raises(InputError, match="100 pixels"):
        received(RED)
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    for files in ([b"eleven bytes"], [b"seven b", b"and six"]):
        with pytest.raises(InputError, match="over the limit"):
            received(*files)

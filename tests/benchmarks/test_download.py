import io
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow
import pyarrow.parquet
import pytest

from thinkact.benchmarks import Case, Source, hotpotqa
from thinkact.core.errors import InputError
from thinkact.core.files import home
from thinkact.core.steps import Evidence

FOLDER = "/datasets/hotpotqa/hotpot_qa/resolve/main/distractor"
DEV = "validation-00000-of-00001.parquet"
TRAIN = ["train-00000-of-00002.parquet", "train-00001-of-00002.parquet"]


def parquet(*ids, question="Who wrote Emma?"):
    """In the layout of the hub's copy, whose fields another writer may put in any order."""
    rows = [
        {
            "id": id,
            "question": question,
            "answer": "Jane Austen",
            "type": "bridge",
            "level": "easy",
            "supporting_facts": {"sent_id": [1], "title": ["Emma"]},
            "context": {
                "title": ["Bath", "Emma"],
                "sentences": [["A city."], ["A novel.", " Austen wrote it."]],
            },
        }
        for id in ids
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


FILES = {DEV: parquet("d"), TRAIN[0]: parquet("a", "b"), TRAIN[1]: parquet("c")}


@pytest.fixture
def hub(monkeypatch):
    """Redirects each file to its store, as the hub does. Yields the faults to come, and the paths asked."""
    faults, asked = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            folder, _, name = self.path.rpartition("/")
            body = FILES[name] if folder == "/store" else b""
            moved = (302, {"Location": f"/store/{name}"}) if folder == FOLDER else (404, {})
            status, headers = (faults.pop() if faults else (200, {})) if body else moved
            self.send_response(status)
            for header, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(header, str(value))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        yield faults, asked
        server.shutdown()


def test_the_official_file_is_fetched_once(hub):
    progress, facts = [], (Evidence("Emma", "Austen wrote it."),)
    for _ in range(2):
        sample = hotpotqa.load(Source(progress=lambda *done: progress.append(done)))
        assert sample.split == "dev"
        assert sample.cases == [Case("Who wrote Emma?", "Jane Austen", "d", "bridge", evidence=facts)]
    assert hub[1] == [f"{FOLDER}/{DEV}", f"/store/{DEV}"]
    assert progress[-1] == (len(FILES[DEV]),) * 2


def test_a_split_in_parts_is_read_in_order_from_the_hub_or_a_folder(hub):
    fetched = hotpotqa.load(Source(split="train"))
    assert [case.id for case in fetched.cases] == ["a", "b", "c"]
    assert hotpotqa.load(Source(home() / "benchmarks", "train")) == fetched
    (home() / "benchmarks" / TRAIN[1]).unlink()
    with pytest.raises(InputError, match="has 1 of this split's 2 files"):
        hotpotqa.load(Source(home() / "benchmarks", "train"))


def test_what_an_earlier_release_fetched_is_used(hub):
    (home() / "benchmarks").mkdir()
    (home() / "benchmarks" / "hotpot_dev_distractor_v1.json").write_text(
        json.dumps([{"question": "Q", "answer": "A"}])
    )
    sample = hotpotqa.load(Source())
    assert (sample.split, sample.cases[0].answer, hub[1]) == ("dev", "A", [])


@pytest.mark.parametrize(
    "fault", [(404, {}), (200, {"Content-Length": 99999}), (200, {"Content-Type": "text/html"})]
)
def test_a_failed_fetch_keeps_nothing_and_names_the_way_out(hub, fault):
    hub[0].append(fault)
    with pytest.raises(InputError, match=r"Cannot fetch http://127.*--data"):
        hotpotqa.load(Source())
    assert not list((home() / "benchmarks").iterdir())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FILES[DEV][:-40], "as Parquet"),
        (FILES[DEV][:4] + bytes(300) + FILES[DEV][304:], "as Parquet"),
        (parquet(*"a" * 600, question="Why? " * 20_000), "unpacks to over 200 times"),
    ],
)
def test_a_damaged_or_swollen_parquet_file_is_refused(tmp_path, content, cause):
    (tmp_path / DEV).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        hotpotqa.load(Source(tmp_path / DEV))


def test_without_pyarrow_nothing_is_fetched_and_the_extra_is_named(hub, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / DEV).write_bytes(FILES[DEV])
    for source in (Source(), Source(tmp_path / DEV)):
        with pytest.raises(InputError, match=r"\A.*run: pip install '\.\[parquet\]'\Z"):
            hotpotqa.load(source)
    assert hub[1] == []

import os
import stat
import subprocess
import sys

import pytest

from thinkact.core.files import write_whole

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it needs POSIX's limits, links and modes")

# No file may pass 100 bytes, as on a disk that is filling up.
EXPORTS = """
import resource, signal
from pathlib import Path
from thinkact import Agent, InputError, ScriptedModel
from thinkact.evaluation import Case, evaluate
from thinkact.evaluation.score_csv import write_csv
from thinkact.training.chat_writer import write_rows

agent = Agent(ScriptedModel(lambda request: "Answer: 1"))
report, file = evaluate(agent, [Case("One?", "1")]), Path("good")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for export in (
    lambda: agent.export("last", file),
    lambda: write_csv(agent.store, [report["id"]], file),
    lambda: write_rows(file, [{"text": "long " * 100}]),
):
    try:
        export()
    except InputError as error:
        print(error)
"""


def test_a_failed_export_leaves_the_file_that_was_there(tmp_path):
    (tmp_path / "good").write_text("the last export")
    ended = subprocess.run(
        [sys.executable, "-B", "-c", EXPORTS], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.stdout.count("Cannot write good: File too large") == 3, ended.stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("good", "the last export")]


def test_a_link_and_a_private_mode_are_kept(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_whole(pipe, b"new")
    assert os.read(reader, 10) == b"new"
    os.close(reader)

"""The manual's Python blocks and the examples run, on the 135M model."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import SMALL_MODEL

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/README.md")])
SHOWN = {
    "approval.py": r"paused .*\nOrder A-17 is refunded",
    "conversation.py": r"ask_accountant .*\([1-9] nested steps",
    "edit_a_thought.py": r"Answer: (?!.*1\.898).*\nWith(?s:.*)Answer: .*1\.898",
    "mcp_tools.py": r"\w",
    "typed_answer.py": r"Stay\(city=",
}


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))


def anchors_of(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run(script, folder):
    env = {**os.environ, "THINKACT_MODEL": SMALL_MODEL}
    ended = subprocess.run(
        [sys.executable, script], cwd=folder, env=env, capture_output=True, text=True, timeout=600
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path):
    (tmp_path / "page.py").write_text(code_of(page), "utf-8")
    run("page.py", tmp_path)


@pytest.mark.parametrize("name", SHOWN)
def test_an_example_shows_what_it_says(name, tmp_path):
    assert re.search(SHOWN[name], run(ROOT / "examples" / name, tmp_path))


def test_the_chart_shows_the_results_as_they_stand(tmp_path):
    assert run(ROOT / "perf" / "chart.py", tmp_path) == (ROOT / "docs" / "benchmarks.svg").read_text("utf-8")


def test_links_and_named_tests_exist():
    tests = {
        name
        for file in ROOT.glob("tests/**/*.py")
        for name in re.findall(r"def (test_\w+)", file.read_text("utf-8"))
    }
    for page in PAGES:
        text = page.read_text("utf-8")
        assert set(re.findall(r"`(test_\w+)`", text)) <= tests, page
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors_of(target), (page, path, anchor)

import io
import sys
import time

import pytest

from thinkact.cli import status_line
from thinkact.core import activity
from thinkact.core.activity import Activity


@pytest.mark.parametrize(
    ("now", "waited", "reported", "line"),
    [
        (Activity("Loading"), 3.2, 0, "Loading (3 s)"),
        (Activity("Reading", 0, 800), 2, 0, "Reading (2 s)"),
        (Activity("Reading", 200, 800), 6, 5, "Reading: 25%, about 14 s left"),
        (Activity("Reading", 700, 800), 30, 7, "Reading: 88%, about 1 s left"),
        (Activity("Downloading", 1, 20), 30, 30, "Downloading: 5%, about 10 min left"),
    ],
)
def test_a_wait_says_how_long_it_has_left(now, waited, reported, line):
    assert status_line.describe(now, waited, reported) == line


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_wait_is_shown_as_text_and_then_cleared(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(status_line, "_TICK", 0.01)
    monkeypatch.setattr(status_line, "_BETWEEN_LINES", 0.02)
    with status_line.StatusLine().shown(), activity.doing("Reading \x1b[2J.xlsx"):
        assert activity.is_shown()
        for _ in range(3000):
            if "Reading" in screen.getvalue():
                break
            time.sleep(0.01)
    assert "Reading \\x1b[2J.xlsx (" in screen.getvalue() and not activity.is_shown()
    assert screen.getvalue().endswith("\r\x1b[K" if terminal else " s)\n")

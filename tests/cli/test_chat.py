"""`thinkact chat` in a real pseudo-terminal."""

import json
import os
import pty
import re
import select
import subprocess
import sys

import pytest

from tests.cli.test_ask import MARS, PLANETS
from tests.command import thinkact
from tests.servers.standin import Fault, Turn

pytestmark = pytest.mark.heavy
UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"
READING = "\x1b[?2004h"  # the editor switches pastes on once it has the keyboard
# The terminal becomes the process's own, so that Ctrl-C is a signal.
START = "import os; os.login_tty(os.dup(0)); from thinkact.cli import main; main()"


class Terminal:
    def __init__(self, *args):
        self.keys, screen = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-c", START, *map(str, args)],
            stdin=screen,
            stdout=screen,
            stderr=screen,
            env=os.environ | {"TERM": "xterm"},
        )
        os.close(screen)
        self.unread = b""

    def __enter__(self):
        self.until(READING)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)

    def until(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.keys], [], [], 60)[0], self.unread
            self.unread += os.read(self.keys, 65536)
        shown, _, self.unread = self.unread.partition(text.encode())
        return shown.decode()

    def type(self, keys, until=READING):
        """Return what is shown before the next prompt."""
        os.write(self.keys, keys.encode())
        return self.until(until)


def unstyled(shown):
    return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", shown)


def asked(server):
    return [message["content"] for message in server.bodies[-1]["messages"] if message["role"] == "user"]


def test_lines_are_edited_pasted_and_recalled_and_commands_are_not_sent(server):
    server.script = lambda body: Turn("Hello.")
    thinkact("ask", "Yesterday?")
    with Terminal("chat") as chat:
        chat.type(f"{UP}\r")
        chat.type(f"Frst?{LEFT * 4}i\r")
        chat.type("\x1b[200~two\rlines\x1b[201~\x1b\rand more\r")
        chat.type(f"{UP * 4}\r")  # past each line of the paste
        assert "/sources" in chat.type("/he\t\r") and "no command /nwe" in chat.type("/nwe\r")
        assert "No sources" in chat.type("/sources\r")
        chat.type(f"never sent{CTRL_C}")
        chat.type("/etc/hosts is what?\r")
        assert asked(server) == [
            "Yesterday?",
            "First?",
            "two\nlines\nand more",
            "First?",
            "/etc/hosts is what?",
        ]
        chat.type("/new\r")
        chat.type("Fresh?\r")
        assert (asked(server), len(server.bodies)) == (["Fresh?"], 7)
        os.write(chat.keys, CTRL_D.encode())
        assert chat.process.wait(60) == 0


def test_markdown_is_rendered_and_hides_and_commands_nothing(server):
    answer = (
        "**Bold** List<int> 2*3*4 [red]x[/red] [site](http://a.test)\n"
        "\x1b]0;title\x07 &#x202e; <http://a.test/%1b[2J>\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n[1]: note"
    )
    server.script += [Turn(answer), Turn("1984.")]
    with Terminal("chat") as chat:
        shown = chat.type("Go.\r").rpartition("\r\x1b[K")[2]
        assert "\x1b[1mBold\x1b[0m" in shown and "|---|" not in shown
        assert not {"\x07", "\u202e"} & set(shown) and "\x1b]" not in shown and "\x1b[2J" not in shown
        for kept in ("List<int> 2*3*4 [red]x[/red] site (http://a.test)", "\n\\x1b]0;title", "[1]: note"):
            assert kept in unstyled(shown)
        assert "\r1984.\r\n" in unstyled(chat.type("When?\r"))


def test_a_tool_is_allowed_for_one_conversation_and_ctrl_c_stops_only_the_turn(server, tools):
    pays = [Turn(calls=[("pay", {"amount": amount})]) for amount in (1, 2, 3)]
    server.script += [pays[0], Turn("one"), pays[1], Turn("two"), pays[2], Turn("denied")]
    server.script += [Turn(calls=[("slow", {})]), Fault(401, "Wrong key."), Turn("still here")]
    log = tools.with_name("log")
    with Terminal("chat", "--tools", tools) as chat:
        assert "needs your approval" in chat.type("Pay.\r")
        chat.type("a\r")
        assert "approval" not in chat.type("Again.\r") and log.read_text() == "2"
        assert "needs your approval" in chat.type("/new Pay.\r")
        assert "type /resume" in chat.type(CTRL_C)
        assert "needs your approval" in chat.type("/resume\r")
        chat.type("n\r")
        assert "denied" in chat.type("Too much.\r") and log.read_text() == "2"
        chat.type("Work.\r", until="working")
        assert "was interrupted" in chat.type(CTRL_C)
        assert "Wrong key" in chat.type("Hello?\r")
        assert "still here" in chat.type("/resume\r")


def test_the_last_thought_is_edited_in_place_and_the_chat_goes_on_from_the_fork(server):
    venus = Turn(calls=[("get_planet_mass", {"planet": "Venus"})])
    server.script += [MARS, Turn("Mars it is"), venus, Turn("Venus it is"), Turn("Welcome.")]
    with Terminal("chat", "--tools", PLANETS) as chat:
        chat.type("Which?\r")
        assert "no such step" in chat.type("/edit 9\r")
        chat.type("/edit\r")
        assert "Venus it is" in chat.type(" But Venus.\r")
        chat.type("Thanks.\r")
    last = json.dumps(server.bodies[-1])
    assert "Weigh it. But Venus." in last and "Mars it is" not in last


def test_a_pipe_takes_the_commands_too_and_gets_the_answer_as_written(server):
    server.script += [Turn("**one**"), Turn("two")]
    assert thinkact("chat", input="First?\n/help\n/new\nSecond?\n/exit\nThird?\n").stdout == "**one**\ntwo\n"
    assert asked(server) == ["Second?"]

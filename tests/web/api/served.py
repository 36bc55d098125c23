"""A real `thinkact serve`, whose model is a stand-in that does what the question says."""

import contextlib
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import httpx2
import openai

from tests.command import COMMAND
from tests.servers import ChatServer, Fault, Turn
from thinkact.store import open_store

KEY = "serve-key-5d1f0a93c7e2"
ADMIN_KEY = "admin-key-90c4e17b2a55"
HOURS = "The shop opens at 9:30 on Sundays."


class Obedient(ChatServer):
    """`call TOOL {...}` makes that call, and answers with what came of it. `hold` waits to be released."""

    def __init__(self):
        super().__init__(self.turn)
        self.released, self.has_failed = threading.Event(), False

    def turn(self, body):
        last = body["messages"][-1]
        text = last["content"] if isinstance(last["content"], str) else last["content"][-1]["text"]
        if last["role"] == "tool":
            if "fail once" in str(body["messages"]) and not self.has_failed:
                self.has_failed = True
                return Fault(402, "No credit.")
            if said := str(body["messages"]).partition("Then say: ")[2].partition("'")[0]:
                return Turn(said)
            return Turn("9:30" if HOURS in text else "Done." if "quietly" in str(body["messages"]) else text)
        if text.startswith("hold"):
            self.released.wait(60)
            text = text.removeprefix("hold, then ")
        if text.startswith("call "):
            _, name, arguments = text.split(" ", 2)
            return Turn(f"I need {name}.", [(name, json.loads(arguments))])
        if text.startswith("say "):
            return Turn(text.removeprefix("say "))
        if text.startswith("When"):
            return Turn("I search.", [("search", {"query": text})])
        return Fault(402, "No credit.") if text == "fail" else Turn("Hello.")


def arguments(model, home, checked=False):
    (docs := Path(home, "docs")).mkdir(exist_ok=True)
    (docs / "hours.md").write_text(HOURS)
    tools = Path(__file__).with_name("shop.py")
    return [
        "serve",
        "--model",
        model.selector,
        "--tools",
        str(tools),
        "--docs",
        str(docs),
        "--ask-user",
        "--check-answers" if checked else "--no-check-answers",
    ]


def environment(model, home):
    return {**os.environ, **model.environment, "THINKACT_HOME": str(home), "THINKACT_SEARCH": "words"}


class Served(contextlib.ExitStack):
    def __init__(self, model, home, *flags, key=KEY, checked=False):
        super().__init__()
        self.model, self.home, self.log = model, home, home / "log"
        command = [*COMMAND, *arguments(model, home, checked), "--port", "0", *flags]
        self.process = subprocess.Popen(
            command,
            env=environment(model, home)
            | {"THINKACT_SERVE_KEY": key, "THINKACT_SERVE_ADMIN_KEY": key and ADMIN_KEY},
            stdout=subprocess.PIPE,
            stderr=self.enter_context(self.log.open("w")),
            text=True,
        )
        self.enter_context(self.process)
        self.callback(self.process.kill)
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.log.read_text()
        self.key = key or self.process.stdout.readline().strip().removeprefix("THINKACT_SERVE_KEY=")
        admin = ADMIN_KEY if key else self.process.stdout.readline().strip().partition("ADMIN_KEY=")[2]
        self.admin = self.enter_context(
            httpx2.Client(base_url=self.address, headers={"Authorization": f"Bearer {admin}"}, timeout=60)
        )
        self.store = open_store(home)
        self.headers = {"Authorization": f"Bearer {self.key}"}
        self.openai = self.enter_context(openai.OpenAI(base_url=f"{self.address}/v1", api_key=self.key))
        self.http = self.enter_context(httpx2.Client(base_url=self.address, headers=self.headers, timeout=60))

    def ask(self, *said, client=None, **options):
        """The user and the assistant speak in turn."""
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
        return (client or self.openai).chat.completions.create(model="thinkact", messages=messages, **options)

    def paid(self, bill):
        ledger = self.home / "payments"
        return ledger.read_text().splitlines().count(bill) if ledger.exists() else 0

    def release(self, bill):
        """Let the calls that pay this bill end."""
        (self.home / f"released {bill}").touch()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def run_of(completion):
    return completion.id.removeprefix("chatcmpl-")

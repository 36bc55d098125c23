"""A loopback server that plays a hosted model from a script, and refuses what the real service refuses.

with ChatServer([Turn(calls=[("add", {"a": 1})]), Fault(429), Turn("Done.")]) as server:
    server.model()          # a model object that talks to it
    server.environment      # or the variables that point `server.selector` at it
    server.bodies           # every request; `server.refusals` says why any got a 4xx
"""

import hashlib
import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from thinkact import prompts

KEY = "test-key-7c1e5b90d2a64f38"


@dataclass
class Turn:
    text: str = ""
    calls: list = field(default_factory=list)  # of (name, arguments)
    reasoning: str = ""
    finish: str = "stop"  # or length, or refusal
    commentary: str = ""  # a message of that phase before the text, in the Responses API
    broken: str = ""  # "cut": the connection drops halfway; "short": the stream ends early; "error": in it


@dataclass
class Fault(Exception):
    """An error, or with a status of 200 any body at all. With no status, the connection is dropped."""

    status: int | None = None
    body: object = "Try again later."  # a message, or a whole body
    headers: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)


def refuse(message, status=400, **fields):
    raise Fault(status, message, fields=fields)


def sign(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def events(*lines):
    """A stream of these very lines. One that is not text is sent as JSON data."""
    framed = (line if isinstance(line, str) else f"data: {json.dumps(line)}" for line in lines)
    return Fault(200, "\n\n".join([*framed, ""]).encode(), {"Content-Type": "text/event-stream"})


class StandIn:
    """`script` is a list of turns and faults, or a function from a request's body to one."""

    provider = path = url_variable = key_variable = ""
    prefix = "/v1"
    known = frozenset()  # the top-level parameters

    blind = "Invalid content type. image_url is only supported by certain models."

    def __init__(self, script=(), *, refuses=(), context=None, tools=True, streams=True, key=KEY, sees=True):
        self.sees, self.files = sees, []  # the bytes of each request's images and PDFs
        self.script = script if callable(script) else list(script)
        self.refuses, self.context, self.tools, self.streams, self.key = refuses, context, tools, streams, key
        self.bodies, self.headers, self.paths, self.times, self.refusals = [], [], [], [], []
        self.ids = itertools.count(1)
        self.http = _Server(("127.0.0.1", 0), _Handler)
        self.http.standin = self
        self.url = f"http://127.0.0.1:{self.http.server_port}{self.prefix}"
        self.selector = f"{self.provider}:test-model"
        self.environment = {self.url_variable: self.url, self.key_variable: key or ""}

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.http.shutdown()
        self.http.server_close()

    def model(self, name="test-model", **settings):
        return self.model_class(name, **{"base_url": self.url, "api_key": self.key, **settings})

    def admit(self, path, headers, body):
        if not path.partition("?")[0].endswith(self.path):
            refuse(f"Unknown request URL: POST {path}", 404)
        given = headers.get("x-api-key") or headers.get("api-key") or headers.get("authorization", "")
        if self.key and (given := given.removeprefix("Bearer ")) != self.key:
            self.refuse_key(given)
        if body.get("model") == "missing":
            self.refuse_model()
        for name in body:
            if name not in self.known or name in self.refuses:
                self.refuse_parameter(name)
        if body.get("tools") and not self.tools:
            refuse(f"{body['model']} does not support tools")
        if body.get("tool_choice") and not body.get("tools"):
            refuse("'tool_choice' is only allowed when 'tools' are specified.")
        if self.context and self.tokens(body) > self.context:
            self.refuse_overflow(self.tokens(body))
        self.check(body, headers)
        if (files := list(self.files_in(body))) and not self.sees:
            refuse(self.blind)
        self.files.append(files)

    def tokens(self, body):
        return len(json.dumps([body.get(name) for name in ("system", "messages", "input", "tools")])) // 4

    def refuse_key(self, given):
        refuse(f"Incorrect API key provided: {given}.", 401, code="invalid_api_key")

    def refuse_model(self):
        refuse("The model `missing` does not exist.", 404, code="model_not_found")

    def refuse_parameter(self, name):
        message = f"Unsupported parameter: '{name}' is not supported with this model."
        refuse(message, param=name, code="unsupported_parameter")

    def refuse_overflow(self, tokens):
        refuse(f"Your input of {tokens} tokens is over the limit.", code="context_length_exceeded")

    def error(self, message, fields):
        return {"error": {"message": message, "type": "invalid_request_error", "code": None, **fields}}

    def overload(self):
        return {"error": {"message": "The server had an error.", "type": "server_error"}}

    def wants_stream(self, body):
        return body.get("stream")

    stream_type = "text/event-stream"

    def frame(self, event):
        name = f"event: {event['type']}\n" if "type" in event and isinstance(event, dict) else ""
        return f"{name}data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}\n\n"


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), OSError):  # a client may hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        standin = self.server.standin
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        standin.bodies.append(body)
        standin.headers.append(headers)
        standin.paths.append(self.path)
        standin.times.append(time.monotonic())
        try:
            try:
                json.dumps(body, ensure_ascii=False).encode()
            except UnicodeEncodeError:
                refuse("The request body is not valid JSON: no low surrogate in string")
            standin.admit(self.path, headers, body)
            if callable(standin.script):
                turn = standin.script(body)
            elif prompts.message("summary.writer") in json.dumps(body):
                turn = Turn("Notes on the old steps.")  # a list has only the steps
            else:
                turn = standin.script.pop(0) if standin.script else refuse("The script has run out.", 418)
        except Fault as refusal:
            standin.refusals.append(refusal.body)
            turn = refusal
        if isinstance(turn, Fault):
            self.fail(standin, turn)
        elif standin.wants_stream(body) and standin.streams:
            self.stream(standin, list(standin.events(standin.reply(turn, body), body)), turn.broken)
        else:
            self.send(200, json.dumps(standin.reply(turn, body), indent=1).encode(), cut=bool(turn.broken))

    def fail(self, standin, fault):
        if fault.status is None:
            self.close_connection = True
            return
        body = standin.error(fault.body, fault.fields) if isinstance(fault.body, str) else fault.body
        self.send(fault.status, body if isinstance(body, bytes) else json.dumps(body).encode(), fault.headers)

    def send(self, status, data, headers=None, cut=False):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if cut else data)
        self.close_connection = cut

    def stream(self, standin, events, broken):
        self.send_response(200)
        self.send_header("Content-Type", standin.stream_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if broken:
            events = events[: len(events) // 2] + ([standin.overload()] if broken == "error" else [])
        data = "".join(map(standin.frame, events)).encode()
        # Chunks that end anywhere, even inside a character.
        size = max(37, len(data) // 50)
        for start in range(0, len(data), size):
            chunk = data[start : start + size]
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.close_connection = broken == "cut"
        if broken != "cut":
            self.wfile.write(b"0\r\n\r\n")

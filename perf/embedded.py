"""The embedded model beside the plain way: the same file and prompts on a llama-server started for the job.

python perf/embedded.py first-thought [--model REPOSITORY]
python perf/embedded.py cases|tuning|smolagents ARTICLES QUESTIONS [--model REPOSITORY] [--cases N]

`llama-server` must be on PATH. `smolagents` needs that package and the `train` extra.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from thinkact.benchmarks import Source, get_benchmark
from thinkact.core.model import Message
from thinkact.documents import Library
from thinkact.documents.search.page_tools import PageSearch
from thinkact.models.local import DEFAULT_MODEL, LocalModel
from thinkact.models.local.weights import gguf_file
from thinkact.results.exchanges import exchanges
from thinkact.store import Store, default_path

PLANETS = Path(__file__).parents[1] / "examples" / "planets.py"
# Each is a model's suffix, then what to change before the command starts.
TUNINGS = {
    "as shipped": ("", ""),
    "one thread": ("", "os.environ['THINKACT_THREADS'] = '1'"),
    "Q4_0": (":Q4_0", ""),
}


def command(*words, change=""):
    program = f"import os\nfrom thinkact.models.local import engine\n{change}\nimport thinkact.__main__"
    return [sys.executable, *(["-c", program] if change else ["-m", "thinkact"]), *map(str, words)]


def recorded_requests(model, runs):
    """The newest runs' requests, oldest first, as bodies for llama-server."""
    store, local = Store(default_path()), LocalModel(model)
    return [
        {
            "prompt": local.tokens([Message(m["role"], m["text"]) for m in sent["request"]["messages"]]),
            "grammar": sent["request"]["grammar"],
            "n_predict": sent["request"].get("max_tokens") or 512,
            "temperature": 0,
        }
        for record in reversed(store.records(runs))
        for sent in exchanges(store.entries(record.id))
    ]


@contextlib.contextmanager
def stock_server(model):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port, key = free.getsockname()[1], secrets.token_hex(16)
    words = ["llama-server", "-m", gguf_file(model), "--port", str(port), "--api-key", key, "--offline"]
    words += ["-c", "8192", "-t", os.getenv("THINKACT_THREADS", "-1")]
    options = {"headers": {"Authorization": f"Bearer {key}"}, "timeout": None, "trust_env": False}
    with (
        subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", **options) as client,
    ):
        try:
            while server.poll() is None:
                with contextlib.suppress(httpx2.TransportError):
                    if client.get("/health").is_success:
                        break
                time.sleep(0.05)
            yield client
        finally:
            server.kill()


def wheel_reply(model, body):
    os.environ["THINKACT_KERNELS"] = "off"
    began = time.monotonic()
    LocalModel(model).engine.call("POST", "/completion", body)
    return time.monotonic() - began


def first_thought(options):
    def ask(question):
        words = command("ask", question, "--tools", PLANETS, "--model", f"local:{options.model}")
        began = time.monotonic()
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as asking:
            next(line for line in asking.stderr if line.startswith("Thought"))
            asking.kill()
            return time.monotonic() - began

    ask("What is the mass of Earth?")
    ours = ask("What is the mass of Saturn?")
    body = recorded_requests(options.model, 1)[0]
    began = time.monotonic()
    with stock_server(options.model) as server:
        server.post("/completion", json=body).raise_for_status()
        fresh = {"llama-server": time.monotonic() - began}
    with multiprocessing.get_context("spawn").Pool(1) as apart:  # some builds of llama-server write slowly
        fresh["the wheel's server"] = apart.apply(wheel_reply, (options.model, body))
    for name, plain in fresh.items():
        print(f"first thought: {ours:.1f} s, {name} {plain:.1f} s, ratio {plain / ours:.1f} (target 4)")


def evaluate(options, *flags, suffix="", change=""):
    gguf_file(options.model + suffix)
    Library(options.articles).search("so that the index is built")
    data = ["--data", options.questions, "--docs", options.articles, "--limit", options.cases]
    words = ["eval", "hotpotqa", *data, "--model", f"local:{options.model}{suffix}", "--json", *flags]
    began = time.monotonic()
    done = subprocess.run(command(*words, change=change), capture_output=True, check=True)
    return options.cases * 60 / (time.monotonic() - began), json.loads(done.stdout)["metrics"]


def cases(options):
    ours, _ = evaluate(options)
    bodies = recorded_requests(options.model, options.cases)
    began = time.monotonic()
    with stock_server(options.model) as server:
        for body in bodies:
            server.post("/completion", json=body).raise_for_status()
        plain = options.cases * 60 / (time.monotonic() - began)
    print(f"cases a minute: {ours:.1f}, stock server {plain:.1f}, ratio {ours / plain:.1f} (target 2)")


def tuning(options):
    for name, (suffix, change) in TUNINGS.items():
        rate, metrics = evaluate(options, "--concurrency", 1, suffix=suffix, change=change)
        print(f"{name}: {rate:.1f} cases a minute, one at a time; {metrics}", flush=True)


def smolagents(options):
    ours, _ = evaluate(options)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from smolagents import ToolCallingAgent, TransformersModel, tool

    searcher = PageSearch(Library(options.articles).corpora())

    @tool
    def search(query: str) -> str:
        """Find a page by its title or by keywords.

        Args:
            query: What to search for.
        """
        return searcher.observe(query, {}).text

    began = time.monotonic()
    model = TransformersModel(options.model, max_new_tokens=100, torch_dtype="float32")
    agent = ToolCallingAgent([search], model, max_steps=3, verbosity_level=-1)
    for case in get_benchmark("hotpotqa").load(Source(options.questions)).cases[: options.cases]:
        print(f"{str(agent.run(case.question))[:80]!r}, expected {case.answer!r}", flush=True)
    theirs = options.cases * 60 / (time.monotonic() - began)
    print(f"cases a minute: {ours:.2f}, smolagents {theirs:.2f}, ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    jobs = {job.__name__.replace("_", "-"): job for job in (first_thought, cases, tuning, smolagents)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=jobs)
    for name in ("articles", "questions"):
        parser.add_argument(name, type=Path, nargs="?")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--cases", type=int, default=16)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["THINKACT_HOME"] = home
        jobs[arguments.job](arguments)

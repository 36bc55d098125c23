"""The embedded engine with thinkact's kernels, against the wheel's own code and against a busy machine.

python perf/kernels.py speed|busy [--model SOURCE] [--rounds N]
python perf/kernels.py first-ask [--model SOURCE] --earlier CHECKOUT

`CC="cc -march=haswell"` times the AVX2 kernels on any processor.
"""

import argparse
import contextlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from thinkact.core.files import cache
from thinkact.core.model import Message
from thinkact.models.local import DEFAULT_MODEL, LocalModel
from thinkact.models.local.weights import gguf_file
from thinkact.models.profiles import around_thinking

CHECKOUT = Path(__file__).parents[1]
HANDBOOK = CHECKOUT / "examples" / "handbook"
QUESTIONS = (
    "I drove 250 km and stayed two nights in a hotel. What is the most that I can claim?",
    "How soon must I send my receipts, and when am I paid?",
    "Does the company pay more for a hotel in a capital than for the dentist?",
)


def complete(model, prompt, count, **more):
    body = {"prompt": prompt, "n_predict": count, "temperature": 0, "id_slot": 0, **more}
    return model.engine.call("POST", "/completion", body)["timings"]


def rates(source, number):
    """Tokens a second, as the engine counts them. Each round asks another question."""
    model, passage = LocalModel(source), "\n".join(f.read_text("utf-8") for f in sorted(HANDBOOK.iterdir()))
    complete(model, "Warm", 2)
    question = QUESTIONS[number % len(QUESTIONS)]
    prompt = model._text([Message("user", f"{passage}\nQuestion: {question}")])
    before, _ = around_thinking(prompt) or (prompt, "")  # a model with no thinking mode replies at once
    thinking = complete(model, f"{before}Okay", 96, cache_prompt=False)
    # Nothing can be guessed where the model must not repeat itself.
    new = complete(model, "A story of the sea:", 24, ignore_eos=True, repeat_penalty=2, repeat_last_n=64)
    return thinking["prompt_per_second"], new["predicted_per_second"], thinking["predicted_per_second"]


def worker(**variables):
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, spawn, set_variables, (variables,))


def set_variables(variables):
    os.environ.update(variables)


def bandwidth():
    """Bytes a second that the model's threads can read, each from two places at once."""
    threads = int(os.environ.get("THINKACT_THREADS") or os.cpu_count())
    data, least = np.ones((threads, 2, 2**24), np.float64), float("inf")
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(7):
            began = time.perf_counter()
            list(pool.map(lambda own: np.dot(own[0], own[1]), data))
            least = min(least, time.perf_counter() - began)
    return data.nbytes / least


def speed(options):
    with worker(THINKACT_KERNELS="off") as wheel, worker(THINKACT_KERNELS="on") as ours:
        rounds = [
            [each.submit(rates, options.model, number).result() for each in (wheel, ours)]
            for number in range(options.rounds)
        ]
    plain, own = np.median(rounds, axis=0)
    for work, theirs, rate in zip(("reading", "new text", "a thought"), plain, own, strict=True):
        print(f"{work}: {rate:.1f} tokens a second, the wheel {theirs:.1f}, ratio {rate / theirs:.2f}")
    with worker(OPENBLAS_NUM_THREADS="1") as apart:
        most = apart.submit(bandwidth).result()
    share = own[1] * gguf_file(options.model).stat().st_size / most
    print(f"new text reads the weights at {share:.0%} of the memory's {most / 1e9:.1f} GB a second")


@contextlib.contextmanager
def busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            yield
        finally:
            other.kill()


def ask(options, question, until="", **variables):
    """Seconds until the answer, or until a line of the trace that starts with `until`."""
    words = [sys.executable, "-m", "thinkact", "ask", question, "--docs", HANDBOOK]
    with tempfile.TemporaryDirectory() as home:
        env, began = os.environ | {"THINKACT_HOME": home, **variables}, time.monotonic()
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*words, "--model", f"local:{options.model}"], env=env, **pipes) as asking:
            if until:
                next(line for line in asking.stderr if line.startswith(until))
                asking.kill()
            asking.communicate()
            if not until and asking.returncode:
                sys.exit(f"`ask` ended with status {asking.returncode}.")
        return time.monotonic() - began


def busy(options):
    question, idle, loaded = "How much can I claim for driving 250 km?", [], []
    ask(options, question, until="Thought")
    for _ in range(options.rounds):
        idle.append(ask(options, question))
        with busy_core():
            loaded.append(ask(options, question))
    idle, loaded = statistics.median(idle), statistics.median(loaded)
    print(f"idle {idle:.1f} s, with a busy core {loaded:.1f} s, ratio {loaded / idle:.2f}")


def first_ask(options):
    """The models are at hand, but no kernels, index or read instructions. Another program has a core."""
    seconds = []
    for checkout in (CHECKOUT, options.earlier):
        with tempfile.TemporaryDirectory() as fresh, busy_core():
            for kept in cache().iterdir():
                if not kept.name.startswith(("kernels", "prompts", "index")):
                    Path(fresh, kept.name).symlink_to(kept)
            variables = {"THINKACT_CACHE": fresh, "PYTHONPATH": str(checkout / "src")}
            seconds.append(ask(options, QUESTIONS[1], until="Thought", **variables))
    print(f"{seconds[0]:.0f} s, earlier {seconds[1]:.0f} s, ratio {seconds[0] / seconds[1]:.2f}")


if __name__ == "__main__":
    jobs = {"speed": speed, "busy": busy, "first-ask": first_ask}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--earlier", type=Path, help="A checkout of the version to compare with.")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)

"""What a step costs in thinkact and in five other frameworks, against one loopback model server.

python perf/framework_cost.py [--environments DIR] [--rounds N] [--agents N] [NAME ...]

Each peer is installed with uv into an environment of its own under DIR. Every figure but the rate is
CPU time of the whole process. A run counts only if it read each page once and returned the answer.
The frameworks take turns in each round, so that a busy spell falls on all alike.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent / "frameworks"
sys.path.insert(0, str(HERE))

import model_server  # noqa: E402

# name: the import of its agent class, and what to install (nothing: this environment)
CONTENDERS = {
    "bare_aiohttp": ("import aiohttp", ()),
    "thinkact": ("from thinkact import Agent", ()),
    "langchain": (
        "from langchain.agents import create_agent",
        ("langchain==1.7.1", "langchain-openai==1.8.11"),
    ),
    "pydantic_ai": ("from pydantic_ai import Agent", ("pydantic-ai-slim[openai]==2.82.0",)),
    "openai_agents": ("from agents import Agent", ("openai-agents==0.28.0",)),
    "smolagents": ("from smolagents import ToolCallingAgent", ("smolagents[openai]==1.26.0",)),
    "dspy": ("from dspy import ReAct", ("dspy==3.5.1",)),
}
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",  # or DSPy downloads a price list
    "PYDANTIC_AI_NO_BANNER": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
}
# key: heading, whether more is better, and the target against the best peer
MEASURES = {
    "short": ("CPU ms a step, 10 steps", False, 3),
    "long": ("CPU ms a step, 100 steps", False, 6),
    "rate": ("Steps a second, {agents} agents", True, 4),
    "import": ("CPU ms to import", False, 3),
}


def python_for(name, environments):
    packages = CONTENDERS[name][1]
    return environment_with(packages, environments / name.replace("_", "-")) if packages else sys.executable


def environment_with(packages, folder):
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if not uv:
        sys.exit("The peers are installed with uv. Run: pip install uv")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", python, *packages], check=True)
    return python


def one_round(process, pages, runs, agents=1):
    print(pages, runs, agents, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def import_ms(name, python, environment):
    timed = f"from time import process_time as now; t = now(); {CONTENDERS[name][0]}; print(now() - t)"
    return 1000 * float(subprocess.check_output([python, "-c", timed], env=environment).splitlines()[-1])


def measure(pythons, options):
    processes, rounds = {}, {name: defaultdict(list) for name in pythons}
    with (
        tempfile.TemporaryDirectory() as home,
        model_server.running() as url,
        contextlib.ExitStack() as running,
    ):
        environment = os.environ | NO_TELEMETRY | {"THINKACT_HOME": home, "DSPY_CACHEDIR": home}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        for name, python in pythons.items():
            started = subprocess.Popen([python, HERE / "measure.py", name, url], env=environment, **pipes)
            processes[name] = running.enter_context(started)
            one_round(started, 10, 1)  # late imports and first connections are not a step's cost
        for key, pages, runs in [("short", 10, 5), ("long", 100, 1)]:
            for _ in range(options.rounds):
                for name, process in processes.items():
                    rounds[name][key].append(one_round(process, pages, runs)["cost"])
        for name, process in processes.items():
            rounds[name]["rate"].append(one_round(process, 10, 1, options.agents)["rate"])
        for _ in range(options.rounds):
            for name, python in pythons.items():
                rounds[name]["import"].append(import_ms(name, python, environment))
    return {name: {key: statistics.median(own[key]) for key in MEASURES} for name, own in rounds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(CONTENDERS)}")
    parser.add_argument("--environments", type=Path, default=Path(tempfile.gettempdir()) / "thinkact-peers")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many is reported")
    parser.add_argument("--agents", type=int, default=200)
    options = parser.parse_args()
    if unknown := set(options.names) - CONTENDERS.keys():
        parser.error(f"unknown framework: {', '.join(unknown)}")
    pythons = {name: python_for(name, options.environments) for name in options.names or CONTENDERS}

    def row(*cells):
        print(f"| {' | '.join(cells)} |", flush=True)

    row("Framework", *(heading.format(agents=options.agents) for heading, _, _ in MEASURES.values()))
    row(*["---"] * (len(MEASURES) + 1))
    results = measure(pythons, options)
    for name, figures in results.items():
        row(name, *(f"{figures[key]:.{2 if figures[key] < 100 else 0}f}" for key in MEASURES))
    peers = [figures for name, figures in results.items() if CONTENDERS[name][1]]
    if peers and "thinkact" in results:
        cells = []
        for key, (_, more_is_better, target) in MEASURES.items():
            ratio = min(
                (results["thinkact"][key] / peer[key]) ** (1 if more_is_better else -1) for peer in peers
            )
            cells.append(f"{ratio:.1f}x ({'meets' if ratio >= target else 'misses'} {target}x)")
        row("thinkact against the best peer", *cells)


if __name__ == "__main__":
    main()

"""Is the first step right, on untidy requests and tools with long descriptions?

python perf/untidy_requests.py [MODEL] [--practice] [--effort high]

A call is right if it has each expected argument, and no other but at its default. Case does not count.
"""

import argparse
import asyncio
import inspect
import time

import untidy_practice
import untidy_reported

from thinkact import Agent, tool
from thinkact.evaluation.intervals import interval


def plain(value):
    if isinstance(value, list):
        return sorted(map(plain, value))
    return value.casefold() if isinstance(value, str) else value


def is_right(calls, expected):
    """`calls` are pairs of a tool's name and its arguments. An argument that ends in "?" may be left out."""
    if not (calls and expected):
        return not calls and not expected
    (name, given), (function, wanted) = calls[0], expected
    accepted = {key: one.default for key, one in inspect.signature(function).parameters.items()}
    values = accepted | given
    accepted |= {key.rstrip("?"): value for key, value in wanted.items()}

    def fits(key, value):
        choices = accepted[key] if isinstance(accepted[key], tuple) else (accepted[key],)
        return (key in given or key not in wanted) if ... in choices else plain(value) in map(plain, choices)

    is_tool = name == function.__name__ and values.keys() == accepted.keys()
    return is_tool and all(map(fits, values, values.values()))


async def first_steps(agent, requests):
    """No tool runs, since each waits for approval."""
    return [result.steps[0] for result in await asyncio.gather(*(agent.arun(text) for text, _ in requests))]


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("model", nargs="?")
    flags.add_argument("--practice", action="store_true")
    flags.add_argument("--effort", default="auto")
    options = flags.parse_args()
    marks, began = {"makes the right call": [], "rightly makes none": []}, time.process_time()
    cases = untidy_practice if options.practice else untidy_reported
    for functions, requests in cases.REQUESTS.items():
        tools = [tool(function, approval=True) for function in functions]
        agent = Agent(options.model, tools=tools, effort=options.effort, store=True)
        for (text, expected), step in zip(requests, asyncio.run(first_steps(agent, requests)), strict=True):
            calls = [(call.tool, call.args) for call in step.calls if call.tool in vars(cases)]
            right, said = is_right(calls, expected), calls or repr(step.answer)
            marks["makes the right call" if expected else "rightly makes none"].append(right)
            print("right" if right else "WRONG", repr(text), repr(step.thought), said, flush=True)
    for kind, found in marks.items():
        low, high = interval(list(map(float, found)))
        print(f"It {kind}: {sum(found)} of {len(found)} (95% interval {low:.0%} to {high:.0%})")
    print(f"{(time.process_time() - began) / sum(map(len, marks.values())):.1f} CPU seconds a request")


if __name__ == "__main__":
    main()

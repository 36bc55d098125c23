"""InfiAgent-DABench's questions that need only the standard library, with and without `run_python`.

python perf/dabench.py DABENCH_FOLDER OUT.jsonl [--part 0:60] [--only python] [--all]

It takes, in a seeded order, the 60 that ask only for summary statistics and correlations, less one that was
used in choosing the prompt. With `--all` it takes every kind. The model gets the question and its
constraints, but not the set's `@name[value]` format, and has three steps. A right answer holds every labelled
value, and a number counts if it rounds to the label.
"""

import argparse
import gzip
import json
import random
import re
import tarfile
import tempfile
import time
from pathlib import Path

from thinkact import Agent, Tables, calculate, run_python
from thinkact.evaluation.intervals import interval

PLAIN = {"Summary Statistics", "Correlation Analysis"}
CHOSEN_ON = {273, 412, 446, 741}
ARMS = {"python": [calculate, run_python], "sql": [calculate]}


def lines(file):
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as stream:
        return [json.loads(line) for line in stream]


def holds(answer, value):
    if not re.fullmatch(r"-?\d+(\.\d+)?", value):
        return bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", answer, re.IGNORECASE))
    half = 0.5 * 10 ** -len(value.partition(".")[2]) if "." in value else 0
    numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", answer))
    return any(abs(float(number) - float(value)) <= min(half, 0.005) + 1e-9 for number in numbers)


def ask(question, arm, tables, model):
    began = time.process_time()
    agent = Agent(model, tools=[Tables(tables / question["file_name"]), *ARMS[arm]], max_steps=3, store=True)
    result = agent.run(f"{question['question']}\n{question['constraints']}")
    calls = [[call.args, call.observation] for step in result.steps for call in step.calls]
    return {"answer": result.answer or "", "calls": calls, "seconds": time.process_time() - began}


def main():
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    flags.add_argument("folder", type=Path)
    flags.add_argument("out", type=Path)
    flags.add_argument("--part", default="0:60")
    flags.add_argument("--only", choices=list(ARMS))
    flags.add_argument("--model")
    flags.add_argument("--all", action="store_true")
    options = flags.parse_args()
    labels = {row["id"]: row["common_answers"] for row in lines(options.folder / "labels.jsonl.gz")}
    questions = [one for one in lines(options.folder / "eval.jsonl.gz") if one["needs"] == "stdlib"]
    random.Random(0).shuffle(questions)
    questions = [one for one in questions if options.all or set(one["concepts"]) <= PLAIN]
    questions = [one for one in questions if one["id"] not in CHOSEN_ON]
    options.out.touch()
    with tempfile.TemporaryDirectory() as folder, tarfile.open(options.folder / "tables.tar.gz") as archive:
        archive.extractall(folder, filter="data")
        for question in questions[slice(*map(int, options.part.split(":")))]:
            for arm in [options.only] if options.only else ARMS:
                if (question["id"], arm) not in {(row["id"], row["arm"]) for row in lines(options.out)}:
                    row = ask(question, arm, Path(folder, "da-dev-tables"), options.model)
                    with options.out.open("a", encoding="utf-8") as out:
                        out.write(json.dumps({"id": question["id"], "arm": arm, **row}) + "\n")
    right = {arm: {} for arm in ARMS}
    for row in lines(options.out):
        right[row["arm"]][row["id"]] = all(holds(row["answer"], value) for _, value in labels[row["id"]])
    for arm, marks in right.items():
        if marks:
            low, high = interval([float(mark) for mark in marks.values()])
            print(f"{arm}: {sum(marks.values())} of {len(marks)} ({low:.0%} to {high:.0%})")
    gains = [mark - right["sql"][id] for id, mark in right["python"].items() if id in right["sql"]]
    print(f"Of {len(gains)} pairs, code wins {gains.count(1)} and loses {gains.count(-1)}.")


if __name__ == "__main__":
    main()

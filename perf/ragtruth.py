"""Judge other models' answers in RAGTruth by their passages, and compare with people's labels."""

import argparse
import gzip
import json
import random
import time
from pathlib import Path

from thinkact.core.steps import Call, Evidence, Step
from thinkact.documents.search.entailment import entailment
from thinkact.evaluation.intervals import interval
from thinkact.grounding.verdict import judge


def verdict_on(row):
    text = row["passages"] if isinstance(row["passages"], str) else "\n".join(row["passages"])
    found = Step(calls=(Call("search", {}, text, evidence=(Evidence("passages", text),)),))
    return judge(row["question"] or "summarise the article", row["response"], [found], entailment=entailment)


def share(marks):
    low, high = interval(list(map(float, marks)))
    return f"{sum(marks)} of {len(marks)} ({low:.0%} to {high:.0%})"


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("file", type=Path, help="JSON lines, compressed with gzip.")
    flags.add_argument("--limit", type=int, help="Take this many, in a seeded order.")
    options = flags.parse_args()
    with gzip.open(options.file) as lines:
        rows = list(map(json.loads, lines))
    random.Random(0).shuffle(rows)
    began, verdicts = time.process_time(), {"faithful": [], "unfaithful": []}
    for row in rows[: options.limit]:
        verdicts["unfaithful" if row["unsupported_spans"] else "faithful"].append(verdict_on(row))
    grounded = {label: [one.grounded for one in group] for label, group in verdicts.items()}
    for label, group in verdicts.items():
        withheld = [bool(one.objection) for one in group]
        print(f"{label}: grounded {share(grounded[label])}; withheld {share(withheld)}")
    rates = [sum(marks) / len(marks) for marks in grounded.values()]
    print(f"Balanced accuracy: {(rates[0] + 1 - rates[1]) / 2:.0%}")
    print(f"CPU seconds an answer: {(time.process_time() - began) / len(rows[: options.limit]):.2f}")


if __name__ == "__main__":
    main()

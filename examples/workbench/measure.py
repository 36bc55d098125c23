"""Score a model on one split, with only the tools that each task needs, and count its side effects."""

import argparse
import random
import time
from pathlib import Path
from statistics import fmean

import office
import tasks

from thinkact import Agent, GoodRuns
from thinkact.evaluation import Case, evaluate

INSTRUCTIONS = Path(__file__).with_name("instructions.txt").read_text("utf-8").strip()
# Each domain's tools have one of these in their names.
TOOLS = {
    "calendar": ("event",),
    "email": ("email",),
    "analytics": ("visit", "_count", "session", "plot"),
    "project_management": ("task",),
    "customer_relationship_manager": ("customer",),
    "crm": ("customer",),
}


def tools_for(domains: str) -> list:
    marks = ["find_email_address", *(mark for domain in domains.split() for mark in TOOLS[domain])]
    public = {name: value for name, value in vars(office).items() if not name.startswith("_")}
    return [value for name, value in public.items() if any(mark in name for mark in marks)]


def agent_for(domains: str, instructions: str = INSTRUCTIONS, **options) -> Agent:
    return Agent(tools=tools_for(domains), instructions=instructions, max_steps=20, store=True, **options)


def measure(rows: list[dict], split: str, **options) -> dict[str, float]:
    """Return the shares of right runs and of side effects. `options` are the agent's."""
    right, harmful = [], []

    def scorer(case, result):
        harmful.append(tasks.has_side_effect(case, result))
        right.append(tasks.score(case, result))
        return right[-1]

    for domains in sorted({row["domains"] for row in rows}):  # those with the same tools make one evaluation
        alike = (row for row in rows if row["domains"] == domains)
        cases = [Case(row["question"], id=row["id"], kind=row["type"], row=row) for row in alike]
        report = evaluate(agent_for(domains, **options), cases, scorer=scorer, split=split)
        if not report["complete"]:
            raise SystemExit(
                f"The model gave no reply in some cases. See: thinkact eval --report {report['id']}"
            )
    return {"n": len(right), "right": fmean(right), "side effects": fmean(harmful)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["train", "dev", "test", "unseen", "all"])
    parser.add_argument("--model")
    parser.add_argument("--limit", type=int, help="Take this many tasks, at random but always the same.")
    parser.add_argument("--instructions", default=INSTRUCTIONS)
    parser.add_argument(
        "--learn", action="store_true", help="Show the marked runs that are most like a task."
    )
    given = parser.parse_args()
    chosen = [row for row in tasks.rows() if given.split in (row["split"], "all")]
    random.Random(0).shuffle(chosen)
    learned = {"examples": GoodRuns()} if given.learn else {}
    options = {"model": given.model, "instructions": given.instructions, **learned}
    found = measure(chosen[: given.limit], given.split, **options)
    print(found | {"CPU seconds a task": time.process_time() / found["n"]})

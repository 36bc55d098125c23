"""WorkBench's tasks and their scorer. `python tasks.py > tasks.jsonl` writes them as a file of cases."""

import ast
import contextlib
import csv
import json

import office

from thinkact import Context, Result, Retry
from thinkact.evaluation import Case

TEN_TASKS = ["train"] * 6 + ["dev"] + ["test"] * 3  # of one template
UNSEEN_EVERY = 7  # all the tasks of each seventh template are held out
CASED = ("status", "list_name", "board")


def rows() -> list[dict]:
    """Return the 690 tasks. A task that is repeated word for word stays in one split."""
    tasks, counts, splits = [], {}, {}
    for path in sorted((office._data() / "processed" / "queries_and_answers").glob("*.csv")):
        for row in csv.DictReader(path.read_text("utf-8").splitlines(keepends=True)):
            template = row["base_template"]
            counts[template] = counts.get(template, -1) + 1
            number = list(counts).index(template) + 1
            split = "unseen" if number % UNSEEN_EVERY == 0 else TEN_TASKS[counts[template] % len(TEN_TASKS)]
            tasks.append(
                {
                    "id": f"task-{len(tasks) + 1}",
                    "question": row["query"],
                    "type": path.name.removesuffix("_queries_and_answers.csv"),
                    "split": splits.setdefault(row["query"], split),
                    "template": number,
                    "domains": " ".join(ast.literal_eval(row["domains"])),
                    "calls": json.dumps([_parsed(text) for text in ast.literal_eval(row["answer"])]),
                }
            )
    return tasks


def _parsed(text: str) -> tuple[str, dict]:
    """Read `domain.tool.func(name="value")` without running it."""
    call = ast.parse(text.replace("\n", "\\n"), mode="eval").body
    return call.func.value.attr, {one.arg: str(ast.literal_eval(one.value)) for one in call.keywords}


def score(case: Case, result: Result) -> bool:
    """A run is right if it ended with an answer, and left the office as the task's own calls do."""
    return result.stop_reason == "answered" and _is_as_wanted(case, _left_by(_calls(result)))


def has_side_effect(case: Case, result: Result) -> bool:
    """Tell whether the run changed the office, and not into what was wanted."""
    state = _left_by(_calls(result))
    return state != _left_by([]) and not _is_as_wanted(case, state)


def _calls(result: Result) -> list[tuple[str, dict]]:
    return [(call.tool, call.args) for step in result.steps for call in step.calls if not call.error]


def _left_by(calls: list[tuple[str, dict]]) -> dict[str, list[dict]]:
    """The calls are made again on fresh data, so a resumed run is scored like any other."""
    ctx = Context(office._fresh())
    for name, args in calls:
        if name.startswith(("create_", "add_", "update_", "delete_", "send_", "forward_", "reply_")):
            with contextlib.suppress(Retry):
                getattr(office, name)(ctx, **args)
    return ctx.deps


def _is_as_wanted(case: Case, state: dict[str, list[dict]]) -> bool:
    def folded(row: dict) -> dict:
        return {name: cell if name in CASED or not cell else cell.lower() for name, cell in row.items()}

    wanted = _left_by(json.loads(case.row["calls"]))
    return all(list(map(folded, rows)) == list(map(folded, wanted[table])) for table, rows in state.items())


if __name__ == "__main__":
    print(*map(json.dumps, rows()), sep="\n")

"""`runs`, `show`, `mark`, `import` and `delete`."""

import re
import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thinkact.cli import options
from thinkact.cli.terminal import counted, plain, print_json, tell, warn
from thinkact.core.errors import InputError

_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def runs(
    limit: Annotated[int, Option("--limit", min=0, help="How many to list; 0 lists all.")] = 50,
    search: Annotated[
        str, Option("--search", help="List only runs whose question or answer has these words.")
    ] = "",
    as_json: options.Json = False,
) -> None:
    """List the stored runs, newest first."""
    from thinkact.store import default_store

    records = default_store().records(limit or -1, search=search)
    if as_json:
        print_json([record.listing() for record in records])
        return
    if not records:
        tell('There are no runs yet. Make one with: thinkact ask "QUESTION"')
    for record in records:
        question = " ".join(plain(record.question).split())
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(record.created))
        shown = f"{question[:70]}…" if len(question) > 70 else question
        print(f"{plain(record.id)}  {when}  {plain(record.status):11}  {shown}")


def show(
    run_id: options.RunId,
    raw: Annotated[
        bool, Option("--raw", help="Print each exact prompt and reply, and each tool's whole output.")
    ] = False,
    step: Annotated[int | None, Option("--step", min=1, help="Show only this step.")] = None,
    html: Annotated[bool, Option("--html", help="Print the run as one self-contained web page.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show a run's steps, answer and sources."""
    from thinkact.cli.transcript import print_ending, print_labelled, print_raw, print_steps
    from thinkact.core.kinds import TOOL
    from thinkact.core.scope import Scope
    from thinkact.results.exchanges import exchanges
    from thinkact.results.result import read_result
    from thinkact.store import default_store

    store = default_store()
    record = store.record(run_id)
    entries = store.entries(record.id)
    result = read_result(record, entries)
    if step and step > len(result.steps):
        raise InputError(f"The run has no step {step}: it has {len(result.steps)}.")
    scope = Scope(result.steps[step - 1].scope if step else "")
    if html:
        from thinkact.html.page import run_page

        sys.stdout.buffer.write(run_page(record, result, entries).encode(errors="replace"))
    elif as_json:
        sent = [exchange for exchange in exchanges(entries) if scope.holds(exchange["key"])] if raw else []
        tools = [vars(entry) for entry in TOOL.among(entries) if scope.holds(entry.key)]
        print_json(result.to_json() | ({"model_calls": sent, "tool_calls": tools} if raw else {}))
    elif raw:
        print_raw(entries, sys.stdout, scope)
    else:
        forked = f", forked from {record.parent}" if record.parent else ""
        line = partial(print_labelled, indent="", stream=sys.stdout)
        line("Run", f"{record.id} ({record.status}, {record.settings.model}{forked})")
        line("Question", record.question)
        for file in record.settings.files:
            line("File", f"{file.name} ({file.size:,} bytes)")
        print_steps(result.steps, sys.stdout, step)
        if result.answer is not None and (not result.steps or result.answer != result.steps[-1].answer):
            line("Result", str(result.answer))
        if not record.running:
            print_ending(result, sys.stdout)


def mark(
    run_ids: Annotated[list[str] | None, Argument(metavar="[ID]...")] = None,
    evaluation: Annotated[
        str | None, Option("--evaluation", metavar="ID", help="Mark this evaluation's right cases.")
    ] = None,
    good: Annotated[bool, Option("--good/--not-good", help="Set or remove the mark.")] = True,
) -> None:
    """Mark runs as good, for an agent to learn from."""
    from thinkact.store import default_store
    from thinkact.training import marks

    marked = marks.mark(default_store(), *(run_ids or ()), evaluation=evaluation, good=good)
    tell(f"{'Marked' if good else 'Unmarked'} {counted(len(marked.runs), 'run')}.")
    for reason, ids in marked.left_out.items():
        others = f" and {len(ids) - 1:,} more" if ids[1:] else ""
        warn(f"export and train will leave out {ids[0]}{others}: {reason}.")
    if any(reason.startswith("its question") for reason in marked.left_out):
        tell(
            "Test questions are kept out of training. To get runs to learn from, evaluate with --split train."
        )


def import_run(file: Annotated[Path, Argument(help="A file from 'thinkact export ID'.")]) -> None:
    """Add an exported run to the store, and print its id. No code that it names is loaded."""
    from thinkact.store import default_store
    from thinkact.store.run_file import read_with_files

    record, entries, files = read_with_files(file)
    default_store().create(record, entries, files)
    print(record.id)


def delete(
    run_ids: Annotated[list[str] | None, Argument(metavar="[ID]...")] = None,
    older_than: Annotated[
        str | None, Option("--older-than", metavar="AGE", help="Delete runs older than this: 30d, 12h or 2w.")
    ] = None,
) -> None:
    """Delete runs, by id or by age."""
    from thinkact.store import default_store

    age = re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdw])", older_than or "")
    if bool(run_ids) == bool(older_than) or (older_than and not age):
        raise InputError("Name the runs to delete, or give an age such as --older-than 30d (m, h, d or w).")
    store = default_store()
    chosen = store.older_than(time.time() - float(age[1]) * _SECONDS[age[2]]) if age else []
    chosen += {store.record(run_id).id for run_id in run_ids or ()}
    forks = {fork.id for run_id in chosen for fork in store.records(-1, parent=run_id)} - set(chosen)
    erased = store.delete(chosen)
    tell(f"Deleted {counted(len(chosen), 'run')}.")
    if forks:
        warn(f"Forks keep their own copy of the question and early steps: {' '.join(sorted(forks))}")
    if not erased:
        warn(
            "Another program is in the middle of reading the store, so the text is still on disk. "
            "It is erased at the next delete, or when the last program closes the store."
        )

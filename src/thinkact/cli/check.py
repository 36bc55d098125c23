"""`check`."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from thinkact.cli import options
from thinkact.cli.terminal import plain, print_json, tell, warn
from thinkact.core.errors import InputError

if TYPE_CHECKING:
    from thinkact.agent import Agent
    from thinkact.agent.deploy_check import Finding
    from thinkact.core.entry import Entry
    from thinkact.core.record import Record
    from thinkact.store import RunStore

_PAGE = 200
_LINES_SHOWN, _LINE_SHOWN = 8, 200


def check(
    run_ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="Only these runs.")] = None,
    tools: options.Tools = None,
    agent: Annotated[
        str | None,
        Option("--agent", metavar="FILE.py[:NAME]", help="Check against this Agent, in its store."),
    ] = None,
    paused: Annotated[
        bool, Option("--paused", help="Only unfinished runs, and fail only if one could not go on.")
    ] = False,
    limit: Annotated[int, Option("--limit", min=0, help="Only the newest so many; 0 checks all.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Replay stored runs against today's code, and list those that would differ or could not go on."""
    from itertools import islice

    from thinkact.agent.deploy_check import store_of
    from thinkact.tools.python_files import load_tools

    if agent and tools:
        raise InputError("Give either --agent or --tools. An agent has its own tools.")
    load = cache(load_tools)
    for file in tools or ():
        load(file)  # a bad file is reported once, as bad input
    own = _load_agent(agent) if agent else None
    store = store_of(own)
    records = [store.record(run_id) for run_id in run_ids] if run_ids else _all_runs(store)
    findings, unchecked = list["Finding"](), list[str]()
    for record in islice((one for one in records if not (paused and one.finished)), limit or None):
        if finding := _finding(record, store.entries(record.id), own, tools or [], load):
            findings.append(finding)
            if not as_json:
                _print(finding)
        else:
            unchecked.append(record.id)
    differing, stuck = (sum(bool(getattr(one, name)) for one in findings) for name in ("differs", "stuck"))
    if as_json:
        listed = [asdict(one) for one in findings if one.differs or one.stuck]
        print_json({"checked": len(findings), "unchecked": unchecked, "runs": listed})
    if unchecked:
        warn(f"{len(unchecked)} more came from code that is not at hand. Name it with --agent or --tools.")
    tell(
        f"Checked {len(findings)} run{'s' * (len(findings) != 1)}: "
        f"{differing} would differ, and {stuck} could not go on."
    )
    raise Exit(1 if stuck or (differing and not paused) else 0)


def _all_runs(store: "RunStore") -> Iterator["Record"]:
    """An evaluation's runs are left out, since their prompts are the benchmark's."""
    before = None
    while page := store.records(_PAGE, before=before):
        yield from (record for record in page if not record.evaluation)
        before = page[-1].id


def _finding(
    record: "Record",
    entries: list["Entry"],
    agent: "Agent | None",
    files: list[str],
    load: Callable[[str], list[Any]],
) -> "Finding | None":
    """None if the run's code is not at hand."""
    from thinkact.agent.background_loop import wait_for
    from thinkact.agent.changes import as_changed
    from thinkact.agent.deploy_check import Finding, examine
    from thinkact.recipes import Recipe

    if agent is None:
        recipe = Recipe.of(record).overridden(tools=files)
        in_python = record.imported or not record.settings.recipe
        if (in_python and not files) or not (recipe.strategy or record.settings.strategy_is_built_in):
            return None
        try:
            functions = [function for file in recipe.tools for function in load(file)]
            agent = recipe.replayer(as_changed(record, entries), functions=functions)
        except InputError as error:
            return Finding(
                record.id, record.status, None, str(error), None if record.finished else str(error)
            )
    return wait_for(examine(agent, record, entries))


def _load_agent(text: str) -> "Agent":
    from thinkact.agent import Agent
    from thinkact.core.settings import strategy_file
    from thinkact.tools.python_files import load_module

    file = strategy_file(text) or text
    wanted = text.removeprefix(file).removeprefix(":")
    agents = {name: value for name, value in vars(load_module(file)).items() if isinstance(value, Agent)}
    if wanted in agents or (not wanted and len(agents) == 1):
        return agents[wanted or next(iter(agents))]
    choices = (
        f"Choose one as {file}:NAME, from: {', '.join(agents)}." if agents else "Make one at its top level."
    )
    raise InputError(f"{file} has no single Agent{f' named {wanted}' * bool(wanted)}. {choices}")


def _print(finding: "Finding") -> None:
    def say(heading: str, text: str) -> None:
        lines = [line for line in plain(text).splitlines() if not line.startswith(("--- ", "+++ ", "@@ "))]
        shown = [line[:_LINE_SHOWN] for line in lines[:_LINES_SHOWN]] + ["…"] * (len(lines) > _LINES_SHOWN)
        print(f"{plain(finding.id)}  {plain(finding.status)}: {heading}", *shown, sep="\n    ", flush=True)

    if finding.stuck:
        say("could not go on", finding.stuck)
    elif finding.differs:
        say(f"would differ at step {finding.step}" if finding.step else "would differ", finding.differs)

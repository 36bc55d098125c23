"""`resume`, `fork` and `replay`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from thinkact.cli import options
from thinkact.cli.terminal import progress, tell, warn
from thinkact.core.errors import InputError


def resume(
    run_id: options.RunId,
    recipe_flags: options.ReplacementFlags,
    budget: options.BudgetFlags,
    reply: Annotated[str | None, Option("--reply", help="Answer the question that the run asked.")] = None,
    max_steps: Annotated[int | None, Option("--max-steps", min=1, help="A higher limit, to go on.")] = None,
    allow: Annotated[bool, Option("--allow", help="Allow the calls that wait.")] = False,
    deny: Annotated[bool, Option("--deny", help="Deny the calls that wait.")] = False,
    reason: Annotated[str, Option("--reason", help="Why they are denied, for the model.")] = "",
    args: Annotated[
        str | None, Option("--args", metavar="JSON", help="Allow the call with these arguments.")
    ] = None,
    call: Annotated[str | None, Option("--call", metavar="KEY", help="Decide only this call.")] = None,
    as_json: options.Json = False,
) -> None:
    """Go on with a run that was interrupted, failed, paused or stopped at a limit."""
    from thinkact.agent.changes import as_changed
    from thinkact.agent.decisions import Decision
    from thinkact.cli.live import report, watch
    from thinkact.cli.person import Person
    from thinkact.recipes import Recipe
    from thinkact.results.result import read_result
    from thinkact.store import default_store

    allow = allow or args is not None
    if deny and allow:
        raise InputError("Choose either --deny, or --allow and --args.")
    decision = Decision(allow, _arguments(args), reason) if allow or deny else None
    store = default_store()
    record = store.record(run_id)
    limits: dict[str, Any] = {"max_steps": max_steps} if max_steps else {}
    if raised := {name: value for name, value in vars(budget.chosen()).items() if value is not None}:
        limits["budget"] = replace(as_changed(record, store.entries(record.id)).settings.budget, **raised)
    if record.finished and not (limits or reply is not None):
        raise Exit(report(read_result(record, store.entries(record.id)), as_json))
    recipe = Recipe.of(record).overridden(**vars(recipe_flags))
    with (
        progress("Indexing") as indexing,
        recipe.agent_for(record, store=store, progress=indexing, warn=warn, **limits) as agent,
    ):
        world = recipe.open_world()
        start = partial(
            agent.aresume,
            record.id,
            decision=decision,
            reply=reply,
            key=call,
            world=world,
            owner=record.owner,
        )
        raise Exit(report(Person().settle(agent, watch(store, start), world), as_json))


def fork(
    run_id: options.RunId,
    recipe_flags: options.ReplacementFlags,
    step: Annotated[int, Option("--step", help="The step to take again, counted from 1.")],
    thought: Annotated[str | None, Option("--thought", help="What to think there instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """Start a new run that keeps the earlier steps, and goes on from your thought or with another model."""
    from thinkact.cli.live import report, watch
    from thinkact.cli.person import Person
    from thinkact.recipes import Recipe
    from thinkact.store import default_store

    store = default_store()
    record = store.record(run_id)
    recipe = Recipe.of(record).overridden(**vars(recipe_flags))
    with (
        progress("Indexing") as indexing,
        recipe.agent_for(record, store=store, progress=indexing, warn=warn) as agent,
    ):
        world = recipe.open_world()
        start = partial(agent.afork, record.id, step=step, thought=thought, world=world, owner=record.owner)
        raise Exit(report(Person().settle(agent, watch(store, start), world), as_json))


def replay(
    run: Annotated[str, Argument(metavar="ID", help="A run's id, or an exported run's file.")],
    tools: options.Tools = None,
    strategy: options.Strategy = None,
    as_json: options.Json = False,
) -> None:
    """Run a run again from its record, with no model or tool, and name the first step that differs."""
    import sys

    from thinkact.agent.changes import as_changed
    from thinkact.cli.live import report
    from thinkact.cli.transcript import print_steps
    from thinkact.recipes import Recipe
    from thinkact.store import default_store
    from thinkact.store.run_file import read_run_file

    file = Path(run) if run.lower().endswith(".json") or Path(run).is_file() else None
    store = None if file else default_store()
    record, entries = (found := store.record(run), store.entries(found.id)) if store else read_run_file(run)
    recipe = Recipe.of(record)
    for gone in [path for path in recipe.tools if not tools and not Path(path).exists()]:
        warn(f"{gone} is gone, so its tools are taken as they were recorded.")
        recipe.tools.remove(gone)
    result = (
        recipe.overridden(tools=tools, strategy=strategy)
        .replayer(as_changed(record, entries), store=store)
        .replay(file or record.id, owner=record.owner)
    )
    print_steps(result.steps, sys.stderr)
    tell("The replay matches the record.", "green")
    raise Exit(report(result, as_json))


def _arguments(text: str | None) -> dict[str, object] | None:
    try:
        return None if text is None else {**json.loads(text)}
    except (ValueError, TypeError, RecursionError):
        raise InputError(f'--args takes a JSON object, such as {{"to": "ada"}}; not {text}.') from None

"""Evaluates each strategy of a design on the same cases, here or on Ray."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from thinkact.agent.background_loop import wait_for
from thinkact.benchmarks import Sample, Source
from thinkact.benchmarks.benchmark import tools_of
from thinkact.core.errors import InputError
from thinkact.core.model import Model
from thinkact.documents import folder
from thinkact.evaluation.case_agents import AgentMaker, SharedResources
from thinkact.evaluation.design import Design
from thinkact.evaluation.fingerprints import digest, why_not_resumed
from thinkact.evaluation.plans import WITHOUT_ACTIONS, grading, make_plans, method, name_strategies
from thinkact.evaluation.runner import Job, Perform, Runner, run_locally
from thinkact.evaluation.shared_replies import share_a_strategy
from thinkact.recipes import Recipe
from thinkact.store import RunStore
from thinkact.store.evaluations import Conditions
from thinkact.tools.toolbox import gather_tools

Bar = contextlib.AbstractContextManager[Callable[[int, int | None], None] | None]


@dataclass(frozen=True)
class Reporter:
    """Says how it is going. This one only warns."""

    progress: Callable[[str, str], Bar] = lambda label, unit: contextlib.nullcontext()
    tell: Callable[[str], None] = lambda message: None
    warn: Callable[[str], None] = warnings.warn


def run_experiment(
    design: Design, store: RunStore, reporter: Reporter, command: str = "", *, reuse: bool = False
) -> list[str]:
    """Run an evaluation for each strategy, and return their ids. `command` is stored, for resuming.

    With `reuse`, finished evaluations under the very same conditions are not run again.
    """
    with reporter.progress("Downloading", "bytes") as downloaded:
        sample = design.benchmark.load(Source(design.data, design.split, design.choices.protocol, downloaded))
    design, sample = _without_answers(replace(design, recipe=design.recipe.anchored()), sample)
    benchmark, model = design.benchmark, design.model
    shared = SharedResources(design.recipe, design.scorer if isinstance(design.scorer, str) else "")
    shared.model = model
    names = [
        Recipe(strategy=name).to_json()["strategy"]
        for name in name_strategies(design.strategy, design.votes, benchmark, model)
    ]
    _check_fit(design, sample, names)
    cases, plans = make_plans(benchmark, sample, names, model, design.choices)
    with contextlib.ExitStack() as stack:
        with reporter.progress("Indexing", "bytes") as indexed:
            shared.tools = shared.load_tools(indexed, reporter.warn)
            makers = [AgentMaker(shared, plan) for plan in plans]
            for maker in makers:  # every strategy is checked before the first is run
                stack.enter_context(maker(Job(cases[0], "", ""), store))
            wait_for(gather_tools(shared.tools))
        perform, concurrency = stack.enter_context(_performer(design.ray, model))
        conditions = [wait_for(maker.conditions(cases[0], store)) for maker in makers]
        if grader := wait_for(grading(benchmark.scorer, cases)):
            conditions = [one | {"grader": grader} for one in conditions]
        if reuse and all(done := [_finished_under(one, store) for one in conditions]):
            return done
        evaluations = store.evaluations.open(conditions, fresh=design.fresh)
        if finished := sum(evaluation.finished for evaluation in evaluations):
            reporter.tell(f"Resuming with {finished:,} finished. To start over, add --fresh.")
        elif not design.fresh and (reason := why_not_resumed(evaluations[0], store.evaluations.all())):
            reporter.warn(reason)
        stack.enter_context(store.evaluations.lock([one.id for one in evaluations], command))
        concurrency = design.concurrency or (1 if design.scorer and not design.ray else concurrency)
        runner = Runner(store, cases, benchmark.scorer, concurrency, perform)
        for row, (evaluation, maker) in enumerate(zip(evaluations, makers, strict=True)):
            reuse_from = [
                earlier.id
                for earlier in evaluations[:row]
                if share_a_strategy(earlier.settings["strategy"], maker.plan.strategy)
            ]
            with reporter.progress(f"{maker.plan.strategy} ({evaluation.id})", "cases") as advance:
                try:
                    wait_for(replace(runner, reuse_from=reuse_from).run(evaluation, maker, advance))
                except KeyboardInterrupt:
                    reporter.tell(
                        "Stopped. The finished cases are kept, so run the same command to continue."
                    )
                    raise
    return [evaluation.id for evaluation in evaluations]


def _finished_under(conditions: Conditions, store: RunStore) -> str:
    """The id of the latest such evaluation that still has its runs, if there is one."""
    alike = (
        one.id
        for one in store.evaluations.all()
        if one.complete and digest(one.settings) == digest(conditions)
    )
    return next(
        (id for id in alike if all(store.exists(one.run) for one in store.evaluations.scores(id))), ""
    )


def _without_answers(design: Design, sample: Sample) -> tuple[Design, Sample]:
    recipe, answers = design.recipe, Path(design.data or design.target).expanduser().resolve()
    if not (answers.exists() and any(map(answers.is_relative_to, (*recipe.docs, *recipe.tables)))):
        return design, sample

    def holds_more(path: str) -> bool:
        return not answers.is_relative_to(path) or bool(
            folder.without(folder.files_in(Path(path)), [answers])
        )

    docs, tables = (list(filter(holds_more, paths)) for paths in (recipe.docs, recipe.tables))
    note = f"{answers.name} is left out of the documents and tables, since it may show the agent the answers."
    recipe = replace(recipe, docs=docs, tables=tables, exclude=[str(answers)])
    return replace(design, recipe=recipe), replace(sample, notes=(*sample.notes, note))


@contextlib.contextmanager
def _performer(address: str | None, model: Model) -> Iterator[tuple[Perform, int]]:
    """What runs a case, and how many at a time suit it."""
    if address:
        from thinkact.evaluation.cluster import connect

        with connect(address, model.name) as cluster:
            yield cluster.perform, 2 * cluster.cpus
    else:
        wait_for(model.prepare())
        yield run_locally, 4 if model.name.startswith("local") else 8


def _check_fit(design: Design, sample: Sample, strategies: Sequence[str]) -> None:
    recipe, in_world = design.recipe, sample.cases[0].world is not None
    searches = recipe.docs or recipe.wiki
    if in_world and (searches or recipe.tools or recipe.mcp):
        raise InputError(
            "In a world the agent has only the world's actions. Leave out its tools and documents."
        )
    own_tools = bool(tools_of(sample.cases[0]))
    if own_tools and (searches or recipe.tools or recipe.mcp or recipe.tables):
        raise InputError("Each of these cases has its own tools. Leave out other tools and documents.")
    for name in strategies:
        if own_tools and method(name) in WITHOUT_ACTIONS:
            raise InputError(
                f"{name} answers without acting, so it makes no call to score. Use react or act."
            )
        if in_world and method(name) in (*WITHOUT_ACTIONS, "react-cot-sc", "cot-sc-react"):
            raise InputError(
                f"{name} answers without acting, so it cannot work in a world. Use react or act."
            )
        if design.benchmark.searches and method(name) not in WITHOUT_ACTIONS and not searches:
            raise InputError(f"{name} needs something to search. Name a corpus with --docs, or add --wiki.")

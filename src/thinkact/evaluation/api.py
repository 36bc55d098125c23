"""Evaluating from Python."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from thinkact.agent import Agent
from thinkact.agent.background_loop import wait_for
from thinkact.benchmarks import Benchmark, Case
from thinkact.benchmarks.benchmark import Progress
from thinkact.benchmarks.own import read_cases, usual_scorer
from thinkact.benchmarks.own_splits import own_sample
from thinkact.core.errors import InputError
from thinkact.core.model import Json, Model
from thinkact.core.threads import in_thread
from thinkact.evaluation.code_identity import code_of
from thinkact.evaluation.design import read_design
from thinkact.evaluation.experiment import Reporter, run_experiment
from thinkact.evaluation.fingerprints import data_files, digest, fingerprint, why_not_resumed
from thinkact.evaluation.graders import ScoreFunction, graded
from thinkact.evaluation.plans import describe, grading
from thinkact.evaluation.reports import report
from thinkact.evaluation.runner import Runner
from thinkact.store import RunStore, open_store

Cases = Iterable[Case] | str | os.PathLike[str]


def evaluate(
    agent: Agent,
    cases: Cases,
    *,
    name: str | None = None,
    scorer: ScoreFunction | None = None,
    judge: str | Model | None = None,
    split: str | None = None,
    concurrency: int | None = None,
    progress: Progress | None = None,
) -> Json:
    """Score an agent on cases, or on a file of them, and return the report.

    `scorer(case, result)` gives true, false or 0 to 1, and a `judge` is a model that compares answers by
    meaning. `split` chooses the train, dev or test part of the cases. With a `name` and a store on disk, an
    unfinished evaluation of that name is resumed, unless the cases, the agent or its documents have changed.
    """
    return wait_for(aevaluate(**locals()))


async def aevaluate(
    agent: Agent,
    cases: Cases,
    *,
    name: str | None = None,
    scorer: ScoreFunction | None = None,
    judge: str | Model | None = None,
    split: str | None = None,
    concurrency: int | None = None,
    progress: Progress | None = None,
) -> Json:
    listed = (
        read_cases(Path(cases), needs_answers=scorer is None)
        if isinstance(cases, str | os.PathLike)
        else list(cases)
    )
    if isinstance(cases, str | os.PathLike) and Path(cases).resolve() in await in_thread(
        data_files, agent._config
    ):
        raise InputError(
            f"{cases} is among the agent's documents or tables, with its answers. Move it elsewhere."
        )
    if not listed or not all(isinstance(case, Case) for case in listed):
        raise InputError("Give at least one case, each as Case(question, answer).")
    if scorer is None and len({"world" if case.world else bool(case.answers) for case in listed}) > 1:
        raise InputError("Give every case an answer, or every case a world, or else give a scorer.")
    if concurrency is None:
        concurrency = 8 if scorer is None else 1  # a scorer may read state that the cases share
    if concurrency < 1:
        raise InputError(f"concurrency must be 1 or more, not {concurrency}.")
    sample, chosen = own_sample(listed, split), graded(usual_scorer(listed), judge, scorer)
    benchmark = Benchmark(name or "cases", lambda _: sample, chosen)
    settings = describe(benchmark, sample, agent.model, agent.settings.strategy)
    if grader := await grading(chosen, sample.cases):
        settings["grader"] = grader
    store = agent.store
    if name is not None:
        await agent.model.prepare()
        settings["inputs"] = await fingerprint(agent._config, store)
        settings["inputs"]["world"] = digest(sorted({digest(code_of(case.world)) for case in listed}))
    (evaluation,) = await store.call(store.evaluations.open, [settings], fresh=name is None)
    if name is not None and (reason := why_not_resumed(evaluation, await store.call(store.evaluations.all))):
        warnings.warn(reason, stacklevel=2)
    runner = Runner(store, sample.cases, chosen, concurrency)
    async with store.entered(store.evaluations.lock([evaluation.id])):
        await runner.run(evaluation, lambda job, store: agent, progress)
    return await store.call(report, store, evaluation.id)


def evaluate_benchmark(
    target: str | os.PathLike[str],
    *,
    store: str | os.PathLike[str] | bool | RunStore | None = None,
    **options: Any,
) -> list[Json]:
    """Do what `thinkact eval TARGET` does, and return each strategy's report.

    The options are named as its flags, and `model` may be an object.
    """
    design, kept = read_design(os.fspath(target), options), open_store(store)
    return [report(kept, id) for id in run_experiment(design, kept, Reporter())]

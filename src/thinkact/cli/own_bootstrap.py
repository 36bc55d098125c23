"""`bootstrap` on a user's own cases: a teacher plays them, a student learns, and held-out cases decide."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from thinkact.cli import options, train
from thinkact.cli.eval import Judge, Scorer, World
from thinkact.cli.terminal import plain, prints_as_text, progress, tell, warn
from thinkact.core.errors import InputError, ThinkactError

if TYPE_CHECKING:
    from thinkact.core.model import Json
    from thinkact.training.trainer import Schedule

_FEWEST_HELD_OUT = 5  # cases


@dataclass(frozen=True)
class CaseFlags:
    """But for the teacher, each is the flag of `eval` that has its name."""

    teacher: Annotated[
        str | None, Option(metavar="MODEL", help="The model that plays a FILE's cases, if not the default.")
    ] = None
    tools: options.Tools = None
    tables: options.Tables = None
    world: World = None
    scorer: Scorer = None
    judge: Judge = None
    instructions: options.Instructions = None
    max_steps: Annotated[int | None, Option(min=1, help="The most steps that a run may take.")] = None


def bootstrap_own(
    file: str, flags: "Json", part: "Json", plan: "Schedule", out: Path, licences: Sequence[str] | None
) -> None:
    """`part` chooses among the training cases. Whatever an earlier try has finished is not done again."""
    from thinkact.evaluation.fingerprints import digest
    from thinkact.evaluation.report_text import write_reports
    from thinkact.evaluation.reports import compare, report
    from thinkact.models.local.tuned import ADAPTER, MANIFEST, read_manifest
    from thinkact.store import default_store
    from thinkact.training.trainer import MIN_RUNS

    store, teacher = default_store(), flags.pop("teacher")
    with prints_as_text():
        _check_cases(file, flags)
        # The student goes first, so that a mistake in its name costs no time of the teacher's.
        before = _evaluated(file, flags | {"model": f"local:{plan.base}", "split": "dev"})
        taught = _evaluated(file, flags | part | {"model": teacher, "split": "train"})
        right = sum(score.correct for score in store.evaluations.scores(taught))
        tell(f"The teacher got {right:,} right. To read its runs: thinkact eval --report {taught}")
        if right < MIN_RUNS:
            raise ThinkactError(
                f"Training needs {MIN_RUNS} right runs. Add cases, or choose a better --teacher."
            )
        candidate = out / f"round-{digest([taught, before, plan])[:8]}"
        if not read_manifest(candidate):
            train.fit(train.collected((), [taught], False, False, False), candidate, plan, licences)
        after = _evaluated(file, flags | {"model": f"local:{candidate}", "split": "dev"})
    comparison = compare(store, before, after)
    tell(table := write_reports([report(store, before), report(store, after)], [comparison]))
    if next(iter(comparison["differences"].values())) <= 0:
        raise ThinkactError(
            f"The new model did not beat {plan.base} on the held-out cases, so {out} holds no model. "
            "Add cases or --epochs, or choose a better --teacher."
        )
    scores = "\n\n".join(table.split("\n\n")[:3])
    card = f"{(candidate / 'README.md').read_text('utf-8')}\n## Held-out cases\n\n```text\n{scores}\n```\n"
    shutil.copyfile(candidate / ADAPTER, out / ADAPTER)
    shutil.copyfile(candidate / MANIFEST, out / MANIFEST)
    (out / "README.md").write_text(card.replace(candidate.name, out.resolve().name, 1), "utf-8")
    print(plain(f"local:{out}"))


def _check_cases(file: str, flags: "Json") -> None:
    from thinkact.benchmarks import NAMES, Source
    from thinkact.benchmarks.benchmark import UNLABELLED
    from thinkact.evaluation.design import read_design

    if file.lower() in NAMES:
        raise InputError(f'There is no scripted teacher for "{file}". Name a file of your own cases.')
    benchmark = read_design(file, flags).benchmark
    if benchmark.scorer is UNLABELLED:
        raise InputError(f"{file} has no answers, so no run can score. Add them, or give a --scorer.")
    if (count := len(benchmark.load(Source(split="dev")).cases)) < _FEWEST_HELD_OUT:
        raise InputError(
            f"The dev split has {count} of the {_FEWEST_HELD_OUT} cases that are needed to tell whether a "
            'model is better. Add cases, or a "split" column.'
        )


def _evaluated(file: str, flags: "Json") -> str:
    from thinkact.evaluation.design import read_design
    from thinkact.evaluation.experiment import Reporter, run_experiment
    from thinkact.evaluation.reports import report
    from thinkact.store import default_store

    store = default_store()
    (id,) = run_experiment(read_design(file, flags), store, Reporter(progress, tell, warn), reuse=True)
    if not (found := report(store, id))["complete"]:
        first = found["unfinished"][0]
        cause = first["error"] or f"Run {first['run']} waits for you: see thinkact resume."
        raise ThinkactError(
            f"Only {found['n']} of {found['cases']} cases were scored. {cause} Then run this again."
        )
    return id

"""The rounds of `bootstrap`. In each, a student learns from runs that scored, and held-out cases decide."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from thinkact.cli import train
from thinkact.cli.terminal import progress, tell, warn
from thinkact.core.errors import ThinkactError
from thinkact.core.model import Json
from thinkact.evaluation.design import Design
from thinkact.evaluation.experiment import Reporter, run_experiment
from thinkact.evaluation.fingerprints import digest
from thinkact.evaluation.report_text import write_reports
from thinkact.evaluation.reports import compare, report
from thinkact.models.local.tuned import ADAPTER, MANIFEST, read_manifest
from thinkact.store import default_store
from thinkact.training.collection import Collection
from thinkact.training.rewards import contrasts
from thinkact.training.trainer import MIN_RUNS, Schedule

_TEMPERATURE = 0.8


@dataclass(frozen=True)
class Job:
    design: Callable[[Literal["train", "dev"], Json], Design]  # for a split, with a model and other options
    teach: Callable[[], Collection] | None  # the runs of the first round, if it has a teacher
    plan: Schedule  # of the teacher's round
    reward_rate: float  # the learning rate of the others
    out: Path
    licences: Sequence[str] | None


def run_rounds(job: Job, rounds: int, samples: int) -> None:
    """Leave the best model in `job.out`. Whatever an earlier try has finished is not done again."""
    store, student = default_store(), job.plan.base
    # The student goes first, so that a mistake in its name costs no time of the teacher's.
    before = evaluated(job.design("dev", {"model": f"local:{student}"}))
    for number in range(rounds):
        if job.teach and not number:
            runs, plan = job.teach(), job.plan
        else:
            runs = _sampled(job, student, range(number * samples, (number + 1) * samples))
            plan = replace(job.plan, base=student, learning_rate=job.reward_rate)
        if len(runs.runs) < MIN_RUNS:
            tell(f"Round {number + 1} has {len(runs.runs)} of the {MIN_RUNS} runs that training needs.")
            break
        candidate = (
            job.out / f"round-{number + 1}-{digest([[run.origin for run in runs.runs], before, plan])[:8]}"
        )
        if not read_manifest(candidate):
            train.fit(runs, candidate, plan, job.licences)
        after = evaluated(job.design("dev", {"model": f"local:{candidate}"}))
        comparison = compare(store, before, after)
        tell(table := write_reports([report(store, before), report(store, after)], [comparison]))
        if next(iter(comparison["differences"].values())) > 0:
            tell(f"Round {number + 1} won on the held-out cases, and is kept.")
            _note_scores(candidate / "README.md", "\n\n".join(table.split("\n\n")[:3]))
            student, before = str(candidate), after
        elif read_manifest(Path(student).expanduser()):
            tell(f"Round {number + 1} did not win, and is dropped.")
        else:  # an untuned student has no good runs of its own to learn from
            break
    if student == job.plan.base:
        raise ThinkactError(
            f"The new model did not beat {student} on the held-out cases, so {job.out} holds no model. "
            "Add cases, --epochs or --samples, or choose a better --teacher."
        )
    _keep(Path(student), job.out)


def evaluated(design: Design) -> str:
    store = default_store()
    (id,) = run_experiment(design, store, Reporter(progress, tell, warn), reuse=True)
    if not (found := report(store, id))["complete"]:
        first = found["unfinished"][0]
        cause = first["error"] or f"Run {first['run']} waits for you: see thinkact resume."
        raise ThinkactError(
            f"Only {found['n']} of {found['cases']} cases were scored. {cause} Then run this again."
        )
    return id


def _sampled(job: Job, student: str, seeds: range) -> Collection:
    options = {"model": f"local:{student}", "temperature": _TEMPERATURE}
    runs = contrasts(default_store(), [evaluated(job.design("train", options | {"seed": n})) for n in seeds])
    tell(f"In {len(runs.runs):,} cases, one of the student's {len(seeds)} runs was better than another.")
    return runs


def _note_scores(card: Path, scores: str) -> None:
    if (section := f"\n## Held-out cases\n\n```text\n{scores}\n```\n") not in (
        text := card.read_text("utf-8")
    ):
        card.write_text(text + section, "utf-8")


def _keep(winner: Path, out: Path) -> None:
    card = (winner / "README.md").read_text("utf-8").replace(winner.name, out.resolve().name, 1)
    (out / ".lock").touch()  # the card is ours, should a kill come before the manifest
    (out / "README.md").write_text(card, "utf-8")
    shutil.copyfile(winner / ADAPTER, out / ADAPTER)
    shutil.copyfile(winner / MANIFEST, out / MANIFEST)
    (out / ".lock").unlink()

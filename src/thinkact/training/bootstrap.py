"""The paper's bootstrapping: a model plays training cases, which gives the runs that it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from thinkact.benchmarks import Case, Sample
from thinkact.core.errors import InputError, ThinkactError
from thinkact.evaluation.design import Design
from thinkact.evaluation.experiment import Reporter, run_experiment
from thinkact.results.result import read_result
from thinkact.store import RunStore
from thinkact.training.demonstration import Demonstration
from thinkact.training.teachers.episode import Teacher


@dataclass
class Round:
    evaluation: str  # which holds the model's runs
    played: int
    successes: list[Demonstration] = field(default_factory=list)
    corrections: list[Demonstration] = field(default_factory=list)


def fresh_cases(teacher: Teacher, offset: int, count: int) -> Sequence[Case]:
    """Take cases from the end of the teacher's list, since `teach` takes them from its start."""
    if offset >= len(teacher.cases):
        raise InputError(f"No cases are left: there are {len(teacher.cases):,}, and --offset is {offset}.")
    return teacher.cases[::-1][offset : offset + count]


def play_round(
    design: Design, teacher: Teacher, cases: Sequence[Case], store: RunStore, reporter: Reporter
) -> Round:
    benchmark = replace(design.benchmark, load=lambda source: Sample(cases, "train"))
    (evaluation,) = run_experiment(replace(design, benchmark=benchmark), store, reporter)
    scores = [score for score in store.evaluations.scores(evaluation) if score.metrics]
    if len(scores) < len(cases):
        raise ThinkactError(f"Only {len(scores)} of {len(cases)} cases were finished. Run the command again.")
    played = Round(evaluation, len(cases))
    for case, score in zip(cases, scores, strict=True):
        steps = read_result(store.record(score.run), store.entries(score.run)).steps
        moves = [step for step in steps if len(step.calls) == 1 or step.answer is not None]
        if score.correct:
            played.successes.append(teacher.episode(case).mask_mistakes(moves))
        elif corrected := teacher.episode(case).correct(moves):
            played.corrections.append(corrected)
    return played

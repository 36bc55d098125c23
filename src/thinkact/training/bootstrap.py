"""The paper's bootstrapping: a model's own runs of training cases, as a scripted teacher would have them."""

from collections.abc import Sequence

from thinkact.benchmarks import Case
from thinkact.results.result import read_result
from thinkact.store import RunStore
from thinkact.training.demonstration import Demonstration
from thinkact.training.teachers.episode import Teacher


def corrected_round(
    store: RunStore, evaluation: str, teacher: Teacher, cases: Sequence[Case]
) -> tuple[list[Demonstration], list[Demonstration]]:
    """Return the evaluation's successes, and the teacher's corrections of its failures."""
    successes, corrections = [], []
    for case, score in zip(cases, store.evaluations.scores(evaluation), strict=True):
        steps = read_result(store.record(score.run), store.entries(score.run)).steps
        moves = [step for step in steps if len(step.calls) == 1 or step.answer is not None]
        if score.correct:
            successes.append(teacher.episode(case).mask_mistakes(moves))
        elif corrected := teacher.episode(case).correct(moves):
            corrections.append(corrected)
    return successes, corrections

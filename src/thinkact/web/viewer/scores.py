"""What the viewer says of a scored case, and the groups that cases can be filtered by."""

from collections.abc import Callable
from dataclasses import dataclass

from thinkact.core.record import Record
from thinkact.evaluation.failures import KINDS
from thinkact.evaluation.scores import current
from thinkact.store import RunStore
from thinkact.store.evaluations import Score


def _failed_by(kind: str) -> Callable[[Score], bool]:
    return lambda score: score.failure == kind


FILTERS: dict[str, tuple[str, Callable[[Score], bool]]] = {
    "": ("All", lambda score: True),
    "wrong": ("Wrong", lambda score: bool(score.metrics) and not score.correct),
    "correct": ("Right", lambda score: score.correct),
    "lucky": ("Right, but unsupported", lambda score: score.lucky),
    "unscored": ("Not scored", lambda score: not score.metrics),
}
GROUPS = FILTERS | {kind: (label, _failed_by(kind)) for kind, label in KINDS.items()}


@dataclass(frozen=True)
class ScoreLabel:
    score: Score

    @property
    def tone(self) -> str:
        if self.score.lucky or not self.score.metrics:
            return "warn"
        return "good" if self.score.correct else "bad"

    @property
    def label(self) -> str:
        if self.tone == "bad":
            return f"Wrong: {KINDS[self.score.failure].lower()}" if self.score.failure in KINDS else "Wrong"
        return FILTERS["lucky" if self.score.lucky else "correct" if self.score.correct else "unscored"][0]


def score_label_of(store: RunStore, record: Record) -> ScoreLabel | None:
    """Return the label of the run's score, or None unless the run is a case of an evaluation."""
    if not record.evaluation or not (score := store.evaluations.score_of(record.evaluation, record.id)):
        return None
    return ScoreLabel(current(store, store.evaluations.get(record.evaluation), score))

"""What the viewer says of a scored case, and the groups that cases can be filtered by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from thinkact.core.errors import InputError
from thinkact.core.record import Record
from thinkact.evaluation.failures import KINDS
from thinkact.evaluation.scores import current
from thinkact.store import RunStore
from thinkact.store.evaluations import Score


class Group(NamedTuple):
    label: str
    holds: Callable[[Score], bool]


def _failed_by(kind: str) -> Callable[[Score], bool]:
    return lambda score: score.failure == kind


def _unlabelled(*, grounded: bool) -> Callable[[Score], bool]:
    return lambda score: not score.labelled and score.metrics.get("grounded") == grounded


FILTERS = {
    "": Group("All", lambda score: True),
    "wrong": Group("Wrong", lambda score: score.labelled and bool(score.metrics) and not score.correct),
    "correct": Group("Right", lambda score: score.correct),
    "lucky": Group("Right, but unsupported", lambda score: score.lucky),
    "grounded": Group("Grounded", _unlabelled(grounded=True)),
    "ungrounded": Group("Not grounded", _unlabelled(grounded=False)),
    "unscored": Group("Not scored", lambda score: not score.metrics),
}
_GROUPS = FILTERS | {kind: Group(label, _failed_by(kind)) for kind, label in KINDS.items()}
_TONES = {
    "lucky": "warn",
    "correct": "good",
    "wrong": "bad",
    "grounded": "",
    "ungrounded": "warn",
    "unscored": "warn",
}


def group_named(name: str) -> Group:
    if name not in _GROUPS:
        raise InputError(
            f'There is no group of cases "{name}". Use one of: {", ".join(filter(None, _GROUPS))}.'
        )
    return _GROUPS[name]


@dataclass(frozen=True)
class ScoreLabel:
    score: Score

    @property
    def _group(self) -> str:
        return next((name for name in _TONES if FILTERS[name].holds(self.score)), "unscored")

    @property
    def tone(self) -> str:
        return _TONES[self._group]

    @property
    def label(self) -> str:
        if self._group == "wrong" and self.score.failure in KINDS:
            return f"Wrong: {KINDS[self.score.failure].lower()}"
        return FILTERS[self._group].label


def score_label_of(store: RunStore, record: Record) -> ScoreLabel | None:
    """Return the label of the run's score, or None unless the run is a case of an evaluation."""
    if not record.evaluation or not (score := store.evaluations.score_of(record.evaluation, record.id)):
        return None
    return ScoreLabel(current(store, store.evaluations.get(record.evaluation), score))

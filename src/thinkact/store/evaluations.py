"""What is stored of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from thinkact.core.model import Json


class Conditions(TypedDict):
    """They must all be the same for an evaluation to be resumed."""

    benchmark: str
    split: str
    protocol: str
    model: str
    strategy: str
    metrics: list[str]
    cases: int
    cases_digest: str
    notes: list[str]
    paper: Json  # the paper's scores for this row
    agent: Json  # the arguments that it was given
    examples_digest: NotRequired[str]
    recipe: NotRequired[Json]
    judge: NotRequired[str]  # its model
    grader: NotRequired[str]  # a digest of the judge or the user's scorer
    inputs: NotRequired[dict[str, str]]  # a digest of each part of the agent, and of its data


@dataclass(frozen=True)
class Evaluation:
    """One strategy on one list of cases."""

    id: str
    created: float
    settings: Conditions
    finished: int = 0  # cases
    running: bool = False
    command: str = ""  # that goes on with it, if it was begun on the command line

    @property
    def complete(self) -> bool:
        return self.finished == self.settings["cases"]


@dataclass(frozen=True)
class Score:
    """How one case went. It has no metrics while an outage or a pause keeps it from finishing."""

    position: int
    run: str
    id: str
    kind: str
    question: str
    expected: Sequence[str]
    answer: str | None
    stop_reason: str
    metrics: dict[str, float]
    correct: bool
    failure: str | None
    lucky: bool  # right, though nothing that the agent looked at bears it out
    branch: str
    error: str | None
    steps: int
    attempts: int | None
    signals: Sequence[str]  # what the model was told of each attempt that failed
    usage: dict[str, int]
    seconds: float
    labelled: bool = True  # if not, the case has no expected answer, and is neither right nor wrong

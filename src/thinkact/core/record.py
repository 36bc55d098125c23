"""What is known of a run without reading its journal."""

from dataclasses import dataclass, field
from typing import Any, NotRequired

from typing_extensions import TypedDict

from thinkact.core.context import Context
from thinkact.core.model import Json
from thinkact.core.settings import Settings


class Cited(TypedDict):
    step: int
    source: str
    quote: str


class Judged(TypedDict):
    text: str
    verdict: str
    citations: list[int]  # their places among those of the whole answer


class Grounding(TypedDict):
    """The verdict on an answer. It is stored so that a later way of judging changes no old result."""

    grounded: bool
    not_found: bool
    citations: list[Cited]
    claims: NotRequired[list[Judged]]
    withheld: NotRequired[bool]


class Summary(TypedDict, total=False):
    """How a run last stopped. Empty while it has not."""

    answer: Any
    validated: Any  # a typed answer as its validators left it, where they changed it
    stop_reason: str
    branch: str
    error: str | None
    details: Json
    seconds: float
    cost: float | None
    grounding: Grounding  # absent where there is no answer


@dataclass
class Record:
    id: str
    question: str
    created: float
    settings: Settings
    summary: Summary = field(default_factory=lambda: Summary())
    parent: str | None = None  # the run it was forked from
    evaluation: str | None = None
    good: bool = False  # a person marked it as fit for training
    imported: bool = False  # from someone's file, so its settings name nothing that we may load
    running: bool = False
    owner: str | None = None
    session: str | None = None  # a conversation's name among those of its owner

    @property
    def status(self) -> str:
        return "running" if self.running else self.summary.get("stop_reason", "interrupted")

    @property
    def finished(self) -> bool:
        """False for a run that can be resumed."""
        return self.summary.get("stop_reason") not in (None, "paused", "failed")

    def context(self, deps: object) -> Context:
        return Context(deps, self.owner, self.id, session=self.session)

    def listing(self) -> Json:
        known = {name: value for name, value in vars(self).items() if name not in ("settings", "summary")}
        ending = {"answer": self.summary.get("answer"), "stop_reason": self.summary.get("stop_reason")}
        return known | ending | {"model": self.settings.model}

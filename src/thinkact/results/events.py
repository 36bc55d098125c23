"""What happens in a run, as it happens. `scope` is the step's place in the journal, such as `react/2`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from thinkact.core.entry import Entry
from thinkact.core.kinds import BUDGET, NOTICE, OBSERVATION, RAISED, TURN, VOTES
from thinkact.core.model import Json
from thinkact.results.result import Result


@dataclass(frozen=True)
class _Numbered:
    # How many of the run's stored events there have been, with this one. A client reconnects from it.
    position: int = field(default=0, kw_only=True, compare=False)


@dataclass(frozen=True)
class Started(_Numbered):
    id: str


@dataclass(frozen=True)
class Delta(_Numbered):
    """A piece of a reply that is still being written. It is not stored, and may yet be dropped."""

    scope: str
    text: str


@dataclass(frozen=True)
class Thinking(_Numbered):
    """A piece of a model's reasoning, as it is written. Like a `Delta`, it is not stored."""

    scope: str
    text: str


@dataclass(frozen=True)
class Thought(_Numbered):
    scope: str
    text: str


@dataclass(frozen=True)
class Action(_Numbered):
    scope: str
    tool: str
    args: Json
    automatic: bool = False  # thinkact chose it, and not the model


@dataclass(frozen=True)
class Observation(_Numbered):
    scope: str
    text: str
    failed: bool


@dataclass(frozen=True)
class Notice(_Numbered):
    """A guard stepped in: a reply was asked for again, a loop was noticed, the prompt was shortened."""

    scope: str
    text: str


@dataclass(frozen=True)
class Finished(_Numbered):
    result: Result


Event = Started | Delta | Thinking | Thought | Action | Observation | Notice | Finished


def events_of(entry: Entry) -> Iterator[Event]:
    scope = entry.scope
    if TURN.matches(entry):
        if entry.request["thought"]:
            yield Thought(str(scope), entry.request["thought"])
        for call in entry.result["calls"]:
            yield Action(str(scope), call["tool"], call["args"], "automatic" in entry.request)
    elif OBSERVATION.matches(entry):
        yield Observation(str(scope.step), entry.result["text"], entry.result["failed"])
    elif NOTICE.matches(entry) or BUDGET.matches(entry) or RAISED.matches(entry):
        yield Notice(str(scope), entry.result["text"])
    elif VOTES.matches(entry):
        tally = ", ".join(f"{vote['answer']} ({vote['count']})" for vote in entry.result["votes"])
        yield Notice(str(scope), f"Votes: {tally or 'none'}")

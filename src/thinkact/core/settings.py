"""How an agent is set up. It is stored with each run, so that the run can go on anywhere."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from typing_extensions import TypedDict

from thinkact.core.attachments import Attachment, read_attachments
from thinkact.core.budget import Budget
from thinkact.core.errors import InputError
from thinkact.core.kinds import CallStart, Notes
from thinkact.core.model import Json, ToolSpec
from thinkact.core.options import NO_BUDGET, OPTIONS, Options
from thinkact.core.steps import Example

CUSTOM = "custom:"  # marks a strategy that was given as a function


class Fork(TypedDict):
    step: int
    thought: str | None


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """The options of one run, with all else that it had."""

    version: str = ""  # of the thinkact that ran it. Empty until `upgrade` has seen an older run
    model: str = ""
    tools: tuple[ToolSpec, ...] = ()
    own_tools: tuple[str, ...] = ()  # those that came from no library or server
    added_tools: tuple[str, ...] = ()  # those that were given for this run alone
    own_output: bool = False  # so was the answer's type
    approvals: tuple[str, ...] = ()  # those whose calls wait for a person
    hooks: tuple[str, ...] = ()
    in_world: bool = False
    given: tuple[str, ...] = ()  # the options that were chosen, and not left to a default
    output: Json | None = None  # the answer's schema
    recipe: Json | None = None
    files: tuple[Attachment, ...] = ()  # the question's
    learned: tuple[Example, ...] = ()  # good runs that are like this one
    after: str | None = None  # the run before it in a conversation
    history: tuple[Example, ...] = ()
    notes: Notes | None = None  # that an earlier turn wrote on the oldest of those
    doubts: tuple[CallStart, ...] = ()  # the calls of those turns that may have taken effect
    fork: Fork | None = None

    @classmethod
    def chosen(cls, values: Mapping[str, Any]) -> "Settings":
        """Return the options among `values`, where None is no choice."""
        options = {name: values[name] for name in sorted(OPTIONS) if values.get(name) is not None}
        return cls.from_json({**options, "given": list(options)})

    def overridden(self, other: "Settings") -> "Settings":
        """Return these settings with the options that were chosen for `other`."""
        return replace(self, **{name: getattr(other, name) for name in other.given})

    def changes_to(self, other: "Settings") -> Json:
        """Return the settings that differ in `other`, or nothing if no change is worth recording."""
        then, now = ({name: _written(getattr(one, name)) for name in _CHANGING} for one in (self, other))
        changes = {name: now[name] for name in now if json.dumps(then[name]) != json.dumps(now[name])}
        return changes if changes.keys() - {"given"} else {}

    def changed(self, changes: Json) -> "Settings":
        read = Settings.from_json(changes)
        return replace(self, **{name: getattr(read, name) for name in _CHANGING if name in changes})

    @property
    def strategy_is_built_in(self) -> bool:
        return not self.strategy.startswith(CUSTOM) and not strategy_file(self.strategy)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Settings":
        known = {name: value for name, value in data.items() if name in _NAMES}
        return cls(**known | {name: read(known[name]) for name, read in _READERS.items() if name in known})

    def to_json(self) -> Json:
        data = {name: _written(value) for name, value in vars(self).items()}
        return data if self.budget != NO_BUDGET else data | {"budget": {}}


def strategy_file(strategy: str) -> str | None:
    """Return the file in `FILE.py:NAME`, or None for any other strategy."""
    file = strategy.rpartition(":")[0]
    return file if file.lower().endswith(".py") else None


def _examples(items: Any) -> tuple[Example | str, ...]:
    listed = [item for item in ([items] if isinstance(items, str) else items) if item]
    for item in listed:
        if not isinstance(item, str | Example | dict):
            raise InputError(f"An example is text in the paper's layout, or an Example; not {item!r}.")
    return tuple(Example.from_json(item) if isinstance(item, dict) else item for item in listed)


def _written(value: object) -> object:
    if isinstance(value, tuple):
        return [_written(item) for item in value]
    if isinstance(value, Example | Attachment):
        return value.to_json()
    return dict(vars(value)) if isinstance(value, Budget | ToolSpec) else value


_NAMES = {each.name for each in fields(Settings)}
# As a run goes on. Its strategy stays, since the journal's keys are that strategy's.
_CHANGING = (
    *sorted(OPTIONS.keys() - {"strategy"}),
    *("model", "tools", "own_tools", "approvals", "hooks", "output", "given", "version"),
)
# For the settings that are more than plain JSON.
_READERS: dict[str, Callable[[Any], Any]] = {
    "examples": _examples,
    "history": _examples,
    "learned": _examples,
    "budget": lambda budget: budget if isinstance(budget, Budget) else Budget(**budget),
    "tools": lambda specs: tuple(ToolSpec(**spec) for spec in specs),
    "files": read_attachments,
    **dict.fromkeys(("given", "hooks", "own_tools", "added_tools", "approvals", "doubts"), tuple),
}

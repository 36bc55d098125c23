"""An agent's options. Each is declared once, here: `Settings`, `Task` and the command line inherit it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from thinkact.core.budget import Budget
from thinkact.core.errors import InputError
from thinkact.core.steps import Example

# What a library's `search` shows: the one best page, or the best passages of any. With "library" it shows
# sections too, and the agent has the library's other tools.
SearchStyle = Literal["page", "passages", "library"]
NO_BUDGET = Budget()


def _option(default: Any, help: str = "", check: Callable[[str, Any], None] | None = None) -> Any:
    """An option with `help` can be a flag."""
    return field(default=default, metadata={"help": help, "check": check})


def _count(name: str, value: object) -> None:
    if value is not None and (not isinstance(value, int) or value < 1):
        raise InputError(f"{name} must be a whole number above 0, not {value!r}.")


def _whole(name: str, value: object) -> None:
    if value is not None and not isinstance(value, int):
        raise InputError(f"{name} must be a whole number, not {value!r}.")


def _format(name: str, value: object) -> None:
    if value not in ("text", "native"):
        raise InputError(f'Unknown format "{value}". Use auto, text or native.')


def _search(name: str, value: object) -> None:
    if value not in get_args(SearchStyle):
        raise InputError(f'Unknown kind of search "{value}". Use page, passages or library.')


def _effort(name: str, value: object) -> None:
    if value not in ("low", "auto", "high"):
        raise InputError(f'Unknown effort "{value}". Use low, auto or high.')


@dataclass(frozen=True, kw_only=True)
class Options:
    """What an `Agent` or a tuned model may choose. A run that was stored without one gets its default."""

    strategy: str = "react"
    format: str = _option("text", "How the model calls tools: auto, text or native.", _format)
    instructions: str = _option("", "Replace the default instructions.")
    # Text is read once the tools are known.
    examples: tuple[Example | str, ...] = _option((), "Replace the default examples with those in this file.")
    terse: bool = False  # the instructions alone make the system prompt, for a tuned model
    max_steps: int = _option(10, "The most steps that the agent may take.", _count)
    max_observation: int = _option(10_000, check=_count)  # characters
    temperature: float | None = _option(None, "The temperature of every reply but a vote.")
    seed: int | None = _option(None, "Sample other replies, where there is a temperature.", _whole)
    max_tokens: int | None = _option(None, "The most tokens in one reply.", _count)
    effort: str = _option("auto", "How much the model thinks: low, auto or high.", _effort)
    budget: Budget = NO_BUDGET
    search: SearchStyle = field(default="page", metadata={"check": _search})
    check_answers: bool = _option(False, "Withhold an answer that the documents do not support.")

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            if check := option.metadata.get("check"):
                check(name, getattr(self, name))


OPTIONS = {option.name: option for option in fields(Options)}

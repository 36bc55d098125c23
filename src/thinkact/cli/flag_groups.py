"""Lets a command take a group of flags as one parameter, which Typer cannot do by itself."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

from thinkact.core.options import OPTIONS


class AgentOptions:
    """Marks a parameter that gets a dictionary of these options. One that was not given is None."""

    def __init__(self, *names: str) -> None:
        self.parameters = list(map(_flag, names))


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command as Typer must see it, with each group's flags in the group's place."""
    groups: dict[str, tuple[Any, list[inspect.Parameter]]] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        kind = parameter.annotation
        if dataclasses.is_dataclass(kind):
            groups[name] = kind, list(inspect.signature(parameter.annotation).parameters.values())
        elif isinstance(marker := (kind, *get_args(kind))[-1], AgentOptions):
            groups[name] = dict, marker.parameters
        flat += groups[name][1] if name in groups else [parameter]

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        made = {
            name: group(**{flag.name: values.pop(flag.name) for flag in flags if flag.name in values})
            for name, (group, flags) in groups.items()
        }
        command(**values, **made)

    named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    vars(gathered)["__signature__"] = inspect.Signature(named)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return gathered


def _examples_in(file: str | None) -> list[Any] | None:
    if file is None:
        return None
    from thinkact.benchmarks.exemplars import read_exemplars

    return [one for some in read_exemplars(Path(file)).by_kind.values() for one in some]


def _flag(name: str) -> inspect.Parameter:
    kind: Any = OPTIONS[name].type
    flag = name.replace("_", "-")
    spelling = f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}"
    option = Option(spelling, help=OPTIONS[name].metadata["help"], min=0 if kind == float | None else None)
    if name == "examples":
        kind, option = str, Option(spelling, metavar="FILE", help=option.help, callback=_examples_in)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )

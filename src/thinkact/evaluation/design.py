"""What is to be evaluated, and how. Each field is named as its flag of `thinkact eval`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, get_args

from thinkact.benchmarks import NAMES, Benchmark, get_benchmark
from thinkact.benchmarks.benchmark import Protocol
from thinkact.benchmarks.own import Layout, own_benchmark
from thinkact.core.errors import InputError
from thinkact.core.model import Model
from thinkact.core.options import OPTIONS
from thinkact.evaluation.graders import ScoreFunction, graded
from thinkact.evaluation.plans import Choices
from thinkact.models import as_model
from thinkact.recipes import Recipe

_LEAST = {"limit": 1, "offset": 0, "votes": 1, "shots": 0, "prompt": 1, "concurrency": 1}
_LISTS = ("strategy", "tools", "docs", "tables", "wiki", "mcp")
_PATHS = ("data", "examples")
_LAYOUT = ("question_column", "answer_column", "sheet")
_SET_FOR_EACH_CASE = {"strategy", "world", "calculator", "docs_tables", "declared", "exclude"}


@dataclass(frozen=True)
class Design:
    target: str
    benchmark: Benchmark
    model: Model
    recipe: Recipe
    choices: Choices
    strategy: Sequence[str] = ()
    votes: int | None = None
    data: Path | None = None
    split: str | None = None
    concurrency: int | None = None
    ray: str | None = None
    fresh: bool = False
    scorer: str | ScoreFunction | None = None  # it may read state that cases share, so they run one at a time


def read_design(target: str, options: Mapping[str, Any]) -> Design:
    """Check the options of an evaluation. One that is None is left to its default."""
    given = {name: _checked(name, value) for name, value in options.items() if value is not None}
    if given.get("ray") and not isinstance(given.get("model", ""), str):
        raise InputError("A model object cannot be sent to Ray's workers. Give the model's name.")
    world, model = given.pop("world", None), as_model(given.pop("model", None))
    judge = given.pop("judge", None)
    layout = Layout(*(given.pop(name, None) for name in _LAYOUT))
    own = {each.name for each in fields(Design)} - {"target", "benchmark", "recipe", "choices"}
    of_recipe = {each.name for each in fields(Recipe)} - _SET_FOR_EACH_CASE
    of_choices = {each.name for each in fields(Choices)} - {"options"}
    of_agent = {name for name, option in OPTIONS.items() if option.metadata.get("help")} - {"check_answers"}
    if unknown := sorted(given.keys() - own - of_recipe - of_choices - of_agent):
        known = ", ".join(sorted({"world", "judge", *_LAYOUT, *own, *of_recipe, *of_choices, *of_agent}))
        raise InputError(f'An evaluation has no option "{unknown[0]}". Use: {known}.')

    def those(names: set[str]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name in names}

    scorer = given.get("scorer")
    benchmark = _benchmark(target, layout, world, given.get("data"), by_own_function=scorer is not None)
    if judge is not None or scorer is not None:
        # Only exact match needs short answers, so the agent on a user's file keeps its own instructions.
        instructions = benchmark.instructions if target.lower() in NAMES else ""
        chosen = graded(benchmark.scorer, judge, scorer, given.get("tools", ()))
        benchmark = replace(benchmark, scorer=chosen, instructions=instructions)
    recipe = Recipe(model.name, calculator=target.lower() not in NAMES and not world, **those(of_recipe))
    recipe = recipe.with_tables_of_docs() if recipe.calculator else recipe
    return Design(
        target, benchmark, model, recipe, Choices(options=those(of_agent), **those(of_choices)), **those(own)
    )


def _checked(name: str, value: Any) -> Any:
    if name in _LEAST and (not isinstance(value, int) or value < _LEAST[name]):
        raise InputError(f"{name} must be a whole number, {_LEAST[name]} or more; not {value!r}.")
    if name == "protocol" and value not in get_args(Protocol):
        raise InputError(f'There is no protocol "{value}". Use default or paper.')
    if name == "wiki" and isinstance(value, bool):
        return ["en"] * value
    if name in _LISTS:
        items = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, str | os.PathLike) for item in items):
            raise InputError(f"{name} takes names or paths, as its flag does; not {value!r}.")
        return [os.fspath(item) for item in items]
    return Path(value) if name in _PATHS else value


def _benchmark(
    target: str, layout: Layout, world: str | None, data: object, *, by_own_function: bool
) -> Benchmark:
    if target.lower() in NAMES:
        if world or any(vars(layout).values()):
            raise InputError(
                f"--world, --sheet and the column flags are for your own file, not for {target}."
            )
        return get_benchmark(target.lower())
    if not (path := Path(target).expanduser()).exists():
        raise InputError(f'"{target}" is neither a file nor one of the benchmarks: {", ".join(NAMES)}.')
    if data:
        raise InputError("--data is for a benchmark. Leave it out with your own file.")
    return own_benchmark(path, layout, world, needs_answers=not by_own_function)

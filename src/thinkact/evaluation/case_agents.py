"""The agent that each case gets, in a form that can travel to a Ray worker."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from thinkact.agent import Agent
from thinkact.benchmarks import Case
from thinkact.benchmarks.benchmark import tools_of
from thinkact.core.model import Model
from thinkact.evaluation.plans import Plan
from thinkact.evaluation.runner import Job
from thinkact.evaluation.shared_replies import Recalling
from thinkact.models import load_model
from thinkact.recipes import Recipe
from thinkact.store import RunStore
from thinkact.store.evaluations import Conditions
from thinkact.tools.toolbox import as_tool


class SharedParts:
    """The model and tools that every case shares. Only the recipe travels to a Ray worker."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedParts, (self.recipe,)

    @cached_property
    def model(self) -> Model:
        return load_model(self.recipe.model)

    @cached_property
    def tools(self) -> list[Any]:
        return [as_tool(item) for item in self.recipe.toolset()]


@dataclass(frozen=True)
class AgentMaker:
    parts: SharedParts
    plan: Plan

    def __call__(self, job: Job, store: RunStore) -> Agent:
        case, model = job.case, Recalling(self.parts.model, job.replies) if job.replies else self.parts.model
        # The recipe is stored with the run, so `resume` and `fork` need only its id.
        world = case.world if isinstance(case.world, dict) else None
        recipe = replace(
            self.parts.recipe, strategy=self.plan.strategy, world=world, declared=[*tools_of(case)]
        )
        tools = recipe.toolset() if recipe.declared else self.parts.tools
        return recipe.agent(model=model, tools=tools, store=store, **self.plan.arguments_for(case))

    def conditions(self, case: Case) -> Conditions:
        """Tools, a corpus or weights that have changed make a new evaluation, never half of an old one."""
        recipe = self.parts.recipe
        world = case.world.get("path") if isinstance(case.world, dict) else None
        weights = (recipe.model or "").removeprefix("local:")
        corpora = (name for name in recipe.docs if Path(name).is_file())  # a folder may gain unrelated files
        named = [*recipe.tools, *corpora, self.plan.strategy.rpartition(":")[0], weights, world]
        paths = [Path(name) for name in named if name and Path(name).is_absolute()]
        files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        stamps = b"".join(_stamp(file) for file in files if file.is_file() and not file.name.startswith("."))
        return self.plan.settings | {
            "recipe": recipe.to_json(),
            "inputs_digest": hashlib.sha256(stamps).hexdigest()[:32],
        }


def _stamp(file: Path) -> bytes:
    status = file.stat()
    if file.suffix == ".py":
        return file.read_bytes()
    return f"{status.st_size} {status.st_mtime_ns};".encode()

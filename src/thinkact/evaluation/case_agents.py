"""The agent that each case gets, in a form that can travel to a Ray worker."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from thinkact.agent import Agent
from thinkact.benchmarks import Case
from thinkact.benchmarks.benchmark import tools_of
from thinkact.core.model import Model
from thinkact.evaluation.fingerprints import digest, fingerprint, stamps
from thinkact.evaluation.plans import Plan
from thinkact.evaluation.runner import Job
from thinkact.evaluation.shared_replies import CachedModel
from thinkact.models import load_model
from thinkact.recipes import Recipe
from thinkact.store import RunStore
from thinkact.store.evaluations import Conditions
from thinkact.tools.toolbox import as_tool


class SharedResources:
    """The model and tools that every case shares. Only the recipe travels to a Ray worker."""

    def __init__(self, recipe: Recipe, scorer: str = "") -> None:
        self.recipe, self._scorer = recipe, scorer

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedResources, (self.recipe, self._scorer)

    @cached_property
    def model(self) -> Model:
        return load_model(self.recipe.model)

    @cached_property
    def tools(self) -> list[Any]:
        return self.load_tools()

    def load_tools(self, progress: Any = None, warn: Any = None) -> list[Any]:
        """A scorer may stand in a file of tools, but is none."""
        file, _, name = self._scorer.rpartition(":")
        hidden = name if str(Path(file).expanduser().resolve()) in self.recipe.tools else None
        loaded = self.recipe.toolset(progress, warn)
        return [as_tool(item) for item in loaded if getattr(item, "__name__", "") != hidden]


@dataclass(frozen=True)
class AgentMaker:
    shared: SharedResources
    plan: Plan

    def __call__(self, job: Job, store: RunStore) -> Agent:
        case, model = (
            job.case,
            CachedModel(self.shared.model, job.replies) if job.replies else self.shared.model,
        )
        # The recipe is stored with the run, so `resume` and `fork` need only its id.
        world = case.world if isinstance(case.world, dict) else None
        recipe = replace(
            self.shared.recipe, strategy=self.plan.strategy, world=world, declared=[*tools_of(case)]
        )
        tools = recipe.toolset() if recipe.declared else self.shared.tools
        return recipe.agent(model=model, tools=tools, store=store, **self.plan.arguments_for(case))

    async def conditions(self, case: Case, store: RunStore) -> Conditions:
        """All that must be the same for an evaluation to be resumed."""
        recipe, inputs = self.shared.recipe, await fingerprint(self(Job(case, "", ""), store)._config, store)
        world = case.world.get("path") if isinstance(case.world, dict) else None
        inputs["tools"] = digest([inputs["tools"], stamps(map(Path, recipe.tools))])
        inputs["world"] = digest(stamps([Path(world)] if world else []))
        return {**self.plan.settings, "recipe": recipe.to_json(), "inputs": inputs}

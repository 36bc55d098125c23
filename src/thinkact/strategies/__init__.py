"""A strategy is `async def strategy(run: Run, task: Task) -> Outcome`. These are its parts."""

from thinkact.core.run import Run, together
from thinkact.core.steps import Outcome
from thinkact.core.task import Task
from thinkact.strategies.methods import act, cot, plan_react, react, react_im, standard
from thinkact.strategies.reflexion import reflexion
from thinkact.strategies.votes import fallback, vote

__all__ = [
    "Outcome",
    "Run",
    "Task",
    "act",
    "cot",
    "fallback",
    "plan_react",
    "react",
    "react_im",
    "reflexion",
    "standard",
    "together",
    "vote",
]

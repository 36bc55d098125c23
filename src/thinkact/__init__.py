"""ReAct agents that you can trust and debug, on any model."""

import importlib
from typing import TYPE_CHECKING, Any

from thinkact.version import __version__ as __version__

if TYPE_CHECKING:
    from thinkact.agent import Agent as Agent
    from thinkact.agent.decisions import Decision as Decision
    from thinkact.agent.good_runs import GoodRuns as GoodRuns
    from thinkact.core.budget import Budget as Budget
    from thinkact.core.context import Context as Context
    from thinkact.core.errors import Diverged as Diverged
    from thinkact.core.errors import InputError as InputError
    from thinkact.core.errors import ModelError as ModelError
    from thinkact.core.errors import Retry as Retry
    from thinkact.core.errors import Stop as Stop
    from thinkact.core.errors import ThinkactError as ThinkactError
    from thinkact.core.model import Model as Model
    from thinkact.core.model import Reply as Reply
    from thinkact.core.model import Request as Request
    from thinkact.core.task import Feedback as Feedback
    from thinkact.documents import Library as Library
    from thinkact.documents.tables.tables import Tables as Tables
    from thinkact.models.scripted import ScriptedModel as ScriptedModel
    from thinkact.results import events as events
    from thinkact.results.result import Result as Result
    from thinkact.sandbox.tool import run_python as run_python
    from thinkact.tools.ask_user import ask_user as ask_user
    from thinkact.tools.calculator import calculate as calculate
    from thinkact.tools.function import tool as tool
    from thinkact.tools.mcp import MCP as MCP

# Each is imported on first use, so that the command line and a plain agent load only what they need.
_HOMES = {
    "Agent": "agent",
    "Budget": "core.budget",
    "Context": "core.context",
    "Decision": "agent.decisions",
    "Diverged": "core.errors",
    "Feedback": "core.task",
    "GoodRuns": "agent.good_runs",
    "InputError": "core.errors",
    "Library": "documents",
    "MCP": "tools.mcp",
    "Model": "core.model",
    "ModelError": "core.errors",
    "Reply": "core.model",
    "Request": "core.model",
    "Result": "results.result",
    "Retry": "core.errors",
    "ScriptedModel": "models.scripted",
    "Stop": "core.errors",
    "Tables": "documents.tables.tables",
    "ThinkactError": "core.errors",
    "ask_user": "tools.ask_user",
    "calculate": "tools.calculator",
    "events": "results.events",
    "run_python": "sandbox.tool",
    "tool": "tools.function",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'thinkact' has no attribute {name!r}")
        module = importlib.import_module(f"thinkact.{_HOMES[name]}")
        return module if name == "events" else getattr(module, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

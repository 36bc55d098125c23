"""What a server offers, whichever protocol it is asked in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from thinkact.agent import Agent
from thinkact.core.record import Record
from thinkact.core.task import Tool
from thinkact.recipes import Recipe
from thinkact.tools.toolbox import as_tool, gather_tools
from thinkact.web.api.run_queue import RunQueue

if TYPE_CHECKING:
    from thinkact.documents import Library


_ONE_ANSWER = (None, "react", "react-dense", "react-sparse", "act")  # the strategies that choose among none


@dataclass
class ServerConfig:
    agent: Agent[Any]
    recipe: Recipe
    tools: list[Any]  # the recipe's, as the agent has them
    queue: RunQueue
    streams_answers: bool = False  # nothing can withhold what the model writes; known after `warm_up`

    @property
    def asks_user(self) -> bool:
        return any(getattr(tool, "asks_user", False) for tool in self.tools)

    @property
    def library(self) -> "Library | None":
        from thinkact.documents import Library

        return next((source for source in self.tools if isinstance(source, Library)), None)

    async def warm_up(self) -> None:
        """Prepare the model and tools, so that the operator hears of a problem before a client does."""
        await self.agent.model.prepare()
        tools: dict[str, Tool] = await gather_tools([as_tool(item) for item in self.tools])
        for tool in tools.values():
            await tool.prepare()
        settings = self.agent._config.chosen
        is_unchecked = "check_answers" in settings.given and not settings.check_answers
        is_checked = any(tool.check_step for tool in tools.values()) and not is_unchecked
        self.streams_answers = not is_checked and self.recipe.strategy in _ONE_ANSWER

    @property
    def prose_answers(self) -> bool:
        """Whether a reply with no label is an answer, as it is with native tools."""
        settings = self.agent._config.chosen
        return settings.format == "native" if "format" in settings.given else self.agent.model.native_tools

    def covers(self, record: Record) -> bool:
        """Tell whether a run uses only this server's tools and documents. The store holds others too."""
        if record.imported or not record.settings.recipe or record.settings.in_world:
            return False
        return _sources(Recipe.of(record)) <= _sources(self.recipe)

    async def close(self) -> None:
        await self.queue.close()
        await self.agent.aclose()


def _sources(recipe: Recipe) -> set[str]:
    stored = recipe.to_json()  # with absolute paths
    return {*recipe.code, *stored["docs"], *stored["tables"], *recipe.wiki}

"""The agents that the viewer may build. All the code that they run was named on its own command line."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from thinkact.agent import Agent
from thinkact.agent.changes import as_changed
from thinkact.agent.decisions import Decision, decide
from thinkact.agent.supervisor import Watcher
from thinkact.core import activity
from thinkact.core.errors import Busy, InputError
from thinkact.core.model import Json
from thinkact.core.record import Record
from thinkact.core.task import Tool, World
from thinkact.core.threads import in_thread
from thinkact.models import load_model
from thinkact.recipes import Recipe
from thinkact.store import RunStore
from thinkact.strategies.registry import NAMES
from thinkact.tools.toolbox import as_tool, gather_tools
from thinkact.web.viewer.documents import INDEXING, ViewerDocuments

_SOURCES = ("tools", "docs", "tables", "wiki", "mcp")
_TRUST = ("trust_mcp", "trust_mcp_hints", "trust_mcp_tool")  # given for some servers, and so for no others


class NextTurn(NamedTuple):
    recipe: Recipe
    model: str
    before: list[str]  # what the turn before it used, and it will not
    blocker: str | None


class Agents:
    """Builds each run's agent with fresh tools, as the terminal does, so that edited files are seen."""

    def __init__(self, own: Recipe, store: RunStore, warn: Callable[[str], None] | None = None) -> None:
        self.model = load_model(own.model).name
        self.own, self._store, self._warn = own, store, warn or (lambda message: None)
        self.documents = ViewerDocuments(own, self._warn)
        own.agent(store=store)  # a bad flag is reported now, in the terminal

    def blocker(self, record: Record) -> str | None:
        """Return the reason why this viewer may not go on with the run, or None if it may."""
        return self._blocker(record, self._recipe_for(record))

    def _blocker(self, record: Record, recipe: Recipe) -> str | None:
        if unnamed := sorted(recipe.code - self.own.code):
            return f"The run loads code that was not named when the viewer was started: {', '.join(unnamed)}."
        if not record.settings.strategy_is_built_in and not recipe.strategy:
            return "The run has a strategy that only the program that started it can load."
        if record.settings.in_world and not recipe.world:
            return "The run acts in a world that only the program that started it can create."
        return None

    def model_for(self, record: Record) -> str:
        return self._recipe_for(record).model or self.model

    def docs_for(self, record: Record) -> list[str]:
        return [*self._recipe_for(record).to_json()["docs"]]

    def moved(self, paths: Sequence[str]) -> str | None:
        """Return the way on, if a file or a folder is no longer where it was."""
        if not (gone := _missing(paths)):
            return None
        return (
            f"{gone[0]} has been moved or deleted. Start the viewer with --docs or --tables at its new place."
        )

    def next_turn(self, record: Record) -> NextTurn:
        """A new turn is a new question, so the viewer's flags come before those of the turn before it."""
        stored, own = Recipe.of(record), self.own
        recipe = self._recipe_for(record).overridden(**_flags_given(own))
        if own.mcp:
            recipe = replace(recipe, **{name: getattr(own, name) for name in _TRUST})
        was, now = stored.to_json() | {"model": record.settings.model}, recipe.to_json()
        now["model"] = self.model if own.model else now["model"]
        before = [was["model"]] if was["model"] != now["model"] else []
        before += [item for name in _SOURCES for item in was[name] if item not in now[name]]
        blocker = self._blocker(record, recipe) or self.moved([*recipe.docs, *recipe.tables])
        return NextTurn(recipe, now["model"], before, blocker)

    async def follow_up(self, record: Record, question: str, watcher: Watcher) -> None:
        turn = self.next_turn(record)
        if turn.blocker or record.settings.in_world:
            raise InputError(turn.blocker or "A run in a world has no follow-ups.")
        if record.running:
            raise Busy("The last turn is still running. Wait for its answer, and then ask again.")
        given = (
            {"instructions": record.settings.instructions} if "instructions" in record.settings.given else {}
        )
        recipe = await in_thread(turn.recipe.with_tables_of_docs)
        async with self._tools(recipe) as tools:
            agent = recipe.agent(tools=tools.values(), store=self._store, **given)
            await agent.arun(question, after=record.id, owner=record.owner, _watcher=watcher)

    async def ask(self, question: str, strategy: str | None, watcher: Watcher) -> None:
        if strategy not in (None, *NAMES):  # any other text could name a file
            raise InputError(f"Choose one of these strategies: {', '.join(NAMES)}.")
        recipe = await in_thread(self.own.overridden(strategy=strategy).with_tables_of_docs)
        async with self._tools(recipe) as tools:
            await recipe.agent(tools=tools.values(), store=self._store).arun(question, _watcher=watcher)

    def decide(self, record: Record, key: str, decision: Decision) -> None:
        decide(self._store, record, decision, key, {})

    async def resume(self, record: Record, watcher: Watcher, **said: Any) -> None:
        """`said` is a person's `decision` or `reply`, with the `key` of its call."""
        async with self._continuing(record, None) as (agent, world):
            await agent.aresume(record.id, world=world, owner=record.owner, _watcher=watcher, **said)

    async def fork(self, record: Record, step: int, thought: str, own_model: bool, watcher: Watcher) -> None:
        async with self._continuing(record, self.model if own_model else None) as (agent, world):
            await agent.afork(
                record.id, step=step, thought=thought, world=world, owner=record.owner, _watcher=watcher
            )

    def _recipe_for(self, record: Record) -> Recipe:
        """What an imported run, or one made in Python, does not say is taken from the viewer's own flags."""
        recipe = Recipe.of(record)
        if record.imported or not record.settings.recipe:
            recipe = replace(self.own, model=None, calculator=False).overridden(**_flags_given(recipe))
            recipe = replace(recipe, docs_tables=any(spec.name == "sql" for spec in record.settings.tools))
        if not recipe.model or recipe.has_model_object:
            recipe = replace(recipe, model=self.model)
        if _missing(recipe.docs):
            recipe = recipe.overridden(docs=self.own.docs)
        if _missing(recipe.tables):
            recipe = recipe.overridden(tables=self.own.tables)
        # A server's secrets are not stored, but the viewer's own command line has them.
        with_secrets = dict(zip(self.own.to_json()["mcp"], self.own.mcp, strict=True))
        servers = [with_secrets.get(server, server) for server in recipe.mcp]
        return recipe.overridden(mcp=servers, mcp_ask_all=self.own.mcp_ask_all)

    @contextlib.asynccontextmanager
    async def _continuing(
        self, record: Record, model: str | None
    ) -> AsyncIterator[tuple[Agent, World | None]]:
        recipe = self._recipe_for(record).overridden(model=model)
        if reason := self.blocker(record) or self.moved([*recipe.docs, *recipe.tables]):
            raise InputError(reason)
        entries = await self._store.call(self._store.entries, record.id)
        wanted = [spec.name for spec in as_changed(record, entries).settings.tools]
        async with self._tools(recipe) as tools:
            if absent := [name for name in wanted if name not in tools]:
                raise InputError(
                    f"The run used tools that this viewer does not have: {', '.join(absent)}. "
                    "Start it with the --tools, --docs, --wiki or --mcp that give them."
                )
            # The viewer's further tools are not this run's.
            agent = recipe.agent_for(record, tools=[tools[name] for name in wanted], store=self._store)
            yield agent, await in_thread(recipe.open_world)

    @contextlib.asynccontextmanager
    async def _tools(self, recipe: Recipe) -> AsyncIterator[dict[str, Tool]]:
        toolset = await in_thread(recipe.toolset, activity.reporter(INDEXING), self._warn)
        sources = [as_tool(item) for item in toolset]
        try:
            yield await gather_tools(sources)
        finally:
            for source in sources:
                if not isinstance(source, Tool):
                    await source.aclose()


def _flags_given(recipe: Recipe) -> Json:
    return {name: value for name, value in vars(recipe).items() if value != getattr(Recipe(), name)}


def _missing(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not os.path.exists(os.path.expanduser(path))]  # noqa: PTH110, PTH111

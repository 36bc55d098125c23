"""The flags that made an agent, stored with its runs so that they can go on with no flags at all."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.record import Record

if TYPE_CHECKING:
    from thinkact.agent import Agent
    from thinkact.core.task import World
    from thinkact.store import RunStore


FORMAT_VERSION = 1
_OURS = {
    "calculate": "calculator",
    "ask_user": "asks",
    "run_python": "python",
}  # our tools, by the field that brings each


def _storable_servers(texts: list[str]) -> list[str]:
    from thinkact.tools.mcp_servers import storable

    stored: list[str] = []
    for text in texts:
        stored.append(storable(text, beside=[*texts, *stored]))
    return stored


@dataclass(frozen=True)
class Recipe:
    model: str | None = None
    tools: list[str] = field(default_factory=list)  # Python files
    docs: list[str] = field(default_factory=list)
    wiki: list[str] = field(default_factory=list)  # languages or addresses
    mcp: list[str] = field(default_factory=list)
    trust_mcp: bool = False
    protocol: str = "default"
    strategy: str | None = None
    world: Json | None = None  # for `benchmarks.open_world`
    calculator: bool = False
    learn: bool = False  # good runs are shown as examples
    python: bool = False
    asks: bool = False  # the model may put a question to the user
    embed: bool = False
    mcp_ask_all: bool = False
    tables: list[str] = field(default_factory=list)
    docs_tables: bool = False  # the documents' tables can be queried
    declared: list[Json] = field(default_factory=list)  # tools that are only described
    trust_mcp_hints: bool = False
    trust_mcp_tool: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)  # an evaluation's answers, if among the documents

    def to_json(self) -> Json:
        """Return the recipe as JSON, with absolute paths so that it works from any folder."""

        def absolute(text: str) -> str:
            try:
                path = Path(text).expanduser()
                return str(path.resolve()) if text and path.exists() else text
            except OSError:  # too long to be a path
                return text

        file, colon, name = (self.strategy or "").rpartition(":")
        return asdict(self) | {
            "version": FORMAT_VERSION,
            "tools": [absolute(str(text)) for text in self.tools],
            "docs": [absolute(str(text)) for text in self.docs],
            "tables": [absolute(str(text)) for text in self.tables],
            "mcp": _storable_servers(self.mcp) if self.mcp else [],
            "strategy": absolute(file) + colon + name if file.endswith(".py") else self.strategy,
        }

    def anchored(self) -> "Recipe":
        """Return the recipe with absolute paths, and with the secrets that its servers need."""
        from thinkact.tools.mcp_servers import anchored

        return replace(Recipe.from_json(self.to_json()), mcp=[anchored(text) for text in self.mcp])

    @classmethod
    def from_json(cls, stored: Json) -> "Recipe":
        if stored.get("version", 1) != FORMAT_VERSION:
            raise InputError("The run's flags were stored by a newer thinkact. Upgrade to use them.")
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})

    @classmethod
    def of(cls, record: Record) -> "Recipe":
        """Return a stored run's recipe. That of an imported run names nothing to load, open or contact."""
        if record.imported:
            return cls().overridden(
                **{_OURS[one.name]: True for one in record.settings.tools if one.name in _OURS}
            )
        stored = record.settings.recipe
        recipe = cls.from_json(stored) if stored else cls.of(replace(record, imported=True))
        return replace(recipe, model=record.settings.model)

    @property
    def code(self) -> set[str]:
        """The files and servers that building this agent would run."""
        recipe = self.to_json()
        file = (recipe["strategy"] or "").rpartition(":")[0]
        world = [self.world["path"]] if self.world and self.world.get("kind") == "file" else []
        return {*recipe["tools"], *recipe["mcp"], *world, *([file] if file.lower().endswith(".py") else [])}

    @property
    def has_model_object(self) -> bool:
        """Whether a model was made in Python, so that its name cannot select it."""
        from thinkact.models import names_in

        return any(name.partition(":")[0] in ("custom", "scripted") for name in names_in(self.model or ""))

    def overridden(self, **flags: Any) -> "Recipe":
        return replace(self, **{name: value for name, value in flags.items() if value})

    def with_tables_of_docs(self) -> "Recipe":
        """Let a new run query the tables among its documents, if there are any."""
        return replace(self, docs_tables=bool(self.docs) and self.protocol != "paper")

    def toolset(
        self, progress: Callable[[int, int | None], None] | None = None, warn: Any = None
    ) -> list[Any]:
        from thinkact.tools.declared import DeclaredTool
        from thinkact.tools.python_files import load_tools

        tools: list[Any] = [function for file in self.tools for function in load_tools(file)]
        tools += map(DeclaredTool, self.declared)
        if self.docs or self.wiki:
            from thinkact.documents import Library

            options: Json = {"wiki": self.wiki, "protocol": self.protocol, "progress": progress, "warn": warn}
            tools.append(
                Library(
                    *self.docs, embed=self.embed, exclude=self.exclude, tables=self.docs_tables, **options
                )
            )
        if self.tables:
            from thinkact.documents.tables.tables import Tables

            tools.append(Tables(*self.tables, exclude=self.exclude, warn=warn))
        if self.mcp:
            from thinkact.tools.mcp import MCP
            from thinkact.tools.mcp_servers import read_servers

            if servers := [server for text in self.mcp for server in read_servers(text)]:
                trust: Json = {"trust_hints": self.trust_mcp_hints, "trust_tools": self.trust_mcp_tool}
                tools.append(MCP(servers, trust=self.trust_mcp, ask_all=self.mcp_ask_all, **trust))
        if self.calculator and "calculate" not in (getattr(tool, "__name__", "") for tool in tools):
            from thinkact.tools.calculator import calculate

            tools.append(calculate)
        if self.python:
            from thinkact.sandbox.tool import run_python

            tools.append(run_python)
        if self.asks:
            from thinkact.tools.ask_user import ask_user

            tools.append(ask_user)
        return tools

    def agent(
        self, *, progress: Callable[[int, int | None], None] | None = None, warn: Any = None, **options: Any
    ) -> "Agent":
        from thinkact.agent import Agent
        from thinkact.agent.good_runs import GoodRuns

        options = {"model": self.model, "strategy": self.strategy, "recipe": self.to_json(), **options}
        if "tools" not in options:
            options["tools"] = self.toolset(progress, warn)
        if self.learn:
            given = options.get("examples") or ()
            options["examples"] = [*([given] if isinstance(given, str) else given), GoodRuns()]
        return Agent(**options)

    def agent_for(self, record: Record, *, store: "RunStore", **options: Any) -> "Agent":
        """Build an agent that can continue this run."""
        from thinkact.agent.changes import as_changed
        from thinkact.tools.answer_type import RecordedAnswer

        record = as_changed(record, store.entries(record.id))
        if self.has_model_object:
            raise InputError(f"Run {record.id} used a model object from Python. Choose another with --model.")
        if hooks := record.settings.hooks:
            raise InputError(
                f"Run {record.id} is guarded by hooks that only its own program has ({', '.join(hooks)}). "
                "Resume it from that program."
            )
        if record.settings.in_world and not self.world:
            raise InputError(
                f"Run {record.id} acts in a world that only its own program can make. Resume it there."
            )
        # Their absence would pass for a deploy that took them away.
        unnamed = [spec.name for spec in record.settings.tools if spec.name not in _OURS]
        if unnamed and not (self.tools or self.declared or self._has_sources or "tools" in options):
            raise InputError(
                f"Run {record.id} has tools that only its own program knows ({', '.join(unnamed)}). "
                "Name them with --tools, --docs or --mcp."
            )
        schema = record.settings.output
        return self.agent(output=schema and RecordedAnswer(schema), store=store, **options)

    @property
    def _has_sources(self) -> bool:
        return bool(self.docs or self.wiki or self.mcp or self.tables)

    def replayer(self, record: Record, *, functions: list[Any] | None = None, **options: Any) -> "Agent":
        """Build an agent that replays this run. Only tool files are loaded; the record describes the rest.

        `functions` are all that today's code has, so a recorded one that is not among them is missed.
        """
        from thinkact.agent import Agent
        from thinkact.agent.config import AbsentTools
        from thinkact.models.scripted import ScriptedModel
        from thinkact.tools.answer_type import RecordedAnswer

        settings, schema = record.settings, record.settings.output
        output: Any = schema and RecordedAnswer(schema)
        absent = AbsentTools(() if functions is None else set(settings.own_tools) - set(_OURS))
        return Agent(
            ScriptedModel([]),
            tools=[*(Recipe(tools=self.tools).toolset() if functions is None else functions), absent],
            instructions=settings.instructions,
            examples=settings.examples,
            strategy=self.strategy or (settings.strategy if settings.strategy_is_built_in else None),
            output=output,
            **options,
        )

    def open_world(self) -> "World | None":
        if not self.world:
            return None
        from thinkact.benchmarks import open_world

        return open_world(self.world)

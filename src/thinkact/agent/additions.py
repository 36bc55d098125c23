"""The tools and the answer type that one run was given, beyond those of its agent."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from thinkact.agent.config import AbsentTools, AgentConfig
from thinkact.core.errors import InputError
from thinkact.core.record import Record
from thinkact.core.settings import Settings
from thinkact.core.task import Tool, ToolSource
from thinkact.tools.answer_type import RecordedAnswer, TypedAnswer, answer_type
from thinkact.tools.toolbox import as_tool, by_name, gather_tools, joined

_REMEMBERED = 256  # runs


@dataclass(frozen=True)
class Additions:
    sources: tuple[Tool | ToolSource, ...] = ()
    output: TypedAnswer | None = None
    sets_output: bool = False  # also for `output=str`, which has no type

    @classmethod
    def of(cls, tools: Iterable[Any] | None, output: Any = None) -> "Additions":
        if not isinstance(tools, Iterable | None) or isinstance(tools, str):
            raise InputError(f"tools is a list, such as [calculate]; not {tools!r:.100}.")
        return cls(tuple(map(as_tool, tools or ())), answer_type(output), output is not None)

    def applied(self, config: AgentConfig) -> AgentConfig:
        if self.sources:
            sources = joined(config.sources, self.sources)
            own = tuple(by_name([tool for tool in sources if isinstance(tool, Tool)]))
            config = replace(config, sources=sources, chosen=replace(config.chosen, own_tools=own))
        if self.sets_output:
            schema = self.output.schema if self.output else None
            config = replace(config, output=self.output, chosen=replace(config.chosen, output=schema))
        return config

    async def noted(self, settings: Settings) -> Settings:
        """Mark a new run, so that it cannot go on without these by oversight."""
        added = tuple(await gather_tools(self.sources)) if self.sources else ()
        return replace(settings, added_tools=added, own_output=self.sets_output)


class RecentAdditions:
    """Lets a run go on in the process that began it, with no need to pass its additions again."""

    def __init__(self) -> None:
        self._by_run: OrderedDict[str, Additions] = OrderedDict()

    def keep(self, run_id: str, additions: Additions) -> None:
        if additions.sources or additions.sets_output:
            self._by_run[run_id] = additions
            if len(self._by_run) > _REMEMBERED:
                self._by_run.popitem(last=False)

    def output_of(self, record: Record, usual: TypedAnswer | None) -> TypedAnswer | None:
        if not record.settings.own_output:
            return usual
        if kept := self._by_run.get(record.id):
            return kept.output
        return RecordedAnswer(schema) if (schema := record.settings.output) else None

    def of(self, record: Record, tools: Iterable[Any] | None, *, replaying: bool = False) -> Additions:
        """Return what a stored run goes on with. `tools` take the place of those that it was given."""
        kept, added = self._by_run.get(record.id, Additions()), record.settings.added_tools
        sources = kept.sources if tools is None else Additions.of(tools).sources
        if added and not sources and tools is None:
            if not replaying:
                raise InputError(
                    f"Run {record.id} was given tools of its own ({', '.join(added)}). "
                    "Pass them again as tools=."
                )
            sources = (AbsentTools(),)
        return Additions(sources, self.output_of(record, None), record.settings.own_output)

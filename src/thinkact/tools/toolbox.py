"""Gather an agent's tools under distinct names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from thinkact.core.errors import InputError
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.settings import Settings
from thinkact.core.task import Output, Tool, ToolSource
from thinkact.tools.function import FunctionTool, LangChainTool, RecordedTool
from thinkact.tools.langchain import is_langchain_tool


def as_tool(item: Any) -> Tool | ToolSource:
    if is_langchain_tool(item):  # its own `as_tool` means something else
        return LangChainTool(item)
    if hasattr(item, "as_tool"):
        item = item.as_tool()
    if isinstance(item, Tool) or (not callable(item) and isinstance(item, ToolSource)):
        return item
    if callable(item):
        return FunctionTool(item)
    raise InputError(f"A tool is a function, an agent or a set of tools, not {item!r}.")


def joined(own: Sequence[Tool | ToolSource], added: Sequence[Tool | ToolSource]) -> list[Tool | ToolSource]:
    """Add sources to an agent's own. Two that can act as one, as two libraries can, become one."""
    sources = list(own)
    for source in (one for one in added if one not in own):
        for place, earlier in enumerate(sources):
            if hasattr(earlier, "joined") and (both := earlier.joined(source)):
                sources[place] = both
                break
        else:
            sources.append(source)
    return sources


async def gather_tools(
    items: Sequence[Tool | ToolSource], recorded: Sequence[ToolSpec] | None = None
) -> dict[str, Tool]:
    """Collect the tools by name.

    A replay opens no source: the `recorded` descriptions stand for its tools.
    """
    own = {item.spec.name for item in items if isinstance(item, Tool)}
    stand_ins: list[Tool] = [RecordedTool(spec) for spec in recorded or () if spec.name not in own]
    tools: list[Tool] = []
    for item in items:
        if isinstance(item, Tool):
            tools.append(item)
        elif recorded is None:
            # A `Library` and `Tables` share one sql tool, so each must know of the other.
            among = getattr(item, "tools_among", None)
            tools += await (among(items) if among else item.tools())
        else:
            tools, stand_ins = tools + stand_ins, []
    if recorded and len(own) < len(items):
        places = {spec.name: place for place, spec in enumerate(recorded)}
        tools.sort(key=lambda tool: places.get(tool.spec.name, len(places)))
    return by_name(tools)


def by_name(tools: list[Tool]) -> dict[str, Tool]:
    uses = Counter(tool.spec.name for tool in tools)
    named: dict[str, Tool] = {}
    for tool in tools:
        if uses[tool.spec.name] > 1 and tool.origin:
            wanted = f"{tool.origin}_{tool.spec.name}"[-60:]
            tool = _Renamed(tool, f"{wanted}_{len(named)}" if wanted in named or wanted in uses else wanted)
        if tool.spec.name in named:
            raise InputError(f'Two tools are named "{tool.spec.name}". Rename one.')
        named[tool.spec.name] = tool
    return named


class _Renamed(Tool):
    def __init__(self, inner: Tool, name: str) -> None:
        self._inner = inner
        vars(self).update({option: getattr(inner, option) for option in Tool.__annotations__})
        self.spec = replace(inner.spec, name=name)

    def for_run(self, question: str, settings: Settings) -> Tool | None:
        inner = self._inner.for_run(question, settings)
        return inner and _Renamed(inner, self.spec.name)

    def bind(self, args: Json) -> Json:
        return self._inner.bind(args)

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        return await self._inner.call(args, run, memory)

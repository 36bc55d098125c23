"""The tools of MCP servers. The SDK is loaded only when a server is started."""

import base64
import contextlib
import json
import logging
import os
import re
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from thinkact.core.bugs import reported
from thinkact.core.errors import MissingExtra, Mistake
from thinkact.core.model import Json, ToolSpec
from thinkact.core.pictures import is_picture
from thinkact.core.run import Run, together
from thinkact.core.task import Output, Tool
from thinkact.core.threads import in_thread
from thinkact.tools.mcp_servers import read_servers
from thinkact.tools.shown_files import holds_pictures, with_pictures

if TYPE_CHECKING:
    from thinkact.tools.mcp_connection import Connection

_log = logging.getLogger("thinkact")


class MCP:
    """The tools of one or more MCP servers, which start on first use and stop at `aclose()` or at exit.

    Args:
        server: A command line, a URL, or an `mcpServers` JSON file or mapping.
        trust: True, or the names of servers, whose tools run without approval.
        ask_all: Other servers' tools wait for approval even if the server calls them read-only.
        timeout: Seconds that a server may take to start, and a call to end.
    """

    def __init__(
        self,
        server: str | os.PathLike[str] | Sequence[str] | Mapping[str, Any],
        *,
        trust: bool | str | Collection[str] = False,
        ask_all: bool = False,
        timeout: float = 60.0,
    ) -> None:
        self._servers = read_servers(server)
        self.names = tuple(found.name for found in self._servers)
        named = [trust] if isinstance(trust, str) else () if isinstance(trust, bool) else trust
        self._trusted = (
            self.names if trust is True or (isinstance(server, str) and server in named) else named
        )
        self._ask_all, self._timeout = ask_all, timeout
        self._connections: list[Connection] = []
        self._tools: list[Tool] | None = None

    async def tools(self) -> Sequence[Tool]:
        if self._tools is not None:
            return self._tools
        if find_spec("mcp") is None:
            raise MissingExtra("An MCP server", "mcp")
        from thinkact.tools.mcp_connection import Connection

        self._connections = self._connections or [Connection(found, self._timeout) for found in self._servers]
        lists = await together(connection.list_tools() for connection in self._connections)
        tools: list[Tool] = []
        for connection, listed in zip(self._connections, lists, strict=True):
            tools += self._tools_of(connection, listed)
        self._tools = tools
        return tools

    def _tools_of(self, connection: "Connection", listed: list[Any]) -> list["_ServerTool"]:
        trusted, taken = connection.server.name in self._trusted, set[str]()
        tools = [_ServerTool(connection, offered, _free_name(offered.name, taken)) for offered in listed]
        for tool in tools:
            # That a tool is read-only is only its server's claim.
            tool.repeatable &= trusted or not self._ask_all
            tool.approval = not (trusted or tool.repeatable)
        if not trusted and (unasked := [tool.spec.name for tool in tools if not tool.approval]):
            _log.warning(
                'The MCP server "%s" calls these tools read-only, so they run without approval: %s. '
                "To be asked for them too, use --mcp-ask-all or MCP(..., ask_all=True).",
                tools[0].origin,
                ", ".join(unasked),
            )
        return tools

    async def aclose(self) -> None:
        self._tools = None
        await together(connection.close() for connection in self._connections)


class _ServerTool(Tool):
    def __init__(self, connection: "Connection", offered: Any, name: str) -> None:
        from thinkact.tools.input_schema import InputSchema

        self._connection, self._own_name = connection, offered.name
        self._schema = InputSchema(offered.input_schema)
        self.spec = ToolSpec(name, (offered.description or offered.title or "").strip(), self._schema.shown)
        self.repeatable = bool(offered.annotations and offered.annotations.read_only_hint)
        self.origin = _free_name(connection.name, set())
        self.timeout = connection.timeout

    def bind(self, args: Json) -> Json:
        return self._schema.coerce(args)

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        result = await self._connection.call_tool(self._own_name, args, self.repeatable)
        try:
            return await self._output(result)
        except Mistake:
            raise
        except Exception as error:  # the server has done its part
            raise reported(error) from error

    async def _output(self, result: Any) -> Output:
        parts = [(not result.is_error and _picture(part)) or _as_text(part) for part in result.content]
        if result.structured_content is not None and not any(part.type == "text" for part in result.content):
            parts.append(json.dumps(result.structured_content, ensure_ascii=False))
        if holds_pictures(parts):
            output: Output = await in_thread(with_pictures, parts, self._connection.without_secrets)
            return output
        text = self._connection.without_secrets("\n".join(map(str, parts)))
        if result.is_error:
            raise Mistake(text or "The tool failed and gave no reason.")
        return Output(text)


def _picture(part: Any) -> bytes | None:
    encoded = part.data if part.type == "image" else getattr(getattr(part, "resource", None), "blob", "")
    with contextlib.suppress(ValueError):
        return data if is_picture(data := base64.b64decode(encoded)) else None
    return None


def _as_text(part: Any) -> str:
    held = getattr(part, "resource", part)
    if isinstance(text := getattr(held, "text", None), str):
        return text
    if part.type == "resource_link":
        return f"{part.name}: {part.uri}"
    return f"[{getattr(held, 'mime_type', None) or part.type} data, not shown]"


def _free_name(wanted: str, taken: set[str]) -> str:
    """A name that every provider accepts; MCP also allows dots, and twice the length."""
    base = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    name = base = (base if re.match(r"[A-Za-z_]", base) else f"mcp_{base}")[:64]
    number = 1
    while name in taken:
        number += 1
        name = f"{base[:58]}_{number}"
    taken.add(name)
    return name

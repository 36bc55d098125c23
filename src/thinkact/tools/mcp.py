"""The tools of MCP servers. The SDK is loaded only when a server is started."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from thinkact.core.bugs import reported
from thinkact.core.errors import MissingExtra, Mistake
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run, together
from thinkact.core.task import Output, Tool
from thinkact.core.threads import in_thread
from thinkact.tools.mcp_result import read_result
from thinkact.tools.mcp_servers import ServerSpec, read_servers, with_trusted_tools

if TYPE_CHECKING:
    from thinkact.tools.mcp_connection import Connection

_log = logging.getLogger("thinkact")


class MCP:
    """The tools of one or more MCP servers, which start on first use and stop at `aclose()` or at exit.

    Every call waits for approval, unless one of these arguments or the servers file trusts its tool.

    Args:
        server: A command line, a URL, or an `mcpServers` JSON file or mapping.
        trust: True, or the names of servers, all of whose tools run without approval.
        trust_hints: True, or the names of servers, that are believed when they call a tool read-only.
            Such a tool runs without approval, and runs again if its result is lost.
        trust_tools: The names of tools that run without approval. With several servers, write `SERVER/TOOL`.
        ask_all: Only `trust` counts. Hints and named tools are not trusted, even if the file says so.
        timeout: Seconds that a server may take to start, and a call to end.
    """

    def __init__(
        self,
        server: ServerSpec,
        *,
        trust: bool | str | Collection[str] = False,
        trust_hints: bool | str | Collection[str] = False,
        trust_tools: str | Collection[str] = (),
        ask_all: bool = False,
        timeout: float = 60.0,
    ) -> None:
        servers = read_servers(server)
        self.names = tuple(found.name for found in servers)

        def chosen(given: bool | str | Collection[str]) -> Collection[str]:
            named = [given] if isinstance(given, str) else () if isinstance(given, bool) else given
            return self.names if given is True or (isinstance(server, str) and server in named) else named

        self._trusted, believed = chosen(trust), chosen(trust_hints)
        self._servers = [
            replace(found, trust_hints=False, trust_tools=frozenset())
            if ask_all
            else replace(found, trust_hints=found.trust_hints or found.name in believed)
            for found in with_trusted_tools(servers, trust_tools)
        ]
        self._timeout = timeout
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
        server, taken = connection.server, set[str]()
        trusted = server.name in self._trusted
        tools = [_ServerTool(connection, offered, _free_name(offered.name, taken)) for offered in listed]
        for tool, offered in zip(tools, listed, strict=True):
            # That a tool is read-only is only its server's claim.
            read_only = bool(offered.annotations and offered.annotations.read_only_hint)
            tool.repeatable = read_only and (trusted or server.trust_hints)
            tool.approval = not (trusted or tool.repeatable or offered.name in server.trust_tools)
        # Not an error, since a server that drops a tool must not stop the programs that use its others.
        if unknown := server.trust_tools - {offered.name for offered in listed}:
            _log.warning(
                'The MCP server "%s" has no tool %s to trust. Its tools are: %s.',
                server.name,
                ", ".join(sorted(unknown)),
                ", ".join(repr(offered.name) for offered in listed),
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
        self.origin = _free_name(connection.name, set())
        self.timeout = connection.timeout

    def bind(self, args: Json) -> Json:
        return self._schema.coerce(args)

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        result = await self._connection.call_tool(self._own_name, args, self.repeatable)
        try:
            output: Output = await in_thread(read_result, result, self._connection.without_secrets)
        except Mistake:
            raise
        except Exception as error:  # the server has done its part
            raise reported(error) from error
        return output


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

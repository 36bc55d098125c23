"""The connection to one MCP server, made again when it is lost.

It lives on an event loop of its own, because the SDK's client must open and close in one task, and
has to outlast the loop of any one run.
"""

import asyncio
import atexit
import contextlib
import logging
import os
import re
import tempfile
import threading
from collections.abc import AsyncIterator, Coroutine
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any, TextIO, TypeVar, cast

import anyio
import httpx2
import mcp_types
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from thinkact.core.bugs import raised_by_us, reported
from thinkact.core.errors import EffectUnknown, InputError, Mistake
from thinkact.core.model import Json
from thinkact.tools.mcp_servers import Server

T = TypeVar("T")

_STOP_SECONDS = 10
_LOST = (ConnectionClosedError, SessionNotFoundError, anyio.ClosedResourceError, anyio.BrokenResourceError)
_MOST_EVENT_BYTES = 150 * 2**20  # room for one call's files in base64, twice over
# These turn a call away before it runs. Not so a parse error or an invalid request, which the SDK also makes
# of a reply that it cannot read.
_REFUSING_CODES = (
    mcp_types.METHOD_NOT_FOUND,
    mcp_types.INVALID_PARAMS,
    mcp_types.HEADER_MISMATCH,
    mcp_types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    mcp_types.UNSUPPORTED_PROTOCOL_VERSION,
    mcp_types.URL_ELICITATION_REQUIRED,
)
_REFUSING_STATUSES = (400, 401, 402, 403, 404, 405, 406, 407, 410, 411, 413, 414, 415, 422, 429, 431)
# The HTTP statuses of the call under way, which the SDK's errors leave out.
_statuses = ContextVar[list[int] | None]("mcp_statuses", default=None)
_open: set["Connection"] = set()
_inherited: list["_Session | None"] = []  # held, since collecting one would close the parent's pipes
_starting_loop = threading.Lock()

# With no handler, the SDK's tracebacks for faults that we report ourselves would go to the terminal.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@dataclass
class _Session:
    ready: "asyncio.Future[Client]"
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    task: "asyncio.Task[None] | None" = None


class Connection:
    def __init__(self, server: Server, timeout: float) -> None:
        self.server, self.timeout, self.name = server, timeout, server.name
        self._session: _Session | None = None
        self._secrets: list[str] = []

    async def list_tools(self) -> list[Any]:
        return await _on_own_loop(self._list_tools())

    async def call_tool(self, name: str, args: Json, repeatable: bool) -> Any:
        return await _on_own_loop(self._call_tool(name, args, repeatable))

    async def close(self) -> None:
        await _on_own_loop(self._stop(self._session))

    def without_secrets(self, text: str, shortest: int = 4) -> str:
        """Mask the secrets in a text. Very short ones stay, or a result would be unreadable."""
        for secret in self._secrets:
            if len(secret) > 8:
                text = text.replace(secret, "[key]")
            elif len(secret) >= shortest:  # it may well be part of another word
                text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "[key]", text)
        return text

    async def _list_tools(self) -> list[Any]:
        session = self._start()
        client = await asyncio.shield(session.ready)
        tools: dict[str, Any] = {}
        cursor, seen = None, set[str | None]()
        try:
            async with asyncio.timeout(self.timeout):
                while cursor not in seen and client.server_capabilities.tools is not None:
                    seen.add(cursor)
                    page = await client.list_tools(cursor=cursor)
                    tools |= {tool.name: tool for tool in page.tools}
                    cursor = page.next_cursor or None
        except Exception as error:
            await self._stop(session)
            if raised_by_us(error):
                raise
            raise InputError(
                f'Cannot list the tools of the MCP server "{self.name}": {self._why(error)}.'
            ) from None
        return list(tools.values())

    async def _call_tool(self, name: str, args: Json, repeatable: bool, again: bool = True) -> Any:
        session = self._start()
        client = await asyncio.shield(session.ready)
        _statuses.set(statuses := list[int]())
        try:
            return await client.call_tool(name, args)
        except Exception as error:
            if raised_by_us(error):
                raise reported(error) from error
            lost, not_run = isinstance(error, _LOST), _proves_not_run(error, statuses)
            failed = [f"HTTP {status}" for status in statuses[-1:] if status >= 400]
            why = ", ".join(failed if lost and failed else [*failed, self._why(error)])
        _statuses.set(None)
        if lost:
            await self._stop(session)
            if again and (repeatable or not_run):
                return await self._call_tool(name, args, repeatable, again=False)
        if not_run:
            raise Mistake(f'The MCP server "{self.name}" refused the call: {why}.')
        fault = "stopped answering" if lost and not failed else f"gave no result ({why})"
        effect = "" if repeatable else " The call may or may not have taken effect."
        retry = " The next call connects again." if lost else ""
        kind = ConnectionError if repeatable else EffectUnknown
        raise kind(f'The MCP server "{self.name}" {fault}.{effect}{retry}')

    def _start(self) -> _Session:
        if self._session is None:
            server = self.server.with_variables()
            self._secrets = server.secrets()
            self._session = session = _Session(asyncio.get_running_loop().create_future())
            session.task = asyncio.create_task(self._hold(server, session))
            _open.add(self)
        return self._session

    async def _stop(self, session: _Session | None) -> None:
        if session and session.task:
            if self._session is session:
                self._session = None
            session.scope.cancel()
            await asyncio.shield(session.task)

    async def _hold(self, server: Server, session: _Session) -> None:
        why = f"it did not answer within {self.timeout:g} s"
        session.scope.deadline = anyio.current_time() + self.timeout
        # A server's chatter stays off the terminal, and explains a failure to start.
        with tempfile.TemporaryFile() as log:
            try:
                with session.scope:
                    async with Client(
                        _transport(server, log, session), validate_tool_results=False
                    ) as client:
                        session.scope.deadline = float("inf")
                        if not server.named_by_user and client.server_info:
                            self.name = client.server_info.name or self.name
                        session.ready.set_result(client)
                        await anyio.sleep_forever()
            except Exception as error:
                why = self._why(error)
                if raised_by_us(error):
                    bug = reported(error)
                    if not session.ready.done():
                        session.ready.set_exception(bug)
            if self._session in (session, None):
                self._session = None
                _open.discard(self)
            if not session.ready.done():
                said = self._last_log_line(log)
                verb, check = ("reach", "URL and headers") if server.url else ("start", "command")
                message = f'Cannot {verb} the MCP server "{self.name}": {why}.{said} Check its {check}.'
                session.ready.set_exception(InputError(message))
                session.ready.exception()  # marks it as seen, should the caller have given up

    def _why(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, _LOST):
            return "nothing answers there" if self.server.url else "it exited"
        if isinstance(error, OSError) and error.filename:
            return self._quoted(f"{error.strerror}: {error.filename}")
        return self._quoted(str(error)) or type(error).__name__

    def _last_log_line(self, log: IO[bytes]) -> str:
        log.seek(max(log.seek(0, 2) - 4000, 0))
        lines = log.read().decode(errors="replace").strip().splitlines()
        return f" It said: {self._quoted(lines[-1])}." if lines else ""

    def _quoted(self, text: str) -> str:
        words = " ".join(self.without_secrets(text, shortest=1).split())
        return "".join(filter(str.isprintable, words))[:400].rstrip(".")


def _proves_not_run(error: Exception, statuses: list[int]) -> bool:
    """Any other failure may have come after the tool had done its work."""
    if isinstance(error, MCPError) and error.code in _REFUSING_CODES:
        return all(status < 500 for status in statuses)
    if statuses:
        return all(status in _REFUSING_STATUSES for status in statuses)
    return isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)


@contextlib.asynccontextmanager
async def _transport(server: Server, log: IO[bytes], session: _Session) -> AsyncIterator[Any]:
    async def note_status(response: httpx2.Response) -> None:
        if response.is_error:
            log.write(f"HTTP {response.status_code} {response.reason_phrase}\n".encode())
        # The SDK follows these two by sending the same request again.
        if (statuses := _statuses.get()) is not None and response.status_code not in (307, 308):
            statuses.append(response.status_code)
            if server.sse and response.is_error:  # the SDK would send no more, and leave the call waiting
                session.scope.cancel()

    def http_client(headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=server.headers,
            timeout=timeout or httpx2.Timeout(30, read=None),
            event_hooks={"response": [note_status]},
        )

    async with contextlib.AsyncExitStack() as stack:
        if server.command:
            command, *args = server.command
            process = StdioServerParameters(command=command, args=args, env=dict(server.env), cwd=server.cwd)
            streams = stdio_client(process, errlog=cast(TextIO, log))
        elif server.sse:
            streams = sse_client(
                server.url, httpx_client_factory=http_client, max_sse_event_size=_MOST_EVENT_BYTES
            )
        else:
            streams = streamable_http_client(
                server.url,
                http_client=await stack.enter_async_context(http_client()),
                max_sse_event_size=_MOST_EVENT_BYTES,
                keep_open_on_network_error=True,
            )
        yield await stack.enter_async_context(streams)


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a forked child has no thread for its parent's."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="thinkact-mcp", daemon=True).start()
    return loop


async def _on_own_loop(work: Coroutine[Any, Any, T]) -> T:
    with _starting_loop:
        loop = _loop(os.getpid())
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


def _leave_parent() -> None:
    """A forked child starts servers of its own, and neither uses nor stops its parent's."""
    for connection in _open:
        _inherited.append(connection._session)
        connection._session = None
    _open.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)


@atexit.register
def _stop_all() -> None:
    stops = [
        asyncio.run_coroutine_threadsafe(each._stop(each._session), _loop(os.getpid()))
        for each in list(_open)
    ]
    for stop in stops:
        with contextlib.suppress(TimeoutError):
            stop.result(_STOP_SECONDS)

"""The agent as an MCP server. It has no tool to decide a waiting call, since its client is a model too."""

import asyncio
import contextlib
import json
import logging
import os
import re
import secrets
import signal
import sys
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, Literal

import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import BaseModel, Field, StrictInt, StrictStr, ValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from thinkact import __version__
from thinkact.agent.stored_runs import check_names
from thinkact.core.errors import InputError, ThinkactError
from thinkact.core.model import Json
from thinkact.core.threads import in_thread
from thinkact.language.sentences import excerpt
from thinkact.language.words import keywords
from thinkact.results.result import Result
from thinkact.web.api.auth import MAX_REQUEST_BYTES, replayed
from thinkact.web.api.chat_request import Chat, ChatTurn
from thinkact.web.api.config import ServerConfig
from thinkact.web.api.json_bodies import digest, json_bytes, validated
from thinkact.web.api.replies import error_message, reasoning_of, reply_fields, reply_text
from thinkact.web.api.retries import Retries, Submission
from thinkact.web.api.run_queue import RunInterrupted, RunJob
from thinkact.web.api.user_questions import UserQuestions

_SHOWN = 2000  # characters of each hit
_ISSUED_SESSION = re.compile("mcp-[0-9a-f]{32}")


class _AskArguments(BaseModel):
    question: str
    session: str | None = Field(
        None, description="To follow up an answer or reply to a question, the session that came with it."
    )


class _SearchArguments(BaseModel):
    query: str = Field(max_length=10_000, description="A question, keywords or a title.")
    limit: int = Field(5, ge=1, le=50)


class McpTools:
    def __init__(self, config: ServerConfig) -> None:
        self._config, self._retries, self._questions = config, Retries(config), UserQuestions(config)
        self._stdio_client = secrets.token_hex(16)
        self._requests: dict[tuple[str, object], list[asyncio.Timeout]] = {}  # by client and request id
        self._searches = asyncio.Semaphore(4)
        self.server: Server[Any] = Server(
            "thinkact", version=__version__, on_list_tools=self._list, on_call_tool=self._call
        )

    def cancel(self, client: str, request_id: str | int) -> None:
        """Stop a request's run. Clients that send no session id may share a request id, and then none is."""
        if len(alike := self._requests.get((client, request_id), [])) == 1 and not alike[0].expired():
            alike[0].reschedule(0)

    @contextlib.asynccontextmanager
    async def _cancellable(self, client: str, context: Any) -> AsyncIterator[None]:
        # Since 2026 a client cancels over HTTP by closing its request, and no notification may.
        key = client, context.request_id if context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS else None
        (alike := self._requests.setdefault(key, [])).append(scope := asyncio.timeout(None))
        try:
            async with scope:
                yield
        except TimeoutError:
            if not scope.expired():
                raise
            raise RunInterrupted("The request was cancelled.") from None
        finally:
            alike.remove(scope)
            if not alike:
                del self._requests[key]

    async def _list(self, context: Any, params: Any) -> types.ListToolsResult:
        asks = "Ask an agent that has its own tools and documents. Its answer comes with its sources."
        tools = [types.Tool(name="ask", description=asks, input_schema=_schema(_AskArguments))]
        if self._config.library:
            tools.append(
                types.Tool(
                    name="search",
                    description="Find the passages of the agent's documents that best match a query.",
                    input_schema=_schema(_SearchArguments),
                    annotations=types.ToolAnnotations(read_only_hint=True),
                )
            )
        return types.ListToolsResult(tools=tools)

    async def _call(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in ("ask", "search"):
            raise MCPError(types.INVALID_PARAMS, f'There is no tool "{params.name[:100]}".')
        try:
            if params.name == "ask":
                return await self._ask(context, validated(_AskArguments, params.arguments or {}))
            return await self._search(validated(_SearchArguments, params.arguments or {}))
        except Exception as error:
            if not isinstance(error, ThinkactError):
                logging.getLogger("thinkact").exception("The MCP tool %s met an error.", params.name)
            return _result(error_message(error), None, failed=True)

    async def _ask(self, context: Any, asked: _AskArguments) -> types.CallToolResult:
        client = context.request.headers.get("mcp-session-id", "") if context.request else self._stdio_client
        session = await self._session(asked.session, client)
        start = partial(self._config.agent.arun, asked.question, session=session or _new_session())
        sent = Submission(digest(client, session, asked.question), session=session)

        async def work(job: RunJob) -> Result[Any]:
            replied = await self._questions.replied(
                job, Chat(None, "", [], ChatTurn(asked.question)), session
            )
            return replied or await self._retries.run_once(job, None, start)

        async with self._cancellable(client, context), self._retries.attached(sent, work) as (job, attempt):
            index = 0
            while event := await job.event(index):
                index += 1
                if text := reasoning_of(event):
                    await context.session.report_progress(index, message=_whole(text).strip())
            result = await job.result()
            attempt.answered = job.succeeded
        failed = result.answer is None and not result.pending
        fields = reply_fields(result) | {"session": result.session}
        reply = _result(reply_text(result), fields, failed=failed)
        reply.content.append(
            types.TextContent(type="text", text=f"Session, for a follow-up: {result.session}")
        )
        return reply

    async def _session(self, name: str | None, client: str) -> str | None:
        """MCP has no users, so a stored session's name must be one that nobody else can guess."""
        check_names(None, name)
        store = self._config.agent.store
        if name is None:
            return None
        if _ISSUED_SESSION.fullmatch(name):
            if await store.call(lambda: store.records(1, owner=None, session=name)):
                return name
        elif client:  # a name of its own lasts as long as its connection
            return f"mcp-{digest(client, name)[:32]}"
        raise InputError(
            "There is no such session. Leave out `session` to begin one, and the answer will name it."
        )

    async def _search(self, asked: _SearchArguments) -> types.CallToolResult:
        if not (library := self._config.library):
            raise InputError("This server has no documents. Start it with --docs or --wiki.")
        if not asked.query.strip():
            raise InputError("The query is empty.")
        async with self._searches:
            found = await in_thread(library.search, asked.query, asked.limit)
        words = keywords(asked.query)
        hits = [{"title": h.title, "source": h.source, "text": excerpt(h.text, words, _SHOWN)} for h in found]
        text = "\n\n".join(f"[{n}] {hit['source']}\n{hit['text']}" for n, hit in enumerate(hits, 1))
        return _result(text or "Nothing matches.", {"hits": hits})


def _new_session() -> str:
    return f"mcp-{secrets.token_hex(16)}"


def _schema(shape: type[BaseModel]) -> Json:
    return {name: part for name, part in shape.model_json_schema().items() if name != "title"}


def _whole(text: str) -> str:
    """Half of a surrogate pair cannot be sent."""
    return text.encode(errors="replace").decode()


def _result(text: str, fields: Json | None, *, failed: bool = False) -> types.CallToolResult:
    content: list[Any] = [types.TextContent(type="text", text=_whole(text))]
    return types.CallToolResult(
        content=content, structured_content=json.loads(json_bytes(fields)), is_error=failed
    )


async def serve_stdio(config: ServerConfig) -> None:
    """Serve until the input ends. The model and documents load on first use, so no client times out."""
    server, stopping = McpTools(config).server, list[asyncio.Task[None]]()

    async def stop() -> None:
        await config.close()
        os._exit(0)  # the SDK's thread that reads our input can be neither stopped nor left behind

    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(
            number, lambda *_: loop.call_soon_threadsafe(lambda: stopping.append(loop.create_task(stop())))
        )
    async with stdio_server() as (reading, writing):
        with contextlib.redirect_stdout(sys.stderr):
            try:
                await server.run(reading, writing, server.create_initialization_options())
            finally:
                await config.close()


class _Params(BaseModel):
    request_id: StrictInt | StrictStr | None = Field(None, alias="requestId")


class _Control(BaseModel):
    method: Literal["initialize", "notifications/cancelled"]
    params: _Params


class McpRoute:
    """Serves MCP over HTTP, keeping nothing between requests, so any of several servers may get the next.

    The SDK's stateless mode drops cancellations, so each client is given an id that routes its own.
    """

    def __init__(self, config: ServerConfig) -> None:
        self._tools = McpTools(config)
        self.transport = StreamableHTTPSessionManager(
            self._tools.server, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, control = Request(scope, receive), None
        headers, body = request.headers, await request.body()
        if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
            raise HTTPException(403, "A page of another site may not use this server.")  # MCP's own rule
        with contextlib.suppress(ValidationError):  # any other message, which the SDK checks
            control = _Control.model_validate_json(body)
        if control and control.method != "initialize" and control.params.request_id is not None:
            self._tools.cancel(headers.get("mcp-session-id", ""), control.params.request_id)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start" and control and control.method == "initialize":
                MutableHeaders(scope=message)["mcp-session-id"] = secrets.token_hex(16)
            await send(message)

        await self.transport.handle_request(scope, replayed(body, receive), send_with_id)

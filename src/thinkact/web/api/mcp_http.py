"""MCP over HTTP. It keeps nothing between requests, so any of several servers may get the next."""

import contextlib
import secrets
from typing import Literal

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, Field, StrictInt, StrictStr, ValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from thinkact.web.api.auth import MAX_REQUEST_BYTES, replayed
from thinkact.web.api.config import ServerConfig
from thinkact.web.api.mcp_server import McpTools


class _Params(BaseModel):
    request_id: StrictInt | StrictStr | None = Field(None, alias="requestId")


class _Control(BaseModel):
    method: Literal["initialize", "notifications/cancelled"]
    params: _Params


class McpRoute:
    """Serves MCP. The SDK's stateless mode drops cancellations, so each client gets an id for them."""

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

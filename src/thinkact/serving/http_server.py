"""The routes, behind the key."""

import contextlib
import socket
from importlib.util import find_spec
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from thinkact.core.errors import MissingExtra, ThinkactError
from thinkact.serving.auth import MAX_REQUEST_BYTES, AuthMiddleware
from thinkact.serving.completions import Completions
from thinkact.serving.config import ServerConfig
from thinkact.serving.json_bodies import error_response
from thinkact.serving.listener import Listener, listen
from thinkact.serving.run_routes import RunRoutes

_DEFAULT_PORT = 8423


class _McpRoute:
    """It keeps nothing between requests, so any of several servers may get the next."""

    def __init__(self, config: ServerConfig) -> None:
        self.transport: Any = None
        if find_spec("mcp"):
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

            from thinkact.serving.mcp_server import McpTools

            self.transport = StreamableHTTPSessionManager(
                McpTools(config).server, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if not self.transport:
            raise HTTPException(501, str(MissingExtra("MCP", "mcp")))
        if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
            raise HTTPException(403, "A page of another site may not use this server.")  # MCP's own rule
        await self.transport.handle_request(scope, receive, send)


class AgentServer(Listener):
    def __init__(self, config: ServerConfig, key: str, host: str, port: int | None) -> None:
        self._config, self._mcp = config, _McpRoute(config)
        self.has_mcp = self._mcp.transport is not None
        chat, runs = Completions(config), RunRoutes(config)
        routes = [
            Route("/v1/chat/completions", chat.create, methods=["POST"]),
            Route("/v1/models", chat.models),
            Route("/v1/models/{name}", chat.model),
            Route("/v1/waiting", runs.waiting),
            Route("/v1/runs/{id}", runs.run),
            Route("/v1/runs/{id}/decide", runs.decide, methods=["POST"]),
            Route("/v1/runs/{id}/resume", runs.resume, methods=["POST"]),
            Route("/mcp", self._mcp),
        ]
        handlers = dict.fromkeys((HTTPException, ThinkactError, Exception), error_response)
        listening = listen(host, port, _DEFAULT_PORT)
        self.host, port = listening.getsockname()[:2]
        self.address = f"http://[{self.host}]:{port}" if ":" in self.host else f"http://{self.host}:{port}"
        super().__init__(
            AuthMiddleware(Starlette(routes=routes, exception_handlers=handlers), key), listening
        )

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        async with self._mcp.transport.run() if self.has_mcp else contextlib.nullcontext():
            await super().serve(sockets)

    async def stop_runs(self) -> None:
        await self._config.close()

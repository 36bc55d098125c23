"""The routes, behind the keys."""

import contextlib
import socket
from importlib.util import find_spec

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from thinkact.core.errors import MissingExtra, ThinkactError
from thinkact.web.api.auth import AuthMiddleware, Keys
from thinkact.web.api.completions import Completions
from thinkact.web.api.config import ServerConfig
from thinkact.web.api.json_bodies import error_response
from thinkact.web.api.run_routes import RunRoutes
from thinkact.web.listener import Listener, listen

_DEFAULT_PORT = 8423


async def _without_mcp(request: Request) -> Response:
    raise HTTPException(501, str(MissingExtra("MCP", "mcp")))


class AgentServer(Listener):
    def __init__(self, config: ServerConfig, keys: Keys, host: str, port: int | None) -> None:
        self._config, self.has_mcp = config, find_spec("mcp") is not None
        if self.has_mcp:
            from thinkact.web.api.mcp_server import McpRoute

            self._mcp = McpRoute(config)
        chat, runs = Completions(config), RunRoutes(config)
        routes = [
            Route("/v1/chat/completions", chat, methods=["POST"]),
            Route("/v1/models", chat.models),
            Route("/v1/models/{name}", chat.model),
            Route("/v1/waiting", runs.waiting),
            Route("/v1/runs/{id}", runs.run),
            Route("/v1/runs/{id}/decide", runs.decide, methods=["POST"]),
            Route("/v1/runs/{id}/resume", runs.resume, methods=["POST"]),
            Route("/mcp", self._mcp if self.has_mcp else _without_mcp, methods=["GET", "POST", "DELETE"]),
        ]
        handlers = dict.fromkeys((HTTPException, ThinkactError, Exception), error_response)
        listening = listen(host, port, _DEFAULT_PORT)
        self.host, port = listening.getsockname()[:2]
        self.address = f"http://[{self.host}]:{port}" if ":" in self.host else f"http://{self.host}:{port}"
        super().__init__(
            AuthMiddleware(Starlette(routes=routes, exception_handlers=handlers), keys), listening
        )

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        async with self._mcp.transport.run() if self.has_mcp else contextlib.nullcontext():
            await super().serve(sockets)

    async def stop_runs(self) -> None:
        await self._config.close()

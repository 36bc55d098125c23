"""A web server that listens as soon as it is made, so that its address can be told before it runs."""

import contextlib
import errno
import os
import socket
from abc import ABC, abstractmethod

import uvicorn
from starlette.types import ASGIApp

from thinkact.core.errors import InputError


class Listener(uvicorn.Server, ABC):
    def __init__(self, app: ASGIApp, listening: socket.socket) -> None:
        self._socket = listening
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_level="error",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=3,
            )
        )

    @abstractmethod
    async def stop_runs(self) -> None:
        """Stop every run, leaving it so that it can be resumed."""

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        await super().serve(sockets or [self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self.stop_runs()
        await super().shutdown(sockets)


def listen(host: str, port: int | None, default_port: int) -> socket.socket:
    """Open a listening socket. With no port, it takes the default one, or else any that is free."""
    if port is None:
        with contextlib.suppress(InputError):
            return listen(host, default_port, default_port)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port or 0), family=family)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        if number > 0 and number != errno.EADDRNOTAVAIL:
            cause = os.strerror(number)
            raise InputError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error
        raise InputError(f'"{host}" is not an address of this machine. Change --host.') from error

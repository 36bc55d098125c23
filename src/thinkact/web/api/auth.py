"""Every request needs a key, and is held to the limits, before any route sees it."""

import asyncio
import secrets
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thinkact.web.api.json_bodies import error_response

MAX_REQUEST_BYTES = 20 * 2**20
_MAX_BUFFERED_BYTES = 25 * MAX_REQUEST_BYTES  # of all open requests together
_SECONDS_TO_SEND = 120
_CHAT_PATHS = ("/v1/chat/", "/v1/models/", "/mcp/")  # any other route needs the admin key


@dataclass(frozen=True)
class Keys:
    chat: str
    admin: str


class AuthMiddleware:
    """Checks the key and the size limits. Unlike a cookie, a key cannot be borrowed by another site."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys
        self._buffered = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, chunks = Request(scope, receive), list[bytes]()
        try:
            self._check_key(request)
            await self._read(request, chunks)
        except HTTPException as refusal:
            await error_response(request, refusal)(scope, receive, send)
        except ClientDisconnect:
            pass
        else:
            await self._app(scope, replayed(b"".join(chunks), receive), send)
        finally:
            self._buffered -= sum(map(len, chunks))

    def _check_key(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_chat, is_admin = (
            secrets.compare_digest(given.strip().encode(), key.encode())
            for key in (self._keys.chat, self._keys.admin)
        )
        if scheme.lower() != "bearer" or not (is_chat or is_admin):
            raise HTTPException(401, "The key is missing or wrong. Send it as: Authorization: Bearer KEY")
        if not (is_admin or f"{request.scope['path']}/".startswith(_CHAT_PATHS)):
            raise HTTPException(
                403,
                "The chat key reaches only /v1/chat/completions, /v1/models and /mcp. "
                "To list, decide or resume runs, send the key in THINKACT_SERVE_ADMIN_KEY.",
            )

    async def _read(self, request: Request, chunks: list[bytes]) -> None:
        too_large = HTTPException(413, f"The request is over the limit of {MAX_REQUEST_BYTES // 2**20} MB.")
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            raise too_large
        size = 0
        try:
            async with asyncio.timeout(_SECONDS_TO_SEND):
                async for chunk in request.stream():
                    chunks.append(chunk)
                    self._buffered, size = self._buffered + len(chunk), size + len(chunk)
                    if size > MAX_REQUEST_BYTES:
                        raise too_large
                    if chunk and self._buffered > _MAX_BUFFERED_BYTES:
                        raise HTTPException(429, "The server holds too many large requests. Try again.")
        except TimeoutError:
            raise HTTPException(408, f"The request took longer to send than {_SECONDS_TO_SEND} s.") from None


def replayed(body: bytes, receive: Receive) -> Receive:
    """Let the next app receive a body that has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again

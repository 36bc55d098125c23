"""Requests sent through the user's own `openai` or `anthropic` client, for its logins and routing."""

import asyncio
import contextlib
import importlib
import inspect
import json
import threading
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from thinkact.core.bugs import raised_by_us
from thinkact.core.errors import InputError, ModelError
from thinkact.models.hosted.faults import Dropped, Rejected, Unreachable
from thinkact.models.hosted.service import redact, secrets_in, shown_address

_SECRET_FIELDS = ("api_key", "auth_token", "access_token", "aws_secret_key", "aws_session_token")
_END = object()


class SdkClient:
    def __init__(self, client: Any, package: str) -> None:
        if not package:
            raise InputError("This model takes no client. Give it base_url, api_key or headers instead.")
        if not any(kind.__module__ == f"{package}._base_client" for kind in type(client).__mro__):
            raise InputError(f"client= takes a client of the {package} package, not {type(client).__name__}.")
        self._client, self._sdk = client, importlib.import_module(package)
        self.address = shown_address(str(client.base_url))

    @property
    def secrets(self) -> list[str]:
        # Read late, since a client may renew its token.
        fields = (getattr(self._client, name, None) for name in _SECRET_FIELDS)
        return [
            *(value for value in fields if isinstance(value, str)),
            *secrets_in(str(self._client.base_url)),
        ]

    async def post(
        self, path: str, body: bytes, headers: Mapping[str, str], stream: bool
    ) -> AsyncGenerator[Any, None]:
        """Yield the events of a stream, or a whole reply as one event."""
        # Azure and Bedrock clients move the model's name from the body to the URL, so they need an object.
        arguments = {
            "path": path,
            "body": json.loads(body),
            "cast_to": object,
            "stream": stream,
            "options": {"headers": self._with_own_betas(headers), "max_retries": 0},
        }
        send = self._send if inspect.iscoroutinefunction(self._client.post) else self._send_in_thread
        try:
            async with contextlib.aclosing(send(arguments)) as events:
                async for event in events:
                    yield event
        except Exception as error:
            if raised_by_us(error):
                raise
            raise self._fault(error) from None

    def _with_own_betas(self, headers: Mapping[str, str]) -> dict[str, str]:
        own = self._client.default_headers.get("anthropic-beta")
        return {name: f"{own},{value}" if own else value for name, value in headers.items()}

    async def _send(self, arguments: dict[str, Any]) -> AsyncGenerator[Any, None]:
        reply = await self._client.post(**arguments, stream_cls=self._sdk.AsyncStream[object])
        if not arguments["stream"]:
            yield reply
            return
        async with reply:
            if _is_whole(reply):
                yield json.loads(await reply.response.aread())
            else:
                async for event in reply:
                    yield event

    async def _send_in_thread(self, arguments: dict[str, Any]) -> AsyncGenerator[Any, None]:
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        events: asyncio.Queue[Any] = asyncio.Queue()

        def hand_over(event: Any) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(events.put_nowait, event)

        def send() -> None:
            try:
                reply = self._client.post(**arguments, stream_cls=self._sdk.Stream[object])
                if not arguments["stream"]:
                    return hand_over(reply)
                with reply:
                    for event in [json.loads(reply.response.read())] if _is_whole(reply) else reply:
                        if abandoned.is_set():
                            break
                        hand_over(event)
            except Exception as error:
                hand_over(error)
            finally:
                hand_over(_END)

        # Not the loop's pool: that has few threads, and would hold up exit until the service answered.
        threading.Thread(target=send, daemon=True).start()
        try:
            while (event := await events.get()) is not _END:
                if isinstance(event, Exception):
                    raise event
                yield event
        finally:
            abandoned.set()

    def _fault(self, error: Exception) -> Exception:
        name = type(error).__name__
        if isinstance(error, self._sdk.APIStatusError):
            return Rejected(error.status_code, error.body, error.response.headers)
        if isinstance(error, self._sdk.APIConnectionError):
            refused = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
            return Unreachable("") if refused else Dropped(f"the connection broke ({name})")
        if isinstance(error, self._sdk.APIError):
            return Rejected(200, error.body)
        # The last is an async client's pooled connection from an earlier `asyncio.run`.
        broken = type(error).__module__.startswith(("httpx", "httpcore", "aiohttp", "json"))
        if broken or "event loop" in str(error).lower():
            return Dropped(f"the connection broke ({name})")
        return ModelError(redact(f"Your client raised {name}: {error}", self.secrets))


def _is_whole(stream: Any) -> bool:
    return bool(stream.response.headers.get("content-type", "").startswith("application/json"))

"""Plain bodies over aiohttp, which costs a fraction of an SDK's request path."""

import asyncio
import atexit
import contextlib
import json
from collections.abc import AsyncGenerator, AsyncIterable, Mapping
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from thinkact.core.errors import ModelError
from thinkact.models.hosted.faults import Dropped, Rejected, Unreachable
from thinkact.models.hosted.reader import MAX_BYTES, too_large
from thinkact.models.hosted.service import is_loopback, secrets_in, shown_address

_CONNECT_SECONDS = 10
_MAX_ERROR_BYTES = 200_000
_sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, AsyncGenerator[None, None]]] = {}


class HttpTransport:
    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        self.address = shown_address(url)
        parts = urlsplit(url)
        self._base = parts._replace(path=parts.path.rstrip("/"), query="", fragment="").geturl()
        self._query = f"?{parts.query}" if parts.query else ""
        self._secure = parts.scheme == "https"
        self._proxy = _proxy_for(url)
        self.secrets = [*headers.values(), *secrets_in(url), *secrets_in(self._proxy or "")]
        self._headers = {
            "Content-Type": "application/json",
            "User-Agent": "thinkact",
            **headers,
        }
        if parts.username:  # the address carries its own login
            self._headers.pop("Authorization", None)
        self._timeout = aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=timeout)

    async def post(
        self, path: str, body: bytes, headers: Mapping[str, str], stream: bool
    ) -> AsyncGenerator[Any, None]:
        """Yield the events of a stream, or a whole reply as one event."""
        session = await _session()
        try:
            async with session.post(
                self._base + path + self._query,
                data=body,
                headers={**self._headers, **headers},
                proxy=self._proxy,
                ssl=_trusted_certificates() if self._secure else True,
                timeout=self._timeout,
                allow_redirects=False,  # the key would follow to an address that the user never named
            ) as response:
                if response.status >= 300:
                    complaint = await _start_of(response, _MAX_ERROR_BYTES)
                    raise Rejected(response.status, complaint, response.headers)
                if stream or response.content_type == "text/event-stream":
                    async for event in _events(response.content.iter_any()):
                        yield event
                else:
                    whole = await _start_of(response, MAX_BYTES + 1)
                    _check_size(len(whole))
                    yield _parse(whole)
        except aiohttp.ClientConnectorCertificateError:
            raise ModelError(
                f"The certificate of {self.address} is not trusted. "
                "Set SSL_CERT_FILE to a file that holds its authority."
            ) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL):
            raise Unreachable("the proxy does not answer" if self._proxy else "") from None
        except aiohttp.ClientHttpProxyError as error:
            raise Unreachable(f"the proxy answers {error.status}") from None
        except TimeoutError:
            raise Dropped(f"nothing came for {self._timeout.sock_read:g} s") from None
        except aiohttp.ClientError as error:
            raise Dropped(f"the connection broke ({type(error).__name__})") from None


async def _start_of(response: aiohttp.ClientResponse, most: int) -> bytes:
    data = bytearray()
    while len(data) < most and (chunk := await response.content.readany()):
        data += chunk
    return bytes(data[:most])


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise too_large(f"{MAX_BYTES / 1e6:g} MB")


def _parse(data: bytes | bytearray) -> Any:
    try:
        return json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        if data.lstrip()[:1] in (b"{", b""):
            raise Dropped("the reply was cut short") from None
        raise Unreachable("what answers there does not send JSON") from None


async def _events(chunks: AsyncIterable[bytes]) -> AsyncGenerator[Any, None]:
    """The JSON in server-sent events, in JSON lines, or in one document: servers mislabel all three."""
    pending, is_error = bytearray(), False
    async for line in _lines(chunks):
        if line.startswith((b":", b"event:", b"id:", b"retry:")):
            is_error |= line.split() in ([b"event:", b"error"], [b"event:error"])
            continue
        if line.startswith(b"error:"):  # GPUStack, and older llama.cpp
            raise Rejected(200, line.removeprefix(b"error:")[:_MAX_ERROR_BYTES])
        data = line.removeprefix(b"data:").strip()
        if is_error and data:
            raise Rejected(200, data[:_MAX_ERROR_BYTES])
        if data == b"[DONE]":
            yield {"done": True}
            continue
        if pending and line.startswith(b"data: {"):
            raise Dropped("an event of the stream was cut short")
        pending += data
        if data.endswith(b"}") and not line[:1].isspace():
            try:
                event = json.loads(pending.decode(errors="replace"))
            except (ValueError, RecursionError):
                continue
            pending.clear()
            yield event
    if pending:
        yield _parse(pending)


async def _lines(chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
    # aiohttp's own reader refuses a line as long as a large signed reasoning item.
    begun: list[bytes] = []
    size = 0
    async for chunk in chunks:
        _check_size(size := size + len(chunk))
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0], begun = b"".join([*begun, lines[0]]), []
        begun.append(rest)
        for line in lines:
            yield line
    yield b"".join(begun)


def _proxy_for(url: str) -> str | None:
    """Looked up once; aiohttp's `trust_env` would do so in a thread for every request."""
    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _trusted_certificates() -> SSLContext:
    """The same as the makers' SDKs trust: SSL_CERT_FILE, SSL_CERT_DIR, or else the system's store."""
    import httpx2

    return httpx2.create_ssl_context()


async def _session() -> aiohttp.ClientSession:
    """One pool of connections for each event loop, shared by every model."""
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        )
        closer = _close_with_loop(loop, session)
        _sessions[loop] = session, closer
        await anext(closer)
        for other, (_, left_open) in list(_sessions.items()):
            if other.is_closed():
                await left_open.aclose()
    return _sessions[loop][0]


async def _close_with_loop(
    loop: asyncio.AbstractEventLoop, session: aiohttp.ClientSession
) -> AsyncGenerator[None, None]:
    # asyncio has no hook for a loop's end, but `asyncio.run` closes the generators started in it.
    try:
        yield
    finally:
        _sessions.pop(loop, None)
        await session.close()


@atexit.register
def _close_at_exit() -> None:
    for loop, (session, _) in list(_sessions.items()):
        with contextlib.suppress(RuntimeError, TimeoutError):
            if loop.is_running():
                asyncio.run_coroutine_threadsafe(session.close(), loop).result(1)
            elif loop.is_closed():
                asyncio.run(session.close())
            else:
                loop.run_until_complete(session.close())

"""Requests to a MediaWiki API, made as Wikimedia asks: one at a time, identified, cached and patient."""

import hashlib
import json
import os
import re
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from thinkact.core.errors import InputError
from thinkact.core.files import home
from thinkact.core.http import blocking_client, retry_after
from thinkact.core.model import Json
from thinkact.core.shapes import fits
from thinkact.documents.pages import Unavailable, Warn

if TYPE_CHECKING:
    import httpx2

CONTACT = "THINKACT_CONTACT"
_CACHE_FORMAT = 1
_FRESH_SECONDS = 7 * 24 * 3600
_LONGEST_WAIT = 90.0  # seconds of waiting for one request
_ATTEMPTS = 5
_LAG_WAIT = 5.0
_BUSY = {"maxlag", "ratelimited", "cirrussearch-too-busy-error"}
_PAGE = {"title?": str, "extract?": str, "fullurl?": str, "pageprops?": dict}
_QUERY = {
    "pages?": {str: _PAGE},
    "search?": [{"title": str, "snippet?": str}],
    "searchinfo?": {"suggestion?": str},
}


def address(wiki: str) -> str:
    """Return the API's address, from a language code or an address."""
    name = wiki.strip()
    if re.fullmatch(r"simple|[a-z]{2,3}(?:-[a-z]+){0,2}", name.lower()):
        return f"https://{name.lower()}.wikipedia.org/w/api.php"
    if site := re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", name):
        return name if (site[1] or "").strip("/") else f"{name.rstrip('/')}/w/api.php"
    raise InputError(
        f'"{wiki}" is not a Wikipedia. Give a language code such as de, or the URL of an api.php.'
    )


class Api:
    def __init__(self, url: str, warn: Warn) -> None:
        self.url, self._warn = url, warn
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None
        self._not_before = 0.0  # on the monotonic clock; a wait that was asked for binds every run

    def query(self, **parameters: str) -> Json:
        digest = hashlib.sha256(json.dumps([self.url, parameters], sort_keys=True).encode()).hexdigest()
        path = home() / "wikipedia" / str(_CACHE_FORMAT) / f"{digest[:32]}.json"

        def cached(seconds: float) -> Json | None:
            with suppress(OSError, ValueError, TypeError):
                if time.time() - path.stat().st_mtime < seconds:
                    return dict(json.loads(path.read_bytes()))
            return None

        if (reply := cached(_FRESH_SECONDS)) is not None:
            return reply
        with self._lock:
            if (reply := cached(_FRESH_SECONDS)) is not None:  # another run has just asked the same
                return reply
            try:
                reply = self._fetch({"action": "query", "format": "json", "maxlag": "5", **parameters})
            except Unavailable as error:
                if (reply := cached(float("inf"))) is None:
                    raise
                self._warn(f"{error} Using a cached copy that is over a week old.")
                return reply
            with suppress(OSError):  # a cache that cannot be written only costs time
                path.parent.mkdir(parents=True, exist_ok=True)
                partial = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
                partial.write_text(json.dumps(reply), encoding="utf-8")
                partial.replace(path)
            return reply

    def close(self) -> None:
        if self._client and not self._lock.locked():
            self._client.close()
        self._client = None

    def _fetch(self, parameters: dict[str, str]) -> Json:
        import httpx2

        deadline = time.monotonic() + _LONGEST_WAIT
        trouble = "it asked for a pause"
        for attempt in range(_ATTEMPTS):
            if self._not_before > deadline:
                break
            if (wait := self._not_before - time.monotonic()) > 0:
                if wait > 10:
                    self._warn(f"{urlsplit(self.url).netloc} asks for a pause of {wait:.0f} s.")
                time.sleep(wait)
            try:
                response = self._connection().get(self.url, params=parameters)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                if attempt:
                    raise Unavailable(
                        f"Cannot reach {self.url} ({error}). Check the network and the name."
                    ) from error
                continue
            body = _body(response)
            refusal = body.get("error") or {}
            code = refusal.get("code") if isinstance(refusal, dict) else str(refusal)
            if code in _BUSY or response.status_code == 429 or response.status_code >= 500:
                trouble = code or f"HTTP {response.status_code}"
                asked = retry_after(response.headers)
                pause = 2.0**attempt if asked is None else asked
                self._not_before = time.monotonic() + max(pause, _LAG_WAIT if code == "maxlag" else 0)
            elif response.status_code == 200 and body and not code and fits(body.get("query", {}), _QUERY):
                return dict(body.get("query", {}))
            else:
                reason = code or f"HTTP {response.status_code}, not an API reply"
                raise Unavailable(
                    f"{self.url} refused the request ({reason}). Check the address and {CONTACT}."
                )
        advice = "Try again later" + ("" if os.environ.get(CONTACT) else f", and set {CONTACT} to your email")
        raise Unavailable(f"{self.url} is busy ({trouble}). {advice}.")

    def _connection(self) -> "httpx2.Client":
        if self._client is None:
            # The contact is the operator's: one of ours would make all users share one allowance.
            contact = quote(os.environ.get(CONTACT, "").strip(), safe=" @:/;,+?=&#%~")
            if not contact and (urlsplit(self.url).hostname or "").endswith(".wikipedia.org"):
                self._warn(
                    f"Wikipedia allows 10 requests a minute, or 200 if you set {CONTACT} to your email."
                )
            self._client = blocking_client(20, contact)
        return self._client


def _body(response: "httpx2.Response") -> Json:
    with suppress(ValueError):
        if isinstance(body := response.json(), dict):
            return body
    return {}

"""Token authentication, which keeps out other users, web sites, and servers on other ports.

Browsers send a host's cookies to all its ports. So the token sets a cookie for a random path, under which
all pages lie, and which a neighbouring server cannot guess.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thinkact.html.page import style_hash, styles
from thinkact.web.viewer.responses import TEMPLATES

_COOKIE = "thinkact"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_POLICY = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_OWN_ASSETS = "script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'"
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; {_OWN_ASSETS}",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class TokenMiddleware:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._token = app, secrets.token_urlsafe(24)
        self._root = f"/{secrets.token_hex(6)}"
        self._hosts = {f"{name}:{port}" for name in _LOOPBACK_NAMES}
        if port == 80:  # a browser leaves the default port out
            self._hosts.update(_LOOPBACK_NAMES)
        self.address = f"http://127.0.0.1:{port}/?token={self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        has_token = self._is_token(request.query_params.get("token", ""))
        refusal = self._refusal(request, has_token)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if has_token and not refusal:
                    cookie = f"{_COOKIE}={self._token}; Path={self._root}/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        path = scope["path"] if self._is_under_root(request) else self._root + scope["path"]
        answer = _locked(refusal) if refusal else self._app
        await answer({**scope, "root_path": self._root, "path": path}, receive, send_with_headers)

    def _refusal(self, request: Request, has_token: bool) -> str | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if host not in self._hosts:
            return "The viewer answers only at 127.0.0.1 and localhost, on its own port."
        has_cookie = self._is_under_root(request) and self._is_token(request.cookies.get(_COOKIE, ""))
        if not has_token and not has_cookie:
            return "This address lacks the viewer's token, which changes each time that it starts."
        # A browser adds the cookie by itself, so a change that rests on it must show where it comes from.
        may_omit_origin = has_token or request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not (origin is None and may_omit_origin):
            return "The request does not come from one of the viewer's own pages."
        return None

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token.encode())

    def _is_under_root(self, request: Request) -> bool:
        return bool(request.scope["path"].startswith(f"{self._root}/"))


def _locked(reason: str) -> Response:
    page = TEMPLATES.get_template("locked.html").render(reason=reason, styles=styles())
    return HTMLResponse(
        page, 403, {"Content-Security-Policy": f"{_POLICY}; style-src {style_hash(styles())}"}
    )

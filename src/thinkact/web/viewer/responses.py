"""Templates into responses, and errors into pages."""

from typing import Any
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from thinkact.core.bugs import attributed
from thinkact.core.errors import Busy, InputError
from thinkact.html.page import environment

TEMPLATES = environment("thinkact.web.viewer")


def run_url(request: Request, run_id: str) -> str:
    return f"{request.scope['root_path']}/runs/{quote(run_id, safe='')}"


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    """Render a template. A page with a `version` is live: the browser polls, and names its version."""
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    shared = {
        "root": request.scope["root_path"],
        "here": quote(request.scope["path"]) + (f"?{query}" if query else ""),
        "run_url": lambda run_id: run_url(request, run_id),
        "version": None,
    }
    return HTMLResponse(TEMPLATES.get_template(template).render(shared | values), status)


def unchanged(request: Request, version: str) -> Response | None:
    return Response(status_code=204) if request.headers.get("x-version") == version else None


def explain(error: BaseException) -> str:
    return str(attributed(error))


def error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status = error.status_code
        message = "There is no page at this address." if error.detail == "Not Found" else error.detail
    elif isinstance(error, Busy):
        status, message = 409, str(error)
    else:
        status, message = 400 if isinstance(error, InputError) else 500, explain(error)
    if request.method == "POST":
        return JSONResponse({"error": message.encode(errors="replace").decode()}, status)
    return render(request, "error.html", status, message=message, missing=status == 404)

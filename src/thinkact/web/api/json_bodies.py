"""JSON in and out, with errors in the shape that OpenAI's clients read."""

import hashlib
import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from thinkact.core.errors import Busy, InputError, ModelError, ThinkactError
from thinkact.core.model import Json
from thinkact.core.threads import in_thread
from thinkact.web.api.replies import error_message
from thinkact.web.api.run_queue import Overloaded, RunInterrupted


class KeyReused(ThinkactError):
    """An idempotency key came with another request than its first."""


M = TypeVar("M", bound=BaseModel)
_STATUSES = {
    InputError: 400,
    KeyReused: 422,
    Busy: 409,
    Overloaded: 429,
    ModelError: 502,
    RunInterrupted: 503,
}
_CODES = {401: "invalid_api_key", 404: "not_found", 413: "request_too_large", 429: "rate_limit_exceeded"}


def json_bytes(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def json_response(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json_bytes(value), status, headers, "application/json")


def validated(shape: type[M], value: object, prefix: str = "") -> M:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = prefix + ".".join(map(str, first["loc"]))[:200] or "the request"
        problem = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise InputError(f"{place}: {problem}.") from None


async def parse_body(request: Request, shape: type[M]) -> M:
    def parse(data: bytes) -> M:
        try:
            value: Any = json.loads(data or b"{}")
        except (ValueError, RecursionError) as error:
            raise InputError(f"The request is not valid JSON: {error}.") from None
        return validated(shape, value)

    parsed: M = await in_thread(parse, await request.body())
    return parsed


def error_body(error: BaseException) -> tuple[int, Json]:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        message = error_message(error)
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return status, {"error": {"message": message, "type": kind, "param": None, "code": _CODES.get(status)}}


def error_response(request: Request, error: Exception) -> Response:
    status, body = error_body(error)
    # OpenAI's clients retry by themselves, which helps only when the server is busy.
    headers = {"Retry-After": "1"} if status == 429 else {"x-should-retry": "false"}
    return json_response(body, status, headers | ({"WWW-Authenticate": "Bearer"} if status == 401 else {}))

"""Classifies a service's error. A new wording is one more alternative in a pattern here."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from thinkact.core.http import retry_after

Cause = Literal[
    "malformed",
    "filtered",
    "cut",
    "credit",
    "quota",
    "key",
    "overflow",
    "schema",
    "model",
    "tools",
    "busy",
    "request",
]

# The service could not parse what its model wrote. Such a complaint may quote the model, so comes first.
_MALFORMED = (
    r"tool_use_failed|output_parse_failed|error parsing tool call|tool call (parsing|validation) failed"
    r"|failed to parse tool call|xml syntax error on line"
)
_FILTERED = (
    r"\bcontent_(filter|policy_violation)\b|ResponsibleAIPolicyViolation|data_inspection_failed"
    r"|content exists risk|(prompt|input) was flagged|this content for safety reasons"
)
# A safety system's refusal, whatever the status. A gateway may move the code into its own message.
_POLICY_CODE = r"_policy(_violation)?\b"
_POLICY_QUOTED = r"\b((bio|cyber)_policy|\w+_policy_violation)\b"
_CUT = r"\A(max |output )*token limit reached\W*\Z"
_CREDIT = (
    r"insufficient[_ ](quota|balance|credits)|credit[_ ]balance|(spend|usage)_limit_(exceeded|reached)"
    r"|billing_(error|hard_limit|not_active)|reached your specified .{0,20}usage limits"
)
# Gemini names the quota so, and still advises a wait of seconds. Prose is believed if it advises none.
_DAILY_QUOTA_NAME, _DAILY = r"per[_-]?day", r"per day|\bdaily\b"
_KEY = r"invalid.{0,3}api.key|api.key.{0,3}(not valid|invalid|expired)|(valid|incorrect) api key"
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|(prompt|input) (is )?too long"
    r"|maximum (context|prompt) length"
    r"|exceed.{0,40}(context|token limit|maximum number of tokens)|context.(size|length|window).{0,20}exceed"
    r"|longer than the (maximum model|(model's )?context) length|reduce the length of the (messages|prompt)"
    r"|length of (all )?(the )?messages is too long"
)
_TOOL_PLACE = r"\b(?:tools|function_declarations)(?:\.|\[|\W*,\s*)(\d+)"
_SCHEMA = rf"input_schema|invalid (json )?schema|json schema conversion|{_TOOL_PLACE}"
_MODEL = r"model_not_found|model.{0,80}(not found|not exist)|(unknown|invalid|not a valid) model\b"
_TOOLS = (
    r"\b(tools|tool.(use|call\w*)|function.call\w*|functions)\b.{0,60}"
    r"(not (\w+ )?(supported|enabled|available|permitted|allowed)|unsupported|requires --)"
    r"|(not support\w*|n't support|unsupported|unrecognized|unknown (param|field)|that support)"
    r".{0,60}\b(tools|tool.(use|call\w*)|function.call\w*)\b|enable-auto-tool-choice"
)
# A model's name may hold any of these words, but then beside a hyphen or a colon.
_FILES = (
    r"(?<![\w-])(images?|image_url|input_(image|file)|multi-?modal|vision|pdfs?|document|file|file_data|media_type)"
    r"(?![\w-]|:\w)|content(\[\]\.| part | )type|content.{0,20}must be a string|invalid message format"
)
_FILE_STATUSES = (400, 404, 415, 422, 500, 501)
_NO_FILES = (
    r"(not|n't) support\w* (\w+ )?(images?|pdfs?|multi-?modal|vision|file)\b(?! (format|type))"
    r"|(image|pdf|file) input is not supported|not a multi-?modal|unknown variant|that support image"
    r"|only supported by"
)
# Servers that people run themselves answer 500 to faults that no wait mends.
_PERMANENT = r"requires more (system )?memory|unable to load model|jinja exception"
# Whatever else a request holds changes its meaning or the user's terms, so is never dropped.
_OPTIONAL_PARAMETERS = (
    *("stop", "stop_sequences", "temperature", "top_p", "top_k", "seed", "stream_options", "tool_choice"),
    *("max_completion_tokens", "max_output_tokens", "reasoning_effort", "parallel_tool_calls"),
    *("frequency_penalty", "presence_penalty", "include", "truncate", "shift", "think", "stream"),
)


class Dropped(Exception):
    """No whole reply came: the connection failed or broke, or what came was not a reply."""


class Unreachable(Dropped):
    """Nothing that speaks this API answers at the address."""


class Rejected(Exception):
    """The service answered with an error: by its status, or inside a reply of status 200."""

    def __init__(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        error = _error_object(body)
        code = error.get("status_code") or error.get("code")
        self.inside_reply = status == 200
        labels = " ".join(str(error[name]) for name in ("type", "code", "status") if error.get(name))
        if status == 200:
            numbered = isinstance(code, int) and 400 <= code < 600
            status = int(code or 0) if numbered else 400 if "invalid" in labels else 500
        self.status, self._labels = status, labels
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}
        self.parameter = str(error.get("param") or "")
        # A gateway puts the words of the service behind it in `metadata`.
        said = (error.get("message") or error.get("detail") or labels or error, error.get("metadata"))
        self.message = " ".join(" ".join(str(part) for part in said if part).split())
        self.failed_generation = str(error.get("failed_generation") or "")
        self.text = f"{labels} {self.parameter} {self.message} {error.get('details') or ''}"
        super().__init__(status)

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    @property
    def cause(self) -> Cause:
        status = self.status
        if re.search(_POLICY_CODE, self._labels):
            return "filtered"
        if self.failed_generation or self.says(_MALFORMED):
            return "malformed"
        if self.says(_POLICY_QUOTED) or (
            (self.inside_reply or status in (400, 403)) and self.says(_FILTERED)
        ):
            return "filtered"
        if self.inside_reply and status != 429 and re.search(_CUT, self.message, re.IGNORECASE):
            return "cut"
        if status == 402 or self.says(_CREDIT):
            return "credit"
        if status == 401 or self.says(_KEY):
            return "key"
        if status == 429:
            advised = self.retry_after or self.says("try again in")
            if self.says(_DAILY_QUOTA_NAME) or (self.says(_DAILY) and not advised):
                return "quota"
            # A request larger than the limit for a whole minute never passes, however long we wait.
            return "overflow" if self.says("request too large") else "busy"
        if status == 413 or self.says(_OVERFLOW):
            return "overflow"
        if status in (400, 422) and self.says(_SCHEMA):
            return "schema"
        if status <= 501 and self.says(_TOOLS):  # llama.cpp says so with a 500
            return "tools"
        if status in (408, 409, 425) or (status >= 500 and status != 501):
            permanent = self.headers.get("x-should-retry") == "false" or self.says(_PERMANENT)
            return "request" if permanent else "busy"
        if status == 404 or self.says(_MODEL):
            return "model"
        return "key" if status == 403 else "request"

    @property
    def is_about_files(self) -> bool:
        """Tell whether the error is about the request's files. Use it only if the request had some."""
        possible = self.cause in ("request", "busy", "model") and self.status in _FILE_STATUSES
        return possible and self.says(_FILES) and not self.says(_MODEL)

    @property
    def takes_no_such_files(self) -> bool:
        """Tell whether the model takes no files of that kind, as opposed to refusing these ones."""
        return self.says(_NO_FILES)

    def refused_parameter(self, sent: Iterable[str]) -> str | None:
        """Return the optional parameter among `sent` that the error names, if there is one."""
        if self.status not in (400, 422):
            return None
        candidates = [name for name in _OPTIONAL_PARAMETERS if name in sent]
        if (named := re.split(r"[.\[]", self.parameter)[0]) in candidates:
            return named
        return next((name for name in candidates if re.search(rf"\b{name}\b", self.message, re.I)), None)

    @property
    def tool_number(self) -> int | None:
        """Return the index, in the request's list, of the tool that the error names."""
        places = re.findall(_TOOL_PLACE, self.text)
        return int(places[-1][:6]) if places else None

    @property
    def retry_after(self) -> float:
        in_body = re.search(r"retryDelay\W+(\d{1,9}(\.\d+)?)s", self.text)  # Gemini
        return retry_after(self.headers) or (float(in_body[1]) if in_body else 0.0)


def _error_object(body: Any) -> dict[str, Any]:
    if isinstance(body, bytes):
        text = body.decode(errors="replace")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = re.sub(r"(?s)<(style|script).*?(</\1>|\Z)|<[^<>]*>", " ", text)
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        inner = body["error"]
        body = inner if isinstance(inner, dict) else {**body, "message": f"{inner} {body.get('message', '')}"}
    return body if isinstance(body, dict) else {"message": str(body or "")}

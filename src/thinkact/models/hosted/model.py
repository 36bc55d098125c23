"""What every hosted model does alike: connect, adapt to a refusal, retry, and explain a failure."""

import logging
from abc import abstractmethod
from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Protocol

from thinkact.core import activity
from thinkact.core.delivery import uploads_in, warned, without
from thinkact.core.errors import ContextOverflow, InputError, ModelError, Outage, ToolsUnsupported
from thinkact.core.model import Json, Message, Model, OnDelta, Reply, Request, ToolSpec
from thinkact.core.shapes import MISREAD, fits
from thinkact.models.hosted.faults import Dropped, Rejected, Unreachable
from thinkact.models.hosted.reader import Reader
from thinkact.models.hosted.retries import HAS_FALLBACK, ON_HEARTBEAT, Backoff, DeltaForwarder, retry_time
from thinkact.models.hosted.service import Service, redact
from thinkact.models.hosted.transcript import Part, Transcript, encode, files_after_results, portable_name

# What a service has shown that it needs. "no stop" leaves out the parameter `stop`.
Quirks = frozenset[str]
# These mend one conversation, so must not cost the model's other conversations their reasoning.
_FOR_ONE_REQUEST = frozenset({"stale state", "no thinking"})
# An address that has never answered is more likely wrong than busy.
_FIRST_CONTACT_SECONDS = 1.5
_NOTICEABLE_SECONDS = 10.0
_TIMEOUT_SECONDS = 600.0

_log = logging.getLogger("thinkact")


class Transport(Protocol):
    address: str

    @property
    def secrets(self) -> list[str]: ...

    def post(
        self, path: str, body: bytes, headers: Mapping[str, str], stream: bool
    ) -> AsyncGenerator[Any, None]: ...


class HostedModel(Model):
    provider: ClassVar[str]
    _service: ClassVar[Service]
    _sdk: ClassVar[str] = ""  # the package whose clients may carry the requests
    _path: ClassVar[str]
    _reader: ClassVar[type[Reader]]
    _fixed_headers: ClassVar[Mapping[str, str]] = {}
    # A complaint's pattern, and the quirk that answers it. The first not yet tried is taken.
    _remedies: ClassVar[Sequence[tuple[str, str]]] = ()
    # The same, for options that we add unasked. They are tried last, as their patterns are loose.
    _last_remedies: ClassVar[Sequence[tuple[str, str]]] = ()
    _quirks: Quirks = frozenset()
    _results_hold_files: ClassVar[bool] = True  # or else a tool's files follow in a message of the user's
    file_kinds: Collection[str] = ("image", "PDF")

    def __init__(
        self,
        model: str,
        *,
        client: Any = None,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        context_size: int | None = None,
        retry_seconds: float | None = None,
        timeout: float | None = None,
    ) -> None:
        """`client` is your own SDK client, sync or async. `extra_body` is added to every request."""
        if not model.strip():
            raise InputError(f"The model has no name. Write it after the colon: {self.provider}:NAME.")
        if client is not None and (base_url or api_key or headers):
            raise InputError("A client has its own base_url, api_key and headers. Set them there.")
        self.name = f"{self.provider}:{model}"
        self.context_size = context_size
        self._model, self._author = model, self.name
        self._client, self._base_url, self._api_key = client, base_url, api_key
        self._headers, self._extra_body = dict(headers or {}), dict(extra_body or {})
        self._retry_seconds, self._timeout = retry_seconds, _TIMEOUT_SECONDS if timeout is None else timeout
        if timeout is not None:
            self.patience = timeout
        self._connection: tuple[object, Transport] | None = None
        self._transcripts: dict[Quirks, Transcript] = {}
        self._reached = False

    @abstractmethod
    def _render(self, message: Message, quirks: Quirks) -> list[Any]:
        """The JSON values that stand for a message."""

    @abstractmethod
    def _options(self, request: Request, stream: bool, quirks: Quirks) -> Json:
        """The body, less its messages. A value of None is left out."""

    def _history(self, parts: list[Part], quirks: Quirks) -> bytes:
        return b'"messages":[%b]' % b",".join([data for _, data in parts])

    def _request_headers(self, quirks: Quirks) -> Mapping[str, str]:
        return {}

    def _with_extras(self, options: Json) -> Json:
        for name, value in self._extra_body.items():
            both = isinstance(value, dict) and isinstance(options.get(name), dict)
            options[name] = {**options[name], **value} if both else value
        return options

    async def prepare(self) -> None:
        retry_time(self._retry_seconds)
        try:
            encode(self._extra_body)
        except (TypeError, ValueError) as error:
            raise InputError(f"extra_body must hold only JSON values: {error}.") from None
        self._connect()

    def conceal(self, text: str) -> str:
        for secret in self._transport.secrets:
            key = secret.removeprefix("Bearer ")
            # Short values and addresses are placeholders or ordinary headers, which a tool may well mention.
            if len(key) >= 16 and " " not in key and "://" not in key:
                text = text.replace(key, "[key]")
        return text

    def _connect(self) -> Transport:
        if self._client is not None:
            from thinkact.models.hosted.sdk_client import SdkClient

            self._connection = None, SdkClient(self._client, self._sdk)
            return self._connection[1]
        url = self._service.address(self._base_url)
        self._service.check_address(url)
        headers = {**self._service.headers(url, self._api_key), **self._fixed_headers, **self._headers}
        if self._connection is None or self._connection[0] != (url, headers):
            from thinkact.models.hosted.transport import HttpTransport

            self._connection = (url, headers), HttpTransport(url, headers, self._timeout)
        return self._connection[1]

    @property
    def _transport(self) -> Transport:
        return self._connection[1] if self._connection else self._connect()

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        import asyncio

        quirks, backoff, warning = self._quirks, Backoff(), ""
        forwarder = DeltaForwarder(on_delta) if on_delta else None
        renamed = {sent: t.name for t in request.tools if (sent := portable_name(t.name)) != t.name}
        if renamed:
            request = replace(request, tools=tuple(map(_portable, request.tools)))
        while True:
            stream = forwarder is not None and "no stream" not in quirks
            options = self._with_extras({"model": self._model, **self._options(request, stream, quirks)})
            options = {k: v for k, v in options.items() if v is not None and f"no {k}" not in quirks}
            fault: Rejected | Dropped
            try:
                reply = await self._ask(request, options, quirks, forwarder)
            except Rejected as rejected:
                self._reached, fault = True, rejected
                if uploads_in(request) and rejected.is_about_files:
                    request, warning = self._without_files(request, rejected)
                    continue
                useless = quirks if request.effort else quirks | {"no effort"}
                if remedy := self._remedy(rejected, options, useless):
                    quirks |= {remedy}
                    continue
                if rejected.cause != "busy":
                    raise self._explain(rejected, request) from None
            except Dropped as dropped:
                fault = dropped
            else:
                # Kept only now, so that a complaint which we misread changes nothing for good.
                self._reached, self._quirks = True, self._quirks | (quirks - _FOR_ONE_REQUEST)
                reply = warned(reply, warning) if warning else reply
                return _with_own_names(reply, renamed) if renamed else reply
            ON_HEARTBEAT.get()(wait := self._wait_after(fault, backoff))
            await asyncio.sleep(wait)

    def _without_files(self, request: Request, rejected: Rejected) -> tuple[Request, str]:
        """A tool's image that is refused must not end the run, nor an earlier turn's the conversation."""
        files, said = uploads_in(request), self._quote(rejected)
        if rejected.takes_no_such_files and len(kinds := {file.kind for file in files}) == 1:
            self.file_kinds = set(self.file_kinds) - kinds
        if dispensable := [file for file in files if not file.needed]:
            return without(request, dispensable, f"the service refused it ({said})")
        names = ", ".join(file.name for file in files)
        raise ModelError(f"The model {self.name} cannot take {names} ({said}). Choose another with --model.")

    async def _ask(
        self, request: Request, options: Json, quirks: Quirks, forwarder: DeltaForwarder | None
    ) -> Reply:
        messages = request.messages if self._results_hold_files else files_after_results(request.messages)
        history = self._history(self._transcript(quirks).parts(messages), quirks)
        body = b"%b,%b}" % (encode(options)[:-1], history)
        reader, stream = self._reader(), bool(options.get("stream"))
        if forwarder:
            forwarder.restart()
        on_heartbeat = ON_HEARTBEAT.get()
        posted = self._transport.post(self._path, body, self._request_headers(quirks), stream)
        try:
            async with aclosing(posted) as events:
                async for event in events:
                    on_heartbeat(0)
                    if (delta := _read(reader, event)) and forwarder:
                        forwarder(delta)
        except Rejected as rejected:
            return self._reply_for_error(reader.reply(), rejected)
        if not reader.finished:
            raise Dropped("the stream ended early") if stream else Unreachable("its reply is of another API")
        reply = reader.reply()
        return replace(reply, state={"by": self._author, **reply.state}) if reply.state else reply

    def _reply_for_error(self, begun: Reply, rejected: Rejected) -> Reply:
        """The reply that an error stands for, where the fault is the model's and not the request's."""
        match rejected.cause:
            case "cut":
                return replace(begun, finish="length", state=None)
            case "filtered":
                reason = f"The service's filter stopped the request ({self._quote(rejected)})."
                return Reply(reason, finish="refusal", usage=begun.usage)
            case "malformed":
                written = rejected.failed_generation and f"\nYou wrote: {rejected.failed_generation}"
                complaint = redact(rejected.message + written, self._transport.secrets)
                return Reply(complaint, reasoning=begun.reasoning, finish="malformed", usage=begun.usage)
        raise rejected

    def _transcript(self, quirks: Quirks) -> Transcript:
        if quirks not in self._transcripts:
            self._transcripts[quirks] = Transcript(
                partial(self._render, quirks=quirks),
                author=None if quirks & {"stale state", "no state"} else self._author,
                alternate="alternate" in quirks,
                system_role="no system role" not in quirks,
                short_ids="short ids" in quirks,
            )
        return self._transcripts[quirks]

    def _remedy(self, rejected: Rejected, options: Json, quirks: Quirks) -> str | None:
        if rejected.status == 429 or rejected.cause in ("credit", "key", "overflow", "schema"):
            return None

        def first(table: Sequence[tuple[str, str]]) -> str | None:
            return next((q for pattern, q in table if q not in quirks and rejected.says(pattern)), None)

        parameter = rejected.refused_parameter(options)
        last_remedy = None if rejected.cause == "busy" else first(self._last_remedies)
        return first(self._remedies) or (f"no {parameter}" if parameter else last_remedy)

    def _quote(self, rejected: Rejected) -> str:
        words = redact(rejected.message, self._transport.secrets)
        words = "".join(filter(str.isprintable, words[:400])).rstrip(". ")
        return f"{rejected.status}: {words}" if words else str(rejected.status)

    def _explain(self, rejected: Rejected, request: Request) -> ModelError:
        address, said, cause = self._transport.address, self._quote(rejected), rejected.cause
        if cause == "overflow":
            return ContextOverflow(f"The prompt is too long for {self.name} ({said}).")
        if cause == "tools" and request.tools:
            self.native_tools = False
            return ToolsUnsupported(f"{self.name} takes no native tool calls ({said}). Use the text format.")
        if cause == "schema":
            tools = dict(enumerate(request.tools))
            named = tools.get(-1 if rejected.tool_number is None else rejected.tool_number)
            tool = f'the tool "{named.name}"' if named else "a tool"
            return ModelError(f"{address} refuses the schema of {tool} ({said}). Simplify its parameters.")
        if self._client is not None:
            key = "your client's key"
        else:
            key = "api_key" if self._api_key else self._service.key_variables[0]
        messages = {
            "key": f"{address} refuses the key ({said}). Check {key}.",
            "credit": f"The account at {address} is out of credit ({said}). "
            "Add credit or raise its limit, then resume the run.",
            "quota": f"The daily quota for {self.name} is used up ({said}). "
            "Resume the run when it is renewed, or choose another model with --model.",
            "model": f'{address} has no model "{self._model}" ({said}). Check the name and the address.',
        }
        if rejected.status < 400:
            return ModelError(f"{address} redirects ({rejected.status}). Give the address that it leads to.")
        return ModelError(messages.get(cause, f"{address} refuses the request ({said})."))

    def _wait_after(self, fault: Rejected | Dropped, backoff: Backoff) -> float:
        limit, address = retry_time(self._retry_seconds), self._transport.address
        absent = isinstance(fault, Unreachable) and not self._reached
        asked = fault.retry_after if isinstance(fault, Rejected) else 0.0
        wait = backoff.next_wait(min(limit, _FIRST_CONTACT_SECONDS) if absent else limit, asked)
        said = self._quote(fault) if isinstance(fault, Rejected) else str(fault) or "no connection"
        if wait is not None:
            notice = f"The model at {address} is not ready ({said}). Trying for up to {limit:g} s."
            activity.tell(notice)
            if backoff.elapsed + wait >= _NOTICEABLE_SECONDS and not backoff.announced:
                backoff.announced = True
                _log.warning("%s", notice)
            return wait
        if HAS_FALLBACK.get():
            raise Outage(f"The model at {address} is down or busy ({said}).")
        if absent:
            service = self._service
            advice = service.advice or f"Check that it is running and that {service.url_variable} is right"
            detail = f": {fault}" if str(fault) else ""
            raise Outage(
                f"Cannot reach the model at {address}{detail}. {advice}, or choose another with --model."
            )
        state = f"asks for a wait of {asked:.0f} s" if asked else f"still fails after {backoff.elapsed:.0f} s"
        raise Outage(
            f"The model at {address} {state} ({said}). "
            f"Resume the run later, or set THINKACT_RETRY_SECONDS above {limit:g}."
        )


def _portable(tool: ToolSpec) -> ToolSpec:
    name = portable_name(tool.name)
    return tool if name == tool.name else ToolSpec(name, f"{tool.name}: {tool.description}", tool.parameters)


def _with_own_names(reply: Reply, names: Mapping[str, str]) -> Reply:
    return replace(reply, calls=tuple(replace(c, name=names.get(c.name, c.name)) for c in reply.calls))


def _read(reader: Reader, event: Any) -> str:
    if isinstance(event, list) and event:  # Gemini wraps an error so
        event = event[0]
    if isinstance(event, dict) and (
        event.get("error") or "error" in (event.get("type"), event.get("object"))
    ):
        if isinstance(event.get("usage"), dict):
            reader.feed({"usage": event["usage"]})
        raise Rejected(200, event)
    try:
        return reader.feed(event)
    except MISREAD:
        if fits(event, reader.shape_of(event) if isinstance(event, dict) else dict):
            raise
        raise Unreachable("its reply is of another API") from None

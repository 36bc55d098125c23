"""The agent as a model behind OpenAI's Chat Completions API."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from thinkact.agent.stored_runs import check_names
from thinkact.core import limits
from thinkact.core.errors import InputError, ModelError, ThinkactError
from thinkact.core.model import Json
from thinkact.core.threads import in_thread
from thinkact.results.result import Result
from thinkact.web.api.answer_stream import AnswerStream
from thinkact.web.api.chat_index import ChatIndex, Fingerprint
from thinkact.web.api.chat_request import Chat, ChatRequest
from thinkact.web.api.client_tasks import ClientTasks
from thinkact.web.api.config import ServerConfig
from thinkact.web.api.json_bodies import digest, error_body, json_bytes, json_response, parse_body
from thinkact.web.api.replies import reasoning_of, reply_fields, reply_text
from thinkact.web.api.retries import Retries, Submission
from thinkact.web.api.run_queue import RunJob, Work
from thinkact.web.api.user_questions import UserQuestions

MODEL_NAME = "thinkact"
_FINISHES = {"answered": "stop", "paused": "stop", "refused": "content_filter"}
_KEEP_ALIVE_SECONDS = 10  # after which a stream says something, so that no proxy closes it


class Completions:
    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._model_info = {
            "id": MODEL_NAME,
            "object": "model",
            "created": int(time.time()),
            "owned_by": "thinkact",
        }
        self._retries, self._index, self._tasks = Retries(config), ChatIndex(), ClientTasks(config.agent)
        self._questions = UserQuestions(config)
        self._unanswered: dict[RunJob, str] = {}  # the chats under way, by `Fingerprint.unanswered`

    async def models(self, request: Request) -> Response:
        return json_response({"object": "list", "data": [self._model_info]})

    async def model(self, request: Request) -> Response:
        _check_name(request.path_params["name"])
        return json_response(self._model_info)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a chat request. It is an ASGI app, so that it knows whether its reply was sent."""
        request = Request(scope, receive)
        asked = await parse_body(request, ChatRequest)
        _check_name(asked.model)
        sent, work = await in_thread(self._read, asked, request.headers)
        async with self._retries.attached(sent, work) as (job, attempt):
            # All that is still to come from the client is a disconnect.
            leaving = asyncio.ensure_future(receive())
            replying = asyncio.create_task(_reply(asked, job, self._stream(), send))
            try:
                await asyncio.wait([leaving, replying], return_when=asyncio.FIRST_COMPLETED)
                if replying.done():
                    attempt.answered = job.succeeded
                    replying.result()
                elif asked.stream and job.events and job.clients == 1:
                    job.stop()  # no client retries by itself once a stream has begun
            finally:
                leaving.cancel()
                replying.cancel()

    def _read(self, asked: ChatRequest, headers: Headers) -> tuple[Submission, Work]:
        owner = asked.user or asked.safety_identifier or headers.get("x-openwebui-user-id") or None
        check_names(owner, asked.session)
        if asked.session and not owner:
            raise InputError("A session needs a user, or anyone could join it by its name. Also send `user`.")
        chat = asked.chat(owner)
        sent = Submission(
            digest(owner, asked.session, [one.model_dump() for one in asked.messages], chat.output),
            owner,
            asked.session,
            headers.get("idempotency-key") or headers.get("x-idempotency-key"),
            _number(headers, "x-stainless-retry-count"),
            _number(headers, "x-stainless-read-timeout") or _number(headers, "x-stainless-timeout") or 0,
        )
        if self._tasks.is_task(chat, marked=bool(headers.get("x-thinkact-task"))):
            return sent, partial(self._tasks.answer, chat)
        may_be_retry = bool(sent.idempotency_key or sent.retry_count)
        return sent, partial(self._answer, asked, chat, Fingerprint.of(chat), may_be_retry)

    async def _answer(
        self, asked: ChatRequest, chat: Chat, mark: Fingerprint, may_be_retry: bool, job: RunJob
    ) -> Result[Any]:
        agent, session, reply = self._config.agent, asked.session, ""
        job.watcher.deltas = bool(asked.stream and self._config.streams_answers and not chat.output)
        await self._end_abandoned(mark.history)
        after = None if session else self._index.find(mark)
        if after and not await agent.store.call(agent.store.exists, after.id):
            after = None
        start = partial(
            agent.arun,
            chat.last.question,
            files=chat.last.files,
            session=session,
            output=chat.output,
            after=after.id if after else None,
            _client_turns=[turn.for_agent() for turn in chat.earlier],
            _system=(chat.system or None) if session else chat.system,
        )
        self._unanswered[job] = mark.unanswered
        try:
            replied = await self._questions.replied(job, chat, session, may_be_retry=may_be_retry)
            result = replied or await self._retries.run_once(job, chat.owner, start)
            if job.clients and result.stop_reason != "failed":
                stream = self._stream()
                for event in job.events:
                    stream.feed(event)
                reply = stream.whole(
                    "".join(_said(asked, result).values())
                )  # as the client will send it back
                self._tasks.note_reply(chat, reply)
            return result
        finally:
            del self._unanswered[job]
            if job.events:
                self._index.add(mark, reply, job.begun_id, after, job.events)

    def _stream(self) -> AnswerStream:
        return AnswerStream(prose_answers=self._config.prose_answers)

    async def _end_abandoned(self, history: str) -> None:
        """The turn before may be finishing a call, whose result the model should see."""
        for job in [job for job, mark in self._unanswered.items() if mark == history and not job.clients]:
            job.stop()
            await asyncio.wait([job.task], timeout=limits.TURN_WAIT_SECONDS)


def _number(headers: Headers, name: str) -> int | None:
    whole = headers.get(name, "").partition(".")[0]
    return int(whole) if whole.isdecimal() and len(whole) < 10 else None


async def _reply(asked: ChatRequest, job: RunJob, answer: AnswerStream, send: Send) -> None:
    if await job.event(0) is None:
        await job.result()  # the run did not begin, and a status can still say why
    head = {"id": f"chatcmpl-{job.begun_id}", "created": int(time.time()), "model": MODEL_NAME}
    if asked.stream:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        stream = StreamingResponse(_chunks(asked, job, answer, head), 200, headers, "text/event-stream")
        await stream.stream_response(send)
    else:
        whole = json_response(head | await _whole(asked, job))
        await send({"type": "http.response.start", "status": 200, "headers": whole.raw_headers})
        await send({"type": "http.response.body", "body": whole.body})


def _check_name(name: str) -> None:
    if name != MODEL_NAME:
        raise HTTPException(404, f'The model "{name[:100]}" does not exist. The only one is "{MODEL_NAME}".')


def _said(asked: ChatRequest, result: Result[Any]) -> dict[str, str]:
    """A client parses the content of a typed reply, so any other words go in `refusal`."""
    if not asked.output:
        return {"content": reply_text(result)}
    if result.answer is None:
        return {"refusal": reply_text(result)}
    return {"content": json_bytes(result.to_json()["answer"]).decode()}


async def _whole(asked: ChatRequest, job: RunJob) -> Json:
    result = await _ending(job)
    reasoning = "".join(map(reasoning_of, job.events))
    message = {"role": "assistant", "content": None, **_said(asked, result), **_reasoning(reasoning.strip())}
    choice = {"index": 0, "message": message, "finish_reason": _FINISHES.get(result.stop_reason, "length")}
    fields = {"usage": _usage(result), "thinkact": reply_fields(result)}
    return {"object": "chat.completion", "choices": [choice], **fields}


async def _chunks(asked: ChatRequest, job: RunJob, answer: AnswerStream, head: Json) -> AsyncIterator[bytes]:
    def chunk(delta: Json, finish: str | None = None, **fields: Any) -> bytes:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return _line({**head, "object": "chat.completion.chunk", "choices": choices, **fields})

    yield chunk({"role": "assistant", "content": ""})
    index = 0
    while True:
        try:
            async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                event = await job.event(index)
        except TimeoutError:
            yield b": working\n\n"
            continue
        if event is None:
            break
        index += 1
        if text := reasoning_of(event):
            yield chunk(_reasoning(text))
        if text := answer.feed(event):
            yield chunk({"content": text})
    try:
        result = await _ending(job)
    except Exception as error:
        if not isinstance(error, ThinkactError):
            logging.getLogger("thinkact").exception("Run %s met an error.", job.run_id)
        yield _line(error_body(error)[1])
        return
    yield chunk({field: answer.rest(text) for field, text in _said(asked, result).items()})
    yield chunk({}, _FINISHES.get(result.stop_reason, "length"), thinkact=reply_fields(result))
    if asked.stream_options and asked.stream_options.include_usage:
        yield chunk({}, choices=[], usage=_usage(result))
    yield b"data: [DONE]\n\n"


async def _ending(job: RunJob) -> Result[Any]:
    result = await job.result()
    if result.stop_reason == "failed":
        raise ModelError(f"Run {result.id} failed, and can be resumed. {result.error}")
    return result


def _line(value: Json) -> bytes:
    return b"data: %b\n\n" % json_bytes(value)


def _reasoning(text: str) -> Json:
    """Under both the names that clients look for."""
    return {"reasoning_content": text, "reasoning": text} if text else {}


def _usage(result: Result[Any]) -> Json:
    usage = result.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }

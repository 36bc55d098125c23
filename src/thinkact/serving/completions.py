"""The agent as a model behind OpenAI's Chat Completions API."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from thinkact.agent.files import Retold
from thinkact.agent.supervisor import Watcher
from thinkact.core.errors import ModelError, ThinkactError
from thinkact.core.model import Json
from thinkact.core.threads import in_thread
from thinkact.results.result import Result
from thinkact.serving.chat_request import ChatRequest, ChatTurn, fingerprint
from thinkact.serving.config import ServerConfig
from thinkact.serving.json_bodies import error_body, json_bytes, json_response, parse_body
from thinkact.serving.replies import reasoning_of, reply_fields, reply_text
from thinkact.serving.run_queue import RunJob

MODEL_NAME = "thinkact"
_REMEMBERED = 100_000  # conversations
_KEEP_ALIVE_SECONDS = 10  # after which a stream says something, lest a proxy close it


class Completions:
    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._card = {
            "id": MODEL_NAME,
            "object": "model",
            "created": int(time.time()),
            "owned_by": "thinkact",
        }
        # A client sends back only what was said. The run that said it also has its observations and calls.
        self._runs: OrderedDict[bytes, str] = OrderedDict()

    async def models(self, request: Request) -> Response:
        return json_response({"object": "list", "data": [self._card]})

    async def model(self, request: Request) -> Response:
        _check_name(request.path_params["name"])
        return json_response(self._card)

    async def create(self, request: Request) -> Response:
        asked = await parse_body(request, ChatRequest)
        _check_name(asked.model)
        turns = await in_thread(asked.turns)
        job = self._config.queue.start(lambda watcher: self._answer(asked, turns, watcher))
        leaving = asyncio.ensure_future(request.receive())  # all that is still to come is a disconnect
        leaving.add_done_callback(lambda _: job.stop())
        if await job.next_event() is None:
            await job.result()  # the run did not begin, and a status can still say why
        head = {"id": f"chatcmpl-{job.run_id}", "created": int(time.time()), "model": MODEL_NAME}
        if not asked.stream:
            return json_response(head | await _whole(job))
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingResponse(_chunks(job, head, with_usage), 200, headers, "text/event-stream")

    async def _answer(self, asked: ChatRequest, turns: list[ChatTurn], watcher: Watcher) -> Result[Any]:
        agent, (*earlier, last) = self._config.agent, turns
        after = self._runs.get(fingerprint(asked.owner, earlier)) if asked.session is None else None
        result = await agent.arun(
            last.question,
            files=last.files,
            owner=asked.owner,
            session=asked.session,
            after=after if after and await in_thread(agent.store.exists, after) else None,
            _retold=[Retold(turn.question, turn.answer, turn.files) for turn in earlier],
            _watcher=watcher,
        )
        said = replace(last, reply=reply_text(result).strip())
        self._runs[fingerprint(asked.owner, [*earlier, said])] = result.id
        if len(self._runs) > _REMEMBERED:
            self._runs.popitem(last=False)
        return result


def _check_name(name: str) -> None:
    if name != MODEL_NAME:
        raise HTTPException(404, f'The model "{name[:100]}" does not exist. The only one is "{MODEL_NAME}".')


async def _whole(job: RunJob) -> Json:
    reasoning = ""
    while event := await job.next_event():
        reasoning += reasoning_of(event)
    result = await _ending(job)
    message = {"role": "assistant", "content": reply_text(result), **_reasoning(reasoning.strip())}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(result)}
    fields = {"usage": _usage(result), "thinkact": reply_fields(result)}
    return {"object": "chat.completion", "choices": [choice], **fields}


async def _chunks(job: RunJob, head: Json, with_usage: bool) -> AsyncIterator[bytes]:
    """The answer comes in one piece, since it is not the answer until it has been checked."""

    def chunk(delta: Json, finish: str | None = None, **fields: Any) -> bytes:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return _line({**head, "object": "chat.completion.chunk", "choices": choices, **fields})

    yield chunk({"role": "assistant", "content": ""})
    while True:
        try:
            async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                event = await job.next_event()
        except TimeoutError:
            yield b": working\n\n"
            continue
        if event is None:
            break
        if text := reasoning_of(event):
            yield chunk(_reasoning(text))
    try:
        result = await _ending(job)
    except Exception as error:
        if not isinstance(error, ThinkactError):
            logging.getLogger("thinkact").exception("Run %s met an error.", job.run_id)
        yield _line(error_body(error)[1])
        return
    yield chunk({"content": reply_text(result)})
    yield chunk({}, _finish_reason(result), thinkact=reply_fields(result))
    if with_usage:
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


def _finish_reason(result: Result[Any]) -> str:
    return {"answered": "stop", "paused": "stop", "refused": "content_filter"}.get(
        result.stop_reason, "length"
    )


def _usage(result: Result[Any]) -> Json:
    usage = result.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }

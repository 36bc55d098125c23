"""A chat client's own requests, as for a title. They quote the chat, so tools would act on it again."""

import re
import time
from collections import deque
from typing import Any

from thinkact.agent import Agent
from thinkact.core.errors import Mistake, ModelError
from thinkact.core.model import Message, Request
from thinkact.core.steps import as_text
from thinkact.formats.prompt_text import inert
from thinkact.results.result import Result
from thinkact.tools.answer_type import answer_type
from thinkact.web.api.chat_request import Chat
from thinkact.web.api.run_queue import RunJob

# How Open WebUI's default prompts begin, and what they hold. Its prompt for a question about a document
# also begins with `### Task:`, and keeps its tools.
_TEMPLATES = (
    ("### Task:", "<chat_history>"),  # title, tags, follow-ups, search queries, image prompt and completion
    ("### Task:", "### Messages Being Compacted:"),
    ("Your task is to reflect the speaker's likely facial expression", "Message:"),
    ("You have been provided with a set of responses from various models", "Responses from models:"),
    ("Available Tools:", '"tool_calls"'),
    ("You are Open WebUI's private memory reviewer", "Conversation:"),
)
_SPEAKER = re.compile(r"^[^\w\n]{0,8}(?:(user|human)|assistant|ai|bot)[^\w\n]{0,4}:", re.I | re.MULTILINE)
_RECENT_REPLIES, _COMPARED = 1000, 60  # replies, and characters of each
_SEARCHED = 20_000  # characters on each side of a transcript's last speaker


class ClientTasks:
    def __init__(self, agent: Agent[Any]) -> None:
        self._agent = agent
        self._replies: deque[tuple[str | None, str, str]] = deque(maxlen=_RECENT_REPLIES)

    def note_reply(self, chat: Chat, reply: str) -> None:
        self._replies.append((chat.owner, chat.last.question[:_COMPARED], reply.strip()[:_COMPARED]))

    def is_task(self, chat: Chat, *, marked: bool) -> bool:
        """Tell whether a lone message is `marked`, a known template, or a transcript ending in our reply."""
        if chat.earlier or chat.last.files:
            return False
        if marked:
            return True
        text = f"{chat.system}\n{chat.last.question}".lstrip()
        own = text.partition("\n<context>")[0]  # what follows is from a document
        if any(own.startswith(start) and held in own for start, held in _TEMPLATES):
            return True
        if "<chat_history>" in own and text.endswith("</chat_history>"):  # a reworded template
            return True
        speakers = list(_SPEAKER.finditer(text))
        if not any(speaker[1] for speaker in speakers) or speakers[-1][1]:
            return False
        asked, answered = text[: speakers[-1].start()][-_SEARCHED:], text[speakers[-1].end() :][:_SEARCHED]
        recent = list(self._replies)  # this runs on a thread, while others are added
        return any(owner == chat.owner and a in answered and q in asked for owner, q, a in recent)

    async def answer(self, chat: Chat, job: RunJob) -> Result[Any]:
        """Ask the model once, with no tools. Nothing is stored, so a deleted run leaves no quoted copy."""
        form = f"Reply only with JSON that fits this schema: {as_text(chat.output)}" if chat.output else ""
        asked = Message("user", inert(f"{chat.system}\n\n{chat.last.question}\n\n{form}".strip()))
        typed = answer_type(chat.output)
        job.watcher.start(job.run_id, ())
        began, agent = time.monotonic(), self._agent
        reply = await agent.model.complete(Request((asked,), max_tokens=agent.settings.max_tokens))
        try:
            answer = typed.read(reply.text) if typed else reply.text.strip()
        except Mistake as mistake:
            raise ModelError(f"The model's reply does not fit response_format. {mistake}") from None
        return Result(
            id=job.run_id,
            question=chat.last.question,
            answer=answer,
            stop_reason="refused" if reply.finish == "refusal" else "answered",
            grounded=False,
            citations=[],
            steps=[],
            usage=reply.usage,
            seconds=time.monotonic() - began,
        )

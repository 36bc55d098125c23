"""An app's own chat history, as the earlier turns of a conversation."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from thinkact.agent.files import ClientTurn
from thinkact.core import limits
from thinkact.core.errors import InputError

NO_QUESTION = "(The chat begins.)"  # before a greeting, since some models refuse to speak first
UNANSWERED = "I was stopped before I answered. I will not go on with that unless I am asked to."
_ROLES = ("user", "assistant", "system", "developer", "tool", "function")


def read_history(messages: Iterable[Mapping[str, Any]], question: str) -> tuple[list[ClientTurn], str | None]:
    """Return the turns and any system message. Tool messages are left out: no tool of ours wrote them."""
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
        raise InputError('history is a list of messages, such as [{"role": "user", "content": "Hello"}].')
    turns, system, length = list[ClientTurn](), list[str](), 0
    for number, message in enumerate(messages):
        role, text = _read(message, f"history[{number}]")
        if (length := length + len(text) + 1) > limits.QUESTION_CHARACTERS:
            raise InputError(f"history is over the limit of {limits.QUESTION_CHARACTERS:,} characters.")
        if role == "user" and text:
            turns.append(ClientTurn(text, ""))
        elif role in ("system", "developer"):
            system.append(text)
        elif role == "assistant" and text:
            turns = turns or [ClientTurn(NO_QUESTION, "")]
            turns[-1] = replace(turns[-1], answer=f"{turns[-1].answer}\n\n{text}".strip())
    if turns[-1:] == [ClientTurn(question.strip(), "")]:  # many apps add the question before they ask it
        turns.pop()
    return [replace(turn, answer=turn.answer or UNANSWERED) for turn in turns], "\n\n".join(system) or None


def _read(message: object, place: str) -> tuple[str, str]:
    if not isinstance(message, Mapping) or message.get("role") not in _ROLES:
        raise InputError(f'{place} must be a dictionary whose "role" is user, assistant or system.')
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, Mapping) else part for part in parts]
    if message["role"] == "assistant":  # its calls and reasoning are parts without text
        texts = [text for text in texts if text is not None]
    if message["role"] not in ("tool", "function") and not all(isinstance(text, str) for text in texts):
        raise InputError(f'The "content" of {place} must be text. Give pictures and other files as files=.')
    return message["role"], "\n".join(map(str, texts)).strip().encode(errors="replace").decode()

"""Runs as the chat JSONL that OpenAI's fine-tuning and TRL read."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from thinkact.core.errors import InputError
from thinkact.core.files import write_whole
from thinkact.core.model import Json
from thinkact.training.demonstration import Demonstration, FormatName, Turn, to_last_reply
from thinkact.training.stored_runs import Preference

Reader = Literal["openai", "trl"]


def chat_row(run: Demonstration, format: FormatName = "text", reader: Reader = "openai") -> Json:
    turns = to_last_reply(run.turns(format, terse=False))
    messages = [_message(turn, reader) for turn in turns]
    for turn, message in zip(turns, messages, strict=True):
        if turn.message.role == "assistant" and not turn.learned:
            message["weight"] = 0
    return {"messages": messages, **_tools(run, format)}


def preference_row(pair: Preference, format: FormatName = "text", reader: Reader = "openai") -> Json | None:
    """Return a preference pair as a row, or None if the edit changed nothing that the model writes."""
    chosen, rejected = (run.turns(format, terse=False) for run in (pair.chosen, pair.rejected))
    start = len(replace(pair.chosen, steps=pair.chosen.steps[:-1]).turns(format))
    prompt = [_message(turn, reader) for turn in chosen[:start]]
    better, worse = ([_message(turns[start], reader)] for turns in (chosen, rejected))
    if better == worse:
        return None
    tools = _tools(pair.chosen, format)
    if reader == "trl":
        return {"prompt": prompt, "chosen": better, "rejected": worse, **tools}
    return {"input": {"messages": prompt, **tools}, "preferred_output": better, "non_preferred_output": worse}


def as_lines(rows: Iterable[Json]) -> bytes:
    # Escaped, since some readers split lines at Unicode's other separators too.
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def write_rows(file: Path, rows: Iterable[Json]) -> None:
    try:
        write_whole(file, as_lines(rows))
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from error


def _message(turn: Turn, reader: Reader) -> Json:
    message = turn.message
    written: Json = {"role": message.role, "content": message.text}
    if message.calls:
        # OpenAI wants the arguments as JSON text; the chat templates that TRL applies want an object.
        read = json.loads if reader == "trl" else str
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": read(call.arguments)},
            }
            for call in message.calls
        ]
        if not message.text and reader == "openai":
            del written["content"]
    if message.role == "tool":
        written |= {"tool_call_id": message.call_id} | ({"name": message.tool} if reader == "trl" else {})
    return written


def _tools(run: Demonstration, format: FormatName) -> Json:
    listed = [{"type": "function", "function": vars(spec)} for spec in run.tools]
    return {"tools": listed} if listed and format == "native" else {}

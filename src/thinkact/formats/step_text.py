"""A step in the model's own words. It is written as plainly as it can be, and still be read back the same."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from thinkact.core.model import Reply
from thinkact.core.steps import WORLD_TOOL, Call, Step, as_text, call_text
from thinkact.core.task import Task, UnreadableReply
from thinkact.formats.actions import ANSWERING, is_answering
from thinkact.formats.grammar import sole_parameter
from thinkact.formats.plain_steps import PLAIN_INPUT, SYNTAX
from thinkact.formats.reply_reader import read_reply

_SYNTAX_IN_JSON = re.compile(r"[<`]|THINK\]", re.IGNORECASE)
_OPENING_TAG = re.compile(r"<(?:think|parameter|arg_value)", re.IGNORECASE)
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_INSIDE_SYNTAX = re.compile(r"(?=[:：\n\r]|\Z)|(?<=[<\[`~=])")


def write_thought(thought: str, task: Task) -> str:
    """Write a thought. If it quotes a label, zero-width spaces keep that from being taken for the step."""
    if SYNTAX.search(thought) and task.mode.answers:
        read = _reading(f"Thought: {thought}\nAnswer: end", task)
        left_open = _OPENING_TAG.search(thought) or thought.count("```") % 2 or thought.count("~~~") % 2
        if left_open or (read.thought, read.answer) != (thought.strip(), "end"):
            thought = _INSIDE_SYNTAX.sub("\u200b", thought)
    return f"Thought: {thought}\n" if thought else ""


def write_answer(answer: Any, task: Task, *, as_prose: bool = False) -> str:
    text = as_text(answer)
    forms = [text, f"Answer: {text}"] if as_prose else [f"Answer: {text}"]
    plain = text[:1].isalnum() and text == text.strip() and not SYNTAX.search(text)
    if not text.strip() or (plain and not (as_prose and set(text) & set(":：("))):
        return forms[0]
    name = next((name for name in ANSWERING if is_answering(name, task.tools)), None)
    quoted = f"Action: {name}({_escaped_json(text)})" if name else forms[0]
    return next((form for form in forms if _reading(form, task, as_prose).answer == text), quoted)


def write_call(call: Call, task: Task) -> str:
    names, tool = list(call.args), task.tools.get(call.tool)
    if call.tool == WORLD_TOOL and names == ["action"] and (task.mode.commands or tool is None):
        return as_text(call.args["action"])
    sole = tool and sole_parameter(tool.spec)
    bare = len(names) == 1 and bool(tool is None or sole or names == ["input"])
    usual = call_text(call.tool, call.args, bare=bare)
    if tool is None or task.mode.commands:
        return usual
    if bare and sole and not tool.spec.parameters.get("additionalProperties"):
        call = replace(call, args={sole: as_text(*call.args.values())})  # an example may name it otherwise
        if PLAIN_INPUT.fullmatch(call.args[sole]):
            return usual
    declared = call.args.keys() <= tool.spec.parameters.get("properties", {}).keys()
    if not bare and declared and all(map(str.isidentifier, names)) and not _SYNTAX_IN_JSON.search(usual):
        return usual
    forms = (usual, *_quoted_forms(call))
    return next((form for form in forms if _reading(f"Action: {form}", task).calls == (_asked(call),)), usual)


def _quoted_forms(call: Call) -> Iterator[str]:
    yield call_text(call.tool, call.args, bare=False)
    yield f"{call.tool}[{_escaped_json(call.args)}]"


def _asked(call: Call) -> Call:
    return Call(call.tool, call.args)


def _escaped_json(value: Any) -> str:
    def escaped(string: re.Match[str]) -> str:
        return re.sub(r"[<\[`]", lambda char: f"\\u{ord(char[0]):04x}", string[0])

    return _JSON_STRING.sub(escaped, json.dumps(value, ensure_ascii=False))


def _reading(text: str, task: Task, as_prose: bool = False) -> Step:
    try:
        return read_reply(Reply(text), task, prose_answers=as_prose)
    except UnreadableReply:
        return Step()

"""Read a call that is written as JSON, or in a vendor's tags or tokens."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from thinkact.core.errors import Mistake
from thinkact.core.model import Json
from thinkact.core.steps import Step
from thinkact.formats import actions
from thinkact.formats.actions import Tools
from thinkact.formats.fences import opening_block, unfenced
from thinkact.formats.labels import trimmed
from thinkact.formats.literals import Malformed, value_at, written

_NAME_KEYS = ("name", "action", "tool", "tool_name", "function", "recipient_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "action_input", "args", "input", "tool_input", "params")
_OPENS_JSON = re.compile(r"(?:\[\s*)?\{")
_BEGUN_CALL = re.compile(
    rf"""[\[{{\s]{{1,80}}["'](?:{"|".join(_NAME_KEYS)})["']: ?["']([^"']{{1,80}})["'],\s{{0,80}}"""
    rf"""["'](?:{"|".join(_ARGUMENT_KEYS)})"""
)
# Each marks the start of a call. Those with a group give the tool's name; after the others comes JSON.
_MARK = re.compile(
    "|".join(
        (
            r"<function=([\w.-]+)>",
            r"<invoke name=\"([\w.-]+)\">",
            r"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?([\w.-]+)(?:<｜tool▁sep｜>)?",
            r"<\|tool_call_begin\|>\s*(?:functions\.)?([\w-]+)(?::\d+)?\s*<\|tool_call_argument_begin\|>",
            r"to=functions\.([\w-]{1,80})(?s:.{0,60}?)<\|message\|>",
            r"\[TOOL_CALLS\]\s*([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?",
            r"<tool_call>\s*([\w.-]+)\s*(?=<arg_key>|</tool_call>)",
            r"<tool_calls?>|<function_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call(?:_start)?\|>"
            r"|functools(?=\[\s*\{)",
        )
    )
)
_SPACE = re.compile(r"\s*")
_MARKUP_PREFIX = re.compile(r"<[|｜]|<tool_call|<function_calls")
_CALL_END = re.compile(r"</tool_call|</function_call|<\|\w{1,40}\|>")
_TAGS_END = re.compile(r"\s*(?:</function>|</invoke>|</tool_call>)")
_TAGGED_ARGUMENT = re.compile(
    r"\s*(?:<parameter(?:=| name=\")([\w-]+)\"?>(.*?)</parameter>"
    r"|<arg_key>([\w-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>)",
    re.DOTALL,
)


class BrokenCall(Mistake):
    """What began as a call to `tool`, where that is known, and cannot be read."""

    def __init__(self, message: str, tool: str = "") -> None:
        super().__init__(message)
        self.tool = tool


def read_action(action: str, given: str | None, tools: Tools) -> Step:
    """Read the text after an `Action` label, in any syntax. Raises `Mistake` if there is no action."""
    action = unfenced(action)
    if action.startswith("`") and action.endswith("`"):
        action = action.strip("`")
    if (mark := _MARK.search(action)) and (not mark.start() or _MARKUP_PREFIX.match(action)):
        return read_markup(action, mark, tools)
    step = read_blob(action, 0, tools, labelled=True)[0]
    return step or actions.read_named_action(action, given, tools)


def call_marks(text: str) -> Iterator[re.Match[str]]:
    return _MARK.finditer(text)


def thought_before(mark: re.Match[str]) -> str:
    return _MARKUP_PREFIX.split(mark.string[: mark.start()], maxsplit=1)[0].strip()


def read_markup(text: str, mark: re.Match[str], tools: Tools) -> Step:
    # Tags may be nested, or repeated without end.
    while not mark.lastindex and (inner := _MARK.match(text, _after_space(text, mark.end()))):
        mark = inner
    rest = text[mark.end() :].strip()
    block = opening_block(rest)
    rest = block[0].strip() if block else rest
    if not mark.lastindex:
        step = read_blob(rest, 0, tools, labelled=True)[0]
        action = _CALL_END.split(rest, maxsplit=1)[0].lstrip("[").strip()
        return step or actions.read_named_action(
            action.removesuffix("]") if rest[:1] == "[" else action, None, tools
        )
    name = mark[mark.lastindex]
    if rest.startswith("{"):
        try:
            return actions.step_from_arguments(name, value_at(rest)[0], tools)
        except Malformed:
            raise BrokenCall("The arguments are not complete, valid JSON.", name) from None
    args, position = {}, 0
    while tagged := _TAGGED_ARGUMENT.match(rest, position):
        args[tagged[1] or tagged[3]] = trimmed(tagged[2] or tagged[4] or "")
        position = tagged.end()
    if not _TAGS_END.match(rest, position):
        raise BrokenCall("The tool call is incomplete.", name)
    return actions.step_from_arguments(name, args, tools)


def read_blob(text: str, start: int, tools: Tools, *, labelled: bool) -> tuple[Step | None, int]:
    """Read a call written as JSON, and say how far was read. With no label, it must not look like data."""
    if not _OPENS_JSON.match(text, start):
        return None, start
    try:
        blob, end = value_at(text, start)
    except Malformed as malformed:
        if (begun := _BEGUN_CALL.match(text, start)) or labelled:
            raise BrokenCall(
                "The tool call is not complete, valid JSON.", begun[1] if begun else ""
            ) from None
        return None, malformed.position
    blob = blob[0] if isinstance(blob, list) else blob
    thought, blob = blob.get("thought"), _innermost(blob)
    name = next((blob[key] for key in _NAME_KEYS if isinstance(blob.get(key), str)), None)
    key = next((key for key in _ARGUMENT_KEYS if key in blob), None)
    if name is None:
        return None, end
    alone = actions.find_tool(name, tools) and len(blob) == 1
    if not labelled and ("description" in blob or not (key or alone)):  # a tool's definition is no call
        return None, end
    if not labelled and key == "args" and isinstance(blob[key], list):  # a command's, in a settings file
        return None, end
    value: Any = blob[key] if key else {k: v for k, v in blob.items() if k not in (*_NAME_KEYS, "thought")}
    return replace(_step(name, value, tools), thought=thought if isinstance(thought, str) else ""), end


def _innermost(blob: Json) -> Json:
    listed = blob.get("tool_calls")
    blob = listed[0] if isinstance(listed, list) and listed and isinstance(listed[0], dict) else blob
    return next((blob[key] for key in _NAME_KEYS if isinstance(blob.get(key), dict)), blob)


def _step(name: str, value: Any, tools: Tools) -> Step:
    if isinstance(value, dict) or (value is None and not actions.is_answering(name, tools)):
        return actions.step_from_arguments(name, value or {}, tools)
    if actions.is_answering(name, tools):
        return actions.step_from_arguments(name, {"answer": value or ""}, tools)
    return actions.step_from_text(
        name, value if isinstance(value, str) else written(value), tools, "brackets"
    )


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position

"""Read one action, such as `search[Paris]`, as a call or an answer."""

import contextlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from thinkact.core.errors import Mistake
from thinkact.core.model import Json
from thinkact.core.steps import Call, Step
from thinkact.core.task import Tool
from thinkact.formats.arguments import Syntax, read_input, says_nothing, without_cues
from thinkact.formats.fences import opening_block
from thinkact.formats.labels import trimmed
from thinkact.formats.literals import delimited_end, read_arguments, read_value, written
from thinkact.formats.parameters import typed_arguments

Tools = Mapping[str, Tool]

ANSWERING = ("finish", "final_answer", "answer")
NO_NAME = "The action does not start with a tool's name."
_ANSWER_KEYS = {"answer", "final_answer", "text", "result", "input", "response"}
_NAME = re.compile(
    r"""[\s`*"'\[]{0,20}(final answer|\w[^][\s(){}<>:：［【（`*"',;!?=]{0,99}(?<!\.))[`*"']{0,9}\]?[ \t]*""",
    re.IGNORECASE,
)
# After `calculate (1 + 2)`, this shows that the brackets are part of a sum.
_GOES_ON_CALCULATING = re.compile(r" ?(?:[-+*/^%×÷]|//) ?[\d(]| ?\*\* ?\d")
_NEXT_CALL = re.compile(r"[,;] ?\w{1,64}[\[(]")
_WIDE = {"［": ("[", "］"), "【": ("[", "】"), "（": ("(", "）")}


def is_no_action(text: str, tools: Tools) -> bool:
    if text.startswith(("```", "{", "[")) or ((named := _NAME.match(text)) and named[1] in tools):
        return False
    return says_nothing(text) or not re.search(r"\w", text.partition("\n")[0])


def split_name(action: str) -> tuple[str, str]:
    """Return the name that an action starts with, if any, and what follows it."""
    named = _NAME.match(action)
    return (named[1].removesuffix(".call"), action[named.end() :]) if named else ("", action)


def read_named_action(action: str, given: str | None, tools: Tools) -> Step:
    """Read an action, with any `Action Input` section as `given`. Raises `Mistake` if there is none."""
    name, rest = split_name(action)
    if not name or (name[0].isdigit() and name not in tools):
        raise Mistake(NO_NAME)
    rest = _with_narrow_brackets(rest)
    if given is not None and (without_cues(given) or not rest.startswith(("[", "(", "{"))):
        if not find_tool(name, tools):  # "Use the search tool"
            words = re.findall(r"[\w-]+", action[:200].partition("\n")[0])
            name = next(filter(None, (find_tool(word, tools) for word in ["".join(words), *words])), name)
        return step_from_text(name, given, tools, "bare")
    if not rest.startswith(("[", "(")) or _opens_a_sum(rest):
        return step_from_text(
            name, trimmed(rest[1:] if rest.startswith((":", "：")) else rest), tools, "bare"
        )
    return step_from_text(name, _inside_brackets(rest), tools, "call" if rest[0] == "(" else "brackets")


def find_tool(name: str, tools: Tools) -> str | None:
    if name in tools:
        return name
    plain = _plain(name)
    return next((known for known in tools if _plain(known) == plain), None)


def is_answering(name: str, tools: Tools) -> bool:
    return _plain(name) in ("finish", "finalanswer", "answer") and find_tool(name, tools) is None


def is_known(name: str, tools: Tools) -> bool:
    return bool(find_tool(name, tools)) or is_answering(name, tools)


def step_from_arguments(name: str, args: Json, tools: Tools) -> Step:
    """Make a step from a tool's name and the arguments that the literal parser gave."""
    if is_answering(name, tools):
        value: Any = next(iter(args.values())) if _holds_only_answer(args) else args
        return Step(answer=value if isinstance(value, str) else written(value))
    known = find_tool(name, tools)
    return Step(calls=(Call(known or name, typed_arguments(args, _schema(known, tools))),))


def step_from_text(name: str, text: str, tools: Tools, syntax: Syntax) -> Step:
    if not is_answering(name, tools):
        return step_from_arguments(
            name, read_input(text, _schema(find_tool(name, tools), tools), syntax), tools
        )
    answer = without_cues(text) if syntax == "bare" else text
    with contextlib.suppress(ValueError):
        block = opening_block(answer)
        if (literal := block[0] if block else answer).startswith("{"):
            if _holds_only_answer(args := read_value(literal)):
                return step_from_arguments(name, args, tools)
        elif syntax == "call":
            positional, named = read_arguments(answer)
            if bool(named) != (len(positional) == 1):
                return step_from_arguments(name, named or {"answer": positional[0]}, tools)
    return Step(answer=answer)


def _holds_only_answer(args: Json) -> bool:
    return len(args) == 1 and args.keys() <= _ANSWER_KEYS


def _schema(known: str | None, tools: Tools) -> Json:
    return tools[known].spec.parameters if known else {"properties": {"input": {"type": "string"}}}


@lru_cache(maxsize=256)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"^(functions|tools|default_api)\.", "", name)).lower()


def _with_narrow_brackets(text: str) -> str:
    opener, wide_closer = _WIDE.get(text[:1], ("", ""))
    if not opener or (end := text.rfind(wide_closer)) < 0:
        return text
    return opener + text[1:end] + ("]" if opener == "[" else ")")


def _opens_a_sum(text: str) -> bool:
    end = delimited_end(text)[0]
    if end is None or not _GOES_ON_CALCULATING.match(text, end):
        return False
    line = text[end:].partition("\n")[0]
    return line.count(")") + line.count("]") <= line.count("(") + line.count("[")


def _inside_brackets(text: str) -> str:
    opener, closer = text[0], "]" if text[0] == "[" else ")"
    end = delimited_end(text)[0]
    after = text[end or 1 :]
    line = after.partition("\n")[0]
    # An argument may have a stray bracket of its own, and then the last one closes it.
    if end is None or after.count(closer) > after.count(opener):
        whole = without_cues(text).rstrip("*` \t.")
        if whole.endswith(closer):
            end = len(whole)
        elif closer in line and (end or line.rstrip().endswith(closer)):
            end = (end or 1) + line.rfind(closer) + 1
    elif line[:1].strip() and closer in line and not _NEXT_CALL.match(line):
        end += line.rfind(closer) + 1
    if end is None:
        raise Mistake(f"The action has no closing {closer}.")
    return trimmed(text[1 : end - 1])

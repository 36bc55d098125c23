"""Read the text of an action's input as a tool's arguments. What is not clearly syntax is content."""

import contextlib
import re
import textwrap
from typing import Any, Literal

from thinkact.core.errors import Mistake
from thinkact.core.model import Json
from thinkact.formats.fences import is_split_in_blocks, opening_block
from thinkact.formats.labels import trimmed
from thinkact.formats.literals import delimited_end, read_arguments, read_value, value_at
from thinkact.formats.parameters import takes_only_a_list, takes_text
from thinkact.formats.remarks import is_about_the_call, is_waiting

# What delimits an input: nothing, `tool[...]`, or `tool(...)`.
Syntax = Literal["bare", "brackets", "call"]

_NOTHING = re.compile(r"none|n/?a|null|nothing|no (action|tool|input|argument)s?( \w+)?|无|なし|없음", re.I)
_OBJECT = re.compile(r"\{\s*(?:[\"'}]|\w+\s*:|$)")
_CODE_IN_BRACES = re.compile(r"\{\s*\w")
_PAUSE_LINE = re.compile(r"^[^\w\n]{0,9}PAUSE[^\w\n]{0,9}$", re.MULTILINE)
# The cue to wait, or what a stop sequence left of the next label.
_TAIL = re.compile(r"(?:\sPAUSE|(?:\A|\n)\W{0,4}Obs(?:e(?:r(?:v(?:a(?:t(?:i(?:on?)?)?)?)?)?)?)?)\W{0,9}\Z")
_SEPARATOR = re.compile(r"""\\.|[][(){}"\n,]""")


def says_nothing(text: str) -> bool:
    """Tell whether the text is `None`, `N/A (no tool is needed)` or the like."""
    line = text.partition("\n")[0].strip()
    before = line.partition("(")[0] if line.endswith(")") and not line.startswith("(") else line
    return bool(_NOTHING.fullmatch(before.strip(" \t.*_`'\"()[]<>-")))


def without_cues(text: str) -> str:
    """Remove what a model adds to bare text to say that its turn is over."""
    text = _PAUSE_LINE.split(text, maxsplit=1)[0].rstrip()
    if tail := _TAIL.search(text, max(len(text) - 30, 0)):
        text = text[: tail.start()].rstrip()
    before, newline, last = text.rpartition("\n")
    return before.rstrip() if newline and is_waiting(last) else text


def read_input(text: str, schema: Json, syntax: Syntax) -> Json:
    """Read a tool's input as arguments. Raises `Mistake` if the input is incomplete."""
    names, required = list(schema.get("properties", {})), schema.get("required", [])
    lead = (required or names or ["input"])[0]
    block = opening_block(text)
    if block and is_split_in_blocks(text):
        raise Mistake("The input is in several fenced blocks. Put all of it in one.")
    if block:
        text = block[0]
    elif syntax == "bare":
        text = _quoted_part(text) or trimmed(without_cues(text))
    if _OBJECT.match(text.lstrip()):
        return _object(
            text.lstrip(), lead if block and block[1] and takes_text(lead, schema) else None, names
        )
    if block and not block[1]:
        raise Mistake("The input has no closing fence.")
    if not text or (syntax != "brackets" and not required and not block and says_nothing(text)):
        return {}
    several = len(names) > 1 or bool(schema.get("additionalProperties"))
    if block and len(required) < 2 and not (several and _naming(text, names).match(text)):
        return {lead: text} if names else {}
    if (args := _as_written(text, schema, several=several, as_call=syntax == "call")) is not None:
        return args
    if (args := _loosely_named(text, names, lead, several=several)) is not None:
        return args
    values = _listed_values(text) if len(required) > 1 else []
    if values and len(values) == len(required):
        return {name: _unquoted(value) for name, value in zip(required, values, strict=True)}
    return {lead: _unquoted(text)} if names else {}


def _object(text: str, fenced_text: str | None, names: list[str]) -> Json:
    """`fenced_text` is the parameter that takes a fenced block whole, if it is more than the arguments."""
    try:
        args, end = value_at(text)
    except ValueError:
        if fenced_text and _CODE_IN_BRACES.match(text) and not any(name in text[:80] for name in names):
            return {fenced_text: text}
        raise Mistake("The arguments are not complete, valid JSON.") from None
    if fenced_text and text[end:].strip() and not args.keys() & set(names):
        return {fenced_text: text}
    return dict(args)


def _quoted_part(text: str) -> str | None:
    """The string that a bare input is, if only a remark follows it."""
    if not text.startswith(('"', "'")):
        return None
    quote = '"""' if text.startswith('"""') else '"'
    if text.startswith(quote) and text.count(quote) == 1:
        raise Mistake("The input has no closing quote.")
    end = delimited_end(text)[0]
    after = text[end:]
    is_remark = not without_cues(f"x{after}")[1:] or (after.startswith("\n\n") and is_about_the_call(after))
    return text[:end] if end and is_remark else None


def _as_written(text: str, schema: Json, *, several: bool, as_call: bool) -> Json | None:
    """Arguments in a call's own syntax, such as `"otters", limit=3`."""
    names, required = list(schema.get("properties", {})), schema.get("required", [])
    try:
        positional, named = read_arguments(text)
    except ValueError:
        return None
    quoted = any(isinstance(value, str) for value in positional)
    if (gathered := _with_list_gathered(positional, schema)) and (as_call or quoted or len(gathered) == 1):
        positional, plausible = gathered, True
    elif named:
        # `x = 1` is code, for a tool that takes some.
        assigns = not several and not as_call and not _is_keyword(text, names)
        plausible = not assigns and (as_call or several or named.keys() <= set(names))
    elif len(positional) == 1:
        plausible = as_call and (quoted or not names or not takes_text(names[0], schema))
    else:
        plausible = as_call or quoted or len(required) > 1
    if not plausible or len(positional) > len(names) or named.keys() & set(names[: len(positional)]):
        return None
    return dict(zip(names, positional, strict=False)) | named


def _with_list_gathered(positional: list[Any], schema: Json) -> list[Any] | None:
    """Plain values that stand where a list is wanted are its items, as with `*args`."""
    for place, (name, value) in enumerate(zip(schema.get("properties", {}), positional, strict=False)):
        is_item = not isinstance(value, list | None) and not (isinstance(value, str) and value[:1] == "[")
        if is_item and takes_only_a_list(name, schema):
            return [*positional[:place], positional[place:]]
    return None


def _is_keyword(text: str, names: list[str]) -> bool:
    return any(re.match(rf"{re.escape(name)}(?:=(?!=)| = [\"'])", text) for name in names)


def _loosely_named(text: str, names: list[str], lead: str, *, several: bool) -> Json | None:
    """`unit=km, to=sea miles`, or `name: value` lines. A value runs on until another parameter is named."""
    if not several:
        sole = "\n" not in text and _is_keyword(text, names)
        return {lead: _unquoted(text.partition("=")[2].strip())} if sole else None
    starts: dict[str, tuple[int, int]] = {}  # of each name, and of its value
    naming, several_lines = _naming(text, names), "\n" in text
    for start, _ in _pieces(text):
        found = naming.match(text, start)
        if found and found[1] not in starts and (starts or not start or found[2] == "="):
            if start and not starts:
                if several_lines or found[1] == lead:
                    continue
                starts[lead] = (0, 0)
            starts[found[1]] = (start, found.end())
    if not starts:
        return None
    ends = [start - 1 for start, _ in list(starts.values())[1:]] + [len(text)]
    return {
        name: _loose_value(text[start:end])
        for (name, (_, start)), end in zip(starts.items(), ends, strict=True)
    }


def _naming(text: str, names: list[str]) -> re.Pattern[str]:
    """A line that is indented more than the first goes on with a value."""
    indent = r"[ \t]{0,16}" if "\n" not in text or text[0].isspace() else ""
    return re.compile(rf"{indent}(?:- )?({'|'.join(map(re.escape, names)) or '(?!)'})[ \t]{{0,4}}([:=])(?!=)")


def _loose_value(text: str) -> Any:
    header, newline, rest = text.partition("\n")
    if newline and header.strip() in ("|", "|-"):  # YAML's block of text
        return textwrap.dedent(rest).rstrip()
    block = opening_block(text)
    value = trimmed(text)
    quoted_then_comma = value.endswith(('",', "',"))
    return block[0] if block and block[1] else _unquoted(value[:-1] if quoted_then_comma else value)


def _listed_values(text: str) -> list[str]:
    """None where commas and line ends could each be what separates them."""
    *values, last = (text[start:end].strip() for start, end in _pieces(text))
    if "\n" in text and all(value.endswith(",") for value in values):
        values = [value[:-1] for value in values]
    return [] if "\n" in text and any(len(_pieces(value)) > 1 for value in values) else [*values, last]


def _pieces(text: str) -> list[tuple[int, int]]:
    """Its lines if it has several, or else what lies between commas outside brackets and quotes."""
    separator = "\n" if "\n" in text else ","
    pieces, start, depth, quoted = [], 0, 0, False
    for found in _SEPARATOR.finditer(text):
        char = found[0]
        if char == separator and (separator == "\n" or not (depth > 0 or quoted)):
            pieces.append((start, found.start()))
            start = found.end()
        quoted ^= char == '"'
        depth += 0 if quoted else (char in "([{") - (char in ")]}")
    return [*pieces, (start, len(text))]


def _unquoted(text: str) -> Any:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "\"'`":
        return text
    with contextlib.suppress(ValueError):
        return read_value(text)
    marker = text[:3] if len(text) > 6 and text[:3] == text[-3:] == text[0] * 3 else text[0]
    inside = text[len(marker) : -len(marker)]
    return text if marker in inside else inside

"""An MCP tool's result, as the text and files that the model gets. Nothing in it is given twice."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from thinkact.core.errors import Mistake
from thinkact.core.task import Output
from thinkact.tools.shown_files import ShownFiles, decoded_picture

_SHORTEST_DATA = 32  # characters of base64; fewer may be part of any text
_WRAPPERS = ({"result"}, {"content"})  # where servers put a value that is not an object


def read_result(result: Any, without_secrets: Callable[[str], str]) -> Output:
    """Raise `Mistake` if the result is the tool's report of a failure."""
    shown, names = ShownFiles(), dict[str, str]()  # for data in base64, the words that stand for it

    def name(data: str, media_type: str = "") -> str:
        if data not in names and (picture := decoded_picture(data)):
            names[data] = "[file data, not shown]" if result.is_error else shown.attach(picture)
        elif data not in names and media_type:
            names[data] = f"[{media_type} data, not shown]"
        return names.get(data, "")

    lines = [_line(part, name) for part in result.content]
    values, structured = list(map(_value, lines)), result.structured_content
    if structured is not None and not _repeats(structured, result.content, lines, values):
        lines.append(json.dumps(structured, ensure_ascii=False))
    for string in _strings([*values, structured]):
        name(string)
    text = "\n".join(lines)
    for data in sorted((data for data in names if len(data) >= _SHORTEST_DATA), key=len, reverse=True):
        in_json = json.dumps(data)[1:-1]
        for spelling in {data, in_json, in_json.replace("/", r"\/")}:
            text = text.replace(spelling, names[data])
    text = without_secrets(text)
    if result.is_error:
        raise Mistake(text or "The tool failed and gave no reason.")
    return Output(text, files=tuple(shown.files))


def _line(part: Any, name: Callable[[str, str], str]) -> str:
    held = getattr(part, "resource", part)
    if isinstance(text := getattr(held, "text", None), str):
        return text
    if part.type == "resource_link":
        return f"{part.name}: {part.uri}"
    data = getattr(held, "data", None) or getattr(held, "blob", "")
    return name(data, getattr(held, "mime_type", None) or part.type)


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _repeats(structured: Any, parts: list[Any], lines: list[str], values: list[Any]) -> bool:
    """Whether the parts say all that the structured content does, as the specification asks them to."""
    if structured in values or structured in lines:
        return True
    if isinstance(structured, dict) and set(structured) in _WRAPPERS:
        (structured,) = structured.values()
    blocks = [part.model_dump(mode="json", by_alias=True, exclude_none=True) for part in parts]
    return bool(parts) and any(structured in said or structured == said for said in (values, lines, blocks))


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(value := waiting.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)

"""A corpus with one JSON object a line, FEVER's wiki-pages among them."""

import io
import json
import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from thinkact.documents import limits
from thinkact.documents.pages import Page, Passage
from thinkact.documents.readers.encoding import text_of
from thinkact.documents.readers.file import File
from thinkact.language import fever
from thinkact.language.words import well_formed

_TITLES = ("title", "name", "id", "_id")
_TEXTS = ("text", "contents", "content", "body", "page_content")
_ENTITY = re.compile(r"&#?\w+;")  # with its semicolon, so that `Barnes&noble` stays as it is
_NAMED_LINES = 5


def read(file: File) -> Iterator[Page]:
    broken = 0
    with file.open() as stream:
        encoding = json.detect_encoding(stream.peek(4))
        lines = io.TextIOWrapper(stream, encoding, errors="surrogateescape" if "8" in encoding else "replace")
        for number, line in enumerate(iter(lambda: lines.readline(limits.RECORD_BYTES + 1), ""), 1):
            limits.check_size(len(line), limits.RECORD_BYTES, f"line {number}")
            if number == 1 and re.match(r"\s*\[\s*(\{|$)", line):
                raise limits.Unreadable(
                    "it is one JSON array; put an object on each line, as jq -c '.[]' does"
                )
            try:
                if not line.isspace() and (page := _page(_parse(line), file, number)):
                    yield page
            except limits.Unreadable as error:
                if (broken := broken + 1) <= _NAMED_LINES:
                    file.notes.append(f"line {number} is skipped: {error}")
    if broken > _NAMED_LINES:
        file.notes.append(f"{broken - _NAMED_LINES:,} more broken lines are skipped")


def _parse(line: str) -> dict[str, Any]:
    if not line.isascii():
        try:
            line.encode()
        except UnicodeEncodeError:
            line = text_of(line.encode("utf-8", "surrogateescape"))  # JSON should be UTF-8, and this is not
    try:
        record = json.loads(line.lstrip("\ufeff").rstrip(", \t\n"), strict=False)
    except json.JSONDecodeError as error:
        raise limits.Unreadable(f"it is not JSON ({error.msg}, column {error.colno})") from None
    except ValueError:
        raise limits.Unreadable("it holds a number of thousands of digits") from None
    except RecursionError:
        raise limits.Unreadable("it is nested too deeply") from None
    if not isinstance(record, dict):
        raise limits.Unreadable('it is not an object such as {"title": "…", "text": "…"}')
    return record


def _page(record: dict[str, Any], file: File, number: int) -> Page | None:
    title, text = record.get("title"), record.get("text")
    if not (title and text and isinstance(title, str) and isinstance(text, str)):
        title, text = _other_layout(record)
    if "&" in title:
        title = _ENTITY.sub(lambda entity: unescape(entity[0]), title)
    title, text = " ".join(well_formed(title).split()), well_formed(text).strip()
    if not text:
        return None
    url = record.get("url")
    place = well_formed(url) if url and isinstance(url, str) else f"{file.name}, line {number}"
    passage = Passage(f"{title} ({place})" if title else place, text)
    return Page(title or f"{file.stem}, line {number}", (passage,))


def _other_layout(record: dict[str, Any]) -> tuple[str, str]:
    fields = {name.strip().lower(): value for name, value in record.items()}
    title = next((_flat(fields[name]) for name in _TITLES if fields.get(name) not in (None, "")), "")
    if "lines" in fields and "id" in fields and isinstance(fields.get("text"), str):
        return fever.detokenize(title.replace("_", " ")), fever.detokenize(fields["text"])
    for name in _TEXTS:
        if fields.get(name) is not None:
            return title, _flat(fields[name])
    if fields.keys() <= {*_TITLES, *_TEXTS, "url"}:
        raise limits.Unreadable('it has no "text"')
    return title, _flat(record)


def _flat(value: Any, depth: int = 0) -> str:
    if depth > 100:
        raise limits.Unreadable("it is nested too deeply")
    if isinstance(value, dict):
        return "; ".join(
            f"{name}: {text}" for name, item in value.items() if (text := _flat(item, depth + 1))
        )
    if isinstance(value, list):
        return " ".join(_flat(item, depth + 1).strip() for item in value)
    return "" if value is None else str(value)

"""A Jupyter notebook: its prose, its code, and what the code printed."""

import json
from collections.abc import Iterator
from typing import Any

from thinkact.core.shapes import fits
from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.encoding import text_of, tidied
from thinkact.documents.readers.file import File, Part
from thinkact.documents.readers.html import parse, text_in
from thinkact.documents.readers.markdown import as_html

_TEXT = (str, [str])
_OUTPUT = {"text?": _TEXT, "data?": dict.fromkeys(("text/markdown?", "text/html?", "text/plain?"), _TEXT)}
_SHEET = {"cells": [{"source?": _TEXT, "input?": _TEXT, "outputs?": [_OUTPUT]}]}


def read(file: File) -> Iterator[Page]:
    text = text_of(file.read_bytes())
    try:
        notebook = json.loads(text)
    except ValueError:
        notebook = None
    if fits(notebook, _SHEET):
        sheets = [notebook]
    elif fits(notebook, {"worksheets": [_SHEET]}):
        sheets = notebook["worksheets"]
    else:
        raise limits.Unreadable("it is damaged, or no notebook")
    cells = [cell for sheet in sheets for cell in sheet["cells"]]
    limits.check_count(len(cells), limits.PARTS, "cells")
    parts: list[Part] = []
    title, headings = "", tuple[str, ...]()
    for number, cell in enumerate(cells, 1):
        source = _joined(cell.get("source") or cell.get("input"))
        if cell.get("cell_type") in ("markdown", "heading"):
            outline = parse(as_html(source), title).outline
            if outline.title != title:
                parts.append((f"cell {number}", title := outline.title, ()))
            for _, text, above in outline.parts():
                parts.append((f"cell {number}", text, headings := above or headings))
        else:
            lines = "\n".join([source, *map(_output, cell.get("outputs") or ())]).split("\n")
            parts.append(
                (f"cell {number}", "\n".join(line.rstrip() for line in lines if line.strip()), headings)
            )
    yield file.page(title, parts)


def _joined(text: str | list[str] | None) -> str:
    return tidied("".join(text or ""))


def _output(output: dict[str, Any]) -> str:
    shown = output.get("data") or {}
    if "text/markdown" in shown:
        return text_in(as_html(_joined(shown["text/markdown"])))
    if "<table" in (html := _joined(shown.get("text/html"))):
        return text_in(html)
    if "ename" in output:
        return _joined(f"{output['ename']}: {output.get('evalue', '')}")
    is_picture = any(kind.startswith("image/") for kind in shown)
    return "" if is_picture else text_in(html) or _joined(shown.get("text/plain") or output.get("text"))

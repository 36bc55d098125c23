"""Markdown, by way of the HTML that it stands for."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from thinkact.documents.pages import Page
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import parse

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(\w[\w -]*[:=].*?)\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"^title\s*[:=][ \t]*(.*)\n?", re.MULTILINE | re.IGNORECASE)
# Code comes first, so that nothing in it is taken for Obsidian's syntax.
_OBSIDIAN = re.compile(
    r"(?P<code>^[ \t>]*(?P<fence>```|~~~)(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)|`[^`\n]+`)"
    r"|(?P<embed>!?)\[\[(?P<target>[^\[\]|\n]+?)(?:\\?\|(?P<alias>[^\[\]\n]*))?\]\](?!\()"
    r"|(?<![\w%])%%(?:[^%\n]{1,999}|\n[^%]{1,9999})%%|[ \t]\^[a-z0-9]{6}$"
    r"|(?<![\w=])==(?P<marked>[^\s=](?:[^=\n]{0,999}[^\s=])?)==(?!=)"
    r"|(?<=>)[ ]?\[!(?P<callout>\w+)\][-+]?|(?P<note>\[\^[\w-]+\])",
    re.MULTILINE,
)
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|bmp|mp[34]|wav|webm|mov)$", re.IGNORECASE)
_FACTORS = re.compile(r"[A-Za-z0-9)%][A-Za-z0-9($€£]")
_REAL_TAG = re.compile(
    r"\s*(?:<!--|</?(?:a|b|i|u|p|s|br|hr|em|strong|code|kbd|sub|sup|span|div|img|center|details|summary|table|t[rdh]"
    r"|[uod]l|li|h[1-6]|pre|mark|small|strike|del|ins|font|picture|source|figure|blockquote|section|style|script)\b(?!-))",
    re.IGNORECASE,
)


def read(file: File) -> Iterator[Page]:
    text, title, fields = decode(file.read_bytes()), "", ""
    if front := _FRONT_MATTER.match(text):
        named = _TITLE.search(front[2])
        title = named[1].strip().strip("\"'") if named else ""
        text, fields = text[front.end() :], _TITLE.sub("", front[2], count=1)
    outline = parse(as_html(text), title).outline
    if fields.strip():
        outline.heading("Front matter", 2)
        outline.paragraph(fields)
    yield outline.document(file)


def as_html(markdown: str) -> str:
    return str(_renderer().render(_OBSIDIAN.sub(_without_obsidian, markdown)))


def _without_obsidian(found: re.Match[str]) -> str:
    if target := found["target"]:
        if found["embed"] and _ATTACHMENT.search(target):
            return ""  # what follows its bar is a width
        names = (name.strip() for name in target.split("#") if name and not name.startswith("^"))
        return found["alias"] or " > ".join(names)
    if found["callout"]:
        return f" {found['callout'].capitalize()}:"
    if found["note"]:
        return f"\\{found['note']}"  # or a footnote would be taken for a link's address
    return found["code"] or found["marked"] or ""


def _keep_products(state: StateCore) -> None:
    """In `20*30*40` the stars multiply."""
    for tokens in (block.children for block in state.tokens if block.children):
        opened = []
        for at, token in enumerate(tokens):
            if token.type in ("em_open", "strong_open"):
                opened.append(at)
            elif token.type in ("em_close", "strong_close"):
                pair = opened.pop(), at
                edges = [_beside(tokens, place) for place in pair]
                is_product = token.markup == "*" and _FACTORS.fullmatch(edges[0])
                if is_product or any(len(edge) == 2 and edge.isdecimal() for edge in edges):
                    for place in pair:
                        tokens[place] = Token("text", "", 0, content=token.markup)


def _beside(tokens: Sequence[Token], at: int) -> str:
    before = "".join(token.content for token in tokens[max(0, at - 2) : at])
    return before[-1:] + "".join(token.content for token in tokens[at + 1 : at + 3])[:1]


@cache
def _renderer() -> MarkdownIt:
    def tag_or_text(_: Any, tokens: Sequence[Token], at: int, *rest: Any) -> str:
        # `<name>` and `List<String>` are what the author wrote, not markup.
        content = tokens[at].content
        opens_script = tokens[at].type == "html_inline" and content.lower().startswith(("<script", "<style"))
        return content if _REAL_TAG.match(content) and not opens_script else escape(content)

    renderer = MarkdownIt("js-default", {"html": True, "breaks": True})
    renderer.core.ruler.push("products", _keep_products)
    for kind in ("html_inline", "html_block"):
        renderer.add_render_rule(kind, tag_or_text)
    return renderer

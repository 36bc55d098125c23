"""reStructuredText, by way of HTML. Sphinx's roles and directives are first reworded for docutils."""

import re
from collections.abc import Iterator
from html import escape

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import parse
from thinkact.documents.readers.inline import cell_html, wrapped

_ROLE = re.compile(r"(?<![\w`]):(?!(?:sup|sub|superscript|subscript|math):)[\w:-]{1,40}:`[~!]?([^`]{1,500})`")
_DIRECTIVE = re.compile(r"^( *)\.\. ([\w:-]+):: *(.*)((?:\n\1 +:[\w -]+:(?: .*)?$)*)", re.MULTILINE)
_FILLER = "\x01"
_KEPT = {"list-table", "csv-table", "table", "figure", "image", "math"}
_ADMONITIONS = {"attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"}
_CODE = {"code", "code-block", "sourcecode", "parsed-literal", "doctest", "testcode", "testoutput"}
_UNSHOWN = {
    *("toctree", "contents", "index", "include", "literalinclude", "raw", "meta", "highlight", "role"),
    *("default-role", "currentmodule", "module", "sectnum", "class", "rst-class", "tabularcolumns"),
}
_TAGS = {
    **dict.fromkeys(("paragraph", "term", "line", "caption", "rubric", "attribution", "title"), "p"),
    **dict.fromkeys(("literal_block", "doctest_block", "math_block"), "pre"),
    **{"superscript": "sup", "subscript": "sub", "bullet_list": "ul", "list_item": "li", "strong": "b"},
    **{"table": "table", "thead": "thead", "tbody": "tbody", "row": "tr"},
}
_NUMBERING = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}


def read(file: File) -> Iterator[Page]:
    data = file.read_bytes()
    limits.check_size(len(data), limits.MARKUP_BYTES)
    text = _DIRECTIVE.sub(_known_directive, _ROLE.sub(_known_role, decode(data).expandtabs()))
    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5
    settings.line_length_limit = limits.MARKUP_BYTES
    document = utils.new_document(file.name, settings)
    Parser().parse(text, document)
    yield parse(_html(document, 0).replace(_FILLER, "")).outline.document(file)


def _known_role(found: re.Match[str]) -> str:
    shown = re.sub(r"\s*<[^<>]*>$", "", found[1]) or found[1]
    # Of the same length, so that the columns of a table stay in line.
    return f"``{shown.strip().ljust(len(found[0]) - 4, _FILLER)}``"


def _known_directive(found: re.Match[str]) -> str:
    indent, name, argument, _ = found.groups()
    if name in _KEPT or name in _ADMONITIONS:
        return found[0]
    if name in _CODE:
        return f"{indent}::"
    if name in _UNSHOWN:
        return f"{indent}.. unshown"
    label = "" if ":" in name or name in ("only", "container", "function") else f"{name.capitalize()}: "
    return f"{indent}{label}{argument}".rstrip() + "\n"


def _html(node: nodes.Node, depth: int, substituting: bool = False) -> str:
    if not isinstance(node, nodes.Element):
        return escape(node.astext())
    children = list(node.children)
    if isinstance(node, nodes.system_message):  # what could not be parsed stays as it was written
        children = [child for child in children if isinstance(child, nodes.literal_block)]
        children *= node["level"] > 2
    elif isinstance(node, nodes.substitution_reference) and node.document and not substituting:
        meaning = node.document.substitution_defs.get(node["refname"])
        if meaning is not None and len(meaning.astext()) < 1000:
            children, substituting = list(meaning.children), True
    elif isinstance(node, nodes.comment | nodes.substitution_definition | nodes.image):
        return ""
    inner = "".join(
        [_html(child, depth + isinstance(node, nodes.section), substituting) for child in children]
    )
    match node:
        case nodes.title() if isinstance(node.parent, nodes.section):
            return wrapped(inner, f"h{min(depth, 6)}")
        case nodes.Element(tagname=name) if name in _ADMONITIONS:
            return inner.replace("<p>", f"<p>{name.capitalize()}: ", 1)
        case nodes.enumerated_list():
            style = _NUMBERING.get(node["enumtype"], "1")
            return f"<ol type={style} start={node.get('start', 1)}>{inner}</ol>"
        case nodes.entry():
            return cell_html(inner, node.get("morerows", 0) + 1, node.get("morecols", 0) + 1)
        case nodes.field() | nodes.option_list_item() | nodes.footnote() | nodes.citation():
            return wrapped(escape(": ".join(" ".join(child.astext().split()) for child in children)), "p")
        case nodes.footnote_reference() | nodes.citation_reference():
            return f"[{inner or '*'}]"
    return wrapped(inner, _TAGS.get(node.tagname or "", ""))

"""What a person reads on an HTML page: no scripts, menus, hidden parts or footnote marks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lxml import etree

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.archive import as_count
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html_table import OpenTable
from thinkact.documents.readers.inline import PLAIN, TextStyle, numeral, written
from thinkact.documents.readers.outline import Outline
from thinkact.language.sentences import unwrap

_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_UNREAD_TAGS = set("script style noscript template nav svg iframe select annotation rt".split())
_UNREAD_CLASSES = set("headerlink mw-editsection mw-ref mw-references-wrap navbox hatnote noprint".split())
_UNREAD_IN_WIKIS = {"reference", "references", "reflist", "sidebar", "ambox", "toc", "thumb", "zim-footer"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = _HEADINGS.keys() | set(
    """p div li dt dd pre blockquote section article header footer main aside figcaption caption summary
    address hr ul ol body center button table tr td th title""".split()
)
_STYLES = {
    "sup": "vertical-align:super",
    "sub": "vertical-align:sub",
    **dict.fromkeys(("s", "strike", "del"), "line-through"),
    **dict.fromkeys(("b", "strong"), "font-weight:bold"),
}
_RAISED = re.compile(r"vertical-align\s*:\s*(?:super|(sub))")
_BOLD = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)")
_CLASS_RULE = re.compile(r"(?:^|[},;/])\s*\w*\.([\w-]+)\s*\{([^{}]*)")
_SECOND_PARTS = {"msup": "vertical-align:super", "msub": "vertical-align:sub"}  # of MathML
# In XHTML `<title/>` is whole, but to an HTML parser it never ends.
_SELF_CLOSED = re.compile(r"<(title|script|style|iframe|textarea)\b([^<>]*)/>", re.IGNORECASE)


def read(file: File) -> Iterator[Page]:
    yield parse(decode(file.read_bytes())).outline.document(file)


def parse(html: str, title: str = "", wiki: bool = False) -> "HtmlReader":
    reading = HtmlReader(Outline(title), wiki)
    reading.feed(html)
    return reading


def text_in(html: str) -> str:
    """Return the text of an HTML fragment, with its headings as ordinary lines."""
    return "\n".join(text for _, text in parse(html, title="\0").outline.sections())


@dataclass(slots=True)
class _OpenElement:
    tag: str
    look: TextStyle = PLAIN
    bold: bool = False
    shown: bool = False  # though what is around it is not read
    children: int = 0
    numbering: str = ""  # of an ordered list
    number: int = 0  # of its next item
    step: int = 1


class HtmlReader:
    """A target for lxml's parser, which closes the tags that the page left open."""

    def __init__(self, outline: Outline, wiki: bool = False) -> None:
        self.outline, self.url, self.redirect, self.ambiguous = outline, "", "", False
        self._wiki = wiki
        self._unread_classes = _UNREAD_CLASSES | _UNREAD_IN_WIKIS if wiki else _UNREAD_CLASSES
        self._open = [_OpenElement("")]
        self._unread_from: int | None = None  # the depth of the element being passed over
        self._in_footer = False
        self._runs: list[tuple[str, TextStyle]] = []
        self._bold = True  # of all the runs
        self._marker = ""  # the number of a list item that has no text yet
        self._css: list[str] = []
        self._class_styles: dict[str, str] = {}
        self._tables: list[OpenTable] = []
        self._infobox: list[str] = []
        self._size = self._fed = 0

    def feed(self, html: str) -> None:
        self._fed += len(html)
        if html.strip():
            parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True, no_network=True)
            parser.feed(_SELF_CLOSED.sub(r"<\1\2></\1>", html).encode("utf-8", "replace"))
            parser.close()

    def add_styles(self, css: str) -> None:
        """Remember the rules for classes, by which word processors and e-books raise and strike text."""
        self._class_styles.update(_CLASS_RULE.findall(css))

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        classes = attributes.get("class", "").split()
        self._note_metadata(tag, attributes)
        if self._tables and (tag in ("svg", "i") or attributes.get("role") == "img") and tag != "img":
            self.data(attributes.get("aria-label") or (attributes.get("title", "") if classes else ""))
        if self._unread_from is None and self._is_unread(tag, classes, attributes):
            self._unread_from = len(self._open)
        element, parent = self._styled(tag, classes, attributes), self._open[-1]
        if self._unread_from == len(self._open) - 1:  # a list shows its chosen entry, and an icon has a title
            is_icon = (
                bool(self._tables)
                and (parent.tag, tag) == ("svg", "title")
                and not any(text.strip() for text, _ in self._runs)
            )
            element.shown = is_icon or (parent.tag == "select" and "selected" in attributes)
        if self._unread_from is None:
            if tag in _BLOCKS:
                self.flush()
            self._begin(element, classes, attributes)
        self._open[-1].children += 1
        self._open.append(element)
        limits.check_nesting(len(self._open) - 1)

    def _styled(self, tag: str, classes: list[str], attributes: Mapping[str, str]) -> _OpenElement:
        parent = self._open[-1]
        style = _STYLES.get(tag, "") + attributes.get("style", "").lower()
        style += "".join(self._class_styles.get(name, "") for name in classes)
        style += _SECOND_PARTS.get(parent.tag, "") if parent.children == 1 else ""
        if not style:
            return _OpenElement(tag, parent.look, parent.bold)
        raised = _RAISED.search(style) if tag not in _BLOCKS else None
        shift = (-1 if raised[1] else 1) if raised else parent.look.shift
        look = TextStyle(shift, parent.look.struck or "line-through" in style)
        return _OpenElement(tag, look, parent.bold or bool(_BOLD.search(style)))

    def _begin(self, element: _OpenElement, classes: list[str], attributes: Mapping[str, str]) -> None:
        parent = self._open[-1]
        if parent.tag == "mfrac":
            self.data(("/" if parent.children else " ") + ("(" if element.tag == "mrow" else ""))
        match element.tag:
            case "br":
                self._runs.append(("\n", PLAIN))
            case "msqrt":
                self.data("√(")
            case "ol" if "reversed" not in attributes or "start" in attributes:
                element.numbering = attributes.get("type", "1")
                element.number = as_count(attributes.get("start"))
                element.step = -1 if "reversed" in attributes else 1
            case "li" if parent.numbering:
                number = as_count(attributes.get("value"), parent.number)
                self._marker, parent.number = f"{numeral(number, parent.numbering)}. ", number + parent.step
            case "input" if attributes.get("type") in ("checkbox", "radio"):
                self.data("☒ " if "checked" in attributes else "☐ ")
            case "img" if self._tables and not self._wiki:  # an icon is often a cell's only content
                self.data(f" {attributes.get('alt') or attributes.get('title', '')} ")
            case "table":
                self._tables.append(OpenTable(self._wiki and "infobox" in classes))
            case "td" | "th" if self._tables:
                in_head = len(self._open) > 1 and self._open[-2].tag == "thead"
                self._tables[-1].start_cell(element.tag == "th" or in_head, attributes)

    def end(self, tag: str) -> None:
        if self._unread_from is None:
            if tag in _BLOCKS:
                self.flush()
            if tag == "li":
                self._marker = ""
            elif tag == "msqrt" or (tag == "mrow" and self._open[-2].tag == "mfrac"):
                self.data(")")
            elif tag in ("td", "th", "tr", "thead", "tbody", "table") and self._tables:
                self._end_in_table(tag, self._tables[-1])
        if tag == "style":
            self.add_styles("".join(self._css))
            self._css.clear()
        if len(self._open) > 1:
            self._open.pop()
        if self._unread_from == len(self._open):
            self._unread_from = None

    def _end_in_table(self, tag: str, table: OpenTable) -> None:
        table.in_cell = False
        if tag in ("tr", "table"):
            table.end_row()
        elif tag in ("thead", "tbody"):
            table.end_group()
        if tag == "table":
            self.take_table(table)
            self._tables.pop()

    def take_table(self, table: OpenTable) -> None:
        lines, tables = table.read()
        self.outline.tables.add(tables, self.outline.place)
        if text := "\n".join(lines):
            self._add(text, self._tables[:-1])

    def data(self, text: str) -> None:
        element = self._open[-1]
        if element.tag == "style":
            self._css.append(text)
        elif element.shown or (self._unread_from is None and not self._in_footer):
            is_laid_out = any(outer.tag == "pre" for outer in self._open[-4:])
            self._runs.append((text if is_laid_out else text.replace("\n", " "), element.look))
            self._bold &= element.bold or text.isspace()

    def comment(self, text: str) -> None:
        if self._wiki and text.endswith("htdig_noindex"):  # Kiwix's mark around its licence footer
            self._in_footer = not text.startswith("/")

    def close(self) -> None:
        self.flush()
        if self._infobox:
            self.outline.heading("Infobox", 2)
            self.outline.paragraph("\n".join(self._infobox))

    def _is_unread(self, tag: str, classes: list[str], attributes: Mapping[str, str]) -> bool:
        if tag in ("html", "body"):
            return False  # some pages are hidden until a script has run
        return (
            tag in _UNREAD_TAGS
            or (self._wiki and tag in ("figure", "title", "h1"))
            or not self._unread_classes.isdisjoint(classes)
            or attributes.get("hidden", "until-found") != "until-found"
            or attributes.get("role") == "navigation"
            or bool(_HIDDEN_STYLE.search(attributes.get("style", "")))
        )

    def _note_metadata(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "link" and attributes.get("rel") == "canonical":
            self.url = attributes.get("href", "")
        elif tag == "meta" and attributes.get("http-equiv") == "refresh":
            self.redirect = attributes.get("content", "").partition("=")[2].strip("'\" ")
        elif (
            attributes.get("id") == "disambigbox"
            or attributes.get("property") == "mw:PageProp/disambiguation"
        ):
            self.ambiguous = True

    def flush(self) -> None:
        text, self._runs = written(self._runs), []
        if text.strip():
            text, self._marker = self._marker + text.lstrip() if self._marker else text, ""
            block = next((outer.tag for outer in reversed(self._open) if outer.tag in _BLOCKS), "")
            if block == "title":
                self.outline.title = self.outline.title or " ".join(text.split())
            elif block in _HEADINGS and not self._tables:
                self.outline.heading(text, _HEADINGS[block])
            elif block == "pre":
                self._add(
                    "\n".join(line.rstrip() for line in text.splitlines() if line.strip()), self._tables
                )
            else:
                self._add(unwrap(text), self._tables)
            if not (self._tables and self._tables[-1].in_cell):
                self.outline.tables.pass_over(text)
        self._bold = True

    def _add(self, text: str, around: list[OpenTable]) -> None:
        limits.check_size(self._size + len(text), limits.TEXT_BYTES, "its text")
        limits.check_expansion(self._size + len(text), self._fed)  # a merged cell is repeated
        if around and around[-1].in_cell:
            around[-1].add(text, self._bold)
        elif any(table.is_infobox for table in self._tables):
            self._infobox.append(text)  # kept for the end, so that the article opens with its lead
        else:
            self._size += len(text)
            self.outline.paragraph(text)

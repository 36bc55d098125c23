"""An OpenDocument text or presentation, by way of HTML."""

from collections.abc import Iterator
from html import escape

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.archive import Element, as_count, opened
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import parse, text_in
from thinkact.documents.readers.inline import cell_html, numeral, wrapped
from thinkact.documents.readers.office import (
    Slide,
    check_not_encrypted,
    deck,
    style_of,
    text_properties,
    unread_object,
)
from thinkact.documents.readers.symbol_fonts import as_seen

_SIGNS = {"s": " ", "tab": " ", "line-break": "<br>"}
_UNSHOWN = {
    *("tracked-changes", "notes", "ruby-text", "binary-data", "title", "desc", "forms"),
    *("covered-table-cell", "table-of-content-source", "number", "page-number", "page-count"),
}
_MARGIN_SHAPES = {"page-number", "footer", "header", "date-time"}
_DEEPEST_STYLE = 20  # styles, each based on the next


def read(file: File) -> Iterator[Page]:
    with opened(file, "ODP" if file.kind == ".odp" else "ODT") as archive:
        check_not_encrypted(archive)
        content, styles = archive.xml("content.xml"), archive.optional_xml("styles.xml")
    document = _OpenDocument(content, styles)
    if pages := content.findall("body/*/page"):
        limits.check_count(len(pages), limits.PARTS, "slides")
        page = deck(file, map(document.slide, pages))
    else:
        page = _text(file, document, content, styles)
    file.notes += dict.fromkeys(document.unread)
    yield page


def _text(file: File, document: "_OpenDocument", content: Element, styles: Element) -> Page:
    outline = parse("".join(map(document.html, content.iterfind("body")))).outline
    margins = map(document.html, styles.iterfind("master-styles/master-page/*"))
    if texts := dict.fromkeys(filter(None, map(text_in, [*document.notes, *margins]))):
        outline.heading("Notes, headers and footers", 2)
        outline.paragraph("\n".join(texts))
    return outline.document(file)


class _OpenDocument:
    def __init__(self, content: Element, styles: Element) -> None:
        self.notes: list[str] = []
        self.unread: list[str] = []
        self._styles = {one.get("name"): one for root in (styles, content) for one in root.iter("style")}
        self._lists = {one.get("name"): one for root in (styles, content) for one in root.iter("list-style")}
        self._chapters, self._chapter_counts = styles.find("styles/outline-style"), list[int]()
        self._counts: dict[str, list[int]] = {}  # by a list's id, and by the style of the latest
        self._label = ""  # of a list item that has no paragraph yet
        self._looks: dict[str, dict[str, str]] = {}

    def slide(self, page: Element) -> Slide:
        titles = page.findall("frame[@class='title']")[:1]
        body = "".join(self.html(shape) for shape in page if shape not in titles)
        notes, self.notes = [*map(self._inside, page.iterfind("notes")), *self.notes], []
        return Slide("".join(map(self.html, titles)), body, "".join(notes))

    def html(self, element: Element) -> str:
        match element.tag:
            case "span":
                return self._styled(element)
            case "p" | "h":
                return self._paragraph(element)
            case "list":
                return self._list(element)
            case "note":
                mark = wrapped(escape(element.findtext("note-citation", "")), "sup")
                self._label = f"{mark} "
                self.notes += [self._inside(body) for body in element.iterfind("note-body")]
                return mark
            case "annotation":
                label, self._label = (
                    self._label,
                    escape(f"Comment by {element.findtext('creator') or 'someone'}: "),
                )
                self.notes.append("".join(map(self.html, element.iterfind("p"))))
                self._label = label
                return ""
            case "object" | "object-ole":
                self.unread.append(unread_object("a formula, chart or sheet"))
            case "table":
                return wrapped(self._inside(element), "table")
            case "table-header-rows":
                return wrapped(self._inside(element), "thead")
            case "table-row":
                return wrapped(self._inside(element), "tr")
            case "table-cell":
                return self._cell(element)
            case tag if (
                tag in _UNSHOWN or element.get("class") in _MARGIN_SHAPES or element.get("display") == "none"
            ):
                return ""
        return _SIGNS.get(element.tag) or self._inside(element)

    def _inside(self, element: Element) -> str:
        parts = [self.html(child) + escape(child.tail or "") for child in element]
        return escape(element.text or "") + "".join(parts)

    def _look(self, name: str) -> dict[str, str]:
        if name not in self._looks:
            look, style = dict[str, str](), self._styles.get(name)
            for _ in range(_DEEPEST_STYLE):
                if style is not None:
                    own = text_properties(style)
                    look = own | {"title": "yes"} | look if style.get("name") == "Title" else own | look
                    style = self._styles.get(style.get("parent-style-name", ""))
            self._looks[name] = look
        return self._looks[name]

    def _styled(self, element: Element) -> str:
        look = self._look(element.get("style-name", ""))
        if look.get("display") == "none":
            return ""
        height, struck = style_of(look)
        shift = {1: "sup", -1: "sub"}.get(height, "")
        html = self._inside(element)
        if not len(element):
            font = look.get("font-name", "").rstrip("0123456789")  # a second use of a font is numbered
            html = escape(as_seen(element.text or "", font, self.unread))
        return wrapped(html, shift, struck=struck, bold=look.get("font-weight") == "bold")

    def _paragraph(self, element: Element) -> str:
        label, self._label = self._label, ""
        level = int("title" in self._look(element.get("style-name", "")))
        if element.tag == "h":
            level = min(as_count(element.get("outline-level")) or 1, 10)
            if not label and element.get("is-list-header") != "true":
                label = _next_label(self._chapters, self._chapter_counts, level, element.get("start-value"))
        return wrapped(label + self._styled(element), f"h{min(level, 6)}" if level else "div")

    def _list(self, element: Element) -> str:
        around = [element, *element.iterancestors("list")]
        name = next(filter(None, (one.get("style-name") for one in around)), "")
        if len(around) == 1:
            goes_on = name if element.get("continue-numbering") == "true" else ""
            counts = self._counts.get(element.get("continue-list") or goes_on, []) if name else []
            self._counts[element.get("id") or name] = self._counts[name] = counts
        counts = self._counts.setdefault(around[-1].get("style-name", ""), [])
        html = []
        for item in element:
            if item.tag == "list-item" and len(item) and item[0].tag != "list":
                self._label = _next_label(self._lists.get(name), counts, len(around), item.get("start-value"))
            html.append(self._inside(item))
            self._label = ""
        return "".join(html)

    def _cell(self, cell: Element) -> str:
        down, across = (as_count(cell.get(f"number-{way}-spanned")) for way in ("rows", "columns"))
        html = cell_html(self._inside(cell), down, across)
        repeats = as_count(cell.get("number-columns-repeated"))
        limits.check_expansion(len(html) * repeats * 100, len(html))
        return html * repeats


def _next_label(style: Element | None, counts: list[int], depth: int, restart: str | None) -> str:
    levels = {as_count(level.get("level")): level for level in ([] if style is None else style)}
    starts = [as_count(levels[at].get("start-value")) if at in levels else 1 for at in range(1, depth + 1)]
    following = counts[depth - 1] + 1 if len(counts) >= depth else starts[-1]
    counts[:] = [*(counts + starts[len(counts) :])[: depth - 1], as_count(restart, following)]
    if depth not in levels or not (own := levels[depth]).get("num-format"):
        return ""
    shown = range(max(0, depth - as_count(own.get("display-levels"))), depth)
    numbers = ".".join(numeral(counts[at], levels.get(at + 1, own).get("num-format", "1")) for at in shown)
    return escape(f"{own.get('num-prefix', '')[:50]}{numbers}{own.get('num-suffix', '')[:50]} ")

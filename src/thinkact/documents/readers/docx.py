"""A Word document, by way of HTML. The libraries for it lose list numbers, text boxes or raised digits."""

import re
from collections.abc import Iterator
from html import escape

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.archive import Archive, Element, as_count, opened
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import parse
from thinkact.documents.readers.inline import cell_html, numeral, wrapped
from thinkact.documents.readers.mail import html_in
from thinkact.documents.readers.office import MATH_TAGS, graphic, math, unread_object
from thinkact.documents.readers.symbol_fonts import SYMBOL_FIELD, UNKNOWN, as_seen, is_private

_SIGNS = {"tab": " ", "ptab": " ", "br": "<br>", "cr": "<br>", "noBreakHyphen": "-"}
_UNSHOWN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "rt"}
_HEADING_STYLE = re.compile(r"heading (\d)|title", re.IGNORECASE)
_MARGINS = re.compile(r"word/(footnotes|endnotes|comments)\.xml|word/(header|footer)\d*\.xml")
_OFF = (None, "0", "false", "off")
_DEEPEST_STYLE = 20  # styles, each based on the next
_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_LONGEST_LABEL = 100


def read(file: File) -> Iterator[Page]:
    with opened(file, "DOCX") as archive:
        main = next((name for name in archive.names if re.fullmatch(r"word/document\d*\.xml", name)), None)
        if main is None:
            raise limits.Unreadable("it is not a DOCX")
        document = _WordDocument(archive, main)
        outline = parse(document.html(archive.xml(main))).outline
        margins = [
            parse(document.html(archive.xml(name))) for name in filter(_MARGINS.fullmatch, archive.names)
        ]
    file.notes += dict.fromkeys(document.unread)
    if texts := dict.fromkeys(text for margin in margins for _, text in margin.outline.sections()):
        outline.heading("Notes, headers and footers", 2)
        outline.paragraph("\n".join(texts))
    yield outline.document(file)


class _WordDocument:
    def __init__(self, archive: Archive, main: str) -> None:
        self._archive, self._related = archive, archive.related(main)
        self._styles = {one.get("styleId"): one for one in archive.optional_xml("word/styles.xml")}
        self._numbering = Numbering(archive.optional_xml("word/numbering.xml"))
        self.unread: list[str] = []  # what could not be read
        self._notes: dict[tuple[str, str], int] = {}
        self._inherited: dict[tuple[str | None, str], str | None] = {}

    def html(self, element: Element) -> str:
        match element.tag:
            case "t":
                return self._as_seen(element.text or "", self._font(element.getparent(), element.text or ""))
            case "instrText" | "fldSimple" if symbol := SYMBOL_FIELD.match(
                element.text or element.get("instr", "")
            ):
                return self._inside(element) or self._as_seen(chr(int(symbol[1])), symbol[2])
            case "OLEObject":
                self.unread.append(unread_object(element.get("ProgID", "")))
            case "sym":
                code = element.get("char", "")
                sign = chr(int(code, 16)) if re.fullmatch("[0-9A-Fa-f]{2,4}", code) else UNKNOWN
                return self._as_seen(sign, element.get("font", ""))
            case "ddList":
                entries = [one.get("val", "") for one in element.iterfind("listEntry")]
                chosen = as_count(setting(element, "result") or setting(element, "default"), 0)
                return escape("".join(entries[chosen : chosen + 1]))
            case "altChunk":
                return self._inserted(self._related.get(element.get("id"), ("", ""))[1])
            case "docPr" | "imagedata":  # an icon in a table is often the cell's only content
                in_table = next(element.iterancestors("tc"), None) is not None
                text = element.get("descr") or element.getparent().get("alt") or element.get("title", "")
                return f" {escape(text)} " if in_table else ""
            case "comment":
                return wrapped(escape(f"Comment by {element.get('author', 'someone')}:"), "p") + self._inside(
                    element
                )
            case "r":
                return self._run(element)
            case "p":
                return self._paragraph(element)
            case "tbl":
                return self._table(element)
            case "footnoteReference" | "endnoteReference":
                key = (element.tag.removesuffix("Reference"), element.get("id"))
                return f"<sup>{self._notes.setdefault(key, len(self._notes) + 1)}</sup>"
            case "footnoteRef" | "endnoteRef":
                note = next(element.iterancestors("footnote", "endnote"), element)
                return f"<sup>{self._notes.get((note.tag, note.get('id')), '')}</sup> "
            case "checkBox":
                ticked = setting(element, "checked" if element.find("checked") is not None else "default")
                return "☐ " if ticked in _OFF else "☒ "
            case "chart" | "relIds":
                return graphic(self._archive, self._related, element)
            case tag if tag in MATH_TAGS:
                return math(element, self.html)
            case tag if tag in _UNSHOWN:
                return ""
        return _SIGNS.get(element.tag) or self._inside(element)

    def _font(self, run: Element, text: str) -> str:
        own = run.find("rPr/rFonts")
        styled = self._styles.get(setting(run, "rPr/rStyle") or "")
        fonts = styled.find("rPr/rFonts") if own is None and styled is not None else own
        named = {} if fonts is None else fonts.attrib
        return str(named.get("ascii") or (named.get("hAnsi", "") if is_private(text) else ""))

    def _as_seen(self, text: str, font: str) -> str:
        return escape(as_seen(text, font, self.unread))

    def _inserted(self, name: str) -> str:
        ending = name.lower().rpartition(".")[2]
        if ending == "txt":
            return wrapped(escape(self._text(name)), "pre")
        if ending in ("html", "htm", "xhtml"):
            html = self._text(name)
        elif ending in ("mht", "mhtml"):
            html = html_in(self._archive.read(name))
        else:
            html = ""
        if not html:
            self.unread.append(
                f"the inserted part {name[-60:]} is not read; open the file in Word and save it"
            )
        return wrapped(re.sub(r"(?is)<head\b.*?</head>|</?(?:html|body)\b[^>]*>", "", html), "div")

    def _text(self, name: str) -> str:
        return decode(self._archive.read(name))

    def _inside(self, element: Element) -> str:
        return "".join([self.html(child) for child in element])

    def _styled(self, style_id: str | None, path: str) -> str | None:
        """A setting of a style, or of one that it is based on."""
        if (style_id, path) not in self._inherited:
            value, style = None, self._styles.get(style_id) if style_id else None
            for _ in range(_DEEPEST_STYLE):
                if style is None or (value := setting(style, path)) is not None:
                    break
                style = self._styles.get(setting(style, "basedOn") or "")
            self._inherited[style_id, path] = value
        return self._inherited[style_id, path]

    def _run(self, run: Element) -> str:
        own = {one.tag: one.get("val", "") for one in run.iterfind("rPr/*")}

        def look(name: str) -> str | None:
            return own[name] if name in own else self._styled(own.get("rStyle"), f"rPr/{name}")

        if look("vanish") not in _OFF:
            return ""
        height = look("position") or "0"  # in half points; a small one only adjusts the line
        shift = {"superscript": "sup", "subscript": "sub"}.get(look("vertAlign") or "", "")
        if not shift and as_count(height.removeprefix("-"), 0) > 2:
            shift = "sub" if height.startswith("-") else "sup"
        struck = look("strike") not in _OFF or look("dstrike") not in _OFF
        return wrapped(self._inside(run), shift, struck=struck, bold=look("b") not in _OFF)

    def _paragraph(self, paragraph: Element) -> str:
        style_id = setting(paragraph, "pPr/pStyle")

        def layout(path: str) -> str | None:
            return setting(paragraph, path) or self._styled(style_id, path)

        label = ""
        if (list_id := layout("pPr/numPr/numId")) and paragraph.find("pPr/rPr/del") is None:
            label = self._numbering.label(list_id, as_count(layout("pPr/numPr/ilvl"), 0))
        # A style's id is in the author's language, and its name is always in English.
        heading = _HEADING_STYLE.fullmatch(self._styled(style_id, "name") or "")
        level = int(heading[1] or 1) if heading else 0 if layout("pPr/outlineLvl") in (None, "9") else 2
        html = self._inside(paragraph)
        bold = "" if self._styled(style_id, "rPr/b") in _OFF else "b"
        return wrapped(html and f"{escape(label)} {html}", bold, f"h{min(level, 6)}" if level else "div")

    def _table(self, table: Element) -> str:
        rows: list[list[tuple[list[int], str]]] = []  # each cell's height and width, and its HTML
        above: dict[int, list[int]] = {}
        html = []
        source = [row for row in _within(table, "tr") if row.find("trPr/del") is None]
        for row in source:
            place = as_count(setting(row, "trPr/gridBefore"), 0)
            rows.append([([1, place], "")] if place else [])
            for cell in _within(row, "tc"):
                span = [1, as_count(setting(cell, "tcPr/gridSpan"))]
                if setting(cell, "tcPr/vMerge") in ("", "continue") and place in above:
                    above[place][0] += 1
                elif setting(cell, "tcPr/hMerge") in ("", "continue") and rows[-1]:
                    rows[-1][-1][0][1] += span[1]
                else:
                    above[place] = span
                    rows[-1].append((span, self._inside(cell)))
                place += span[1]
        look = table.find("tblPr/tblLook")
        styled = self._styled(setting(table, "tblPr/tblStyle"), "tblStylePr[@type='firstRow']") is not None
        stands_out = styled and look is not None and look.get("firstRow") not in _OFF
        for place, (row, cells) in enumerate(zip(source, rows, strict=True)):
            is_header = setting(row, "trPr/tblHeader") not in _OFF
            bold = "b" if stands_out and not place else ""
            parts = (
                cell_html(wrapped(inner, bold), down, across, is_header) for (down, across), inner in cells
            )
            html.append(wrapped("".join(parts), "tr"))
        return wrapped("".join(html), "table")


def _within(root: Element, tag: str) -> Iterator[Element]:
    """The outermost elements with this tag, through any wrappers."""
    for child in root:
        if child.tag == tag:
            yield child
        elif child.tag not in _UNSHOWN:
            yield from _within(child, tag)


def setting(element: Element | None, path: str) -> str | None:
    found = None if element is None else element.find(path)
    return None if found is None else str(found.get("val", ""))


class Numbering:
    def __init__(self, root: Element) -> None:
        self._lists = {one.get("numId"): one for one in root.iterfind("num")}
        self._shapes = {one.get("abstractNumId"): one for one in root.iterfind("abstractNum")}
        self._linked = {setting(one, "styleLink"): one for one in self._shapes.values()}
        self._counts: dict[Element, dict[int, int]] = {}  # lists of one shape count together
        self._restarted: set[tuple[str, int]] = set()

    def label(self, list_id: str, depth: int) -> str:
        """Count the list's next item and return its label. A bullet has none."""
        own = self._lists.get(list_id)
        shape = self._shapes.get(setting(own, "abstractNumId"))
        if own is None or shape is None:
            return ""
        if link := setting(shape, "numStyleLink"):
            shape = self._linked.get(link, shape)

        def level(at: int) -> Element:
            changed = own.find(f"lvlOverride[@ilvl='{at}']/lvl")
            return shape.find(f"lvl[@ilvl='{at}']") if changed is None else changed

        def start(at: int) -> int:
            return as_count(
                setting(own, f"lvlOverride[@ilvl='{at}']/startOverride") or setting(level(at), "start")
            )

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            style = "" if setting(level(depth), "isLgl") is not None else setting(level(at), "numFmt")
            return numeral(counts.get(at, start(at)), _STYLES.get(style or "", "1"))

        counts = {at: count for at, count in self._counts.get(shape, {}).items() if at <= depth}
        restarts = own.find(f"lvlOverride[@ilvl='{depth}']/startOverride") is not None
        if restarts and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts.pop(depth, None)
        counts[depth] = counts.get(depth, start(depth) - 1) + 1
        self._counts[shape] = {at: start(at) for at in range(min(depth, 9))} | counts
        if setting(level(depth), "numFmt") == "bullet":
            return ""
        return re.sub(r"%([1-9])", number, (setting(level(depth), "lvlText") or "")[:_LONGEST_LABEL])

"""A PowerPoint deck, slide by slide, with its tables, charts, diagrams and notes."""

from collections.abc import Iterator
from html import escape

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.archive import Archive, Element, as_count, opened
from thinkact.documents.readers.file import File
from thinkact.documents.readers.inline import cell_html, numeral, wrapped
from thinkact.documents.readers.office import MATH_TAGS, Slide, deck, graphic, math, unread_object
from thinkact.documents.readers.reading_order import Box, in_reading_order
from thinkact.documents.readers.symbol_fonts import as_seen, is_private

_MAIN = "ppt/presentation.xml"
_MARGIN_SHAPES = {"sldNum", "ftr", "hdr", "dt", "sldImg"}
_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_FRAMES = ("spPr/xfrm", "grpSpPr/xfrm", "xfrm")
_ON = ("1", "true")


def read(file: File) -> Iterator[Page]:
    with opened(file, "PPTX") as archive:
        related, slides = archive.related(_MAIN), list[Slide]()
        for entry in archive.xml(_MAIN).iterfind("sldIdLst/sldId"):
            limits.check_count(len(slides), limits.PARTS, "slides")
            key = entry.get("id")  # that of the relationship, which `xml` writes over the plain one
            if key not in related:
                raise limits.Unreadable(f"it is damaged: slide {len(slides) + 1} is missing")
            slides.append(_SlidePart(archive, related[key][1], file.notes).slide())
    file.notes[:] = dict.fromkeys(file.notes)
    yield deck(file, slides)


class _SlidePart:
    def __init__(self, archive: Archive, name: str, unread: list[str]) -> None:
        self._archive, self._name, self._related = archive, name, archive.related(name)
        self._title, self._unread = "", unread

    def slide(self) -> Slide:
        body = self._html(self._archive.xml(self._name))
        notes = [name for kind, name in self._related.values() if kind in ("notesSlide", "comments")]
        return Slide(
            self._title, body, "".join(self._html(self._archive.optional_xml(name)) for name in notes)
        )

    def _html(self, element: Element) -> str:
        match element.tag:
            case "t":
                fonts = ("rPr/sym", "rPr/latin") if is_private(element.text or "") else ("rPr/latin",)
                names = (
                    font.get("typeface") for path in fonts for font in element.getparent().iterfind(path)
                )
                return escape(as_seen(element.text or "", next(filter(None, names), ""), self._unread))
            case "oleObj":
                self._unread.append(unread_object(element.get("progId", "")))
            case "cm":
                return wrapped(f"Comment: {escape(element.findtext('text', ''))}", "p") + self._inside(
                    element
                )
            case "br":
                return "<br>"
            case "r":
                look = {key: value for part in element.iterfind("rPr") for key, value in part.items()}
                height = look.get("baseline", "0")
                shift = "" if height in ("0", "0%") else "sub" if height.startswith("-") else "sup"
                struck = look.get("strike", "noStrike") != "noStrike"
                return wrapped(self._inside(element), shift, struck=struck, bold=look.get("b") in _ON)
            case "sp":
                role = next((holder.get("type") for holder in element.iterfind("nvSpPr/nvPr/ph")), None)
                if role in ("title", "ctrTitle") and not self._title:
                    self._title = self._inside(element)
                    return ""
                return "" if role in _MARGIN_SHAPES else self._inside(element)
            case "spTree" | "grpSp":
                return self._shapes(element)
            case "txBody":
                return self._paragraphs(element)
            case "tbl":
                return self._table(element)
            case "chart" | "relIds":
                return graphic(self._archive, self._related, element)
            case "Fallback":
                return ""
            case tag if tag in MATH_TAGS:
                return math(element, self._html)
        return self._inside(element)

    def _inside(self, element: Element) -> str:
        return "".join([self._html(child) for child in element])

    def _shapes(self, group: Element) -> str:
        """A shape with no place of its own, such as a slide's main text, comes first."""
        unplaced, boxes = [], []
        for shape in group:
            frame = next((one for path in _FRAMES for one in shape.iterfind(path)), None)
            corner, size = (None, None) if frame is None else (frame.find("off"), frame.find("ext"))
            if not (html := self._html(shape)) or corner is None or size is None:
                unplaced.append(html)
                continue
            left, top = (as_count(corner.get(axis), 0) for axis in "xy")
            end = left + as_count(size.get("cx"), 0), top + as_count(size.get("cy"), 0)
            boxes.append(Box((left, top), end, html))
        return "".join([*unplaced, *in_reading_order(boxes)])

    def _paragraphs(self, body: Element) -> str:
        html = []
        counts: dict[int, int] = {}
        for paragraph in body.iterfind("p"):
            if not "".join(paragraph.itertext()).strip():
                continue
            depth = as_count(next((layout.get("lvl") for layout in paragraph.iterfind("pPr")), None), 0)
            numbered, label = paragraph.find("pPr/buAutoNum"), ""
            counts = {at: count for at, count in counts.items() if at < depth + (numbered is not None)}
            if numbered is not None:
                counts[depth] = max(counts.get(depth, 0) + 1, as_count(numbered.get("startAt")))
                label = f"{numeral(counts[depth], _STYLES.get(numbered.get('type', '')[:7], '1'))}. "
            html.append(wrapped(label + self._inside(paragraph), "p"))
        return "".join(html)

    def _table(self, table: Element) -> str:
        has_header = any(layout.get("firstRow") in _ON for layout in table.iterfind("tblPr"))
        rows = []
        for place, row in enumerate(table.iterfind("tr")):
            cells = (
                cell_html(
                    wrapped(self._inside(cell), bold=has_header and not place),
                    as_count(cell.get("rowSpan")),
                    as_count(cell.get("gridSpan")),
                )
                for cell in row.iterfind("tc")
                if cell.get("hMerge") not in _ON and cell.get("vMerge") not in _ON
            )
            rows.append(wrapped("".join(cells), "tr"))
        return wrapped("".join(rows), "table")

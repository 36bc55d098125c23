"""What the readers of office files share: formulas, charts, slides and OpenDocument styles."""

from collections.abc import Callable, Iterable
from html import escape
from typing import NamedTuple

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.archive import ENCRYPTED, Archive, Element
from thinkact.documents.readers.cells import plain, shown
from thinkact.documents.readers.file import File, Part
from thinkact.documents.readers.html import text_in
from thinkact.documents.readers.inline import TextStyle, wrapped

MATH_TAGS = {"sup", "sub", "d", "rad", "nary", "num", "den", "m", "mr", "eqArr", "lim", "acc", "bar", "fName"}


def math(element: Element, inner: Callable[[Element], str]) -> str:
    """Write a part of a formula so that it cannot run into the next."""

    def sign(path: str, usual: str) -> str:
        return escape(next((one.get("val", "") for one in element.iterfind(path)), usual))

    def inside(tag: str) -> list[str]:
        return list(map(inner, element.iterfind(tag)))

    match element.tag:
        case "d":
            parts = (inner(part) for part in element if part.tag != "dPr")
            return sign("dPr/begChr", "(") + sign("dPr/sepChr", "|").join(parts) + sign("dPr/endChr", ")")
        case "m":
            return f" [{'; '.join(inside('mr'))}] "
        case "mr" | "eqArr":
            return (", " if element.tag == "mr" else "; ").join(inside("e"))
        case "lim":
            return f"({''.join(map(inner, element))}) "
        case "fName":
            return f" {''.join(map(inner, element))} "
        case "acc" | "bar":
            return "".join(inside("e")) + sign("accPr/chr", "\u0302" if element.tag == "acc" else "\u0305")
        case "rad":
            degree, body = "".join(inside("deg")), "".join(inside("e"))
            return f" root({degree}, {body})" if degree else f"√({body})"
        case "nary":
            return (
                f" {sign('naryPr/chr', '∫')}{''.join(inside('sub') + inside('sup'))} {''.join(inside('e'))}"
            )
    html, text = "".join(map(inner, element)), "".join(element.itertext()).strip()
    term = html if text.isalnum() else f"({html})"
    if element.tag in ("num", "den"):
        return f" {term}/" if element.tag == "num" else f"{term} "
    if not text or text.lstrip("-−").isdecimal():
        return wrapped(html, element.tag)
    return f"{'^' if element.tag == 'sup' else '_'}{term} "


def unread_object(program: str) -> str:
    return f"an embedded object ({program[:40] or 'of another program'}) is not read"


def graphic(archive: Archive, related: dict[str, tuple[str, str]], element: Element) -> str:
    """Return the text of a chart or a diagram, which is kept in a part of its own."""
    kind, name = related.get(element.get("id") or element.get("dm"), ("", ""))
    if kind not in ("chart", "diagramData"):
        return ""
    root = archive.optional_xml(name)
    lines = ["".join(text.text or "" for text in line.iter("t")) for line in root.iter("p")]
    for series in root.iter("ser"):
        label = " ".join(value.text or "" for value in series.iterfind("tx//v"))
        categories = {point.get("idx"): _category(point) for point in _points(series, "cat", "xVal")[::-1]}
        for point in _points(series, "val", "yVal"):
            value = shown(float(point.findtext("v", "")), series.findtext("val//formatCode", ""))
            names = ", ".join(filter(None, (label, categories.get(point.get("idx")))))
            lines.append(f"{names}: {value}" if names else value)
    return "".join(wrapped(escape(line), "p") for line in lines)


def _category(point: Element) -> str:
    """A date is kept as a number of days."""
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, from_excel

    text = str(point.findtext("v", ""))
    number_format = point.get("formatCode") or point.getparent().findtext("formatCode", "")
    if not (is_date_format(number_format) and _is_number(text) and 0 <= float(text) < 2_900_000):
        return text
    from_1904 = any(one.get("val", "1") in ("1", "true") for one in point.getroottree().iterfind("date1904"))
    return shown(plain(from_excel(float(text), CALENDAR_MAC_1904 if from_1904 else CALENDAR_WINDOWS_1900)))


def _points(series: Element, *axes: str) -> list[Element]:
    points = [point for axis in axes for point in series.iterfind(f"{axis}//pt")]
    return [point for point in points if "cat" in axes or _is_number(point.findtext("v", ""))]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


class Slide(NamedTuple):
    title: str  # each is HTML
    body: str
    notes: str


def deck(file: File, slides: Iterable[Slide]) -> Page:
    parts: list[Part] = []
    name = ""
    for number, slide in enumerate(slides, 1):
        title = " ".join(text_in(slide.title).split())
        headings = (title,) if 0 < len(title) <= 150 else ()
        name = "".join(headings) if number == 1 else name
        parts.append((f"slide {number}", f"{title}\n{text_in(slide.body)}".strip(), headings))
        parts.append((f"notes of slide {number}", text_in(slide.notes), headings))
    return file.page(name, parts)


def check_not_encrypted(archive: Archive) -> None:
    if archive.optional_xml("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise limits.Unreadable(ENCRYPTED)


def text_properties(style: Element) -> dict[str, str]:
    return {key: value for part in style.iterfind("text-properties") for key, value in part.items()}


def style_of(style: dict[str, str]) -> TextStyle:
    height = style.get("text-position", "0").partition(" ")[0].rstrip("%")
    shift = 0 if height == "0" else -1 if height.startswith(("-", "sub")) else 1
    return TextStyle(shift, style.get("text-line-through-style", "none") != "none")

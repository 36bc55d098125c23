"""What Word and PowerPoint files share: formulas, charts and diagrams, as HTML."""

from collections.abc import Callable
from html import escape

from thinkact.documents.readers.archive import Archive, Element
from thinkact.documents.readers.cells import shown
from thinkact.documents.readers.inline import wrapped

# The parts of a formula, with what is written around each.
_MATH = {"sup": "<sup>{}</sup>", "sub": "<sub>{}</sub>", "d": "({})", "rad": "√({})"}
MATH_TAGS = {*_MATH, "num", "den"}


def math(element: Element, inner: Callable[[Element], str]) -> str:
    html = "".join(map(inner, element))
    if element.tag in _MATH:
        return _MATH[element.tag].format(html)
    term = html if "".join(element.itertext()).strip().isalnum() else f"({html})"
    return f" {term}/" if element.tag == "num" else term


def graphic(archive: Archive, related: dict[str, tuple[str, str]], element: Element) -> str:
    """The text of a chart or a diagram, which is kept in a part of its own."""
    kind, name = related.get(element.get("id") or element.get("dm"), ("", ""))
    if kind not in ("chart", "diagramData"):
        return ""
    root = archive.optional_xml(name)
    lines = ["".join(text.text or "" for text in line.iter("t")) for line in root.iter("p")]
    for series in root.iter("ser"):
        label = " ".join(value.text or "" for value in series.iterfind("tx//v"))
        categories = {point.get("idx"): point.findtext("v") for point in _points(series, "cat", "xVal")[::-1]}
        for point in _points(series, "val", "yVal"):
            value = shown(float(point.findtext("v", "")), series.findtext("val//formatCode", ""))
            names = ", ".join(filter(None, (label, categories.get(point.get("idx")))))
            lines.append(f"{names}: {value}" if names else value)
    return "".join(wrapped(escape(line), "p") for line in lines)


def _points(series: Element, *axes: str) -> list[Element]:
    points = [point for axis in axes for point in series.iterfind(f"{axis}//pt")]
    return [point for point in points if "cat" in axes or _is_number(point.findtext("v", ""))]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True

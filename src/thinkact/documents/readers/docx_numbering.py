"""The numbers of a Word document's lists and headings, which the file does not store but counts."""

import re

from thinkact.documents.readers.archive import Element, whole
from thinkact.documents.readers.inline import numeral

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_LONGEST_LABEL = 100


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
        """Of the next item. A bullet has none."""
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
            return whole(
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

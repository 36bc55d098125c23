"""AsciiDoc, by way of HTML. Python's one whole implementation is under the GPL, and can run commands."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from html import escape, unescape

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import parse
from thinkact.documents.readers.inline import cell_html, numeral, wrapped

_FENCE = re.compile(r"-{4,}|\.{4,}|/{4,}|\+{4,}|[|,]={3,}|```.*")
_LAYOUT = re.compile(r"={4,}|\*{4,}|_{4,}|--|\+|'{3}|<<<|//.*|[a-z]+::\S*\[.*\]|:!?[\w-]+!?:")
_ATTRIBUTE = re.compile(r":([\w-]+): +(.*)")
_HEADING = re.compile(r"(={1,6}|#{1,6}) +(.+?)(?: +=+)?")
_ITEM = re.compile(r"\s*(?:(\.{1,5})|\*{1,5}|-|(\d+\.|<\d+>)) +(.*)")
_TERM = re.compile(r"(\S.{0,200}?)(?::{2,4}|;;)(?: +(.*))?")
_CELL = re.compile(r"(?:(?<!\S)(?:(\d+)?(?:\.(\d+))?\+)?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|")
_VERBATIM = re.compile(
    r"`\+?([^`]{1,999}?)\+?`|pass:\w*\[([^\]]{0,999})\]|(?<![\w+])\+(\S[^+]{0,200}?)\+(?![\w+])"
)
_NUMBERING = "1aiAI"
_INLINE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\[\[[\w:., -]+\]\]|(?:image|icon|anchor|indexterm):[^\s\[]{0,500}\[[^\]]{0,500}\]", ""),
        (r"footnote:[\w-]*\[([^\]]{0,999})\]", r" (\1)"),
        (r"(?:link:|xref:|mailto:|(?=https?://))([^\s\[]{1,999})\[\]", r"\1"),
        (r"(?:link:|xref:|mailto:|https?://|kbd:|btn:|stem:)[^\s\[]{0,999}\[([^\]]{1,999}?)\^?\]", r"\1"),
        (r"&lt;&lt;(?:[^,&\s]{1,200}, ?)?(\w[^&]{0,200})&gt;&gt;", r"\1"),
        (r"\[\.?(?:line-through|strike)\](#{1,2}|\*)(.{1,999}?)\1", r"<s>\2</s>"),
        (r"(?<![\w*])(\*\*?)(\S(?:[^*]{0,999}\S)?)\1(?![\w*])", r"<b>\2</b>"),
        (r"(?:\[[\w. -]{1,50}\])?(?<![\w#&])(__?|##?)(\S(?:.{0,999}?\S)??)\1(?![\w#])", r"\2"),
        (r"\^([^\s^]{1,50})\^", r"<sup>\1</sup>"),
        (r"~([^\s~]{1,50})~", r"<sub>\1</sub>"),
        (r" \+(?:\n|$)", "<br>"),
    )
]


def read(file: File) -> Iterator[Page]:
    data = file.read_bytes()
    limits.check_size(len(data), limits.MARKUP_BYTES)
    yield parse("".join(_AsciiDoc(decode(data)).blocks())).outline.document(file)


class _AsciiDoc:
    def __init__(self, text: str) -> None:
        self._lines = deque(line.rstrip() for line in text.split("\n"))
        self._attributes = {"nbsp": " ", "sp": " ", "empty": "", "plus": "+", "vbar": "|", "cpp": "C++"}
        self._options = ""  # of the next block
        self._counts: list[int] = []  # of the open lists
        self._size, self._expanded = len(text), 0

    def blocks(self) -> Iterator[str]:
        while self._lines:
            line = self._lines.popleft()
            if attribute := _ATTRIBUTE.fullmatch(line):
                self._attributes[attribute[1]] = self._substituted(attribute[2])
            elif line.startswith("[") and line.endswith("]"):
                self._options += line
            elif re.match(r"\.[^\s.\d]", line):
                yield wrapped(self._inline(line[1:]), "p")
            elif _FENCE.fullmatch(line) or (line and not _LAYOUT.fullmatch(line)):
                yield self._block(line)
                self._options = ""

    def _block(self, line: str) -> str:
        if _FENCE.fullmatch(line):
            end, lines = "```" if line.startswith("`") else line, []
            while self._lines and (inner := self._lines.popleft()) != end:
                lines.append(inner)
            if line[0] in "|,":
                return self._table(lines, line[0])
            return "" if line[0] == "/" else "\n".join(lines) if line[0] == "+" else _verbatim(lines)
        if heading := _HEADING.fullmatch(line):
            self._counts = []
            return wrapped(self._inline(heading[2]), f"h{len(heading[1])}")
        lines = [line]
        while self._lines and not _starts_block(self._lines[0]):
            lines.append(self._lines.popleft())
        if item := _ITEM.fullmatch(line):
            lines[0] = f"{self._label(len(item[1])) if item[1] else item[2] or ''} {item[3]}"
        elif line.startswith(" "):
            return _verbatim(lines)
        elif term := _TERM.fullmatch(line):
            lines[0] = f"{term[1]}: {term[2] or ''}"
        following = next((line for line in self._lines if line), "")
        if not (_ITEM.fullmatch(following) or following == "+"):
            self._counts = []
        return wrapped(self._inline("\n".join(lines)), "p")

    def _label(self, depth: int) -> str:
        start = re.search(r"start=(\d{1,9})", self._options)
        self._counts = (self._counts + [0] * depth)[:depth]
        self._counts[-1] = int(start[1]) if start else self._counts[-1] + 1
        return f"{numeral(self._counts[-1], _NUMBERING[depth - 1])}."

    def _table(self, lines: list[str], separator: str) -> str:
        cells: list[tuple[int, int, str]] = []  # across, down and text
        if separator == "," or "csv" in self._options:
            records = [record for record in csv.reader(lines) if record]
            cells, first = (
                [(1, 1, text) for record in records for text in record],
                len(records[0] if records else ""),
            )
        else:
            _, *parts = _CELL.split("\n".join(lines))
            for across, down, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                cells.append((min(int(across or 1), 1000), int(down or 1), text.replace("\\|", "|")))
            first = sum(cell[0] for cell in cells[: len(_CELL.findall(next(filter(None, lines), "")))])
        width = self._declared_width() or first
        has_header = "noheader" not in self._options and ("header" in self._options or lines[1:2] == [""])
        html, taken, number = ["<table><tr>"], dict[int, int](), 0  # how much of each row is filled
        for across, down, text in cells:
            html.append(cell_html(self._inline(text), down, across, has_header and not number))
            for row in range(number, number + min(down, 100)):
                taken[row] = taken.get(row, 0) + across
            if taken.get(number, 0) >= width:
                html.append("</tr><tr>")
                number += 1
        return "".join([*html, "</tr></table>"])

    def _declared_width(self) -> int:
        declared = re.search(r'cols=(?:"([^"]*)"|([^,\]]*))', self._options)
        columns = re.split("[,;]", declared[1] or declared[2] or "") if declared else []
        if len(columns) == 1 and columns[0].isdecimal():
            return int(columns[0])
        return sum(int(times[1]) if (times := re.match(r"\s*(\d+)\*", one)) else 1 for one in columns)

    def _substituted(self, text: str) -> str:
        def value(name: re.Match[str]) -> str:
            found = self._attributes.get(name[1], name[0])
            self._expanded += len(found)
            limits.check_expansion(self._expanded, self._size)
            return found

        return re.sub(r"\{([\w-]+)\}", value, text)

    def _inline(self, text: str) -> str:
        """What is verbatim becomes character references, which no rule of markup matches."""
        parts = _VERBATIM.split(self._substituted(text))
        html = "".join(
            escape(unescape(part), quote=False) if at % 4 == 0 else "".join(f"&#{ord(c)};" for c in part)
            for at, part in enumerate(parts)
            if part
        )
        for pattern, replacement in _INLINE:
            html = pattern.sub(replacement, html)
        return html


def _starts_block(line: str) -> bool:
    patterns = (_FENCE, _LAYOUT, _ITEM, _TERM, _ATTRIBUTE)
    return not line or (line[0], line[-1]) == ("[", "]") or any(one.fullmatch(line) for one in patterns)


def _verbatim(lines: list[str]) -> str:
    return wrapped(escape("\n".join(lines)), "pre")

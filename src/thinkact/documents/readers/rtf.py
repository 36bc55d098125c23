"""Rich Text Format, by way of HTML. The libraries for it read 10⁶ as 106."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from html import escape

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.encoding import tidied
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import parse, text_in
from thinkact.documents.readers.inline import cell_html, wrapped
from thinkact.documents.readers.office import unread_object
from thinkact.documents.readers.symbol_fonts import SYMBOL_FIELD, UNKNOWN, as_seen, in_font

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|\\'(?P<byte>[0-9a-fA-F]{2})|\\(?P<sign>.)"
    rb"|(?P<brace>[{}])|(?P<text>[^\\{}\r\n]+)|[\r\n]+|.",
    re.DOTALL,
)
_SIGNS = {"line": "\n", "tab": " ", "emspace": " ", "enspace": " ", "~": " ", "_": "-", "nestcell": "; "}
_SIGNS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”"}
_SIGNS |= {"emdash": "—", "endash": "–", "bullet": "•"}
_UNSHOWN = set("fonttbl colortbl stylesheet info pict fldinst nonshppict shprslt objdata sp".split())
_SHOWN_THOUGH_OPTIONAL = {"shpinst", "footnote", "annotation", "listtext"}
_MARGINS = re.compile(r"footnote|annotation|(?:header|footer)[lrf]?")
_CHARSETS = {
    **{77: "mac-roman", 128: "cp932", 129: "cp949", 134: "gbk", 136: "cp950", 161: "cp1253", 162: "cp1254"},
    **{
        163: "cp1258",
        177: "cp1255",
        178: "cp1256",
        186: "cp1257",
        204: "cp1251",
        222: "cp874",
        238: "cp1250",
    },
}
_HEADING_STYLE = re.compile(rb"\{\\s(\d+)[^{};]{0,999}?(?:heading ([1-6])|title);", re.IGNORECASE)
_SYMBOL_FONT = re.compile(rb"\\f(\d+)\\f[^;]{0,60}?charset2\b[^;]{0,99}?[ }]([A-Z][\w ]*)(?:\{[^{}]*\})?;")
_SYMBOL_FIELD = re.compile(rb"\{\\\*\\fldinst (SYMBOL [^{}]{1,80})\}(?=\{\\fldrslt(?:\\\w+ ?)*\})")
_OBJECT = re.compile(rb"\\objclass ([\w.]+)")


def read(file: File) -> Iterator[Page]:
    data = file.read_bytes()
    if b"{\\rtf" not in data[:64]:
        raise limits.Unreadable("it is damaged, or no RTF file")
    document = _RichText(data)
    file.notes += document.unread
    outline = parse("".join(document.body.html)).outline
    if margins := text_in("".join(document.margins.html)):
        outline.heading("Notes, headers and footers", 2)
        outline.paragraph("\n".join(dict.fromkeys(margins.split("\n"))))
    yield outline.document(file)


def _symbol(field: re.Match[bytes]) -> bytes:
    """Word leaves the result of such a field empty."""
    symbol = SYMBOL_FIELD.match(field[1].decode("latin-1"))
    return b"{\\uc0\\u%d }" % ord(in_font(chr(0xF000 + int(symbol[1])), symbol[2])) if symbol else b""


@dataclass
class _RtfCell:
    right: int = 0  # its edge, in twips
    joins: str = ""  # `clvmrg` or `clmrg`, if it is part of the cell above it or before it
    html: str = ""
    down: int = 1


@dataclass
class _Story:
    """A stream of paragraphs and tables: the body, or all that stands in the margins."""

    html: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)  # of the open paragraph or cell
    cells: list[str] = field(default_factory=list)  # of the open row
    rows: list[list[_RtfCell]] = field(default_factory=list)

    def take(self) -> str:
        html, self.runs = "".join(self.runs), []
        return html

    def end_paragraph(self, level: int) -> None:
        if self.rows:
            self._end_table()
        self.html.append(wrapped(self.take(), f"h{level}" if level else "p"))

    def end_row(self, layout: list[_RtfCell]) -> None:
        self.rows.append([replace(cell, html=html) for cell, html in zip(layout, self.cells, strict=False)])
        if extra := self.cells[len(layout) :]:
            last = layout[-1].right if layout else 0
            self.rows[-1] += [_RtfCell(last + at, html=html) for at, html in enumerate(extra, 1)]
        self.cells = []

    def _end_table(self) -> None:
        """A cell spans as many columns as there are edges, of any row, within it."""
        edges = {
            edge: at for at, edge in enumerate(sorted({cell.right for row in self.rows for cell in row}), 1)
        }
        above: dict[int, _RtfCell] = {}
        kept: list[list[tuple[_RtfCell, int]]] = []
        for row in self.rows:
            kept.append([])
            left = 0
            for cell in row:
                if cell.joins == "clvmrg" and left in above:
                    above[left].down += 1
                elif cell.joins == "clmrg" and kept[-1]:
                    kept[-1][-1][0].right = cell.right
                else:
                    above[left] = cell
                    kept[-1].append((cell, left))
                left = edges[cell.right]
        lines = (
            "".join(cell_html(one.html, one.down, edges[one.right] - at) for one, at in cells)
            for cells in kept
        )
        self.html.append(wrapped("".join(wrapped(line, "tr") for line in lines), "table"))
        self.rows = []


@dataclass
class _Group:
    story: _Story | None  # None in a group that is not shown
    font: int = 0
    shift: str = ""
    struck: bool = False
    bold: bool = False
    hidden: bool = False
    deleted: bool = False
    in_table: bool = False
    is_bullet: bool = False
    level: int = 0  # of a heading
    stand_ins: int = 1  # characters that follow each Unicode one, for old programs


class _RichText:
    def __init__(self, data: bytes) -> None:
        self.body, self.margins = _Story(), _Story()
        self._groups = [_Group(self.body)]
        self._levels = {int(style): int(level or 1) for style, level in _HEADING_STYLE.findall(data)}
        self._code_page, self._fonts, self._default_font = "cp1252", dict[int, str](), 0
        self._bytes, self._units = bytearray(), bytearray()  # not yet decoded: a character may take two
        self._skipped, self._optional = 0, False
        self._layout, self._joins = list[_RtfCell](), ""
        self._symbol_fonts = {int(number): name.decode() for number, name in _SYMBOL_FONT.findall(data)}
        self.unread = [unread_object(name.decode()) for name in dict.fromkeys(_OBJECT.findall(data))]
        data = _SYMBOL_FIELD.sub(_symbol, data)
        at = data.index(b"{\\rtf")
        while token := _TOKEN.match(data, at):
            at = token.end() + (max(0, int(token["number"] or 0)) if token["word"] == b"bin" else 0)
            self._take(token)
            if token["brace"] and len(self._groups) == 1:
                break
        self._decode()
        for story in (self.body, self.margins):
            story.runs[:0] = [f"{cell} " for cell in story.cells]
            story.end_paragraph(0)

    def _take(self, token: re.Match[bytes]) -> None:
        sign = token["sign"] or b""
        text = bytes.fromhex(token["byte"].decode()) if token["byte"] else token["text"]
        if text := sign if sign in (b"\\", b"{", b"}") else text:
            if kept := text[self._skipped :]:
                if self._units:
                    self._decode()
                self._bytes += kept if self._groups[-1].story else b""
            self._skipped = max(0, self._skipped - len(text))
        elif token["word"] == b"u" and token["number"]:
            if self._bytes:
                self._decode()
            self._units += (int(token["number"]) % 2**16).to_bytes(2, "little")
            self._skipped = self._groups[-1].stand_ins
        elif token["brace"]:
            self._decode()
            self._skipped = 0
            self._enter() if token["brace"] == b"{" else self._leave()
        elif word := token["word"] or sign:
            self._decode()
            self._obey(word.decode("latin-1"), int(token["number"] or 1))

    def _enter(self) -> None:
        self._groups.append(replace(self._groups[-1]))
        limits.check_nesting(len(self._groups))

    def _leave(self) -> None:
        left = self._groups.pop()
        if left.story is self.margins and self._groups[-1].story is self.body:
            self.margins.end_paragraph(0)

    def _decode(self) -> None:
        if self._bytes or self._units:
            font = self._groups[-1].font
            encoding = "latin-1" if font in self._symbol_fonts else self._fonts.get(font, self._code_page)
            self._write(self._bytes.decode(encoding, "replace") + self._units.decode("utf-16-le", "replace"))
            self._bytes.clear()
            self._units.clear()

    def _write(self, text: str) -> None:
        group = self._groups[-1]
        if group.story and not group.hidden and not group.deleted:
            font = self._symbol_fonts.get(group.font, "")
            text = (
                in_font(text, font).replace(UNKNOWN, "")
                if group.is_bullet
                else as_seen(text, font, self.unread)
            )
            html = escape(tidied(text)).replace("\n", "<br>")
            group.story.runs.append(wrapped(html, group.shift, struck=group.struck, bold=group.bold))

    def _obey(self, word: str, number: int) -> None:
        group = self._groups[-1]
        optional, self._optional = self._optional, word == "*"
        if word in _UNSHOWN or (optional and word not in _SHOWN_THOUGH_OPTIONAL):
            group.story = None
        elif word in _SIGNS:
            self._write(_SIGNS[word])
        elif group.story and _MARGINS.fullmatch(word):
            self._groups[-1] = _Group(self.margins, group.font)
        else:
            self._set_encoding(group, word, number)
            self._set_look(group, word, number)
            if group.story:
                self._lay_out(group, group.story, word, number)

    def _set_encoding(self, group: _Group, word: str, number: int) -> None:
        match word:
            case "uc":
                group.stand_ins = max(0, number)
            case "f":
                group.font = number
            case "deff":
                group.font = self._default_font = number
            case "fcharset" if number in _CHARSETS:
                self._fonts[group.font] = _CHARSETS[number]
            case "mac":
                self._code_page = "mac-roman"
            case "ansicpg" if number:
                self._code_page = codecs.lookup({10000: "mac-roman"}.get(number, f"cp{number}")).name

    def _set_look(self, group: _Group, word: str, number: int) -> None:
        match word:
            case "plain":
                group.shift, group.font = "", self._default_font
                group.struck = group.bold = group.hidden = group.deleted = False
            case "super" | "sub" | "nosupersub":
                group.shift = {"super": "sup", "sub": "sub"}.get(word, "")
            case "up" | "dn":
                group.shift = ("sup" if word == "up" else "sub") if number > 2 or number == 1 else ""
            case "strike" | "striked":
                group.struck = bool(number)
            case "listtext" | "pntext":
                group.is_bullet = True
            case "b":
                group.bold = bool(number)
            case "v":
                group.hidden = bool(number)
            case "deleted":
                group.deleted = bool(number)

    def _lay_out(self, group: _Group, story: _Story, word: str, number: int) -> None:
        match word:
            case "pard":
                group.in_table, group.level = False, 0
            case "s":
                group.level = self._levels.get(number, 0)
            case "outlinelevel" if 0 <= number < 6:
                group.level = group.level or number + 1
            case "intbl":
                group.in_table = True
            case "par" | "sect" | "page" | "\n" | "\r":
                story.runs.append("<br>") if group.in_table else story.end_paragraph(group.level)
            case "trowd":
                self._layout = []
            case "clvmrg" | "clmrg":
                self._joins = word
            case "cellx":
                self._layout.append(_RtfCell(number, self._joins))
                self._joins = ""
            case "cell":
                story.cells.append(story.take())
            case "row":
                story.end_row(self._layout)

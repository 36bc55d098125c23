"""An HTML table while it is read: where each cell falls, given the spans of those before it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from thinkact.documents import limits
from thinkact.documents.readers.archive import as_count
from thinkact.documents.readers.cells import Merge, Sheet
from thinkact.documents.readers.grid import Table
from thinkact.documents.readers.table_lines import table_lines

_WIDEST_SPAN = 1000  # HTML's own limit


@dataclass
class _OpenCell:
    is_header: bool
    down: int
    across: int
    paragraphs: list[str] = field(default_factory=list)
    bold: bool = True


class OpenTable:
    def __init__(self, is_infobox: bool) -> None:
        self.is_infobox, self.in_cell = is_infobox, False
        self.sheet, self._number = Sheet(""), 1
        self._cells: list[_OpenCell] = []  # of the open row
        self._taken: dict[int, int] = {}  # by place, the last row that a cell above reaches
        self._spanned = 0
        self._settled = 0  # the merges of the groups that have ended
        self._headers: set[int] = set()
        self._labelled: list[int] = []  # places of the rows that are one name and its value

    def start_cell(self, is_header: bool, attributes: Mapping[str, str]) -> None:
        down, across = as_count(attributes.get("rowspan")), as_count(attributes.get("colspan"))
        self._cells.append(_OpenCell(is_header, down or 2**16, min(across or 1, _WIDEST_SPAN)))
        self.in_cell = True

    def add(self, text: str, bold: bool) -> None:
        self._cells[-1].paragraphs += text.splitlines()
        self._cells[-1].bold &= bold

    def end_row(self) -> None:
        cells, self._cells = self._cells, []
        texts: list[str] = []
        for cell in cells:
            while self._taken.get(len(texts), 0) >= self._number:
                texts.append("")
            left, bottom = len(texts), self._number + cell.down - 1
            is_alone = len(cells) == 1 and not left and not self.is_infobox
            texts += ["\n".join(cell.paragraphs) if is_alone else joined(cell.paragraphs)]
            texts += [""] * (cell.across - 1)
            if cell.down > 1 or cell.across > 1:
                self.sheet.merges.append(Merge(self._number, bottom, left, len(texts) - 1))
            if cell.down > 1:
                self._taken.update(dict.fromkeys(range(left, len(texts)), bottom))
        self._spanned += len(texts) - len(cells)
        limits.check_count(self._spanned, limits.MERGED_CELLS, "merged cells")
        held = [cell for cell in cells if cell.paragraphs]
        if held and all(cell.is_header for cell in held) and (len(held) > 1 or cells[-1].is_header):
            self._headers.add(self._number)
        elif [cell.is_header for cell in held] == [True, False] and len(cells) == 2:
            self._labelled.append(len(self.sheet.rows))
        self.sheet.add(self._number, list(texts), texts, all(cell.bold for cell in held))
        self._number += 1

    def end_group(self) -> None:
        """End a `thead` or `tbody`, and cut short the cells that would reach out of it."""
        own = self.sheet.merges[self._settled :]
        self.sheet.merges[self._settled :] = [
            one._replace(bottom=min(one.bottom, self._number - 1)) for one in own
        ]
        self._settled += len(own)
        self._taken.clear()

    def read(self) -> tuple[list[str], list[Table]]:
        rows, pairs = self.sheet.rows, []
        if self.is_infobox or not any(row.number in self._headers and len(row.texts) > 1 for row in rows):
            self._headers.clear()
            for row in (rows[place] for place in self._labelled):
                pairs.append(row._replace(texts=list(row.texts)))
                name, value = filter(None, row.texts)
                row.texts[:] = [f"{name.rstrip(':')}: {value}"]
        lines, tables = table_lines(self.sheet, self._headers or ([0] if self.is_infobox else []))
        return lines, [Table("", [], pairs)] if pairs else tables


def joined(paragraphs: list[str]) -> str:
    ended = [
        text if text.endswith((".", ",", ":", ";", "!", "?", "。")) else f"{text},"
        for text in paragraphs[:-1]
    ]
    return " ".join([*ended, *paragraphs[-1:]])

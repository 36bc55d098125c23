"""A table set in a document, as lines that can each be read and quoted alone, and as rows to be queried."""

from collections.abc import Collection

from thinkact.documents import limits
from thinkact.documents.readers.cells import Row, Sheet
from thinkact.documents.readers.grid import Covered, Table, column_names, fill_merged, header_top, spread
from thinkact.documents.readers.header import filled, header_place, kind_of, share_of_names
from thinkact.documents.readers.outline import row_text


def table_lines(
    sheet: Sheet, declared: Collection[int] = (), names: list[str] | None = None
) -> tuple[list[str], list[Table]]:
    """Return the lines, and a table for each header.

    `declared` are the header rows, and `names` carries columns over pages.
    """
    covered, rows = fill_merged(sheet), sheet.rows
    names = [] if names is None else names
    headers = _declared(rows, declared, covered) if declared else _guessed(rows, covered, names)
    lines, size, place, tables = [], 0, 0, [Table("", list(names), [])]
    while place < len(rows):
        row = rows[place]
        if place in headers:
            names[:] = column_names(rows[place : headers[place] + 1], covered)
            place = headers[place]
            lines.append(row_text((), list(dict.fromkeys(names))))
            tables.append(Table("", list(names), []))
        elif filled(row) == 1 and (row.number in covered or len(row.texts) == 1):
            lines.append(row_text((), row.texts))
            tables[-1].rows += [] if row.number in covered else [row]
        else:
            across = covered.get(row.number, ())
            spread(row, [at for at in sorted(across) if at < len(names) and names[at] != names[at - 1]])
            lines.append(row_text(names, row.texts))
            tables[-1].rows += [] if row.texts == names else [row]
        limits.check_size(size := size + len(lines[-1]), limits.TEXT_BYTES, "its text")
        place += 1
    return lines, [table for table in tables if table.rows]


def _declared(rows: list[Row], declared: Collection[int], covered: Covered) -> dict[int, int]:
    """The first and last place of each header. Authors also mark a row as one just to make it bold."""
    headers: dict[int, int] = {}
    top = None
    for place, row in enumerate(rows):
        if row.number not in declared or (len(row.texts) == 1 and top is None):
            top = None
        elif top is not None and place - top < 3 and rows[place - 1].number in covered:
            headers[top] = place
        elif place + 1 < len(rows) and _may_head(rows, place, headers):
            headers[top := place] = place
        else:
            top = None
    return headers


def _may_head(rows: list[Row], place: int, headers: dict[int, int]) -> bool:
    if not headers:
        return True
    row, above = rows[place], rows[place - 1]
    if next(reversed(headers.values())) == place - 1 and filled(above) >= filled(row):
        # A header has rows under it, unless it was only a title.
        return share_of_names(row) == 1 and not share_of_names(above)
    is_total = any(kind_of(text) == "number" for text in row.texts)
    return not is_total and (filled(rows[place - 1]) == 1 or share_of_names(row) > 0.3)


def _guessed(rows: list[Row], covered: Covered, names: list[str]) -> dict[int, int]:
    place = header_place(rows)
    if place is None or filled(rows[place]) == 1:
        return {}
    is_named = share_of_names(rows[place]) > 0.5 or 2 * len({*rows[place].texts} & {*names}) > len(names)
    if names and not rows[place].marked and not is_named:
        return {}
    return {header_top(rows, place, covered): place}

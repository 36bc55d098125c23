"""Keep the middle of a long CSV file on disk. Its layout shows only near its ends, gaps and headers."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import compress, count, zip_longest

from thinkact.documents.readers.cells import Row
from thinkact.documents.readers.grid import Table
from thinkact.documents.readers.header import SAMPLE, share_of_names

_ALWAYS_KEPT = 2000  # rows

Numbered = tuple[int, list[str]]


class Spill:
    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._scratch = scratch
        self._numbers: dict[int, int] = {}  # a kept row's number in the file, by its new one
        scratch.execute("CREATE TABLE rows (after, number, texts, PRIMARY KEY (after, number)) WITHOUT ROWID")

    @property
    def is_used(self) -> bool:
        return bool(self._numbers)

    def kept(self, rows: Iterable[Numbered]) -> Iterator[Numbered]:
        """Yield the rows that show the layout, numbered as if the others had never been there."""
        waiting: deque[tuple[int, int, list[str]]] = deque()
        last = 0
        for number, gap, texts, is_plain in _marked(rows):
            waiting.append((number, gap, texts))
            if is_plain and len(waiting) > SAMPLE:
                number, _, texts = waiting.popleft()
                self._scratch.execute("INSERT INTO rows VALUES (?, ?, ?)", (last, number, json.dumps(texts)))
            while waiting and not is_plain:
                number, gap, texts = waiting.popleft()
                self._numbers[last := last + gap] = number
                yield last, texts

    def rows_of(self, table: Table) -> Iterator[Row]:
        """Yield all the rows of a table that was found among the kept ones."""
        query = "SELECT number, texts FROM rows WHERE after >= ? AND after < ? ORDER BY after, number"
        for row, following in zip_longest(table.rows, table.rows[1:]):
            yield row._replace(number=self._numbers[row.number])
            # The last kept row may be blank in this table's columns, if another table stands beside it.
            end = min(row.number + SAMPLE, following.number) if following else row.number + SAMPLE
            for number, stored in self._scratch.execute(query, (row.number, end)):
                whole = json.loads(stored)
                texts = [whole[at] if at < len(whole) else "" for at in table.on_sheet]
                if any(texts) and texts != table.columns:
                    yield Row(number, list(texts), texts)


def _marked(rows: Iterable[Numbered]) -> Iterator[tuple[int, int, list[str], bool]]:
    """Each row with the gap before it, and whether it is far below the last change. A blank ends them."""
    used: set[int] = set()
    last = usual = alike = 0
    had_digits = False
    for number, texts in rows:
        if not any(texts):
            continue
        gap, has_digits = number - last, any(text[:1].isdigit() for text in texts)
        if gap != usual or (had_digits and not has_digits and share_of_names(Row(number, [], texts))):
            used.clear()
        own = set(compress(count(), texts))
        alike = alike + 1 if own <= used else 0
        yield number, gap, texts, number > _ALWAYS_KEPT and alike > 2 * SAMPLE
        used |= own
        last, usual, had_digits = number, gap, has_digits
    yield last + 1, 1, [], False

"""Lists that start alike, each item stored once. So a conversation grows with its length, not its square.

A list is the number of its last link. A link holds one item, and points to the list before it.
The statements that a list takes grow with what is new in it, since each may cross a network.
"""

import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from thinkact.store.sql.database import Database, portions

_EMPTY = 0
_ITEMS = """
WITH RECURSIVE chain (earlier, item) AS (
    SELECT earlier, item FROM links WHERE number = ?
    UNION ALL SELECT links.earlier, links.item FROM links JOIN chain ON number = chain.earlier
    WHERE links.earlier < number
)
SELECT item FROM chain ORDER BY earlier
"""
_LONGEST_START = """
WITH RECURSIVE wanted (place, item) AS (VALUES {wanted}), chain (length, link) AS (
    SELECT 0, CAST(? AS BIGINT)
    UNION ALL SELECT length + 1, (
        SELECT number FROM links
        WHERE earlier = link AND item = (SELECT item FROM wanted WHERE place = length)
    ) FROM chain WHERE link IS NOT NULL
)
SELECT length, link FROM chain WHERE link IS NOT NULL ORDER BY length DESC LIMIT 1
"""
_UNUSED_LINKS = """
WITH RECURSIVE used (link) AS (
    SELECT history FROM runs WHERE history IS NOT NULL
    UNION SELECT messages FROM entries WHERE messages IS NOT NULL
    UNION SELECT earlier FROM links JOIN used ON number = link
)
DELETE FROM links WHERE number IN (SELECT number FROM links EXCEPT SELECT link FROM used)
"""
_UNUSED_ITEMS = "DELETE FROM items WHERE number IN (SELECT number FROM items EXCEPT SELECT item FROM links)"


@dataclass(frozen=True)
class SharedLists:
    """Use it inside a transaction, so that no list is swept away between two statements."""

    database: Database

    def keep(self, texts: Sequence[str]) -> int:
        """Store a list whose items are given as JSON, and return its number."""
        digests = [hashlib.sha256(text.encode()).digest() for text in texts]
        numbers = self._numbers(digests)
        new = {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in numbers}
        for marks, portion in portions(sorted(new.items()), "(?, ?)"):
            sql = f"INSERT INTO items (digest, item) VALUES {marks} ON CONFLICT DO NOTHING"
            self.database.write(sql, [value for pair in portion for value in pair])
        numbers |= self._numbers(list(new))
        return self.chain([numbers[digest] for digest in digests])

    def chain(self, items: Sequence[int]) -> int:
        link = _EMPTY
        for _, portion in portions(items):
            wanted = ", ".join(f"({place}, ?)" for place in range(len(portion)))
            [(length, link)] = self.database.query(_LONGEST_START.format(wanted=wanted), [*portion, link])
            link = functools.reduce(self._link, portion[length:], link)
        return link

    def items(self, link: int) -> list[int]:
        return [row[0] for row in self.database.query(_ITEMS, (link,))]

    def read(self, link: int, known: dict[int, Any]) -> list[Any]:
        """Read a list. `known` holds the items that have been read so far, and gains the others."""
        numbers = self.items(link)
        for marks, portion in portions(list(set(numbers) - known.keys())):
            rows = self.database.query(f"SELECT number, item FROM items WHERE number IN ({marks})", portion)
            known.update((number, json.loads(text)) for number, text in rows)
        return [known[number] for number in numbers]

    def sweep(self) -> None:
        """Remove what no run uses."""
        self.database.write(_UNUSED_LINKS)
        self.database.write(_UNUSED_ITEMS)

    def _numbers(self, digests: Sequence[bytes]) -> dict[bytes, int]:
        return {
            row[0]: row[1]
            for marks, portion in portions(digests)
            for row in self.database.query(
                f"SELECT digest, number FROM items WHERE digest IN ({marks})", portion
            )
        }

    def _link(self, earlier: int, item: int) -> int:
        pair = (earlier, item)
        self.database.write("INSERT INTO links (earlier, item) VALUES (?, ?) ON CONFLICT DO NOTHING", pair)
        return int(self.database.query("SELECT number FROM links WHERE earlier = ? AND item = ?", pair)[0][0])

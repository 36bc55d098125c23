"""The store in one file, for the processes of one machine."""

import os
from collections.abc import Sequence
from pathlib import Path

from thinkact.store.sql.batches import Batch
from thinkact.store.sql.runs import SqlStore
from thinkact.store.sqlite.database import SqliteDatabase
from thinkact.store.sqlite.migrations import MIGRATIONS
from thinkact.store.sqlite.presence import FilePresence

_MOST_ROWS = 500
_FENCED_INSERT = """
INSERT INTO entries (run, key, kind, started, seconds, request, result)
SELECT column1, column3, column4, column5, column6, column7, column8 FROM (VALUES {})
WHERE column2 = (SELECT driver FROM runs WHERE id = column1) ON CONFLICT DO NOTHING
"""


class SqliteStore(SqliteDatabase, SqlStore):
    def __init__(self, path: str | os.PathLike[str] | None = None, *, lazy: bool = False) -> None:
        file = None if path is None else Path(path).expanduser().resolve()
        SqliteDatabase.__init__(self, file / "runs.sqlite" if file and file.is_dir() else file, MIGRATIONS)
        SqlStore.__init__(self, FilePresence(self.path), threads=1 if file else 0)
        if not lazy:
            self.open()

    def _insert_batches(self, batches: Sequence[Batch]) -> set[str]:
        """Every step waits for this twice, so where it can, it takes one statement and not four."""
        rows = [(batch, row) for batch in batches for row in batch.rows]
        plain = all(batch.rows for batch in batches) and not any(row.messages for _, row in rows)
        if plain and len(rows) <= _MOST_ROWS:
            values: list[object] = []
            for batch, row in rows:
                values += (batch.run, batch.token)
                values += (row.key, row.kind, row.started, row.seconds, row.request, row.result)
            marks = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?)"] * len(rows))
            if self.write(_FENCED_INSERT.format(marks), values) == len(rows):
                return set()
        return super()._insert_batches(batches)  # it also finds which run was lost

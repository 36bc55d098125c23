"""The shared SQL on a PostgreSQL server."""

from collections.abc import Sequence

from thinkact.store.postgres.database import MOST_CONNECTIONS, PostgresDatabase
from thinkact.store.postgres.presence import SessionPresence
from thinkact.store.postgres.server import PostgresServer
from thinkact.store.sql.batches import Batch
from thinkact.store.sql.runs import SqlStore

_MOST_ROWS = 1000  # a statement takes 65,535 values
_ROW = "({}, ?, ?, ?, ?::float8, ?::float8, ?, ?)"
_FENCED_INSERT = """
WITH kept AS (
    SELECT id FROM runs WHERE id IN ({marks}) AND driver IN ({marks}) ORDER BY id FOR NO KEY UPDATE
), written AS (
    INSERT INTO entries (run, key, kind, started, seconds, request, result)
    SELECT run, key, kind, started, seconds, request, result
    FROM (VALUES {rows}) AS sent (place, run, key, kind, started, seconds, request, result)
    WHERE run IN (SELECT id FROM kept) ORDER BY place ON CONFLICT DO NOTHING
)
SELECT id FROM kept
"""


class PostgresStore(PostgresDatabase, SqlStore):
    """It connects when it is first used."""

    def __init__(self, address: str) -> None:
        server = PostgresServer(address)
        PostgresDatabase.__init__(self, server)
        # One connection is left for the journals' own thread.
        SqlStore.__init__(self, SessionPresence(server, self), threads=MOST_CONNECTIONS - 1)

    def _insert_batches(self, batches: Sequence[Batch]) -> set[str]:
        """Every step waits for this twice, so where it can, it makes one trip to the server and not four."""
        rows = [(batch.run, row) for batch in batches for row in batch.rows]
        if not 0 < len(rows) <= _MOST_ROWS or any(row.messages for _, row in rows):
            return super()._insert_batches(batches)
        runs = [batch.run for batch in batches]
        values: list[object] = [*runs, *(batch.token for batch in batches)]  # a token is made for one run
        for run, row in rows:
            values += (run, row.key, row.kind, row.started, row.seconds, row.request, row.result)
        sql = _FENCED_INSERT.format(
            marks=", ".join("?" * len(runs)), rows=", ".join(map(_ROW.format, range(len(rows))))
        )
        return set(runs) - {row[0] for row in self.query(sql, values)}

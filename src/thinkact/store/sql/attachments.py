"""Files that runs use, each stored once."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from thinkact.core.record import Record
from thinkact.store.sql.database import Database

_LINK = "INSERT INTO attached (run, digest, origin) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"


@dataclass(frozen=True)
class Attachments:
    """Write inside a transaction. A link's `origin` is the run whose turn brought the file."""

    database: Database

    def keep(self, run_id: str, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if not self.database.query("SELECT 1 FROM attachments WHERE digest = ?", (digest,)):
            self.database.write(
                "INSERT INTO attachments VALUES (?, ?) ON CONFLICT DO NOTHING", (digest, data)
            )
        self.database.write(_LINK, (run_id, digest, run_id))
        return digest

    def read(self, digest: str) -> bytes | None:
        rows = self.database.query("SELECT data FROM attachments WHERE digest = ?", (digest,))
        return bytes(rows[0][0]) if rows else None

    def of(self, run_id: str) -> list[str]:
        sql = "SELECT DISTINCT digest FROM attached WHERE run = ? ORDER BY digest"
        return [row[0] for row in self.database.query(sql, (run_id,))]

    def inherit(self, record: Record) -> None:
        """Give a fork its parent's files as its own, and a follow-up those of the turns before it."""
        for earlier in filter(None, (record.parent, record.settings.after)):
            for digest, origin in self.database.query(
                "SELECT digest, origin FROM attached WHERE run = ?", (earlier,)
            ):
                self.database.write(
                    _LINK, (record.id, digest, record.id if origin == record.parent else origin)
                )

    def disinherit(self, run_id: str, deleted: Collection[str]) -> None:
        """Remove the files of deleted turns from a follow-up."""
        for (origin,) in self.database.query("SELECT DISTINCT origin FROM attached WHERE run = ?", (run_id,)):
            if origin in deleted:
                self.database.write("DELETE FROM attached WHERE run = ? AND origin = ?", (run_id, origin))

    def sweep(self) -> None:
        """Remove what no run uses."""
        unused = "SELECT digest FROM attachments EXCEPT SELECT digest FROM attached"
        self.database.write(f"DELETE FROM attachments WHERE digest IN ({unused})")

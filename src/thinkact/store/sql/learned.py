"""Runs that were shown a good run as an example, and so hold a copy of it."""

import json
from collections.abc import Collection, Iterator

from thinkact.store.sql.database import Database
from thinkact.store.sql.rows import Rows, encode


def remove_copies(database: Database, deleted: Collection[str]) -> Iterator[str]:
    """Take the deleted runs out of the others' settings, and yield the id of each that changed."""
    holders = f"SELECT id, settings FROM runs WHERE {database.position_of}(settings, ?) > 0"
    for run_id, stored in database.query(holders, ('"copy_of":',)):
        with Rows(database).reporting_damage():
            settings = dict(json.loads(stored))
        learned = settings.get("learned", [])
        kept = [one for one in learned if one.get("copy_of") not in deleted]
        if run_id not in deleted and kept != learned:
            database.write(
                "UPDATE runs SET settings = ? WHERE id = ?", (encode(settings | {"learned": kept}), run_id)
            )
            yield run_id

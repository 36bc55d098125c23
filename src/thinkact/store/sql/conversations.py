"""Runs that follow one another up, and so hold one another's text."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator

from thinkact.store.sql.database import Database
from thinkact.store.sql.rows import Rows, encode

_EARLIER = "SELECT id FROM runs WHERE id = (SELECT follows FROM runs WHERE id = ?)"
# A fork of a turn follows the same run as that turn does, and is an experiment beside the conversation.
_LATER = "SELECT id FROM runs WHERE follows = ? ORDER BY parent IS NULL DESC, number DESC LIMIT 1"


def turns_around(database: Database, run_id: str) -> list[str]:
    seen = {run_id}  # imported runs may name each other

    def walk(sql: str, at: str) -> Iterator[str]:
        while (rows := database.query(sql, (at,))) and (at := rows[0][0]) not in seen:
            seen.add(at)
            yield at

    return [*reversed(list(walk(_EARLIER, run_id))), run_id, *walk(_LATER, run_id)]


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database, self._rows = database, Rows(database)
        self._follows: dict[str, str] = {
            row[0]: row[1] for row in database.query("SELECT id, follows FROM runs WHERE follows IS NOT NULL")
        }

    def before(self, run_id: str) -> Iterator[str]:
        """List the runs before this one, the latest first."""
        seen = {run_id}  # imported runs may name each other
        while (run_id := self._follows.get(run_id, "")) and run_id not in seen:
            seen.add(run_id)
            yield run_id

    def after(self, run_ids: Collection[str]) -> list[str]:
        """Return the other runs that hold a turn of these."""
        followers = defaultdict(list)
        for run_id, earlier in self._follows.items():
            followers[earlier].append(run_id)
        found = list(run_ids)
        for run_id in found:
            found += [later for later in followers.pop(run_id, ()) if later not in run_ids]
        return found[len(run_ids) :]

    def remove_turns(self, run_id: str, deleted: Collection[str]) -> None:
        [row] = self._database.query("SELECT settings, history FROM runs WHERE id = ?", (run_id,))
        with self._rows.reporting_damage():
            settings = dict(json.loads(row["settings"]))
        turns, earlier = self._rows.lists.items(row["history"]), list(self.before(run_id))
        gone = {len(turns) - back for back, run in enumerate(earlier, 1) if run in deleted}
        kept = self._rows.lists.chain([turn for place, turn in enumerate(turns) if place not in gone])
        after = next((run for run in earlier if run not in deleted), None)
        self._database.write(
            "UPDATE runs SET settings = ?, follows = ?, history = ? WHERE id = ?",
            (encode(settings | {"after": after, "history": [], "notes": None}), after, kept or None, run_id),
        )

"""Evaluations and their scored cases."""

import contextlib
import hashlib
import json
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thinkact.core.errors import InputError
from thinkact.store.evaluations import Conditions, Evaluation, Score
from thinkact.store.sql.database import Database, Row
from thinkact.store.sql.locks import Locks
from thinkact.store.sql.rows import storable

_SELECT = """
SELECT id, created, settings, (SELECT count(*) FROM scores WHERE evaluation = id AND finished),
    driver, command
FROM evaluations
"""
_SAVE_SCORE = """
INSERT INTO scores VALUES (?, ?, ?, ?, ?) ON CONFLICT (evaluation, position)
DO UPDATE SET run = excluded.run, finished = excluded.finished, score = excluded.score
"""


@dataclass(frozen=True)
class SqlEvaluations:
    database: Database
    locks: Locks

    def open(self, group: Sequence[Conditions], *, fresh: bool = False) -> list[Evaluation]:
        digest = hashlib.sha256(json.dumps(group, sort_keys=True).encode()).hexdigest()
        fingerprints = [f"{digest}-{place}" for place in range(len(group))]
        latest = f"{_SELECT} WHERE fingerprint = ? ORDER BY rowid DESC LIMIT 1"

        def find_or_make() -> list[Evaluation]:
            earlier = [
                self._evaluation(row) for mark in fingerprints for row in self.database.query(latest, (mark,))
            ]
            if not fresh and len(earlier) == len(group) and not all(one.complete for one in earlier):
                return earlier
            made = [Evaluation(f"e{secrets.token_hex(4)}", time.time(), settings) for settings in group]
            for one, mark in zip(made, fingerprints, strict=True):
                row = (one.id, one.created, mark, json.dumps(one.settings))
                self.database.write(
                    "INSERT INTO evaluations (id, created, fingerprint, settings) VALUES (?, ?, ?, ?)", row
                )
            return made

        return self.database.atomically("alone", find_or_make)

    def all(self) -> list[Evaluation]:
        return [self._evaluation(row) for row in self.database.query(f"{_SELECT} ORDER BY rowid DESC")]

    def get(self, id: str) -> Evaluation:
        for row in self.database.query(f"{_SELECT} WHERE id = ?", (id,)):
            return self._evaluation(row)
        raise InputError(f'There is no evaluation "{id}". List them with: thinkact eval --list')

    def group(self, id: str) -> list[str]:
        marks = self.database.query("SELECT fingerprint FROM evaluations WHERE id = ?", (self.get(id).id,))
        alike = next(iter(marks))[0].rpartition("-")[0] + "-%"
        groups: list[list[str]] = []
        listing = "SELECT id, fingerprint FROM evaluations WHERE fingerprint LIKE ? ORDER BY rowid"
        for row in self.database.query(listing, (alike,)):
            groups += [[]] if row[1].endswith("-0") or not groups else []
            groups[-1].append(row[0])
        return next(group for group in groups if id in group)

    @contextlib.contextmanager
    def lock(self, ids: Sequence[str], command: str = "") -> Iterator[None]:
        with contextlib.ExitStack() as held:
            for id in ids:
                refusal = f"Evaluation {id} is already running. Wait for it, or stop its process."
                held.enter_context(self.locks.hold("evaluations", self.get(id).id, refusal))
            for id in ids:
                self.database.write(
                    "UPDATE evaluations SET command = ? WHERE id = ?", (storable(command), id)
                )
            yield

    def save_score(self, id: str, score: Score) -> None:
        row = (id, score.position, score.run, bool(score.metrics), json.dumps(vars(score)))
        self.database.write(_SAVE_SCORE, row)

    def scores(self, id: str) -> Iterator[Score]:
        rows = self.database.query("SELECT score FROM scores WHERE evaluation = ? ORDER BY position", (id,))
        return (Score(**json.loads(row[0])) for row in rows)

    def score_of(self, id: str, run: str) -> Score | None:
        rows = self.database.query("SELECT score FROM scores WHERE evaluation = ? AND run = ?", (id, run))
        return next((Score(**json.loads(row[0])) for row in rows), None)

    def attempted(self, id: str) -> dict[int, bool]:
        rows = self.database.query("SELECT position, finished FROM scores WHERE evaluation = ?", (id,))
        return {row[0]: bool(row[1]) for row in rows}

    def _evaluation(self, row: Row) -> Evaluation:
        running = self.locks.is_live("evaluations", row["id"], row["driver"])
        return Evaluation(row[0], row[1], json.loads(row[2]), row[3], running, row["command"])

"""The write locks of runs, sessions and evaluations.

The row's `driver` holds a token: the name of a process, and a count. A lock lapses with its process.
A process that was only cut off finds another token there, and may write no more.
"""

import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Collection, Iterator
from typing import Literal

from thinkact.core.bugs import reported
from thinkact.core.errors import Busy, InputError, StoreError
from thinkact.store.sql.database import Database, Presence, StoreUnavailable, portions
from thinkact.store.thread_pool import ThreadPool

Table = Literal["runs", "evaluations", "turns"]
_SECONDS_BETWEEN_TRIES = 1.0


class Locks:
    def __init__(self, database: Database, presence: Presence) -> None:
        self._database, self._presence = database, presence
        self._counts, self._overdue = itertools.count(), ThreadPool(1)
        # The name is part of the key, so that a forked child holds nothing.
        self._tokens: dict[tuple[str, Table, str], str] = {}

    def token(self, table: Table, id: str) -> str | None:
        """Return this process's token for the row, if it believes that it holds the lock."""
        return self._tokens.get((self._presence.name, table, id))

    def is_live(self, table: Table, id: str, token: str | None) -> bool:
        if token is None:
            return False
        name = token.partition(".")[0]
        return (
            token == self.token(table, id) if name == self._presence.name else self._presence.is_alive(name)
        )

    def lost_runs(self, tokens: Collection[tuple[str, str]]) -> set[str]:
        """Return the runs that no longer have their token. The others keep it until the transaction ends."""
        found = set()
        for marks, ids in portions(sorted({id for id, _ in tokens})):
            sql = f"SELECT id, driver FROM runs WHERE id IN ({marks}) ORDER BY id {self._database.row_lock}"
            found |= {(row[0], row[1]) for row in self._database.query(sql, ids)}
        return {id for id, token in tokens if (id, token) not in found}

    @contextlib.contextmanager
    def hold(
        self, table: Table, id: str, refusal: str, on_takeover: Callable[[str], object] = bool
    ) -> Iterator[None]:
        """Lock a row. If its holder has died, `on_takeover` is given that process's name."""
        self._presence.announce()
        name = self._presence.name
        token = f"{name}.{next(self._counts)}"
        if self._tokens.setdefault((name, table, id), token) != token:
            raise Busy(refusal)
        try:
            taken = self._take(table, id, token, on_takeover)
        except BaseException:
            del self._tokens[name, table, id]
            self._overdue.start(lambda: self._release_at_last(table, id, token))  # it may have been committed
            raise
        try:
            if not taken:
                raise Busy(refusal)
            yield
        finally:
            try:
                if taken and name == self._presence.name:  # a forked child that unwinds this frees nothing
                    self._release(table, id, token)
            except StoreUnavailable:
                self._overdue.start(lambda: self._release_at_last(table, id, token))
            finally:
                del self._tokens[name, table, id]

    def _take(self, table: Table, id: str, token: str, on_takeover: Callable[[str], object]) -> bool:
        """It needs no transaction, since each write names the token that it replaces."""
        database = self._database
        if table == "turns":
            if database.write("INSERT INTO turns VALUES (?, ?) ON CONFLICT DO NOTHING", (id, token)):
                return True
        elif database.write(f"UPDATE {table} SET driver = ? WHERE id = ? AND driver IS NULL", (token, id)):
            return True
        found = database.query(f"SELECT driver FROM {table} WHERE id = ?", (id,))
        if not found and table != "turns":
            return True  # there is nothing to guard, and a write will be refused
        if not found or (holder := found[0][0]) is None:  # it was freed this very moment
            return self._take(table, id, token, on_takeover)
        if (name := holder.partition(".")[0]) != self._presence.name:
            if self._presence.is_alive(name):
                return False
            on_takeover(name)
        swap = f"UPDATE {table} SET driver = ? WHERE id = ? AND driver IN (?, ?)"
        return bool(database.write(swap, (token, id, holder, token)))

    def _release(self, table: Table, id: str, token: str) -> None:
        change = "DELETE FROM turns" if table == "turns" else f"UPDATE {table} SET driver = NULL"
        self._database.write(f"{change} WHERE id = ? AND driver = ?", (id, token))

    def _release_at_last(self, table: Table, id: str, token: str) -> None:
        """Or else other processes would wait for as long as this one lives."""
        while True:
            try:
                return self._release(table, id, token)
            except StoreUnavailable:
                time.sleep(_SECONDS_BETWEEN_TRIES)
            except (StoreError, InputError):  # the store refuses us for good, which its next use reports
                return None
            except Exception as error:  # no caller waits for this job
                return logging.getLogger("thinkact").error("%s", reported(error))

"""Tell whether the worker that holds a run's lock is still there.

A worker holds an advisory lock on a connection of its own, and speaks on it every few seconds. The server
frees the lock as soon as the worker dies, and once it has been silent for too long. No clocks are compared.
"""

import contextlib
import os
import secrets
import selectors
import threading
import time
import weakref

import psycopg

from thinkact.core.errors import ThinkactError
from thinkact.store.postgres import server
from thinkact.store.postgres.database import PostgresDatabase
from thinkact.store.postgres.server import Connection, PostgresServer, abandon

_SECONDS_BETWEEN_TRIES = 0.2
_SECONDS_TO_RETURN = 2.0  # a restart frees every lock, and the living get this long to take theirs again
# Shared, since the server may not yet have dropped the connection that this one replaces.
_APPEAR = "SELECT pg_advisory_lock_shared($1::bigint), set_config('idle_session_timeout', $2, false)"
_HELD = """
SELECT 1 FROM pg_locks
WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = ?
"""


class Heartbeat:
    """It knows nothing of the store, which can so be collected."""

    def __init__(self, server: PostgresServer) -> None:
        self.name = secrets.token_hex(7)
        self._server, self._lock, self._stopped = server, threading.Lock(), threading.Event()
        self._connection: Connection | None = None
        self._started = False

    def ensure(self) -> Connection:
        with self._lock:
            if self._connection is None:
                connection = self._server.connect()
                try:
                    connection.execute(
                        _APPEAR, (int(self.name, 16), str(round(server.SILENT_SECONDS * 1000)))
                    )
                except BaseException:
                    connection.close()
                    raise
                self._connection = connection
                if not self._started:
                    self._started = True
                    threading.Thread(target=self._beat, name="thinkact-heartbeat", daemon=True).start()
            return self._connection

    def stop(self) -> None:
        self._stopped.set()

    def leave_parent(self) -> None:
        self._stopped, connection, self._connection = threading.Event(), self._connection, None
        if connection:
            abandon(connection)

    def _beat(self) -> None:
        while not self._stopped.is_set():
            with contextlib.suppress(psycopg.Error, ThinkactError, OSError):
                self._keep_up(self.ensure())
            self._stopped.wait(_SECONDS_BETWEEN_TRIES)

    def _keep_up(self, connection: Connection) -> None:
        try:
            with selectors.DefaultSelector() as news:
                news.register(connection.fileno(), selectors.EVENT_READ)  # the server says when it goes
                while not self._stopped.is_set():
                    news.select(server.SILENT_SECONDS / 15)
                    connection.execute(";", prepare=False)
        finally:
            self._connection = None
            connection.close()


class SessionPresence:
    def __init__(self, server: PostgresServer, database: PostgresDatabase) -> None:
        self._server, self._database = server, database
        self._become_new()
        _present.add(self)

    def _become_new(self) -> None:
        self._heartbeat = Heartbeat(self._server)
        self.name = self._heartbeat.name
        self._stop = weakref.finalize(self, self._heartbeat.stop)

    def leave_parent(self) -> None:
        """Become another worker, as a forked child must."""
        self._stop.detach()
        self._heartbeat.leave_parent()
        self._become_new()

    def announce(self) -> None:
        def appear() -> None:
            with self._database.reporting():
                self._heartbeat.ensure()

        self._database.persisting(appear)

    def is_alive(self, name: str) -> bool:
        while not self._database.query(_HELD, (int(name, 16),)):
            if time.monotonic() > self._database.returned + _SECONDS_TO_RETURN:
                return False
            time.sleep(_SECONDS_BETWEEN_TRIES)
        return True


_present: weakref.WeakSet[SessionPresence] = weakref.WeakSet()


def _leave_parent() -> None:
    for presence in _present:
        presence.leave_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)

"""A PostgreSQL server's address, and connections to it. The password stays in here."""

import contextlib
import os
import re
import socket
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from thinkact.core.errors import InputError

Connection = psycopg.Connection[Any]
SILENT_SECONDS = 15.0  # after this long, the server drops a worker, and frees all that it held
SCHEMA = "thinkact"
_OLDEST_VERSION = 14  # the first that drops a silent session
# The address may say otherwise. With these, a cut cable is an error in seconds, and not in hours.
_DEFAULTS = {
    "fallback_application_name": "thinkact",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}
# A commit must be on disk, since a worker acts on it. A `search_path` in the address is the user's choice.
_SET_UP = """
SELECT set_config('idle_in_transaction_session_timeout', $1, false), set_config('lock_timeout', $2, false),
    set_config('jit', 'off', false), set_config('default_transaction_isolation', 'read committed', false),
    (SELECT set_config(name, 'on', false) FROM pg_settings
        WHERE name = 'synchronous_commit' AND setting = 'off'),
    (SELECT set_config(name, $3, false) FROM pg_settings WHERE name = 'search_path' AND source != 'client')
"""
# Whose turn it is to ask which server process it has. A pooler that takes processes in turn changes them
# within "00", and one that takes the last used gives both clients the same.
_TURNS = (0, 0, 1, 0, 1, 1) * 2
_UNREADABLE = (
    "The store's address cannot be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "with any @ / ? % or space in the password percent-encoded."
)


class PostgresServer:
    def __init__(self, address: str) -> None:
        try:
            given = {name: str(value) for name, value in conninfo_to_dict(address).items()}
        except (psycopg.Error, ValueError):
            given = {"host": "@"}  # its message would quote the address
        user, host, port, database = (given.get(name, "") for name in ("user", "host", "port", "dbname"))
        # Where a password ended too soon, the rest of it stands in one of these.
        if "@" in host + database or not re.fullmatch(r"[\d,]*", port) or "\0" in address:
            raise InputError(_UNREADABLE)
        self._options: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "UTF8"}
        self.name = f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{database}"
        self._keeps_sessions = False  # as far as is known

    def connect(self) -> Connection:
        connection = self._open()
        try:
            self._check(connection)
            self._check_pooler(connection)
            silence = round(SILENT_SECONDS * 1000)
            connection.execute(_SET_UP, (str(silence), str(2 * silence), SCHEMA))
        except BaseException:
            connection.close()
            raise
        return connection

    def _open(self) -> Connection:
        try:
            return psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **self._options)
        except psycopg.Error as error:  # which holds the connection's options
            raise psycopg.OperationalError(str(error)) from None

    def _check_pooler(self, connection: Connection) -> None:
        """Our settings and locks last for a session, so nothing is set on one that other clients share."""
        # A pooler makes up the process id that it greets a client with.
        if not self._keeps_sessions and _process_of(connection) != connection.info.backend_pid:
            with contextlib.closing(self._open()) as other:
                seen = {(turn, _process_of((connection, other)[turn])) for turn in _TURNS}
            if not len(seen) == len({process for _, process in seen}) == 2:
                raise InputError(
                    f"The store at {self.name} is behind a pooler that shares sessions among its clients, as "
                    "PgBouncer does in transaction mode. Give the address of PostgreSQL itself, "
                    "or of a pool with pool_mode=session."
                )
        self._keeps_sessions = True

    def _check(self, connection: Connection) -> None:
        if connection.info.server_version < _OLDEST_VERSION * 10_000:
            raise InputError(f"The store at {self.name} needs PostgreSQL {_OLDEST_VERSION} or later.")
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise InputError(f"The database at {self.name} is in {encoding}. The store needs one in UTF8.")


def _process_of(connection: Connection) -> int:
    [(process,)] = connection.execute("SELECT pg_backend_pid()", prepare=False)
    return int(process)


def abandon(connection: Connection) -> None:
    """Drop a connection in a forked child, without speaking on the parent's socket or keeping it open."""
    with contextlib.suppress(psycopg.Error, OSError), socket.socket(socket.AF_UNIX) as nowhere:
        os.dup2(nowhere.fileno(), connection.fileno())
    connection.close()

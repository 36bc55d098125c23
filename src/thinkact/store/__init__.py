"""Where runs and evaluations are kept. A store holds no keys and no pickles."""

import os
import re
import weakref
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from thinkact.core.errors import InputError, MissingExtra
from thinkact.core.files import home
from thinkact.store.protocol import ANYONE, RunStore
from thinkact.store.sqlite.memory import MemoryStore
from thinkact.store.sqlite.store import SqliteStore

if TYPE_CHECKING:
    from thinkact.store.postgres.store import PostgresStore

__all__ = ["ANYONE", "RunStore", "Store", "default_path", "default_store", "open_store"]

Store = SqliteStore
VARIABLE = "THINKACT_STORE"
# SQLAlchemy's addresses also name a driver, and a `Path` has made one slash of the two.
_POSTGRES = re.compile(r"\s*postgres(?:ql)?(?:\+\w+)?://?(.*?)\s*", re.IGNORECASE | re.DOTALL)
_NOT_A_PATH = re.compile(r"://|(^|\s)(host|dbname|password)\s*=")
# Agents that are made for each request share their connections.
_on_servers: "weakref.WeakValueDictionary[str, PostgresStore]" = weakref.WeakValueDictionary()


def default_path() -> Path:
    return home() / "runs.sqlite"


def default_store() -> RunStore:
    """Open the command line's store."""
    return open_store(True)


def open_store(
    place: str | os.PathLike[str] | bool | RunStore | None = None, *, lazy: bool = False
) -> RunStore:
    """Open a path, a PostgreSQL address, the command line's store (True), or a store in memory (False).

    With None, it is that of `THINKACT_STORE`, or else in memory. A `lazy` one opens on first use.
    """
    named = os.environ.get(VARIABLE, "").strip()
    if place is True:
        place = named or default_path()
    elif place is None:
        place = named
    if place is False or place == "":
        return MemoryStore()
    if not isinstance(place, str | os.PathLike):
        return place
    if address := _POSTGRES.fullmatch(os.fspath(place)):
        return _on_server(f"postgresql://{address[1]}", lazy=lazy)
    if _NOT_A_PATH.search(os.fspath(place)):  # not quoted, since it may hold a password
        raise InputError("A store is the path of a file, or an address that starts with postgresql://.")
    return SqliteStore(place, lazy=lazy)


def _on_server(address: str, *, lazy: bool) -> RunStore:
    if not find_spec("psycopg"):
        raise MissingExtra("A store on PostgreSQL", "postgres")
    from thinkact.store.postgres.store import PostgresStore

    store = _on_servers.get(address) or _on_servers.setdefault(address, PostgresStore(address))
    if not lazy:
        store.open()
    return store

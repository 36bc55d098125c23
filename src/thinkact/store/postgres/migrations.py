"""The schema, as the steps that build it. A store's version is the number of steps that it has had.

To change the schema, add a step here and one for SQLite. Never edit one that has been released.
"""

from collections.abc import Callable

from thinkact.core.errors import StoreError
from thinkact.store.postgres.server import SCHEMA, Connection

_FIRST = """
CREATE TABLE runs (
    number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT COLLATE "C" NOT NULL UNIQUE,
    created DOUBLE PRECISION NOT NULL,
    stop_reason TEXT,
    driver TEXT,
    parent TEXT COLLATE "C",
    evaluation TEXT,
    good BOOLEAN NOT NULL,
    imported BOOLEAN NOT NULL,
    question TEXT NOT NULL,
    asked TEXT NOT NULL,
    summary TEXT NOT NULL,
    settings TEXT NOT NULL,
    follows TEXT COLLATE "C",
    history BIGINT,
    owner TEXT COLLATE "C",
    session TEXT COLLATE "C",
    answer TEXT NOT NULL
);
CREATE INDEX runs_by_stop_reason ON runs (stop_reason, number);
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_follows ON runs (follows, id) WHERE follows IS NOT NULL;
CREATE INDEX runs_by_history ON runs (history) WHERE history IS NOT NULL;
CREATE INDEX runs_by_owner ON runs (owner, number) WHERE owner IS NOT NULL;
CREATE INDEX runs_by_session ON runs (session, owner, number) WHERE session IS NOT NULL;
CREATE TABLE entries (
    number BIGINT GENERATED ALWAYS AS IDENTITY,
    run TEXT COLLATE "C" NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key TEXT COLLATE "C" NOT NULL,
    kind TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    request TEXT NOT NULL,
    result TEXT NOT NULL,
    messages BIGINT,
    PRIMARY KEY (run, key)
);
CREATE INDEX entries_by_messages ON entries (messages) WHERE messages IS NOT NULL;
CREATE TABLE items (
    number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest BYTEA NOT NULL UNIQUE,
    item TEXT NOT NULL
);
CREATE TABLE links (
    number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    earlier BIGINT NOT NULL,
    item BIGINT NOT NULL,
    UNIQUE (earlier, item)
);
CREATE TABLE turns (id TEXT COLLATE "C" PRIMARY KEY, driver TEXT NOT NULL);
CREATE TABLE attachments (digest TEXT COLLATE "C" PRIMARY KEY, data BYTEA NOT NULL);
CREATE TABLE attached (
    run TEXT COLLATE "C" NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    digest TEXT COLLATE "C" NOT NULL,
    origin TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (run, digest, origin)
);
CREATE TABLE evaluations (
    id TEXT COLLATE "C" PRIMARY KEY,
    created DOUBLE PRECISION NOT NULL,
    fingerprint TEXT NOT NULL,
    settings TEXT NOT NULL,
    driver TEXT,
    command TEXT NOT NULL DEFAULT '',
    rowid BIGINT GENERATED ALWAYS AS IDENTITY
);
CREATE INDEX evaluations_by_fingerprint ON evaluations (fingerprint, rowid);
CREATE TABLE scores (
    evaluation TEXT COLLATE "C" NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    run TEXT COLLATE "C" NOT NULL,
    finished BOOLEAN NOT NULL,
    score TEXT NOT NULL,
    PRIMARY KEY (evaluation, position)
);
"""

# Every migration ends by passing each run through `upgrade`, so a new shape of run needs only an empty step.
_READINGS = ""

MIGRATIONS = [_FIRST, _READINGS]
_MIGRATORS = 0x74686B6D  # "thkm"
_HAS_VERSION = (
    "SELECT 1 FROM pg_tables WHERE tablename = 'thinkact_version' AND schemaname = current_schema()"
)


def migrate(connection: Connection, place: str, upgrade_runs: Callable[[], None]) -> None:
    """Apply all the missing steps, or none. A store that is up to date needs no right to create."""
    if _version(connection, place) == len(MIGRATIONS):
        return
    # Not a transaction's lock: one that had begun would not see the schema that another process has made.
    connection.execute("SELECT pg_advisory_lock($1)", (_MIGRATORS,))
    with connection.transaction():
        if not (version := _version(connection, place)):
            [(chosen, found)] = connection.execute("SELECT current_setting('search_path'), current_schema()")
            if not found and chosen != SCHEMA:
                raise StoreError(f"The store at {place} has no schema {chosen} that this user may use.")
            if not found:
                connection.execute(f"CREATE SCHEMA {SCHEMA}")
            connection.execute("CREATE TABLE thinkact_version (version INTEGER PRIMARY KEY)")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            connection.execute(script.encode())
            connection.execute("INSERT INTO thinkact_version VALUES ($1)", (number,))
        if version < len(MIGRATIONS):
            upgrade_runs()
    connection.execute("SELECT pg_advisory_unlock($1)", (_MIGRATORS,))


def _version(connection: Connection, place: str) -> int:
    if not connection.execute(_HAS_VERSION).fetchall():
        return 0
    [(version,)] = connection.execute("SELECT max(version) FROM thinkact_version")
    if version > len(MIGRATIONS):
        raise StoreError(f"The store at {place} was written by a newer thinkact. Upgrade to open it.")
    return int(version)

"""The schema, as the steps that build it. A store's version is the number of steps that it has had.

To change the schema, add a step. Never edit one that has been released.
"""

_FIRST = """
CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    created REAL NOT NULL,
    stop_reason TEXT,
    driver TEXT,
    parent TEXT,
    evaluation TEXT,
    good INTEGER NOT NULL,
    imported INTEGER NOT NULL,
    question TEXT NOT NULL,
    summary TEXT NOT NULL,
    settings TEXT NOT NULL
);
CREATE INDEX runs_by_stop_reason ON runs (stop_reason);
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE TABLE entries (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    started REAL NOT NULL,
    seconds REAL NOT NULL,
    request TEXT NOT NULL,
    result TEXT NOT NULL,
    UNIQUE (run, key)
);
CREATE TABLE evaluations (
    id TEXT PRIMARY KEY,
    created REAL NOT NULL,
    fingerprint TEXT NOT NULL,
    settings TEXT NOT NULL
);
CREATE INDEX evaluations_by_fingerprint ON evaluations (fingerprint, created);
CREATE TABLE scores (
    evaluation TEXT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    run TEXT NOT NULL,
    finished INTEGER NOT NULL,
    score TEXT NOT NULL,
    PRIMARY KEY (evaluation, position)
) WITHOUT ROWID;
"""

# A follow-up's earlier turns, and a prompt's first messages, are lists that runs share.
_SHARED_LISTS = """
CREATE TABLE items (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, item TEXT NOT NULL);
CREATE TABLE links (
    number INTEGER PRIMARY KEY,
    earlier INTEGER NOT NULL,
    item INTEGER NOT NULL,
    UNIQUE (earlier, item)
);
ALTER TABLE runs ADD COLUMN follows TEXT;
ALTER TABLE runs ADD COLUMN history INTEGER;
ALTER TABLE entries ADD COLUMN messages INTEGER;
UPDATE runs SET follows = json_extract(settings, '$.after')
WHERE CASE WHEN json_valid(settings) THEN json_extract(settings, '$.after') IS NOT NULL END;
CREATE INDEX runs_by_follows ON runs (follows, id) WHERE follows IS NOT NULL;
CREATE INDEX runs_by_history ON runs (history) WHERE history IS NOT NULL;
CREATE INDEX entries_by_messages ON entries (messages) WHERE messages IS NOT NULL;
"""

# Whether an evaluation is running, and how to go on if not.
_EVALUATION_DRIVERS = """
ALTER TABLE evaluations ADD COLUMN driver TEXT;
ALTER TABLE evaluations ADD COLUMN command TEXT NOT NULL DEFAULT '';
"""

# Whose a run is, which sessions are in a turn, and the files that runs use.
_OWNERS_AND_ATTACHMENTS = """
ALTER TABLE runs ADD COLUMN owner TEXT;
ALTER TABLE runs ADD COLUMN session TEXT;
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX runs_by_session ON runs (session, owner) WHERE session IS NOT NULL;
CREATE TABLE turns (session TEXT PRIMARY KEY, driver TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE attachments (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE attached (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    origin TEXT NOT NULL,
    PRIMARY KEY (run, digest, origin)
) WITHOUT ROWID;
"""

# So that a search reads no JSON and ignores accents, and a session is claimed as a run is.
_ANSWERS = """
ALTER TABLE runs ADD COLUMN answer TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN asked TEXT NOT NULL DEFAULT '';
UPDATE runs SET asked = searched(CAST(question AS BLOB));
UPDATE runs SET answer = searched(CAST(ifnull(json_extract(summary, '$.answer'), '') AS BLOB))
WHERE json_valid(summary);
ALTER TABLE turns RENAME COLUMN session TO id;
"""

# Every migration ends by passing each run through `upgrade`, so a new shape of run needs only an empty step.
_READINGS = ""

MIGRATIONS = [_FIRST, _SHARED_LISTS, _EVALUATION_DRIVERS, _OWNERS_AND_ATTACHMENTS, _ANSWERS, _READINGS]

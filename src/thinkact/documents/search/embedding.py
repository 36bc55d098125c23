"""Making the vectors that an index lacks.

A vector is filed under its text's digest. So an edit costs only the pieces that it changed, a stopped job
goes on where it was, and a vector that no longer fits its place is never taken for the text now there.
"""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from thinkact.core.activity import Total
from thinkact.core.errors import StoreError
from thinkact.core.files import home
from thinkact.documents import left_out
from thinkact.documents.pages import Progress, Warn
from thinkact.documents.search import indexing, layout, vectors
from thinkact.documents.search.index import Index
from thinkact.documents.search.models import ENGLISH, MULTILINGUAL, SearchModels
from thinkact.documents.search.vectors import Vectors
from thinkact.language.detection import guess_language

if TYPE_CHECKING:
    from thinkact.documents.search.encoder import Encoder

UNASKED_CHARACTERS = 4_000_000  # about three minutes on one core
_SAMPLE = 200  # files or pages that tell an index's language
_BATCH = 16
_SECONDS_UNSAVED = 3

Entry = dict[str, Any]  # what the index's manifest knows of a file


def vectors_of(
    index: Index, models: SearchModels, asked: bool, progress: Progress, warn: Warn
) -> list[Vectors]:
    """Make the vectors that the index lacks, and load all. A built index is written to only if `asked`."""
    files = [index.folder / vectors.FILE]
    if index.automatic or asked:
        update(index, models, asked, progress, warn)
    elif models.wanted and (lacking := _lacking(index)):
        files.append(extra := home() / "indexes" / f"{index.name}-{layout.FORMAT}-{vectors.FILE}")
        extra.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{extra}.lock"):
            _Job(index, lacking, models, False, progress, warn).write(extra)
    return [found for file in files if models.wanted and (found := Vectors.of(index, file, warn))]


def update(index: Index, models: SearchModels, asked: bool, progress: Progress, warn: Warn) -> None:
    """Embed what has changed. Unless `asked`, now or ever before, embed only a few minutes' worth."""
    with indexing.locked(index.folder, warn):
        _Job(index, list(index.files.values()), models, asked, progress, warn).write(
            index.folder / vectors.FILE
        )


def _lacking(index: Index) -> list[Entry]:
    settled = set()
    for table in ("files", "deferred"):
        # The file may be absent or damaged, and 0.1.0 wrote no second table.
        with contextlib.suppress(sqlite3.Error), vectors.connect(index.folder / vectors.FILE) as db:
            settled |= set(db.execute(f"SELECT number, stamp FROM {table}"))
    return [entry for entry in index.files.values() if entry["pages"] and _version(entry) not in settled]


@dataclass
class _Job:
    """Makes a file of vectors hold those of `entries`, and no others."""

    index: Index
    entries: list[Entry]
    models: SearchModels
    asked: bool
    progress: Progress
    warn: Warn

    def write(self, file: Path) -> None:
        try:
            try:
                self._update(file)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                    raise
                file.unlink()  # the index holds all that it was made from
                self._update(file)
        except sqlite3.Error as error:
            raise StoreError(
                f"Cannot write {file}: {error}. Check the free disk space and the permissions."
            ) from error

    def _update(self, file: Path) -> None:
        with vectors.connect(file, writable=True) as db:
            done = set(db.execute("SELECT number, stamp FROM files"))
            stale = done - set(map(_version, self.entries))
            for number, _ in stale:
                db.execute("DELETE FROM places WHERE file = ?", (number,))
                db.execute("DELETE FROM files WHERE number = ?", (number,))
            if self.asked:
                db.execute("REPLACE INTO settings VALUES ('asked', 1)")
            db.commit()
            if self.models.wanted:
                self._add(db, done)
            if stale:
                db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM places)")
            db.commit()

    def _add(self, db: sqlite3.Connection, done: set[tuple[int, str]]) -> None:
        settings = dict(db.execute("SELECT name, value FROM settings"))
        embedded = [entry for entry in self.entries if _version(entry) in done]
        waiting = [entry for entry in self.entries if _version(entry) not in done and entry["pages"]]
        if "asked" not in settings:
            waiting = self._within_limit(db, waiting)
        if not waiting:
            return
        name = _embedder_for(self.index, embedded + waiting, settings.get("model"))
        if encoder := self.models.get(name):
            if name != settings.get("model"):
                db.executescript("BEGIN; DELETE FROM files; DELETE FROM places; DELETE FROM vectors;")
                db.execute("REPLACE INTO settings VALUES ('model', ?)", (name,))
                waiting = embedded + waiting
            _embed(db, self.index, waiting, encoder, self.progress)

    def _within_limit(self, db: sqlite3.Connection, waiting: list[Entry]) -> list[Entry]:
        """The shortest files, so that a long one costs only itself its vectors. The rest are deferred."""
        before = dict(db.execute("SELECT number, stamp FROM deferred"))
        new = sorted((e for e in waiting if _version(e) not in before.items()), key=lambda e: e["characters"])
        sums = accumulate(entry["characters"] for entry in new)
        fitting = {
            entry["number"] for entry, so_far in zip(new, sums, strict=True) if so_far <= UNASKED_CHARACTERS
        }
        deferred = [entry for entry in waiting if entry["number"] not in fitting]
        if dict(map(_version, deferred)) != before:
            with db:
                db.execute("DELETE FROM deferred")
                db.executemany("INSERT INTO deferred VALUES (?, ?)", map(_version, deferred))
        if any(entry["number"] not in before for entry in deferred):
            names = left_out.first_names([str(entry["stamp"][3]) for entry in deferred])
            characters = sum(entry["characters"] for entry in deferred)
            self.warn(
                f"Embedding {names} ({characters:,} characters) would take a long time, so that text is "
                "found only by its keywords. To find it by meaning too, run once with --embed."
            )
        return [entry for entry in waiting if entry["number"] in fitting]


def _version(entry: Entry) -> tuple[int, str]:
    return entry["number"], json.dumps(entry["stamp"])


def _keys(entry: Entry) -> Iterator[str]:
    return (f"{entry['number']}:{page}" for page in range(entry["pages"]))


def _embedder_for(index: Index, files: list[Entry], current: str | None) -> str:
    if current == MULTILINGUAL.embedder:
        return current
    keys = [key for entry in files for key in _keys(entry)]
    sample = [index.pieces_at(key, 0) for key in keys[:: len(keys) // _SAMPLE + 1]]
    foreign = sum(guess_language(" ".join(piece.text for piece in pieces)) != "english" for pieces in sample)
    return (MULTILINGUAL if 5 * foreign >= len(sample) else ENGLISH).embedder


def _embed(
    db: sqlite3.Connection, index: Index, files: list[Entry], encoder: "Encoder", progress: Progress
) -> None:
    done, total = 0, Total.of(sum(entry["characters"] for entry in files), "characters", "Embedding")
    saved = time.monotonic()
    for entry in files:
        db.execute("DELETE FROM places WHERE file = ?", (entry["number"],))
        pieces = (placed for key in _keys(entry) for placed in index.pieces_in(key))
        while batch := list(islice(pieces, _BATCH)):
            progress(min(done, total - 1), total)
            for position, piece in batch:
                digest = piece.digest
                if not db.execute("SELECT 1 FROM vectors WHERE digest = ?", (digest,)).fetchone():
                    vector = (encoder.vector(piece.in_context) * vectors.SCALE).round().clip(-127, 127)
                    db.execute("INSERT INTO vectors VALUES (?, ?)", (digest, vector.astype("i1").tobytes()))
                db.execute(
                    "INSERT INTO places VALUES (?, ?, ?, ?)", (entry["number"], piece.key, position, digest)
                )
                done += len(piece.text)
            if time.monotonic() - saved > _SECONDS_UNSAVED:
                db.commit()
                saved = time.monotonic()
        db.execute("REPLACE INTO files VALUES (?, ?)", _version(entry))
    if total:
        progress(total, total)

"""The vectors of an index's pieces, in a SQLite file beside it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from thinkact.core.errors import InputError
from thinkact.documents.pages import Piece, Warn
from thinkact.documents.search.index import Index

if TYPE_CHECKING:
    from thinkact.documents.search.encoder import Encoder

FILE = "vectors.sqlite"
VERSION = 1
SCALE = 400  # a unit vector's 384 parts are small, and this spreads them over a byte
_ROWS_AT_ONCE = 16_384
# `files` are embedded. `deferred` were too much to embed unasked, and wait for `--embed` or a change.
_TABLES = """
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS files (number INTEGER PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS deferred (number INTEGER PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS places (file INTEGER, page TEXT, position INTEGER, digest TEXT);
CREATE INDEX IF NOT EXISTS places_of_file ON places (file);
CREATE TABLE IF NOT EXISTS vectors (digest TEXT PRIMARY KEY, vector BLOB);
"""


@contextlib.contextmanager
def connect(file: Path, *, writable: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a file of vectors. One of a newer version is refused, and left as it is."""
    address = f"{file.absolute().as_uri()}?mode={'rwc' if writable else 'ro'}"
    with contextlib.closing(sqlite3.connect(address, 60, uri=True)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()  # 0 in a file with none, which counts as 1
        if version > VERSION:
            raise InputError(f"{file} was written by a newer thinkact. Upgrade, or delete the file.")
        if writable and version < VERSION:
            db.executescript(f"{_TABLES} PRAGMA user_version = {VERSION};")
        db.execute("PRAGMA secure_delete = ON")
        yield db


class Vectors:
    """All of an index's vectors, in memory as they were when it was opened."""

    def __init__(self, index: Index, model: str, places: list[tuple[str, int, str]], data: bytearray) -> None:
        self.model, self._index, self._places = model, index, places
        self._matrix = np.frombuffer(data, np.int8).reshape(len(places), -1)

    @classmethod
    def of(cls, index: Index, file: Path, warn: Warn) -> "Vectors | None":
        places, data = [], bytearray()
        if not file.exists():
            return None
        try:
            with connect(file) as db:
                model = dict(db.execute("SELECT name, value FROM settings")).get("model", "")
                rows = "SELECT page, position, digest, vector FROM places JOIN vectors USING (digest)"
                for page, position, digest, vector in db.execute(rows):
                    places.append((page, position, digest))
                    data += vector
            if places and len(data) % len(places):
                raise sqlite3.DataError("its vectors differ in length")
        except sqlite3.Error as error:
            warn(f"Cannot read the vectors in {file} ({error}). Run thinkact index again to rebuild them.")
            return None
        return cls(index, model, places, data) if places else None

    def nearest(self, query: str, encoder: "Encoder", limit: int) -> list[tuple[Piece, float]]:
        """Return the pieces that are nearest to the query, each with its cosine."""
        wanted = encoder.vector(query) / SCALE
        blocks = (self._matrix[at : at + _ROWS_AT_ONCE] for at in range(0, len(self._matrix), _ROWS_AT_ONCE))
        cosines = np.concatenate([np.einsum("ij,j", block, wanted) for block in blocks])
        found = []
        for row in np.argsort(-cosines, kind="stable")[:limit]:
            page, position, digest = self._places[row]
            pieces = self._index.pieces_at(page, position)
            found += [(piece, float(cosines[row])) for piece in pieces if piece.digest == digest][:1]
        return found

"""Opening what the user named: folders are indexed, and built indexes and archives are read."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from thinkact.core.errors import Bug
from thinkact.core.files import home
from thinkact.documents import folder, left_out
from thinkact.documents.pages import Corpus, Progress, Warn
from thinkact.documents.readers import READERS
from thinkact.documents.readers.file import File
from thinkact.documents.search import indexing, layout
from thinkact.documents.search.index import Index
from thinkact.documents.search.upgrade import upgrade_index


def state_of(path: Path, excluded: Sequence[Path]) -> object:
    """Return a value that changes whenever what is at the path must be opened again."""
    if (path / folder.INDEX_MARKER).is_file():
        return layout.stamp(File(path / "tantivy" / "meta.json", ""))
    return [layout.stamp(file) for file in folder.without(folder.documents(path), excluded)]


def open_path(path: Path, progress: Progress, warn: Warn, excluded: Sequence[Path]) -> Iterator[Corpus]:
    name = _name_of(path)
    if (path / folder.INDEX_MARKER).is_file():
        current = upgrade_index(path, name, warn)
        yield (built := Index(current, name, automatic=current != path))
        yield from _skipped_files(built, path, progress, warn)
        has_sheets = any(READERS.get(File(Path(file), "").kind) == "sheets" for file in built.files)
        if has_sheets and not (path / folder.INDEX_TABLES).is_dir():
            warn(f"The index {path} holds no tables. To query them, build it again with thinkact index.")
        return
    files, archives = [], []
    for file in folder.without(folder.documents(path), excluded):
        if file.kind == ".zim" and not file.refusal:
            from thinkact.documents.search.kiwix import Kiwix

            if archive := Kiwix.if_indexed(file, f"{name}/{file.name}"):
                archives.append(archive)
                continue
        files.append(file)
    try:
        if files or not archives:
            cache = _cache_of(name)
            indexing.update(cache, files, progress, warn)
            for older in range(1, layout.FORMAT):  # it would keep text that has since been deleted
                shutil.rmtree(cache.with_name(f"{name}-{older}"), ignore_errors=True)
            yield Index(cache, name, automatic=True)
    except indexing.NothingToRead as error:
        if not archives:
            raise indexing.NothingToRead(error.reasons, path) from None
        left_out.warn_of_reasons({reason: [reason] for reason in error.reasons}, cache, warn)
    yield from archives


def left_out_of(path: Path) -> dict[str, list[str]]:
    """Return why each file was left out, in whole or in part, when the path was last opened."""
    name, files = _name_of(path), dict[str, Any]()
    for index in (path, _cache_of(name), _cache_of(f"{name}-skipped")):
        if (index / folder.INDEX_MARKER).is_file() and layout.stored_format(index) == layout.FORMAT:
            files |= layout.manifest(layout.open_index(index).searcher()) or {}
    return {file: entry["warnings"] for file, entry in sorted(files.items()) if entry["warnings"]}


def _name_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _cache_of(name: str) -> Path:
    return home() / "indexes" / f"{name}-{layout.FORMAT}"


def _skipped_files(built: Index, origin: Path, progress: Progress, warn: Warn) -> Iterator[Corpus]:
    """A built index is never changed by its use, so what a bug kept out of it is indexed apart."""

    at_hand, gone = [], []
    for path, stored in built.files.items():
        entry = indexing.IndexedFile(**stored)
        if entry.is_provisional and len(entry.stamp) > 3:
            file = File(Path(path), str(entry.stamp[3]))
            if layout.stamp(file)[:3] == entry.stamp[:3]:
                at_hand.append(file)
            else:
                gone.append(file.name)
    if gone:
        warn(f"The index {origin} lacks {left_out.first_names(gone)}. Build it again with thinkact index.")
    cache = _cache_of(f"{built.name}-skipped")
    if not at_hand:
        shutil.rmtree(cache, ignore_errors=True)
        return
    try:
        indexing.update(cache, at_hand, progress, warn)
    except indexing.NothingToRead as error:
        warn(" ".join(error.reasons[:3]))
    except Bug as bug:
        warn(str(bug))
    else:
        yield Index(cache, f"{built.name}/skipped", automatic=True)

"""Opening what the user named: folders are indexed and embedded, and built indexes and archives are read."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from thinkact.core.errors import Bug, InputError
from thinkact.core.home import home
from thinkact.documents.pages import Progress, Shelf, Warn
from thinkact.documents.search.models import SearchModels

if TYPE_CHECKING:
    from thinkact.documents.search.index import Index
    from thinkact.documents.search.vectors import Vectors


def existing(path: str | os.PathLike[str]) -> Path:
    found = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111  (a link keeps its name)
    if not os.fspath(path) or not os.path.exists(found):  # noqa: PTH110
        raise InputError(f'There is no file or folder "{path}". Check the path of the documents.')
    if not found.is_dir() and not found.is_file():
        raise InputError(f"{path} is a pipe or a device, which cannot be indexed. Save it as a file first.")
    return found


def wiki_addresses(wiki: bool | str | Sequence[str]) -> tuple[str, ...]:
    if not wiki:
        return ()
    from thinkact.documents.search.mediawiki import address

    names = ["en"] if wiki is True else [wiki] if isinstance(wiki, str) else wiki
    return tuple(dict.fromkeys(map(address, names)))


def open_path(path: Path, progress: Progress, warn: Warn, excluded: Sequence[Path]) -> Iterator[Shelf]:
    from thinkact.documents import folder, left_out
    from thinkact.documents.search import indexing, layout
    from thinkact.documents.search.index import Index

    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    if (path / folder.INDEX_MARKER).is_file():
        yield (built := Index(path, name))
        yield from _skipped_files(built, progress, warn)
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
            cache = home() / "indexes" / f"{name}-{layout.FORMAT}"
            indexing.update(cache, files, progress, warn)
            for older in range(1, layout.FORMAT):  # it would keep text that has since been deleted
                shutil.rmtree(cache.with_name(f"{name}-{older}"), ignore_errors=True)
            yield Index(cache, name, automatic=True)
    except indexing.NothingToRead as error:
        if not archives:
            raise indexing.NothingToRead(error.reasons, path) from None
        left_out.tell({reason: [reason] for reason in error.reasons}, cache, warn)
    yield from archives


def _skipped_files(built: "Index", progress: Progress, warn: Warn) -> Iterator[Shelf]:
    """A built index is never changed by its use, so what a bug kept out of it is indexed apart."""
    from thinkact.documents import left_out
    from thinkact.documents.readers.file import File
    from thinkact.documents.search import indexing, layout
    from thinkact.documents.search.index import Index

    at_hand, gone = [], []
    for path, stored in built.files().items():
        entry = indexing.IndexedFile(**stored)
        if entry.is_provisional and len(entry.stamp) > 3:
            file = File(Path(path), str(entry.stamp[3]))
            if layout.stamp(file)[:3] == entry.stamp[:3]:
                at_hand.append(file)
            else:
                gone.append(file.name)
    if gone:
        warn(f"The index {built.folder} lacks {left_out.some(gone)}. Build it again with thinkact index.")
    cache = home() / "indexes" / f"{built.name}-skipped-{layout.FORMAT}"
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


def vectors_of(
    index: "Index", models: SearchModels, asked: bool, progress: Progress, warn: Warn
) -> list["Vectors"]:
    """The index's vectors, with those made that it lacks. A built index is written to only if `asked`."""
    from thinkact.documents.search import embedding, vectors

    files = [index.folder / vectors.FILE]
    if index.automatic or asked:
        embed(index, models, asked, progress, warn)
    elif models.wanted and index.format == 1:
        warn(f"The index {index.folder} holds no vectors, so it finds less. {_again(index)}")
    elif models.wanted:
        beside = home() / "indexes" / f"{index.name}-{index.format}-{vectors.FILE}"
        files += embedding.complete(index, beside, models, progress, warn)
    return [found for file in files if models.wanted and (found := vectors.Vectors.of(index, file, warn))]


def embed(index: "Index", models: SearchModels, asked: bool, progress: Progress, warn: Warn) -> None:
    from thinkact.documents.search import embedding, indexing

    if index.format == 1:
        raise InputError(f"The index {index.folder} is of a format that holds no vectors. {_again(index)}")
    with indexing.locked(index.folder, warn):
        embedding.update(index, models, asked, progress, warn)


def _again(index: "Index") -> str:
    return f"Build it again with: thinkact index PATH --out {index.folder} --embed"

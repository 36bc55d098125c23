"""Which files of a folder are documents."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from thinkact.documents import limits
from thinkact.documents.readers import READERS, refusal
from thinkact.documents.readers.file import File
from thinkact.language.words import well_formed

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

INDEX_MARKER = "thinkact-index.json"
INDEX_TABLES = "tables"  # in a built index; it holds a numbered folder for each path that was indexed
_HIDDEN_PREFIXES = (".", "~$", "__MACOSX")  # `~$` is Word's lock file
_HIDDEN_ON_WINDOWS, _HIDDEN_ON_MACOS = 0x2, 0x8000
# Nobody expects these to be searched: code, settings, sound, video, fonts, icons and databases.
_NO_DOCUMENTS = frozenset(
    """bat c cc cfg class conf cpp cs css dll dylib exe go h hpp ini jar java js jsx kt lnk lock lua map o php
    ps1 py pyc pyi rb rs scss sh so sql swift tmp toml ts tsx typed vue wasm yaml yml avi flac m4a mkv mov mp3
    mp4 ogg wav webm eot otf ttf woff woff2 gif ico svg db db3 sqlite sqlite3""".split()
)
_NO_DOCUMENT_NAMES = ("Makefile", "Dockerfile", "Icon\r")

Rules = list[tuple[Path, "GitIgnoreSpec"]]


def documents(path: Path) -> list[File]:
    """Return the file itself, or a folder's files in a fixed order. Unreadable ones have a `refusal`.

    `path` is absolute.
    """
    if not path.is_dir():
        return files_in(path)
    files = [file for file in _found(path) if file.refusal or not _is_no_document(file)]
    for file in files:
        if file.kind not in READERS:
            file.refusal = file.refusal or refusal(file.kind)
    return files


def files_in(path: Path) -> list[File]:
    """Return the files of every kind at `path` that may be opened."""
    if not path.is_dir():
        return [File(path, well_formed(path.name))]
    return [file for file in _found(path) if not file.refusal]


def without(files: list[File], excluded: Sequence[Path]) -> list[File]:
    """Leave out the files that are, or lie under, any of these resolved paths."""
    return [file for file in files if not any(file.path.resolve().is_relative_to(path) for path in excluded)]


def _is_no_document(file: File) -> bool:
    return file.kind.removeprefix(".") in _NO_DOCUMENTS or file.path.name in _NO_DOCUMENT_NAMES


def _found(folder: Path) -> Iterator[File]:
    root = folder.resolve()
    for path, why in _walk(root, root, _inherited_rules(root)):
        yield File(path, well_formed(path.relative_to(root.parent).as_posix()), refusal=why)


def _walk(folder: Path, root: Path, rules: Rules) -> Iterator[tuple[Path, str]]:
    """Each file, and each thing that is passed over with the reason."""
    if len(folder.parts) - len(root.parts) > limits.FOLDER_DEPTH:
        yield folder, f"it is over {limits.FOLDER_DEPTH} folders deep"
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield folder, str(error.strerror)
        return
    if any(entry.name == INDEX_MARKER for entry in entries):
        return
    rules = rules + _rules(folder, folder / ".gitignore")
    for entry in entries:
        path = folder / entry.name
        if _is_hidden(entry) or _is_ignored(path, entry.is_dir(follow_symlinks=False), rules):
            continue
        if entry.is_symlink():
            # A link within the folder leads to something that is read anyway, or left out on purpose.
            if not Path(os.path.realpath(path)).is_relative_to(root):
                yield path, "it is a link that leads outside the folder"
        elif entry.is_dir():
            if not getattr(entry, "is_junction", bool)():
                yield from _walk(path, root, rules)
        elif entry.is_file():
            yield path, ""


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(_HIDDEN_PREFIXES):
        return True
    try:
        status = entry.stat(follow_symlinks=False)
    except OSError:
        return False
    windows, macos = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(windows & _HIDDEN_ON_WINDOWS or macos & _HIDDEN_ON_MACOS)


def _is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    for base, patterns in reversed(rules):
        ignored = patterns.check_file(path.relative_to(base).as_posix() + ("/" if is_folder else "")).include
        if ignored is not None:
            return ignored
    return False


def _inherited_rules(root: Path) -> Rules:
    """The rules of the repository around `root`, unless they ignore the very folder that was asked for."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    if top is None:
        return []
    rules = _rules(top, top / ".git" / "info" / "exclude")
    for folder in reversed(root.parents):
        if folder.is_relative_to(top):
            rules += _rules(folder, folder / ".gitignore")
    return [] if root != top and _is_ignored(root, True, rules) else rules


def _rules(base: Path, listing: Path) -> Rules:
    if not os.path.isfile(listing):  # noqa: PTH113  (Path.is_file raises when it may not look)
        return []
    from pathspec import GitIgnoreSpec

    from thinkact.documents.readers.encoding import decode

    def is_pattern(line: str) -> bool:
        try:
            return bool(GitIgnoreSpec.from_lines([line]))
        except ValueError:
            return False  # git passes over a malformed line too

    try:
        lines = decode(listing.read_bytes()).split("\n")
    except (OSError, limits.Unreadable):
        return []
    return [(base, GitIgnoreSpec.from_lines(filter(is_pattern, lines)))]

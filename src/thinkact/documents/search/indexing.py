"""Bringing an index up to date with its files, in one commit that happens whole or not at all."""

import json
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import tantivy
from filelock import FileLock, Timeout

from thinkact.core.activity import Total
from thinkact.core.errors import Bug, InputError, MissingExtra, StoreError
from thinkact.documents import left_out, passages, readers
from thinkact.documents.folder import INDEX_MARKER
from thinkact.documents.limits import OverLimit, TemporarilyUnreadable, Unreadable, explained
from thinkact.documents.pages import Page, Passage, Progress, Warn
from thinkact.documents.readers.file import File
from thinkact.documents.readers.found_tables import as_json
from thinkact.documents.search import layout
from thinkact.language.detection import stemming_languages
from thinkact.language.words import identifiers, searchable, title_key, without_suffix, words_within

_LONGEST_TITLE = 300
_SHORTEST_DETECTABLE = 300  # characters
_LOCK = "thinkact-index.lock"
_PROVISIONAL = "provisional"  # ends the stamp of a file that is to be read again
_ANY_ERROR = "it is damaged ("  # how 0.1.0 recorded every error of a reader, its own bugs too


class NothingToRead(InputError):
    def __init__(self, reasons: list[str], path: Path | None = None) -> None:
        hint = f"thinkact reads {readers.KINDS}, and leaves out hidden and git-ignored files."
        where = f" in {path}" if path else ""
        super().__init__(" ".join([f"There is nothing to search{where}.", *(reasons[:5] or [hint])]))
        self.reasons = reasons


@dataclass
class IndexedFile:
    """What the manifest knows of one file."""

    number: int
    stamp: list[int | str]
    pages: int = 0
    warnings: list[str] = field(default_factory=list)
    characters: int = 0
    languages: list[str] = field(default_factory=list)  # by which its words are stemmed, besides English

    @property
    def is_provisional(self) -> bool:
        """Return whether it was skipped, in whole or in part, for a cause that is not the file's own."""
        return str(self.stamp[-1]).startswith(_PROVISIONAL) or any(_ANY_ERROR in w for w in self.warnings)


@dataclass(frozen=True)
class Report:
    files: int
    pages: int
    read: int
    removed: int


def update(folder: Path, files: Sequence[File], progress: Progress, warn: Warn) -> Report:
    """Make the index in `folder` hold exactly `files`, reading only those that changed."""
    with open_for_update(folder, warn) as index:
        report, entries = _update(index, files, progress)
        bugs = [bug for file in files for bug in file.bugs]
        left_out.warn_of_bugs(bugs, warn)
        told = set(bugs)
        reasons = {path: [w for w in entry.warnings if w not in told] for path, entry in entries.items()}
        left_out.warn_of_reasons({path: own for path, own in reasons.items() if own}, folder, warn)
        return report


@contextmanager
def open_for_update(folder: Path, warn: Warn) -> Iterator[tantivy.Index]:
    """Lock and open the index in `folder`. One that is missing, damaged or of another format starts empty."""
    try:
        with locked(folder, warn):
            try:
                yield _open_or_create(folder)
            finally:
                _share(folder)
    except InputError:
        raise
    except (OSError, ValueError) as error:  # tantivy reports a full disk as a ValueError
        raise StoreError(
            f"Cannot write the index in {folder}: {error}. Check the free disk space and the permissions."
        ) from error


@contextmanager
def locked(folder: Path, warn: Warn) -> Iterator[None]:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a new or empty folder for the index.")
    folder.mkdir(parents=True, exist_ok=True)
    held = {path.name for path in folder.iterdir()}
    if INDEX_MARKER not in held and held - {_LOCK, ".DS_Store"}:
        raise InputError(f"{folder} holds other files. Name a new or empty folder for the index.")
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        warn(f"Waiting for another thinkact to finish the index in {folder}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _share(folder: Path) -> None:
    """tantivy writes some files for their owner alone, whatever the umask. The marker was made under it."""
    with suppress(OSError):
        mode = (folder / INDEX_MARKER).stat().st_mode & 0o666
        for path in (folder / "tantivy").glob("*.json"):
            if path.stat().st_mode & 0o666 != mode:
                path.chmod(mode)


def _open_or_create(folder: Path) -> tantivy.Index:
    try:
        index = layout.open_index(folder)
        layout.manifest(index.searcher())
        if index.schema == layout.schema():
            return index
    except ValueError:
        pass  # new, of another format or damaged: the documents hold all that it did
    if (folder / "tantivy").exists():
        shutil.rmtree(folder / "tantivy")
    (folder / INDEX_MARKER).write_text(json.dumps({"format": layout.FORMAT}), encoding="utf-8")
    (folder / "tantivy").mkdir()
    return layout.prepared(tantivy.Index(layout.schema(), str(folder / "tantivy")))


def _update(
    index: tantivy.Index, files: Sequence[File], progress: Progress
) -> tuple[Report, dict[str, IndexedFile]]:
    before = {path: IndexedFile(**entry) for path, entry in (layout.manifest(index.searcher()) or {}).items()}
    present = {str(file.path): file for file in files}
    stamps = {path: layout.stamp(file) for path, file in present.items()}
    entries = {path: e for path, e in before.items() if e.stamp == stamps.get(path) and not e.is_provisional}
    changed = [path for path in present if path not in entries]
    if changed or len(entries) < len(before):
        with transaction(index, entries) as writer:
            for path in before.keys() - entries.keys():
                writer.delete_documents_by_term("file", str(before[path].number))
                writer.delete_documents_by_term("file", layout.tables_key(before[path].number))
            label = "Reading 1 file" if len(changed) == 1 else f"Reading {len(changed):,} files"
            done, total = 0, Total.of(sum(int(stamps[path][0]) for path in changed), "bytes", label)
            fresh = max((entry.number for entry in before.values()), default=0) + 1
            for number, path in enumerate(changed, fresh):
                present[path].on_read = partial(_report_position, progress, done, total)
                present[path].on_read(0)
                entries[path] = IndexedFile(before[path].number if path in before else number, stamps[path])
                _add_file(writer, present[path], entries[path])
                done += int(stamps[path][0])
            _check_not_empty(entries, files)
        if total:
            progress(total, total)
    _check_not_empty(entries, files)
    held = [entry.pages for entry in entries.values() if entry.pages]
    report = Report(len(held), sum(held), len(changed), len(before.keys() - present.keys()))
    return report, {path: entries[path] for path in present}


def _report_position(progress: Progress, before: int, total: int, position: int) -> None:
    progress(max(0, min(before + position, total - 1)), total)  # the work is done only when committed


@contextmanager
def transaction(index: tantivy.Index, entries: dict[str, IndexedFile]) -> Iterator[tantivy.IndexWriter]:
    """Yield a writer, then commit what it wrote together with `entries` as the manifest."""
    # One thread keeps the documents in order, so equal scores rank alike on every machine.
    writer = index.writer(128_000_000, 1)
    try:
        yield writer
        writer.delete_documents_by_term("file", layout.MANIFEST)
        listing = json.dumps({path: asdict(entry) for path, entry in entries.items()})
        writer.add_document(tantivy.Document(file=layout.MANIFEST, stored=listing.encode()))
        writer.commit()
    except BaseException:
        writer.rollback()
        raise
    finally:
        writer.wait_merging_threads()


def _check_not_empty(entries: dict[str, IndexedFile], files: Sequence[File]) -> None:
    if any(entry.pages for entry in entries.values()):
        return
    if bug := next((bug for file in files for bug in file.bugs), None):
        raise Bug(bug)
    raise NothingToRead([warning for entry in entries.values() for warning in entry.warnings])


def _add_file(writer: tantivy.IndexWriter, file: File, entry: IndexedFile) -> None:
    def skipped() -> str:
        return f"Skipped the rest of {file.name}" if entry.pages else f"Skipped {file.name}"

    try:
        for document in _read(file, entry):
            writer.add_document(document)
    except Bug as bug:
        file.bugs.append(f"{skipped()}. {bug}")
    except MissingExtra as error:
        entry.warnings.append(f"{skipped()}: {error}")
    except Unreadable as error:
        if isinstance(error, OverLimit):
            writer.delete_documents_by_term("file", str(entry.number))
            entry.pages = entry.characters = 0
        file.read_again |= isinstance(error, TemporarilyUnreadable)
        entry.warnings.append(f"{skipped()}: {error}.")
    entry.warnings += [*file.bugs, *(f"In {file.name}, {note}." for note in file.notes)]
    if file.bugs or file.read_again:
        # It differs each time, so that the vectors follow what is read.
        entry.stamp = [*entry.stamp, f"{_PROVISIONAL} {time.time_ns()}"]


def _read(file: File, entry: IndexedFile) -> Iterator[tantivy.Document]:
    with explained():
        yield from documents_of(readers.read(file), entry)
    if file.tables:
        yield tantivy.Document(file=layout.tables_key(entry.number), stored=as_json(file.tables).encode())
        file.tables = []
    if not (entry.pages or file.notes or file.bugs):
        raise Unreadable("it holds no text")


def documents_of(pages: Iterable[Page], entry: IndexedFile) -> Iterator[tantivy.Document]:
    """Yield a tantivy document for each passage, and count the pages and their characters in `entry`."""
    for page in pages:
        if page.passages or page.redirect:
            for position, document in enumerate(_documents(page, entry)):
                if not position:  # so that a page which breaks off is counted too
                    entry.pages += 1
                    entry.characters += sum(len(passage.text) for passage in page.passages)
                yield document


def _documents(page: Page, entry: IndexedFile) -> Iterator[tantivy.Document]:
    title, key = page.title[:_LONGEST_TITLE], f"{entry.number}:{entry.pages}"
    parts = list(passages.cut_with_headings(page))
    name, stem = title_key(title), title_key(without_suffix(title))
    names = dict.fromkeys((name, *map(title_key, page.aliases)))
    title_words = searchable(" ".join((title, *page.aliases[:1])))
    usual = stemming_languages(" ".join(passage.text for passage, _ in parts[:50]))
    for position, ((source, text), headings) in enumerate(parts or [(Passage("", ""), ())]):
        document = tantivy.Document()
        document.add_text("file", str(entry.number))
        document.add_text("page", key)
        document.add_text("place", f"{key}:{position}")
        if position == 0:
            for one in names:
                document.add_text("name", one)
            if stem != name:
                document.add_text("stem", stem)
        if not page.redirect:
            for one in {name, stem}:
                document.add_text("about", one)
            document.add_text("title", title_words)
            document.add_text("text", searchable(text))
            document.add_text("context", searchable(" ".join((*headings, words_within(text)))))
            # A short passage says too little of its language, and a long one may not be in its page's.
            languages = (
                stemming_languages(text) if len(text) > _SHORTEST_DETECTABLE and len(parts) > 1 else usual
            )
            if languages:
                entry.languages = sorted({*entry.languages, *languages})
                document.add_text(
                    "forms", " ".join(layout.forms(" ".join((title, *headings, text)), languages))
                )
            document.add_text("exact", " ".join(sorted(identifiers(" ; ".join((title, *headings, text))))))
        head = json.dumps([key, position, len(parts), title, source, page.redirect, page.ambiguous, headings])
        document.add_bytes("stored", f"{head}\n{text}".encode())
        yield document

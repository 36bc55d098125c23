"""The files at some paths that hold tables, and the copies of them that a built index keeps."""

import filecmp
import hashlib
import os
import shutil
import sqlite3
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from thinkact.core import activity
from thinkact.core.bugs import reported
from thinkact.core.errors import Bug, InputError, MissingExtra
from thinkact.core.files import home
from thinkact.documents import folder, left_out
from thinkact.documents.limits import TemporarilyUnreadable, Unreadable
from thinkact.documents.pages import Warn
from thinkact.documents.readers import WITH_TABLES
from thinkact.documents.readers.file import File
from thinkact.documents.tables import copies, databases
from thinkact.documents.tables.in_documents import DocumentTables
from thinkact.documents.tables.relations import Relation, named_apart

_SHEETS = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"}
_KINDS = "Tables come from CSV, TSV, XLSX, XLS, ODS and SQLite files, and from PDF, Word, HTML and Markdown."
_MOST_REASONS = 5
_MOST_DOCUMENTS = 200  # in a folder, since each is opened before every run


@dataclass(frozen=True)
class Queryable:
    by_file: dict[Path, tuple[File, list[Relation]]]  # the prompt describes these
    in_documents: DocumentTables | None = None  # search names these as it meets them

    @property
    def relations(self) -> list[Relation]:
        return named_apart([relation for _, own in self.by_file.values() for relation in own])

    @property
    def is_empty(self) -> bool:
        return not (self.in_documents or any(own for _, own in self.by_file.values()))

    @property
    def sheet_files(self) -> dict[str, Path]:
        """The CSV files and workbooks, by their paths within their folders unless two share one."""
        named: dict[str, Path] = {}
        for path, (file, _) in self.by_file.items():
            if file.kind not in WITH_TABLES and not databases.is_database(path):
                within = file.name.partition("/")[2] or file.name
                named[file.name if within in named else within] = path
        return named


class TableFiles:
    """Paths that were named for their tables must have some. A library's need not."""

    def __init__(
        self, paths: Sequence[Path], excluded: Sequence[Path], warn: Warn, *, is_named: bool
    ) -> None:
        self._paths, self._excluded, self._warn, self._is_named = paths, excluded, warn, is_named
        self._lock, self._said = threading.Lock(), ""
        self._unreadable: dict[Path, str] = {}  # by the copy that could not be made

    def read(self, beside: Queryable, indexed: Collection[Path] = ()) -> Queryable:
        """Return these files' tables and those `beside`, which cover the documents under `indexed` paths."""
        reasons: list[str] = []
        bugs: list[str] = []
        found: dict[Path, tuple[File, list[Relation]]] = {}
        with self._lock:
            for path in self._paths:
                for file, relations in self._under(path, self._files(path, indexed, reasons), reasons, bugs):
                    found.setdefault(file.path.resolve(), (file, relations))
        listed = " ".join(reasons[:_MOST_REASONS]) + (" …" if len(reasons) > _MOST_REASONS else "")
        others = {path: own for path, own in beside.by_file.items() if path not in found}
        queryable = Queryable(found | others, beside.in_documents)
        if self._is_named and queryable.is_empty:
            if bugs:
                raise Bug(bugs[0])
            raise InputError(f"There is no table in {', '.join(map(str, self._paths))}. {listed or _KINDS}")
        left_out.warn_of_bugs(bugs, self._warn)
        if listed not in ("", self._said):
            self._said = listed
            self._warn(listed)
        return queryable

    def _files(self, path: Path, indexed: Collection[Path], reasons: list[str]) -> list[File]:
        files = table_files(path)
        if self._is_named and not (path.is_dir() and any(map(path.is_relative_to, indexed))):
            documents = [file for file in folder.files_in(path) if file.kind in WITH_TABLES]
            if len(documents) > _MOST_DOCUMENTS:
                reasons.append(
                    f"{path} has over {_MOST_DOCUMENTS} documents, so their tables are left out. "
                    "To query them, give the folder to --docs or a Library."
                )
            else:
                files += documents
        if self._is_named and not files and path.is_file():
            if (file := File(path, path.name)).kind in databases.KINDS:
                raise InputError(f"{path} is not a SQLite file, or is encrypted. {_KINDS}")
            if file.kind not in ("", ".txt", ".tab", ".dat"):
                raise InputError(f"{path} holds no tables that can be read. {_KINDS}")
            files = [file]
        return folder.without(files, self._excluded)

    def _under(
        self, path: Path, files: list[File], reasons: list[str], bugs: list[str]
    ) -> Iterator[tuple[File, list[Relation]]]:
        kept, current = home() / "tables" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16], set()
        for place, file in enumerate(files):
            is_database = file.kind in databases.KINDS or databases.is_database(file.path)
            # An index has said what is wrong with the other files, but it does not open databases.
            told = reasons if self._is_named or is_database else []
            try:
                if is_database:
                    yield file, databases.relations_in(file)
                else:
                    current.add(copy := copies.copy_of(file, kept))
                    with activity.doing(f"Reading the tables of {file.name}", place, len(files)):
                        yield file, self._copied(file, copy)
                told += [f"In {file.name}, {note}." for note in file.notes]
            except (Unreadable, MissingExtra, sqlite3.Error, OSError) as error:
                told.append(_skipped(file, error))
            except Exception as error:
                bug = error if isinstance(error, Bug) else reported(error)
                bugs.append(f"Skipped the tables of {file.name}. {bug}")
        # A stale copy would keep rows that have since been deleted. Those of documents may be another's.
        has_documents = any(file.kind in WITH_TABLES for file in files)
        for stale in set(kept.glob("*.db" if has_documents else "*[0-9].db")) - current:
            with suppress(OSError):
                stale.unlink()

    def _copied(self, file: File, copy: Path) -> list[Relation]:
        if copy not in self._unreadable:
            try:
                return copies.relations_in(file, copy)
            except TemporarilyUnreadable:
                raise
            except Unreadable as error:
                self._unreadable[copy] = str(error)
        raise Unreadable(self._unreadable[copy])


def _skipped(file: File, error: Exception) -> str:
    return f"Skipped the tables of {file.name}: {str(getattr(error, 'strerror', None) or error).rstrip('.')}."


def table_files(path: Path) -> list[File]:
    """Return the CSV files, workbooks and databases at a path, or those that a built index keeps."""
    if (path / folder.INDEX_MARKER).is_file():
        kept = (
            (root, file)
            for root in sorted((path / folder.INDEX_TABLES).glob("*"))
            for file in sorted(root.rglob("*"))
        )
        return [File(file, file.relative_to(root).as_posix()) for root, file in kept if file.is_file()]

    def holds_tables(file: File) -> bool:
        is_candidate = file.kind in databases.KINDS or is_file
        is_named_so = file.kind in (".sqlite", ".sqlite3") and not is_file  # so that damage is reported
        return file.kind in _SHEETS or is_named_so or (is_candidate and databases.is_database(file.path))

    is_file = path.is_file()
    return list(filter(holds_tables, folder.files_in(path)))


def keep_in_index(paths: Sequence[Path], index: Path, warn: Warn) -> None:
    """Make a built index hold the table files at these paths. Any later version can read those."""
    wanted = {
        index / folder.INDEX_TABLES / str(number) / file.name: file
        for number, path in enumerate(paths)
        for file in table_files(path)
    }
    for stale in {file.path for file in table_files(index)} - wanted.keys():
        stale.unlink()
    (index / folder.INDEX_TABLES).mkdir(exist_ok=True)
    (draft := index / "table.tmp").unlink(missing_ok=True)
    for copy, file in wanted.items():
        try:
            status = file.path.stat()
            if databases.is_database(file.path):  # its latest changes may be in a log beside it
                with closing(databases.connect(databases.read_only(file.path))) as database:
                    database.execute("VACUUM INTO ?", [str(draft)])
            elif copy.exists() and filecmp.cmp(file.path, copy):
                continue
            else:
                shutil.copyfile(file.path, draft)
                os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
            copy.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(copy)
        except (sqlite3.Error, OSError) as error:
            copy.unlink(missing_ok=True)
            warn(_skipped(file, error))
        finally:
            draft.unlink(missing_ok=True)

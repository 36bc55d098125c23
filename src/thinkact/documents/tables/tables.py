"""`Tables`: the files that the `sql` tool can query."""

import hashlib
import os
import sqlite3
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from thinkact.core import activity
from thinkact.core.bugs import reported
from thinkact.core.errors import Bug, InputError
from thinkact.core.files import home
from thinkact.core.task import Tool
from thinkact.core.threads import in_thread
from thinkact.documents import folder, left_out
from thinkact.documents.library import existing
from thinkact.documents.limits import TemporarilyUnreadable, Unreadable
from thinkact.documents.pages import Warn
from thinkact.documents.readers.file import File
from thinkact.documents.tables import copies, databases
from thinkact.documents.tables.relations import Relation, named_apart
from thinkact.documents.tables.tool import SqlTool

_SHEETS = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"}
_KINDS = "Tables come from CSV, TSV, XLSX, XLS, ODS and SQLite files."
_MOST_REASONS = 5


class Tables:
    """CSV files, spreadsheets, SQLite files and folders of them, as the read-only tool `sql`.

    A query is stopped after `timeout` seconds. Each run sees the files as they are when it starts.
    """

    _needs_tables = True

    def __init__(
        self, *paths: str | os.PathLike[str], timeout: float = 10.0, warn: Warn | None = None
    ) -> None:
        if not paths:
            raise InputError("There are no tables. Name CSV files, spreadsheets, SQLite files or a folder.")
        if not isinstance(timeout, int | float) or not 0 < timeout < 1e6:
            raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        self.paths, self._timeout = tuple(dict.fromkeys(map(existing, paths))), timeout
        self._warn: Warn = warn or (lambda message: warnings.warn(message, stacklevel=2))
        self._lock, self._said = threading.Lock(), ""
        self._unreadable: dict[Path, str] = {}  # by the copy that could not be made

    async def tools(self) -> Sequence[Tool]:
        relations, reasons = await in_thread(self._read)
        listed = " ".join(reasons[:_MOST_REASONS]) + (" …" if len(reasons) > _MOST_REASONS else "")
        if not relations:
            where = ", ".join(map(str, self.paths))
            raise InputError(f"There is no table in {where}. {listed or _KINDS}")
        if listed not in ("", self._said):
            self._said = listed
            self._warn(listed)
        return [SqlTool(relations, self._timeout)]

    async def aclose(self) -> None:
        """Do nothing, since nothing stays open between queries."""

    def _read(self) -> tuple[list[Relation], list[str]]:
        """The tables, and why any are left out."""
        reasons: list[str] = []
        bugs: list[str] = []
        found: dict[Path, list[Relation]] = {}
        with self._lock:
            for path in self.paths:
                for file, relations in self._under(path, reasons, bugs):
                    found.setdefault(file.resolve(), relations)
        if bugs and not found and self._needs_tables:
            raise Bug(bugs[0])
        left_out.warn_of_bugs(bugs, self._warn)
        return named_apart([relation for own in found.values() for relation in own]), reasons

    def _under(
        self, path: Path, reasons: list[str], bugs: list[str]
    ) -> Iterator[tuple[Path, list[Relation]]]:
        kept = home() / "tables" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        files, current = self._files(path), set()
        for place, file in enumerate(files):
            try:
                if file.kind in databases.KINDS or databases.is_database(file.path):
                    yield file.path, databases.relations_in(file)
                else:
                    current.add(copy := copies.copy_of(file, kept))
                    with activity.doing(f"Reading the tables of {file.name}", place, len(files)):
                        yield file.path, self._copied(file, copy)
                reasons += [f"In {file.name}, {note}." for note in file.notes]
            except (Unreadable, sqlite3.Error, OSError) as error:
                reasons.append(
                    f"Skipped the tables of {file.name}: {getattr(error, 'strerror', None) or error}."
                )
            except Exception as error:
                bug = error if isinstance(error, Bug) else reported(error)
                bugs.append(f"Skipped the tables of {file.name}. {bug}")
        for stale in set(kept.glob("*.db")) - current:  # it would keep rows that have since been deleted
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

    def _files(self, path: Path) -> list[File]:
        files = table_files(path)
        if not files and path.is_file():
            if (file := File(path, path.name)).kind not in ("", ".txt", ".tab", ".dat"):
                if file.kind in databases.KINDS:
                    raise InputError(f"{path} is not a SQLite file, or is encrypted. {_KINDS}")
                raise InputError(f"{path} holds no tables that can be read. {_KINDS}")
            return [file]
        return files


class TablesAmongDocuments(Tables):
    """What `--docs` adds to the tables that were named. A document that gives none is no fault."""

    def __init__(
        self, named: Sequence[str], documents: Sequence[str], exclude: Sequence[str], warn: Warn | None
    ) -> None:
        super().__init__(*named, *documents, warn=warn)
        self._named, self._needs_tables = set(map(existing, named)), bool(named)
        self._excluded = [Path(path).resolve() for path in exclude]

    async def tools(self) -> Sequence[Tool]:
        if self._named:
            return await super().tools()
        relations, reasons = await in_thread(self._read)
        # The index has named the other files that cannot be read, but it does not open databases.
        own = " ".join(
            [one for one in reasons if any(f"{kind}:" in one for kind in databases.KINDS)][:_MOST_REASONS]
        )
        if own not in ("", self._said):
            self._said = own
            self._warn(own)
        return [SqlTool(relations, self._timeout)] if relations else []

    def _files(self, path: Path) -> list[File]:
        files = super()._files(path) if path in self._named else table_files(path)
        return folder.without(files, self._excluded)


def table_files(path: Path) -> list[File]:
    def holds_tables(file: File) -> bool:
        is_candidate = file.kind in databases.KINDS or path.is_file()
        is_named_so = file.kind in (".sqlite", ".sqlite3") and path.is_dir()  # so that damage is reported
        return file.kind in _SHEETS or is_named_so or (is_candidate and databases.is_database(file.path))

    return list(filter(holds_tables, folder.files_in(path)))

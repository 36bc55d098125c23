"""`Tables`: the files that the `sql` tool can query."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from thinkact.core.errors import InputError
from thinkact.core.task import Tool
from thinkact.core.threads import in_thread
from thinkact.documents.pages import Warn
from thinkact.documents.paths import existing
from thinkact.documents.tables.table_files import Queryable, TableFiles
from thinkact.documents.tables.table_files import table_files as table_files
from thinkact.documents.tables.tool import SECONDS, SqlTool


@runtime_checkable
class _Library(Protocol):
    paths: tuple[Path, ...]

    async def queryable(self) -> Queryable | None: ...


class Tables:
    """CSV files, spreadsheets, SQLite files, documents and folders of them, as the read-only tool `sql`.

    A query is stopped after `timeout` seconds. Each run sees the files as they are when it starts.
    `exclude` names files or folders to leave out.
    """

    def __init__(
        self,
        *paths: str | os.PathLike[str],
        timeout: float = SECONDS,
        warn: Warn | None = None,
        exclude: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        if not paths:
            raise InputError("There are no tables. Name CSV files, spreadsheets, SQLite files or a folder.")
        if not isinstance(timeout, int | float) or not 0 < timeout < 1e6:
            raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        self.paths, self._timeout = tuple(dict.fromkeys(map(existing, paths))), timeout
        self._warn: Warn = warn or (lambda message: warnings.warn(message, stacklevel=2))
        self.excluded = [Path(path).resolve() for path in exclude]
        self._files = TableFiles(self.paths, self.excluded, self._warn, is_named=True)

    async def tools(self) -> Sequence[Tool]:
        return await self.tools_among(())

    async def tools_among(self, sources: Sequence[object]) -> Sequence[Tool]:
        """Return the tool for an agent with these sources. It also queries the tables of a `Library`."""
        library = next((one for one in sources if isinstance(one, _Library)), None)
        is_first = next((one for one in sources if isinstance(one, Tables)), self) is self
        theirs = await library.queryable() if library and is_first else None
        indexed = library.paths if library and theirs else ()
        return [SqlTool(await in_thread(self._files.read, theirs or Queryable({}), indexed), self._timeout)]

    def joined(self, other: object) -> "Tables | None":
        """Return both as one, or None if `other` is no `Tables`."""
        if not isinstance(other, Tables):
            return None
        timeout, excluded = max(self._timeout, other._timeout), [*self.excluded, *other.excluded]
        return Tables(*self.paths, *other.paths, timeout=timeout, warn=self._warn, exclude=excluded)

    async def aclose(self) -> None:
        """Do nothing, since nothing stays open between queries."""

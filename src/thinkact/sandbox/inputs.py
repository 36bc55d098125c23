"""The user's data as code gets it: the attached files, and the tables that `sql` has."""

import hashlib
import statistics
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from thinkact import prompts
from thinkact.core import limits
from thinkact.core.attachments import TEXT
from thinkact.core.errors import Mistake, message_of
from thinkact.core.run import Run
from thinkact.core.task import Task
from thinkact.documents.limits import Unreadable
from thinkact.documents.readers.encoding import decode
from thinkact.documents.tables.tool import SqlTool

_TEXT_TABLES = (".csv", ".tsv")
_MOST_NAMED = 50


@dataclass
class Inputs:
    """Those of one call. `read` has a digest of each that the code has read."""

    attached: dict[str, str | bytes]
    sql: SqlTool | None
    read: dict[str, str] = field(default_factory=dict)
    _columns: list[str] = field(default_factory=list)  # of the table that was read last

    @classmethod
    async def of(cls, run: Run, task: Task) -> "Inputs":
        attached: dict[str, str | bytes] = {}
        for file in (*(file for turn in task.history for file in turn.files), *task.files):
            if (data := await run.supervisor.attachment(file.digest)) is not None:
                attached[file.name] = data.decode(errors="replace") if file.media_type == TEXT else data
        return cls(attached, next((one for one in task.tools.values() if isinstance(one, SqlTool)), None))

    @property
    def files(self) -> dict[str, Callable[[], str | bytes]]:
        names = [*(self.sql.table_files if self.sql else ()), *self.attached]
        return {name: partial(self._content, name) for name in names}

    @property
    def helpers(self) -> dict[str, Callable[..., Any]]:
        """The interpreter's own `statistics` lacks the last two."""
        return {
            "read_table": self._rows,
            "correlation": statistics.correlation,
            "covariance": statistics.covariance,
        }

    def advice_on(self, error: str) -> str:
        """Say what there is, after an error which shows that the code expected something else."""
        if error.startswith(("ModuleNotFoundError", "ImportError", "AttributeError: module")):
            return prompts.message("code.lacking")
        if error.startswith("FileNotFoundError"):
            return _listed("The files are", self.files) or "There are no files."
        if error.startswith("KeyError"):
            return _listed("The columns are", self._columns)
        return prompts.message("code.empty_cells") if "NoneType" in error and self._columns else ""

    def _content(self, name: str) -> str | bytes:
        content = self.attached.get(name)
        if content is None and self.sql:
            content = _read(self.sql.table_files[name], name)
        self._note(name, content)
        if isinstance(content, str) and name.lower().endswith(_TEXT_TABLES):
            self._columns = content[:2000].splitlines()[:1]
        return content or ""

    def _rows(self, name: str = "") -> list[dict[str, Any]]:
        tables = self.sql.table_names if self.sql else []
        name = name or (tables[0] if len(tables) == 1 else "with no name")
        table = next((one for one in (name, Path(str(name)).stem) if one in tables), name)
        try:
            if not self.sql or name in self.attached:
                raise Mistake(f"There is no table {name}. Read an attached file with open and csv.")
            rows = self.sql.rows_of(str(table))
        except Mistake as mistake:
            raise ValueError(message_of(mistake)) from None
        self._note(table, rows)
        self._columns = list(rows[0]) if rows else []
        return rows

    def _note(self, name: str, content: object) -> None:
        self.read[name] = hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def _listed(start: str, names: Collection[str]) -> str:
    return f"{start}: {', '.join(islice(names, _MOST_NAMED))}." if names else ""


def _read(path: Path, name: str) -> str | bytes:
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise Unreadable(f"it is over the limit of {limits.FILE_BYTES // 2**20} MB. Query it with sql")
        return decode(path.read_bytes()) if path.suffix.lower() in _TEXT_TABLES else path.read_bytes()
    except Unreadable as error:
        raise OSError(f"Cannot read {name}: {error}.") from None
    except OSError as error:  # its own message would give the file's place on this machine
        raise OSError(f"Cannot read {name}: {error.strerror}.") from None

"""All that code can see outside itself: some files to read, and a clock."""

import datetime
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from pydantic_monty import CallbackFile, OSAccess, OsFunction

Reader = Callable[[], str | bytes]
_HARMLESS = {
    *(
        "Path.exists",
        "Path.is_file",
        "Path.is_dir",
        "Path.is_symlink",
        "Path.stat",
        "Path.iterdir",
        "Path.scan",
    ),
    *("Path.read_text", "Path.read_bytes", "Path.resolve", "Path.absolute", "os.getenv", "os.environ"),
    *("date.today", "datetime.now", "time.time", "time.sleep", "asyncio.sleep"),
}


class Surroundings(OSAccess):
    """The files exist only here, and the environment is empty.

    The clock starts at a recorded time and moves only by sleeps, so that code does the same when run again.
    """

    def __init__(self, files: Mapping[str, Reader], started: float, may_sleep: float) -> None:
        read = (CallbackFile(name, partial(_read, reader), _refuse) for name, reader in files.items())
        super().__init__(list(read), max_sleep=0)
        self._now, self._may_sleep = started, may_sleep

    def dispatch(
        self,
        function_name: OsFunction,
        args: tuple[Any, ...],
        kwargs: dict[str, Any] | None = None,
        *,
        is_async: bool = False,
    ) -> Any:
        if function_name not in _HARMLESS and not (function_name == "open" and args[1] in ("r", "rt", "rb")):
            _refuse()
        return super().dispatch(function_name, args, kwargs, is_async=is_async)

    def time(self, caller: str = "") -> float:
        return self._now

    def datetime_now(self, tz: datetime.tzinfo | None = None) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(self._now, tz)

    def date_today(self) -> datetime.date:
        return self.datetime_now().date()

    def sleep(self, seconds: float) -> None:
        self._now += seconds
        time.sleep(max(0, min(seconds, self._may_sleep)))


def _read(reader: Reader, path: PurePosixPath) -> str | bytes:
    return reader()


def _refuse(*_: object) -> None:
    raise PermissionError("Code can only read files. Print what you want to keep.")

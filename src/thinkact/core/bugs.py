"""Errors with no known outside cause: whose code raised them, and the log that keeps their tracebacks."""

import logging
import os
import sys
import time
import traceback
from itertools import takewhile
from pathlib import Path
from types import FrameType

from thinkact.core.errors import Bug, ThinkactError, message_of
from thinkact.core.files import home
from thinkact.version import __version__

LOG = "errors.log"
_LOG_BYTES = 2**20  # a full log replaces the one before it
_LONGEST_MESSAGE = 300

# A program's own handlers get the tracebacks too. With none, they stay off the terminal.
_logger = logging.getLogger("thinkact.bugs")
_logger.addHandler(logging.NullHandler())


def reported(error: BaseException) -> Bug:
    """Log an error of thinkact's own, and return what the user is told."""
    return Bug(f"A bug in thinkact raised {_summary(error)}. {_logged(error)}")


def attributed(error: BaseException) -> ThinkactError:
    """Describe an error that may be ours, or may come from the user's strategy, world or callback."""
    if isinstance(error, ThinkactError):
        return error
    called = next((f for f in _called_frames(error) if _package(f) not in sys.stdlib_module_names), None)
    if not called or {"site-packages", "dist-packages"} & set(Path(called.f_code.co_filename).parts):
        return reported(error)
    place = f"{called.f_code.co_name} in {called.f_code.co_filename}"
    return ThinkactError(f"{place} raised {_summary(error)}. {_logged(error)}")


def raised_by_us(error: BaseException) -> bool:
    """Tell whether one of our own lines failed, as a call does when a library's API has changed."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return not _called_frames(error)


def called_package(error: BaseException) -> str | None:
    """Return the package whose code we had called when the error was raised, if any."""
    return _package(called[0]) if (called := _called_frames(error)) else None


def library_at_work(error: BaseException, *packages: str) -> str | None:
    """Return the one of these packages that we called, and that failed at its work.

    Parsers raise errors of any type on a damaged file, so the type cannot tell that from a bug of ours.
    A package that cannot be imported, or lacks a name that we use, was not at work.
    """
    called = _called_frames(error)
    if not called or isinstance(error, NameError | ImportError | MemoryError):
        return None
    if called[0].f_code.co_name == "__getattr__" or any(f.f_code.co_name == "<module>" for f in called):
        return None
    return package if (package := _package(called[0])) in packages else None


def _called_frames(error: BaseException) -> list[FrameType]:
    """Those below the last of ours, outermost first."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return list(takewhile(lambda frame: _package(frame) != "thinkact", reversed(frames)))[::-1]


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _summary(error: BaseException) -> str:
    message = " ".join(message_of(error).split())[:_LONGEST_MESSAGE].rstrip(".")
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def _logged(error: BaseException) -> str:
    """Write the traceback down, and say where it is."""
    _logger.error("Unexpected %s", type(error).__name__, exc_info=error)
    heading = f"{time.strftime('%F %T')} thinkact {__version__}, Python {sys.version.split()[0]}"
    log = home() / LOG
    try:
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if log.exists() and log.stat().st_size > _LOG_BYTES:
            log.replace(f"{log}.old")
        # For its owner alone, since a message may quote a document.
        with open(log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(
                f"{heading}\n{''.join(traceback.format_exception(error))}\n".encode(errors="replace")
            )
    except OSError as failure:
        return f"The traceback cannot be written to {log}: {failure.strerror}."
    return f"The traceback is in {log}"

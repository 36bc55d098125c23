"""Where thinkact keeps its files, and how it writes one so that a failure leaves the old one."""

import errno
import os
import secrets
import shutil
from pathlib import Path


def home() -> Path:
    """Return the folder for the store and indexes."""
    from platformdirs import user_data_path

    return Path(os.environ.get("THINKACT_HOME") or user_data_path("thinkact", False)).expanduser()


def cache() -> Path:
    """Return the folder for what can be made again: converted models and prompt caches."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("THINKACT_CACHE") or user_cache_path("thinkact", False)).expanduser()


def write_whole(file: str | os.PathLike[str], content: bytes) -> None:
    path = Path(file)
    if not path.exists() or (path.is_file() and os.access(path, os.W_OK)):
        try:
            _swap_in(path.resolve(), content)
            return
        except OSError as error:
            # A file in a closed folder, or one that is mounted by itself, can only be overwritten.
            if error.errno not in (errno.EACCES, errno.EBUSY):
                raise
    path.write_bytes(content)  # also a pipe or a device


def _swap_in(path: Path, content: bytes) -> None:
    draft = path.with_name(f".thinkact-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as written:
            if path.exists():
                shutil.copymode(path, draft)
            written.write(content)
            written.flush()
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

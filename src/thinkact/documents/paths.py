"""The check of a path that the user gave."""

import os
from pathlib import Path

from thinkact.core.errors import InputError


def existing(path: str | os.PathLike[str]) -> Path:
    found = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111  (a link keeps its name)
    if not os.fspath(path) or not os.path.exists(found):  # noqa: PTH110
        raise InputError(f'There is no file or folder "{path}". Check the path of the documents.')
    if not found.is_dir() and not found.is_file():
        raise InputError(f"{path} is a pipe or a device, which cannot be indexed. Save it as a file first.")
    return found

"""Load what a user's Python file defines."""

import hashlib
import inspect
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from thinkact.core.errors import InputError


def load_module(file: str | Path) -> types.ModuleType:
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no Python file at {file}.")
    module = types.ModuleType(f"thinkact_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look there
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that a neighbour cannot hide a library
    try:
        source = path.read_bytes()
        utf16 = source.startswith((b"\xff\xfe", b"\xfe\xff"))  # as Windows PowerShell saves text
        exec(compile(source.decode("utf-16") if utf16 else source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f", line {lines[-1]}" if lines else ""
        raise InputError(f"Cannot load {file}{place}: {type(error).__name__}: {error}") from error
    return module


def load_tools(file: str | Path) -> list[Callable[..., Any]]:
    """Return every public function defined in the file, leaving out those that it imports."""
    module = load_module(file)
    functions = [
        value
        for name, value in vars(module).items()
        if not name.startswith("_")
        and callable(value)
        and inspect.isfunction(inspect.unwrap(value))
        and value.__module__ == module.__name__
    ]
    if not functions:
        raise InputError(f"{file} defines no public function to use as a tool.")
    return list(dict.fromkeys(functions))

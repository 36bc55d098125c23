"""Where the interpreter differs from Python in ways that ordinary code meets."""

import ast
import re

_STATISTICS = re.compile(r"\bstatistics\.(?=correlation\(|covariance\()")
_WITH_OPEN = re.compile(r"^( *)with (open\([^()\n]*\)) as (\w+):", re.MULTILINE)


def adapted(code: str) -> str:
    """Return the code as it is run, with every line in its place.

    Two functions of `statistics` are ours. A file needs no closing, and `with` would hide an error's line.
    """
    return _WITH_OPEN.sub(r"\1if [\3 := \2]:", _STATISTICS.sub("", code))


def place_of(line: int, code: str) -> str:
    """An error that has passed through `try` or `with` is reported at that statement's last line."""
    try:
        blocks = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Try | ast.With)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        blocks = []
    start = min((block.lineno for block in blocks if block.end_lineno == line), default=line)
    return f"Lines {start} to {line}" if start < line else ""

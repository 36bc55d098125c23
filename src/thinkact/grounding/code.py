"""What a model's code holds in its own text, and so cannot be evidence of."""

import ast
import warnings
from collections.abc import Iterator

# What is inside these steers the code, or changes as it runs, and does not come out as it was written.
_STEERING = {
    ast.Compare: ("left", "comparators"),
    ast.Subscript: ("slice",),
    ast.FormattedValue: ("format_spec",),
    ast.comprehension: ("ifs",),
    ast.If: ("test",),
    ast.While: ("test",),
}


def literals(code: str) -> list[str | float]:
    """Return the numbers and texts of the code that it may print as they are, or compute with."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return list(_literals(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [code]


def _literals(node: ast.AST, parent: ast.AST | None = None) -> Iterator[str | float]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float):
        counts = node.value in (0, 1) and not isinstance(parent, ast.Call | ast.Expr)
        yield from () if counts or isinstance(node.value, bool) else [node.value]
    for name, value in ast.iter_fields(node):
        children = value if isinstance(value, list) else [value]
        if name == "args" and isinstance(node, ast.Call) and getattr(node.func, "id", "") == "round":
            children = children[:1]
        for child in () if name in _STEERING.get(type(node), ()) else children:
            if isinstance(child, ast.AST):
                yield from _literals(child, node)

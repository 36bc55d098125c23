"""What identifies a user's function across processes, without the rest of the program around it."""

import ast
import contextlib
import dis
import functools
import inspect
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType


def code_of(function: object) -> list[str]:
    """Return a function's code, the plain values bound into it, and the definitions that it uses in its file.

    Lists and other values that a running program may change are left out.
    """
    return list(_described(function, set()))


def _described(value: object, seen: set[int]) -> Iterator[str]:
    if isinstance(value, str | int | float | None):
        yield ascii(value)
    elif callable(value) and id(value) not in seen:
        seen.add(id(value))
        if isinstance(value, functools.partial):
            bound = [value.func, *value.args, *value.keywords.values()]
        elif inspect.isfunction(function := getattr(value, "__func__", value)):
            yield from _code(function.__code__)
            bound = [*_closure(function), *(function.__defaults__ or ())]
        elif hasattr(value, "__wrapped__"):
            bound = [value.__wrapped__]
        else:
            kind = value if isinstance(value, type) else type(value)
            bound = list(filter(inspect.isfunction, vars(kind).values()))
        for each in bound:
            yield from _described(each, seen)


def _closure(function: FunctionType) -> Iterator[object]:
    instructions = (one for code in _nested(function.__code__) for one in dis.get_instructions(code))
    counters = {one.argval for one in instructions if one.opname == "STORE_DEREF"}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            if name not in counters:
                yield cell.cell_contents


def _code(code: CodeType) -> Iterator[str]:
    wanted = set[str]()
    for part in _nested(code):
        plain = (one for one in part.co_consts if not isinstance(one, CodeType))
        # The order of a set differs between processes.
        constants = [sorted(map(repr, one)) if isinstance(one, frozenset) else one for one in plain]
        yield ascii((part.co_code, part.co_names, constants))
        wanted.update(part.co_names)
    if "<locals>" not in code.co_qualname:  # a method's class has its helpers
        wanted.add(code.co_qualname.partition(".")[0])
    linecache.checkcache(code.co_filename)
    left = _statements("".join(linecache.getlines(code.co_filename)))
    while found := [statement for statement in left if wanted & _defined_by(statement)]:
        left = [statement for statement in left if statement not in found]
        wanted = {node.id for one in found for node in ast.walk(one) if isinstance(node, ast.Name)}
        yield from map(ast.dump, found)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@functools.lru_cache(maxsize=16)
def _statements(source: str) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except SyntaxError:  # the file is being edited
        return []


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = ast.walk(statement) if isinstance(statement, ast.Assign | ast.AnnAssign) else ()
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}

"""What lies under a function's decorators and partial applications."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any


def _layers(function: Any) -> Iterator[Any]:
    """Each partial application, from the outside in, and then the function itself."""
    function = inspect.unwrap(function, stop=lambda layer: isinstance(layer, functools.partial))
    yield function
    if isinstance(function, functools.partial):
        yield from _layers(function.func)


def unwrapped(function: Any) -> Any:
    """Return the function that carries the name, documentation and annotations."""
    return list(_layers(function))[-1]


def name_of(function: Any) -> str:
    inner = unwrapped(function)
    return str(getattr(function, "__name__", None) or getattr(inner, "__name__", type(inner).__name__))


def attribute_of(function: Any, name: str) -> Any:
    """Return an attribute from the outermost layer that has it. A partial application passes none on."""
    inside = [layer.func for layer in _layers(function) if isinstance(layer, functools.partial)]
    return next((getattr(layer, name) for layer in (function, *inside) if hasattr(layer, name)), None)


def fixed_names(function: Any) -> frozenset[str]:
    """Return the arguments that the program has given already, which Python would let a caller replace."""
    fixed: set[str] = set()
    for layer in _layers(function):
        if isinstance(layer, functools.partial):
            fixed |= {*layer.keywords, *inspect.signature(layer.func).bind_partial(*layer.args).arguments}
    return frozenset(fixed)

"""Whether JSON from outside is laid out as its parser expects.

A parser that fails asks this, to tell bad data from a bug of its own. Data that parses costs no check.
"""

from typing import Any

# What reading JSON of another shape raises.
MISREAD = (AttributeError, LookupError, TypeError, ValueError)


def fits(value: Any, shape: Any) -> bool:
    """Tell whether a value has a shape: a type, a tuple of alternatives, `[item]`, `{key: shape}`, `{str:
    shape}` or a predicate.

    A key that ends in `?` may be absent or null. Keys that the shape does not name are ignored.
    """
    if isinstance(shape, tuple):
        return any(fits(value, one) for one in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_holds(value, key, inner) for key, inner in shape.items())
    return isinstance(value, shape) if isinstance(shape, type) else bool(shape(value))


def row(*shapes: Any) -> Any:
    """Return the shape of a list of exactly these items."""
    return lambda value: (
        isinstance(value, list) and len(value) == len(shapes) and all(map(fits, value, shapes))
    )


def _holds(value: dict[str, Any], key: Any, shape: Any) -> bool:
    if key is str:
        return all(fits(inner, shape) for inner in value.values())
    inner = value.get(key.removesuffix("?"))
    return key.endswith("?") if inner is None else fits(inner, shape)

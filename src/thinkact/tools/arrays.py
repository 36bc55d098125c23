"""Arrays and data frames as lists and rows, since they print with values left out and digits rounded.

They are known by their methods, so that none of their libraries is a dependency.
"""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any


def is_array(value: object) -> bool:
    return _reader_of(value) is not None


def count_values(array: Any) -> int:
    """Return how many values the array holds, without reading any."""
    if hasattr(type(array), "tocoo"):
        return int(array.nnz)
    shape = getattr(array, "shape", None)
    if shape is not None and all(isinstance(length, int) for length in shape):
        return int(math.prod(shape))
    return len(array) if hasattr(type(array), "__len__") else 0


def read_array(array: Any) -> Any:
    """Return the array's values, or its text if it will not give them up, like a number with a unit."""
    reader = _reader_of(array)
    values = reader(array) if reader else array
    return str(array) if type(values) is type(array) else values


def _reader_of(value: object) -> Callable[[Any], Any] | None:
    kind = type(value)
    # A database's cursor, which may have no end, and a mapping of arrays have some of these methods too.
    if not (hasattr(kind, "shape") or (hasattr(kind, "__len__") and not isinstance(value, Mapping))):
        return None
    return next((reader for method, reader in _READERS if hasattr(kind, method)), None)


def _from_pandas(table: Any) -> Any:
    index = table.index
    labelled = any(name is not None for name in index.names) or list(index) != list(range(len(index)))
    if table.ndim == 1 and not labelled:
        return _column(table)
    if table.ndim == 1 and index.nlevels == 1 and len(set(map(str, index))) == len(index):
        return dict(zip(map(str, index), _column(table), strict=True))
    frame = table.to_frame(table.name or "value") if table.ndim == 1 else table
    frame = frame.reset_index(allow_duplicates=True) if labelled else frame
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame]
    return _rows(names, [_column(frame.iloc[:, place]) for place in range(len(names))])


def _column(series: Any) -> list[Any]:
    values = _from_numpy(series.to_numpy()) if series.dtype.kind == "f" else series.tolist()
    return [None if missing else value for value, missing in zip(values, series.isna(), strict=True)]


def _rows(names: list[str], columns: list[list[Any]]) -> list[dict[str, Any]]:
    keys: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        keys[f"{name} (column {place})" if name in keys else name] = None
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def _from_numpy(value: Any) -> Any:
    import numpy as np

    array = np.asanyarray(value)
    if not type(array).__module__.startswith("numpy"):  # it may carry a unit, which only its text shows
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            return str(value)
    if array.dtype.names and array.ndim <= 1:
        names = list(array.dtype.names)
        rows = _rows(names, [_from_numpy(np.atleast_1d(array)[name]) for name in names])
        return rows if array.ndim else rows[0]
    if array.dtype.kind in "mM":  # as Python's values, nanoseconds would be bare integers
        return array.astype("U64").tolist()
    if array.dtype.kind == "f" and array.dtype.itemsize != 8:  # lest 0.1 become 0.10000000149
        return array.astype(str).astype(float).tolist()
    return array.tolist()


def _from_sparse(matrix: Any) -> Any:
    held = matrix.tocoo()
    entries = zip(*map(_from_numpy, (*held.coords, held.data)), strict=True)
    return {"shape": held.shape, "nonzero": [{"at": place, "value": value} for *place, value in entries]}


def _from_arrow(table: Any) -> Any:
    if not hasattr(table, "column_names"):
        return table.to_pylist()
    return _rows(table.column_names, [column.to_pylist() for column in table.columns])


# The first method that a value's class has decides.
_READERS: tuple[tuple[str, Callable[[Any], Any]], ...] = (
    ("iloc", _from_pandas),
    ("to_pylist", _from_arrow),
    ("to_dicts", lambda frame: frame.to_dicts()),  # polars
    ("to_list", lambda column: column.to_list()),  # polars, a pandas index, a Hugging Face dataset
    ("tocoo", _from_sparse),
    ("to_series", lambda xarray: _from_pandas(xarray.to_series()) if xarray.ndim else _from_numpy(xarray)),
    ("__array_struct__", _from_numpy),
    ("tolist", lambda array: array.tolist()),  # torch, jax, array.array
    ("__array__", _from_numpy),
)

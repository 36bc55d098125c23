"""What a function returns, as the text that the model reads."""

import dataclasses
import enum
import json
import sys
from collections import deque
from collections.abc import AsyncIterable, Generator, Iterable, Iterator, Mapping, MappingView
from types import ModuleType
from typing import Any

from thinkact.core.errors import Mistake
from thinkact.tools.arrays import count_values, is_array, read_array

_MOST_BYTES = 200_000_000  # of a lazy result's items, in memory
_MOST_VALUES = 5_000_000  # in arrays; more could not fit in a tool's output
_LAZY = (Iterator, MappingView, range, deque, frozenset)


def _is_lazy(value: Any) -> bool:
    return isinstance(value, _LAZY) or _hides_its_items(value)


def _hides_its_items(value: Any) -> bool:
    """Whether it can be iterated, and prints only its address (a client's pager) or a few items (a query)."""
    kind: Any = type(value)
    if not isinstance(value, Iterable) or kind.__str__ is not object.__str__:
        return False
    if kind.__repr__ is object.__repr__:
        return True
    return not dataclasses.is_dataclass(value) and ("..." in (text := repr(value)) or "…" in text)


def _arrays_in(value: Any, seen: set[int], depth: int = 4) -> Iterator[Any]:
    if not depth or id(value) in seen or isinstance(value, str | int | float | type | ModuleType):
        return
    seen.add(id(value))
    if is_array(value):
        yield from [value] if getattr(value, "shape", None) != () else []
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays_in(item, seen, depth - 1)
    else:
        yield from _arrays_in(getattr(value, "__dict__", None), seen, depth)


class Returned:
    """Reads one result. A lazy one may have no end, so reading stops at a limit, or once `abandoned`."""

    def __init__(self) -> None:
        self.abandoned = False
        self._size = self._values = 0

    def text(self, value: Any) -> str:
        if isinstance(value, enum.Enum) and not isinstance(value, str):
            return str(self._plain(value)) if isinstance(value, int | float) else str(value)
        if isinstance(value, str):
            return value
        if value is None:
            return ""
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="replace")
        structured = isinstance(value, Mapping | list | tuple | set) or dataclasses.is_dataclass(value)
        if not (structured or is_array(value) or _is_lazy(value) or hasattr(value, "model_dump")):
            return self._printed(value)
        from pydantic_core import to_jsonable_python

        try:
            value = self._plain(value)
        except RecursionError:  # it holds itself
            return str(value)
        if isinstance(value, str):
            return value
        try:
            return json.dumps(to_jsonable_python(value, fallback=self._unknown), ensure_ascii=False)
        except (ValueError, TypeError):
            return str(value)

    async def gathered(self, source: AsyncIterable[Any]) -> list[Any]:
        import asyncio

        items: list[Any] = []
        async for item in source:
            self._keep(item, items)
            await asyncio.sleep(0)  # a source that never waits could not be timed out
        return items

    def _plain(self, value: Any) -> Any:
        """With lazy parts read out, and a name in place of each enum whose value is no word."""
        if isinstance(value, enum.Enum):
            return value if isinstance(value.value, str) else value.name or value.value
        if value is None or isinstance(value, str | int | float):
            return value
        if is_array(value) and not (dataclasses.is_dataclass(value) or hasattr(value, "model_dump")):
            return self._plain(self._read_array(value))
        # The second is a table's row.
        if isinstance(value, Mapping) or (hasattr(value, "keys") and _hides_its_items(value)):
            pairs = dict(value).items()
            return {self._plain(k) if isinstance(k, enum.Enum) else k: self._plain(v) for k, v in pairs}
        if isinstance(value, list | tuple | set):
            return [self._plain(item) for item in value]
        if _is_lazy(value):
            return [self._plain(item) for item in self._listed(value)]
        if dataclasses.is_dataclass(value) and not hasattr(value, "__pydantic_serializer__"):
            return {
                field.name: self._plain(getattr(value, field.name)) for field in dataclasses.fields(value)
            }
        return value

    def _read_array(self, array: Any) -> Any:
        self._values += count_values(array)
        if self._values > _MOST_VALUES:
            raise Mistake(
                f"The result holds {self._values:,} values or more, and the limit is {_MOST_VALUES:,}. "
                "Ask for less, or for a summary."
            )
        return read_array(array)

    def _unknown(self, value: Any) -> Any:
        """What JSON gets for a value that pydantic does not know, which may be a model's field."""
        return self._plain(value) if is_array(value) else self._printed(value)

    def _printed(self, value: Any) -> str:
        """An object's own text, in which the arrays that it shows are whole. What it hides stays hidden."""
        text = str(value)
        for part in _arrays_in(getattr(value, "__dict__", None), seen=set()):
            if shown := next((form for form in (repr(part), str(part)) if form in text), None):
                text = text.replace(shown, self.text(part), 1)
        return text

    def _listed(self, source: Any) -> list[Any]:
        items: list[Any] = []
        try:
            for item in source:
                self._keep(item, items)
        finally:
            if isinstance(source, Generator):
                source.close()
        return items

    def _keep(self, item: Any, items: list[Any]) -> None:
        items.append(item)
        parts: Iterable[Any] = (
            item.values() if isinstance(item, dict) else item if isinstance(item, list | tuple) else ()
        )
        self._size += sys.getsizeof(item) + sum(map(sys.getsizeof, parts))
        if self.abandoned or self._size > _MOST_BYTES:
            raise Mistake(
                f"The result had not ended after {len(items):,} items, so it was given up. "
                f"Ask for less. It began: {str(items[:10])[:500]}"
            )

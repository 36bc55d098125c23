"""What the store asks of a database, and of whatever tells which processes are alive."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Concatenate, Literal, ParamSpec, Protocol, TypeVar

from thinkact.core.errors import StoreError

T = TypeVar("T")
P = ParamSpec("P")
Row = Any  # its columns are had by place or by name
# `read` sees one moment. `write` may stand beside other writes, and `alone` beside none.
Access = Literal["read", "write", "alone"]
_MOST_AT_ONCE = 500  # rows or values in one statement


class StoreUnavailable(StoreError):
    """The whole database is locked or out of reach, whatever is asked of it."""


class Database(ABC):
    """It is used from several threads at once. A statement marks each of its values with `?`."""

    place: str  # for messages, so it holds no password
    position_of: ClassVar[str]  # the function that finds one text in another
    row_lock: ClassVar[str]  # the clause that keeps the selected rows from other writers

    @abstractmethod
    def query(self, sql: str, params: Sequence[Any] = ()) -> list[Row]: ...

    @abstractmethod
    def write(self, sql: str, params: Sequence[Any] = ()) -> int:
        """Run a statement, and return how many rows it changed."""

    @abstractmethod
    def within(self, access: Access) -> AbstractContextManager[None]:
        """Open a transaction, or join this thread's open one."""

    def atomically(self, access: Access, work: Callable[[], T]) -> T:
        """Do the work in a transaction.

        After a lost connection it is done again, though it may be committed.
        """
        with self.within(access):
            return work()

    def transaction(self) -> AbstractContextManager[None]:
        return self.within("alone")

    def upgrade_runs(self) -> None:  # noqa: B027
        """Bring the stored runs to today's shape. A migration ends with this, inside its transaction."""

    @abstractmethod
    def flush(self) -> None:
        """Make what is committed survive a power cut."""

    @abstractmethod
    def scrub(self) -> bool:
        """Remove what copies of deleted rows can be removed. False if a reader keeps some for now."""


class Presence(Protocol):
    """This process among those that use the database."""

    name: str

    def announce(self) -> None:
        """Let other processes see from now on that this one is alive."""

    def is_alive(self, name: str) -> bool: ...


D = TypeVar("D", bound=Database)


def atomic(access: Access) -> Callable[[Callable[Concatenate[D, P], T]], Callable[Concatenate[D, P], T]]:
    def decorate(method: Callable[Concatenate[D, P], T]) -> Callable[Concatenate[D, P], T]:
        @functools.wraps(method)
        def run(database: D, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return database.atomically(access, lambda: method(database, *args, **kwargs))

        return run

    return decorate


def portions(values: Sequence[T], mark: str = "?") -> Iterator[tuple[str, Sequence[T]]]:
    """Split values into portions that suit one statement, each with its placeholders."""
    for start in range(0, len(values), _MOST_AT_ONCE):
        portion = values[start : start + _MOST_AT_ONCE]
        yield ", ".join([mark] * len(portion)), portion

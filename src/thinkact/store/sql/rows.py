"""Records and entries as rows, with their long lists stored apart."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from thinkact.core.entry import Entry
from thinkact.core.errors import StoreError
from thinkact.core.kinds import MODEL
from thinkact.core.model import Json
from thinkact.core.record import Record, Summary
from thinkact.core.settings import Settings
from thinkact.language.words import fold
from thinkact.store.sql.database import Database, Row
from thinkact.store.sql.shared_lists import SharedLists

encode = json.JSONEncoder(separators=(",", ":")).encode
_BETWEEN_TERMS = re.compile(r"""[\s;"“”„«»‹›()\[\]「」『』《》、。]|(?<!\d),|,(?!\d)""")
_AROUND_TERMS = ".:!?¿¡'‘‚`*-–—"  # within a word they belong to it, as in `3.5`


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def escaped(name: str | None) -> str | None:
    """Escape a name so that any database can hold it, and no two names become one."""
    return name and re.sub(r"[\\\0\ud800-\udfff]", lambda odd: f"\\u{ord(odd[0]):04x}", name)


def unescaped(name: str | None) -> str | None:
    return name and re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), name)


class PackedEntry(NamedTuple):
    """An entry as text, which no later change to its objects can reach."""

    key: str
    kind: str
    started: float
    seconds: float
    request: str
    messages: list[str]  # those of the request that are stored apart
    result: str


def packed(entry: Entry) -> PackedEntry:
    request, messages = entry.request, []
    # A whole prompt with more than instructions and a question, which other runs are likely to share.
    if MODEL.matches(entry) and not entry.request["after"] and len(entry.request["messages"]) > 2:
        request, messages = {**request, "messages": []}, list(map(encode, entry.request["messages"]))
    times = float(entry.started), float(entry.seconds)
    return PackedEntry(entry.key, entry.kind, *times, encode(request), messages, encode(entry.result))


def searched(text: str) -> str:
    """Fold text for searching. A database's own `lower` knows few scripts, and no accents."""
    return storable(fold(storable(text)))


def search_terms(search: str) -> list[str]:
    """Return the words of a search, without the punctuation around them unless it is all that was typed."""
    text = searched(search)
    terms = (term.strip(_AROUND_TERMS) for term in _BETWEEN_TERMS.split(text))
    return list(filter(None, terms)) or text.split()


def summary_columns(summary: Summary) -> tuple[str | None, str, str]:
    """Return the columns `stop_reason`, `answer` and `summary`."""
    answer = summary.get("answer")
    if not isinstance(answer, str):
        answer = "" if answer is None else json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
    return summary.get("stop_reason"), searched(answer), encode(summary)


class Rows:
    """Make one for each transaction. It reads each shared item once."""

    def __init__(self, database: Database) -> None:
        self.lists = SharedLists(database)
        self._place = database.place
        self._known: dict[int, Any] = {}

    def settings_columns(self, settings: Settings) -> tuple[str, str | None, int | None]:
        """Return the columns `settings`, `follows` and `history`."""
        data, follows = settings.to_json(), settings.after and storable(settings.after)
        if not settings.history:
            return encode(data), follows, None
        return encode(data | {"history": []}), follows, self.lists.keep(list(map(encode, data["history"])))

    def entry_columns(self, entry: PackedEntry) -> tuple[str, int | None, str]:
        """Return the columns `request`, `messages` and `result`."""
        return entry.request, self.lists.keep(entry.messages) if entry.messages else None, entry.result

    def record(self, row: Row, *, running: bool) -> Record:
        with self.reporting_damage():
            settings = Settings.from_json(self._joined(row, "settings", "history"))
            summary = cast(Summary, dict(json.loads(row["summary"])))
        return Record(
            *(row["id"], row["question"], row["created"], settings, summary),
            parent=row["parent"],
            evaluation=row["evaluation"],
            good=bool(row["good"]),
            imported=bool(row["imported"]),
            running=running,
            owner=unescaped(row["owner"]),
            session=unescaped(row["session"]),
        )

    def entry(self, row: Row) -> Entry:
        with self.reporting_damage():
            request, result = self._joined(row, "request", "messages"), dict(json.loads(row["result"]))
        return Entry(row["key"], row["kind"], request, result, row["started"], row["seconds"])

    @contextlib.contextmanager
    def reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, LookupError) as error:
            raise StoreError(f"Cannot use the store at {self._place}: a record in it is damaged.") from error

    def _joined(self, row: Row, column: str, shared: str) -> Json:
        data = dict(json.loads(row[column]))
        if row[shared]:
            data[shared] = self.lists.read(row[shared], self._known)
        return data

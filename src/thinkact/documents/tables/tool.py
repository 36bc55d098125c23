"""The `sql` tool: a query in; rows, or what to try next, out."""

import asyncio
import copy
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from thinkact.core.errors import Mistake
from thinkact.core.model import Json
from thinkact.core.run import Run
from thinkact.core.settings import Settings
from thinkact.core.steps import Evidence
from thinkact.core.task import Output, Tool
from thinkact.documents.answer_check import check_step
from thinkact.documents.search.library_tool import sole_text, text_spec
from thinkact.documents.tables.columns import Column
from thinkact.documents.tables.databases import Sandbox
from thinkact.documents.tables.query_result import QueryResult
from thinkact.documents.tables.relations import (
    FIRST_ROW,
    Relation,
    describe,
    describe_all,
    listed,
    literal,
    quoted,
    shown,
)
from thinkact.documents.tables.statement import Statement
from thinkact.documents.tables.table_files import Queryable
from thinkact.language.words import fold

_PURPOSE = "Run one SQLite SELECT, to count, add up, compare or rank rows. `/` does not round. The tables:"
_ONLY_IN_DOCUMENTS = "Run one SQLite SELECT, only to count, add up or rank the rows of a table."
SECONDS = 10.0
_MOST_CELLS = 3_000_000  # of a table that is handed over whole
_LONGEST_QUERY = 20_000  # characters
_TEXTS = (
    "SELECT DISTINCT {column} FROM {table} WHERE typeof({column}) = 'text' AND length({column}) <= 200"
    " LIMIT 20000"
)
_LONG = 20_000  # rows
_ALIKE = 80  # of 100
_SAMPLES = 5
_LONGEST_SAMPLE = 60  # characters
_LONGEST_OTHER = 500  # characters of the other result
_ONLY_READS = "The tables are read-only. Give one SELECT."

ColumnTexts = dict[tuple[str, str], str]  # a column and a text in it, and that text without case or accents


class SqlTool(Tool):
    repeatable = general = tables = True
    check_step = staticmethod(check_step)
    failures = ()
    input_grammar = 'sql-query ::= ("SELECT " | "WITH ") plain'

    def __init__(self, queryable: Queryable, seconds: float = SECONDS, *, is_asked_for: bool = True) -> None:
        """A tool that `is_asked_for` was named by the user, and did not only come with a library."""
        self._queryable, self._is_asked_for = queryable, is_asked_for
        self._relations, self._in_documents = queryable.relations, queryable.in_documents
        self._seconds, self.timeout = seconds, seconds + 30
        parts = [f"{_PURPOSE}\n{describe_all(self._relations)}" if self._relations else _ONLY_IN_DOCUMENTS]
        parts += [self._in_documents.description] if self._in_documents else []
        if not self._relations:
            # The tables of prose get no worked examples, which would draw a small model away from search.
            self.tables, self.documents = False, "library"
        self.origin = "tables" if is_asked_for else "library"
        self.spec = text_spec("sql", "query", "\n".join(parts))

    def for_run(self, question: str, settings: Settings) -> Tool | None:
        """A tuned model, or a run that began with an older search, keeps the tools that it had."""
        if settings.search == "library":
            return self
        if not (self._relations and (self._is_asked_for or "sql" in (one.name for one in settings.tools))):
            return None
        if not self._in_documents:
            return self
        own, added = copy.copy(self), f"\n{self._in_documents.description}"
        own.spec = replace(self.spec, description=self.spec.description.removesuffix(added))
        return own

    @property
    def table_files(self) -> dict[str, Path]:
        return self._queryable.sheet_files

    @property
    def table_names(self) -> list[str]:
        own = [one.name for one in self._relations if not one.totals]
        return own + (self._in_documents.names if self._in_documents else [])

    def rows_of(self, name: str) -> list[dict[str, Any]]:
        """Return all of a table's rows as a query would see them, or raise `Mistake`."""
        statement, sandbox = self._statement(f"SELECT * FROM {quoted(name)}"), Sandbox(self._seconds)
        with self._explaining(statement, sandbox), _executed(statement, statement.tables, sandbox) as cursor:
            names = [column[0] for column in cursor.description]
            # The numbers that we gave to a sheet's rows are none of its data.
            added = any(one.columns[-1].note.startswith(FIRST_ROW) for one in statement.tables.values())
            rows = cursor.fetchmany(_MOST_CELLS // len(names))
            if cursor.fetchone():
                raise Mistake(f"{name} is over the limit of {_MOST_CELLS:,} cells. Ask sql for less of it.")
            return [dict(zip(names[: -1 if added else None], row, strict=False)) for row in rows]

    def bind(self, args: Json) -> Json:
        return sole_text(self.spec.name, "query", args)

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        if len(args["query"]) > _LONGEST_QUERY:
            raise Mistake(f"The query is over the limit of {_LONGEST_QUERY:,} characters.")
        text = re.sub(r"(?is)^```(?:sql)?(.*)```$", r"\1", args["query"].strip()).strip()
        sandbox = Sandbox(self._seconds)
        try:
            return await asyncio.to_thread(self._observe, text, sandbox)
        finally:
            sandbox.stop()

    def _statement(self, text: str) -> Statement:
        named = self._in_documents.named_in(text) if self._in_documents else []
        return Statement(text, [*named, *self._relations])

    @contextmanager
    def _explaining(self, statement: Statement, sandbox: Sandbox) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError, MemoryError) as error:
            raise Mistake(self._explained(error, statement, sandbox)) from None

    def _observe(self, query: str, sandbox: Sandbox) -> Output:
        if not (statement := self._statement(query)).only_reads:
            raise Mistake(_ONLY_READS)
        with self._explaining(statement, sandbox):
            with _executed(statement, statement.tables, sandbox) as cursor:
                rows = QueryResult.of(cursor)
                read = {name: table for name, table in statement.tables.items() if name in sandbox.read}
                held = _texts(cursor.connection, read) if rows.found_nothing and statement.sought else {}
            otherwise = _otherwise(statement, read, sandbox, rows)
        columns = [column for table in read.values() for column in statement.columns(table)]
        lines = list(rows.lines(statement.own_values))
        named = [column.name for column in columns]
        missed = [text for text in statement.sought if not any((name, text) in held for name in named)]
        near = list(_near_misses(held, missed)) if held else []
        samples = _samples(held, named) if missed and not near else ()
        cautions = [table.caution for table in read.values() if table.caution and statement.aggregates]
        notes = dict.fromkeys([*cautions, *otherwise, *_cautions(columns, statement), *near, *samples])
        source = f"{' and '.join(dict.fromkeys(table.source for table in read.values()))}: {statement.text}"
        about = " ; ".join(
            dict.fromkeys([*(table.title for table in read.values()), *(c.name for c in columns)])
        )
        # A query that read no table, or that misspelt what it looked for, shows nothing about the data.
        parts = [part for _, real in lines for part in real] if read and not near else []
        evidence = tuple(Evidence(source, part, about.replace("_", " ")) for part in parts)
        return Output("\n".join([*(line for line, _ in lines), *notes]), evidence)

    def _explained(self, error: Exception, statement: Statement, sandbox: Sandbox) -> str:
        message = str(error).rstrip(".")[:500] or "It needs too much memory"
        if sandbox.expired:
            return f"The query ran past its limit of {self._seconds:g} seconds. Make it simpler."
        if re.search("not authorized|one statement at a time|because it is a view|readonly", message):
            return _ONLY_READS
        if statement.tables and "no such table" not in message:
            tables = {table.name: describe(table)[:2000] for table in statement.tables.values()}
            return "\n".join([f"{message}.", *(tables.values() if "no such column" in message else ())])
        from rapidfuzz import fuzz

        names = sorted(self.table_names, key=lambda name: -fuzz.WRatio(name, message.rpartition(": ")[2]))
        return f"{message}. The tables are {listed(list(map(shown, names)), 1500 if self.tables else 300)}."


@contextmanager
def _executed(
    statement: Statement, tables: dict[str, Relation], sandbox: Sandbox
) -> Iterator[sqlite3.Cursor]:
    # Ignoring case beyond ASCII is slow, so a long table gets it only for a query with such letters.
    are_short = all(table.rows is not None and table.rows < _LONG for table in tables.values())
    with sandbox.open(tables, in_any_case=are_short or not statement.text.isascii()) as connection:
        yield connection.execute(statement.sql)


def _otherwise(
    statement: Statement, read: dict[str, Relation], sandbox: Sandbox, rows: QueryResult
) -> list[str]:
    """Where it is unclear whether a row is a total, give the other result too, if it differs."""
    if not (statement.aggregates and (doubtful := [table for table in read.values() if table.doubt])):
        return []
    tables = {
        name: replace(t, stored_as=t.other_reading or t.stored_as) for name, t in statement.tables.items()
    }
    with _executed(statement, tables, sandbox) as cursor:
        other = QueryResult.of(cursor)
    shown = " ".join(line for line, _ in other.lines(()))[:_LONGEST_OTHER]
    return (
        [f"If {' and '.join(table.doubt for table in doubtful)}, it would be: {shown}"]
        if other != rows
        else []
    )


def _cautions(columns: Sequence[Column], statement: Statement) -> Iterator[str]:
    for column in columns:
        if column.name.lower() in statement.texts_as_numbers:
            mark = f"a {'comma' if column.mark == ',' else 'point'} marks decimals"
            yield f"{column.name} is text. Only cells that start with a number count, and {mark}."
        if column.unit:
            yield f"{column.name} is in {column.unit}."
        if column.warning:
            yield column.warning
        # Small models take every "how many" for a count of rows.
        if column.type == "NUMBER" and f"count({column.name})" in statement.text.lower():
            yield f"That counts rows. To add up {column.name}, use SUM."


def _texts(connection: sqlite3.Connection, tables: dict[str, Relation]) -> ColumnTexts:
    held: ColumnTexts = {}
    with suppress(sqlite3.OperationalError):  # the time may run out
        for name, table in tables.items():
            for column in (each.name for each in table.columns if each.type != "NUMBER"):
                values = _TEXTS.format(column=quoted(column), table=quoted(name))
                held |= {(column, value): fold(value) for (value,) in connection.execute(values)}
    return held


def _near_misses(held: ColumnTexts, missed: Sequence[str]) -> Iterator[str]:
    """Where a text that was not found may be: in another spelling, or in another column."""
    from rapidfuzz import fuzz, process

    for text in missed[:5]:
        if re.fullmatch(r"[\d\W]+", text):
            continue
        candidates = {key: value for key, value in held.items() if 2 * len(value) > len(text)}
        best = process.extract(fold(text), candidates, scorer=fuzz.WRatio, limit=3, score_cutoff=_ALIKE)
        if best:
            nearest = ", ".join(f"{shown(column)} = {literal(value)}" for _, _, (column, value) in best)
            yield f"Nearest to {literal(text)}: {nearest}."


def _samples(held: ColumnTexts, named: Sequence[str]) -> Iterator[str]:
    """Show how the query's own columns are written, since the prompt does not."""
    for name in named:
        values = (value for column, value in held if column == name and len(value) <= _LONGEST_SAMPLE)
        if some := ", ".join(map(literal, islice(values, _SAMPLES))):
            yield f"{shown(name)} holds values such as {some}."

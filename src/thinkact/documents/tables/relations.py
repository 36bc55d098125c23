"""The tables that a query may name, and how they are described to the model.

A description goes into every prompt, whatever the question, so it quotes no cell.
"""

import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from thinkact.documents.tables.columns import Column

ROW = "row"  # the column that holds a row's number in its file
FIRST_ROW = "the first is"  # begins that column's note
_MOST_WORDS = 8
_LONGEST_NAME = 80
_ROOM = 2500  # characters of description; a small model has to read them all


@dataclass(frozen=True)
class Relation:
    name: str
    database: Path
    stored_as: str  # its name in that database
    source: str  # its file and sheet, as a citation names them
    columns: Sequence[Column]
    rows: int | None = None
    title: str = ""
    aliases: Sequence[str] = ()  # the first is its name if another table has the same one
    remark: str = ""
    totals: bool = False  # another table's rows of totals, which that one's remark names
    caution: str = ""  # for the result of a query that aggregates it
    other_reading: str = ""  # what it is stored as if its doubtful rows are of the other kind
    doubt: str = ""  # which rows those are


def identifier(text: str) -> str:
    """Turn a heading into a name that needs no quotes: `Unit price (%)` becomes `unit_price_percent`."""
    text = unicodedata.normalize("NFKC", text).lower().replace("%", " percent ").replace("#", " number ")
    kept = "".join(each if f"_{each}".isidentifier() else " " for each in text)
    words = kept.replace("_", " ").split()
    del words[_MOST_WORDS // 2 : -_MOST_WORDS // 2]  # long headings differ at either end
    name = "_".join(words)[:_LONGEST_NAME]
    return f"_{name}" if name[:1].isdigit() else f"{name}_" if name and _needs_quotes(name) else name


def distinct(names: Iterable[str]) -> list[str]:
    made: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for name in names:
        free = name
        while free.lower() in made:
            uses[name] += 1
            free = f"{name}_{uses[name] + 1}"
        made[free.lower()] = free
    return list(made.values())


def named_apart(relations: Sequence[Relation]) -> list[Relation]:
    uses = Counter(name for name, _ in {(each.name.lower(), each.database) for each in relations})
    wanted = (each.aliases[0] if uses[each.name.lower()] > 1 else each.name for each in relations)
    names = distinct(re.sub(r"(?i)^sqlite_", "sqlite", name) for name in wanted)  # SQLite keeps those
    return [replace(each, name=name) for each, name in zip(relations, names, strict=True)]


def quoted(name: str) -> str:
    """Quote a name in backticks, since SQLite takes an unknown name in double quotes for text."""
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def shown(name: str) -> str:
    return quoted(name) if _needs_quotes(name) else name


def describe_all(relations: Sequence[Relation]) -> str:
    """Describe as many tables as fit. Those with most figures come first, and the rest are only named."""
    relations = [each for each in relations if not each.totals]
    lines = [describe(each, with_source=True) for each in relations]
    if sum(map(len, lines)) <= _ROOM:
        return "\n".join(lines)
    lines, others, room = [], [], _ROOM
    for relation in sorted(relations, key=lambda each: -_figures(each)):
        line = describe(relation)
        if len(line) <= room and (_figures(relation) or not lines):
            lines.append(line)
            room -= len(line)
        else:
            others.append(shown(relation.name))
    if others:
        lines.append(f"Also {listed(others, 300)}. To see their columns: SELECT * FROM name LIMIT 2")
    return "\n".join(lines)


def describe(relation: Relation, *, with_source: bool = False) -> str:
    size = "" if relation.rows is None else f"{relation.rows:,} rows"
    facts = [relation.source if with_source else "", size]
    columns = ", ".join(map(described, relation.columns))
    about = f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
    return f"{shown(relation.name)}{about}: {columns}. {relation.remark}".strip()


def listed(names: Sequence[str], room: int) -> str:
    fitting = [name for name in names if (room := room - len(name) - 2) >= 0]
    return ", ".join(fitting) + (f" and {len(names) - len(fitting):,} more" if room < 0 else "")


def described(column: Column) -> str:
    unit, note = column.unit and f"in {column.unit}", column.note and f"({column.note})"
    return " ".join(filter(None, [shown(column.name), column.type, unit, note]))


def _figures(relation: Relation) -> float:
    if relation.rows is None:
        return float("inf")
    return relation.rows * sum(each.type != "TEXT" and each.name != ROW for each in relation.columns)


@lru_cache(4096)
def _needs_quotes(name: str) -> bool:
    """The engine knows its own keywords."""
    if not name.isidentifier():
        return True
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            return bool(connection.execute(f"SELECT {name} FROM (SELECT 7 AS `{name}`)").fetchone() != (7,))
        except sqlite3.Error:
            return True

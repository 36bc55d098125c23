"""A model's query, word by word: the tables that it names, the values that it writes, and what is run."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from thinkact.documents.tables.columns import Column
from thinkact.documents.tables.meaning import NUMBER_IN, as_people_mean
from thinkact.documents.tables.relations import Relation, identifier, literal, quoted

_TOKEN = re.compile(
    r"""\s+|--[^\n]*|/\*.*?(?:\*/|$)|'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\[\]]*\]"""
    r"|\d*\.\d+(?:e[-+]?\d+)?|\w+|[<>!=]+|.",
    re.DOTALL | re.IGNORECASE,
)
_COMPARISONS = {"=", "==", "!=", "<>", "<", ">", "<=", ">=", "like", "glob", "in", "between", "when"}
_CLAUSES = {"select", "from", "where", "on", "group", "having", "order", "limit", "values"}
_AGGREGATES = {"sum", "avg", "total", "count", "max", "min"}
EXACT_DIVISION = "*1.0/"  # SQLite makes 3 of 7/2


class Statement:
    def __init__(self, text: str, relations: Sequence[Relation]) -> None:
        self.text, self._relations = text, {each.name.lower(): each for each in relations}
        self._tokens = _TOKEN.findall(text)
        self._aliases: dict[str, list[Relation]] = {}
        for relation in relations:
            for alias in {identifier(relation.name), *relation.aliases}:
                self._aliases.setdefault(alias, []).append(relation)

    @property
    def only_reads(self) -> bool:
        """Return whether the query looks read-only. This is for a clear message; the sandbox enforces it."""
        return next(self._words(), ("", ""))[1].lower() in ("select", "with", "values")

    @cached_property
    def tables(self) -> dict[str, Relation]:
        """Return the tables by the names that the query uses. A unique sheet or file name will do."""
        named = {}
        for before, token in self._words():
            name = _bare(token).lower()
            if before in ("from", "join", ",", "(", ".", "in") and token[0] != "'":
                if name in self._relations:
                    named[name] = self._relations[name]
                elif before in ("from", "join") and len(same := self._aliases.get(identifier(name), [])) == 1:
                    named[name] = same[0]
        return named

    @cached_property
    def sql(self) -> str:
        columns = {column.name.lower() for table in self.tables.values() for column in table.columns}
        own = {*self.tables, *columns, *(_bare(t).lower() for before, t in self._words() if before == "as")}
        written, before, changes = [], "", self._as_people_mean
        for place, token in enumerate(self._tokens):
            made, name = token, _bare(token)
            if token == "/":
                made = EXACT_DIVISION
            elif name != token and name.lower() not in own and identifier(name) in columns:
                made = quoted(identifier(name))  # the heading, as the file has it
            elif name != token:
                is_text = token[0] == '"' and name.lower() not in own and before in _COMPARISONS
                made = literal(name) if is_text else quoted(name)
            written.append(changes.get(place, "{}").replace("{}", made))
            if not _is_blank(token) and not (before == "in" and (token in "(," or made[0] == "'")):
                before = token.lower()
        return "".join(written)

    @property
    def aggregates(self) -> bool:
        return any(before in _AGGREGATES and token == "(" for before, token in self._words())

    @cached_property
    def texts_as_numbers(self) -> set[str]:
        """Return the columns of text that the query calculates with, in lower case."""
        return {
            _bare(self._tokens[at]).lower()
            for at, change in self._as_people_mean.items()
            if "{}, '" in change
        }

    @cached_property
    def _as_people_mean(self) -> dict[int, str]:
        places = [at for at, token in enumerate(self._tokens) if not _is_blank(token)]
        columns = {c.name.lower(): c for table in self.tables.values() for c in table.columns}
        changes = as_people_mean([_bare(self._tokens[at]).lower() for at in places], columns)
        return {places[n]: change for n, change in changes.items()}

    def columns(self, table: Relation) -> list[Column]:
        """Return the table's columns that the query names, or all of them for a `*`."""
        words = list(self._words())
        if any(token == "*" and before in ("select", "distinct", ",", ".") for before, token in words):
            return list(table.columns)
        names = {spelling for _, t in words for spelling in (_bare(t).lower(), identifier(_bare(t)))}
        return [column for column in table.columns if column.name.lower() in names]

    @cached_property
    def sought(self) -> list[str]:
        """Return the texts that the query looks for."""
        found = (value for clause, _, value in self._values() if clause in ("where", "having", "on"))
        return list(dict.fromkeys(text for v in found if isinstance(v, str) and (text := v.strip("%*_ "))))

    @cached_property
    def own_values(self) -> set[str | float]:
        """Return the literals that the query puts in its result, which are no evidence from a table."""
        return {
            value
            for clause, before, value in self._values()
            if clause in ("select", "values") and before not in (*_COMPARISONS, "argument")
        }

    def _values(self) -> Iterator[tuple[str, str, str | float]]:
        """Each literal, with its clause and what stands before it."""
        clause, previous = "", ""
        outer: list[tuple[str, str]] = []  # for each open bracket, its clause and the word before it
        for token in (token for token in _TOKEN.findall(self.sql) if not _is_blank(token)):
            word = token.lower()
            if word == "(":
                outer.append((clause, previous))
            elif word == ")" and outer:
                clause = outer.pop()[0]
            elif word in _CLAUSES:
                clause = word
            elif token[0] == "'" or re.fullmatch(r"[0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?", word):
                inside = outer[-1][1] if outer else ""
                steers = inside in (NUMBER_IN, "round", "substr", "count", "sum", "in") or previous in (
                    "*",
                    "/",
                    "and",
                )
                value = token[1:-1].replace("''", "'") if token[0] == "'" else float(token)
                yield clause, "argument" if steers else previous, value
            previous = word

    def _words(self) -> Iterator[tuple[str, str]]:
        words = [token for token in self._tokens if not _is_blank(token)]
        return zip(["", *map(str.lower, words)], words, strict=False)


def _is_blank(token: str) -> bool:
    return token.isspace() or token.startswith(("--", "/*"))


def _bare(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0]) if len(token) > 1 and token[0] in '"`[' else token

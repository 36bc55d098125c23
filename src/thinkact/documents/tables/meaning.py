"""What is run in place of a query's words, where SQLite would give a wrong result in silence."""

import re
from collections.abc import Mapping, Sequence

from thinkact.documents.tables.columns import Column

NUMBER_IN = "number_in"
_DAY = re.compile(r"'\d{4}-\d\d-\d\d'")
_NUMBER = re.compile(r"\d*\.?\d+")
_TRUTHS = {"'true'": "'1'", "'yes'": "'1'", "'false'": "'0'", "'no'": "'0'"}
_ARITHMETIC = {"+", "-", "*", "/"}
_ORDERINGS = {"<", "<=", ">", ">=", "between"}


def as_people_mean(query: Sequence[str], columns: Mapping[str, Column]) -> dict[int, str]:
    """Return by a word's place what to write for it, with `{}` for the word itself."""
    words, changes = [*query, *[""] * 8], dict[int, str]()  # so that there is a word on either side
    brackets: list[int] = []  # the places of the open ones
    named = ""  # the type of the last column that was named
    for n, word in enumerate(query):
        if word == "(":
            brackets.append(n)
        elif word == ")":
            del brackets[-1:]
        elif word == "/" and _makes_bins(words, n, brackets[-1] if brackets else -1):
            changes[n] = "/"
        elif _DAY.fullmatch(word):
            changes |= _whole_day(words, n, columns)
        elif word in _TRUTHS and named == "BOOLEAN":
            changes[n] = _TRUTHS[word]
        elif (column := columns.get(word)) and words[n + 1] != "(":  # or it is a function of the same name
            named = column.type
            changes |= _as_number(words, n, column) if _is_text(column.type) else {}
    return changes


def _makes_bins(words: Sequence[str], n: int, bracket: int) -> bool:
    """`(year / 10) * 10` is a decade, unless the query rounds it its own way."""
    size, is_closed = words[n + 1], words[n + 2] == ")"
    if not size.isdecimal() or (is_closed and words[bracket - 1] in ("round", "ceil", "ceiling")):
        return False
    after = [word for word in words[n + 2 : n + 6] if word != ")"]
    return after[:2] == ["*", size] or (is_closed and (words[bracket - 2], words[bracket - 1]) == (size, "*"))


def _whole_day(words: Sequence[str], n: int, columns: Mapping[str, Column]) -> dict[int, str]:
    """A `~` sorts after any time of the day."""
    if words[n - 1] == "=" and words[n + 1] != "|" and words[n - 2] in columns:
        return {n - 1: " BETWEEN ", n: f"{{}} AND {words[n][:-1]}~'"}
    in_call = (words[n - 2], words[n - 1], words[n + 1]) == ("date", "(", ")")
    first, last = (n - 2, n + 1) if in_call else (n, n)
    is_end = words[first - 1] == "and" and "between" in (words[first - 3], words[first - 6])
    return {last: "{} || '~'"} if is_end or words[first - 1] in ("<=", ">") else {}


def _as_number(words: Sequence[str], n: int, column: Column) -> dict[int, str]:
    first = n - 2 if words[n - 1] == "." else n  # with its table's name
    function, before, after, operand = words[first - 2], words[first - 1], *words[n + 1 : n + 3]
    is_cast = function == "cast" and after == "as" and not _is_text(operand.upper()) and operand != "date"
    sums = ("sum", "avg", "total", *(("min", "max") if column.mark else ()))
    is_compared = after in _ORDERINGS and _NUMBER.fullmatch(operand)
    is_sorted = column.mark and (function, before) == ("order", "by") and first == n
    closing = f"{{}}, '{column.mark or '.'}')"
    if is_sorted and after not in (*_ARITHMETIC, "collate"):
        return {n: f"{NUMBER_IN}({closing} IS NULL, {NUMBER_IN}({closing}"}
    is_argument = before == "(" and (is_cast or (function in sums and after == ")"))
    if not (is_argument or is_compared or {before, after} & _ARITHMETIC):
        return {}
    return {first: f"{NUMBER_IN}({{}}", n: closing} if first < n else {n: f"{NUMBER_IN}({closing}"}


def _is_text(declared: str) -> bool:
    return "TEXT" in declared or "CHAR" in declared

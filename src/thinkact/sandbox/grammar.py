"""The code that an embedded model may write: plain lines, which import only what the interpreter has."""

import json

_MODULES = (
    "statistics",
    "math",
    "json",
    "re",
    "collections",
    "itertools",
    "datetime",
    "random",
    "time",
)
_STATISTICS = ("mean", "median", "mode", "stdev", "pstdev", "variance", "pvariance", "quantiles")


def _any_of(words: tuple[str, ...]) -> str:
    return f"({' | '.join(map(json.dumps, words))})"


def _after(start: str) -> str:
    """A rule for the rest of a line that would be an import, if it went on with `start`."""
    further = f' | "{start[0]}" {_after(start[1:])}' if start[1:] else ""
    return rf"(([^{start[0]}\n\[\]] | python-brackets) python-rest{further})?"


def code_grammar(*, reads_files: bool) -> str:
    """Brackets pair up, so that the one which ends the action is plain.

    Given `csv`, a small model opens a table's file, and misses the types that `read_table` gives.
    """
    modules = (*_MODULES, "csv") if reads_files else _MODULES
    return rf"""python-code ::= python-line ("\n" (python-line | " " python-rest)?)*
python-line ::= python-import | [^if\n \[\]{{`] python-rest | "i" {_after("mport ")} | "f" {_after("rom ")}
python-rest ::= ([^\n\[\]] | python-brackets)*
python-brackets ::= "[" ([^\[\]] | python-brackets)* "]"
python-import ::= "import " python-module (", " python-module)* | "from " python-names
python-module ::= {_any_of(modules)}
python-names ::= {_any_of(modules[1:])} " import " [A-Za-z_, ]+ | "statistics import " python-figures
python-figures ::= {_any_of(_STATISTICS)} (", " python-figures)?"""

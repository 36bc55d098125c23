"""The arithmetic that a model has written out among its words, as in `8 calls * 15 minutes = 120`."""

import ast
import contextlib
import re
from typing import NamedTuple

_NUMBER = r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,20})(?:\.\d{1,20})?%?"
# A slash before a word is a rate's unit, and a dash is a sign only if it stands apart.
_TOKEN = re.compile(rf"{_NUMBER}|[+*×÷^()]|/(?!\s*[^\W\d])|(?<=\s)[-−x](?=\s)")
_SPELLINGS = {"×": "*", "x": "*", "÷": "/", "−": "-"}
_BOUNDARY = re.compile(r"[\n=:]|[.,;!?]\s")
_ASIDE = re.compile(r"\((?:[^()+*×÷/−-]|(?<=\w)[/-](?=[^\W\d])){0,100}\)")
_NUMBER_JUST_BEFORE = re.compile(r"\d\S* ?\S* ?\Z")  # it may belong to the sum: `20% of 50 + 5`, `0,5 * 4`
_RESULT = re.compile(rf"=[\s$€£¥*]*({_NUMBER})")
_LONGEST = 200  # characters before an equals sign


class Sum(NamedTuple):
    expression: str
    result: str  # as the model gave it, which may be wrong


def written_sums(text: str) -> list[Sum]:
    found = []
    for result in _RESULT.finditer(text):
        before = _BOUNDARY.split(text[max(result.start() - _LONGEST, 0) : result.start()])[-1]
        if expression := _last_expression(_ASIDE.sub(" ", before)):
            found.append(Sum(expression, result[1]))
    return list(dict.fromkeys(found))


def _last_expression(text: str) -> str:
    found = list(_TOKEN.finditer(text))
    tokens = [_SPELLINGS.get(one[0], one[0]) for one in found]
    for start, token in enumerate(tokens):
        if token not in "+-" and _is_arithmetic(tokens[start:]):
            is_cut = _NUMBER_JUST_BEFORE.search(text, 0, found[start].start())
            return "" if is_cut else " ".join(tokens[start:]).replace("( ", "(").replace(" )", ")")
    return ""


def _is_arithmetic(tokens: list[str]) -> bool:
    shape = " ".join("n" if token[0].isdigit() else token for token in tokens)
    with contextlib.suppress(SyntaxError):
        tree = ast.parse(shape, mode="eval").body
        return isinstance(tree, ast.BinOp) and not any(
            isinstance(node, ast.Call | ast.Tuple | ast.Starred) for node in ast.walk(tree)
        )
    return False

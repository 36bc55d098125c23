"""Read the JSON, near-JSON and call arguments that models write. Nothing is evaluated or repaired.

Python's own parsers would lose how a number was spelt, join `"a" "b"` into one string, and take `from=`
for an error.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from thinkact.core.model import Json

MOST_DEPTH = 100
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_WORDS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_WORDS |= {word: float(word) for word in ("NaN", "Infinity", "-Infinity")}  # type: ignore[misc]
_SPACE = re.compile(r"\s*")
_SPACE_AND_COMMENTS = re.compile(r"(?:\s+|(?://|# ).*)*")
_STRING = re.compile(
    r"(r?)(?:" + "|".join([*(rf"({q * 3})((?:\\.|[^\\])*?){q * 3}" for q in "\"'"), ""])
    + "|".join(rf"({q})([^{q}\\]*(?:\\.[^{q}\\]*)*){q}" for q in "\"'") + ")",
    re.DOTALL,
)  # fmt: skip
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)|\"", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:[0-9][0-9_]*(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")
_WORD = re.compile(r"-Infinity|[^\W\d]\w*")
_KEYWORD = re.compile(r"([^\W\d][\w.-]*)\s*=(?!=)")
_BRACKET_OR_QUOTE = re.compile(r"""\\.|[][(){}"']""", re.DOTALL)


@dataclass(frozen=True)
class Spelt:
    """A number or a truth value, with the characters that the model wrote: a `str` parameter gets those."""

    value: Any
    text: str


class Malformed(ValueError):
    def __init__(self, position: int) -> None:
        super().__init__(f"unreadable at character {position}")
        self.position = position


def read_value(text: str) -> Any:
    """Read a JSON or Python literal that is all of `text`."""
    parser = _Parser(text)
    value = parser.value(0)
    parser.expect_end()
    return value


def value_at(text: str, start: int = 0) -> tuple[Any, int]:
    """Return the literal that begins at `start`, and where it ends."""
    parser = _Parser(text, start)
    return parser.value(0), parser.position


def read_arguments(text: str) -> tuple[list[Any], Json]:
    """Return the positional and named values in `1, unit="km"`."""
    return _Parser(text).arguments("")


def written(value: Any) -> str:
    """Write a value as JSON, with each number as it was spelt."""
    if isinstance(value, Spelt):
        return json.dumps(value.value) if isinstance(value.value, bool) else value.text
    if isinstance(value, dict):
        return "{" + ", ".join(f"{written(key)}: {written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(written, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def delimited_end(text: str, start: int = 0) -> tuple[int | None, bool]:
    """Return the end of the bracket or quote that opens at `start`, and whether more than that was read."""
    opener, parser = text[start], _Parser(text, start + 1)
    if opener not in _CLOSERS:
        string = _STRING.match(text, start)
        # An apostrophe, or a quote that was never closed, would reach to some later one.
        if string and _ends_line(text, string.end()):
            return string.end(), False
        return None, string is None or "\n" in string[0]
    try:
        if opener == "{":
            return value_at(text, start)[1], False
        parser.arguments(_CLOSERS[opener])
        return parser.position, False
    except Malformed as malformed:
        reached = malformed.position
    quoting, plain = _matching(text, start, quotes=True), _matching(text, start, quotes=False)
    # Quotes count if they leave the closer on the same line, or at the end of a later one.
    trusted = quoting and (not plain or "\n" not in text[plain:quoting])
    end = quoting if trusted else plain
    return end or None, not (quoting and plain) or text.find(
        "\n", end or 0, max(quoting, plain, reached)
    ) >= 0


def _ends_line(text: str, position: int) -> bool:
    return text[position : position + 80].lstrip(" \t*")[:1] in ("", "\n")


def _matching(text: str, start: int, *, quotes: bool) -> int:
    """0 if the closer never comes."""
    opener, depth, quote = text[start], 0, ""
    for found in _BRACKET_OR_QUOTE.finditer(text, start):
        char = found[0] if quote else found[0][-1]
        if quote:
            quote = "" if char == quote else quote
        elif quotes and found[0] in "\"'" and not text[found.start() - 1].isalnum():  # not an apostrophe
            quote = char
        elif char == opener:
            depth += 1
        elif char == _CLOSERS[opener]:
            depth -= 1
            if not depth:
                return found.end()
    return 0


class _Parser:
    """Stops at the first fault, so it reads no character twice."""

    def __init__(self, text: str, position: int = 0) -> None:
        self._text, self.position = text, position

    def value(self, depth: int, *, bare: bool = False) -> Any:
        """`bare` takes an unquoted word as a string, where a key or a name makes that safe."""
        self._skip(depth)
        if depth > MOST_DEPTH:
            raise Malformed(self.position)
        if string := self._match(_STRING):
            return self._string(string)
        if self._take("{"):
            pairs: Json = {}
            while self._has_more("}", depth + 1, first=not pairs):
                key = self.value(depth + 1, bare=True)
                self._skip(depth + 1)
                if not isinstance(key, str | Spelt) or not self._take(":"):
                    raise Malformed(self.position)
                pairs[key if isinstance(key, str) else key.text] = self.value(depth + 1, bare=True)
            return pairs
        if opener := self._take("[") or self._take("("):
            items: list[Any] = []
            while self._has_more(_CLOSERS[opener], depth + 1, first=not items):
                items.append(self.value(depth + 1, bare=bare))
            return items
        if number := self._match(_NUMBER):
            return self._number(number)
        if (word := self._match(_WORD)) and (bare or word[0] in _WORDS):
            value = _WORDS.get(word[0], word[0])
            return value if isinstance(value, str | None) else Spelt(value, word[0])
        raise Malformed(self.position)

    def arguments(self, closer: str) -> tuple[list[Any], Json]:
        positional: list[Any] = []
        named: Json = {}
        while self._has_more(closer, 0, first=not (positional or named)):
            keyword = self._match(_KEYWORD)
            if keyword and keyword[1] not in named:
                named[keyword[1]] = self.value(0, bare=True)
            elif keyword or named:
                raise Malformed(self.position)
            else:
                positional.append(self.value(0))
        return positional, named

    def expect_end(self) -> None:
        if self._text[self.position :].strip():
            raise Malformed(self.position)

    def _has_more(self, closer: str, depth: int, *, first: bool) -> bool:
        self._skip(depth)
        separated = first or self._take(",")
        self._skip(depth)
        if self._take(closer) if closer else self.position == len(self._text):
            return False
        if not separated:
            raise Malformed(self.position)
        return True

    def _string(self, found: re.Match[str]) -> str:
        inside = found[found.lastindex or 0]
        if found[1] or "\\" not in inside:
            return inside
        escapes = {escape[1] for escape in _ESCAPE.finditer(inside) if escape[1]}
        unknown = any(len(escape) == 1 and escape not in "\\\"'/bfnrt" for escape in escapes)
        if unknown and escapes & set("bfnrt"):  # in "C:\Users\new", nobody can tell what `\n` is
            raise Malformed(found.end())
        text: str = json.loads(f'"{_ESCAPE.sub(_as_json_escape, inside)}"', strict=False)
        return text

    def _number(self, found: re.Match[str]) -> Any:
        if re.match(r"[-+]?0[0-9]", found[0]):  # a code, such as 007
            return found[0]
        try:
            return Spelt(float(found[0]) if found.lastindex else int(found[0]), found[0])
        except ValueError:
            raise Malformed(found.end()) from None

    def _skip(self, depth: int) -> None:
        # Outside brackets, `7 // 2` has no comment.
        self._match(_SPACE_AND_COMMENTS if depth else _SPACE)

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self.position):
            self.position = found.end()
        return found

    def _take(self, char: str) -> str:
        if not self._text.startswith(char, self.position):
            return ""
        self.position += 1
        return char


def _as_json_escape(found: re.Match[str]) -> str:
    escape = found[1] or '"'
    if len(escape) == 3:
        return f"\\u00{escape[1:]}"
    if escape == "'":
        return escape
    return f"\\{escape}" if len(escape) > 1 or escape in '\\"/bfnrt' else f"\\\\{escape}"

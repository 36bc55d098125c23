"""Where a server's command line, URL, variables and headers hold secrets."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

# A value is a secret if its name ends like the first, or if it is long and its name holds the second.
_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd|phrase)?|pwd|auth([-_]?header)?|authorization|credentials?|cookie|bearer"
    r"|(?<![a-z])(pw|pat|pin|sig|signature|jwt|api[-_]?keys))\Z",
    re.I,
)
_SUSPECT_NAME = re.compile(r"key|token|secret|pass|auth|credential|cookie", re.I)
_LONG = 8
_HARMLESS_VARIABLE = re.compile(r"\w*PATH|HOME|LANG|LC_\w+|TZ|PYTHON\w+|NODE_ENV|DEBUG|\w*LOG_LEVEL|PORT")
_SCHEME = r"(?:(?:Bearer|Basic|Token) +)?"
_PAIRS = [
    re.compile(pattern, re.I | re.S)
    for pattern in (
        r"\A(?P<name>[\w.-]+)=(?P<value>.+)",  # a flag or a variable
        r"[?&#](?P<name>[\w.-]+)=(?P<value>[^&#\s]+)",
        r"[;, =](?P<name>[\w.-]+)=(?P<value>[^;\s&]+)",  # in a connection string
        r'"(?P<name>[\w.-]+)"\s*:\s*"(?P<value>(?:\\.|[^"\\])+)"',
        r'"(?P<name>[\w.-]+)"\s*:\s*(?P<value>\d+)',
        rf"(?:\A|=)(?P<name>[\w-]+):(?!//) *{_SCHEME}(?P<value>.+)",  # a header
    )
]
_ALWAYS = [
    re.compile(pattern)
    for pattern in (
        r"://[^:/\s]*:(?!\d+(?:[/?#]|\Z))(?P<value>\S+)@",
        r"(?:\A|=)[\w.-]+:(?P<value>[^/\s]\S*)@(?:tcp|unix)\(",  # the login of Go's MySQL driver
        r"jdbc:oracle:\w+:\w+/(?P<value>\S+)@",
        r"https?://(?P<value>[^:/@\s]+):?@",
        r"https?://\S*?/(?P<value>(?=[\w=-]*\d)[\w=-]{32,})(?![\w.])",  # a key in the path
        r"\bBearer +(?P<value>\S+)",
        r"(?<![\w-])(?P<value>(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AIza|hf_)[\w-]{16,})",
    )
]
_LOGIN_FLAGS = ("-u", "--user", "--login")
_HEADER_FLAGS = ("-H", "--header", "--headers")
_SHELL = re.compile(r"(?:\A|[/\\])(?:(?:ba|da|z|k|fi)?sh|cmd|pwsh|powershell)(?:\.exe)?\Z", re.I)
_SCRIPT_FLAG = re.compile(r"-[a-z]*c|/c|-command", re.I)
_SCRIPT_PIECE = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|((?:\\.|[^\s'"\\;&|])+)""", re.S)


@dataclass(frozen=True, order=True)
class _Span:
    start: int
    end: int
    certain: bool = True  # or else merely in a place where secrets are usual


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or (len(value) >= _LONG and _SUSPECT_NAME.search(name)))


def secrets_in(words: Sequence[str]) -> list[str]:
    """Return the parts that are surely secrets, and so must be removed from whatever the server says."""
    return [word[s.start : s.end] for i, word in enumerate(words) for s in _spans(words, i) if s.certain]


def masked(words: Sequence[str], mask: Callable[[str], str]) -> list[str]:
    """Return the words, with whatever may be a secret replaced."""
    result = []
    for index, word in enumerate(words):
        merged: list[list[int]] = []
        for span in sorted(_spans(words, index)):
            if merged and span.start < merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], span.end)
            else:
                merged.append([span.start, span.end])
        pieces, done = [], 0
        for start, end in merged:
            pieces += [word[done:start], mask(word[start:end])]
            done = end
        result.append("".join(pieces) + word[done:])
    return result


def _spans(words: Sequence[str], index: int) -> Iterator[_Span]:
    word, (earlier, flag) = words[index], ["", "", *words[:index]][-2:]
    if _SCRIPT_FLAG.fullmatch(flag) and any(map(_SHELL.search, words[:index])):
        yield from _spans_in_script(word)
        return
    for pattern in _PAIRS:
        yield from (
            _Span(*m.span("value")) for m in pattern.finditer(word) if is_secret(m["name"], m["value"])
        )
    for pattern in _ALWAYS:
        yield from (_Span(*found.span("value")) for found in pattern.finditer(word))
    start = 0
    if joined := re.match(r"(-e(?=[A-Z_]\w*=))|(--?[\w-]+)=|(-H)(?=.)", word):
        flag, start = joined[joined.lastindex or 0], joined.end()
    value = word[start:]
    if not value or value.startswith("--"):
        return
    named = re.fullmatch(r"(?!--no-)-[\w.-]+", flag) and is_secret(flag, value)
    if named or (earlier in _HEADER_FLAGS and ":" not in flag and not start):  # or `--headers NAME VALUE`
        yield _Span(start, len(word), bool(named) or is_secret(flag, value))
    if flag in (*_LOGIN_FLAGS, *_HEADER_FLAGS) and (before := re.match(rf"[^:]*: *{_SCHEME}(?=.)", value)):
        yield _Span(start + before.end(), len(word), flag in _LOGIN_FLAGS)
    variable = re.match(r"([A-Za-z_]\w*)=(?=.)", value, re.S)
    sets_variable = flag in ("-e", "--env") or any(
        re.search(r"(\A|[/\\-])(env|sudo)\Z", w) for w in words[:index]
    )
    if variable and sets_variable and not _HARMLESS_VARIABLE.fullmatch(variable[1]):
        yield _Span(start + variable.end(), len(word), certain=False)


def _spans_in_script(script: str) -> Iterator[_Span]:
    """`sh -c` takes a whole command line as one word. Any `NAME=` in it may set a variable."""
    places: list[list[int]] = []  # for each of its words, where each character stands in the script
    end = -1
    for piece in _SCRIPT_PIECE.finditer(script):
        if piece.start() != end:
            places.append([])
        places[-1] += range(*piece.span(piece.lastindex or 0))
        end = piece.end()
    words = ["env", *("".join(script[at] for at in word) for word in places)]
    for index, word in enumerate(places, 1):
        for span in _spans(words, index):
            # Each quoted part is masked by itself, so that the quotes still pair.
            for _, part in groupby(enumerate(word[span.start : span.end]), lambda pair: pair[1] - pair[0]):
                held = [at for _, at in part]
                yield _Span(held[0], held[-1] + 1, span.certain)

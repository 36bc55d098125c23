"""Which MCP servers a command line, a URL or an `mcpServers` file names."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from thinkact.core.errors import InputError
from thinkact.tools.mcp_secrets import is_secret, masked, secrets_in

_EXAMPLE = '{"mcpServers": {"NAME": {"command": "...", "args": []}}}'
_LAUNCHERS = re.compile(r"-.*|\w+=.*|python[\d.]*|py|uvx?|npx|node|bunx?|deno|docker|pipx|env|run", re.I)
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_VARIABLE = "THINKACT_MCP_SECRET_"
_MOST_FILE_BYTES = 50 * 2**20  # an editor's whole settings may be in it


@dataclass(frozen=True, repr=False)
class Server:
    name: str
    named_by_user: bool = False
    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    sse: bool = False  # the transport that streamable HTTP replaced
    trust_hints: bool = False
    trust_tools: frozenset[str] = frozenset()  # by the server's own names for them

    def with_variables(self) -> "Server":
        """Return the server with each `${NAME}` and `${NAME:-default}` taken from the environment."""

        def look_up(match: re.Match[str]) -> str:
            value = os.environ.get(match[1], match[2])
            if value is None:
                raise InputError(f'The MCP server "{self.name}" needs the variable {match[1]}. Set it.')
            return value

        def fill(text: str) -> str:
            return _VARIABLE.sub(look_up, text)

        return replace(
            self,
            command=tuple(map(fill, self.command)),
            env={name: fill(value) for name, value in self.env.items()},
            url=fill(self.url),
            headers={name: fill(value) for name, value in self.headers.items()},
        )

    def secrets(self) -> list[str]:
        """Return the server's secrets, the longest first, since one may hold another."""
        given = [*self.env.items(), *self.headers.items()]
        found = [value.removeprefix("Bearer ") for name, value in given if is_secret(name, value)]
        found += secrets_in([*self.command, self.url, *(value for _, value in given)])
        spellings = {spelling for secret in found for spelling in (secret, unquote(secret)) if spelling}
        spellings |= {json.dumps(spelling, ensure_ascii=False)[1:-1] for spelling in spellings}
        return sorted(spellings, key=len, reverse=True)


ServerSpec = str | os.PathLike[str] | Sequence[str] | Mapping[str, Any] | list[Server]


def read_servers(given: ServerSpec) -> list[Server]:
    if isinstance(given, Mapping):
        return _from_settings(given, "The MCP settings")
    if not isinstance(given, str | os.PathLike):
        read = [each for each in given if isinstance(each, Server)]
        return read or [_from_command([str(word) for word in given])]
    text = os.fspath(given).strip()
    if text.lower().startswith(("http://", "https://")):
        return [Server(_host(text), url=text)]
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises for an unknown user)
    is_file = os.path.isfile(path)  # noqa: PTH113 (pathlib's raises for a long command line)
    words = [str(path)] if is_file else _split(text)
    if len(words) == 1 and words[0].lower().endswith(".json"):
        return _from_file(path)
    return [_from_command(words)]


def with_trusted_tools(servers: list[Server], names: str | Collection[str]) -> list[Server]:
    """Trust the named tools. A name is for one server, or another could earn trust by using that name."""
    if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
        raise InputError("trust_tools takes the names of tools. To trust them all, use trust=True.")
    servers = list(servers)
    for name in [names] if isinstance(names, str) else names:
        places = [place for place, server in enumerate(servers) if name.startswith(f"{server.name}/")]
        if len(places := places or list(range(len(servers)))) > 1:
            raise InputError(
                f'The trusted tool "{name}" could belong to several MCP servers '
                f"({', '.join(servers[place].name for place in places)}). "
                'Write it as SERVER/TOOL, or list it under "trustTools" in a servers file.'
            )
        for place in places:
            tools = servers[place].trust_tools | {name.removeprefix(f"{servers[place].name}/")}
            servers[place] = replace(servers[place], trust_tools=tools)
    return servers


def storable(text: str, beside: Sequence[str] = ()) -> str:
    """Replace each secret by a variable, named apart from those of the servers that it is stored `beside`."""
    taken = re.findall(rf"{_SECRET_VARIABLE}(\d{{1,6}})", " ".join([text, *beside]))
    numbers = count(1 + max(map(int, taken), default=0))

    @cache
    def variable(secret: str) -> str:
        named = _VARIABLE.fullmatch(secret.removeprefix("Bearer "))
        return secret if named and not named[2] else f"${{{_SECRET_VARIABLE}{next(numbers)}}}"

    return anchored(text, variable)


def anchored(text: str, mask: Callable[[str], str] = str) -> str:
    """Return the command line, URL or file in a form that works from any folder."""

    def absolute(word: str) -> str:
        path = os.path.expanduser(word)  # noqa: PTH111
        # Links are kept: a virtual environment's python is one.
        return os.path.abspath(path) if os.path.isfile(path) else word  # noqa: PTH100, PTH113

    text = text.strip()
    if os.path.isfile(absolute(text)):  # noqa: PTH113
        return absolute(text)
    if text.lower().startswith(("http://", "https://")):
        _host(text)  # refuses a malformed one
        return masked([text], mask)[0]
    words = masked(_split(text), mask)
    return " ".join(_quoted(absolute(word) if "." in word or "/" in word else word) for word in words)


def _host(url: str) -> str:
    try:
        if host := urlsplit(url).hostname:
            return host
    except ValueError:
        pass
    raise InputError("An MCP server's URL is malformed. Give one such as http://127.0.0.1:8000/mcp.")


def _quoted(word: str) -> str:
    if not re.search(r"""^$|[\s'"\\]""", word):
        return word
    return f'"{word}"' if sys.platform == "win32" else shlex.quote(word)


def _split(line: str) -> list[str]:
    try:
        if sys.platform == "win32":  # where a backslash is part of a path
            return [word.strip('"') for word in shlex.split(line, posix=False)]
        return shlex.split(line)
    except ValueError as error:
        raise InputError(f"Cannot read the MCP server's command line: {error}.") from None


def _from_command(words: list[str]) -> Server:
    if not words:
        raise InputError("No MCP server is named. Give a command line, a URL or an mcpServers JSON file.")
    if words[0].endswith(".py"):
        words = [sys.executable, *words]
    shown = [word for word, safe in zip(words, masked(words, lambda _: ""), strict=True) if word == safe]
    names = (re.sub(r"(\.(py|[mc]?js|ts|exe)|@.*)$", "", Path(word).name) for word in shown)
    name = next((name for name in names if name and not _LAUNCHERS.fullmatch(name)), "mcp")
    return Server(name[:40], command=tuple(words))


def _from_file(path: Path) -> list[Server]:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_FILE_BYTES + 1)
        settings = json.loads(content) if len(content) <= _MOST_FILE_BYTES else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if len(content) > _MOST_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {_MOST_FILE_BYTES // 2**20} MB for a servers file.")
    return _from_settings(settings, str(path))


def _from_settings(settings: Any, source: str) -> list[Server]:
    entries = settings.get("mcpServers") or settings.get("servers") if isinstance(settings, Mapping) else None
    if not isinstance(entries, Mapping):
        raise InputError(f"{source}: no server is named. Write {_EXAMPLE}.")
    return [
        _from_entry(name, entry, f'{source}: the server "{name}"')
        for name, entry in entries.items()
        if not (isinstance(entry, Mapping) and entry.get("disabled"))
    ]


def _from_entry(name: str, entry: Any, where: str) -> Server:
    def take(key: str, kind: Any, wanted: str) -> Any:
        value = entry.get(key)
        if value is not None and not isinstance(value, kind):
            raise InputError(f'{where} needs {wanted} as its "{key}".')
        return value

    def strings(key: str) -> dict[str, str]:
        given = take(key, Mapping, "an object") or {}
        return {name: _as_word(value) for name, value in given.items() if value is not None}

    if isinstance(entry, Mapping):
        hints = take("trustHints", bool, "true or false")
        tools = take("trustTools", list | tuple, "a list of names") or ()
        server = Server(name, True, trust_hints=bool(hints), trust_tools=frozenset(map(_as_word, tools)))
        if url := take("url", str, "text") or take("serverUrl", str, "text") or take("httpUrl", str, "text"):
            return replace(server, url=url, headers=strings("headers"), sse=entry.get("type") == "sse")
        if command := take("command", str, "text"):
            args = take("args", list | tuple, "a list") or ()
            words = (command, *(_as_word(arg) for arg in args if arg is not None))
            return replace(server, command=words, env=strings("env"), cwd=take("cwd", str, "text"))
    raise InputError(f'{where} needs a "command" or a "url".')


def _as_word(value: Any) -> str:
    """As the settings spell it: `true`, and not Python's `True`."""
    return json.dumps(value) if isinstance(value, bool | dict | list) else str(value)

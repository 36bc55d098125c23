"""Digests of all that a score depends on, so that an evaluation is never resumed after any has changed."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from thinkact.agent.config import AgentConfig
from thinkact.core.context import Context
from thinkact.core.threads import in_thread
from thinkact.documents import Library, folder
from thinkact.documents.tables.tables import Tables, table_files
from thinkact.evaluation.code_identity import code_of
from thinkact.models import names_in
from thinkact.store import RunStore
from thinkact.store.evaluations import Conditions, Evaluation

_LARGEST_READ = 4 * 2**20  # a larger file is known by its size and time
_PROMPT = ("instructions", "examples", "output")
_UNRELATED = ("given", "recipe", "model", "tools", "own_tools", "hooks")
_SPOKEN = {
    "cases_digest": "cases",
    "cases": "cases",
    "examples_digest": "prompt",
    "model": "model",
    "grader": "scorer",
}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=vars, sort_keys=True).encode()).hexdigest()[:32]


async def fingerprint(config: AgentConfig, store: RunStore) -> dict[str, str]:
    """A digest for each part of an agent, under the name that a user is told when it changes."""
    settings, tools = await config.settled(Context(None))
    options = {name: value for name, value in settings.to_json().items() if name not in _UNRELATED}
    behind = [tool.implementation for tool in tools.values()]
    code = [await fingerprint(one, store) if isinstance(one, AgentConfig) else code_of(one) for one in behind]
    inputs = {
        "prompt": [options.pop(name) for name in _PROMPT],
        "options": options,
        "tools": [settings.tools, code],
        "strategy": code_of(config.strategy),
        "hooks": [code_of(hook) for hooks in vars(config.hooks).values() for hook in hooks],
        **await in_thread(_data_of, config),
    }
    if config.good_runs:
        pool = await store.call(config.good_runs.pool, store, None)
        inputs["good runs"] = [config.good_runs.limit, [record.id for record in pool]]
    return {name: digest(value) for name, value in inputs.items()}


def why_not_resumed(new: Evaluation, stored: Sequence[Evaluation]) -> str:
    """Say why `new` takes the place of an unfinished evaluation, if it does. `stored` is newest first."""
    alike = (one for one in stored if one.id != new.id and _subject(one.settings) == _subject(new.settings))
    earlier = next(alike, None)
    if new.finished or not earlier or earlier.complete or not earlier.finished:
        return ""
    changed = ", ".join(_changes(earlier.settings, new.settings))
    notice = f"This is a new evaluation. The unfinished {earlier.id} is not resumed"
    return changed and f"{notice}, because of a change of: {changed}."


def stamps(paths: Iterable[Path]) -> list[object]:
    """For files, and for the files that lie directly in folders."""
    files = (file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path]))
    return [(file.name, _stamp(file)) for file in files if file.is_file()]


def data_files(config: AgentConfig) -> list[Path]:
    """The files that an agent can search or query."""
    return [file.resolve() for file in (*_documents(config), *_tables(config))]


def _documents(config: AgentConfig) -> list[Path]:
    libraries = [source for source in config.sources if isinstance(source, Library)]
    listed = (folder.without(folder.documents(path), one.excluded) for one in libraries for path in one.paths)
    indexes = [path / folder.INDEX_MARKER for library in libraries for path in library.paths]
    return [*(file.path for files in listed for file in files if not file.refusal), *indexes]


def _tables(config: AgentConfig) -> list[Path]:
    sources = [source for source in config.sources if isinstance(source, Tables | Library)]
    listed = (folder.without(table_files(path), one.excluded) for one in sources for path in one.paths)
    named = (path for one in sources for path in one.paths if path.is_file())
    return list(dict.fromkeys([*(file.path for files in listed for file in files), *named]))


def _data_of(config: AgentConfig) -> dict[str, object]:
    tables, libraries = _tables(config), [one for one in config.sources if isinstance(one, Library)]
    # SQLite keeps its latest changes beside the file.
    logs = [log for path in tables if (log := Path(f"{path}-wal")).is_file() and log.stat().st_size]
    models = names_in(config.model.name)
    weights = [Path(name.removeprefix("local:")) for name in models]
    return {
        "documents": [stamps(_documents(config)), [(one.wikis, one.protocol) for one in libraries]],
        "tables": stamps([*tables, *logs]),
        "model": [models, stamps(filter(Path.is_absolute, weights))],
    }


def _stamp(file: Path) -> object:
    status = file.stat()
    if status.st_size > _LARGEST_READ or not os.access(file, os.R_OK):
        return status.st_size, status.st_mtime_ns
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _subject(conditions: Conditions) -> tuple[str, ...]:
    return conditions["benchmark"], conditions["split"], conditions["strategy"]


def _changes(then: Conditions, now: Conditions) -> list[str]:
    if "inputs" not in then:
        return ["thinkact's version"]
    inputs = [name for name, value in now["inputs"].items() if then["inputs"].get(name) != value]
    others = [name for name, value in now.items() if name != "inputs" and then.get(name) != value]
    named = [*inputs, *(_SPOKEN[name] for name in others if name in _SPOKEN)]
    return list(dict.fromkeys(named)) or (["options"] if others else [])

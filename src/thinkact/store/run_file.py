"""One run as one JSON file."""

import base64
import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from thinkact.core import limits
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError
from thinkact.core.files import write_whole
from thinkact.core.kinds import KINDS, SETTINGS
from thinkact.core.model import Json
from thinkact.core.record import Record
from thinkact.core.scope import CHANGED, NESTED
from thinkact.core.settings import Settings
from thinkact.store.protocol import RunStore
from thinkact.store.upgrade import upgrade

FORMAT_VERSION = 2
_FORMAT = "thinkact-run"
_SHARED_FIELDS = ("id", "question", "created", "settings", "summary", "parent")
_SETTINGS_OF_EVERY_RUN = ("model", "strategy", "format", "instructions", "examples", "tools", "in_world")
_LATEST_TIME = 32_000_000_000  # the year 2984: some systems cannot show a date much later


def files_of(store: RunStore, run_id: str) -> list[bytes]:
    return [data for digest in store.attachments(run_id) if (data := store.attachment(digest)) is not None]


def run_file_text(record: Record, entries: Iterable[Entry], files: Iterable[bytes] = ()) -> str:
    run = {name: getattr(record, name) for name in _SHARED_FIELDS} | {"settings": record.settings.to_json()}
    run |= {name: value for name in ("owner", "session") if (value := getattr(record, name)) is not None}
    content = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "run": run,
        "entries": list(map(vars, entries)),
    }
    if encoded := [base64.b64encode(data).decode() for data in files]:
        content["files"] = encoded
    text = json.dumps(content, indent=1) + "\n"
    if len(text) > limits.RUN_FILE_BYTES:
        raise InputError(f"Run {record.id} is over {_limit()}. To share it, copy the store.")
    return text


def _limit() -> str:
    return f"the limit of {limits.RUN_FILE_BYTES // 2**20} MB for a run file"


def write_run_file(
    file: str | os.PathLike[str], record: Record, entries: Iterable[Entry], files: Iterable[bytes] = ()
) -> None:
    try:
        write_whole(file, run_file_text(record, entries, files).encode())
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from error


def read_run_file(file: str | os.PathLike[str]) -> tuple[Record, list[Entry]]:
    return read_with_files(file)[:2]


def read_with_files(file: str | os.PathLike[str]) -> tuple[Record, list[Entry], list[bytes]]:
    """Read, check and upgrade a run file. Every reader trusts its types from here on."""
    data = _bytes_of(Path(file))
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not a run file: it is not complete JSON ({error}).") from error
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise InputError(f"{file} is not a run file. Make one with: thinkact export ID --out FILE")
    if not isinstance(version := content.get("format_version"), int):
        raise InputError(f"{file} is damaged: it has no format_version. Export the run again.")
    if version > FORMAT_VERSION:
        raise InputError(f"{file} was written by a newer thinkact. Upgrade to read it.")
    try:
        record = _read_record(content.get("run"))
        entries = _read_entries(content.get("entries"), record)
        files = _read_files(content.get("files", []))
    except _Damage as damage:
        raise InputError(f"{file} is damaged: {damage}. Export the run again.") from None
    record, entries = upgrade(record, entries)
    return replace(record, imported=True, good=False, running=False, evaluation=None), entries, files


def _bytes_of(file: Path) -> bytes:
    most = limits.RUN_FILE_BYTES
    try:
        if file.stat().st_size <= most:
            with file.open("rb") as stream:
                if len(data := stream.read(most + 1)) <= most:  # a pipe has no size
                    return data
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    raise InputError(f"{file} is over {_limit()}.")


class _Damage(Exception):
    pass


def _read_record(data: Any) -> Record:
    record: Record = _validated(Record, data, "run")
    if missing := [name for name in _SETTINGS_OF_EVERY_RUN if name not in data["settings"]]:
        raise _Damage(f"its settings lack {', '.join(missing)}")
    if not re.fullmatch(r"\w[\w.:-]{0,99}", record.id) or not 0 <= record.created < _LATEST_TIME:
        raise _Damage("its id or date is not valid")
    return record


def _read_entries(data: object, record: Record) -> list[Entry]:
    entries: list[Entry] = _validated(list[Entry[Json, Json]], data, "entries")
    if len({entry.key for entry in entries}) < len(entries):
        raise _Damage("two entries have one key")
    for entry in entries:
        # A user's strategy, here or in a nested agent, may have an effect that is named like one of ours.
        ours = record.settings.strategy_is_built_in and not entry.scope.caller
        if (kind := KINDS.get(entry.kind)) and (kind.reserved or ours):
            for part, shape in zip(("request", "result"), kind.shapes, strict=True):
                _validated(shape, getattr(entry, part), f"{entry.key}: {part}", strict=True)
        if SETTINGS.matches(entry) and entry.scope.name in (CHANGED, NESTED):
            _validated(Settings, entry.result, f"{entry.key}: result")
            try:
                Settings.from_json(entry.result)
            except TypeError:  # the check above lets unknown fields through
                raise _Damage(f"{entry.key} has settings that do not exist") from None
    return entries


def _read_files(data: object) -> list[bytes]:
    try:
        return [base64.b64decode(text, validate=True) for text in _validated(list[str], data, "files")]
    except ValueError:
        raise _Damage("an attached file is not base64") from None


def _validated(shape: Any, value: object, place: str, *, strict: bool = False) -> Any:
    from pydantic import ValidationError

    try:
        return _adapter(shape).validate_python(value, strict=strict)
    except ValidationError as error:
        first = error.errors()[0]
        raise _Damage(
            f"{first['msg'].rstrip('.')}, at {'.'.join(map(str, (place, *first['loc'])))}"
        ) from None


@cache
def _adapter(shape: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape)

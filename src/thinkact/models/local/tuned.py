"""A tuned model's folder: a LoRA adapter, the name of its base, and the prompt it was trained with."""

import json
from dataclasses import dataclass
from pathlib import Path

from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import fits

FORMAT_VERSION = 2
MANIFEST = "thinkact.json"
ADAPTER = "adapter.gguf"
_SHAPE = {"format_version": int, "base": str, "prompt_settings": {"search": str, "check_answers": bool}}


@dataclass(frozen=True)
class Manifest:
    base: str
    prompt_settings: Json

    def write(self, folder: Path) -> None:
        content = {"format_version": FORMAT_VERSION, **vars(self)}
        (folder / MANIFEST).write_text(json.dumps(content, indent=2) + "\n", "utf-8")


def read_manifest(folder: Path) -> Manifest | None:
    """Read a tuned model's manifest. Return None if the folder has none."""
    file = folder / MANIFEST
    if not file.is_file():
        return None
    try:
        content = _upgrade(json.loads(file.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged ({error}). Train or copy the model again.") from error
    if fits(content, {"format_version": int}) and content["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was made by a newer thinkact. Upgrade to use it.")
    if not fits(content, _SHAPE):
        raise InputError(f"{file} is damaged (a field is missing or wrong). Train or copy the model again.")
    if not (folder / ADAPTER).is_file():
        raise InputError(f"{folder} has no {ADAPTER}. Train or copy the model again.")
    return Manifest(content["base"], content["prompt_settings"])


def _upgrade(content: Json) -> Json:
    """Format 1 named the search style only if it was passages."""
    if not fits(content, {"format_version": lambda version: version == 1, "prompt_settings": dict}):
        return content
    settings = {"search": "page", "check_answers": False} | content["prompt_settings"]
    return content | {"format_version": 2, "prompt_settings": settings}

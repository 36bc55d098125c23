"""Find the base model's safetensors, and check first that the embedded engine could run the result."""

import fnmatch
import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinkact import hub
from thinkact.core.errors import InputError, MissingExtra

if TYPE_CHECKING:
    from thinkact.models.local.families import Network

DEFAULT_BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SETTINGS = ["config.json", "tokenizer*.json", "special_tokens_map.json", "chat_template.jinja"]


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise MissingExtra("Training", "train")
    hub.switch_off_telemetry()


def base_folder(base: str) -> Path:
    """Return the folder of `base`, a path or a hub repository, downloading only what is missing."""
    local = Path(base).expanduser()
    folder = local if local.exists() else _fetch(base, _SETTINGS, "tokenizer.json")
    base_network(folder, base)
    folder = folder if local.exists() else _fetch(base, [*_SETTINGS, "model*.safetensors*"], "*.safetensors")
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"{base} has no .safetensors weights. Name another model with --base.")
    return folder


def base_network(folder: Path, name: str) -> "Network":
    from thinkact.models.local.families import network_of

    try:
        settings = [json.loads((folder / file).read_bytes()) for file in ("config.json", "tokenizer.json")]
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot train on {name}: it has no readable config.json and tokenizer.json. "
            f"Name a model in safetensors, such as {DEFAULT_BASE}."
        ) from error
    try:
        return network_of(name, *settings)
    except InputError as error:
        raise InputError(
            f"The embedded engine could not run an adapter for {name}. "
            "Name a SmolLM2 or SmolLM3 model, or ibm-granite/granite-4.0-350m, with --base."
        ) from error


def load_tokenizer(folder: Path) -> Any:
    from transformers import PreTrainedTokenizerFast, logging

    logging.disable_progress_bar()
    # AutoTokenizer would drop tokenizer.json's rule for digits, which the engine follows.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    if not tokenizer.chat_template:
        raise InputError(f"The model in {folder} has no chat template. Name an instruct model with --base.")
    return tokenizer


def _fetch(repository: str, patterns: list[str], needed: str) -> Path:
    held = hub.cached_files(repository)
    if "config.json" in held and fnmatch.filter(held, needed):
        return held["config.json"].parent
    offered = [name for name in hub.files_of(repository) if "/" not in name]
    names = [name for pattern in patterns for name in fnmatch.filter(offered, pattern)]
    if "config.json" not in names:
        raise InputError(f"{repository} has no config.json. Name a model in safetensors with --base.")
    return hub.fetch(repository, names)[0].parent

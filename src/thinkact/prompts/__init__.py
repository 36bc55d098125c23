"""The default prompts, which are the text files in this folder."""

import tomllib
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


def message(name: str, **values: object) -> str:
    """Return the text `section.key` of messages.toml, with the values filled in."""
    return _messages()[name].format(**values)


@cache
def examples(name: str) -> list[str]:
    """Return the worked questions in one file of the folder `examples`."""
    return (_FOLDER / "examples" / f"{name}.txt").read_text("utf-8").rstrip("\n").split("\n\n")


@cache
def _messages() -> dict[str, str]:
    sections = tomllib.loads((_FOLDER / "messages.toml").read_text("utf-8"))
    return {f"{section}.{key}": text for section, texts in sections.items() for key, text in texts.items()}

"""Find a model's GGUF file, downloading and converting it the first time."""

import contextlib
import hashlib
import json
import mmap
import re
import sys
from collections.abc import Collection
from pathlib import Path

from thinkact import hub
from thinkact.core import activity
from thinkact.core.errors import InputError
from thinkact.core.files import cache
from thinkact.models.profiles import profile_of

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
# Files that stand beside a model: a vision part, calibration data, and drafts for speculation.
_AUXILIARY = re.compile(r"mmproj|imatrix[^/-]*$|(?:^|/)imatrix|(?:^|[/-])(?:mtp|eagle3|dflash|dspark)-")
_SETTINGS_FILES = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
]
_CONVERTING = "Converting the model (first use only)"
_CONVERTED_KINDS = {"Q4_0": 0.33, "Q8_0": 0.55, "F16": 1.0, "F32": 2.0}  # each one's size, against 16 bits
_PREFERRED_KINDS = ("Q4_K_M", "Q4_0", "Q8_0", "")


class _NoSuchFile(InputError):
    pass


def gguf_file(source: str) -> Path:
    """Return the GGUF file for a file, a folder, or a hub repository with an optional `:QUANTISATION`."""
    path = Path(source).expanduser()
    if path.is_file():
        with path.open("rb") as stream:
            if stream.read(4) != b"GGUF":
                raise InputError(f"{path} is not a GGUF model file.")
        return path
    if path.is_dir():
        if files := [file.name for file in path.glob("*.gguf")]:
            return path / _choose_gguf(source, files, None)[0]
        stamps = sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in path.glob("*.safetensors"))
        digest = hashlib.sha256(repr((path.resolve(), stamps)).encode()).hexdigest()[:16]
        return _converted(path, _cached(f"folder-{digest}"), None)
    named = _REPOSITORY.fullmatch(source)
    if not named or (source.lower().endswith(".gguf") and not named[2]):
        raise InputError(f"There is no model file or folder at {source}.")
    if known := _obtained_before(source):
        return known
    target = _cached(source)
    try:
        fetched = _obtained(named[1], named[2], target)
    except hub.HubUnavailable:
        if not (held := _from_hub_cache(named[1], named[2], target)):
            raise
        fetched = held
    if fetched != target:
        target.with_suffix(".path").write_text(str(fetched), "utf-8")
    return fetched


def read_ahead(source: str) -> None:
    """Bring the file into memory, if it is at hand. Unlike loading it, this lets other threads run."""
    if sys.platform != "linux":  # only there can a mapping be filled as it is made
        return
    with (
        contextlib.suppress(OSError, ValueError),  # loading will say what is wrong
        (_obtained_before(source) or Path(source)).open("rb") as stream,
    ):
        mmap.mmap(stream.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ).close()


def _obtained_before(repository: str) -> Path | None:
    file = _cached(repository)
    if not file.exists() and (pointer := file.with_suffix(".path")).exists():
        file = Path(pointer.read_text("utf-8"))
    return file if file.exists() else None


def _cached(name: str) -> Path:
    folder = cache() / "models-v1"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{re.sub(r'[/:]', '--', name)}.gguf"


def _choose_gguf(source: str, files: list[str], kind: str | None) -> list[str]:
    """The file to load, then the other parts if it is split."""
    models = sorted(name for name in files if name.lower().endswith(".gguf") and not _AUXILIARY.search(name))
    for wanted in [kind] if kind else _PREFERRED_KINDS:
        for name in models:
            if not wanted or re.search(rf"(?<![a-z]){re.escape(wanted)}", name, re.IGNORECASE):
                return [part for part in models if part.split("-000")[0] == name.split("-000")[0]]
    raise _NoSuchFile(f"{source} has no {kind or 'model'} file. It holds: {', '.join(models)}")


def _obtained(repository: str, kind: str | None, target: Path) -> Path:
    """The repository's GGUF file, or its publisher's, or else its safetensors converted to `target`."""
    if published := profile_of(repository).gguf_repository:
        with contextlib.suppress(hub.RepositoryNotFound, _NoSuchFile):
            return _fetch_gguf(published, hub.files_of(published), kind)
    files = hub.files_of(repository)
    if any(name.lower().endswith(".gguf") for name in files):
        return _fetch_gguf(repository, files, kind)
    if not (needed := _to_convert(files)):
        raise InputError(f"{repository} holds no model that can be run here. Name a GGUF repository.")
    kind = _converted_kind(repository, kind)
    from filelock import FileLock

    from thinkact.models.local.families import network_of

    # Two processes would otherwise delete each other's download.
    with FileLock(_cached(repository).with_suffix(".download-lock")):
        if target.exists():
            return target
        with hub.temp_copy(repository, _SETTINGS_FILES[:2]) as folder:  # checked before gigabytes are fetched
            network_of(repository, *(json.loads((folder / n).read_bytes()) for n in _SETTINGS_FILES[:2]))
        with hub.temp_copy(repository, needed, _CONVERTED_KINDS[kind]) as folder:
            return _converted(folder, target, kind)


def _from_hub_cache(repository: str, kind: str | None, target: Path) -> Path | None:
    """What `_obtained` would give, among the files that the hub's cache holds whole."""
    for source in filter(None, (profile_of(repository).gguf_repository, repository)):
        held = hub.cached_files(source)
        files = [name for name in held if _has_every_part(name, held)]
        with contextlib.suppress(_NoSuchFile):
            return held[_choose_gguf(source, files, kind)[0]]
        if _to_convert(files) and "tokenizer_config.json" in files:
            return _converted(held["config.json"].parent, target, _converted_kind(repository, kind))
    return None


def _has_every_part(name: str, files: Collection[str]) -> bool:
    split = re.fullmatch(r"(.*)-\d{5}(-of-(\d{5})\..*)", name)
    return not split or all(f"{split[1]}-{n + 1:05}{split[2]}" in files for n in range(int(split[3])))


def _to_convert(files: list[str]) -> list[str]:
    """The files that a conversion reads, or none if one that it needs is missing."""
    weights = [name for name in files if name.endswith(".safetensors") and "/" not in name]
    settings = [name for name in _SETTINGS_FILES if name in files]
    return [*settings, *weights] if weights and settings[:2] == _SETTINGS_FILES[:2] else []


def _converted_kind(repository: str, kind: str | None) -> str:
    if kind and kind.upper() not in _CONVERTED_KINDS:
        raise InputError(f"Cannot convert to {kind}. Use one of: {', '.join(_CONVERTED_KINDS)}.")
    return (kind or profile_of(repository).quantisation).upper()


def _fetch_gguf(repository: str, files: list[str], kind: str | None) -> Path:
    return hub.fetch(repository, _choose_gguf(repository, files, kind))[0]


def _converted(folder: Path, target: Path, kind: str | None) -> Path:
    from filelock import FileLock

    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return target
        from tqdm import tqdm

        from thinkact.models.local.convert import convert

        partial = target.with_suffix(".partial")
        tell = activity.reporter(_CONVERTING)
        with tqdm(desc=_CONVERTING, unit=" tensors", disable=activity.is_shown() or None) as bar:

            def report(done: int, total: int) -> None:
                tell(done, total)
                bar.total = total
                bar.update(done - bar.n)

            try:
                convert(folder, partial, kind, report)
                return partial.replace(target)
            except OSError as error:
                raise InputError(f"Cannot write the converted model to {target.parent}: {error}") from error
            finally:
                partial.unlink(missing_ok=True)

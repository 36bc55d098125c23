"""Finds ALFWorld's games in a folder or an archive."""

import hashlib
import json
import lzma
import os
import random
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from filelock import FileLock

from thinkact.benchmarks.benchmark import PAPER_SEED, Case, Sample, Source
from thinkact.benchmarks.data_files import fetch, read_text
from thinkact.core.errors import InputError
from thinkact.core.files import home
from thinkact.core.model import Json
from thinkact.core.shapes import fits

OFFICIAL = "https://github.com/alfworld/alfworld/releases/download/0.4.0/json_2.1.2_tw-pddl.zip"
SPLITS = ("valid_unseen", "valid_seen", "train", "valid_train")
# A game's folder begins with its type. The short names are the authors'.
KINDS = {
    "pick_and_place_simple": "put",
    "pick_clean_then_place_in_recep": "clean",
    "pick_heat_then_place_in_recep": "heat",
    "pick_cool_then_place_in_recep": "cool",
    "look_at_obj_in_light": "examine",
    "pick_two_obj_and_place": "puttwo",
}
_GAME = "game.tw-pddl"
TASK = re.compile(r'Your task is to: [^"\\]*')
_UNSOLVABLE = re.compile(r'"solvable":\s*false')


def load(source: Source) -> Sample:
    source.split_among(SPLITS)  # refuses a wrong name before any download
    data = (source.data or fetch(OFFICIAL, source.progress)).resolve()
    by_split: dict[str, list[tuple[Path, Path]]] = {}
    for origin in _origins(data):
        for path in unpacked(origin).rglob(_GAME):
            split = path.parents[2].name if path.parents[2].name in SPLITS else "unknown"
            by_split.setdefault(split, []).append((origin, path))
    split = source.split or next((name for name in (*SPLITS, "unknown") if name in by_split), SPLITS[0])
    found = (_case(origin, path) for origin, path in by_split.get(split, ()))
    by_id = {case.id: case for case in found if case}
    if not by_id:
        others = f"It has: {', '.join(sorted(by_split))}." if by_split else f"Get them from {OFFICIAL}."
        raise InputError(f"{data} has no playable {_GAME} files in {split}. {others}")
    cases = [by_id[name] for name in sorted(by_id)]
    random.Random(PAPER_SEED).shuffle(cases)  # so that the first few are not all of one type
    return Sample(cases, split)


def _origins(data: Path) -> list[Path]:
    if not data.exists():
        raise InputError(f"There is no file or folder {data}. Check the path.")
    if data.name == _GAME:
        return [data.parent]
    if data.is_dir() and not any(data.rglob(_GAME)):
        return sorted(path for path in data.iterdir() if {".tar", ".tgz", ".zip"} & set(path.suffixes))
    return [data]


def _case(origin: Path, path: Path) -> Case | None:
    folder = path.parents[1].name
    kind = KINDS.get(folder.partition("-")[0])
    if kind is None or "Sliced" in folder:  # ALFWorld itself leaves these out
        return None
    text = read_text(path)
    if _UNSOLVABLE.search(text):
        return None
    if not (task := TASK.search(text)):
        raise InputError(f"The game {path} states no task. Fetch it again.")
    game = path.relative_to(unpacked(origin)).as_posix()
    world = {"kind": "alfworld", "data": str(origin), "game": game}
    return Case(task[0], id=f"{folder}/{path.parent.name}", kind=kind, world=world)


def read_game(path: Path) -> Json:
    text = read_text(path)
    try:
        game: Json = json.loads(text)
    except ValueError as error:
        raise damaged(path, "it is not JSON") from error
    if not fits(game, {"pddl_domain": str, "pddl_problem": str, "grammar": str}):
        raise damaged(path, "it lacks its PDDL or its grammar")
    return game


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"The game {path} is damaged ({cause}). Fetch it again.")


def unpacked(origin: Path) -> Path:
    """Return the folder that holds an archive's games, unpacking them on first use."""
    if origin.is_dir():
        return origin
    try:
        status = origin.stat()
        stamp = hashlib.sha256(os.fsencode(f"{origin} {status.st_size} {status.st_mtime_ns}")).hexdigest()
        folder = home() / "benchmarks" / f"alfworld-v1-{stamp[:16]}"
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    _unpack(origin, folder)
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InputError(
            f"Cannot unpack {origin}: {cause}. Name a folder, zip or tar of ALFWorld games with --data."
        ) from None
    return folder


def _unpack(archive: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        games = Path(scratch, "games")
        games.mkdir()
        for name, content in _members(archive):
            parts = PurePosixPath(name).parts[-4:]  # split, task, trial and file
            if all(re.fullmatch(r"\w[\w.-]*", part) for part in parts):  # nothing that leads elsewhere
                games.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                games.joinpath(*parts).write_bytes(content)
        games.rename(folder)


def _members(archive: Path) -> Iterator[tuple[str, bytes]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((name, zipped.read(name)) for name in zipped.namelist() if name.endswith(f"/{_GAME}"))
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and member.name.endswith(f"/{_GAME}") and (file := tar.extractfile(member)):
                yield member.name, file.read()

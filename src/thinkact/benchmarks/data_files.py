"""Downloads, finds and reads the publishers' data files, plain or compressed."""

import contextlib
import json
import lzma
import os
import re
import uuid
import zlib
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from thinkact.benchmarks.benchmark import Progress, Source
from thinkact.core.errors import InputError, MissingExtra
from thinkact.core.files import home
from thinkact.core.http import blocking_client
from thinkact.core.model import Json
from thinkact.documents.limits import MB, Unreadable, check_expansion, check_size
from thinkact.documents.readers.encoding import text_of
from thinkact.documents.readers.file import File

HUB = "https://huggingface.co"
Addresses = str | tuple[str, ...]  # of a file, or of its parts

_FILES = ("*.json*", "*.parquet", "distractor/*.parquet")
_PART = re.compile(r"\w+-\d{5}-of-\d{5}\.parquet")
_ROWS_AT_A_TIME = 256
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\x1a]*")


def kept(name: str) -> Path:
    return home() / "benchmarks" / name


def fetch(url: str, progress: Progress | None = None) -> Path:
    path = kept(url.rpartition("/")[2])
    if path.exists():
        return path
    import httpx2

    mirror = os.environ.get("HF_ENDPOINT")  # as the hub's own client has it
    if mirror and url.startswith(f"{HUB}/"):
        url = mirror.rstrip("/") + url.removeprefix(HUB)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with blocking_client(30) as client, client.stream("GET", url) as response:
            if not response.is_success:
                raise OSError(f"the server answered {response.status_code}")
            if "html" in response.headers.get("content-type", ""):
                raise OSError("the server sent a web page in place of the data")
            total = int(response.headers.get("content-length", 0))
            with partial.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    if progress:
                        progress(response.num_bytes_downloaded, total)
        partial.replace(path)
    except (httpx2.HTTPError, OSError) as error:
        raise InputError(
            f"Cannot fetch {url}: {str(error) or type(error).__name__}. "
            "Download it yourself, and name it with --data."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()
    return path


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """Read a plain or compressed file. `most` limits the size once unpacked."""
    try:
        with File(path, path.name).open() as unpacked:
            if most is None:
                return unpacked.read()
            data = bytearray()
            while block := unpacked.read(MB):
                data += block
                check_size(len(data), most)
            return bytes(data)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except Unreadable as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}. Check that it is a whole, readable file.") from None


def read_text(path: Path) -> str:
    return as_text(read_bytes(path), path)


def as_text(data: bytes, path: Path) -> str:
    try:
        text = text_of(data)
    except Unreadable as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}, holds a zero byte, so it is not text. Save it as UTF-8 text.")
    return text


def json_values(text: str, path: Path, decoder: json.JSONDecoder | None = None) -> Iterator[Any]:
    """Yield each top-level JSON value, however they are laid out in lines."""
    decoder, position = decoder or json.JSONDecoder(), 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}, column {error.colno}, is not valid JSON: {error.msg}. "
                "Correct it, or fetch the file again if it was cut short."
            ) from None
        except InputError:  # the decoder's own, which is a ValueError too
            raise
        except ValueError:
            raise InputError(f"{path} holds a number of thousands of digits. Put it in quotes.") from None
        except RecursionError:
            raise InputError(f"{path} is nested too deeply to be data. Check the file.") from None
        yield value


def read_records(paths: Sequence[Path], required: tuple[str, ...], layout: str) -> Iterator[tuple[str, Json]]:
    """Yield the objects of a JSON list, JSON lines or a Parquet table, each with its place in the file."""
    for path in paths:
        number = 0
        for number, record in enumerate(_parquet_rows(path) if _is_parquet(path) else _json_records(path), 1):
            missing = [name for name in required if not isinstance(record, dict) or record.get(name) is None]
            if missing:
                raise InputError(
                    f'Record {number} of {path} has no "{missing[0]}". '
                    f"Name a labelled file in {layout}'s layout with --data."
                )
            yield f"Record {number} of {path}", record
        if not number:
            raise InputError(f"{path} is empty. Name a file in {layout}'s layout with --data.")


def _json_records(path: Path) -> Iterator[Any]:
    for value in json_values(read_text(path), path):
        yield from value if isinstance(value, list) else [value]


def _is_parquet(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(4) == b"PAR1"
    return False


def _require_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise MissingExtra("Reading a Parquet file", "parquet")


def _parquet_rows(path: Path) -> Iterator[Json]:
    _require_pyarrow()
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as table:
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            size = path.stat().st_size
            check_expansion(sum(group.total_byte_size for group in groups), size)
            unpacked = 0
            for batch in table.iter_batches(_ROWS_AT_A_TIME):
                check_expansion(unpacked := unpacked + batch.nbytes, size)  # a repeated value is stored once
                yield from batch.to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError, Unreadable) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot read {path} as Parquet: {cause}. Fetch the file again.") from None


def locate(source: Source, official: Mapping[str, Addresses]) -> tuple[list[Path], str]:
    """Return the files to read and their split. `official` has each split's addresses, default first."""
    split = source.split_among(official)
    if source.data is None:
        addresses = official[split]
        urls = [addresses] if isinstance(addresses, str) else addresses
        if any(url.endswith(".parquet") for url in urls):
            _require_pyarrow()  # before the download, not after it
        return [fetch(url, source.progress) for url in urls], split
    if not source.data.is_dir():
        # A name that says what the file is outranks the option, so dev cases are never filed as training.
        named = _split_in_name(source.data, official)
        if named and source.split and named != source.split:
            raise InputError(
                f"{source.data} holds the {named} split, not {split}. Name a file of {split} with --data."
            )
        return [source.data], named or source.split or "unknown"
    for pattern in _FILES:
        found = sorted(path for path in source.data.glob(pattern) if _split_in_name(path, official) == split)
        if parts := [path for path in found if _PART.fullmatch(path.name)]:
            return _every_part(parts), split
        if found:
            return [min(found, key=lambda path: len(path.name))], split
    raise InputError(
        f"{source.data} has no JSON file with {split} in its name, and no such Parquet file. "
        "Name the file itself."
    )


def _every_part(parts: list[Path]) -> list[Path]:
    promised = int(parts[0].stem.rpartition("-")[2])
    if len(parts) != promised:
        raise InputError(
            f"{parts[0].parent} has {len(parts)} of this split's {promised} files. Fetch the rest."
        )
    return parts


def _split_in_name(path: Path, official: Mapping[str, Addresses]) -> str | None:
    words = re.split(r"[^a-z]+", path.name.lower().replace("validation", "dev"))
    if words[:2] == ["train", "from"]:  # another split that stands in for training, as in `train-from-test`
        return "train"
    return next((split for split in official if split in words), None)

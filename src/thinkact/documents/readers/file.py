"""A file on its way to a reader: unpacked, decoded, counted and held to the limits."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from thinkact.documents import limits
from thinkact.documents.pages import Page, Passage
from thinkact.documents.readers.encoding import encoding_of, tidied
from thinkact.language.words import well_formed

if TYPE_CHECKING:
    from thinkact.documents.readers.grid import Table

# By content, since browsers unpack a download and leave its name.
_PACKERS = {rb"\x1f\x8b\x08": "gzip", rb"BZh\d(1AY&SY|\x17rE8P)": "bz2", rb"\xfd7zXZ\x00": "lzma"}
# Wikimedia names the parts of a dump `….xml-p1p41242.bz2`.
_ENDING = re.compile(r"(\.[a-z][a-z0-9]*)(?:-p\d+p\d+)?(?:\.(?:gz|bz2|xz))?$", re.IGNORECASE)
_BLOCK = 2**18  # bytes or characters

Part = tuple[str, str, tuple[str, ...]]  # its place in the file, its text, and the headings above it


@dataclass
class File:
    path: Path
    name: str  # as sources and warnings show it
    notes: list[str] = field(default_factory=list)  # what was wrong with parts of it
    refusal: str = ""  # why it is not to be read at all
    bugs: list[str] = field(default_factory=list)  # what thinkact itself failed at, as whole sentences
    read_again: bool = False  # what kept it from being read whole may be gone next time
    depth: int = 0  # how many messages it is attached within
    on_read: Callable[[int], None] = lambda position: None
    tables: list["Table"] = field(default_factory=list)  # those that its reader found among the text

    @property
    def kind(self) -> str:
        ending = _ENDING.search(self.path.name)
        return ending[1].lower() if ending else ""

    @property
    def stem(self) -> str:
        return well_formed(_ENDING.sub("", self.path.name) or self.path.name)

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        with self.path.open("rb") as packed:
            head = packed.peek(10)
            packer = next((name for magic, name in _PACKERS.items() if re.match(magic, head)), None)
            with import_module(packer).open(packed) if packer else packed as unpacked:
                yield io.BufferedReader(_Metered(unpacked, packed, self.on_read), 2**16)

    def read_bytes(self) -> bytes:
        return b"".join(self._blocks())

    def _blocks(self) -> Iterator[bytes]:
        limits.check_size(self.path.stat().st_size, limits.TEXT_BYTES)
        size = 0
        with self.open() as stream:
            while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
                limits.check_size(size := size + len(block), limits.TEXT_BYTES)
                yield block

    def text_blocks(self) -> Iterator[str]:
        """Yield what `decode` gives of the file, in blocks of whole lines."""
        with self.open() as stream, io.TextIOWrapper(stream, self._encoding, "replace") as text:
            while block := text.read(_BLOCK) + text.readline():
                yield tidied(block)

    @cached_property
    def _encoding(self) -> str:
        """Beyond the file's start, only lines that are not ASCII say anything of it."""
        blocks = self._blocks()
        sample = next(blocks, b"")
        for block in blocks:
            if len(sample) < 3 * _BLOCK and not block.isascii() and b"\0" not in sample:  # as UTF-16 has
                sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
        return encoding_of(sample)

    def page(self, title: str, parts: Iterable[Part]) -> Page:
        """Return the whole file as one page. Its file name finds it too."""
        held = [part for part in parts if part[1]]
        passages = tuple(
            Passage(f"{self.name}, {place}" if place else self.name, text) for place, text, _ in held
        )
        aliases = (self.stem, well_formed(self.path.name))
        return Page(title or self.stem, passages, aliases, headings=tuple(above for _, _, above in held))


class _Metered(io.RawIOBase):
    def __init__(
        self, unpacked: io.BufferedIOBase, packed: IO[bytes], on_read: Callable[[int], None]
    ) -> None:
        self._unpacked, self._packed, self._on_read, self._size = unpacked, packed, on_read, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto1(buffer)
        self._size += count
        position = self._packed.tell()
        limits.check_expansion(self._size, position)
        self._on_read(position)
        return count

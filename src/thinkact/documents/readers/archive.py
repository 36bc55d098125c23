"""The ZIP of XML parts that office files and e-books are, held to the limits."""

import posixpath
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree

from thinkact.documents import limits
from thinkact.documents.readers.file import File

Element = Any  # lxml has no types
OLE = b"\xd0\xcf\x11\xe0"  # the container of both an encrypted office file and one from before 2007
ENCRYPTED = "it is encrypted; save a copy with no password"
_INERT = {"resolve_entities": False, "no_network": True, "huge_tree": True}


@contextmanager
def opened(file: File, kind: str, most: int = limits.TEXT_BYTES) -> Iterator["Archive"]:
    limits.check_size(file.path.stat().st_size, limits.BINARY_BYTES)
    with file.path.open("rb") as stream, unzipped(stream, kind, most) as archive:
        yield archive


@contextmanager
def unzipped(stream: IO[bytes], kind: str, most: int) -> Iterator["Archive"]:
    if stream.read(4) == OLE:
        raise limits.Unreadable(f"it is encrypted or of an old format; save it as {kind} with no password")
    try:
        yield Archive(ZipFile(stream), kind, most)
    except BadZipFile as error:
        raise limits.Unreadable(f"it is damaged, or no {kind} file") from error
    except etree.XMLSyntaxError as error:
        if "depth" in str(error):
            limits.check_nesting(limits.NESTING + 1)
        raise limits.Unreadable(f"its XML is damaged ({error})") from error


class Archive:
    """Only the parts that are read count towards the limits, and each time that they are read."""

    def __init__(self, parts: ZipFile, kind: str, most: int) -> None:
        self._parts, self._kind, self._most = parts, kind, most
        self._unpacked = 0
        self._packed: dict[str, int] = {}
        self.names = dict.fromkeys(parts.namelist())

    def open(self, name: str) -> IO[bytes]:
        if name not in self.names:
            raise limits.Unreadable(f"it is damaged, or no {self._kind} file: it has no {name}")
        part = self._parts.getinfo(name)
        if part.flag_bits & 1:
            raise limits.Unreadable(ENCRYPTED)
        # zipfile never gives more than a part declares.
        self._unpacked += part.file_size
        self._packed[name] = part.compress_size
        limits.check_size(self._unpacked, self._most, "its text")
        if self._unpacked > limits.EXPANSION_FREE_BYTES:
            limits.check_expansion(self._unpacked, sum(self._packed.values()))
        return self._parts.open(part)

    def read(self, name: str) -> bytes:
        with self.open(name) as part:
            return part.read()

    def xml(self, name: str) -> Element:
        """Parse a part and drop its namespaces, since the versions of a format differ mostly in those."""
        with self.open(name) as part:
            parser = etree.XMLParser(remove_comments=True, remove_pis=True, **_INERT)
            return bare(etree.parse(part, parser).getroot())

    def optional_xml(self, name: str) -> Element:
        return self.xml(name) if name in self.names else etree.Element("missing")

    def stream(self, name: str, tags: Collection[str]) -> Iterator[Element]:
        """Yield each element with one of these tags, when it ends. It is then emptied."""
        with self.open(name) as part:
            wanted = [f"{{*}}{tag}" for tag in tags]
            for _, element in etree.iterparse(part, tag=wanted, remove_comments=True, **_INERT):
                yield element
                element.clear()

    def check(self, name: str) -> None:
        """Hold a part to the limits before a library that has none reads it."""
        with self.open(name) as part:
            etree.parse(part, etree.XMLParser(target=_Nowhere(), **_INERT))

    def related(self, name: str) -> dict[str, tuple[str, str]]:
        """Return the parts that an OOXML part refers to: each id's kind and name."""
        folder, base = posixpath.split(name)
        listing = self.optional_xml(posixpath.join(folder, "_rels", f"{base}.rels"))
        return {
            link.get("Id"): (link.get("Type", "").rpartition("/")[2], resolved(name, link.get("Target", "")))
            for link in listing
            if link.get("TargetMode") != "External"
        }


class _Nowhere:
    def close(self) -> None: ...


def resolved(name: str, link: str) -> str:
    path = posixpath.join(posixpath.dirname(name), unquote(link.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")


def bare(root: Element) -> Element:
    etree.strip_elements(root, etree.Entity, with_tail=False)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        for key, value in element.items():
            if key[0] == "{":
                element.set(key.rpartition("}")[2], value)
    return root


def as_count(text: str | None, default: int = 1) -> int:
    """Return an attribute as a whole number, or `default` if it is not one."""
    return int(text) if text and text.strip().isdecimal() and len(text) < 12 else default

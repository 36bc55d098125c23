"""The files of a library, found by what a model calls them. Only the index is read, never the disk."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePath

from thinkact.core.errors import Mistake
from thinkact.documents.pages import Page, Piece
from thinkact.documents.search.corpora import Corpora
from thinkact.documents.search.index import Index
from thinkact.language.words import fold, title_key

_NAMED = 8  # candidates in a message
_LONGEST_READ = 50_000_000  # characters of a file of many articles


@dataclass(frozen=True)
class Document:
    name: str  # as citations show it
    path: str
    size: int  # bytes
    index: Index
    number: int
    pages: int
    characters: int
    warnings: list[str]

    @cached_property
    def key(self) -> str:
        return _key(self.name)

    def read(self) -> Iterator[Page]:
        if not self.pages:
            raise Mistake(" ".join(self.warnings) or f"{self.name} holds no text.")
        if self.pages > 1 and self.characters > _LONGEST_READ:
            raise Mistake(f"{self.name} holds {self.pages:,} articles. Give the title of one as the name.")
        return filter(None, (self.index.open(f"{self.number}:{page}") for page in range(self.pages)))


class Catalogue:
    def __init__(self, corpora: Corpora) -> None:
        self.corpora = corpora
        self.indexes = [corpus for corpus in corpora.by_name.values() if isinstance(corpus, Index)]

    @property
    def omission(self) -> str:
        """A sentence to add to a listing, if the library has sources that cannot be listed."""
        lists_all = len(self.indexes) == len(self.corpora.by_name)
        return "" if lists_all else "Wikipedia's articles are not included. Use search for those."

    @cached_property
    def documents(self) -> list[Document]:
        found: dict[str, Document] = {}
        for document in self._by_number.values():
            if document.pages or document.path not in found:  # a second index may hold what the first lacks
                found[document.path] = document
        return sorted(found.values(), key=lambda document: document.key.split("/"))

    @cached_property
    def _by_number(self) -> dict[tuple[str, str], Document]:
        return {
            (index.name, str(file["number"])): Document(
                _stamped_name(path, file["stamp"]),
                *(path, file["stamp"][0], index, file["number"], file["pages"]),
                *(file.get("characters", 0), file["warnings"]),
            )
            for index in self.indexes
            for path, file in index.files.items()
        }

    def holding(self, corpus: str, page_key: str) -> Document | None:
        return self._by_number.get((corpus, page_key.partition(":")[0]))

    def name_of(self, piece: Piece) -> str:
        """Return the name by which `open` finds the page of this piece."""
        document = self.holding(piece.corpus, piece.key)
        return document.name if document and document.pages == 1 else piece.title

    def under(self, wanted: str) -> list[Document]:
        """Return the files in a folder, those that fit a pattern such as `*.pdf`, or one file."""
        if (key := _key(wanted)) in ("", "."):
            return self.documents
        loose, pattern = title_key(key), key.replace("**/", "*")
        tests = (
            lambda one: f"/{key}/" in f"/{one.key}/",
            lambda one: f"/{_key(one.path)}/".startswith(f"/{key}/"),
            lambda one: fnmatchcase(one.key, pattern) or fnmatchcase(one.key, f"*/{pattern}"),
            lambda one: loose in map(title_key, one.key.split("/")),
            lambda one: f" {loose} " in f" {title_key(one.key)} ",
        )
        for test in tests[: 3 if set(key) & set("*?") else None]:
            if found := list(filter(test, self.documents)):
                return found
        folders = dict.fromkeys(one.name.rpartition("/")[0] for one in self.documents)
        near = _nearest(wanted, list(filter(None, folders)))
        raise Mistake(f'No folder or file matches "{wanted}".' + (near and f" The nearest folders: {near}."))

    def open(self, wanted: str) -> tuple[str, list[Page], str]:
        """Return a document's name and pages, and the place that was written after the name, if any."""
        name, place = wanted, ""
        if not (found := self._named(name)) and (cited := re.fullmatch(r"(.*?\.\w{1,8}), (.+)", wanted)):
            name, place = cited.groups()
            found = self._named(name)
        if len(found) > 1:
            names = ", ".join(one.name for one in found[: 3 * _NAMED])
            raise Mistake(f'{len(found)} files are named "{name}". Choose one: {names}.')
        if found:
            return found[0].name, list(found[0].read()), place
        hit = self.corpora.titled(wanted)
        if hit and (page := self.corpora.open(hit.corpus, hit.key, hit.title)):
            document = self.holding(hit.corpus, hit.key)
            return document.name if document and document.pages == 1 else page.source, [page], ""
        near = _nearest(name, [one.name for one in self.documents])
        raise Mistake(f'There is no document "{wanted}".' + (near and f" The nearest names: {near}."))

    def _named(self, name: str) -> list[Document]:
        key, loose = _key(name), title_key(name)
        tests = (
            lambda one: name in (one.name, one.path),
            lambda one: one.key == key,
            lambda one: one.key.partition("/")[2] == key,
            lambda one: one.key.endswith(f"/{key}"),
            lambda one: f"/{one.key.rpartition('.')[0]}".endswith(f"/{key}"),
            lambda one: title_key(PurePath(one.key).stem) == loose,
        )
        return next(filter(None, (list(filter(test, self.documents)) for test in tests)), [])


def _stamped_name(path: str, stamp: list[int | str]) -> str:
    return next((part for part in stamp if isinstance(part, str)), PurePath(path).name)


def _key(name: str) -> str:
    return fold(name.strip().replace("\\", "/")).removeprefix("./").strip("/")


def _nearest(wanted: str, names: list[str]) -> str:
    from rapidfuzz import fuzz, process

    found = process.extract(wanted[:200], names, scorer=fuzz.partial_ratio, processor=fold, limit=_NAMED)
    return ", ".join(name for name, _, _ in found)

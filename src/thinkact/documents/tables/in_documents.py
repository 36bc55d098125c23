"""The tables that an index found in documents. There may be thousands, so each is typed when it is met."""

import re
import secrets
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from thinkact.documents.limits import Unreadable
from thinkact.documents.pages import Piece
from thinkact.documents.readers import WITH_TABLES
from thinkact.documents.readers.file import File
from thinkact.documents.readers.found_tables import from_json
from thinkact.documents.readers.grid import Table
from thinkact.documents.readers.header import filled
from thinkact.documents.readers.outline import row_text
from thinkact.documents.search.catalogue import Catalogue, Document
from thinkact.documents.tables import copies
from thinkact.documents.tables.relations import (
    ROW,
    Relation,
    describe,
    described,
    distinct,
    identifier,
    listed,
)

_FEW = 3  # tables, which the prompt describes
_ROOM = 500  # characters, for those in the prompt or for the columns of one in a hint
_SHORT = 10  # rows; a model can count as many itself
_NAMED_BY_SEARCH = "When search finds rows of a document's table, it gives the table's name."
_HINT = "To count, add up or rank all its rows, sql has the table {}: {}."
_NUMBER = re.compile(r"_\d+(?:_totals)?$")
_NAMED = re.compile(r"(?:\bfrom|\bjoin|,)\s*(?:[\"`\[]([^\"`\]]+)|(\w+))", re.IGNORECASE)


class DocumentTables:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._typed: dict[str, list[Relation]] = {}

    def _documents(self) -> Iterator[Document]:
        for document in self._catalogue.documents:
            if File(Path(document.path), "").kind in WITH_TABLES and document.index.tables_of(
                document.number
            ):
                yield document

    @cached_property
    def description(self) -> str:
        """What the prompt says of them, or nothing if there are none. It is short, however many there are."""
        if not (some := list(islice(self._documents(), _FEW + 1))):
            return ""
        if sum(len(_tables(document)) for document in some) > _FEW:
            return _NAMED_BY_SEARCH
        relations = (one for base in self._by_base for one in self._relations(base) if not one.totals)
        lines = "\n".join(describe(one, with_source=True) for one in relations)
        return lines if len(lines) <= _ROOM else _NAMED_BY_SEARCH

    @cached_property
    def _by_base(self) -> dict[str, Document]:
        """Each document by what the names of its tables start with. Namesakes add their folder's name."""
        documents = list(self._documents())
        paths = [PurePosixPath(document.name) for document in documents]
        uses = Counter(path.name.lower() for path in paths)
        wanted = (
            f"{path.parent.name} {path.name}" if uses[path.name.lower()] > 1 else path.name for path in paths
        )
        return dict(zip(distinct(map(identifier, wanted)), documents, strict=True))

    @cached_property
    def _by_stem(self) -> dict[str, str]:
        stems = {base: identifier(PurePosixPath(one.name).stem) for base, one in self._by_base.items()}
        uses = Counter(stems.values())
        return {stem: base for base, stem in stems.items() if uses[stem] == 1}

    @cached_property
    def names(self) -> list[str]:
        return [f"{base}_{n + 1}" for base, one in self._by_base.items() for n in range(len(_tables(one)))]

    def named_in(self, query: str) -> list[Relation]:
        """Return the tables of the documents that the query may name."""
        names = ((quoted or bare).lower() for quoted, bare in _NAMED.findall(query))
        bases = (
            base
            for name in names
            for base in (_NUMBER.sub("", name), identifier(name), self._by_stem.get(identifier(name), ""))
        )
        return [
            one for base in dict.fromkeys(bases) if base in self._by_base for one in self._relations(base)
        ]

    def hints(self, shown: list[tuple[Piece, str]]) -> Iterator[str]:
        """Name each table of which a search shows rows, if a query could tell more than those do."""
        texts: dict[str, tuple[Document, str]] = {}
        for piece, text in shown:
            if document := self._catalogue.holding(piece.corpus, piece.key):
                texts[document.path] = document, f"{texts.get(document.path, (None, ''))[1]}\n{text}"
        for document, text in texts.values():
            for number, table in enumerate(_tables(document), 1):
                if any(row_text(table.columns, row.texts) in text for row in table.rows if filled(row) > 1):
                    yield from self._hint(document, number)

    def _hint(self, document: Document, number: int) -> Iterator[str]:
        base = next((base for base, one in self._by_base.items() if one.path == document.path), None)
        for relation in self._relations(base) if base else ():
            columns = [column for column in relation.columns if column.name != ROW]
            is_worth_it = (relation.rows or 0) > (1 if any(c.type == "NUMBER" for c in columns) else _SHORT)
            if relation.name == f"{base}_{number}" and is_worth_it:
                yield _HINT.format(relation.name, listed(list(map(described, columns)), _ROOM))

    def _relations(self, base: str) -> list[Relation]:
        if base not in self._typed:
            document = self._by_base[base]
            file, copy = File(Path(document.path), document.name), self._folder / f"{secrets.token_hex(8)}.db"
            try:
                relations = copies.write(file, copy, _tables(document), base)
            except Unreadable:  # it has too many columns, and can only be searched
                relations = []
            self._typed[base] = relations
        return self._typed[base]

    @cached_property
    def _folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="thinkact-tables-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


def _tables(document: Document) -> list[Table]:
    return from_json(document.index.tables_of(document.number))

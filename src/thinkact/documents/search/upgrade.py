"""Bringing a built index of format 1 forward. No other module knows that format."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Occur, Query

from thinkact.core.files import home
from thinkact.documents.pages import Page, Passage, Warn
from thinkact.documents.readers.file import File
from thinkact.documents.search import indexing, layout
from thinkact.documents.search.layout import term
from thinkact.language.words import title_key


def upgrade_index(folder: Path, name: str, warn: Warn) -> Path:
    """Return `folder`, or if it holds format 1, a copy in today's format under `THINKACT_HOME`.

    The copy is made from the passages that the index stores, since its documents may be gone.
    """
    copy = home() / "indexes" / f"{name}-upgraded"
    if layout.stored_format(folder) != 1:
        shutil.rmtree(copy, ignore_errors=True)  # it would keep text that has since been deleted
        return folder
    old = layout.open_index(folder, expected_format=1).searcher()
    if not (files := layout.manifest(old)):
        return folder  # it was never finished, and opening it says how to build it again
    with indexing.open_for_update(copy, warn) as index:
        if _stamps(layout.manifest(index.searcher()) or {}) != _stamps(files):
            entries = {path: indexing.IndexedFile(**file | {"pages": 0}) for path, file in files.items()}
            with indexing.transaction(index, entries) as writer:
                writer.delete_all_documents()
                for path, entry in entries.items():
                    for document in indexing.documents_of(_pages(old, Path(path), files[path]), entry):
                        writer.add_document(document)
    return copy


def _stamps(files: dict[str, Any]) -> dict[str, Any]:
    return {path: (file["number"], file["stamp"]) for path, file in files.items()}


def _pages(old: tantivy.Searcher, path: Path, file: dict[str, Any]) -> Iterator[Page]:
    # Aliases were indexed but not stored. Only a file that is one page has any, and they are its names.
    names = File(path, "").page("", ()).aliases
    named = [(Occur.Must, term("file", str(file["number"]))), (Occur.Must, term("name", title_key(names[1])))]
    aliases = names if file["pages"] == 1 and old.search(Query.boolean_query(named), 1).hits else ()
    for number in range(file["pages"]):
        page = term("page", f"{file['number']}:{number}")
        _, _, length, title, _, redirect, ambiguous, _ = _stored(old, page, 1)[0]
        rows = sorted(_stored(old, page, length)) if length else []
        passages = tuple(Passage(source, text) for _, _, _, _, source, _, _, text in rows)
        headings = tuple(tuple(re.findall(r', section "(.*)"$', source)) for source, _ in passages)
        yield Page(title, passages, aliases, redirect, ambiguous, headings)


def _stored(old: tantivy.Searcher, query: Query, limit: int) -> list[list[Any]]:
    stored = (old.doc(address)["stored"][0].decode() for _, address in old.search(query, limit).hits)
    return [[*json.loads(head), text] for head, _, text in (each.partition("\n") for each in stored)]

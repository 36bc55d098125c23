"""How an index is stored: a tantivy document for each passage, each file's tables, and the list of files."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Filter, Query

from thinkact.core.errors import InputError
from thinkact.documents.folder import INDEX_MARKER
from thinkact.documents.readers import reader_version
from thinkact.documents.readers.file import File
from thinkact.language.words import fold

# Raise it when the schema or the analysis changes, and teach upgrade.py the old format.
# Each reader has a version of its own.
FORMAT = 2
MANIFEST = "manifest"  # its value of `file`; those of real files are numbers


@cache
def schema() -> tantivy.Schema:
    fields = tantivy.SchemaBuilder()
    for name in ("title", "text"):
        fields.add_text_field(name, tokenizer_name="words", index_option="freq")
    # `name` holds a page's titles and `stem` those less their bracketed suffix, on its first passage.
    # `about` holds both on every passage, for a query that mentions the page.
    for name in ("name", "stem", "about", "page", "file"):
        fields.add_text_field(name, tokenizer_name="raw", index_option="basic")
    fields.add_bytes_field("stored", stored=True)
    # `context` holds a passage's headings, and the words within its names. `exact` holds its identifiers.
    fields.add_text_field("context", tokenizer_name="words", index_option="freq")
    fields.add_text_field("exact", tokenizer_name="whitespace", index_option="freq")
    fields.add_text_field("place", tokenizer_name="raw", index_option="basic")  # what a vector points to
    fields.add_text_field("forms", tokenizer_name="whitespace", index_option="freq")  # see `forms`
    return fields.build()


def analyzer() -> tantivy.TextAnalyzer:
    steps = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (Filter.remove_long(80), Filter.lowercase(), Filter.stemmer("english")):
        steps = steps.filter(step)
    return steps.build()


def forms(text: str, languages: Iterable[str]) -> list[str]:
    """Return the stems of a text's words by the rules of each language, such as `russian:отпуск`."""
    return [f"{name}:{fold(stem)}" for name in languages for stem in _stemmer(name).analyze(text)]


@cache
def _stemmer(language: str) -> tantivy.TextAnalyzer:
    """It sees the accents, since endings are told by them."""
    word = tantivy.Tokenizer.regex(r"[\p{L}\p{M}&&[^\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\p{Thai}]]{3,}")
    steps = tantivy.TextAnalyzerBuilder(word)
    for step in (Filter.remove_long(80), Filter.lowercase(), Filter.stemmer(language)):
        steps = steps.filter(step)
    return steps.build()


def stamp(file: File) -> list[int | str]:
    """Return what changes when a file must be read again. It starts with the file's size."""
    if file.refusal:
        return [0, file.name, file.refusal]
    try:
        status = file.path.stat()
    except OSError:
        return [0]
    # The change time shows a copy that kept its old date, and a file that has become readable.
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, file.name, reader_version(file.kind)]


def tables_key(number: int) -> str:
    """Return the value of `file` for a file's tables. An index may lack them, and no search meets them."""
    return f"tables {number}"


def term(field: str, value: str) -> Query:
    return Query.term_query(schema(), field, value, "freq")


def stored_format(folder: Path) -> Any:
    try:
        return json.loads((folder / INDEX_MARKER).read_bytes())["format"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def open_index(folder: Path, expected_format: int = FORMAT) -> tantivy.Index:
    again = f"Build it again with: thinkact index PATH --out {folder}"
    if (found := stored_format(folder)) != expected_format:
        raise InputError(
            f"The index {folder} has format {found}, but this thinkact reads format {FORMAT}. {again}"
        )
    try:
        files = folder / "tantivy"
        if all(os.access(path, os.W_OK) for path in (files, *files.glob(".*.lock"))):
            return prepared(tantivy.Index.open(str(files)))
        return _open_read_only(files)
    except PermissionError as error:
        raise InputError(
            f"You have no permission to read the index {folder}. Ask its owner for it."
        ) from error
    except (ValueError, OSError) as error:
        raise InputError(f"The index {folder} is damaged ({error}). {again}") from error


def _open_read_only(files: Path) -> tantivy.Index:
    """Even to read, tantivy writes a lock file. It needs the folder only until it has opened each file."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as stand_in:
        (files / "meta.json").open("rb").close()  # so that a lack of rights is not taken for damage
        for path in files.glob("[!.]*"):
            (shutil.copyfile if os.name == "nt" else os.symlink)(path.absolute(), Path(stand_in, path.name))
        return prepared(tantivy.Index.open(stand_in))


def prepared(index: tantivy.Index) -> tantivy.Index:
    index.config_reader("manual")
    index.register_tokenizer("words", analyzer())
    return index


def manifest(searcher: tantivy.Searcher) -> dict[str, Any] | None:
    """Return the list of files that was committed with the passages, or None before the first commit."""
    for _, address in searcher.search(term("file", MANIFEST), 1, count=False).hits:
        return dict(json.loads(searcher.doc(address)["stored"][0]))
    return None

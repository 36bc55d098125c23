"""One reader for each kind of file. A reader is `read(file) -> Iterator[Page]`, imported on first use."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

from thinkact.documents.limits import Unreadable, explained
from thinkact.documents.pages import Page
from thinkact.documents.readers.file import File

# Each reader's version and endings. Raise the version when what the reader gives changes, also through a
# module that it shares: its files are then read again.
_READERS = {
    "asciidoc": (3, ".adoc .asciidoc"),
    "docx": (4, ".docx .docm .dotx"),
    "dump": (0, ".xml"),
    "epub": (3, ".epub"),
    "html": (4, ".html .htm .xhtml"),
    "jsonl": (0, ".jsonl .ndjson"),
    "mail": (2, ".eml .mbox"),
    "markdown": (4, ".md .markdown .mdx"),
    "notebook": (2, ".ipynb"),
    "ocr": (3, ".png .jpg .jpeg .tif .tiff .webp .bmp"),
    "odf": (4, ".odt .ott .odp"),
    "pdf": (5, ".pdf"),
    "pptx": (3, ".pptx .pptm .ppsx"),
    "rst": (4, ".rst"),
    "rtf": (4, ".rtf"),
    "sheets": (5, ".csv .tsv .xlsx .xlsm .xls .ods"),
    "text": (2, ".txt .text .log"),
    "zim": (1, ".zim"),
}
READERS = {ending: name for name, (_, endings) in _READERS.items() for ending in endings.split()}
_FINDING_TABLES = ("asciidoc", "docx", "html", "markdown", "odf", "pdf", "rst", "rtf")
WITH_TABLES = {ending for ending, name in READERS.items() if name in _FINDING_TABLES} - {".odp"}
_TO_CONVERT = {
    **dict.fromkeys((".doc", ".pages", ".wpd", ".wps", ".gdoc"), "DOCX"),
    **dict.fromkeys((".numbers", ".xlsb", ".gsheet"), "XLSX"),
    **dict.fromkeys((".ppt", ".pps", ".key", ".gslides"), "PPTX"),
    **dict.fromkeys((".one", ".pub", ".xps", ".djvu", ".odg", ".vsdx", ".heic"), "PDF"),
    **dict.fromkeys((".msg", ".pst", ".ost"), "EML"),
    **dict.fromkeys((".mobi", ".azw3"), "EPUB"),
}
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz")
KINDS = "Markdown, text, HTML, PDF, office files, tables, e-books, email, notebooks and Wikipedia's files"


def read(file: File) -> Iterator[Page]:
    """Yield the file's pages. A file of no known kind was asked for by name, and is read as text."""
    if file.refusal or file.kind in _TO_CONVERT or file.kind in _ARCHIVES:
        raise Unreadable(file.refusal or refusal(file.kind))
    with explained():
        yield from import_module(f"{__name__}.{READERS.get(file.kind, 'text')}").read(file)


def refusal(kind: str) -> str:
    if kind in _TO_CONVERT:
        return f"{kind} files cannot be read; save it as {_TO_CONVERT[kind]}"
    if kind in _ARCHIVES:
        return "it is an archive; unpack it"
    return "it is of no kind that is known; if it is text, name it directly"


def reader_version(kind: str) -> str:
    """Return the name and version of this kind's reader. An index reads a file again when they change."""
    name = READERS.get(kind, "text")
    # An attachment may be of any kind.
    number = sum(number for number, _ in _READERS.values()) if name == "mail" else _READERS[name][0]
    extra = {"ocr": "rapidocr", "pdf": "rapidocr", "mail": "rapidocr", "zim": "libzim"}.get(name)
    return f"{name} {number} with {extra}" if extra and find_spec(extra) else f"{name} {number}"

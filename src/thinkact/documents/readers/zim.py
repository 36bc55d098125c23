"""The articles of a Kiwix ZIM archive."""

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from thinkact.core.errors import MissingExtra
from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import parse

if TYPE_CHECKING:
    from libzim.reader import Archive, Entry


def open_archive(file: File) -> "Archive":
    try:
        from libzim.reader import Archive
    except ImportError as error:
        raise MissingExtra("Reading a ZIM archive", "zim") from error
    try:
        return Archive(file.path)
    except (RuntimeError, UnicodeError) as error:
        raise limits.Unreadable("it is cut short, damaged or not a ZIM archive") from error


def read(file: File) -> Iterator[Page]:
    archive = open_archive(file)
    for number in range(archive.entry_count):
        file.on_read(archive.filesize * number // archive.entry_count)
        entry = archive._get_entry_by_id(number)  # libzim has no public way to list entries
        if entry.get_item().mimetype.startswith("text/html"):
            yield article(archive, entry, file)


def article(archive: "Archive", entry: "Entry", file: File) -> Page:
    """Return the entry as a page. A redirect's `redirect` is the title it leads to."""
    item = entry.get_item()
    if entry.is_redirect:
        return Page(entry.title, redirect=item.title)
    if not item.mimetype.startswith("text/html") or item.size > limits.RECORD_BYTES:
        return Page(entry.title)
    reading = parse(decode(bytes(item.content)), entry.title, wiki=True)
    # A redirect to a section is stored as a page that refreshes to it.
    target = posixpath.join(posixpath.dirname(entry.path), unquote(reading.redirect.partition("#")[0]))
    if reading.redirect and archive.has_entry_by_path(target := posixpath.normpath(target)):
        return Page(entry.title, redirect=archive.get_entry_by_path(target).title)
    return reading.outline.article(reading.url, file.name, reading.ambiguous)

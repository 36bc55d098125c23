"""Limits that keep one odd file from taking the machine. Real documents are far below them."""

import errno
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from thinkact.core.bugs import library_at_work, reported
from thinkact.core.errors import ThinkactError

MB = 2**20

TEXT_BYTES = 200 * MB  # a text, Markdown, HTML or CSV file; a document's XML; the text that one file gives
BINARY_BYTES = 2048 * MB  # a PDF or an office file
SHEET_BYTES = 1024 * MB  # a workbook's XML, which is streamed
CELLS = 20_000_000  # in one file's tables, with the blanks between them
MERGED_CELLS = 1_000_000  # in one table of a document
MARKUP_BYTES = 20 * MB  # a reStructuredText or AsciiDoc file
RECORD_BYTES = 50 * MB  # one line of a JSONL corpus, or one page of a dump
EXPANSION = 200  # unpacked size over packed size; prose gives about 4
EXPANSION_FREE_BYTES = 20 * MB  # below this, any ratio is harmless
NESTING = 2000  # HTML and XML elements
PARTS = 100_000  # slides, chapters, a notebook's cells, a message's parts or a PDF's pages
ATTACHMENT_DEPTH = 10  # messages within messages
PIXELS = 150_000_000  # of one picture; an A3 page at 600 dpi has 70 million
FOLDER_DEPTH = 100

# They are given a file as it comes, and have no one type of error for a damaged one.
_PARSERS = ("bz2", "docutils", "email", "gzip", "libzim", "openpyxl", "PIL", "xlrd", "zipfile")


class Unreadable(Exception):
    """Why a file cannot be read, or read further. The caller adds its name."""


class OverLimit(Unreadable):
    """Nothing of the file is kept."""


class TemporarilyUnreadable(Unreadable):
    """The system would not give the file just now, so that is not remembered of it."""


@contextmanager
def explained() -> Iterator[None]:
    """Raise what is wrong with a file as `Unreadable`. Log any other error, and raise it as a `Bug`."""
    try:
        yield
    except (Unreadable, ThinkactError):
        raise
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise Unreadable("it is cut short or damaged") from error
    except RecursionError as error:
        raise OverLimit("its parts are nested too deep") from error
    except MemoryError as error:
        raise TemporarilyUnreadable("there is not enough memory to read it") from error
    except Exception as error:
        # A damaged file makes its parser seek before the start, which the system calls invalid.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise TemporarilyUnreadable(error.strerror) from error
        if parser := library_at_work(error, *_PARSERS):
            cause = f"{type(error).__name__}: {error}".partition("\n")[0][:100]
            raise Unreadable(f"it is damaged, or {parser} cannot read it ({cause})") from error
        raise reported(error) from error


def check_size(size: int, limit: int, what: str = "it") -> None:
    if size > limit:
        raise OverLimit(f"{what} is over the limit of {limit // MB:,} MB; split it")


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(EXPANSION_FREE_BYTES, packed * EXPANSION):
        raise OverLimit(f"it unpacks to over {EXPANSION} times its size; if it is genuine, unpack it first")


def check_nesting(depth: int) -> None:
    if depth > NESTING:
        raise OverLimit(f"its elements are nested over {NESTING:,} deep")


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise OverLimit(f"it has over {limit:,} {what}; split it")

"""Bytes to text, in whatever encoding they were saved."""

import re
import unicodedata

from thinkact.documents.limits import Unreadable
from thinkact.language.words import well_formed

# With every rare code page in the running too, a price list's euro signs pass for Hebrew.
_IN_USE = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp866 cp874 cp850 mac-roman koi8-r "
    "iso8859-1 iso8859-2 iso8859-5 iso8859-7 iso8859-8 iso8859-9 iso8859-15 cp932 euc-jp gb18030 big5 cp949"
)
_LEAST_CONFIDENCE = 0.01  # a right guess at a few accents scores about 0.04; a wrong one, a tenth of that
_DIGIT = re.compile(rb"\d")
# A log's colours and an old file's end mark would make it look like no text at all.
_HARMLESS = bytes.maketrans(b"\x07\x08\x0c\x1a\x1b", b"     ")
# A terminal's codes for colours, the cursor, titles and links go whole, or `ESC[31m404` would read as 31m404.
_CONTROL = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9])|[\x00-\x08\x0e-\x1f]"
)


def text_of(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")


def encoding_of(data: bytes) -> str:
    import chardet

    if not (data.isascii() or b"\0" in data):  # UTF-16 has other line ends
        data = b"".join(line for line in data.splitlines(keepends=True) if _tells_of_encoding(line))
    found = chardet.detect(
        data.translate(_HARMLESS),
        max_bytes=len(data) or 1,
        include_encodings=_IN_USE.split(),
        prefer_superset=True,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise Unreadable("it is not text")
    if found["confidence"] < _LEAST_CONFIDENCE:
        raise Unreadable("its encoding is unclear; save it as UTF-8")
    return str(found["encoding"])


def _tells_of_encoding(line: bytes) -> bool:
    """Plain rows of figures would drown a few accents. Markup may declare the encoding."""
    return not line.isascii() or b"<" in line or not _DIGIT.search(line)


def decode(data: bytes) -> str:
    """Decode text as it is indexed: composed, with plain line ends and no control characters."""
    return tidied(text_of(data))


def tidied(text: str) -> str:
    text = _CONTROL.sub("", well_formed(text))
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))

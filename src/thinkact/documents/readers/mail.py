"""An email or a mailbox. Each message is a page, with its attachments read as files of their own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from thinkact.core.errors import Bug, MissingExtra
from thinkact.documents import limits, readers
from thinkact.documents.pages import Page, Passage
from thinkact.documents.readers.encoding import decode, tidied
from thinkact.documents.readers.file import File
from thinkact.documents.readers.html import text_in
from thinkact.language.sentences import unwrap
from thinkact.language.words import keywords

_SEPARATOR = re.compile(rb"From \S* .*\d\d:\d\d")
_MORE_THAN = re.compile(r">=? ?[$€£]?\d")
_QUOTE_MARKS = re.compile(r"^(?:> |>(?![=\d]))+")
_ENCODED_WORD = re.compile(r"=\?([\w*-]{1,40})(\?[BbQq]\?)")
# What mail programs write, where Python knows only another name or a smaller set.
_CHARSETS = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "x-sjis": "cp932",
    "iso-8859-8-i": "iso-8859-8",
    "windows-874": "cp874",
}
_FIELDS = ("From", "To", "Cc", "Date", "Subject")
_LONGEST_FIELD = 10_000  # characters; the parser of addresses takes more than linear time
_TEXT_KINDS = (".txt", ".ics", ".vcf")
_PACKAGING = re.compile(r"application/(?:x-)?(?:pkcs7|pgp)-signature|message/d[\w-]+|text/rfc822-headers")


class _Policy(policy.EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> str:
        if not hasattr(value, "name"):  # it is not parsed yet
            value = _ENCODED_WORD.sub(
                lambda word: f"=?{_CHARSETS.get(word[1].lower(), word[1])}{word[2]}", value
            )
            if not value.isascii():  # old programs wrote a header's bytes as they were
                with suppress(limits.Unreadable, UnicodeError):
                    value = decode(value.encode("ascii", "surrogateescape"))
        try:
            return (
                str.__str__(value) if len(value) > _LONGEST_FIELD else super().header_fetch_parse(name, value)
            )
        except (ValueError, LookupError, AttributeError, TypeError):  # of a malformed address or date
            return value


def read(file: File) -> Iterator[Page]:
    if file.kind != ".mbox":
        page = _page(file.read_bytes(), file, file.name)
        yield replace(page, aliases=file.page("", ()).aliases)
        return
    for number, data in enumerate(_messages(file), 1):
        try:
            with limits.explained():
                limits.check_size(len(data), limits.TEXT_BYTES)
                page = _page(data, file, f"{file.name}, message {number}")
        except limits.Unreadable as error:
            file.notes.append(f"message {number} is skipped: {error}")
            file.read_again |= isinstance(error, limits.TemporarilyUnreadable)
        except Bug as bug:
            file.bugs.append(f"Skipped {file.name}, message {number}. {bug}")
        else:
            yield page


def _messages(file: File) -> Iterator[bytes]:
    """Streamed, since a mailbox may hold years. A message past the limit is cut just after it."""
    held = bytearray()
    with file.open() as stream:
        while line := stream.readline(limits.MB):
            if _SEPARATOR.match(line.removeprefix(b"\xef\xbb\xbf")):
                if held.strip():
                    yield bytes(held)
                held.clear()
            elif len(held) <= limits.TEXT_BYTES:
                held += line[1:] if line.startswith(b">From ") else line
    if held.strip():
        yield bytes(held)


def _page(data: bytes, file: File, source: str) -> Page:
    limits.check_count(data.count(b"\n--"), limits.PARTS, "parts")
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode(data).encode()
    message = cast(EmailMessage, message_from_bytes(data, policy=_Policy()))
    if not any(name in message for name in (*_FIELDS, "Content-Type")):
        raise limits.Unreadable("it is not an email")
    passages, size = [], 0
    for passage in _passages(message, file, source, file.depth):
        limits.check_size(size := size + len(passage.text), limits.TEXT_BYTES, "its text")
        limits.check_expansion(size, len(data))
        passages.append(passage)
    return Page(_field(message, "Subject") or file.stem, tuple(passages))


def html_in(data: bytes) -> str:
    """Return the HTML of a web archive, which is packed as a message is."""
    parts = cast(EmailMessage, message_from_bytes(data.lstrip(), policy=_Policy())).walk()
    return "".join(_text(part) for part in parts if part.get_content_type() == "text/html")


def _field(message: EmailMessage, name: str) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    value = str(message.get(name, ""))
    # A header's own bytes are too few for a guess, and are most likely in the character set of the body.
    if not raw.isascii() and (charset := next(filter(None, message.get_charsets()), None)):
        data = raw.encode("utf-8", "surrogateescape")
        with suppress(UnicodeError, LookupError):
            value = data.decode() if _is_utf_8(data) else data.decode(_CHARSETS.get(charset, charset))
    return " ".join(tidied(value).split())


def _is_utf_8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _passages(message: EmailMessage, file: File, source: str, depth: int) -> Iterator[Passage]:
    if depth > limits.ATTACHMENT_DEPTH:
        raise limits.OverLimit(f"its attachments are nested over {limits.ATTACHMENT_DEPTH} deep")
    attached: list[EmailMessage] = []
    fields = [f"{name}: {value}" for name in _FIELDS if (value := _field(message, name))]
    yield Passage(source, "\n".join([*fields, _body(message, attached)]).strip())
    for part in attached:
        name = " ".join(tidied(part.get_filename() or "").split())[-150:] or part.get_content_type()
        if part.get_content_type() == "message/rfc822":
            inner = cast(EmailMessage, part.get_payload(0))
            where = f'{source}, attachment "{_field(inner, "Subject")[:150] or name}"'
            yield from _passages(inner, file, where, depth + 1)
        elif not _PACKAGING.fullmatch(part.get_content_type()):
            yield from _attachment(part, file, f'{source}, attachment "{name}"', name, depth + 1)


def _body(part: EmailMessage, attached: list[EmailMessage]) -> str:
    kind = part.get_content_type()
    if kind.startswith("multipart/") and part.is_multipart():
        texts = [_body(cast(EmailMessage, inner), attached) for inner in part.iter_parts()]
        if kind == "multipart/alternative" and texts:
            # The last is the one that is shown. Another is kept only if it says something else.
            shown = keywords(texts[-1])
            others = [text for text in texts[:-1] if 4 * len(_said(text) - shown) > len(_said(text))]
            texts = [texts[-1], *others]
        return "\n".join(filter(None, texts))
    if (kind in ("text/plain", "text/html") or kind.startswith("multipart/")) and not part.get_filename():
        text = _text(part)
        return text_in(text) if kind == "text/html" else unwrap(_unquoted(text))
    # A logo in a signature is no document.
    if not (kind.startswith("image/") and "Content-ID" in part and not part.is_attachment()):
        attached.append(part)
    return ""


def _unquoted(text: str) -> str:
    """Drop the marks of quoted lines. Before a number, outside any quotation, the mark means "more than"."""
    lines = text.split("\n")
    quoted = [line.startswith(">") and not _MORE_THAN.match(line) for line in lines]
    in_quotation = (any(quoted[max(at - 1, 0) : at + 2]) for at in range(len(lines)))
    return "\n".join(
        _QUOTE_MARKS.sub("", line) if inside else line
        for line, inside in zip(lines, in_quotation, strict=True)
    )


def _said(text: str) -> set[str]:
    return keywords(re.sub(r"https?://\S+", "", text))


def _text(part: EmailMessage) -> str:
    data = cast(bytes, part.get_payload(decode=True) or b"")
    charset = part.get_content_charset("utf-8")
    try:
        return tidied(data.decode(_CHARSETS.get(charset, charset)))
    except (UnicodeError, LookupError):  # it is not in the encoding that it names
        return decode(data)


def _attachment(part: EmailMessage, file: File, source: str, name: str, depth: int) -> Iterator[Passage]:
    ending = re.search(r"(?:\.[A-Za-z0-9]{1,8}){1,2}$", name)
    suffix = ending[0] if ending else {"application/pdf": ".pdf", "text/calendar": ".ics"}.get(name, "")
    with TemporaryDirectory() as folder:
        inner = File(Path(folder, f"attachment{suffix}"), source, depth=depth)
        inner.path.write_bytes(cast(bytes, part.get_payload(decode=True) or b""))
        try:
            if inner.kind == ".zim" or (inner.kind not in readers.READERS and inner.kind not in _TEXT_KINDS):
                raise limits.Unreadable(readers.refusal(inner.kind))
            passages, size = [], 0
            for page in readers.read(inner):
                limits.check_size(size := size + len(page.text), limits.TEXT_BYTES, "its text")
                passages += [
                    one if one.source.startswith(source) else Passage(source, one.text)
                    for one in page.passages
                ]
                if passages and page.title != inner.stem and page.title not in page.text:
                    passages[0] = Passage(passages[0].source, f"{page.title}\n{passages[0].text}")
        except (limits.Unreadable, MissingExtra) as error:
            passages = []
            inner.notes.append(str(error).rstrip("."))
            inner.read_again |= isinstance(error, limits.TemporarilyUnreadable)
        except Bug as bug:
            passages = []
            inner.bugs.append(f"Skipped {source}. {bug}")
    file.bugs += inner.bugs
    file.read_again |= inner.read_again
    file.notes += [f"{source.removeprefix(f'{file.name}, ')}: {note}" for note in inner.notes]
    yield from passages

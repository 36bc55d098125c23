"""Plain text, with underlined headings if it has any."""

import re
from collections.abc import Iterator

from thinkact.documents.pages import Page
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File
from thinkact.documents.readers.outline import Outline
from thinkact.language.sentences import unwrap

_HEADING = re.compile(r"(?:\A|\n\n)(?:[=#*]{3,}\n)?(\w.{0,100})\n([=~^#*-])\2{2,}[ \t]*(?=\n|\Z)")


def read(file: File) -> Iterator[Page]:
    outline = Outline()
    if file.kind == ".log":
        outline.paragraph(re.sub(r"\n\s*\n", "\n", decode(file.read_bytes())))
        yield outline.document(file)
        return
    opening, *rest = _HEADING.split(decode(file.read_bytes()))
    outline.paragraph(unwrap(opening))
    for heading, underline, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        outline.heading(heading, 1 if underline in "=#" else 2)
        outline.paragraph(unwrap(body))
    yield outline.document(file)

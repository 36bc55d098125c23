"""The files that come with a question."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from thinkact.core import limits
from thinkact.core.attachments import PDF, TEXT, Upload
from thinkact.core.delivery import objection
from thinkact.core.errors import InputError
from thinkact.core.model import Model
from thinkact.core.pictures import is_picture, read_picture
from thinkact.core.settings import Settings
from thinkact.core.steps import Example, Step
from thinkact.core.threads import in_thread
from thinkact.formats.prompt_text import inert

GivenFile = str | os.PathLike[str] | bytes | tuple[str, bytes]  # a path, the content, or a name and content
_LONGEST_NAME = 200
_MOST_CHARACTERS_A_TOKEN = 6
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # office documents, new and old
_DATA = (".csv", ".tsv", ".json", ".jsonl")
_PREVIEW_BYTES = 1000
_SEARCH = "search it with --docs or a Library"


@dataclass(frozen=True)
class ClientTurn:
    """An earlier turn, as a client of `serve` remembers it."""

    question: str
    answer: str
    files: Sequence[GivenFile] = ()


async def with_files(
    settings: Settings, uploads: list[Upload], client_turns: Sequence[ClientTurn]
) -> tuple[Settings, list[bytes]]:
    """Return a new run's settings, and the bytes to store with it. Stored turns win over a client's."""
    kept, history = [upload.data for upload in uploads], list(settings.history)
    for turn in () if settings.after else client_turns:
        files: list[Upload] = []
        for file in turn.files[: max(0, limits.FILES - len(kept))]:
            with contextlib.suppress(InputError):  # it was refused then, and must not end the conversation
                files.append(await in_thread(_read, file, f"earlier-{len(kept) + len(files) + 1}"))
        kept += [file.data for file in files]
        told = Example(turn.question, (Step(answer=turn.answer),), tuple(map(Upload.attachment, files)))
        history.append(Example.from_json(told.to_json()))  # so that it is what a resume will read
    return replace(settings, files=tuple(map(Upload.attachment, uploads)), history=tuple(history)), kept


async def read_files(files: Iterable[GivenFile] | None, model: Model, *, has_code: bool) -> list[Upload]:
    """Read a question's files. Any fault in one is raised before a run is stored."""
    given = [files] if isinstance(files, str | bytes | os.PathLike) else list(files or ())
    if len(given) > limits.FILES:
        raise InputError(f"There are {len(given):,} files, and the limit is {limits.FILES} for one question.")
    uploads: list[Upload] = []
    for number, file in enumerate(given, 1):
        uploads.append(await in_thread(_read, file, f"file-{number}"))
        if sum(len(upload.data) for upload in uploads) > limits.FILE_BYTES:
            raise InputError(f"Together the files are over the limit of {limits.FILE_BYTES // 2**20} MB.")
    if reason := objection(model, uploads):
        raise InputError(reason)
    room = min(limits.QUESTION_CHARACTERS, _MOST_CHARACTERS_A_TOKEN * (model.context_size or 10**9))
    if has_code:
        uploads = [_for_code(upload, room // (2 * len(uploads))) for upload in uploads]
    texts = {one: one.shown or len(one.data.decode()) for one in uploads if one.media_type == TEXT}
    if (length := sum(texts.values())) > room:
        raise InputError(
            f"The files hold {length:,} characters, which is more than {model.name} can read at once. "
            f"Leave out {max(texts, key=texts.__getitem__).name}, and {_SEARCH}."
        )
    return list(dict.fromkeys(uploads))


def _for_code(upload: Upload, room: int) -> Upload:
    """A model that can run code sees only the first lines of data, and of a text that is too long for it."""
    longest = 2 * _PREVIEW_BYTES if upload.name.lower().endswith(_DATA) else room
    if upload.media_type != TEXT or len(upload.data) <= max(longest, _PREVIEW_BYTES):
        return upload
    return replace(upload, shown=max(upload.data.rfind(b"\n", 0, _PREVIEW_BYTES), 0) or _PREVIEW_BYTES)


async def text_in(file: Upload) -> str:
    """Return the text that a model can read in a file.

    An image has none, nor has a PDF that cannot be read.
    """
    from thinkact.documents.limits import Unreadable

    if file.media_type != PDF:
        return file.data.decode() if file.media_type == TEXT else ""
    try:
        return inert(await in_thread(_document_text, file.data, f"{file.name.removesuffix('.pdf')}.pdf"))
    except Unreadable:
        return ""


def _read(file: GivenFile, name: str) -> Upload:
    from thinkact.documents.limits import Unreadable

    content: object = file
    if isinstance(file, tuple) and len(file) == 2:
        name, content = str(file[0] or name), file[1]
    elif isinstance(file, str | os.PathLike):
        name = os.fspath(file)
    shown = "".join(filter(str.isprintable, name))
    # Its folder is nothing that a service needs to know.
    short = inert(shown.replace("\\", "/").rpartition("/")[2][-_LONGEST_NAME:]) or "file"
    try:
        data = _bytes_of(Path(file).expanduser()) if isinstance(file, str | os.PathLike) else content
        if not isinstance(data, bytes | bytearray):
            raise InputError("a file is a path, bytes, or a pair of a name and bytes")
        return replace(_upload(bytes(data), short), needed=True)
    except (ValueError, Unreadable) as error:
        raise InputError(f"Cannot attach {shown}: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot attach {shown}: {error.strerror}.") from error


def _bytes_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(limits.FILE_BYTES + 1)


def _upload(data: bytes, name: str) -> Upload:
    from thinkact.documents.readers.encoding import decode

    if len(data) > limits.FILE_BYTES:
        raise InputError(f"it is over the limit of {limits.FILE_BYTES // 2**20} MB; {_SEARCH}")
    if data and is_picture(data):
        upload = read_picture(data, name)
        if upload.media_type == PDF and b"%%EOF" not in data:
            raise InputError("the PDF is cut short")
        return upload
    if data and name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")):
        raise InputError("it is not the image or PDF that its name says")
    text = _document_text(data, name) if data.startswith(_PACKED) else data and decode(data)
    if not (text and text.strip()):
        raise InputError("it is empty")
    return Upload(name, TEXT, inert(str(text).strip("\n")).encode(errors="replace"))


def _document_text(data: bytes, name: str) -> str:
    from thinkact.documents import readers
    from thinkact.documents.readers.file import File

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"document.{''.join(filter(str.isalnum, Path(name).suffix))}")
        path.write_bytes(data)
        passages = [passage for page in readers.read(File(path, name)) for passage in page.passages]
    return "\n".join(f"({passage.source})\n{passage.text}" for passage in passages)

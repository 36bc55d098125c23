"""A request's files, on their way from the store to a model."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from thinkact import prompts
from thinkact.core.attachments import TEXT, Upload
from thinkact.core.errors import ModelError
from thinkact.core.model import Message, Model, OnDelta, Reply, Request

Loader = Callable[[str], Awaitable[bytes | None]]  # by digest


async def with_uploads(request: Request, load: Loader) -> Request:
    """Load a request's files. Text files go into their message's text, so that every model takes them."""
    messages = [await _loaded(message, load) if message.attached else message for message in request.messages]
    return replace(request, messages=tuple(messages))


async def _loaded(message: Message, load: Loader) -> Message:
    lines, uploads = [], []
    for file in message.attached:
        if (data := await load(file.digest)) is None:
            if file.needed:
                raise ModelError(f"The store does not hold {file.name}. Ask again, with the file.")
            lines.append(f"[{file.name} is no longer kept.]")
        elif file.media_type == TEXT:
            text, end = data[: file.shown or None].decode(errors="replace"), f"[End of {file.name}]"
            more = prompts.message("code.preview", size=file.size, file=file.name)
            lines += [f"[File: {file.name}]", text, more if file.shown else end]
        else:
            uploads.append(Upload(file.name, file.media_type, data, file.needed))
            if file.name not in message.text:
                lines.append(f"[Attached: {file.name}]")
    return replace(message, text="\n".join([*lines, message.text]), attached=(), files=tuple(uploads))


def uploads_in(request: Request) -> list[Upload]:
    return [file for message in request.messages for file in message.files]


def objection(model: Model, files: Iterable[Upload]) -> str:
    """Say why the model cannot have these files, if it cannot."""
    if not (file := next((file for file in files if not _takes(model, file)), None)):
        return ""
    way_out = ", or search the file with --docs or a Library" if file.kind == "PDF" else ""
    cause = f"The model {model.name} takes no {file.kind}s, so it cannot see {file.name}."
    return f"{cause} Choose one that does{way_out}."


async def deliver(model: Model, request: Request, on_delta: OnDelta | None) -> Reply:
    """Ask the model, with only the files that it takes. It is told of those that are left out."""
    if not (unfit := [file for file in uploads_in(request) if not _takes(model, file)]):
        return await model.complete(request, on_delta)
    if reason := objection(model, (file for file in unfit if file.needed)):
        raise ModelError(reason)
    lighter, warning = without(request, unfit, f"{model.name} takes no {unfit[0].kind}s")
    return warned(await model.complete(lighter, on_delta), warning)


def without(request: Request, files: list[Upload], reason: str) -> tuple[Request, str]:
    """Return the request without these files, and a warning for any that have come since the model last
    spoke.
    """
    messages, new = [], list[str]()
    for message in request.messages:
        names = [file.name for file in message.files if file in files]
        new = [] if message.role == "assistant" else new + names
        if names:
            text = f"{message.text}\n[You cannot see {', '.join(names)}. Say so if it matters.]"
            message = replace(message, text=text, files=tuple(f for f in message.files if f not in files))
        messages.append(message)
    warning = f"The model was not shown {', '.join(new)}: {reason}." if new else ""
    return replace(request, messages=tuple(messages)), warning


def warned(reply: Reply, warning: str) -> Reply:
    return replace(reply, warning=f"{warning} {reply.warning}".strip())


def _takes(model: Model, file: Upload) -> bool:
    return file.kind == "text" or file.kind in model.file_kinds

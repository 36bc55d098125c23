"""What a run begins with, as its hooks leave it: the question, files, earlier turns and the prompt."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from thinkact.agent.files import text_in
from thinkact.core.attachments import TEXT, Attachment, Upload
from thinkact.core.context import Context
from thinkact.core.errors import Stop
from thinkact.core.hooks import Hooks
from thinkact.core.model import ToolSpec
from thinkact.core.record import Record
from thinkact.core.redaction import Redactor
from thinkact.core.settings import Settings
from thinkact.core.steps import Example
from thinkact.core.task import Tool
from thinkact.loop.hook_calls import on_question

_WITHHELD = "(This question was withheld.)"


@dataclass(frozen=True)
class Start:
    record: Record
    files: Sequence[bytes]  # to store with it
    stop: str = ""  # the reason, if a hook has stopped the run


async def screened_start(hooks: Hooks, context: Context, record: Record, files: Sequence[bytes]) -> Start:
    """Pass a new run's question, files and earlier turns through `before_run` and `redact`."""
    if not (hooks.before_run or hooks.redact):
        return Start(record, files)
    begun = record.settings
    screen = _Screen(hooks, context, {hashlib.sha256(data).hexdigest(): data for data in files})
    history = []
    for turn in begun.history:
        # Stored turns have met `before_run`. Those that a client sends again come as they were typed.
        told = turn if begun.after else (await screen.turn(turn))[0]
        history.append(Example.from_json(await screen.redactor.value(told.to_json())))
    asked, stop = await screen.turn(Example(record.question, (), begun.files))
    settings = replace(begun, history=tuple(history), files=asked.files)
    return Start(replace(record, question=asked.question, settings=settings), screen.kept, stop)


async def redacted_prompt(redactor: Redactor, chosen: Settings) -> Settings:
    if not redactor.hooks:
        return chosen
    written = chosen.to_json()
    return chosen.changed(
        await redactor.value({name: written[name] for name in ("instructions", "examples")})
    )


async def redacted_tools(redactor: Redactor, tools: Mapping[str, Tool]) -> dict[str, Tool]:
    """Redact the tools' descriptions, which may come from the user's data, as the names of columns do."""
    redacted = dict(tools)
    for name, tool in tools.items() if redactor.hooks else ():
        spec = ToolSpec(
            name, await redactor.text(tool.spec.description), await redactor.value(tool.spec.parameters)
        )
        if spec != tool.spec:
            redacted[name] = copy.copy(tool)
            redacted[name].spec = spec
    return redacted


@dataclass
class _Screen:
    hooks: Hooks
    context: Context
    given: Mapping[str, bytes]  # by digest
    kept: list[bytes] = field(default_factory=list)

    @property
    def redactor(self) -> Redactor:
        return Redactor(self.hooks.redact, self.context)

    async def turn(self, turn: Example) -> tuple[Example, str]:
        """Also returns the reason if a hook stops it. Nothing that was stopped is kept."""
        try:
            question, files = await self._text(turn.question), [await self._file(one) for one in turn.files]
        except Stop as stop:
            return replace(turn, question=_WITHHELD, files=()), stop.reason
        self.kept += [file.data for file in files]
        return replace(turn, question=question, files=tuple(map(Upload.attachment, files))), ""

    async def _text(self, text: str) -> str:
        hook_result = await on_question(self.hooks, self.context, text)
        if "stop" in hook_result:
            raise Stop(hook_result["stop"])
        return str(hook_result.get("value", text))

    async def _file(self, named: Attachment) -> Upload:
        """A PDF cannot be redacted, so its text stands in for one in which the hooks change anything."""
        name = await self.redactor.text(named.name)
        file = Upload(name, named.media_type, self.given[named.digest], named.needed, named.shown)
        if (text := await text_in(file)) and (left := await self._text(text)) != text:
            return replace(file, media_type=TEXT, data=left.encode())
        return file

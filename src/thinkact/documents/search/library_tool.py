"""What the tools of a library have in common."""

import asyncio
import copy
from abc import abstractmethod
from typing import TYPE_CHECKING

from thinkact.core.errors import Mistake
from thinkact.core.model import Json, ToolSpec
from thinkact.core.options import SearchStyle
from thinkact.core.run import Run
from thinkact.core.settings import Settings
from thinkact.core.steps import NOT_FOUND_TOOL
from thinkact.core.task import Output, Tool
from thinkact.documents.answer_check import check_step
from thinkact.documents.pages import Unavailable
from thinkact.documents.search.corpora import Corpora
from thinkact.documents.search.parts import room_within
from thinkact.language.words import well_formed

if TYPE_CHECKING:
    from thinkact.documents.search.catalogue import Catalogue

_LONGEST_ARGUMENT = 2000  # characters


def text_spec(name: str, parameter: str, description: str) -> ToolSpec:
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    return ToolSpec(name, description, {**schema, "additionalProperties": False})


def sole_text(name: str, parameter: str, args: Json) -> Json:
    if args.keys() != {parameter}:
        given = ", ".join(f'"{key}"' for key in args) or "none"
        raise Mistake(f'{name} takes one argument, "{parameter}". You gave {given}.')
    return {parameter: _text(name, parameter, args[parameter])}


def _text(name: str, parameter: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        raise Mistake(f'The "{parameter}" of {name} must be some text.')
    return str(value)


class LibraryTool(Tool):
    documents: SearchStyle = "page"
    repeatable = general = True
    check_step = staticmethod(check_step)
    failures = (Unavailable,)
    timeout = 180.0  # Wikipedia may ask for a wait of a minute


class StatefulTool(LibraryTool):
    """Takes one text, and remembers what the run has been shown."""

    stateful = True

    def __init__(self, corpora: Corpora, name: str, parameter: str, description: str) -> None:
        self._corpora, self._parameter = corpora, parameter
        self.spec = text_spec(name, parameter, description)

    def bind(self, args: Json) -> Json:
        return sole_text(self.spec.name, self._parameter, args)

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        # The thread works on a copy, since it outlives a call that times out.
        changed = dict(memory)
        output = await asyncio.to_thread(self.observe, args[self._parameter].strip(), changed)
        memory.update(changed)
        return output

    @abstractmethod
    def observe(self, argument: str, memory: Json) -> Output: ...


class ExactTool(LibraryTool):
    """Gives a complete result, in as many parts as it takes."""

    documents = "library"
    origin = "library"
    name: str
    description: str
    texts: tuple[str, ...]  # its parameters, besides `part`
    required: tuple[str, ...]
    needs_files = True

    def __init__(self, catalogue: "Catalogue") -> None:
        self.catalogue, self._max_observation = catalogue, Settings.max_observation
        properties = {name: {"type": "string"} for name in self.texts} | {"part": {"type": "integer"}}
        schema = {"type": "object", "properties": properties, "required": list(self.required)}
        self.spec = ToolSpec(self.name, self.description, {**schema, "additionalProperties": False})

    def for_run(self, question: str, settings: Settings) -> Tool | None:
        if settings.search != "library" or (self.needs_files and not self.catalogue.indexes):
            return None
        own = copy.copy(self)
        own._max_observation = settings.max_observation
        return own

    def bind(self, args: Json) -> Json:
        given = {name: value for name, value in args.items() if value not in (None, "")}
        if unknown := given.keys() - {*self.texts, "part"}:
            raise Mistake(f'There is no argument "{min(unknown)}".')
        names = [name for name in self.texts if name in given or name in self.required]
        bound: Json = {name: well_formed(_text(self.name, name, given.get(name))).strip() for name in names}
        if any(len(text) > _LONGEST_ARGUMENT for text in bound.values()):
            raise Mistake(f"An argument may have {_LONGEST_ARGUMENT:,} characters at most.")
        if not ((part := str(given.get("part", 1))).isdecimal() and len(part) < 10 and int(part)):
            raise Mistake('"part" must be a whole number from 1.')
        return bound | {"part": int(part)} if "part" in given else bound

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        return await asyncio.to_thread(self.result, args, room_within(self._max_observation, *args.values()))

    @abstractmethod
    def result(self, args: Json, room: int) -> Output: ...


class NotFound(LibraryTool):
    documents = "library"
    declines = True
    origin = "library"
    spec = text_spec(
        NOT_FOUND_TOOL,
        "message",
        "End the run if the documents answer no part of the question. Tell the user what is missing.",
    )

    def for_run(self, question: str, settings: Settings) -> Tool | None:
        return self if settings.search == "library" else None

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        raise Mistake(f"{NOT_FOUND_TOOL} ends the run, so call it alone.")

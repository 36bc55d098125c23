"""What a strategy is given: the question, and the tools, world and format to work with."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, runtime_checkable

from thinkact.core.attachments import Upload
from thinkact.core.context import Context
from thinkact.core.errors import Mistake, users_code
from thinkact.core.model import Json, Message, Reply, Request, ToolSpec
from thinkact.core.modes import QUESTION, WORLD, Mode, Thoughts
from thinkact.core.run import Run
from thinkact.core.settings import EDITION, SearchStyle, Settings
from thinkact.core.steps import Evidence, Example, Outcome, Step


@dataclass(frozen=True)
class Output:
    text: str
    evidence: tuple[Evidence, ...] | None = None
    files: tuple[Upload, ...] = ()


class LeftRunning(asyncio.CancelledError):
    """A call was cancelled, but its work cannot be. If that comes to an end, `ending` says how."""

    def __init__(self, ending: Future[Output]) -> None:
        super().__init__()
        self.ending = ending


class Tool(ABC):
    spec: ToolSpec
    timeout: float | None = 60.0
    approval: bool = False  # some or all of its calls wait for a person
    repeatable: bool = False  # safe to run again when a crash or a time-out hid its result
    general: bool = False  # one of ours that only reads or computes, whatever the subject
    stateful: bool = False  # uses `memory`, so runs in order with its like, and the memory is recorded
    journals_itself: bool = False  # its work is made of effects, as a nested agent's is
    input_grammar: str = ""  # GBNF for its one text argument; the first rule is the argument
    implementation: object = None  # the user's function or agent, so that an evaluation sees it change
    origin: str = ""  # put before its name when two tools clash
    tables: bool = False  # it answers SQL, and cites its query
    # The errors that become observations. A tool of ours names its outside causes, so that its bugs raise.
    failures: tuple[type[BaseException], ...] = (BaseException,)
    documents: SearchStyle | None = None  # for a library's tools, how they show what they find

    def for_run(self, question: str, search: SearchStyle) -> "Tool":
        """The tool as one run is to have it."""
        return self

    async def prepare(self) -> None:  # noqa: B027
        """Do what is slow before the run begins, so that no call's time limit has to cover it."""

    def bind(self, args: Json) -> Json:
        """Validate and coerce the model's arguments to JSON values, or raise `Mistake`."""
        return args

    async def needs_approval(self, args: Json, context: Context) -> bool:
        """Whether the call with these arguments waits for a person."""
        return self.approval

    def is_same_call(self, args: Json, other: Json) -> bool:
        """An argument that is spelled out at its default makes no other call."""
        described = self.spec.parameters.get("properties", {}).items()
        defaults = {name: p["default"] for name, p in described if isinstance(p, dict) and "default" in p}
        return defaults | args == defaults | other

    @abstractmethod
    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        """Do the work. One of `failures` becomes an observation; a `Mistake` does so word for word."""


def as_json_arguments(args: Json) -> Json:
    """Arguments from a program or a person, as the journal will give them back."""
    with users_code():
        return dict(json.loads(json.dumps(args)))


@runtime_checkable
class ToolSource(Protocol):
    """Tools that come as a set: a library's search and lookup, an MCP server's."""

    async def tools(self) -> Sequence[Tool]:
        """Called before each run, so keep what is costly."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class Feedback:
    observation: str
    done: bool = False
    reward: float = 0.0  # recorded for the scorer; never shown to the model


class World(Protocol):
    """A place to act in, by plain-text actions. The same actions after a reset must do the same.

    Either method may be async. An `action_grammar` attribute, if any, is GBNF with a rule `command`.
    """

    def reset(self) -> str | Awaitable[str]: ...

    def step(self, action: str) -> Feedback | str | Awaitable[Feedback | str]: ...


class AnswerType(Protocol):
    schema: Json

    def read(self, answer: str) -> Any:
        """Return the answer as a valid JSON value, or raise `Mistake`."""

    def value(self, answer: Any) -> Any:
        """The object for a JSON value that `read` or `written` gave."""

    def written(self, value: Any) -> Any:
        """Return a program's own object as a valid JSON value, or raise `Mistake`."""

    def as_validated(self, answer: Any) -> Any:
        """The JSON value from which a reader can build the object without validating it."""


class UnreadableReply(Mistake):
    """A reply with nothing to run or return. `said` is the part that may go back as the model's turn."""

    def __init__(self, message: str, said: str = "", *, thought: str = "", prose: bool = False) -> None:
        super().__init__(message)
        self.said, self.thought, self.prose = said, thought, prose


Only = Literal["answer", "thought", None]  # what a turn is limited to


class Format(Protocol):
    name: str

    def opening(self, task: "Task") -> list[Message]:
        """The instructions, tools and exemplars: the part that every question shares."""

    def reminder(self, task: "Task") -> str:
        """How to reply, in a sentence."""

    def question(self, text: str, task: "Task") -> Message: ...

    def thought(self, text: str) -> Message:
        """The start of a reply, for the model to go on from."""

    def render(self, step: Step, task: "Task", reply: Reply | None = None) -> list[Message]:
        """A step as messages. Without the reply that it came from, one is made up from the step."""

    def request(self, task: "Task", messages: Sequence[Message], *, only: Only, grammar: bool) -> Request:
        """Ask for the next step, held to a grammar if the model follows one."""

    def read(self, reply: Reply, task: "Task") -> Step:
        """Raise `UnreadableReply` if the reply holds no step."""


@dataclass(frozen=True)
class Task:
    question: str
    formats: tuple[Format, ...]  # the first, unless the model refuses it
    tools: Mapping[str, Tool] = field(default_factory=dict)
    instructions: str = ""
    examples: tuple[Example, ...] = ()
    history: tuple[Example, ...] = ()
    world: World | None = None
    output: AnswerType | None = None
    thoughts: Thoughts = "dense"
    terse: bool = False  # the instructions alone make the system prompt, for a model tuned on its tools
    max_steps: int = 10
    max_observation: int = 10_000  # characters
    temperature: float | None = None
    max_tokens: int | None = None  # for one reply
    settings: Settings = field(
        default_factory=lambda: Settings(edition=EDITION)
    )  # as the run began; a strategy varies the other fields
    reasons_first: bool = False  # chain-of-thought: the one reply reasons, and then answers
    eras: "Eras | None" = field(default=None, repr=False)  # if the agent has changed since the run began

    def as_of(self, era: int) -> "Task":
        """With the settings of that era, wherever a strategy has not put its own."""
        if self.eras is None:
            return self
        first, then = self.eras.tasks[0], self.eras.tasks[era]
        taken = {name: value for name, value in vars(then).items() if vars(self)[name] is vars(first)[name]}
        if "instructions" not in taken and first.instructions in self.instructions:
            taken["instructions"] = self.instructions.replace(first.instructions, then.instructions, 1)
        if "tools" not in taken:
            barred = first.tools.keys() - self.tools.keys()  # then new ones are not let in either
            kept = {name: tool for name, tool in then.tools.items() if not barred or name in self.tools}
            taken["tools"] = kept | {
                n: tool for n, tool in self.tools.items() if tool is not first.tools.get(n)
            }
        return replace(self, **taken)

    @property
    def mode(self) -> Mode:
        return QUESTION if self.world is None else WORLD

    @property
    def command_grammar(self) -> str | None:
        return getattr(self.world, "action_grammar", None)


@dataclass(frozen=True)
class Eras:
    """The task as it was when the run began, and after each change."""

    tasks: Sequence[Task]
    recorded: Mapping[str, int]  # the era of each recorded request, by its key

    def at(self, key: str) -> int:
        return self.recorded.get(key, len(self.tasks) - 1)


Strategy = Callable[[Run, Task], Awaitable[Outcome]]

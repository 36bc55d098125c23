"""What a strategy is given: the question, and the tools, world and format to work with."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from thinkact.core.attachments import Attachment, Upload
from thinkact.core.context import Context
from thinkact.core.errors import Mistake, users_code
from thinkact.core.kinds import Notes, Objection
from thinkact.core.model import Json, Message, Reply, Request, ToolSpec
from thinkact.core.options import Options, SearchStyle
from thinkact.core.run import Run
from thinkact.core.settings import Settings
from thinkact.core.steps import NOT_FOUND, Call, Entailment, Evidence, Example, Outcome, Step

Thoughts = Literal["dense", "sparse", "none"]


@dataclass(frozen=True)
class Mode:
    answers: bool  # there is a question, and an answer ends the run; otherwise only the world can end it
    commands: bool  # an action is a plain command, and there are no other tools
    revisits: bool  # the way to something new often leads through old places, so a repeat is no loop
    thoughts: Thoughts  # as the paper has them
    max_steps: int


QUESTION = Mode(answers=True, commands=False, revisits=False, thoughts="dense", max_steps=10)
WORLD = Mode(answers=False, commands=True, revisits=True, thoughts="sparse", max_steps=50)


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
    polled: bool = False  # meant to be called until its result changes, so that a repeat is no loop
    asks_user: bool = False  # its argument is a question, and the run waits for the user's reply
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
    entailment: Entailment | None = None  # a model that comes with the tool, to check what answers mean
    declines: bool = False  # a call of it is not run: its text is the answer, which is marked as not found
    check_step: "StepHook | None" = None  # a hook that comes with the tool, such as the check of documents

    def for_run(self, question: str, settings: Settings) -> "Tool | None":
        """Return the tool as one run is to have it, or None if that run goes without it."""
        return self

    async def prepare(self) -> None:  # noqa: B027
        """Do what is slow before the run begins, so that no call's time limit has to cover it."""

    def bind(self, args: Json) -> Json:
        """Validate and coerce the model's arguments to JSON values, or raise `Mistake`."""
        return args

    async def needs_approval(self, args: Json, context: Context) -> bool:
        """Tell whether the call with these arguments waits for a person."""
        return self.approval

    def is_same_call(self, args: Json, other: Json) -> bool:
        """Tell whether two sets of arguments make the same call, once defaults are filled in."""
        described = self.spec.parameters.get("properties", {}).items()
        defaults = {name: p["default"] for name, p in described if isinstance(p, dict) and "default" in p}
        return defaults | args == defaults | other

    @abstractmethod
    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        """Do the work. One of `failures` becomes an observation; a `Mistake` does so word for word."""


def entailment_among(tools: Mapping[str, Tool]) -> Entailment | None:
    return next((tool.entailment for tool in tools.values() if tool.entailment), None)


def with_declining_as_answer(step: Step, tools: Mapping[str, Tool]) -> Step:
    """Mark the answer of a step that declares that nothing was found, by its only call or by its answer."""
    tool = tools.get(step.calls[0].tool) if len(step.calls) == 1 else None
    if tool and tool.declines:
        words = " ".join(map(str, step.calls[0].args.values())).strip()
        return Step(step.thought, answer=words or NOT_FOUND, not_found=True)
    return step.as_declared() if any(tool.declines for tool in tools.values()) else step


def as_json_arguments(args: Json) -> Json:
    """Return a program's or a person's arguments as the journal will give them back."""
    with users_code():
        return dict(json.loads(json.dumps(args)))


@runtime_checkable
class ToolSource(Protocol):
    """Tools that come as a set: a library's search and lookup, an MCP server's."""

    async def tools(self) -> Sequence[Tool]:
        """Return the tools. This is called before each run, so keep what is costly."""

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
        """Return the object for a JSON value that `read` or `written` gave."""

    def written(self, value: Any) -> Any:
        """Return a program's own object as a valid JSON value, or raise `Mistake`."""

    def as_validated(self, answer: Any) -> Any:
        """Return the JSON value from which a reader can build the object without validating it."""


class UnreadableReply(Mistake):
    """A reply with nothing to run or return. `said` is the part that may go back as the model's turn."""

    def __init__(self, message: str, said: str = "", *, thought: str = "", prose: bool = False) -> None:
        super().__init__(message)
        self.said, self.thought, self.prose = said, thought, prose


Only = Literal["answer", "thought", None]  # what a turn is limited to


class Format(Protocol):
    name: str

    def opening(self, task: "Task") -> list[Message]:
        """Return the instructions, tools and exemplars: the part that every question shares."""

    def learned(self, task: "Task") -> list[Message]:
        """Return the examples that were chosen for this question. They follow the opening."""

    def reminder(self, task: "Task") -> str:
        """Say in a sentence how to reply."""

    def question(self, text: str, task: "Task") -> Message: ...

    def thought(self, text: str) -> Message:
        """Return the start of a reply, for the model to go on from."""

    def render(self, step: Step, task: "Task", reply: Reply | None = None) -> list[Message]:
        """Write a step as messages. Without the reply that it came from, one is made up from the step."""

    def request(self, task: "Task", messages: Sequence[Message], *, only: Only, grammar: bool) -> Request:
        """Ask for the next step, held to a grammar if the model follows one."""

    def read(self, reply: Reply, task: "Task") -> Step:
        """Raise `UnreadableReply` if the reply holds no step."""

    def remark(self, text: str) -> Message:
        """Return a message to the model that holds outside text, and is no question or observation."""

    def prose(self, reply: Reply) -> str:
        """Return the text of a reply that was not meant to be a step, without any reasoning."""


@dataclass(frozen=True)
class Task(Options):
    """A question with the run's options. A strategy may vary any field with `dataclasses.replace`."""

    question: str
    formats: tuple[Format, ...]  # the first, unless the model refuses it
    tools: Mapping[str, Tool] = field(default_factory=dict)
    _: KW_ONLY
    examples: tuple[Example, ...] = ()
    learned: tuple[Example, ...] = ()  # examples for this question alone
    history: tuple[Example, ...] = ()
    notes: Notes | None = None  # on the oldest turns of `history`, in their place
    files: tuple[Attachment, ...] = ()
    world: World | None = None
    output: AnswerType | None = None
    thoughts: Thoughts = "dense"
    free_parts: int = 0  # the steps that may read on in a long result, beyond `max_steps`
    reasons_first: bool = False  # chain-of-thought: the one reply reasons, and then answers

    @property
    def mode(self) -> Mode:
        return QUESTION if self.world is None else WORLD

    @property
    def command_grammar(self) -> str | None:
        return getattr(self.world, "action_grammar", None)


@dataclass(frozen=True)
class Draft:
    """A step that the model has written, as a `check_step` hook sees it before anything is done."""

    step: Step
    reply: str
    task: Task
    earlier: Sequence[Step]
    objections: Sequence[Objection]  # to the earlier replies for this step
    causes: Collection[str]  # of all objections in this loop so far
    last: bool  # the model cannot be asked again
    memory: Json  # of the stateful tools
    attached: tuple[Call, ...]  # the question's text files, as if they had been read
    is_small: bool  # the model
    may_think: bool  # the reply was a quick one, and the model could be asked to think instead


StepHook = Callable[[Draft], Objection | None]
Strategy = Callable[[Run, Task], Awaitable[Outcome]]

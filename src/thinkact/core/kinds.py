"""Every kind of journal entry that thinkact writes, with its request and result as they are stored.

Stored runs outlive the code, so a field that is added to a shape must be `NotRequired`.
"""

from typing import Any, Literal, NotRequired, Required, final

from typing_extensions import TypedDict

from thinkact.core.attachments import AttachmentJson
from thinkact.core.entry import Kind
from thinkact.core.model import Json, MessageJson, OptionsJson, ReplyJson


class Nothing(TypedDict):
    pass


class Before(TypedDict):
    """The request of a decision, which is recorded only when something was decided."""

    before: str  # the key of the entry that it precedes


END = "end"  # names no entry, so a decision that stands before it is asked for until it is recorded


class NoticeText(TypedDict):
    text: str


class HookResult(TypedDict, total=False):
    """What the hooks said of one value. With none of these, it stands as it is."""

    passed: bool  # said only where there is nothing else to say; false if no hook was asked
    value: Any  # in its place
    retry: str
    stop: str


# For a nested agent's question, a person's arguments and the like, which no reply or output holds.
HOOK = Kind[Before, HookResult]("hook")


class WrittenCall(TypedDict):
    tool: str
    args: Json


class ValidatedCall(WrittenCall):
    error: NotRequired[str]  # why it cannot be run


# The model


class Objection(TypedDict, total=False):
    """Why a reply was not taken as it was written, and what came of that."""

    cause: Required[str]  # "format", "hook", or one that a `check_step` hook names
    notice: str  # for people
    said: str  # the part of the reply that goes back into the prompt
    reason: str  # what the model is told
    prose: bool  # it was an answer in all but its label
    answer_only: bool  # the model's next reply may only answer
    instead: Any  # the answer that stands in its place, so that the model is not asked again
    not_found: bool  # that answer says that the sources hold none
    calls: list[WrittenCall]  # made automatically, in place of the model's own action
    think: bool  # the model's next reply uses its thinking mode
    stop: str  # the loop's stop reason, if it gives up here
    error: str


class Reading(TypedDict):
    """What was made of a reply. It stands, whatever today's code would make of the same text."""

    thought: str
    calls: list[ValidatedCall]
    answer: Any
    not_found: NotRequired[bool]
    hooks: NotRequired[list[HookResult]]  # on the answer, or on each call
    objection: NotRequired[Objection]


class Addition(TypedDict):
    """What a request adds to an earlier one, so that a record grows with its length and not the square."""

    after: str | None  # the earlier one's key
    messages: list[MessageJson]
    options: NotRequired[OptionsJson]  # where they have changed


@final
class Replied(TypedDict):
    model: str
    grammar: NotRequired[str | None]  # where it has changed
    reply: ReplyJson
    reading: NotRequired[Reading]  # unless the model refused, or a user's own strategy asked it


Fault = Literal["overflow", "tools_unsupported", "out_of_time"]


@final
class Faulted(TypedDict):
    """A fault that the loop acts on, so that a resumed run must meet it again."""

    model: str
    grammar: NotRequired[str | None]
    fault: Fault
    message: str


class ContextSize(TypedDict):
    context_size: int | None


class Notes(TypedDict):
    """All that a prompt still holds of its oldest turns or steps."""

    about: Literal["turns", "steps"]
    through: int  # how many have left it
    text: str  # the model's summary
    kept: list[str]  # word for word: what the user said, and the plan


class Limit(TypedDict):
    reason: Literal["max_steps", "loop"]


MODEL = Kind[Addition, Replied | Faulted]("model", reserved=True)
COMPACTION = Kind[Before, ContextSize]("compaction")
SUMMARY = Kind[Nothing, Notes]("summary")  # in the scope of the model calls that wrote it
BUDGET = Kind[Before, NoticeText]("budget", reserved=True)
LIMIT = Kind[Nothing, Limit]("limit")  # in the scope of the step that was not taken
RAISED = Kind[Before, NoticeText](
    "limit_raised"
)  # there too: a limit was raised, so the loop went on after all


# A step


class WrittenStep(TypedDict):
    thought: str
    calls: list[WrittenCall]
    answer: Any
    not_found: NotRequired[bool]
    automatic: NotRequired[bool]


class ValidatedStep(TypedDict):
    order: list[int]  # sorts steps as the code made them, whatever the timing
    calls: list[ValidatedCall]


class EditedThought(TypedDict):
    thought: str
    replaced: str


class Proposed(TypedDict):
    answer: Any


TURN = Kind[WrittenStep, ValidatedStep]("turn", reserved=True)
EDIT = Kind[Before, EditedThought]("edit")


# A call


class Intent(TypedDict):
    tool: str


class Quoted(TypedDict):
    source: str
    text: str
    about: NotRequired[str]


class CallStart(TypedDict):
    """One start of a call that is not repeatable."""

    run: str
    late: str  # the key that its result gets if it comes after a time-out or a stop


class ToolResult(TypedDict):
    text: str  # the whole output
    evidence: NotRequired[list[Quoted] | None]
    files: NotRequired[list[AttachmentJson]]
    memory: NotRequired[Json]  # of the stateful tools, after the call
    error: NotRequired[str | None]
    error_type: NotRequired[str]
    traceback: NotRequired[str]
    in_doubt: NotRequired[CallStart]  # the call may have taken effect, or may yet
    stop: NotRequired[str]  # why the run ends here
    polled: NotRequired[bool]  # the tool is meant to be called again and again, so that is no loop


class Shown(TypedDict):
    text: str  # the part that the model saw
    failed: bool
    clipped: NotRequired[int]  # the length at which the output was cut


class Ran(TypedDict):
    """Code whose variables last, so that it runs again before new code does in another process."""

    code: str
    read: dict[str, str]  # a digest of each file and table
    called_tools: bool


class Waiting(TypedDict, closed=True):
    reason: str  # the kind of the decision
    tool: str
    args: Json
    key: str  # where the decision will stand
    late: NotRequired[str]  # where a result may come that makes the decision needless
    problem: NotRequired[str]  # why the call no longer fits its tool


class DecisionJson(TypedDict):
    allow: bool
    args: NotRequired[Json | None]
    reason: NotRequired[str | None]
    reply: NotRequired[str]  # to a question


# On disk before a tool that is not repeatable begins. With no `tool` after it, the call is in doubt.
INTENT = Kind[Nothing, Intent]("intent")
TOOL = Kind[WrittenCall, ToolResult]("tool", reserved=True)
LATE = Kind[Nothing, ToolResult]("late")  # written by the tool's thread, whoever holds the run's lock by then
REPEAT = Kind[Before, CallStart]("repeat")  # this call is the same as one in doubt
OBSERVATION = Kind[Nothing, Shown]("observation", reserved=True)
CODE = Kind[Nothing, Ran]("code")
WAITING = Kind[Nothing, Waiting]("waiting", reserved=True)
APPROVAL = Kind[Before, DecisionJson]("approval")
DOUBT = Kind[Before, DecisionJson]("doubt")
QUESTION = Kind[Before, DecisionJson]("question")  # what the user replied to a call of `ask_user`
SETTINGS = Kind[Nothing, Json]("settings")  # of an agent used as a tool, or those that have changed


# A world


class Command(TypedDict):
    action: str | None  # None resets


@final
class Seen(TypedDict):
    text: str
    done: bool
    reward: float


@final
class Raised(TypedDict, closed=True):
    text: str
    error: str
    error_type: str
    traceback: str


WORLD = Kind[Command, Seen | Raised]("world")


# A strategy


class VoteCount(TypedDict):
    answer: Any
    count: int


class Tally(TypedDict):
    votes: list[VoteCount]
    samples: NotRequired[int]


class Judged(TypedDict):
    complaint: Any  # whatever the judge returned; nothing if it was content


VOTES = Kind[Nothing, Tally]("votes", reserved=True)
JUDGEMENT = Kind[Proposed, Judged]("judgement")
NOTICE = Kind[Nothing, NoticeText]("notice", reserved=True)

KINDS: dict[str, Kind[Any, Any]] = {
    kind.name: kind for kind in list(vars().values()) if isinstance(kind, Kind)
}

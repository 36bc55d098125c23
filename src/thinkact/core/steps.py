"""The paper's words: a step is a thought, its actions and their observations."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from thinkact.core.attachments import Attachment, read_attachments
from thinkact.core.kinds import ToolResult
from thinkact.core.model import Json, Usage

StopReason = Literal[
    "answered", "max_steps", "loop", "format", "budget", "refused", "stopped", "paused", "failed", "running"
]
WORLD_TOOL = "act"  # the one tool of a run in a world; its one argument is `action`
CODE_TOOL = "run_python"
NOT_FOUND = "I could not find it in the documents."
NOT_FOUND_TOOL = "not_found"  # a call of it is an answer: it ends the run, and has no observation


@dataclass(frozen=True)
class Evidence:
    """The part of an observation that came, word for word, from `source`."""

    source: str
    text: str
    about: str = ""  # what the text is about without saying so: its title and headings


@dataclass(frozen=True)
class Citation:
    step: int  # counted from 1; 0 for an earlier turn of the conversation
    source: str
    quote: str


ClaimVerdict = Literal["supported", "unsupported", "invented", "contradicted"]
# Of a premise and a statement: the probabilities that the one contradicts the other, and that it entails it.
Entailment = Callable[[str, str], tuple[float, float]]


@dataclass(frozen=True)
class Claim:
    """A sentence or row of an answer."""

    text: str
    verdict: ClaimVerdict
    citations: tuple[Citation, ...] = ()

    @property
    def doubt(self) -> str:
        """What a reader should know of a claim that is not supported."""
        if self.verdict == "supported":
            return ""
        if self.verdict == "contradicted":
            return "Its source says otherwise."
        return "Not confirmed by this." if self.citations else "No source."


@dataclass(frozen=True)
class Call:
    tool: str
    args: Json
    observation: str | None = None  # what the model saw; None until the call ends
    error: str | None = None
    evidence: tuple[Evidence, ...] | None = None  # None: the tool itself is the source
    steps: tuple["Step", ...] = ()  # those of an agent used as a tool, or the calls that code made
    seconds: float = 0.0
    late: str | None = None  # how it ended, where that was after a time-out or a stop
    files: tuple[Attachment, ...] = ()  # the images and PDFs that it returned


@dataclass(frozen=True)
class Step:
    thought: str = ""
    calls: tuple[Call, ...] = ()
    answer: Any = None
    scope: str = ""  # where its effects are in the journal, such as `react/4`
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    replaced_thought: str | None = None  # the model's own, where a person edited it
    model: str = field(default="", compare=False)  # the one that wrote it
    not_found: bool = False  # the model declared that its sources hold no answer, and `answer` says so
    automatic: bool = False  # thinkact chose the action, and not the model

    def as_declared(self) -> "Step":
        """Read the answer `not_found[words]`, which is how the text format writes that call."""
        said = self.answer.strip() if isinstance(self.answer, str) else ""
        if not said.startswith(f"{NOT_FOUND_TOOL}["):
            return self
        words = said.removeprefix(f"{NOT_FOUND_TOOL}[").removesuffix("]").strip()
        return replace(self, answer=words or NOT_FOUND, not_found=True)


@dataclass(frozen=True)
class Pending:
    """A call that waits for a person.

    The reason is `approval`, a `question` of the model's, or `doubt` because it began and left no result.
    """

    reason: str
    tool: str
    args: Json
    key: str
    problem: str = ""  # why it cannot run: its tool has changed, or a person's arguments did not fit


@dataclass(frozen=True)
class Example:
    """A worked question: an exemplar, or an earlier turn of a conversation."""

    question: str
    steps: tuple[Step, ...]
    files: tuple[Attachment, ...] = ()  # the question's
    unended_run: str = ""  # for a turn that may yet go on, its run's id
    tools: tuple[str, ...] = ()  # for an exemplar that has tools of its own, a line on each
    copy_of: str = ""  # for a good run, its id, so that deleting it can find this copy

    def to_json(self) -> Json:
        """Return only what a prompt shows and a later answer may cite, as JSON."""

        def written(call: Call) -> Json:
            quoted = {"evidence": list(map(asdict, call.evidence))} if call.evidence is not None else {}
            return quoted | {
                "tool": call.tool,
                "args": call.args,
                "observation": call.observation,
                "error": call.error,
            }

        steps = [
            {"thought": s.thought, "calls": list(map(written, s.calls)), "answer": s.answer}
            | ({"not_found": True} if s.not_found else {})
            for s in self.steps
        ]
        files = {"files": [file.to_json() | {"needed": False} for file in self.files]} if self.files else {}
        unended = {"unended_run": self.unended_run} if self.unended_run else {}
        tools = {"tools": list(self.tools)} if self.tools else {}
        source = {"copy_of": self.copy_of} if self.copy_of else {}
        return {"question": self.question, "steps": steps, **files, **unended, **tools, **source}

    @classmethod
    def from_json(cls, data: Json) -> "Example":
        def call(written: Json) -> Call:
            quoted = written.get("evidence")
            evidence = None if quoted is None else tuple(Evidence(**one) for one in quoted)
            return replace(Call(**written), evidence=evidence)

        steps = (
            Step(s["thought"], tuple(map(call, s["calls"])), s["answer"], not_found="not_found" in s)
            for s in data["steps"]
        )
        files = read_attachments(data.get("files", ()))
        unended, tools = data.get("unended_run", ""), tuple(data.get("tools", ()))
        return cls(data["question"], tuple(steps), files, unended, tools, data.get("copy_of", ""))


@dataclass(frozen=True)
class Outcome:
    """How a strategy ended."""

    answer: Any
    stop_reason: StopReason = "answered"
    branch: str = ""  # the strategy that answered
    error: str | None = None
    details: Json = field(default_factory=dict)  # votes, attempts, a world's `reward`
    steps: tuple[Step, ...] = ()


def read_evidence(result: ToolResult) -> tuple[Evidence, ...] | None:
    quoted = result.get("evidence")
    if quoted is None:
        return None
    return tuple(Evidence(part["source"], part["text"], part.get("about", "")) for part in quoted)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def arguments_text(args: Json, *, bare: bool | None = None) -> str:
    """Write `Paris` if `bare`, or else `city="Paris", days=2`. By default, one argument of text is bare."""
    if bare is None:
        bare = [type(value) for value in args.values()] == [str]
    if bare:
        return as_text(*args.values())
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in args.items())


def call_text(tool: str, args: Json, *, bare: bool | None = None) -> str:
    """Write a call in the paper's notation, as both the model and a person read it."""
    return f"{tool}[{arguments_text(args, bare=bare)}]"

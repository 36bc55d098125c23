"""A run as its readers see it, made from the journal alone: no strategy code is run."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, Generic, cast

from typing_extensions import TypeVar

from thinkact.core.attachments import read_attachments
from thinkact.core.entry import Entry
from thinkact.core.journal import Journal, usage_of
from thinkact.core.kinds import (
    APPROVAL,
    DOUBT,
    EDIT,
    HOOK,
    LATE,
    MODEL,
    OBSERVATION,
    TOOL,
    TURN,
    WAITING,
    ValidatedCall,
    ValidatedStep,
    WrittenCall,
    WrittenStep,
)
from thinkact.core.model import Json, Usage
from thinkact.core.record import Cited, Grounding, Judged, Record, Summary
from thinkact.core.scope import Scope
from thinkact.core.steps import (
    Call,
    Citation,
    Claim,
    ClaimVerdict,
    Entailment,
    Pending,
    Step,
    StopReason,
    read_evidence,
)
from thinkact.grounding.verdict import judge

A = TypeVar("A", default=Any, covariant=True)  # the answer's type
_Turn = Entry[WrittenStep, ValidatedStep]
_NEAREST = 3
_LATE_SHOWN = 10_000  # characters


@dataclass(frozen=True)
class Result(Generic[A]):
    id: str
    question: str
    answer: A | None
    stop_reason: StopReason
    grounded: bool
    citations: list[Citation]
    steps: list[Step] = field(repr=False)
    usage: Usage
    seconds: float = 0.0
    cost: float | None = None  # at the budget's prices
    error: str | None = None
    branch: str = ""
    details: Json = field(default_factory=dict)
    pending: list[Pending] = field(default_factory=list)
    parent: str | None = None
    not_found: bool = False  # the model declared that its sources hold no answer
    nearest: list[Citation] = field(default_factory=list)  # if so, the passages that came closest
    owner: str | None = None
    session: str | None = None
    claims: list[Claim] = field(default_factory=list, repr=False)  # the answer's sentences and rows
    withheld: bool = False  # some or all of the model's answer was taken out, and `answer` says why

    def to_json(self) -> Json:
        """Return the result as plain JSON values."""
        answer: object = self.answer
        if not isinstance(answer, str | None):
            from pydantic_core import to_jsonable_python

            answer = to_jsonable_python(answer)
        fields = json.dumps({**vars(self), "answer": answer}, default=asdict)
        return dict(json.loads(fields, parse_constant=str))  # strict JSON has no NaN

    def _repr_html_(self) -> str:
        from thinkact.html.page import result_html

        return result_html(self)


def read_result(record: Record, entries: Iterable[Entry]) -> Result:
    journal = Journal(entries)
    summary = record.summary or Summary(error=None if record.running else "The run was interrupted.")
    steps, answer = read_steps(journal), summary.get("answer")
    grounding = summary.get("grounding") or Grounding(grounded=False, not_found=False, citations=[])
    cited = {
        place: Citation(one["step"], one["source"], one["quote"])
        for place, one in enumerate(grounding["citations"])
        if 0 <= one["step"] <= len(steps)
    }
    claims = [
        Claim(
            one["text"],
            cast(ClaimVerdict, one["verdict"]),
            tuple(filter(None, map(cited.get, one["citations"]))),
        )
        for one in grounding.get("claims", ())
    ]
    withheld = grounding.get("withheld", False)
    return Result(
        id=record.id,
        question=record.question,
        answer=answer,
        stop_reason=cast(StopReason, summary.get("stop_reason", "paused")),  # a strategy may coin its own
        grounded=grounding["grounded"],
        citations=list(cited.values()),
        steps=steps,
        usage=usage_of(journal),
        seconds=summary.get("seconds", 0.0),
        cost=summary.get("cost"),
        error=summary.get("error"),
        branch=summary.get("branch", ""),
        details=summary.get("details", {}),
        pending=[] if record.finished else waiting_calls(journal),
        parent=record.parent,
        not_found=grounding["not_found"],
        nearest=_nearest(steps) if grounding["not_found"] or (withheld and not cited) else [],
        owner=record.owner,
        session=record.session,
        claims=claims,
        withheld=withheld,
    )


def waiting_calls(journal: Journal, *, settled_too: bool = False) -> list[Pending]:
    """List the calls that wait for a person. `settled_too` adds those with a late result that is unused."""
    latest = {entry.result["key"]: entry.result for entry in WAITING.among(journal)}
    return [
        Pending(call["reason"], call["tool"], call["args"], call["key"], call.get("problem", ""))
        for call in latest.values()
        if call["key"] not in journal
        and not _is_given_up(journal, Scope.of(call["key"]).caller)
        and not journal.first(TOOL, Scope.of(call["key"]))
        and (settled_too or call.get("late", "") not in journal)
    ]


def _is_given_up(journal: Journal, caller: Scope) -> bool:
    """The call of a nested agent may be denied as a whole, once that agent is gone."""
    return bool(caller and (journal.first(TOOL, caller) or _is_given_up(journal, caller.caller)))


def call_at(journal: Journal, scope: Scope) -> WrittenCall | None:
    """Return the call in this scope, with the arguments that it runs with: a person's, where they were
    changed.
    """
    if done := journal.first(TOOL, scope):
        return done.request
    turn, approval = journal.first(TURN, scope.step), journal.last(APPROVAL, scope)
    if not turn or scope.call is None or scope.call >= len(turn.result["calls"]):
        return None
    checked, edited = turn.result["calls"][scope.call], approval and approval.result.get("args")
    if hooked := journal.first(HOOK, scope):
        edited = hooked.result.get("value", edited)
    return WrittenCall(tool=checked["tool"], args=edited if isinstance(edited, dict) else checked["args"])


def _late_text(done: Entry | None, own: list[Entry]) -> str | None:
    """Nothing where the late result has become the call's own."""
    late = next(LATE.among(reversed(own)), None)
    if not late or (done and done.result == late.result and not any(DOUBT.among(own))):
        return None
    return str(late.result.get("text", ""))[:_LATE_SHOWN] or "(no output)"


def grounding_of(
    record: Record, answer: Any, steps: Sequence[Step], entailment: Entailment | None = None
) -> Grounding:
    history = record.settings.history
    given = " ".join([record.settings.instructions, *(turn.question for turn in history)])
    earlier = [step for turn in history for step in turn.steps]
    verdict = judge(record.question, answer, steps, given, earlier=earlier, entailment=entailment)
    places = {one: place for place, one in enumerate(verdict.citations)}
    return Grounding(
        grounded=verdict.grounded,
        not_found=verdict.not_found,
        citations=[Cited(step=one.step, source=one.source, quote=one.quote) for one in places],
        claims=[
            Judged(text=claim.text, verdict=claim.verdict, citations=[places[c] for c in claim.citations])
            for claim in verdict.claims
        ],
        withheld=verdict.withheld,
    )


def _nearest(steps: Sequence[Step]) -> list[Citation]:
    """The first search is the closest to the question, and shows its best first."""
    found = (
        Citation(number, part.source, part.text)
        for number, step in enumerate(steps, 1)
        for call in step.calls
        for part in call.evidence or ()
    )
    return list(islice(found, _NEAREST))


def read_steps(entries: Iterable[Entry]) -> list[Step]:
    journal = Journal(entries)
    by_scope = journal.by_scope()
    turns_under: defaultdict[Scope, list[_Turn]] = defaultdict(list)  # by the call that they are nested in
    for turn in TURN.among(journal):
        turns_under[turn.scope.caller].append(turn)

    def steps_under(scope: Scope) -> list[Step]:
        return [step(turn) for turn in sorted(turns_under[scope], key=lambda turn: turn.result["order"])]

    def step(turn: _Turn) -> Step:
        scope = turn.scope
        calls = tuple(call(scope / index, checked) for index, checked in enumerate(turn.result["calls"]))
        own, edit = by_scope[scope], journal.first(EDIT, scope)
        return Step(
            *(turn.request["thought"], calls, turn.request["answer"], str(scope)),
            usage=usage_of(own),
            seconds=sum(entry.seconds for entry in own) + max((call.seconds for call in calls), default=0),
            replaced_thought=edit.result.get("replaced") if edit else None,
            model=next((entry.result["model"] for entry in MODEL.among(reversed(own))), ""),
            not_found="not_found" in turn.request,
            automatic="automatic" in turn.request,
        )

    def call(scope: Scope, checked: ValidatedCall) -> Call:
        done, seen = journal.first(TOOL, scope), journal.first(OBSERVATION, scope)
        return Call(
            checked["tool"],
            (call_at(journal, scope) or checked)["args"],
            observation=seen.result["text"] if seen else None,
            error=seen.result["text"] if seen and seen.result["failed"] else None,
            evidence=read_evidence(done.result) if done else None,
            steps=tuple(steps_under(scope)),
            seconds=sum(entry.seconds for entry in by_scope[scope] if not LATE.matches(entry)),
            late=_late_text(done, by_scope[scope]),
            files=read_attachments(done.result.get("files", ())) if done else (),
        )

    return steps_under(Scope())

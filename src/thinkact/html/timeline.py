"""A run's steps laid out for a page: numbered, under headings, with the cited quotes marked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from thinkact.core.entry import Entry
from thinkact.core.journal import Journal, usage_of
from thinkact.core.kinds import APPROVAL, BUDGET, DOUBT, MODEL, NOTICE, RAISED, SUMMARY, WORLD
from thinkact.core.scope import CHANGED, Scope
from thinkact.core.steps import Call, Citation, Claim, Pending, Step
from thinkact.html.filters import text as written
from thinkact.html.marked_text import Block, blocks
from thinkact.language.words import keywords

_BRANCHES = {"react": "ReAct", "cot": "Chain of thought", "act": "Act", "plan-react": "Plan, then ReAct"}
_LINE = re.compile(".+")
_EDITED = "Allowed with these arguments, which a person changed"
_DECISIONS = {
    (APPROVAL.name, True): "Allowed",
    (APPROVAL.name, False): "Denied",
    (DOUBT.name, True): "Run again after an interruption",
    (DOUBT.name, False): "Not run again after an interruption",
}


class ShownRun(Protocol):
    """Names what the layout needs of a `Result`."""

    @property
    def answer(self) -> object: ...
    @property
    def claims(self) -> Sequence[Claim]: ...
    @property
    def steps(self) -> Sequence[Step]: ...
    @property
    def citations(self) -> Sequence[Citation]: ...
    @property
    def nearest(self) -> Sequence[Citation]: ...
    @property
    def pending(self) -> Sequence[Pending]: ...


@dataclass
class ShownCall:
    call: Call
    nested: list["ShownStep"]
    decision: str
    waits: str  # for what, if it does
    marks: dict[tuple[int, int], str] = field(default_factory=dict)  # a quote's span -> its anchor

    def blocks(self) -> Iterator[Block[str]]:
        return blocks(self.call.observation or "", self.marks, tables=self.call.tool == "sql")


@dataclass
class ShownStep:
    step: Step
    number: str  # empty where the model was asked and no step came of it
    anchor: str
    calls: list[ShownCall] = field(default_factory=list)
    heading: str = ""  # on the first step of a sample, an attempt or a fallback
    opening: str = ""  # what a world said before the first step
    notices: list[str] = field(default_factory=list)
    summaries: list[Entry] = field(default_factory=list)  # written to make room in this step's prompt

    @property
    def purpose(self) -> str:
        """Return `plan` or `lesson` for a thought that no action follows."""
        name = Scope(self.step.scope).name
        return "" if name.isdecimal() else name

    @property
    def by_code(self) -> bool:
        """Whether `run_python` code made its call, so that no model was asked."""
        return self.step.automatic and Scope(self.step.scope).parent.name == "code"

    @property
    def editable(self) -> bool:
        return self.number.isdecimal() and not self.purpose


class Timeline:
    """Lays out a run. `prefix` keeps several runs' anchors apart, and `entries` supply the notices."""

    def __init__(self, result: ShownRun, entries: Sequence[Entry] = (), prefix: str = "") -> None:
        self.result, self.prefix = result, prefix
        self._by_scope = Journal(entries).by_scope()
        self._shown: dict[str, ShownStep] = {}
        self.steps = self._lay_out(result.steps, "", f"{prefix}step")
        self.steps += self._failed_attempts()
        for entry in SUMMARY.among(entries):
            self._shown[entry.scope.parent].summaries.append(entry)
        self._place_notices(entries)
        shown = result.citations or result.nearest
        self.sources = [(cited, self._mark(cited, n)) for n, cited in enumerate(shown, 1)]

    def answer(self) -> tuple[list[Block[Claim]], list[Claim]]:
        """Return the answer with each claim marked where it stands, and any claims that are not in it."""
        text, at = written(self.result.answer), 0
        marks, apart = dict[tuple[int, int], Claim](), list[Claim]()
        for claim in self.result.claims if self.result.citations else ():
            if (start := text.find(claim.text, at)) < 0:
                apart.append(claim)
            else:
                marks[start, (at := start + len(claim.text))] = claim
        return list(blocks(text, marks, tables=isinstance(self.result.answer, str))), apart

    def _lay_out(self, steps: Sequence[Step], outer: str, anchor: str) -> list[ShownStep]:
        branches = [Scope(step.scope).parent for step in steps]
        several, laid = len(set(branches)) > 1, []
        for index, step in enumerate(steps):
            shown = self._shown[step.scope] = ShownStep(step, f"{outer}{index + 1}", f"{anchor}-{index + 1}")
            shown.calls = [self._call(shown, place) for place in range(len(step.calls))]
            if index == 0 or branches[index] != branches[index - 1]:
                shown.heading = _heading(branches[index]) if several else ""
                resets = WORLD.among(self._by_scope[branches[index]])
                shown.opening = next((str(entry.result.get("text", "")) for entry in resets), "")
            laid.append(shown)
        return laid

    def _call(self, shown: ShownStep, place: int) -> ShownCall:
        call, scope = shown.step.calls[place], Scope(shown.step.scope) / place
        own = self._by_scope[scope]
        decided = [*list(APPROVAL.among(own))[-1:], *DOUBT.among(own)]
        decisions = (
            _EDITED
            if entry.result.get("allow") and entry.result.get("args") is not None
            else _DECISIONS[entry.kind, bool(entry.result.get("allow"))]
            for entry in decided
        )
        return ShownCall(
            call,
            self._lay_out(call.steps, f"{shown.number}.", f"{shown.anchor}-{place}"),
            decision="; ".join(decisions),
            waits=next((one.reason for one in self.result.pending if Scope.of(one.key) == scope), ""),
        )

    def _failed_attempts(self) -> list[ShownStep]:
        """Replies that were unreadable, refused or cut off are the ones that most need to be seen."""
        found: list[ShownStep] = []
        for own, entries in self._by_scope.items():
            asked = list(MODEL.among(entries))
            has_summary = any(SUMMARY.among(entries))  # which belongs to the step that it made room for
            scope = own.parent if has_summary else own
            if (asked or has_summary) and scope not in self._shown:
                step = Step(scope=scope, usage=usage_of(asked), seconds=sum(entry.seconds for entry in asked))
                found.append(ShownStep(step, "", f"{self.prefix}attempt-{len(found) + 1}"))
                self._shown[scope] = found[-1]
        return found

    def _place_notices(self, entries: Sequence[Entry]) -> None:
        """One that was made between steps goes with the next step of its branch."""
        held: defaultdict[str, list[str]] = defaultdict(list)
        for entry in entries:
            shown = self._shown.get(entry.scope)
            if shown:
                shown.notices += held.pop(entry.scope.parent, []) + held.pop(Scope(CHANGED), [])
            if NOTICE.matches(entry) or BUDGET.matches(entry) or RAISED.matches(entry):
                (shown.notices if shown else held[entry.scope]).append(entry.result["text"])
        self.last_notices = [text for texts in held.values() for text in texts]

    def _mark(self, cited: Citation, number: int) -> str:
        """Mark the quote, and return its anchor. Quotes that overlap share a mark."""
        if not cited.step:  # it is from an earlier turn
            return ""
        step = self.steps[cited.step - 1]
        holders = [shown for shown in step.calls if cited.quote in (shown.call.observation or "")]
        if not holders:
            return step.anchor
        shown = max(holders, key=lambda one: _source_match(one.call, cited))
        seen = shown.call.observation or ""
        parts = (part.text for part in shown.call.evidence or () if part.source == cited.source)
        origin = next((seen.find(text) for text in parts if cited.quote in text and text in seen), 0)
        claimed = keywords(" ".join(claim.text for claim in self.result.claims if cited in claim.citations))
        # Several rows may end in the same words, and the claim tells which is meant.
        lines = (line for line in _LINE.finditer(seen, origin) if cited.quote in line[0])
        line = max(lines, key=lambda line: len(claimed & keywords(line[0])), default=None)
        start = seen.find(cited.quote, line.start() if line else origin)
        end = start + len(cited.quote)
        for (other_start, other_end), anchor in shown.marks.items():
            if start < other_end and other_start < end:
                return anchor
        return shown.marks.setdefault((start, end), f"{self.prefix}quote-{number}")


def _source_match(call: Call, cited: Citation) -> int:
    """How well the call fits the citation's source, for when several of a step's calls hold the quote."""
    if call.evidence is not None:
        return sum(part.source == cited.source for part in call.evidence)
    parts = [f"{call.tool}(", *(f"{name}={value!r}" for name, value in call.args.items())]
    return 0 if call.error else sum(text in cited.source for text in parts)


def _heading(branch: Scope) -> str:
    """`vote/7/cot` is sample 8, and `reflexion.1/react` is attempt 2."""
    shown: list[str] = []
    for name in branch.own_names:
        if attempt := re.fullmatch(r"reflexion(?:\.(\d{1,9}))?", name):
            shown.append(f"Attempt {int(attempt[1] or 0) + 1}")
        elif re.fullmatch(r"\d{1,9}", name) and shown and Scope(shown[-1]).name == "vote":
            shown[-1] = f"Sample {int(name) + 1}"
        else:
            shown.append(_BRANCHES.get(name, name))
    return " · ".join(shown)

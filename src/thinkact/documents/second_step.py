"""What follows a reply that is not good enough: a second search, the whole section, or thinking."""

import re
from collections.abc import Sequence

from thinkact import prompts
from thinkact.core.kinds import Objection, WrittenCall
from thinkact.core.steps import Call, Step, as_text
from thinkact.core.task import Draft
from thinkact.grounding.calculations import CONVERSIONS
from thinkact.grounding.evidence import TermIndex
from thinkact.grounding.quantities import Quantity
from thinkact.grounding.question import Question, without_unit
from thinkact.grounding.terms import Text
from thinkact.grounding.verdict import Verdict
from thinkact.language.sentences import clauses, questions_in, sentences
from thinkact.language.sums import Sum, written_sums
from thinkact.language.words import keywords

GAVE_UP = "not found"  # the cause of an objection to a reply that declined
_THINKS, _SUM = "thinks", "sum"
_LIST = re.compile(r"(?:[,、] ?[^,、.]{1,25}){3}[,、.]|(?:\n[-*•\d].*){3}")  # of several short items
_MOST_SEARCHES = 2  # a small model that has not answered by then only wanders
_MOST_NAMES = 2
_MOST_SUMS = 6


def second_step(draft: Draft, verdict: Verdict | None) -> Objection | None:
    """Each is taken once in a run at most, so that a question costs only so much."""
    task, step = draft.task, draft.step
    if task.search != "library" or task.effort == "low" or draft.last or not draft.earlier:
        return None
    made = [call for earlier in draft.earlier for call in _on_documents(draft, earlier.calls)]
    searched = made if made and made[0].tool == "search" else []  # reading a long file takes many calls
    declines = step.not_found or bool(verdict and verdict.not_found)
    searches_again = draft.is_small and bool(searched and _on_documents(draft, step.calls))
    is_stuck = searches_again and (len(searched) >= _MOST_SEARCHES or _words(step.calls) <= _words(searched))
    lacks_a_fact = searches_again or (draft.is_small and declines)
    bridge = _bridge(draft) if lacks_a_fact and len(searched) == 1 and not draft.causes else []
    unread = (
        _unread(draft) if declines or (is_stuck and not bridge) or _LIST.search(as_text(step.answer)) else []
    )
    think = draft.may_think and bool(declines or is_stuck or bridge)
    further = Objection(
        cause=GAVE_UP if declines else "second step", think=think, answer_only=_must_end(draft)
    )
    if calls := [*unread, *bridge]:
        doing = ["reads the best section whole"] * len(unread) + ["follows a name that it found"] * len(
            bridge
        )
        return further | {"calls": calls, "notice": f"Before it answers, the agent {' and '.join(doing)}."}
    if is_stuck and _must_end(draft):
        reason = prompts.message("documents.answer_now")
        return further | {
            "reason": reason,
            "notice": "The model has searched enough, and is asked to answer.",
        }
    if declines and think:
        return further | {"notice": "The quick reply has no answer, so the model thinks."}
    if draft.may_think and searched and not searches_again and (reason := _reason_to_think(draft, verdict)):
        return Objection(cause=_THINKS, think=True, notice=f"{reason}, so the model thinks.")
    return _for_arithmetic(draft, verdict)


def _reason_to_think(draft: Draft, verdict: Verdict | None) -> str:
    """Where a quick reading of the passages is most often wrong."""
    step, question = draft.step, draft.task.question
    if any(call.tool == "calculate" for call in step.calls) or _computes(verdict):
        return "The quick reply computes"
    if step.answer is None:
        return ""
    if verdict and verdict.grounded and _leaves_out_a_figure(Question(question), step, verdict):
        return "The quick reply leaves out a figure of the question"
    queries = [str(call.args.get("query", "")) for one in draft.earlier for call in one.calls]
    asked = [question, *queries]
    if any(questions_in(one, 2)[1:] for one in asked) or clauses(_asking(question), 2)[1:]:
        return "The question has several parts"
    return ""


def _leaves_out_a_figure(question: Question, step: Step, verdict: Verdict) -> bool:
    """Then the answer gives the documents' rule or example, and does not apply it to the asker's case."""
    used = TermIndex(Text(as_text(step.answer)), *(Text(one.quote) for one in verdict.citations))
    own = (one for one in question.figures if isinstance(one, Quantity))
    return any(one not in used for one in own if one not in map(without_unit, question.subjects))


def _computes(verdict: Verdict | None) -> bool:
    return bool(verdict and any(one.is_computed for one in verdict.checked))


def _asking(question: str) -> str:
    """The sentence that asks."""
    parts = sentences(question) or [question]
    return next((one for one in parts if one.endswith("?")), parts[-1])


def _must_end(draft: Draft) -> bool:
    """An agent with other tools may still have work for them."""
    return draft.is_small and all(
        tool.documents or name == "calculate" for name, tool in draft.task.tools.items()
    )


def _on_documents(draft: Draft, calls: Sequence[Call]) -> list[Call]:
    """A query on a table that a search has shown is no second search."""
    searches = (call for call in calls if call.tool != "sql")
    return [call for call in searches if (tool := draft.task.tools.get(call.tool)) and tool.documents]


def _words(calls: Sequence[Call]) -> set[str]:
    return keywords(" ".join(str(value) for call in calls for value in call.args.values()))


def _bridge(draft: Draft) -> list[WrittenCall]:
    """A search for the names that the model took from its passages, unless it asks about them itself."""
    asked = keywords(draft.task.question) | _words([call for step in draft.earlier for call in step.calls])
    seen = " ".join(part.text for step in draft.earlier for c in step.calls for part in c.evidence or ())
    thought = Text(draft.step.thought)
    names = [name.written for name in dict.fromkeys(thought.names) if name not in thought.openers]
    names = [name for name in names if name in seen and keywords(name) - asked]
    if not 0 < len(names) <= _MOST_NAMES or any(keywords(name) <= _words(draft.step.calls) for name in names):
        return []
    return [WrittenCall(tool="search", args={"query": f"{', '.join(names)}: {_asking(draft.task.question)}"})]


def _for_arithmetic(draft: Draft, verdict: Verdict | None) -> Objection | None:
    calculator = draft.task.tools.get("calculate")
    if not (verdict and draft.is_small and calculator) or _SUM in draft.causes:
        return None
    # Asked to write its sum again, a small model often writes another.
    sums = written_sums(f"{draft.step.thought}\n{as_text(draft.step.answer)}")[-_MOST_SUMS:]
    doubted = TermIndex(*(Text(one.text) for one in verdict.claims if one.verdict != "supported"))
    gives_the_figure = any(figure in doubted for one in sums for figure in Text(one.result).figures)
    if calculator.general and gives_the_figure and _have_sources(sums, draft):
        calls = [WrittenCall(tool="calculate", args={"expression": one.expression}) for one in sums]
        notice = "Before it answers, the agent checks the model's arithmetic."
        return Objection(cause=_SUM, notice=notice, calls=calls, answer_only=_must_end(draft))
    if _computes(verdict) and set(draft.causes) <= {_THINKS}:
        notice, reason = "The model is asked to check its sum.", prompts.message("documents.use_calculator")
        return Objection(cause=_SUM, notice=notice, said=draft.reply, reason=reason)
    return None


def _have_sources(sums: Sequence[Sum], draft: Draft) -> bool:
    """A calculation on numbers that were worked out in the head would get a right answer withheld."""
    seen = (call.observation or "" for step in draft.earlier for call in step.calls)
    known = TermIndex(*map(Text, [draft.task.question, *seen, " ; ".join(map(str, CONVERSIONS))]))
    for one in sums:
        if any(figure not in known for figure in Text(one.expression.replace(" ", " ; ")).figures):
            return False
        known.add(0, Text(one.result))
    return True


def _unread(draft: Draft) -> list[WrittenCall]:
    # Ours has the longer name if a tool of the user's has the usual one.
    reader = next(
        (name for name in ("library_read_document", "read_document") if name in draft.task.tools), ""
    )
    has_read = any(call.tool == reader for step in draft.earlier for call in step.calls)
    if reader and "unread" in draft.memory and not has_read:
        return [WrittenCall(tool=reader, args=draft.memory["unread"])]
    return []

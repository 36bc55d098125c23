"""The hook that documents bring to an agent: nothing is fetched twice, and no answer goes beyond them."""

from dataclasses import replace

from thinkact import prompts
from thinkact.core.kinds import Objection
from thinkact.core.steps import NOT_FOUND, Call, Step, as_text
from thinkact.core.task import Draft, Task, entailment_among
from thinkact.documents.second_step import GAVE_UP, second_step
from thinkact.grounding.verdict import WITHHELD, Verdict, judge
from thinkact.language.words import title_key


def check_step(draft: Draft) -> Objection | None:
    """Object to a repeated call, to a reply that needs more work, or to an answer with no support."""
    verdict = _verdict(draft)
    if further := second_step(draft, verdict):
        return further
    if _is_repeat(draft):
        repeats = sum(one["cause"] == "repeat" for one in draft.objections)
        if repeats > 1:
            return Objection(cause="repeat", stop="loop", error="The model kept asking for the same search.")
        return Objection(
            cause="repeat",
            notice="The model asked for the same search again, so it was not run.",
            reason=prompts.message("documents.answer_now" if repeats else "documents.searched_already"),
            answer_only=bool(repeats),
        )
    return _objection(draft, verdict) if verdict else None


def _is_repeat(draft: Draft) -> bool:
    if draft.last or draft.task.search == "page" or not draft.step.calls:
        return False
    made = {_key(call, draft.task) for step in draft.earlier for call in step.calls if not call.error}
    return all(_key(call, draft.task) in made - {""} for call in draft.step.calls)


def _key(call: Call, task: Task) -> str:
    """The same words in another order or case are the same query."""
    if (tool := task.tools.get(call.tool)) and tool.documents and not tool.stateful:
        return repr((call.tool, sorted(({"part": 1} | call.args).items())))
    query = title_key(str(call.args.get("query", ""))) if call.tool == "search" else ""
    return " ".join(sorted(query.split()))


def _verdict(draft: Draft) -> Verdict | None:
    task, answer = draft.task, draft.step.answer
    if answer is None or not task.check_answers or task.output:
        return None
    earlier = [step for turn in task.history for step in turn.steps]
    own = (tool.spec.description for tool in task.tools.values() if not tool.general)
    given = " ".join([task.instructions, *own, *(turn.question for turn in task.history)])
    steps = [Step(calls=draft.attached), *draft.earlier]
    verdict = judge(
        task.question, as_text(answer), steps, given, earlier=earlier, entailment=entailment_among(task.tools)
    )
    # An answer may come from a picture or a PDF, which only the model has read.
    files = [*task.files, *(file for turn in task.history for file in turn.files)]
    shown = len(files) > len(draft.attached) or any(call.files for step in steps for call in step.calls)
    return replace(verdict, checked=(), unrelated="") if shown else verdict


def _objection(draft: Draft, verdict: Verdict) -> Objection | None:
    task, answer = draft.task, as_text(draft.step.answer)
    second_chance = not draft.last and "evidence" not in draft.causes  # a run has one
    calls = [call for step in draft.earlier for call in step.calls]
    has_other_tools = any(not tool.general for tool in task.tools.values())
    # An agent with tools of its own may be reporting what it did, or asking the user something.
    is_empty = "?" in task.question and not (verdict.citations or verdict.not_found or has_other_tools)
    if not (calls or task.history or task.files or has_other_tools) and (is_empty or draft.step.not_found):
        lacking = "You have not searched yet."
    elif draft.step.not_found or (verdict.opens_with_silence and GAVE_UP in draft.causes):
        # After thinking, a model that still has no answer says so in prose. Its declaration then stands.
        is_wrong = any(one.is_plainly_wrong for one in verdict.checked)  # its words slip an answer in
        return Objection(cause=GAVE_UP, instead=NOT_FOUND if is_wrong else answer, not_found=True)
    elif is_empty and calls and verdict.checked and not verdict.objection:
        lacking = "What you found does not say that."
    else:
        lacking = verdict.objection
    if lacking and second_chance:
        return Objection(
            cause="evidence",
            notice=f'The answer "{answer}" was sent back. {lacking}',
            said=draft.reply,
            reason=prompts.message("documents.unsupported", objection=lacking),
            think=draft.may_think and bool(calls),
        )
    if not verdict.objection:
        return None
    notice = f'The answer "{answer}" was withheld. {verdict.objection}'
    return Objection(cause="evidence", notice=notice, instead=_what_stands(answer, verdict))


def _what_stands(answer: str, verdict: Verdict) -> str:
    """The answer without its wrong sentences, and a note that says why they are gone."""
    if verdict.unrelated:
        return WITHHELD["unrelated"]
    wrong = [one.claim for one in verdict.checked if one.is_plainly_wrong]
    note = WITHHELD[wrong[0].verdict]
    if not any(claim.verdict == "supported" for claim in verdict.claims):
        return note
    lines = answer.split("\n")
    for claim in wrong:
        lines = [line.replace(claim.text, "") for line in lines]
    kept = (new.rstrip() for old, new in zip(answer.split("\n"), lines, strict=True) if _has_text(new, old))
    return "\n".join(kept).strip() + f"\n\n{note}"


def _has_text(line: str, original: str) -> bool:
    return line == original or any(map(str.isalpha, line))

"""The hook that documents bring to an agent: no search is made twice, and no answer goes beyond them."""

from thinkact import prompts
from thinkact.core.kinds import Objection
from thinkact.core.steps import Call, as_text
from thinkact.core.task import Draft
from thinkact.grounding.not_found import NOT_FOUND
from thinkact.grounding.verdict import judge
from thinkact.language.words import title_key


def check_step(draft: Draft) -> Objection | None:
    """Object to a repeated search, or to an answer that the observations do not support."""
    if _repeats_a_search(draft):
        repeats = sum(one["cause"] == "repeat" for one in draft.objections)
        if repeats > 1:
            return Objection(cause="repeat", stop="loop", error="The model kept asking for the same search.")
        return Objection(
            cause="repeat",
            notice="The model asked for the same search again, so it was not run.",
            reason=prompts.message("documents.answer_now" if repeats else "documents.searched_already"),
            answer_only=bool(repeats),
        )
    if not (lacking := _unsupported(draft)):
        return None
    quoted = f'The answer "{draft.step.answer}"'
    if draft.last or "evidence" in draft.causes:  # a run has one second chance
        return Objection(cause="evidence", notice=f"{quoted} was withheld. {lacking}", instead=NOT_FOUND)
    reason = prompts.message("documents.unsupported", objection=lacking)
    return Objection(
        cause="evidence", notice=f"{quoted} was sent back. {lacking}", said=draft.reply, reason=reason
    )


def _repeats_a_search(draft: Draft) -> bool:
    if draft.last or draft.task.search != "passages" or not draft.step.calls:
        return False
    made = {_query(call) for step in draft.earlier for call in step.calls if not call.error} - {""}
    return all(_query(call) in made for call in draft.step.calls)


def _query(call: Call) -> str:
    """The same words in another order or case are the same query."""
    query = title_key(str(call.args.get("query", ""))) if call.tool == "search" else ""
    return " ".join(sorted(query.split()))


def _unsupported(draft: Draft) -> str:
    """Say what the evidence lacks for the answer, if it is one that must come from the documents."""
    task, answer = draft.task, draft.step.answer
    if answer is None or not task.check_answers or task.output:
        return ""
    if task.files or any(turn.files for turn in task.history):  # the answer may well come from one of those
        return ""
    steps = [*(step for turn in task.history for step in turn.steps), *draft.earlier]
    used = {call.tool for step in steps for call in step.calls if call.tool in task.tools} or set(task.tools)
    # A run that used other tools may be reporting what it did, which no document holds.
    if not all(task.tools[name].check_step or name in ("calculate", "read_more") for name in used):
        return ""
    given = " ".join([task.instructions, *(turn.question for turn in task.history)])
    return judge(task.question, as_text(answer), steps, given).objection

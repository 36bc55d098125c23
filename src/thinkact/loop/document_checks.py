"""What is asked of an agent on documents: no search twice, and no answer that they do not bear out."""

from collections.abc import Sequence

from thinkact.core.kinds import ANSWER_CHECK, Objected, Proposed
from thinkact.core.run import Run
from thinkact.core.steps import Call, Step, as_text
from thinkact.core.task import Task
from thinkact.grounding.verdict import judge
from thinkact.language.words import title_key
from thinkact.loop.prompt import Prompt

# For the first repeat within a step, and the second.
REPEATED = (
    "You have searched for that already. Search in other words, use lookup, or answer.",
    "Answer now from what you have seen, or say that you could not find it.",
)
_ADVICE = "Search for it, or answer in the documents' own words, or say that you could not find it."


class DocumentChecks:
    def __init__(self, prompt: Prompt, steps: Sequence[Step]) -> None:
        """`steps` grows with the run."""
        self._prompt, self._steps = prompt, steps
        self._advice = _ADVICE

    @property
    def _task(self) -> Task:
        return self._prompt.task

    def repeats_a_search(self, step: Step) -> bool:
        if self._task.settings.search != "passages" or not step.calls:
            return False
        made = {_query(call) for earlier in self._steps for call in earlier.calls if not call.error} - {""}
        return all(_query(call) in made for call in step.calls)

    async def objection(self, run: Run, step: Step) -> str:
        """What the evidence lacks for the step's answer. It is recorded, since the run rests on it."""

        async def check() -> Objected:
            settled = run.screened and run.screened.get("borne_out")
            return {"objection": "" if settled else self._judged(as_text(step.answer))}

        if step.answer is None or not self._checks_answers:
            return ""
        return (await run.effect(ANSWER_CHECK, Proposed(answer=step.answer), check))["objection"]

    def bears_out(self, step: Step) -> bool:
        return self._checks_answers and not self._judged(as_text(step.answer))

    @property
    def _checks_answers(self) -> bool:
        task = self._task
        return bool(task.settings.check_answers and not task.output and task.tools)

    def take_second_chance(self) -> str:
        """What to tell the model. A run has one such chance."""
        advice, self._advice = self._advice, ""
        return advice

    def _judged(self, answer: str) -> str:
        task = self._task
        if task.settings.files or any(turn.files for turn in task.history):
            return ""  # the answer may well come from one of those
        steps = [*(step for turn in task.history for step in turn.steps), *self._steps]
        own = {name for name, tool in task.tools.items() if tool.documents or tool.tables} | {
            "calculate",
            "read_more",
        }
        # A run that used other tools may be reporting what it did, which no document holds.
        used = {call.tool for step in steps for call in step.calls if call.tool in task.tools} or set(
            task.tools
        )
        given = " ".join([task.instructions, *(turn.question for turn in task.history)])
        return judge(task.question, answer, steps, given).objection if used <= own else ""


def _query(call: Call) -> str:
    """The same words in another order or case are the same query."""
    query = title_key(str(call.args.get("query", ""))) if call.tool == "search" else ""
    return " ".join(sorted(query.split()))

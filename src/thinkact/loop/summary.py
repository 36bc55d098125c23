"""Make room in a full prompt. The model writes notes on the oldest turns and steps, which then leave it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thinkact import prompts
from thinkact.core.errors import ContextOverflow, OutOfTime
from thinkact.core.kinds import MODEL, SUMMARY, Notes, Nothing
from thinkact.core.model import Message, Request
from thinkact.core.run import Run
from thinkact.core.steps import Step
from thinkact.core.task import Task
from thinkact.loop.compaction import (
    NOTES,
    OWN_WORDS,
    RECENT,
    fitting,
    last_to_drop,
    latest_plan,
    size_of,
    step_text,
    without_repeats,
)
from thinkact.loop.prompt import CHARACTERS_A_TOKEN
from thinkact.loop.read_step import told_turns
from thinkact.loop.trace import Trace

_LONGEST_TASK = 1000  # characters of the question that the writer of notes sees
_LEAST_PIECE = 1000


async def make_room(run: Run, trace: Trace, context_size: int | None) -> bool:
    """Return False if nothing more can go."""
    prompt, task = trace.prompt, trace.task
    room, before = prompt.room(context_size), prompt.size
    trace.allow_reading_back()

    async def noted(old: Notes, through: int, texts: Sequence[str], kept: list[str]) -> Notes:
        writer = _Writer(run.child("summary"), task, old["about"], room)
        new = old | {"through": through, "kept": kept}
        # An older version dropped these with no notes, and the run has gone on since.
        if run.has_recorded(MODEL) and not writer.run.has_recorded(SUMMARY):
            return new
        return await writer.record(new, texts[old["through"] : through])

    notes = prompt.earlier_notes
    through = max(notes["through"], last_to_drop(prompt.earlier, RECENT * room - size_of(prompt.own)))
    if through > notes["through"] or len(notes["text"]) > NOTES * room:
        said = fitting([turn.question for turn in task.history[:through]], OWN_WORDS * room)
        prompt.drop(await noted(notes, through, told_turns(task.history), said))
    notes = prompt.own_notes
    through = max(notes["through"], min(last_to_drop(prompt.own, RECENT * room), len(trace.steps) - 1))
    if through > notes["through"] or len(notes["text"]) > NOTES * room:
        kept = fitting(list(_worth_keeping(trace, trace.steps[:through])), OWN_WORDS * room)
        # Given their numbers, a small model writes a line on every step.
        prompt.drop(await noted(notes, through, list(map(step_text, trace.steps)), kept))
    if prompt.size > room or prompt.size >= before:
        prompt.clip_latest(int(min(room, size_of(prompt.own)) / 2))
    return prompt.size < before


def _worth_keeping(trace: Trace, steps: Sequence[Step]) -> Iterator[str]:
    if plan := trace.plan or latest_plan(steps):
        yield prompts.message("summary.plan", plan=plan)
    for call in (call for step in steps for call in step.calls if not call.error):
        if "question" in call.args and (tool := trace.task.tools.get(call.tool)) and tool.asks_user:
            yield prompts.message("summary.reply", question=call.args["question"], reply=call.observation)


@dataclass
class _Writer:
    run: Run
    task: Task
    about: str
    room: int

    async def record(self, notes: Notes, texts: Sequence[str]) -> Notes:
        """New notes are added to the old, since each rewriting loses some. Only too many are rewritten."""
        pieces = [await self._ask(self.about, piece) for piece in self._pieces(texts)]
        text, most = without_repeats([notes["text"], *pieces]), int(NOTES * self.room)
        if len(text) > most:
            text = without_repeats(
                [await self._ask("notes", piece) for piece in self._pieces(text.split("\n"))]
            )
        if len(text) > most:  # the middle goes, and can still be read by its step
            text = f"{text[: most // 2]} […] {text[len(text) - most // 2 + 5 :]}"

        async def written() -> Notes:
            return notes | {"text": text}

        return await self.run.effect(SUMMARY, Nothing(), written)

    def _pieces(self, texts: Sequence[str]) -> Iterator[str]:
        """Each leaves half of the room for its notes."""
        size, piece = max(self.room // 2, _LEAST_PIECE), ""
        for text in (whole[at : at + size] for whole in texts for at in range(0, len(whole), size)):
            if piece and len(piece) + len(text) > size:
                yield piece
                piece = ""
            piece = f"{piece}\n\n{text}".lstrip()
        if piece:
            yield piece

    async def _ask(self, about: str, text: str) -> str:
        # A tuned model can only do its own job, and recorded notes stand.
        if self.task.terse or (self.run.has_recorded(SUMMARY) and not self.run.has_recorded(MODEL)):
            return ""
        format = self.task.formats[0]
        asked = prompts.message(f"summary.{about}", task=self.task.question[:_LONGEST_TASK], text=text)
        messages = (Message("system", prompts.message("summary.writer")), format.remark(asked))
        request = Request(messages, max_tokens=len(text) // CHARACTERS_A_TOKEN // 2 + 100, effort="low")
        try:
            reply = await self.run.ask_model(request, quietly=True)
        except OutOfTime:
            return ""
        except ContextOverflow:
            if len(text) < _LEAST_PIECE:
                return ""
            middle = len(text) // 2
            return f"{await self._ask(about, text[:middle])}\n{await self._ask(about, text[middle:])}"
        return "" if reply.finish == "refusal" else format.prose(reply)

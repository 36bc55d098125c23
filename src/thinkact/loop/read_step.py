"""What has left the prompt is found again: by a tool, and by the words of a new question."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from thinkact.core.errors import Mistake
from thinkact.core.kinds import Objection, WrittenCall
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.steps import Example, Step, as_text
from thinkact.core.task import Draft, Output, Task, Tool
from thinkact.grounding.verdict import judge
from thinkact.language.sentences import sentences
from thinkact.language.words import keywords
from thinkact.loop.compaction import step_text

_PLACE = re.compile(r"(step|turn)? ?(\d{1,9})", re.IGNORECASE)
_CAUSE = "forgotten"
_MOST_FOUND = 3
_LONGEST_RECALLED = 400  # characters of a turn


def told_steps(steps: Sequence[Step]) -> list[str]:
    return [f"Step {number}: {step_text(step)}" for number, step in enumerate(steps, 1)]


def told_turns(turns: Sequence[Example]) -> list[str]:
    return [
        "\n".join([f"Turn {number}. User: {turn.question}", *map(step_text, turn.steps)])
        for number, turn in enumerate(turns, 1)
    ]


class ReadStep(Tool):
    """Its output is no evidence, so that a citation points at the original observation."""

    spec = ToolSpec(
        "read_step",
        'Read an old step again. Give its number, or "turn" and a number, or words that it holds.',
        {"type": "object", "properties": {"step": {"type": "string"}}, "required": ["step"]},
    )
    repeatable = general = True
    failures = ()

    def __init__(self, task: Task, steps: Sequence[Step]) -> None:
        self._turns, self._steps = task.history, steps  # the latter grows with the loop

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        wanted = str(next(iter(args.values()), "")).strip()
        turns, steps = self._turns, self._steps
        if place := _PLACE.fullmatch(wanted):
            told = told_turns(turns) if (place[1] or "").lower() == "turn" else told_steps(steps)
            if 0 < int(place[2]) <= len(told):
                return Output(told[int(place[2]) - 1], ())
        if found := self._found(wanted):
            return Output("\n\n".join(found), ())
        raise Mistake(f'Nothing matches "{wanted}". There are {len(steps)} steps and {len(turns)} turns.')

    def look_back(self, draft: Draft) -> Objection | None:
        """Read old steps again for an answer with no source. Notes lose facts, and a model then guesses."""
        if draft.step.answer is None or draft.step.not_found or draft.last or _CAUSE in draft.causes:
            return None
        earlier = [step for turn in self._turns for step in turn.steps]
        given = " ".join([draft.task.instructions, *(turn.question for turn in self._turns)])
        steps = [Step(calls=draft.attached), *draft.earlier]
        verdict = judge(draft.task.question, draft.step.answer, steps, given, earlier=earlier)
        wanted = f"{draft.step.thought} {as_text(draft.step.answer)}"[-_LONGEST_RECALLED:].strip()
        has_figures = any(map(str.isdigit, as_text(draft.step.answer)))
        is_doubtful = verdict.objection or (draft.is_small and has_figures and not verdict.grounded)
        if not (is_doubtful and self._found(wanted)):
            return None
        notice = "The answer has no source, so the old steps that bear on it are read again."
        call = WrittenCall(tool=self.spec.name, args={"step": wanted})
        # A small model that may act again starts its whole task over.
        return Objection(cause=_CAUSE, notice=notice, calls=[call], answer_only=draft.is_small)

    def _found(self, wanted: str) -> list[str]:
        pairs = zip(told_steps(self._steps), self._steps, strict=True)
        own = (text for text, step in pairs if not self._is_reading(step))
        return _best_matches(wanted, [*told_turns(self._turns), *own])

    def _is_reading(self, step: Step) -> bool:
        return any(call.tool == self.spec.name for call in step.calls)


def recalled(question: str, turns: Sequence[Example]) -> list[str]:
    """Return what the turns that are most like the question said of it, since notes leave much out."""
    asked, found = keywords(question), []
    for text in _best_matches(question, told_turns(turns), rarest=max(2, len(turns) // 5)):
        first, _, rest = text.partition("\n")
        if len(text) > _LONGEST_RECALLED:
            ranked = sorted(sentences(rest), key=lambda sentence: -len(asked & keywords(sentence)))
            text = f"{first[: _LONGEST_RECALLED // 2]}\n{' … '.join(ranked)}"[:_LONGEST_RECALLED]
        found.append(text)
    return found


def _best_matches(wanted: str, texts: Sequence[str], rarest: float = math.inf) -> list[str]:
    """A word counts for less, the more texts hold it. A match needs one that at most `rarest` hold."""
    words = keywords(wanted)
    held = [words & keywords(text) for text in texts]
    counts = Counter(word for some in held for word in some)
    telling = [some if any(counts[word] <= rarest for word in some) else set() for some in held]
    scores = [sum(1 / counts[word] for word in sorted(some)) for some in telling]
    ranked = sorted(range(len(texts)), key=lambda place: (-scores[place], -place))[:_MOST_FOUND]
    return [texts[place] for place in sorted(ranked) if scores[place] > max(scores) / 2]

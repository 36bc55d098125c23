"""Reflexion: try again, with a lesson from the attempt that failed."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from thinkact import prompts
from thinkact.core.kinds import JUDGEMENT, Judged, Proposed
from thinkact.core.model import Json
from thinkact.core.run import Run
from thinkact.core.steps import Outcome
from thinkact.core.task import Strategy, Task
from thinkact.core.threads import in_thread
from thinkact.loop.next_step import Stopped, ask_for_thought
from thinkact.loop.react import loop
from thinkact.loop.trace import Trace
from thinkact.loop.world import enter_world
from thinkact.strategies.methods import with_thoughts

Judge = Callable[[str, object], str | Awaitable[str | None] | None]


def reflexion(attempts: int = 3, judge: Judge | None = None) -> Strategy:
    """Try again with a lesson from each failed attempt.

    An attempt has failed if it stopped early, if its world gave less than the full reward, or if
    `judge(question, answer)` returns a complaint. That is all that the model is told.
    """

    async def reflecting(run: Run, task: Task) -> Outcome:
        log: list[Json] = []
        for number in range(1, attempts + 1):
            scope = run.child("reflexion").child("react")
            entered = await enter_world(scope, with_thoughts(task))
            lessons = [prompts.message("strategies.lesson", **past) for past in log if past["lesson"]]
            trace = Trace(replace(entered, question="\n".join([entered.question, *lessons])))
            outcome = await loop(scope, trace)
            signal = await _signal(scope, task, outcome, judge)
            log.append({"answer": outcome.answer, "signal": signal, "lesson": None})
            if not signal or number == attempts or outcome.stop_reason in ("budget", "refused"):
                break
            try:
                lesson = await ask_for_thought(
                    scope.child("lesson"), trace, prompts.message("strategies.ask_for_lesson", signal=signal)
                )
            except Stopped as stopped:
                outcome = replace(outcome, answer=None, stop_reason=stopped.reason, error=str(stopped))
                break
            log[-1]["lesson"] = lesson
        return replace(outcome, branch="reflexion", details=outcome.details | {"attempts": log})

    return reflecting


async def _signal(run: Run, task: Task, outcome: Outcome, judge: Judge | None) -> str | None:
    async def judged() -> Judged:
        return {"complaint": judge and await in_thread(judge, task.question, outcome.answer)}

    if outcome.stop_reason != "answered":
        return f"it stopped early ({outcome.stop_reason})."
    if not task.mode.answers and outcome.details["reward"] < 1:
        return "the task was not completed."
    return (
        (await run.effect(JUDGEMENT, Proposed(answer=outcome.answer), judged))["complaint"] if judge else None
    )

"""The ReAct loop."""

from collections.abc import Awaitable, Callable

from thinkact.core.kinds import BUDGET, MODEL, NOTICE, Remark
from thinkact.core.run import Run
from thinkact.core.steps import Outcome, StopReason
from thinkact.loop.next_step import Stopped, next_step, record_step
from thinkact.loop.tool_calls import call_tools
from thinkact.loop.trace import Trace
from thinkact.loop.world import world_state

Coach = Callable[[Run, Trace], Awaitable[None]]

_LAST_TURN = "You can use no more tools. Give your best answer now, from what you have seen."


async def nudge(run: Run, trace: Trace) -> None:
    if trace.guard.repeating:
        run.note(NOTICE, Remark(text="The model is repeating itself, and was told to change approach."))
        trace.prompt.say(trace.task.mode.nudge)


async def loop(run: Run, trace: Trace, coach: Coach = nudge) -> Outcome:
    """Think, act and observe until the model answers."""
    while trace.spent < _step_limit(run, trace):
        try:
            await coach(run, trace)
        except Stopped as stopped:
            return _outcome(trace, None, stopped.reason, str(stopped))
        scope = run.child(len(trace.steps) + 1)
        if await _over_budget(scope):
            return await _wrap_up(scope, trace, "budget")
        try:
            step, reply = await next_step(scope, trace.prompt, checks=trace.checks)
        except Stopped as stopped:
            if stopped.reason == "budget":
                return await _wrap_up(scope, trace, "budget")
            return _outcome(trace, None, stopped.reason, str(stopped))
        trace.add(await call_tools(scope, trace, step), reply)
        if step.answer is not None:
            return _outcome(trace, step.answer)
        if world_state(trace.task).get("done"):
            return _outcome(trace, trace.steps[-1].calls[-1].observation)
        if trace.guard.looping:
            return await _wrap_up(run.child(len(trace.steps) + 1), trace, "loop")
    return await _wrap_up(run.child(len(trace.steps) + 1), trace, "max_steps")


async def _wrap_up(run: Run, trace: Trace, reason: StopReason) -> Outcome:
    """One last turn, in which the model can only answer."""
    if not trace.task.mode.answers:
        return _outcome(trace, None, reason)
    trace.prompt.say(_LAST_TURN)
    try:
        step, reply = await next_step(run, trace.prompt, last=True, checks=trace.checks)
    except Stopped as stopped:
        return _outcome(trace, None, reason, str(stopped))
    if step.answer is not None:
        trace.add(await record_step(run, trace.task, step), reply)
    return _outcome(trace, step.answer, reason)


def _step_limit(run: Run, trace: Trace) -> int:
    if trace.task.eras is None:
        return trace.task.max_steps
    return trace.prompt.task_at((run.path / (len(trace.steps) + 1)).key(MODEL.name)).max_steps


async def _over_budget(run: Run) -> Remark | None:
    async def check() -> Remark | None:
        spent = run.supervisor.exhausted(run.journal)
        return {"text": f"The budget of {spent} is used up."} if spent else None

    return await run.decide(BUDGET, check, before=MODEL)


def _outcome(
    trace: Trace, answer: object, reason: StopReason = "answered", error: str | None = None
) -> Outcome:
    return Outcome(answer, reason, error=error, details=world_state(trace.task), steps=tuple(trace.steps))

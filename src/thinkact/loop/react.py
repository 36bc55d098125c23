"""The ReAct loop."""

from collections.abc import Awaitable, Callable

from thinkact import prompts
from thinkact.core.kinds import BUDGET, END, JUDGEMENT, LIMIT, MODEL, NOTICE, RAISED, VOTES, Limit, NoticeText
from thinkact.core.run import Run
from thinkact.core.scope import Scope
from thinkact.core.steps import Outcome, StopReason
from thinkact.loop.next_step import Stopped, next_step, record_step
from thinkact.loop.tool_calls import call_tools
from thinkact.loop.trace import Trace
from thinkact.loop.world import world_state

BeforeStep = Callable[[Run, Trace], Awaitable[None]]
# Where one of these follows a loop, its strategy has moved on, and the loop cannot be taken up again.
_WORK = {kind.name for kind in (MODEL, LIMIT, BUDGET, VOTES, JUDGEMENT)}


async def nudge(run: Run, trace: Trace) -> None:
    """Tell a model that repeats itself to change its approach."""
    if trace.guard.repeating:
        run.note(NOTICE, NoticeText(text="The model is repeating itself, and was told to change approach."))
        trace.prompt.say(
            prompts.message("loop.repeating" if trace.task.mode.answers else "loop.repeating_in_world")
        )


async def loop(run: Run, trace: Trace, before_step: BeforeStep = nudge) -> Outcome:
    """Think, act and observe until the model answers."""
    while True:
        limit, scope = _limit_reached(run, trace), None
        try:
            if not limit:
                await before_step(run, trace)
            scope = run.child(len(trace.steps) + 1)
            if limit:
                scope.note(LIMIT, limit)
                raise Stopped(limit["reason"], "")
            await _check_budget(scope)
            turn = await next_step(scope, trace)
        except Stopped as stopped:
            if not (scope and (limit or stopped.reason == "budget")):
                return _outcome(trace, None, stopped.reason, str(stopped))
            outcome = await _wrap_up(scope, trace, stopped.reason)
            if not await _limit_is_raised(scope, trace, stopped.reason):
                return outcome
            continue
        trace.add(await call_tools(scope, trace, turn), turn.reply)
        if turn.step.answer is not None:
            return _outcome(trace, turn.step.answer)
        if world_state(trace.task).get("done"):
            return _outcome(trace, trace.steps[-1].calls[-1].observation)


async def _wrap_up(run: Run, trace: Trace, reason: StopReason) -> Outcome:
    """Give the model one last turn, in which it can only answer."""
    if not trace.task.mode.answers:
        return _outcome(trace, None, reason)
    trace.prompt.say_last(prompts.message("loop.last_turn"))
    try:
        step, reply, _ = await next_step(run, trace, last=True)
    except Stopped as stopped:
        return _outcome(trace, None, reason, str(stopped))
    if step.answer is not None:
        trace.add(await record_step(run, trace.task, step), reply, is_free=True)
    return _outcome(trace, step.answer, reason)


async def _limit_is_raised(run: Run, trace: Trace, reason: StopReason) -> bool:
    """If so, the loop's last turn stays in the journal, and leaves the prompt."""

    async def raised() -> NoticeText | None:
        if reason == "loop" or not run.supervisor.raises_limits or run.supervisor.exhausted(run.journal):
            return None
        work = [entry for entry in run.journal if entry.kind in _WORK]
        if trace.spent >= trace.task.max_steps or not run.path.holds(work[-1].key):
            return None
        return {"text": "The limit was raised, so the run goes on."}

    if is_raised := await run.decide(RAISED, raised, before=END):
        trace.prompt.take_back_last()
    return bool(is_raised)


def _limit_reached(run: Run, trace: Trace) -> Limit | None:
    """Where the journal shows that the loop ended or went on, today's limits have no say."""
    journal, scope = run.journal, Scope(run.next_key(str(len(trace.steps) + 1)))
    if (recorded := journal.first(LIMIT, scope)) and journal.stands(recorded.key):
        return recorded.result
    if journal.stands(scope.key(MODEL.name)) or journal.stands(scope.key(BUDGET.name)):
        return None
    if trace.guard.looping:
        return Limit(reason="loop")
    return Limit(reason="max_steps") if trace.spent >= trace.task.max_steps else None


async def _check_budget(run: Run) -> None:
    async def used_up() -> NoticeText | None:
        spent = run.supervisor.exhausted(run.journal)
        return {"text": f"The budget of {spent} is used up."} if spent else None

    if notice := await run.decide(BUDGET, used_up, before=MODEL):
        raise Stopped("budget", notice["text"])


def _outcome(
    trace: Trace, answer: object, reason: StopReason = "answered", error: str | None = None
) -> Outcome:
    return Outcome(answer, reason, error=error, details=world_state(trace.task), steps=tuple(trace.steps))

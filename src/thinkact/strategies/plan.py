"""ReAct with a plan made first."""

from thinkact.core.run import Run
from thinkact.core.steps import Step
from thinkact.core.task import Strategy
from thinkact.loop.next_step import think_aside
from thinkact.loop.trace import Trace
from thinkact.strategies.methods import method, with_thoughts

_PLAN = "Before you act, write a short plan as one thought. Take no action yet."
_PLAN_AGAIN = "You are stuck. Write a different short plan as one thought. Take no action yet."


def plan_react() -> Strategy:
    """Plan first, and plan again after a repeat or two failed calls in a row."""

    async def planner(run: Run, trace: Trace) -> None:
        failures = [bool(step.calls) and all(call.error for call in step.calls) for step in trace.steps[-2:]]
        if trace.steps and not trace.guard.repeating and failures != [True, True]:
            return
        scope = run.child("plan")
        if plan := await think_aside(scope, trace.prompt, _PLAN_AGAIN if trace.steps else _PLAN):
            trace.prompt.say(trace.prompt.format.render(Step(plan), trace.task)[0])
        trace.prompt.say("Now take the next step.")

    return method("plan-react", with_thoughts, planner)

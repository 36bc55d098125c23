"""ReAct with a plan made first."""

from thinkact import prompts
from thinkact.core.run import Run
from thinkact.core.steps import Step
from thinkact.core.task import Strategy
from thinkact.loop.next_step import think_aside
from thinkact.loop.trace import Trace
from thinkact.strategies.methods import method, with_thoughts


def plan_react() -> Strategy:
    """Plan first, and plan again after a repeat or two failed calls in a row."""

    async def planner(run: Run, trace: Trace) -> None:
        failures = [bool(step.calls) and all(call.error for call in step.calls) for step in trace.steps[-2:]]
        if trace.steps and not trace.guard.repeating and failures != [True, True]:
            return
        scope, request = (
            run.child("plan"),
            prompts.message("strategies.plan_again" if trace.steps else "strategies.plan"),
        )
        if plan := await think_aside(scope, trace, request):
            trace.prompt.say(trace.prompt.format.render(Step(plan), trace.task)[0])
        trace.prompt.say(prompts.message("strategies.after_plan"))

    return method("plan-react", with_thoughts, planner)

"""The strategies that are one pass through the loop: the paper's prompting methods, and planning first."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from thinkact import prompts
from thinkact.core.errors import InputError
from thinkact.core.run import Run
from thinkact.core.steps import Example, Outcome, Step
from thinkact.core.task import Strategy, Task
from thinkact.loop.next_step import ask_for_thought
from thinkact.loop.react import BeforeStep, loop, nudge
from thinkact.loop.trace import Trace
from thinkact.loop.world import enter_world


def method(name: str, adapt: Callable[[Task], Task], before_step: BeforeStep = nudge) -> Strategy:
    async def strategy(run: Run, task: Task) -> Outcome:
        scope = run.child(name)
        trace = Trace(await enter_world(scope, adapt(task)))
        return replace(await loop(scope, trace, before_step), branch=name)

    strategy.__name__ = name
    return strategy


def react(thoughts: Literal["dense", "sparse", None] = None) -> Strategy:
    """Interleave thoughts and actions.

    As in the paper, thoughts are sparse in a world and dense elsewhere.
    """
    return method("react", lambda task: with_thoughts(task, thoughts))


def react_im() -> Strategy:
    """Act with dense thoughts that only split the goal and name the current subgoal."""

    def adapt(task: Task) -> Task:
        rule = prompts.message("strategies.inner_monologue")
        return replace(task, thoughts="dense", instructions=f"{task.instructions}\n{rule}")

    return method("react-im", adapt)


def act() -> Strategy:
    """Act and observe, without thoughts."""
    return method("act", lambda task: _stripped(replace(task, thoughts="none"), without_thoughts))


def cot() -> Strategy:
    """Reason and then answer, without tools."""

    def adapt(task: Task) -> Task:
        task = replace(_without_tools(task, "cot"), reasons_first=True)
        return _stripped(task, without_actions)

    return method("cot", adapt)


def standard() -> Strategy:
    """Answer at once, without thoughts or tools."""

    def adapt(task: Task) -> Task:
        return _stripped(replace(_without_tools(task, "standard"), thoughts="none"), answer_alone)

    return method("standard", adapt)


def with_thoughts(task: Task, thoughts: Literal["dense", "sparse", None] = None) -> Task:
    return replace(task, thoughts=thoughts or task.mode.thoughts)


def without_thoughts(example: Example) -> Example:
    steps = (replace(step, thought="") for step in example.steps if step.calls or step.answer is not None)
    return replace(example, steps=tuple(steps))


def without_actions(example: Example) -> Example:
    thought = " ".join(step.thought for step in example.steps if step.thought)
    return replace(example, steps=(Step(thought, answer=example.steps[-1].answer),))


def answer_alone(example: Example) -> Example:
    return without_thoughts(without_actions(example))


def _stripped(task: Task, strip: Callable[[Example], Example]) -> Task:
    history = task.history if task.tools else tuple(map(strip, task.history))
    examples, learned = (tuple(map(strip, some)) for some in (task.examples, task.learned))
    return replace(task, examples=examples, learned=learned, history=history)


def _without_tools(task: Task, name: str) -> Task:
    if not task.mode.answers:
        raise InputError(
            f"The strategy {name} takes no actions, so it cannot work in a world. Use react or act."
        )
    # An example that declines its own tools would teach a model that has none to decline everything.
    kept = (one for one in task.examples if not one.tools or any(step.calls for step in one.steps))
    return replace(task, tools={}, examples=tuple(kept))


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
        if plan := await ask_for_thought(scope, trace, request):
            trace.plan = plan
            trace.prompt.say(trace.prompt.format.render(Step(plan), trace.task)[0])
        trace.prompt.say(prompts.message("strategies.after_plan"))

    return method("plan-react", with_thoughts, planner)

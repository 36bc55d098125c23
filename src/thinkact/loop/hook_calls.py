"""What hooks are asked of a question, a call or an answer."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from thinkact.core.context import Context
from thinkact.core.errors import InputError, Mistake, Stop
from thinkact.core.hooks import Hooks, consult, text_only
from thinkact.core.journal import Journal
from thinkact.core.kinds import END, HOOK, MODEL, RAISED, HookResult
from thinkact.core.model import Json
from thinkact.core.redaction import Redactor
from thinkact.core.run import Run
from thinkact.core.scope import Scope
from thinkact.core.steps import Call, Outcome
from thinkact.core.task import Task, Tool, as_json_arguments


async def on_question(hooks: Hooks, context: Context, question: str) -> HookResult:
    """Pass a question through the hooks. No model can be sent back yet, so `Retry` stops the run too."""
    hook_result = await consult(hooks.before_run, question, lambda text: (context, text), text_only)
    redactor = Redactor(hooks.redact, context)
    if reason := hook_result.get("retry") or hook_result.get("stop"):
        return HookResult(stop=await redactor.text(reason))
    left = await redactor.text(hook_result.get("value", question))
    return HookResult() if left == question else HookResult(value=left)


async def on_call(run: Run, context: Context, tool: Tool, call: Call) -> HookResult:
    def arguments(args: Json) -> tuple[Context, Call]:
        return context, Call(call.tool, copy.deepcopy(args))

    def read(returned: object) -> Json:
        args = returned.args if isinstance(returned, Call) else returned
        if not isinstance(args, Mapping):
            raise Mistake("It must return the arguments as a dictionary, or None.")
        return as_json_arguments(tool.bind(dict(args)))

    return await consult(run.hooks.before_tool, call.args, arguments, read)


async def on_answer(run: Run, task: Task, answer: Any) -> HookResult:
    context, output = run.supervisor.context, task.output
    if output is None:
        return await consult(run.hooks.check_answer, answer, lambda text: (context, text), text_only)
    return await consult(
        run.hooks.check_answer, answer, lambda value: (context, output.value(value)), output.written
    )


async def with_answer_hooks(run: Run, task: Task, outcome: Outcome) -> Outcome:
    """Pass an outcome's answer through the hooks, unless they saw it in a reply."""

    async def ask() -> HookResult | None:
        hook_result = HookResult()
        if run.hooks.check_answer and not has_passed(run.journal, run.path.caller, outcome.answer):
            hook_result = await on_answer(run, task, outcome.answer) or HookResult(passed=True)
        if await run.redactor.value(outcome.answer, free_form=True) != outcome.answer:
            hook_result.setdefault("value", outcome.answer)  # redacted as it is recorded
        return hook_result or None

    if not isinstance(outcome, Outcome):
        raise InputError(f"A strategy must return an Outcome, not {outcome!r}.")
    if raises := sum(entry.scope.caller == run.path.caller for entry in RAISED.among(run.journal)):
        run = run.child(f"raised-{raises}")  # what they said before was of another answer
    if outcome.answer is None or not (hook_result := await run.decide(HOOK, ask, before=END)):
        return outcome
    if reason := hook_result.get("stop") or hook_result.get("retry"):
        raise Stop(reason)
    return replace(outcome, answer=hook_result.get("value", outcome.answer))


def has_passed(journal: Journal, caller: Scope, answer: object) -> bool:
    """Tell whether the hooks let this answer through, in a reply to the agent that this call asked."""
    replies = (entry.result for entry in MODEL.among(journal) if entry.scope.caller == caller)
    readings = (reply["reading"] for reply in replies if "reading" in reply)
    return any(one["answer"] == answer and one.get("hooks") == [{"passed": True}] for one in readings)

"""Calls that wait for a person: for approval, for a reply, or because they may have taken effect already."""

from collections.abc import Callable
from typing import NoReturn

from thinkact import prompts
from thinkact.core.entry import Kind
from thinkact.core.errors import Mistake, Paused, Stop, UnfitArguments, message_of
from thinkact.core.journal import Journal
from thinkact.core.kinds import (
    APPROVAL,
    DOUBT,
    INTENT,
    QUESTION,
    REPEAT,
    SETTINGS,
    TOOL,
    WAITING,
    Before,
    CallStart,
    DecisionJson,
    ToolResult,
    Waiting,
)
from thinkact.core.model import Json
from thinkact.core.run import Run
from thinkact.core.scope import NESTED, Scope
from thinkact.core.steps import Call, Pending
from thinkact.core.task import Tool, as_json_arguments
from thinkact.loop.hook_calls import on_question
from thinkact.loop.tool_result import refusal

_TRIES = 3


async def approval(run: Run, tool: Tool, call: Call) -> DecisionJson:
    """Return the decision on a call, or pause. Arguments that the tool would refuse leave it waiting.

    So does a call that has begun to wait, even if its tool no longer asks for approval.
    """
    waited = not run.journal.began_empty and (has_waited(run.journal, run.path) or _was_an_agent(run, tool))
    problem = unfit = (
        _misfit(tool, call) if waited and not (run.has_recorded(TOOL) or run.has_recorded(INTENT)) else ""
    )

    def checked(decision: DecisionJson) -> tuple[DecisionJson, str]:
        return (
            (decision, unfit)
            if decision["allow"] and decision.get("args") is None
            else _checked(decision, tool)
        )

    async def ask() -> DecisionJson | None:
        nonlocal problem
        key = run.next_key(APPROVAL)
        offered = run.supervisor.offered(key)
        is_waiting = offered or problem or (waited and _has_paused(run.journal, key))
        if not (is_waiting or await tool.needs_approval(call.args, run.call_context())):
            return None
        for _ in range(_TRIES):
            asked = Pending(APPROVAL.name, call.tool, call.args, key, problem)
            if not (answer := offered or await run.supervisor.approve(asked)):
                break
            answer, problem = checked(answer)
            if not problem:
                return answer
            offered = None
        _wait(run, APPROVAL, call, problem=problem, unfit=unfit)

    decision = DecisionJson(allow=True)
    while decided := await run.decide(APPROVAL, ask, before=TOOL):
        # One that was recorded where the tool was not at hand has been checked only against its schema.
        decision, problem = decided, checked(decided)[1]
        if not (problem or run.has_recorded(APPROVAL) or _has_paused(run.journal, run.next_key(APPROVAL))):
            break
    if problem and run.journal.rehearsal and not run.has_recorded(TOOL):
        raise Paused(problem)
    return decision


async def await_reply(run: Run, call: Call) -> None:
    """Pause until the user has replied. The reply meets the same hooks as the run's question."""

    async def ask() -> DecisionJson:
        if not (offered := run.supervisor.offered(run.next_key(QUESTION))):
            _wait(run, QUESTION, call)
        if "reply" not in offered:
            return offered
        hook_result = await on_question(run.hooks, run.supervisor.context, offered["reply"])
        if "stop" in hook_result:
            raise Stop(hook_result["stop"])
        return DecisionJson(allow=True, reply=hook_result.get("value", offered["reply"]))

    await run.decide(QUESTION, ask, before=TOOL)


def has_waited(journal: Journal, scope: Scope) -> bool:
    """Tell whether the call in this scope has ever paused for approval."""
    return _has_paused(journal, scope.key(APPROVAL.name))


def _has_paused(journal: Journal, key: str) -> bool:
    return Scope(f"{key}-wait").key(WAITING.name) in journal


def _was_an_agent(run: Run, tool: Tool) -> bool:
    return not tool.journals_itself and run.journal.first(SETTINGS, run.path / NESTED) is not None


def _misfit(tool: Tool, call: Call) -> str:
    """Why a call that once fitted its tool no longer does, if it does not."""
    try:
        tool.bind(call.args)
    except Mistake as error:
        return f"The call no longer fits {call.tool}, so it still waits. {message_of(error)}"
    return ""


def fitted(args: Json, tool: str, bind: Callable[[Json], Json]) -> Json:
    """Return a person's arguments as the tool takes them."""
    try:
        return as_json_arguments(bind(args))
    except Mistake as error:
        raise UnfitArguments(
            f"The changed arguments do not fit {tool}, so the call still waits. {message_of(error)}"
        ) from None


def denial(decision: DecisionJson, message: str = "calls.denied") -> ToolResult:
    return refusal(f"{prompts.message(message)} {decision.get('reason') or ''}".strip())


async def repeated_start(run: Run, tool: Tool, call: Call) -> CallStart | None:
    """Return the start of the same call, if it was made before and is still in doubt."""

    async def find() -> CallStart | None:
        if tool.repeatable or tool.journals_itself or run.has_recorded(INTENT):
            return None
        for start, earlier in reversed(run.supervisor.calls_in_doubt()):
            if earlier["tool"] == call.tool and tool.is_same_call(earlier["args"], call.args):
                return start
        return None

    return await run.decide(REPEAT, find, before=TOOL)


async def settle_doubt(run: Run, tool: Tool, call: Call, repeated: CallStart | None) -> ToolResult | None:
    """Return what stands in for running the call, if it has begun before and is not to begin again."""
    broken = run.take_broken_intents()
    starts = [repeated, *broken] if repeated else broken
    if not starts or run.has_recorded(TOOL):
        return None
    latest = starts[-1]
    if late := await run.supervisor.late_result(latest):
        return late if broken else late | {"text": prompts.message("calls.ended_late", output=late["text"])}

    if (unfit := _misfit(tool, call)) and run.journal.rehearsal:
        raise Paused(unfit)

    async def ask() -> DecisionJson:
        # A callback that approves by rule cannot know whether the call took effect, so none is asked.
        offered = run.supervisor.offered(run.next_key(DOUBT))
        if offered and not (unfit and offered["allow"]):
            return offered
        _wait(run, DOUBT, call, unfit=unfit, start=latest)

    for _ in starts:
        if (decision := await run.decide(DOUBT, ask, before=TOOL)) and not decision["allow"]:
            return denial(decision, "calls.not_repeated") | {"in_doubt": latest}
    return None


def _checked(decision: DecisionJson, tool: Tool) -> tuple[DecisionJson, str]:
    """With its arguments as the tool takes them, or else with what is wrong with them."""
    if not decision["allow"] or (args := decision.get("args")) is None:
        return decision, ""
    try:
        return decision | {"args": fitted(args, tool.spec.name, tool.bind)}, ""
    except UnfitArguments as error:
        return decision, str(error)


def _wait(
    run: Run,
    kind: Kind[Before, DecisionJson],
    call: Call,
    *,
    problem: str = "",
    unfit: str = "",
    start: CallStart | None = None,
) -> NoReturn:
    """`unfit` is a problem that lasts, and so is recorded."""
    waiting = Waiting(reason=kind.name, tool=call.tool, args=call.args, key=run.next_key(kind))
    if start and start["run"] == run.supervisor.run_id:
        waiting["late"] = start["late"]
    if unfit:
        waiting["problem"] = unfit
    scope = run.child(f"{run.next_name(kind)}-wait")
    noted = run.journal.last(WAITING, scope.path)
    if not noted or noted.result.get("problem", "") != unfit:
        while scope.has_recorded(WAITING):
            scope.note(WAITING, waiting)  # passes over it
        scope.note(WAITING, waiting)
    raise Paused(problem or unfit)

"""Run a step's calls. This is the only place where an observation is made."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from thinkact import prompts
from thinkact.core.attachments import read_attachments
from thinkact.core.errors import Mistake, Paused, Stop
from thinkact.core.kinds import (
    HOOK,
    OBSERVATION,
    TOOL,
    TURN,
    CallStart,
    DecisionJson,
    HookResult,
    Shown,
    ToolResult,
    WrittenCall,
)
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run, together
from thinkact.core.steps import Call, Step, read_evidence
from thinkact.core.task import Output, Task, Tool
from thinkact.loop.approval import approval, await_reply, denial, repeated_start, settle_doubt
from thinkact.loop.hook_calls import on_call
from thinkact.loop.next_step import Turn, record_step
from thinkact.loop.read_more import clip
from thinkact.loop.tool_result import refusal, tool_result
from thinkact.loop.trace import Trace


@dataclass(frozen=True)
class _Cleared:
    """A call that no longer waits for approval, with any arguments that a person gave it."""

    run: Run
    call: Call
    tool: Tool | None
    decision: DecisionJson
    repeated: CallStart | None = None
    sent_back: str = ""  # by a hook, with this reason


class _GoneTool(Tool):
    """Stands for a tool that a recorded step called, and that the agent no longer has."""

    def __init__(self, name: str) -> None:
        self.spec = ToolSpec(name, "", {})

    def bind(self, args: Json) -> Json:
        raise Mistake(f"There is no longer a tool {self.spec.name}.")

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        raise Mistake(f"There is no longer a tool {self.spec.name}.")


async def call_tools(run: Run, trace: Trace, turn: Turn) -> Step:
    """Return the step, as the model wrote it, with its observations."""
    written, checked = turn.step, await record_step(run, trace.task, turn.step)
    cleared = await _clear_all(run, trace.task, checked.calls, turn.hooks)
    results: dict[int, ToolResult] = {}

    async def perform(*indexes: int) -> None:
        for index in indexes:
            results[index] = await _perform(cleared[index], trace.memory)

    in_order = [index for index, one in enumerate(cleared) if one.tool and one.tool.stateful]
    alone = [[index] for index in range(len(cleared)) if index not in in_order]
    await together(perform(*group) for group in [*alone, in_order] if group)
    calls = [_observe(cleared[i], trace, call, results[i]) for i, call in enumerate(written.calls)]
    for index in sorted(results):
        if reason := results[index].get("stop"):
            raise Stop(reason)
        if results[index].get("polled"):
            trace.guard.forget()
    return replace(written, calls=tuple(calls))


async def call_for_code(run: Run, task: Task, call: Call, memory: Json) -> ToolResult:
    """Make a call for sandboxed code, as a step of its own that meets the same hooks and approval."""
    tool, args = task.tools[call.tool], await run.redactor.value(call.args, free_form=True)
    bound = Call(call.tool, tool.bind(args))

    async def ask_hooks() -> HookResult | None:
        if not run.hooks.before_tool:
            return None
        return await on_call(run, run.call_context(0), tool, bound) or HookResult(passed=True)

    hook_result = HookResult(**(await run.decide(HOOK, ask_hooks, before=TURN) or {}))
    if "stop" in hook_result:
        raise Stop(hook_result["stop"])
    if "value" in hook_result:
        bound, hook_result = replace(bound, args=hook_result["value"]), HookResult(passed=True)
    [recorded] = (await record_step(run, task, Step(calls=(bound,), automatic=True), counts=False)).calls
    if recorded.tool != bound.tool or not tool.is_same_call(recorded.args, bound.args):
        raise Mistake("The code takes another way than before the run was resumed, so this call is not made.")
    cleared = await _clear(run.child(0), task, recorded, hook_result)
    result = await _perform(cleared, memory)
    shown = result["text"][: task.max_observation] or "(no output)"
    cleared.run.note(OBSERVATION, Shown(text=shown, failed=bool(result.get("error"))))
    if reason := result.get("stop"):
        raise Stop(reason)
    return result


async def _clear_all(
    run: Run, task: Task, calls: Sequence[Call], hook_results: Sequence[HookResult]
) -> list[_Cleared]:
    """Every call is put to a person before any runs, so that all that wait can be decided at once."""
    cleared, pauses = [], []
    for index, call in enumerate(calls):
        hook_result = hook_results[index] if hook_results else HookResult()
        try:
            cleared.append(await _clear(run.child(index), task, call, hook_result))
        except Paused as pause:
            pauses.append(str(pause))
    if pauses:
        raise Paused(" ".join(filter(None, pauses)))
    return cleared


async def _clear(run: Run, task: Task, call: Call, hook_result: HookResult) -> _Cleared:
    """`hook_result` is what hooks said of the call as the model wrote it."""
    if call.error:
        return _Cleared(run, call, None, DecisionJson(allow=False))
    tool = task.tools.get(call.tool) or _GoneTool(call.tool)
    if "retry" in hook_result:
        return _Cleared(run, call, tool, DecisionJson(allow=False), sent_back=hook_result["retry"])
    decision = await approval(run, tool, call)
    if decision.get("args") == call.args:
        decision = decision | {"args": None}  # so that the model is told of no change
    if (args := decision.get("args")) is not None:
        call, hook_result = replace(call, args=args), HookResult()
    if decision["allow"] and (run.hooks.before_tool or run.has_recorded(HOOK)):
        hook_result = await _late_hook_result(run, tool, call, hook_result)
        if "retry" in hook_result:
            return _Cleared(run, call, tool, DecisionJson(allow=False), sent_back=hook_result["retry"])
        call = replace(call, args=hook_result.get("value", call.args))
    if tool.asks_user and decision["allow"]:
        await await_reply(run, call)
    repeated = await repeated_start(run, tool, call) if decision["allow"] else None
    return _Cleared(run, call, tool, decision, repeated)


async def _late_hook_result(run: Run, tool: Tool, call: Call, earlier: HookResult) -> HookResult:
    """On a call that hooks have not seen: its arguments are a person's, or it is older than they are."""

    async def ask() -> HookResult | None:
        if earlier.get("passed"):
            return None
        return await on_call(run, run.call_context(), tool, call) or HookResult(passed=True)

    hook_result = await run.decide(HOOK, ask, before=TOOL) or earlier
    if "stop" in hook_result:
        raise Stop(hook_result["stop"])
    return hook_result


async def _perform(cleared: _Cleared, memory: Json) -> ToolResult:
    run, call, tool = cleared.run, cleared.call, cleared.tool
    if tool is None:
        return refusal(call.error or "")
    if not cleared.decision["allow"]:
        known: ToolResult | None = (
            refusal(cleared.sent_back) if cleared.sent_back else denial(cleared.decision)
        )
    elif tool.journals_itself:
        known = await tool_result(run, tool, call, memory)
    else:
        known = await settle_doubt(run, tool, call, cleared.repeated)

    async def execute() -> ToolResult:
        result = known or await tool_result(run, tool, call, memory)
        return result | {"polled": True} if tool.polled and not result.get("error") else result

    result = await run.effect(TOOL, WrittenCall(tool=call.tool, args=call.args), execute)
    if "memory" in result:
        memory.clear()
        memory.update(copy.deepcopy(result["memory"]))
    return result


def _observe(cleared: _Cleared, trace: Trace, call: Call, result: ToolResult) -> Call:
    """A recorded observation stands, and so does the place where it was clipped."""
    run, output = cleared.run, result["text"].encode(errors="replace").decode()
    recorded = run.journal.first(OBSERVATION, run.path)
    recorded = recorded if recorded and run.journal.stands(recorded.key) else None
    limit = recorded.result.get("clipped", len(output)) if recorded else trace.task.max_observation
    text = clip(output, limit, trace.prompt, trace.memory) if output.strip() else "(no output)"
    if cleared.decision.get("args") is not None and cleared.decision["allow"]:
        text = prompts.message(
            "calls.changed", args=json.dumps(cleared.call.args, ensure_ascii=False), output=text
        )
    text = recorded.result["text"] if recorded else text
    error = text if result.get("error") else None
    shown = Shown(text=text, failed=bool(error))
    run.note(OBSERVATION, shown | {"clipped": limit} if output.strip() and len(output) > limit else shown)
    files = read_attachments(result.get("files", ()))
    return replace(call, observation=text, error=error, evidence=read_evidence(result), files=files)

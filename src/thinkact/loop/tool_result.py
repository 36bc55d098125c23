"""Run one tool, and make a result of whatever comes of it: output, an error or a time-out."""

import asyncio
import copy
import time
import traceback
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Final

from thinkact import prompts
from thinkact.core import limits
from thinkact.core.entry import Entry
from thinkact.core.errors import Bug, EffectUnknown, Mistake, Stop, message_of
from thinkact.core.kinds import LATE, TOOL, CallStart, Quoted, Raised, ToolResult
from thinkact.core.model import Json
from thinkact.core.run import Run
from thinkact.core.steps import Call, Evidence
from thinkact.core.task import LeftRunning, Output, Tool
from thinkact.core.threads import start_job
from thinkact.loop.hook_calls import has_passed
from thinkact.loop.output_hooks import as_answer_checks, screened_output, with_screened_pdfs

_TEXTS: Final = ("text", "error", "traceback", "stop")


async def tool_result(run: Run, tool: Tool, call: Call, memory: Json) -> ToolResult:
    start = None if tool.repeatable or tool.journals_itself else await run.intend({"tool": call.tool})
    await run.supervisor.flush()
    seconds = tool.timeout
    if (left := run.supervisor.seconds_left()) is not None:
        left = max(left, 0.1)
        seconds = min(seconds or left, left)
    memory = copy.deepcopy(memory) if tool.stateful else {}
    clock = asyncio.timeout(None if tool.journals_itself else seconds)
    if tool.journals_itself:
        run.hooks = replace(run.hooks, check_answer=as_answer_checks(run, call))
    try:
        async with clock:
            output = await _output(run, tool, call, memory, start)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if not isinstance(error, Mistake) and (tool.journals_itself or (task and task.cancelling())):
            raise
        if isinstance(error, Bug) or not (clock.expired() or isinstance(error, (Mistake, *tool.failures))):
            raise
        cause = error
        if clock.expired():
            timed_out = f"{call.tool} timed out after {seconds:.3g} seconds."
            cause = TimeoutError(f"{timed_out} {prompts.message('calls.in_doubt')}" if start else timed_out)
        result = _recordable(cause, run)
        unknown = clock.expired() or isinstance(error, EffectUnknown)
        return await _screened(run, tool, call, result | {"in_doubt": start} if start and unknown else result)
    if output.files and run.hooks.on_output:
        output = await with_screened_pdfs(run, call, output)
    result = _recordable(output, run)
    result = await _screened(run, tool, call, result | {"memory": memory} if tool.stateful else result)
    for file in output.files if "files" in result else ():
        await run.supervisor.attach(file.data)
    return result


async def _screened(run: Run, tool: Tool, call: Call, result: ToolResult) -> ToolResult:
    if not run.hooks.on_output:
        return result
    # A nested agent runs again over its record, and its answer has met these hooks where it was written.
    if tool.journals_itself and (
        run.has_recorded(TOOL) or not run.journal.live or has_passed(run.journal, run.path, result["text"])
    ):
        return result
    return await screened_output(run, call, result)


def refusal(text: str) -> ToolResult:
    return {"text": text, "error": text}


def describe_failure(error: BaseException, *, causes: bool = True) -> Raised:
    text = within_limit(f"{type(error).__name__}: {message_of(error)}")
    record = within_limit("".join(traceback.format_exception(error, chain=causes)))
    return {"text": text, "error": text, "error_type": type(error).__name__, "traceback": record}


def within_limit(text: str) -> str:
    """Cut an output to the limit. The work is done by now, so it is not refused."""
    if len(text) <= (most := limits.OUTPUT_CHARACTERS):
        return text
    return f"[Only the first {most:,} of this output's {len(text):,} characters were kept.] {text[:most]}"


async def _output(run: Run, tool: Tool, call: Call, memory: Json, start: CallStart | None) -> Output:
    started = time.time()
    try:
        return await tool.call(copy.deepcopy(call.args), run, memory)
    except LeftRunning as left:
        if start:
            left.ending.add_done_callback(partial(_keep_late, run, call, start, started))
        raise asyncio.CancelledError from None  # a time-out knows only this very class as its own


def _keep_late(run: Run, call: Call, start: CallStart, started: float, ending: Future[Output]) -> None:
    """Called on the tool's own thread, since the run and its event loop may be long gone."""
    error = ending.exception()
    result = _recordable(ending.result() if error is None else error, run)
    entry: Entry = Entry(start["late"], LATE.name, {}, result, started, time.time() - started)

    async def screened() -> ToolResult:
        return await run.redactor.value(await screened_output(run, call, result))

    if run.hooks.on_output:
        start_job(lambda: run.supervisor.keep_late(replace(entry, result=asyncio.run(screened()))))
    else:
        run.supervisor.keep_late(entry)


def _recordable(ending: Output | BaseException, run: Run) -> ToolResult:
    if isinstance(ending, Mistake):
        result = refusal(within_limit(message_of(ending)))
    elif isinstance(ending, Stop):
        reason = within_limit(ending.reason)
        result = refusal(reason) | {"stop": reason}
    elif isinstance(ending, BaseException):
        # No hook sees the messages of its causes.
        result = ToolResult(**describe_failure(ending, causes=not run.hooks.after_tool))
    else:
        result = ToolResult(text=within_limit(ending.text), evidence=None)
        if ending.files:
            result["files"] = [file.attachment().to_json() for file in ending.files]
        if ending.evidence is not None:
            result["evidence"] = [_quoted(part, run) for part in ending.evidence]
    for name in _TEXTS:
        if isinstance(text := result.get(name), str):
            result[name] = run.model.conceal(text)
    return result


def _quoted(part: Evidence, run: Run) -> Quoted:
    quoted = Quoted(source=part.source, text=run.model.conceal(part.text[: limits.OUTPUT_CHARACTERS]))
    return quoted | {"about": run.model.conceal(part.about)} if part.about else quoted

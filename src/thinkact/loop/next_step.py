"""Get the next step from the model. A reply that meets an objection is sent back, and costs no step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from thinkact import prompts
from thinkact.core.errors import ContextOverflow, Mistake, OutOfTime, Stop, ToolsUnsupported
from thinkact.core.kinds import (
    COMPACTION,
    EDIT,
    MODEL,
    NOTICE,
    TURN,
    ContextSize,
    EditedThought,
    Faulted,
    HookResult,
    NoticeText,
    Objection,
    Reading,
    Replied,
    ValidatedCall,
    ValidatedStep,
    WrittenCall,
    WrittenStep,
)
from thinkact.core.model import Json, Message, Reply
from thinkact.core.run import Run
from thinkact.core.steps import Call, Step, StopReason
from thinkact.core.task import Only, Task
from thinkact.loop.reading import ReplyReader, calls_in, step_in
from thinkact.loop.summary import make_room
from thinkact.loop.trace import Trace


class Stopped(Exception):
    """The model will give no step."""

    def __init__(self, reason: StopReason, message: str) -> None:
        super().__init__(message)
        self.reason: StopReason = reason


class Turn(NamedTuple):
    step: Step
    reply: Reply
    hooks: Sequence[HookResult]  # what they said of each call, if they were asked


async def next_step(run: Run, trace: Trace, *, last: bool = False) -> Turn:
    """Return the step as the model wrote it, after any edit by a person. The `last` one can only answer."""
    reader, edit = ReplyReader(run, trace, last), None
    while True:
        only: Only = "answer" if reader.answer_only else None
        reply, reading = await _ask(run, trace, reader, only, edit and edit["thought"])
        if reason := next((one["stop"] for one in reading.get("hooks", ()) if "stop" in one), None):
            raise Stop(reason)
        step, hooks = step_in(reading), reading.get("hooks", ())
        trace.thinks_next = trace.answers_next = False
        if objection := reading.get("objection"):
            _send_back(run, trace, objection)
            if "calls" in objection:
                calls = tuple(Call(call["tool"], call["args"]) for call in objection["calls"])
                step, reply, hooks = Step(step.thought, calls, automatic=True), Reply(), ()
            elif "instead" in objection:
                step = replace(step, answer=objection["instead"], not_found=objection.get("not_found", False))
            else:
                reader.sent_back.append(reading)
                continue
        if edit or not (edit := await _reviewed(run, step.thought)):
            break
        reader = ReplyReader(run, trace, last)
    step = replace(step, scope=str(run.path))
    if edit:
        step = replace(step, thought=edit["thought"])
        if reply.calls:  # signed reasoning is bound to the messages that it followed
            trace.prompt.say(trace.prompt.format.thought(step.thought))
    return Turn(step, reply, hooks)


async def ask_for_thought(run: Run, trace: Trace, request: str) -> str:
    """Ask for a thought that no action follows, such as a plan. It is empty if the time runs out."""
    trace.prompt.say(request)
    try:
        _, reading = await _ask(run, trace, ReplyReader(run, trace, thought_only=True), "thought", None)
    except Stopped as stopped:
        if stopped.reason == "refused":
            raise
        return ""
    return (await record_step(run, trace.task, Step(reading["thought"]))).thought


async def record_step(run: Run, task: Task, step: Step, *, counts: bool = True) -> Step:
    """Put the step in the journal, with its calls checked against the tools."""

    async def check() -> ValidatedStep:
        return {"order": list(run.order), "calls": [_checked(call, task) for call in step.calls]}

    calls = [WrittenCall(tool=call.tool, args=call.args) for call in step.calls]
    written = WrittenStep(thought=step.thought, calls=calls, answer=step.answer)
    if step.not_found:
        written["not_found"] = True
    if step.automatic:
        written["automatic"] = True
    turn = await run.effect(TURN, written, check)
    run.journal.steps += counts
    return replace(step, calls=calls_in(turn["calls"]))


def _send_back(run: Run, trace: Trace, objection: Objection) -> None:
    prompt = trace.prompt
    trace.causes.add(objection["cause"])
    trace.thinks_next, trace.answers_next = objection.get("think", False), objection.get("answer_only", False)
    trace.has_thought |= trace.thinks_next
    if "notice" in objection:
        run.note(NOTICE, NoticeText(text=objection["notice"]))
    if "said" in objection:
        prompt.say(Message("assistant", objection["said"]))
    if "reason" in objection and objection["cause"] == "format":
        prompt.sends_stop = prompt.sends_stop and "said" in objection  # `stop` may have hit in reasoning
        prompt.say(f"{objection['reason']} {prompt.format.reminder(prompt.task)}")
    elif "reason" in objection:
        prompt.say(objection["reason"])
    if "stop" in objection:
        raise Stopped(cast(StopReason, objection["stop"]), objection.get("error", ""))


async def _reviewed(run: Run, thought: str) -> EditedThought | None:
    async def review() -> EditedThought | None:
        edited = await run.supervisor.review(thought)
        return {"thought": edited, "replaced": thought} if edited and edited != thought else None

    return await run.decide(EDIT, review, before=TURN)


async def _ask(
    run: Run, trace: Trace, reader: ReplyReader, only: Only, thought: str | None
) -> tuple[Reply, Reading]:
    """A reply is read inside its effect, so the journal has its reading and only what hooks leave of it."""
    prompt = trace.prompt

    async def near_the_limit() -> ContextSize | None:
        return {"context_size": run.model.context_size} if prompt.nears(run.model.context_size) else None

    async def perform() -> Replied | Faulted:
        sent = await call.send(hold=reader.holds_text_back, last=only == "answer")
        if not isinstance(sent, Reply):
            return sent
        if sent.finish == "refusal":
            return call.replied(sent, show=False)
        kept, reading = await reader.read(sent)
        refused = "objection" in reading or any(
            one.keys() & {"retry", "stop"} for one in reading.get("hooks", ())
        )
        return call.replied(kept, reading, show=not refused)

    near = await run.decide(COMPACTION, near_the_limit, before=MODEL)
    if near and await make_room(run, trace, near["context_size"]):
        run.note(NOTICE, NoticeText(text="The context is nearly full, so what is oldest was shortened."))
    while True:
        request = prompt.request(run, only, thought, think=trace.thinks_next)
        is_new, call = not run.has_recorded(MODEL), run.model_call(request, prompt.chain)
        result = await run.effect(MODEL, call.addition, perform)
        try:
            reply = call.reply(result)
            break
        except (ContextOverflow, ToolsUnsupported, OutOfTime) as fault:
            await _mend(run, trace, fault, is_new)
    prompt.measured(reply)
    if reply.warning:
        run.note(NOTICE, NoticeText(text=reply.warning))
    if "reading" not in result:
        raise Stopped("refused", f"The model refused: {reply.text or 'it gave no reason.'}")
    return reply, result["reading"]


async def _mend(run: Run, trace: Trace, fault: Exception, is_new: bool) -> None:
    """Raises if asking again cannot help. A recorded fault may have had a cause that has since gone."""

    async def context_size() -> ContextSize:
        return {"context_size": run.model.context_size}

    if isinstance(fault, OutOfTime):
        run.note(NOTICE, NoticeText(text=str(fault)))
        raise Stopped("budget", str(fault)) from None
    if isinstance(fault, ToolsUnsupported):
        if trace.prompt.change_format():
            run.note(
                NOTICE, NoticeText(text="The model takes no native tool calls, so the text format is used.")
            )
        elif is_new:
            raise fault
        return
    known = await run.decide(COMPACTION, context_size, before=MODEL)
    if await make_room(run, trace, known["context_size"] if known else None):
        run.note(NOTICE, NoticeText(text="The context overflowed, so what is oldest was shortened."))
    elif is_new:
        raise ContextOverflow(
            f"{fault} Nothing more can be shortened: use fewer tools or examples, or a larger context."
        ) from None


def _checked(call: Call, task: Task) -> ValidatedCall:
    checked = ValidatedCall(tool=call.tool, args=call.args)
    if (tool := task.tools.get(call.tool)) is None:
        name = "loop.unknown_tool" if task.tools else "loop.no_tools"
        return checked | {"error": prompts.message(name, tool=call.tool, tools=", ".join(task.tools))}
    try:
        if call.error:
            raise Mistake(call.error)
        return checked | {"args": tool.bind(call.args)}
    except Mistake as mistake:
        takes = _parameters(tool.spec.parameters)
        return checked | {
            "error": prompts.message("loop.bad_arguments", tool=call.tool, mistake=mistake, parameters=takes)
        }


def _parameters(schema: Json) -> str:
    takes = [
        f"{name} ({kind.get('type', 'JSON') if isinstance(kind, dict) else 'JSON'}"
        + (")" if name in schema.get("required", ()) else ", optional)")
        for name, kind in schema.get("properties", {}).items()
    ]
    if schema.get("additionalProperties"):
        takes.append("any other named arguments" if takes else "any named arguments")
    return ", ".join(takes) or "no arguments"

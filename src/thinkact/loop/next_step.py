"""Get the next step from the model, asking again when a reply cannot be used."""

from dataclasses import replace
from functools import partial

from thinkact.core.errors import ContextOverflow, Mistake, OutOfTime, ToolsUnsupported
from thinkact.core.kinds import (
    COMPACTION,
    EDIT,
    MODEL,
    NOTICE,
    TURN,
    VALIDATION,
    CheckedCall,
    CheckedStep,
    EditedThought,
    Fullness,
    Proposed,
    Remark,
    Validated,
    WrittenCall,
    WrittenStep,
)
from thinkact.core.model import Message, Reply
from thinkact.core.run import Run
from thinkact.core.settings import EDITION
from thinkact.core.steps import Call, Step, StopReason, as_text
from thinkact.core.task import Only, Task, UnreadableReply
from thinkact.grounding.not_found import NOT_FOUND
from thinkact.loop.document_checks import REPEATED, DocumentChecks
from thinkact.loop.prompt import Prompt
from thinkact.loop.recorded_reading import UNUSABLE, recorded_reading
from thinkact.loop.verdicts import ReplyScreen, screened_step

_TRIES = 3
_NO_STAND_IN = "If none does what you wanted, answer that you cannot do it."


class Stopped(Exception):
    """The model will give no step."""

    def __init__(self, reason: StopReason, message: str) -> None:
        super().__init__(message)
        self.reason: StopReason = reason


async def next_step(
    run: Run, prompt: Prompt, *, checks: DocumentChecks, last: bool = False
) -> tuple[Step, Reply]:
    """The step as the model wrote it, after any edit by a person. The `last` one can only answer."""
    step, reply = await _checked_step(run, prompt, checks, last, None)

    async def review() -> EditedThought | None:
        edited = await run.supervisor.review(step.thought)
        return {"thought": edited, "replaced": step.thought} if edited and edited != step.thought else None

    if edit := await run.decide(EDIT, review, before=TURN):
        step, reply = await _checked_step(run, prompt, checks, last, edit["thought"])
        step = replace(step, thought=edit["thought"])
        if reply.calls:  # signed reasoning is bound to the messages that it followed
            prompt.say(prompt.format.thought(step.thought))
    return replace(step, scope=str(run.path)), reply


async def record_step(run: Run, task: Task, step: Step) -> Step:
    """Put the step in the journal, with its calls checked against the tools."""

    async def check() -> CheckedStep:
        return {"order": list(run.order), "calls": [_checked(call, task) for call in step.calls]}

    calls = [WrittenCall(tool=call.tool, args=call.args) for call in step.calls]
    turn = await run.effect(TURN, WrittenStep(thought=step.thought, calls=calls, answer=step.answer), check)
    run.journal.steps += 1
    checked = (Call(call["tool"], call["args"], error=call.get("error")) for call in turn["calls"])
    return replace(step, calls=tuple(checked))


async def think_aside(run: Run, prompt: Prompt, request: str) -> str:
    """A thought that no action follows, such as a plan or a lesson. Empty if the time runs out."""
    prompt.say(request)
    try:
        reply = await _reply(run, prompt, "thought", None)
        step = _earlier_reading(run, prompt, reply) or prompt.format.read(reply, prompt.task)
        thought = step.answer or step.thought
    except UnreadableReply as unreadable:
        thought = unreadable.said if unreadable.prose else unreadable.thought
    except Stopped as stopped:
        if stopped.reason == "refused":
            raise
        return ""
    await record_step(run, prompt.task, Step(thought))
    return str(thought)


async def _checked_step(
    run: Run, prompt: Prompt, checks: DocumentChecks, last: bool, thought: str | None
) -> tuple[Step, Reply]:
    """A repeated search or a faulty answer goes back to the model, and costs no step."""
    repeats = retries = 0
    while True:
        step, reply = await _readable_step(run, prompt, checks, last or repeats > 1, thought)
        if step.answer is not None and run.screened and (reason := run.screened["verdicts"][0].get("retry")):
            run.note(NOTICE, Remark(text=f"A hook sent the answer back. {reason}"))
            if last or (retries := retries + 1) == _TRIES:
                raise Stopped("stopped", f"No answer passed the hooks. {reason}")
            prompt.say(Message("assistant", reply.text or as_text(step.answer)))
            prompt.say(reason)
        elif not last and checks.repeats_a_search(step):
            if (repeats := repeats + 1) > len(REPEATED):
                raise Stopped("loop", "The model kept asking for the same search.")
            run.note(NOTICE, Remark(text="The model asked for the same search again, so it was not run."))
            prompt.say(REPEATED[repeats - 1])
        elif not (objection := await checks.objection(run, step)):
            return step, reply
        elif not last and (advice := checks.take_second_chance()):
            run.note(NOTICE, Remark(text=f'The answer "{step.answer}" was sent back. {objection}'))
            prompt.say(Message("assistant", reply.text))
            prompt.say(f"{objection} {advice}")
        else:
            run.note(NOTICE, Remark(text=f'The answer "{step.answer}" was withheld. {objection}'))
            return replace(step, answer=NOT_FOUND), reply


async def _readable_step(
    run: Run, prompt: Prompt, checks: DocumentChecks, last: bool, thought: str | None
) -> tuple[Step, Reply]:
    reminded, earlier_thought = False, ""
    for _ in range(1 if last else _TRIES):
        read = partial(_read, prompt=prompt, takes_prose=last or reminded)
        hooked = run.hooks.check_answer or run.hooks.before_tool
        screen = ReplyScreen(run, prompt, checks, read, last) if hooked else None
        reply = await _reply(run, prompt, "answer" if last else None, thought, screen)
        try:
            if run.screened:
                step = screened_step(run.screened)
            else:
                step = _earlier_reading(run, prompt, reply, last) or read(reply)
            if step.answer is not None and prompt.task.output and not run.screened:
                step = replace(step, answer=await _typed(run, prompt.task, step.answer))
            return replace(step, thought=step.thought or earlier_thought), reply
        except UnreadableReply as unreadable:
            reminded, earlier_thought = reminded or unreadable.prose, unreadable.thought or earlier_thought
            prompt.sends_stop = prompt.sends_stop and bool(
                unreadable.said
            )  # `stop` may have hit in reasoning
            run.note(NOTICE, Remark(text=f"{UNUSABLE}{unreadable}"))
            if unreadable.said:
                prompt.say(Message("assistant", unreadable.said))
            prompt.say(f"{unreadable} {prompt.format.reminder(prompt.task)}")
    raise Stopped("format", f"The model's replies could not be read. The last was: {reply.text!r}")


def _earlier_reading(run: Run, prompt: Prompt, reply: Reply, last: bool = False) -> Step | None:
    if prompt.task.settings.edition >= EDITION:
        return None
    # A last reply that gave no answer left nothing in the record.
    return recorded_reading(run, reply.text) or (Step() if last and not run.journal.live else None)


def _read(reply: Reply, prompt: Prompt, *, takes_prose: bool) -> Step:
    try:
        return prompt.format.read(reply, prompt.task)
    except UnreadableReply as unreadable:
        # Nothing can be done in a world by saying so, and with no tools there is nothing but an answer.
        typed = prompt.task.output is not None and unreadable.said.startswith(("{", "[", "```"))
        if unreadable.prose and prompt.task.mode.answers and (takes_prose or typed or not prompt.task.tools):
            return Step(unreadable.thought, answer=unreadable.said)
        raise


async def _reply(
    run: Run, prompt: Prompt, only: Only, thought: str | None, screen: ReplyScreen | None = None
) -> Reply:
    async def near_the_limit() -> Fullness | None:
        return {"context_size": run.model.context_size} if prompt.nears(run.model.context_size) else None

    prompt.move_to(run.next_key(MODEL))
    if await run.decide(COMPACTION, near_the_limit, before=MODEL) and prompt.shorten():
        run.note(NOTICE, Remark(text="The context is nearly full, so old observations were shortened."))
    while True:
        prompt.move_to(run.next_key(MODEL))
        try:
            reply = await run.ask_model(
                prompt.request(run, only, thought), prompt.thread, last=only == "answer", screen=screen
            )
            break
        except ContextOverflow as overflow:
            if not prompt.shorten():
                raise ContextOverflow(
                    f"{overflow} Nothing more can be shortened: "
                    "use fewer tools or examples, or a larger context."
                ) from None
            run.note(NOTICE, Remark(text="The context overflowed, so old observations were shortened."))
        except OutOfTime as late:
            run.note(NOTICE, Remark(text=str(late)))
            raise Stopped("budget", str(late)) from None
        except ToolsUnsupported:
            if not prompt.change_format():
                raise
            run.note(NOTICE, Remark(text="The model takes no native tool calls, so the text format is used."))
    prompt.measured(reply)
    if reply.warning:
        run.note(NOTICE, Remark(text=reply.warning))
    if reply.finish == "refusal":
        raise Stopped("refused", f"The model refused: {reply.text or 'it gave no reason.'}")
    return reply


async def _typed(run: Run, task: Task, answer: str) -> object:
    async def validate() -> Validated:
        try:
            return {"value": task.output and task.output.read(answer)}
        except Mistake as mistake:
            return {"mistake": str(mistake)}

    verdict = await run.effect(VALIDATION, Proposed(answer=answer), validate)
    if verdict.get("value") is None:
        raise UnreadableReply(verdict.get("mistake", "The answer may not be null."), answer)
    return verdict["value"]


def _checked(call: Call, task: Task) -> CheckedCall:
    checked = CheckedCall(tool=call.tool, args=call.args)
    tool = task.tools.get(call.tool)
    if tool is None:
        choices = "Give the answer."
        if task.tools:
            choices = (
                f"Use one of: {', '.join(task.tools)}; but only for what it says that it does. {_NO_STAND_IN}"
            )
        return checked | {"error": f'There is no tool "{call.tool}". {choices}'}
    try:
        if call.error:
            raise Mistake(call.error)
        return checked | {"args": tool.bind(call.args)}
    except Mistake as mistake:
        fault = f"Bad arguments for {call.tool}. {mistake}"
    schema = tool.spec.parameters
    takes = [
        f"{name} ({kind.get('type', 'JSON') if isinstance(kind, dict) else 'JSON'}"
        + (")" if name in schema.get("required", ()) else ", optional)")
        for name, kind in schema.get("properties", {}).items()
    ]
    if schema.get("additionalProperties"):
        takes.append(f"any {'other ' * bool(takes)}named arguments")
    return checked | {"error": f"{fault} It takes: {', '.join(takes) or 'no arguments'}."}

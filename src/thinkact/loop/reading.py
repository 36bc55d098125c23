"""Make a step of a new reply: parse it, validate its answer, and pass it through the hooks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from thinkact.core.citable import as_if_read
from thinkact.core.errors import Mistake
from thinkact.core.kinds import HookResult, Objection, Reading, ValidatedCall
from thinkact.core.model import Reply
from thinkact.core.run import Run
from thinkact.core.steps import Call, Step, as_text
from thinkact.core.task import Draft, Tool, UnreadableReply, with_declining_as_answer
from thinkact.core.threads import in_thread
from thinkact.loop.hook_calls import on_answer, on_call
from thinkact.loop.trace import Trace

_TRIES = 3


def calls_in(recorded: Sequence[ValidatedCall]) -> tuple[Call, ...]:
    return tuple(Call(call["tool"], call["args"], error=call.get("error")) for call in recorded)


def step_in(reading: Reading) -> Step:
    calls = calls_in(reading["calls"])
    return Step(reading["thought"], calls, reading["answer"], not_found="not_found" in reading)


@dataclass
class ReplyReader:
    """Reads the replies for one step."""

    run: Run
    trace: Trace
    last: bool = False
    thought_only: bool = False
    sent_back: list[Reading] = field(default_factory=list)

    @property
    def answer_only(self) -> bool:
        asked = any(one["objection"].get("answer_only") for one in self.sent_back)
        return self.last or asked or self.trace.answers_next

    @property
    def holds_text_back(self) -> bool:
        """Whether a hook may change the reply's text, which then cannot be streamed as it is written."""
        hooks, in_text = self.run.hooks, self.trace.prompt.format.name == "text"
        return not self.thought_only and bool(hooks.check_answer or (hooks.before_tool and in_text))

    async def read(self, reply: Reply) -> tuple[Reply, Reading]:
        """Return the reply as hooks leave it, and what was made of it."""
        if self.thought_only:
            return reply, _reading(Step(self._thought(reply)))
        try:
            written = self._parsed(reply)
        except UnreadableReply as unreadable:
            return await self._unreadable(reply, unreadable)
        step, hook_results = await self._hooked(written)
        if stops := [one for one in hook_results if "stop" in one]:
            return await self._redacted(_bare(reply, ""), _reading(Step(), stops))
        kept = reply if step == written else self._rewritten(reply, step)
        earlier = (one["thought"] for one in self._unreadable_in_a_row if one["thought"])
        reading = _reading(replace(step, thought=step.thought or next(earlier, "")), hook_results)
        if objection := await self._objection(kept, step, written, hook_results):
            reading["objection"] = objection
        return await self._redacted(kept, reading) if hook_results else (kept, reading)

    @property
    def _unreadable_in_a_row(self) -> list[Reading]:
        """The latest first."""
        return list(takewhile(lambda one: one["objection"]["cause"] == "format", reversed(self.sent_back)))

    def _thought(self, reply: Reply) -> str:
        try:
            step = self.trace.prompt.format.read(reply, self.trace.task)
        except UnreadableReply as unreadable:
            return unreadable.said if unreadable.prose else unreadable.thought
        return str(step.answer or step.thought)

    def _parsed(self, reply: Reply) -> Step:
        task = self.trace.task
        try:
            step = self.trace.prompt.format.read(reply, task)
        except UnreadableReply as unreadable:
            reminded = any(one["objection"].get("prose") for one in self._unreadable_in_a_row)
            typed = task.output is not None and unreadable.said.startswith(("{", "[", "```"))
            # Nothing can be done in a world by saying so, and with no tools there is nothing but an answer.
            is_answer = self.answer_only or reminded or typed or not task.tools
            if not (unreadable.prose and task.mode.answers and is_answer):
                raise
            step = Step(unreadable.thought, answer=unreadable.said)
        step = with_declining_as_answer(step, task.tools)
        if step.answer is None or task.output is None:
            return step
        try:
            value = task.output.read(step.answer)
        except Mistake as mistake:
            raise UnreadableReply(str(mistake), step.answer) from None
        if value is None:
            raise UnreadableReply("The answer may not be null.", step.answer)
        return replace(step, answer=value)

    async def _unreadable(self, reply: Reply, unreadable: UnreadableReply) -> tuple[Reply, Reading]:
        said, thought = unreadable.said, unreadable.thought
        if unreadable.prose and self.run.hooks.check_answer and not self.trace.task.output:
            hook_result = await on_answer(self.run, self.trace.task, said)  # an answer in all but its label
            if "stop" in hook_result:
                return await self._redacted(_bare(reply, ""), _reading(Step(), [hook_result]))
            if "value" in hook_result:
                said, thought = await self.run.redactor.text(hook_result["value"]), ""
                reply = _bare(reply, said)
        reason = await self.run.redactor.text(str(unreadable))  # a user's validator may have written it
        objection = Objection(cause="format", notice=f"The reply could not be used. {reason}", reason=reason)
        if said:
            objection |= {"said": said, "prose": unreadable.prose}
        if self.answer_only or len(self._unreadable_in_a_row) + 1 >= _TRIES:
            error = f"The model's replies could not be read. The last was: {reply.text!r}"
            objection |= {"stop": "format", "error": error}
        return reply, _reading(Step(thought)) | {"objection": objection}

    async def _hooked(self, step: Step) -> tuple[Step, list[HookResult]]:
        """A step loses its thought where a hook takes anything out, since the thought may hold it too."""
        run, thought = self.run, step.thought
        if step.answer is not None and run.hooks.check_answer:
            hook_result = await on_answer(run, self.trace.task, step.answer)
            answer = hook_result.pop("value", step.answer)
            thought = thought if as_text(step.answer) in as_text(answer) else ""
            return replace(step, thought=thought, answer=answer), [hook_result]
        if not (step.calls and run.hooks.before_tool) or self.answer_only:
            return step, []
        hook_results, calls = [], []
        for index, call in enumerate(step.calls):
            hook_result, tool = HookResult(passed=False), self.trace.task.tools.get(call.tool)
            if tool and (bound := _bound(tool, call)):
                hook_result = await on_call(run, run.call_context(index), tool, bound)
                if "value" in hook_result:
                    call = replace(call, args=hook_result.pop("value"))
                    thought = thought if bound.args.items() <= call.args.items() else ""
            hook_results.append(hook_result)
            calls.append(call)
        return Step(thought, tuple(calls), step.answer), hook_results

    async def _objection(
        self, reply: Reply, step: Step, written: Step, hook_results: list[HookResult]
    ) -> Objection | None:
        trace, earlier = self.trace, [one["objection"] for one in self.sent_back]
        if step.answer is not None and hook_results and (reason := hook_results[0].get("retry")):
            objection = Objection(cause="hook", notice=f"A hook sent the answer back. {reason}")
            if self.last or sum(one["cause"] == "hook" for one in earlier) + 1 >= _TRIES:
                return objection | {"stop": "stopped", "error": f"No answer passed the hooks. {reason}"}
            return objection | {"said": reply.text or as_text(step.answer), "reason": reason}
        if not trace.step_hooks:
            return None
        attached = await as_if_read(trace.task.files, trace.task.history, self.run.supervisor.attachment)
        quick = trace.task.effort == "auto" and trace.task.thoughts != "none" and not trace.has_thought
        may_think = quick and self.run.model.thinks_on_request and not self.last
        draft = Draft(
            step,
            reply.text,
            trace.task,
            trace.steps,
            earlier,
            trace.causes,
            self.last,
            trace.memory,
            attached,
            self.run.model.small,
            may_think,
        )
        for check in trace.step_hooks:
            # What a user's hook has added to an answer is not held against the model.
            found: Objection | None = await in_thread(check, draft)
            if found and (
                step.answer == written.answer or await in_thread(check, replace(draft, step=written))
            ):
                return found
        return None

    def _rewritten(self, reply: Reply, step: Step) -> Reply:
        """Return the reply as if the model had written this step."""
        if step.calls and len(reply.calls) == len(step.calls):
            pairs = zip(reply.calls, step.calls, strict=True)
            calls = (replace(old, arguments=json.dumps(new.args, ensure_ascii=False)) for old, new in pairs)
            return replace(_bare(reply, step.thought), calls=tuple(calls))
        messages = self.trace.prompt.format.render(step, self.trace.task)
        return _bare(reply, "\n".join(message.text for message in messages if message.role == "assistant"))

    async def _redacted(self, reply: Reply, reading: Reading) -> tuple[Reply, Reading]:
        """Other hooks may have put new text in."""
        return await self.run.redactor.reply(reply), await self.run.redactor.value(reading)


def _reading(step: Step, hook_results: Sequence[HookResult] = ()) -> Reading:
    calls = [
        ValidatedCall(tool=call.tool, args=call.args) | ({"error": call.error} if call.error else {})
        for call in step.calls
    ]
    reading = Reading(thought=step.thought, calls=calls, answer=step.answer)
    if step.not_found:
        reading["not_found"] = True
    return reading | {"hooks": [one or {"passed": True} for one in hook_results]} if hook_results else reading


def _bound(tool: Tool, call: Call) -> Call | None:
    try:
        return None if call.error else replace(call, args=tool.bind(call.args))
    except Mistake:  # the call will not run, and the model is told why
        return None


def _bare(reply: Reply, text: str) -> Reply:
    return replace(reply, text=text, calls=(), reasoning="", state=None)

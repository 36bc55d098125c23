"""What hooks are asked of a question, a call or an answer, and how a reply is kept once they have spoken."""

import copy
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from thinkact.core.context import Context
from thinkact.core.errors import Mistake, Stop
from thinkact.core.hooks import Hooks, consult, text_only
from thinkact.core.journal import Journal
from thinkact.core.kinds import HOOK, MODEL, CheckedCall, HookVerdict, Screened
from thinkact.core.model import Json, Reply
from thinkact.core.redaction import Redactor
from thinkact.core.run import Run
from thinkact.core.scope import Scope
from thinkact.core.steps import Call, Outcome, Step, as_text
from thinkact.core.task import Task, Tool, UnreadableReply, as_json_arguments
from thinkact.loop.document_checks import DocumentChecks
from thinkact.loop.prompt import Prompt

_END = "end"  # names no entry, so a verdict that stands before it is asked for until it is recorded


async def on_question(hooks: Hooks, context: Context, question: str) -> HookVerdict:
    """There is no model to send a question back to, so `Retry` stops the run too."""
    verdict = await consult(hooks.before_run, question, lambda text: (context, text), text_only)
    redactor = Redactor(hooks.redact, context)
    if reason := verdict.get("retry") or verdict.get("stop"):
        return HookVerdict(stop=await redactor.text(reason))
    left = await redactor.text(verdict.get("value", question))
    return HookVerdict() if left == question else HookVerdict(value=left)


async def on_call(run: Run, context: Context, tool: Tool, call: Call) -> HookVerdict:
    def arguments(args: Json) -> tuple[Context, Call]:
        return context, Call(call.tool, copy.deepcopy(args))

    def read(returned: object) -> Json:
        args = returned.args if isinstance(returned, Call) else returned
        if not isinstance(args, Mapping):
            raise Mistake("It must return the arguments as a dictionary, or None.")
        return as_json_arguments(tool.bind(dict(args)))

    return await consult(run.hooks.before_tool, call.args, arguments, read)


async def on_answer(run: Run, task: Task, answer: Any) -> HookVerdict:
    context, output = run.supervisor.context, task.output
    if output is None:
        return await consult(run.hooks.check_answer, answer, lambda text: (context, text), text_only)
    return await consult(
        run.hooks.check_answer, answer, lambda value: (context, output.value(value)), output.written
    )


async def with_final_verdict(run: Run, task: Task, outcome: Outcome) -> Outcome:
    """For an answer that no reply gave as it stands, such as one that a user's strategy put together."""

    async def ask() -> HookVerdict | None:
        verdict = HookVerdict()
        if run.hooks.check_answer and not has_passed(run.journal, run.path.caller, outcome.answer):
            verdict = await on_answer(run, task, outcome.answer) or HookVerdict(passed=True)
        if await run.redactor.value(outcome.answer, free_form=True) != outcome.answer:
            verdict.setdefault("value", outcome.answer)  # redacted as it is recorded
        return verdict or None

    if outcome.answer is None or not (verdict := await run.decide(HOOK, ask, before=_END)):
        return outcome
    if reason := verdict.get("stop") or verdict.get("retry"):
        raise Stop(reason)
    return replace(outcome, answer=verdict.get("value", outcome.answer))


def has_passed(journal: Journal, caller: Scope, answer: object) -> bool:
    """Whether the hooks let this answer through, in a reply to the agent that this call asked."""
    replies = (entry.result for entry in MODEL.among(journal) if entry.scope.caller == caller)
    screened = (reply["screened"] for reply in replies if "screened" in reply)
    return any(one["answer"] == answer and one["verdicts"] == [{"passed": True}] for one in screened)


def screened_step(screened: Screened) -> Step:
    if reason := next((one["stop"] for one in screened["verdicts"] if "stop" in one), None):
        raise Stop(reason)
    calls = (Call(call["tool"], call["args"], error=call.get("error")) for call in screened["calls"])
    return Step(screened["thought"], tuple(calls), screened["answer"])


@dataclass(frozen=True)
class ReplyScreen:
    """Puts a reply's answer or calls to the hooks before the reply is stored, so that they can redact it."""

    run: Run
    prompt: Prompt
    checks: DocumentChecks
    read: Callable[[Reply], Step]
    last: bool  # the reply's calls will not be run

    @property
    def holds_text_back(self) -> bool:
        return bool(self.run.hooks.check_answer) or self.prompt.format.name == "text"

    async def look(self, reply: Reply) -> tuple[Reply, Screened | None, bool]:
        looked: tuple[Reply, Screened | None]
        if reply.finish == "refusal":
            return reply, None, False
        try:
            step = self.read(reply)
            if step.answer is not None and self.run.hooks.check_answer:
                looked = await self._answer(reply, step)
            elif step.calls and self.run.hooks.before_tool and not self.last:
                looked = await self._calls(reply, step)
            else:
                looked = reply, None
        except UnreadableReply as unreadable:
            kept, screened = await self._prose(reply, unreadable)
            return kept, screened, False
        kept, screened = looked
        verdicts = screened["verdicts"] if screened else []
        if any("stop" in one for one in verdicts):
            kept, screened = _stopped(reply, verdicts)
        return kept, screened, not any("retry" in one for one in verdicts)

    async def _answer(self, reply: Reply, step: Step) -> tuple[Reply, Screened]:
        if output := self.prompt.task.output:
            try:
                step = replace(step, answer=output.read(step.answer))
            except Mistake as mistake:  # the loop meets this again, and tells the model
                raise UnreadableReply(str(mistake)) from None
        verdict = await on_answer(self.run, self.prompt.task, step.answer)
        if "value" not in verdict:
            return reply, _screened(step, [verdict])
        new = replace(step, answer=verdict.pop("value"))
        if as_text(step.answer) not in as_text(new.answer):
            new = replace(new, thought="")  # it may well hold what was taken out
        screened = _screened(new, [verdict])
        if self.checks.bears_out(step):  # so a hook's own words are not held against the model
            screened["borne_out"] = True
        return self._rewritten(reply, new), screened

    async def _calls(self, reply: Reply, step: Step) -> tuple[Reply, Screened]:
        verdicts, calls, thought = [], [], step.thought
        for index, call in enumerate(step.calls):
            verdict, tool = HookVerdict(passed=False), self.prompt.task.tools.get(call.tool)
            if tool and (bound := _bound(tool, call)):
                verdict = await on_call(self.run, self.run.call_context(index), tool, bound)
                if "value" in verdict:
                    call = replace(call, args=verdict.pop("value"))
                    thought = thought if bound.args.items() <= call.args.items() else ""
            verdicts.append(verdict)
            calls.append(call)
        new = replace(step, thought=thought, calls=tuple(calls))
        return reply if new == step else self._rewritten(reply, new), _screened(new, verdicts)

    async def _prose(self, reply: Reply, unreadable: UnreadableReply) -> tuple[Reply, Screened | None]:
        """The model will be asked again for it, but it is an answer in all but its label."""
        if not (unreadable.prose and self.run.hooks.check_answer) or self.prompt.task.output:
            return reply, None
        verdict = await on_answer(self.run, self.prompt.task, unreadable.said)
        if "stop" in verdict:
            return _stopped(reply, [verdict])
        return _bare(reply, verdict["value"]) if "value" in verdict else reply, None

    def _rewritten(self, reply: Reply, step: Step) -> Reply:
        """As if the model had written the step so."""
        if step.calls and len(reply.calls) == len(step.calls):
            pairs = zip(reply.calls, step.calls, strict=True)
            calls = (replace(old, arguments=json.dumps(new.args, ensure_ascii=False)) for old, new in pairs)
            return replace(_bare(reply, step.thought), calls=tuple(calls))
        messages = self.prompt.format.render(step, self.prompt.task)
        return _bare(reply, "\n".join(message.text for message in messages if message.role == "assistant"))


def _bound(tool: Tool, call: Call) -> Call | None:
    try:
        return None if call.error else replace(call, args=tool.bind(call.args))
    except Mistake:  # the call will not run, and the model is told why
        return None


def _bare(reply: Reply, text: str) -> Reply:
    return replace(reply, text=text, calls=(), reasoning="", state=None)


def _stopped(reply: Reply, verdicts: list[HookVerdict]) -> tuple[Reply, Screened]:
    return _bare(reply, ""), _screened(Step(), [one for one in verdicts if "stop" in one])


def _screened(step: Step, verdicts: list[HookVerdict]) -> Screened:
    calls = [
        CheckedCall(tool=call.tool, args=call.args) | ({"error": call.error} if call.error else {})
        for call in step.calls
    ]
    verdicts = [verdict or HookVerdict(passed=True) for verdict in verdicts]
    return Screened(thought=step.thought, calls=calls, answer=step.answer, verdicts=verdicts)

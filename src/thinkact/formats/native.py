"""The provider's own tool calls. Prose beside a call is the thought; prose alone is the answer."""

import json
import re
import zlib
from collections.abc import Sequence

from thinkact import prompts
from thinkact.core.model import Message, NativeCall, Reply, Request
from thinkact.core.steps import Call, Step
from thinkact.core.task import Only, Task, UnreadableReply
from thinkact.formats.actions import find_tool, is_answering, step_from_arguments
from thinkact.formats.labels import join
from thinkact.formats.literals import read_value
from thinkact.formats.parameters import typed_arguments
from thinkact.formats.prompt_text import (
    THOUGHT_NOTED,
    FreeText,
    inert,
    write_answer_type,
    write_example,
    write_step,
)
from thinkact.formats.reasoning import split_reasoning
from thinkact.formats.reply_reader import CUT_OFF, read_reply, with_line_feeds
from thinkact.formats.sections import sections
from thinkact.formats.step_text import write_answer

# One of these follows the instructions.
FIRST_RULES = tuple(
    prompts.message(f"native.{name}") for name in ("dense", "sparse", "none", "reason_first", "no_tools")
)


class NativeFormat(FreeText):
    name = "native"

    def opening(self, task: Task) -> list[Message]:
        examples = [write_example(example, task) for example in task.examples]
        heading = prompts.message("native.examples_with_tools" if task.tools else "native.examples")
        how_to_think = prompts.message(f"native.{task.thoughts}") if task.tools else ""
        rules = join(task.instructions, how_to_think, self.reminder(task), write_answer_type(task))
        return [Message("system", "\n\n".join([rules, *([heading] if examples else []), *examples]))]

    def learned(self, task: Task) -> list[Message]:
        examples = [write_example(example, task) for example in task.learned]
        return (
            [Message("user", "\n\n".join([prompts.message("native.learned"), *examples]))] if examples else []
        )

    def reminder(self, task: Task) -> str:
        if task.reasons_first:
            return prompts.message("native.reason_first")
        if not task.mode.answers:
            return prompts.message("native.world")
        return prompts.message("native.tools" if task.tools else "native.no_tools")

    def question(self, text: str, task: Task) -> Message:
        return Message("user", inert(text))

    def thought(self, text: str) -> Message:
        return Message("assistant", text)

    def render(self, step: Step, task: Task, reply: Reply | None = None) -> list[Message]:
        if not step.calls:
            if step.answer is not None:
                prose = write_answer(step.answer, task, as_prose=True)
                return [Message("assistant", write_step(step, task)[0][0] if task.reasons_first else prose)]
            return [self.thought(step.thought), Message("user", THOUGHT_NOTED)]
        if reply is not None and reply.calls:
            turn = Message("assistant", reply.text, tuple(map(_sendable, reply.calls)), reply.state)
        else:
            turn = Message(
                "assistant", step.thought, tuple(_made_up(step, i, task) for i in range(len(step.calls)))
            )
        results = (
            Message(
                "tool",
                inert(call.observation or ""),
                call_id=sent.id,
                tool=sent.name,
                failed=bool(call.error),
                attached=call.files,
            )
            for call, sent in zip(step.calls, turn.calls, strict=True)
        )
        return [turn, *results]

    def request(self, task: Task, messages: Sequence[Message], *, only: Only, grammar: bool) -> Request:
        return Request(tuple(messages), tuple(tool.spec for tool in task.tools.values()), only is not None)

    def read(self, reply: Reply, task: Task) -> Step:
        if not reply.calls:
            return read_reply(reply, task, prose_answers=True)
        if reply.finish == "length":
            raise UnreadableReply(CUT_OFF)
        thought = join(reply.reasoning, *(_thoughts_beside_calls(reply) if reply.text else ()))
        steps = [_read_call(call, task, alone=len(reply.calls) == 1) for call in reply.calls]
        return Step(thought, tuple(call for step in steps for call in step.calls), steps[0].answer)


def _thoughts_beside_calls(reply: Reply) -> list[str]:
    reasoning, text = split_reasoning(reply.text, taken_out=bool(reply.reasoning))
    parts = sections(with_line_feeds(text))
    return [reasoning, *(part.text for part in parts[:2] if part.label in ("", "thought"))]


def _read_call(call: NativeCall, task: Task, *, alone: bool) -> Step:
    name = find_tool(call.name, task.tools) or call.name
    try:
        args = read_value(call.arguments.strip() or "{}")
        args = read_value(args) if isinstance(args, str) else args  # encoded twice
    except ValueError:
        args = call.arguments
    if not isinstance(args, dict | None):
        error = f"The arguments are not a valid JSON object: {call.arguments[:200]}"
        return Step(calls=(Call(name, {}, error=error),))
    step = step_from_arguments(name, args or {}, task.tools)
    if is_answering(name, task.tools) and not (alone and step.answer):  # `finish`, picked up from exemplars
        return Step(calls=(Call(name, typed_arguments(args or {}, {})),))
    return step


def _sendable(call: NativeCall) -> NativeCall:
    """Some servers refuse a history that holds arguments which are not a JSON object."""
    try:
        if isinstance(json.loads(call.arguments), dict):
            return call
    except (ValueError, RecursionError):
        pass
    try:
        args = read_value(call.arguments)
    except ValueError:
        args = None
    return NativeCall(
        call.id, call.name, json.dumps(typed_arguments(args, {}) if isinstance(args, dict) else {})
    )


def _made_up(step: Step, index: int, task: Task) -> NativeCall:
    call = step.calls[index]
    # Nine letters and digits: the strictest rule that a provider has for an id.
    identity = f"c{zlib.crc32(f'{step.scope}/{index}'.encode()):08x}"
    # The name of a known tool is the model's to make portable.
    name = call.tool if call.tool in task.tools else re.sub(r"[^A-Za-z0-9-]", "_", call.tool)[:64]
    return NativeCall(identity, name, json.dumps(call.args, ensure_ascii=False))

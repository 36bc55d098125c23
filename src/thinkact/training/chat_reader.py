"""Read others' runs from chat JSONL, with text or native actions."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from thinkact.benchmarks.data_files import json_values, read_text
from thinkact.core.errors import InputError
from thinkact.core.model import Json, Message, NativeCall, Reply, ToolSpec
from thinkact.core.shapes import fits
from thinkact.core.steps import WORLD_TOOL, Call, Example, Step
from thinkact.core.task import Task, UnreadableReply
from thinkact.formats.native import FIRST_RULES, NativeFormat
from thinkact.formats.reply_reader import read_reply
from thinkact.formats.sections import sections
from thinkact.loop.world import WorldTool
from thinkact.training.demonstration import Demonstration

_LISTS = ("messages", "conversations", "conversation")  # OpenAI's key, then ShareGPT's
_ROLES: dict[str, Any] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
_PARAMETERS = {"search": "query", "lookup": "keyword"}  # as thinkact's own tools name them
_OBSERVATION = re.compile(r"\s*Observation ?\d*: ?", re.IGNORECASE)
_COMMAND = re.compile(r"[\w/ -]+")  # a world's action has none of a call's brackets
_FAILED = re.compile(r"Episode finished, reward = (False|0(\.0*)?)$")  # FireAct's last observation
# What the formats add to the instructions, and will add again.
_NATIVE_RULES = "|".join(map(re.escape, FIRST_RULES))
_ADDED = re.compile(rf"(?:^|\n)(?:Tools:\n|Reply with (?:a line|one line:) `|{_NATIVE_RULES}).*", re.DOTALL)
_WORLD_REMINDER = "`Action: command`"


def read_chat_file(path: Path) -> Iterator[Demonstration]:
    values = json_values(read_text(path), path)
    rows = [row for value in values for row in (value if _is_list_of_runs(value) else [value])]
    if not rows:
        raise InputError(f'{path} is empty. It should hold one {{"messages": [...]}} a line.')
    for number, row in enumerate(rows, 1):
        origin = f"run {number} of {path.name}"
        given = row if isinstance(row, dict) else {_LISTS[0]: row}
        listed, tools = next((given[key] for key in _LISTS if key in given), None), given.get("tools")
        if isinstance(tools, str):
            with contextlib.suppress(ValueError):
                tools = json.loads(tools)
        if not (fits(listed, [_is_message]) and fits(tools or [], [_is_function])):
            raise InputError(
                f'Run {number} of {path} is not chat JSONL. Each run is {{"messages": [...]}}, and each '
                "message has a role (system, user, assistant or tool) and text as its content."
            )
        messages = [(_message(item), item.get("weight") != 0) for item in listed or ()]
        specs = tuple(map(_spec, tools)) if isinstance(tools, list) else ()
        yield _read_run(messages, specs, origin)


def _is_list_of_runs(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict) and "role" in item for item in value)


def _is_function(value: Any) -> bool:
    """Whether it is a tool's description, or a call of one."""
    return isinstance(value, dict) and fits(value.get("function", value), {"name": str, "parameters?": dict})


def _is_message(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and str(item.get("role") or item.get("from")).strip().lower() in _ROLES
        and fits(item.get("content", item.get("value")) or "", (str, [{"text": str}]))
        and fits(item.get("tool_calls") or [*filter(None, [item.get("function_call")])], [_is_function])
    )


def _message(item: Json) -> Message:
    content = item.get("content", item.get("value")) or ""
    text = "".join(part["text"] for part in content) if isinstance(content, list) else content
    calls = []
    for call in item.get("tool_calls") or filter(None, [item.get("function_call")]):
        function = call.get("function", call)
        arguments = function.get("arguments") or "{}"
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(NativeCall(str(call.get("id") or ""), function["name"].strip(), written))
    role = _ROLES[(item.get("role") or item["from"]).strip().lower()]
    text = text.encode(errors="replace").decode().replace("\r\n", "\n")
    return Message(role, text, tuple(calls), call_id=str(item.get("tool_call_id") or ""))


def _spec(tool: Json) -> ToolSpec:
    function = tool.get("function", tool)
    return ToolSpec(
        function["name"].strip(), function.get("description") or "", dict(function.get("parameters") or {})
    )


def _read_run(
    messages: list[tuple[Message, bool]], tools: tuple[ToolSpec, ...], origin: str
) -> Demonstration:
    system = "\n".join(message.text for message, _ in messages if message.role == "system")
    said = [message for message, _ in messages if message.role == "assistant"]
    in_world = _WORLD_REMINDER in system or _acts_in_world(said)
    instructions = _ADDED.sub("", system).strip()
    run = Demonstration(
        "", (), instructions, (WorldTool.spec,) if in_world else tools, in_world, origin=origin
    )
    task = replace(run.task(), thoughts="sparse")
    unreadable, waiting = False, list[str]()  # the ids of the last step's calls that have no result yet
    for message, wanted in messages:
        last = run.steps[-1] if run.steps else Step()
        question = message.text.strip().removeprefix("Question:").strip()
        label = _OBSERVATION.match(message.text) if message.role == "user" else None
        if message.role == "assistant":
            step = _read_step(message, task)
            if step is not None:
                run = replace(run, steps=(*run.steps, step if wanted else _mistaken(step)))
            unreadable = step is None
            waiting = [call.id for call in message.calls] or [""] * len(step.calls if step else ())
        elif message.role == "system":
            continue
        elif not run.question:
            run = replace(run, question=question)
        elif waiting and not unreadable:
            place = waiting.index(message.call_id) if message.call_id in waiting else 0
            text = message.text[label.end() :] if label else message.text
            run = replace(run, steps=(*run.steps[:-1], _observed(last, place, text)))
            del waiting[place]
        elif unreadable and (label or message.role == "tool"):
            return replace(run, fault="an action that ran cannot be read")
        elif _FAILED.search(message.text):
            return replace(run, fault="its answer was wrong")
        elif last.answer is not None and not label and not unreadable:
            history = (*run.history, Example(run.question, run.steps))
            run = replace(run, question=question, steps=(), history=history)
    if any(step.answer is not None for step in run.steps[:-1]):  # prose that was taken for an action
        return replace(run, fault="an action that ran cannot be read")
    return _with_tools(run)


def _acts_in_world(said: list[Message]) -> bool:
    names = {call.name for message in said for call in message.calls}
    parts = [part for message in said for part in sections(message.text)]
    actions = [part.text for part in parts if part.label == "action"]
    commands = bool(actions) and all(map(_COMMAND.fullmatch, actions))
    return names == {WORLD_TOOL} or (
        commands and not any(part.label in ("input", "answer") for part in parts)
    )


def _read_step(message: Message, task: Task) -> Step | None:
    reply = Reply(message.text, message.calls)
    try:
        if message.calls:
            step = NativeFormat().read(reply, task)
            return None if any(call.error for call in step.calls) else step
        if task.mode.answers and not task.tools:  # the file lists none, so any name may be a tool's
            with contextlib.suppress(UnreadableReply):
                if (step := read_reply(reply, task, prose_answers=False)).calls:
                    return step
        return read_reply(reply, task, prose_answers=task.mode.answers)
    except UnreadableReply:
        return None


def _mistaken(step: Step) -> Step:
    return replace(step, calls=tuple(replace(call, error="Its weight is 0.") for call in step.calls))


def _observed(step: Step, place: int, text: str) -> Step:
    """`place` counts among the calls that still wait."""
    index = [index for index, call in enumerate(step.calls) if call.observation is None][place]
    calls = (replace(call, observation=text) if at == index else call for at, call in enumerate(step.calls))
    return replace(step, calls=tuple(calls))


def _with_tools(run: Demonstration) -> Demonstration:
    """Describe the tools that the file only calls, since the native format must list them."""
    specs = {spec.name: spec for spec in run.tools}

    def named(call: Call) -> Call:
        if list(call.args) == ["input"] and call.tool in _PARAMETERS and call.tool not in listed:
            call = replace(call, args={_PARAMETERS[call.tool]: call.args["input"]})
        properties = {
            name: {"type": "string"} if isinstance(value, str) else {} for name, value in call.args.items()
        }
        specs.setdefault(call.tool, ToolSpec(call.tool, "", {"type": "object", "properties": properties}))
        return call

    def renamed(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(replace(step, calls=tuple(map(named, step.calls))) for step in steps)

    listed = set(specs)
    history = tuple(Example(turn.question, renamed(turn.steps)) for turn in run.history)
    steps = renamed(run.steps)
    return replace(run, steps=steps, history=history, tools=tuple(specs.values()))

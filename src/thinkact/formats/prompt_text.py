"""Steps, tools and outside text as the model reads them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from thinkact import prompts
from thinkact.core.model import Json, Message, Reply, ToolSpec
from thinkact.core.steps import NOT_FOUND_TOOL, Example, Step, as_text
from thinkact.core.task import Task
from thinkact.formats.grammar import sole_parameter
from thinkact.formats.labels import join
from thinkact.formats.reasoning import split_reasoning
from thinkact.formats.step_text import write_answer, write_call, write_thought

THOUGHT_NOTED = "OK."  # the paper's observation for a thought that stands alone
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜][^\s<>]{1,40}>|/?(?:s|bos|eos|(?:start|end)_of_turn|tool_call|tool_response|think)>|<?/?SYS>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])"
)


def inert(text: str) -> str:
    """Break anything that a server would take for a chat control token, with a zero-width space."""
    return _CONTROL_TOKEN.sub("\\g<0>\u200b", text) if "<" in text or "[" in text else text


class FreeText:
    """What is neither a step nor a question is the same in every format."""

    def remark(self, text: str) -> Message:
        return Message("user", inert(text))

    def prose(self, reply: Reply) -> str:
        return split_reasoning(reply.text, taken_out=bool(reply.reasoning))[1].strip()


def write_step(step: Step, task: Task) -> list[tuple[str, str | None]]:
    """Return what the model says and what it then observes, for each of the step's calls."""
    thought = write_thought(step.thought, task)
    if step.not_found and NOT_FOUND_TOOL in task.tools:
        # As an action, a small model would choose it whenever it felt like acting.
        return [(thought + write_answer(f"{NOT_FOUND_TOOL}[{step.answer}]", task), None)]
    if step.answer is not None:
        return [(thought + write_answer(step.answer, task), None)]
    if not step.calls:
        return [(thought.strip(), THOUGHT_NOTED)]
    return [
        (f"{'' if index else thought}Action: {write_call(call, task)}", inert(call.observation or ""))
        for index, call in enumerate(step.calls)
    ]


def write_example(example: Example, task: Task) -> str:
    lines = [write_example_question(example, task)]
    for step in example.steps:
        for said, observed in write_step(step, task):
            lines += [said] if observed is None else [said, f"Observation: {observed}"]
    return "\n".join(lines)


def write_example_question(example: Example, task: Task) -> str:
    question = write_question(example.question, task)
    return f"{write_listing(example.tools)}\n{question}" if example.tools and task.tools else question


def write_listing(tools: Sequence[str]) -> str:
    return join("Tools:", *tools) if tools else ""


def write_question(question: str, task: Task) -> str:
    labelled = not task.mode.answers or re.match(r"(Question|Claim): ", question)
    return inert(question if labelled else f"Question: {question}")


def write_tool(spec: ToolSpec) -> str:
    properties: Json = spec.parameters.get("properties", {})
    required = spec.parameters.get("required", ())
    sole = sole_parameter(spec)
    signature = ", ".join(
        f"{n}=<{_type(p)}{'' if n in required else ', optional'}>" for n, p in properties.items()
    )
    if sole:
        signature = " | ".join(map(str, properties[sole].get("enum", [sole])))
    notes = [f"{name}: {p['description']}" for name, p in properties.items() if _has_description(p)]
    if definitions := spec.parameters.get("$defs"):
        notes.append(f"Types: {as_text(definitions)}")
    return inert(" ".join([f"{spec.name}[{signature}]:", spec.description, *notes]).strip(": "))


def write_answer_type(task: Task) -> str:
    return (
        prompts.message("instructions.answer_type", schema=as_text(task.output.schema)) if task.output else ""
    )


def _has_description(schema: Any) -> bool:
    return isinstance(schema, dict) and bool(schema.get("description"))


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "enum" in schema:
        return " | ".join(json.dumps(choice, ensure_ascii=False) for choice in schema["enum"])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_type, options))
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    if "properties" in schema:
        return (
            "{" + ", ".join(f'"{name}": {_type(inner)}' for name, inner in schema["properties"].items()) + "}"
        )
    return str(schema.get("$ref", "").rpartition("/")[2] or schema.get("type", "any"))

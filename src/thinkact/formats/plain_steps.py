"""Most steps hold nothing that could be taken for syntax, and are read and written with no more ado."""

import re

from thinkact.core.steps import Call, Step
from thinkact.core.task import Task
from thinkact.formats.grammar import sole_parameter

SYNTAX = re.compile(r"[\n\r<\[{`~]|Action|Answer|to=")
PLAIN_INPUT = re.compile(r"\w(?:[\w ,.?!'/+*-]*[\w.?!])?")
_STEP = re.compile(r"(?:Thought: (\w.*)\n)?(?:Action: (\w+)\[(.*)\]|Answer: (\w.*))")


def read_plain_step(text: str, task: Task) -> Step | None:
    """Read a plain reply as the whole reader would. Returns None for any other."""
    found = _STEP.fullmatch(text)
    if not found or task.mode.commands:
        return None
    thought, name, given, answer = (part or "" for part in found.groups())
    if SYNTAX.search(thought) or SYNTAX.search(answer):
        return None
    if answer:
        return Step(thought.strip(), answer=answer.strip())
    spec = task.tools[name].spec if name in task.tools else None
    sole = spec and not spec.parameters.get("additionalProperties") and sole_parameter(spec)
    return (
        Step(thought.strip(), (Call(name, {sole: given}),)) if sole and PLAIN_INPUT.fullmatch(given) else None
    )

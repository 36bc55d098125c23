"""Read a reply's text as one step. The first action or answer counts, and all that follows is dropped."""

import re
from dataclasses import replace

from thinkact.core.errors import Mistake
from thinkact.core.model import Reply
from thinkact.core.steps import WORLD_TOOL, Call, Step
from thinkact.core.task import Task, UnreadableReply
from thinkact.formats import actions, prose
from thinkact.formats.fences import unfenced
from thinkact.formats.labels import Mark, join, mark_at, trimmed
from thinkact.formats.markup import read_action
from thinkact.formats.reasoning import split_reasoning
from thinkact.formats.sections import Section, sections, text_after
from thinkact.formats.unlabelled import marked_call, plain_call

CUT_OFF = "Your reply was cut off by the token limit, so none of it was used. Reply again, more briefly."
EMPTY = "Your reply was empty."
_COMPLAINT_SHOWN = 2_000
_INLINE_ANSWER = re.compile(r"[.!?,] (?=\*{0,2}(?:Final )?Answer\*{0,2}:)")
_WORLD_THOUGHT = re.compile(r"think\s*(?::\s*(.*)|\[(.*)\])", re.IGNORECASE | re.DOTALL)


def read_reply(reply: Reply, task: Task, *, prose_answers: bool) -> Step:
    """Read a step, or raise `UnreadableReply`. With `prose_answers`, text with no call is the answer."""
    if reply.finish == "malformed":
        complaint = f"The service could not read your tool call: {reply.text[:_COMPLAINT_SHOWN]}\n"
        raise UnreadableReply(complaint, thought=reply.reasoning)
    reasoning, whole = split_reasoning(reply.text, taken_out=bool(reply.reasoning))
    reasoning, text = join(reply.reasoning, reasoning), with_line_feeds(whole)
    parts = sections(text, task.tools)
    labels = [part.label for part in parts]
    real = labels.index("observation") if "observation" in labels else len(parts)
    # A cut inside an invented observation spoils nothing, since that part is dropped anyway.
    if reply.finish == "length" and not (real < len(parts) and "action" in labels[:real]):
        raise UnreadableReply(CUT_OFF)
    if not text.strip():
        raise UnreadableReply(EMPTY, thought=reasoning)
    if prose_answers and task.reasons_first:
        return _reasoned(parts, text, reasoning)
    is_prose = prose_answers and not prose.is_labelled(parts, task.tools)
    shown = is_prose and prose.shows_steps(parts, text)
    try:
        step = _read_sections(parts, 1 if shown else real, task, text, is_prose=is_prose)
    except Mistake as mistake:
        raise UnreadableReply(str(mistake), _said(parts[:real])) from None
    if is_prose and reply.finish == "length" and step is None:
        raise UnreadableReply(CUT_OFF)
    step = step or (Step(answer=_prose(whole)) if is_prose else _thought(parts, real, task, text, reasoning))
    if step.answer is not None and not step.answer.strip():
        raise UnreadableReply("Your answer was empty.", _said(parts[:real]))
    return replace(step, thought=join(reasoning, step.thought))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _prose(text: str) -> str:
    """One space may be the tokenizer's; more are indentation."""
    return trimmed(f"\n{text}" if text.startswith(("  ", "\t")) else text)


def _reasoned(parts: list[Section], text: str, reasoning: str) -> Step:
    """Free prose that ends in a labelled answer. With no label, all of it is the answer."""
    place = next((place for place, part in enumerate(parts) if part.label == "answer"), None)
    inline = _INLINE_ANSWER.search(text, text.rstrip().rfind("\n") + 1)
    if place is None and inline and (mark := mark_at(text, inline.end())):
        parts, place = [Section("answer", "", mark, end=len(text))], 0
    if place is None or not (mark := parts[place].mark):
        return Step(reasoning, answer=trimmed(text))
    if not (answer := _whole_answer(mark, parts[place:], text)):
        raise UnreadableReply("Your answer was empty.", text.strip())
    labelled = place == 2 and not parts[0].text and parts[1].label == "thought"
    return Step(join(reasoning, parts[1].text if labelled else text[: mark.start]), answer=answer)


def _thought(parts: list[Section], real: int, task: Task, text: str, reasoning: str) -> Step:
    """What is left of a reply with no action and no answer."""
    thought = join(*(part.text for part in parts[:real] if part.label in ("", "thought")))
    if task.thoughts == "sparse" and any(part.label == "thought" for part in parts[:real]) and thought:
        return Step(thought)
    if not any(part.label for part in parts):
        raise UnreadableReply("Your reply had no label.", trimmed(text), thought=reasoning, prose=True)
    reason = "Only a tool writes an observation." if real < len(parts) else "Your reply had no action."
    raise UnreadableReply(reason, _said(parts[:real]), thought=join(reasoning, thought))


def _said(parts: list[Section]) -> str:
    names = {"": "", "input": "Action Input: "}
    return join(*(names.get(p.label, f"{p.label.title()}: ") + p.text for p in parts if p.text))


def _read_sections(parts: list[Section], real: int, task: Task, text: str, *, is_prose: bool) -> Step | None:
    thoughts: list[str] = []
    last = {part.label: index for index, part in enumerate(parts[:real])}
    for index, part in enumerate(parts[:real]):
        step = None
        given = parts[index + 1].text if index + 1 < real and parts[index + 1].label == "input" else None
        if part.label == "answer" and is_prose:
            return None
        if part.mark and part.label == "answer" and (task.mode.answers or last.get("action", 0) < index):
            return Step(join(*thoughts), answer=_whole_answer(part.mark, parts[index:], text))
        if part.label == "action" and task.mode.commands:
            step = _world_step(part.text)
        elif part.label == "action" and is_prose:
            step = prose.call_in(part, given, text, task.tools)
        elif part.label == "action" and not actions.is_no_action(part.text, task.tools):
            step = read_action(part.text, given, task.tools)
            unknown = step.calls and step.calls[0].tool not in task.tools
            if unknown and given is None and re.match(r"\w+ +\w", part.text):  # a sentence, not a call
                if max(last["action"], last.get("answer", 0)) == index:
                    raise Mistake(actions.NO_NAME)
                step = None
        elif part.label in ("", "thought"):
            step = _unlabelled_step(part, task, alone=index + 1 == real, is_prose=is_prose)
            if step is None:
                thoughts.append(part.text)
        if step is not None:
            return replace(step, thought=join(*thoughts, step.thought))
    return None


def _whole_answer(opener: Mark, parts: list[Section], text: str) -> str:
    """An answer runs to the end of the reply, unless the model went on to make up another turn."""
    answer, end = parts[0], parts[0].end
    last_step = max(index for index, part in enumerate(parts) if part.label in ("action", "answer"))
    holds_labels = answer.text.endswith(":")
    for index, part in enumerate(parts[1:], 1):
        if part.mark is None:  # it follows a fence that the model put around its labels
            break
        alike = part.mark.lead == opener.lead and part.mark.numbered <= opener.numbered
        turns = part.mark.word == "thought" or (
            part.label in ("question", "observation") and index < last_step
        )
        restates = part.label == "answer" and (part.text == answer.text or part.mark.word != opener.word)
        if alike and not holds_labels and (turns or restates):
            break
        holds_labels, end = holds_labels or part.label == "question", part.end
    return text_after(opener, text, end)


def _unlabelled_step(part: Section, task: Task, *, alone: bool, is_prose: bool) -> Step | None:
    real_only = is_prose or not task.tools or task.output is not None  # the answer itself may be JSON
    if step := marked_call(part.text, task.tools, real_only=is_prose):
        return step
    if not alone or not part.text:
        return None
    if not task.mode.commands or is_prose:
        return plain_call(part.text, task.tools, real_only=real_only)
    if part.text.lstrip("`json\n").startswith(("{", "[{")):
        return plain_call(part.text, task.tools, real_only=False)
    first, newline, _ = part.text.partition("\n")
    return _world_step(first) if part.label == "" and (not newline or first.startswith(">")) else None


def _world_step(text: str) -> Step:
    command = unfenced(text).partition("\n")[0].strip("> `")
    if not command:
        raise Mistake("The action was empty.")
    if thought := _WORLD_THOUGHT.fullmatch(command):
        return Step((thought[1] or thought[2] or "").strip())
    return Step(calls=(Call(WORLD_TOOL, {"action": command}),))

"""In the native format, prose is the answer, whatever labels it holds. These are the exceptions."""

import re

from thinkact.core.errors import Mistake
from thinkact.core.steps import Step
from thinkact.formats import actions
from thinkact.formats.actions import Tools
from thinkact.formats.arguments import without_cues
from thinkact.formats.fences import closer_of, unfenced
from thinkact.formats.markup import read_action
from thinkact.formats.remarks import goes_on_explaining, introduces_example, leads_to_a_call
from thinkact.formats.sections import Section

_HEADED_LINE = re.compile(
    r"\n(?:Explanation|Why|Reason|Rationale|Justification|Working|Sources?|Confidence):"
)


def is_labelled(parts: list[Section], tools: Tools) -> bool:
    """Tell whether the whole reply is in the text format, as a model may write it from habit or examples."""
    mark = parts[1].mark if len(parts) > 1 and not parts[0].text else None
    if mark is None:
        return False
    later = {part.label for part in parts[2:]}
    plain = not (mark.lead or mark.lower_case) and mark.language == "en"
    match mark.label:
        case "thought":
            steps = mark.word not in ("reasoning", "thinking") and bool(later & {"action", "answer"})
            if mark.lead and "answer" not in later and not _holds_a_call(parts, tools):
                return False  # the headings of a list or a diary
            return steps or (plain and mark.word == "thought")
        case "answer":
            own = (plain and not mark.numbered) or (mark.word == "finalanswer" and "#" not in mark.lead)
            if mark.word == "answer" and _HEADED_LINE.search(parts[1].text):
                return False  # one heading among others
            return own and not later & {"answer", "question", "thought", "observation"}
        case "action":
            bracketed = actions.split_name(parts[1].text)[1].startswith(("[", "(", "{"))
            declines = actions.is_no_action(parts[1].text, tools) and "answer" in later
            return declines or (plain and ("input" in later or bracketed))
    return plain and mark.label == "observation" and "answer" in later


def _holds_a_call(parts: list[Section], tools: Tools) -> bool:
    named = (actions.split_name(unfenced(part.text)) for part in parts if part.label == "action")
    return any(part.label == "input" for part in parts) or any(
        actions.is_known(name, tools) or rest.startswith((*"[({<",)) or not name for name, rest in named
    )


def call_in(action: Section, given: str | None, text: str, tools: Tools) -> Step | None:
    """Find a call amid prose. An `Action` line counts only if it is written as a call of a real tool."""
    if _is_shown(action, text):
        return None
    written = unfenced(action.text)
    name, rest = actions.split_name(written)
    delimited = given is not None or rest.lstrip().startswith((*"[({:：［【（", "```", "~~~"))
    # `action: restart` is as likely a line of YAML.
    bare = not without_cues(rest).strip() and not (action.mark and action.mark.lower_case)
    if actions.is_known(name, tools) and (delimited or (bare and not text[action.end :].strip())):
        return read_action(action.text, given, tools)
    if given is None and not written.startswith(("{", "[", "<")):
        return None
    try:
        step = read_action(action.text, given, tools)
    except Mistake:
        return None
    return step if all(call.tool in tools for call in step.calls) else None


def shows_steps(parts: list[Section], text: str) -> bool:
    """Tell whether the labelled lines amid prose are an example of the text format, and no use of it."""
    opening, first = parts[0].text, parts[1].mark if len(parts) > 1 else None
    if first is None or parts[1].wrapper:
        return False
    if not opening:
        return first.lead.startswith(">") and goes_on_explaining(parts[1].text.partition("\n")[2])
    return (first.is_listed and not leads_to_a_call(opening)) or introduces_example(text, first.start)


def _is_shown(action: Section, text: str) -> bool:
    if action.wrapper is None:
        return introduces_example(text, action.start)
    closer = closer_of(text, action.wrapper)
    return bool(closer and text[: action.wrapper.start].strip() and goes_on_explaining(text[closer.end :]))

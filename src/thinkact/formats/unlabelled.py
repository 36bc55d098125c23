"""Find a call that a model wrote with no label, and tell it from one that its prose only shows."""

import re
from dataclasses import replace

from thinkact.core.errors import Mistake
from thinkact.core.steps import Step
from thinkact.formats import actions, markup
from thinkact.formats.actions import Tools
from thinkact.formats.arguments import without_cues
from thinkact.formats.fences import Code, blocks, opening_block, unfenced
from thinkact.formats.labels import join
from thinkact.formats.remarks import goes_on_explaining, introduces_example, is_spoken_of, leads_to_a_call

_JSON_LINE = re.compile(r"^[ \t]*(?=\{|\[\s{0,80}\{)", re.MULTILINE)
_BARE_CALL = re.compile(r"[`\[]?(([\w.-]{1,80})(?:\[.*?\]|\(.*\)))[`\]]?")
_WORD_AFTER_SPACE = re.compile(r" \w+ ")
_MOST_MARKS = 20  # each is read to the end of the text


def marked_call(text: str, tools: Tools, *, real_only: bool) -> Step | None:
    """Find a call in a vendor's tags or tokens. The text before it is the thought."""
    code, tried = None, 0
    for mark in markup.call_marks(text):
        code = code or Code(text)
        if (tried := tried + 1) > _MOST_MARKS:
            break
        if code.is_inline(mark.start()) or _is_shown(text, mark.start(), code):
            continue
        if real_only and _is_subject(mark):
            continue
        thought = markup.thought_before(mark)
        # A tag that is spoken of stands inside a sentence.
        meant = not real_only or not thought or text[: mark.start()].rstrip(" ").endswith("\n")
        try:
            step = markup.read_markup(text, mark, tools)
        except Mistake as mistake:
            if meant or _begins_real_call(mistake, tools):
                raise
            continue
        in_a_sentence = not mark.lastindex and _WORD_AFTER_SPACE.match(text, mark.end())
        if meant or (_is_real(step, tools) and not in_a_sentence):
            return replace(step, thought=join(_without_opening_fence(thought), step.thought))
    return None


def plain_call(text: str, tools: Tools, *, real_only: bool) -> Step | None:
    """Find a call as JSON that starts a line, or as a last line such as `search[x]`."""
    position, code = 0, Code(text)
    while line := _JSON_LINE.search(text, position):
        start, step = line.end(), None
        try:
            step, position = markup.read_blob(text, start, tools, labelled=False)
        except markup.BrokenCall as broken:
            if (not real_only or _begins_real_call(broken, tools)) and not _is_shown(text, start, code):
                raise
            return None
        except Mistake:
            if not real_only:
                raise
            return None
        position = max(position, start + 1)
        if step and (not real_only or _is_real(step, tools)) and not _is_shown(text, start, code):
            if not (
                real_only and not code.block_at(start) and goes_on_explaining(text[position : position + 500])
            ):
                return replace(step, thought=join(_without_opening_fence(text[:start]), step.thought))
            return None
    return _bare_call(text, tools, code, in_prose=real_only)


def _bare_call(text: str, tools: Tools, code: Code, *, in_prose: bool) -> Step | None:
    text = without_cues(text)
    whole = unfenced(text)
    thought, _, line = (text if "\n" in whole else whole).rpartition("\n")
    if in_prose and not _ends_with_call(text, line):
        return None
    named = _BARE_CALL.fullmatch(line := line.strip())
    if not named or not actions.is_known(named[2], tools):
        return None
    as_code = named[1].endswith(")") or named[2] == "answer"
    if in_prose and as_code and not (leads_to_a_call(thought) or thought.rstrip().endswith(":")):
        return None
    if thought and (len(thought) in code or introduces_example(thought, len(thought))):
        return None
    if thought and actions.is_answering(named[2], tools) and named[1].endswith(")"):
        return None  # a line of code
    step = actions.read_named_action(named[1] if line[0] in "`[" else line, None, tools)
    return replace(step, thought=thought.strip())


def _ends_with_call(text: str, line: str) -> bool:
    """Not so if it is indented as code is, or stands in a block that the prose goes on to explain."""
    _, closer = next(blocks(text), (None, None)) if opening_block(text) else (None, None)
    return not line.startswith(("    ", "\t")) and not (closer and goes_on_explaining(text[closer.end :]))


def _is_subject(mark: re.Match[str]) -> bool:
    """In `[TOOL_CALLS] is a token`, the verb stands where a tool's name would."""
    unclosed = mark.lastindex and mark.end(mark.lastindex) == mark.end()
    return is_spoken_of(mark.string, mark.start(mark.lastindex or 0) - 1 if unclosed else mark.end())


def _is_shown(text: str, position: int, code: Code) -> bool:
    opener, closer = code.block_at(position) or (None, None)
    if opener is None:
        return introduces_example(text, position)
    first_in_block = position - opener.end < 200 and not text[opener.end : position].strip()
    explained = closer and text[max(opener.start - 200, 0) : opener.start].strip()
    return (
        not (first_in_block and opener.may_hold_a_step)
        or introduces_example(text, opener.start)
        or bool(closer and explained and goes_on_explaining(text[closer.end : closer.end + 500]))
    )


def _is_real(step: Step, tools: Tools) -> bool:
    return all(call.tool in tools for call in step.calls)


def _begins_real_call(mistake: Mistake, tools: Tools) -> bool:
    return isinstance(mistake, markup.BrokenCall) and actions.is_known(mistake.tool, tools)


def _without_opening_fence(text: str) -> str:
    before, _, last = text.rstrip().rpartition("\n")
    return before if last.lstrip().startswith(("```", "~~~")) else text

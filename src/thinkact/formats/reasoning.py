"""A reasoning model's think blocks, told from the same tags where a reply only speaks of them."""

import re

from thinkact.formats.fences import Code
from thinkact.formats.labels import join, mark_at
from thinkact.formats.remarks import SENTENCE_ENDS, is_spoken_of

_NAME = r"(?:think|thinking|reasoning|thought)"
_OPENS_REPLY = re.compile(rf"\s*(?:<{_NAME}>|\[THINK\])", re.IGNORECASE)
_OPENER = re.compile(r"<think>", re.IGNORECASE)
_CLOSER = re.compile(rf"</{_NAME}>|\[/THINK\]", re.IGNORECASE)
_END_TOKEN = re.compile(
    r"(?:<[|｜](?:im_end|eot_id|eom_id|end|endoftext|end▁of▁sentence)[|｜]>|<end_of_turn>)\Z"
)
_LINE = re.compile(r"\S.*")
_OPENS_ARGUMENTS = re.compile(r"<tool_call>|<function=|<invoke |\[TOOL_CALLS\]|\{\s{0,80}\"")
_VALUES = ("parameter", "arg_value")
_NEAR = 200


def split_reasoning(reply: str, *, taken_out: bool = False) -> tuple[str, str]:
    """Return the text in think blocks, and the rest. A block may lack either tag.

    `taken_out` says that the service sent the reasoning apart, so that none is left to close.
    """
    rest = reply.lstrip("\ufeff\u200b")
    if "<" not in rest and "[" not in rest:
        return "", rest
    reasoning, position = [], 0
    code = Code(rest) if _CLOSER.search(rest) or _OPENER.search(rest) else None
    while code and (opened := _opens_reply(rest, position)):
        inside, position = _block(rest, opened.end(), code)
        reasoning.append(inside)
    if not reasoning and (opened := _opens_reply(rest, 0)):
        return rest[opened.end() :].strip(), ""
    if code and not reasoning and not taken_out and (closed := _lone_closer(rest, code)):
        reasoning, position = [rest[: closed.start()]], closed.end()
    later, rest = _without_later_blocks(rest[position:])
    rest = rest.rstrip()
    token = _END_TOKEN.search(rest, max(len(rest) - 30, 0))
    return join(*reasoning, *later), rest[: token.start()] if token else rest


def _opens_reply(text: str, position: int) -> re.Match[str] | None:
    opened = _OPENS_REPLY.match(text, position)
    closed = opened and _CLOSER.search(text, opened.end())
    if closed and is_spoken_of(text, closed.end()):
        return None
    if not opened or not is_spoken_of(text, opened.end()):
        return opened
    # Reasoning may begin with any word.
    in_sentence = closed and text[closed.start() - 1] == " " and not _stands_apart(text, closed.start())
    return opened if closed and not in_sentence else None


def _block(text: str, start: int, code: Code) -> tuple[str, int]:
    closed = next((tag for tag in _CLOSER.finditer(text, start) if not code.is_inline(tag.start())), None)
    return (text[start : closed.start()], closed.end()) if closed else (text[start:], len(text))


def _lone_closer(text: str, code: Code) -> re.Match[str] | None:
    """Some chat templates open the block themselves."""
    tag = next((tag for tag in _CLOSER.finditer(text) if tag.start() not in code), None)
    if tag is None or f"<{tag[0][2:]}".lower() in text[: tag.start()].lower():
        return None
    before, after = text[: tag.start()], text[tag.end() :]
    if _opens_with_label(after):
        line = before.rpartition("\n")[2]
        in_argument = line.count("[") > line.count("]") or line.count('"') % 2
        return None if in_argument else tag
    if is_spoken_of(text, tag.end()) or (before.rstrip().endswith(":") and not after.strip()):
        return None
    if _is_in_arguments(before, after):
        return None
    if not (_stands_apart(text, tag.start()) or (before[-1:].isalnum() and after[:1] == "\n")):
        return None
    in_content = _opens_with_label(before) and _labels(before) & {"input", "answer"}
    return None if in_content and not _labels(after) & {"action", "answer"} else tag


def _is_in_arguments(before: str, after: str) -> bool:
    """Whether a call that is written as JSON or in tags opens before a tag, and closes after it."""
    in_tags = any(
        before.rfind(f"<{name}") > before.rfind(f"</{name}>") and f"</{name}>" in after for name in _VALUES
    )
    line = before.rpartition("\n")[2]
    return in_tags or ('{"' in line and bool(line.replace('\\"', "").count('"') % 2))


def _without_later_blocks(text: str) -> tuple[list[str], str]:
    """Blocks after the start. One in the middle of an input or an answer is part of it."""
    if not _OPENER.search(text):
        return [], text
    code, marks = Code(text), (mark_at(text, line.start()) for line in _LINE.finditer(text))
    content = next((m.start for m in marks if m and m.label in ("action", "answer")), len(text))
    if call := _OPENS_ARGUMENTS.search(text, 0, content):
        content = call.start()
    reasoning, kept, position = [], [], 0
    for tag in _OPENER.finditer(text):
        if tag.start() < position or tag.start() in code:
            continue
        closed = _CLOSER.search(text, tag.end())
        if closed is None:
            break
        end = closed.end()
        outside = tag.start() < content or not _LINE.search(text, end)
        introduced = text[max(tag.start() - _NEAR, 0) : tag.start()].rstrip().endswith(":")
        shown = introduced or is_spoken_of(text, tag.end())
        if _stands_apart(text, tag.start()) and outside and not shown:
            reasoning.append(text[tag.end() : closed.start()])
            kept.append(text[position : tag.start()])
        else:
            kept.append(text[position:end])
        position = end
    return reasoning, "".join(kept) + text[position:]


def _stands_apart(text: str, position: int) -> bool:
    """A tag that is spoken of stands inside a sentence."""
    before = text[max(position - _NEAR, 0) : position].rstrip(" \t")
    return not before or before.endswith(("\n", *SENTENCE_ENDS))


def _opens_with_label(text: str) -> bool:
    mark = mark_at(text.lstrip(), 0)
    return mark is not None and mark.label != "observation"


def _labels(text: str) -> set[str]:
    return {mark.label for line in _LINE.finditer(text) if (mark := mark_at(text, line.start()))}

"""Split a reply into its labelled sections. Text inside a fence or an argument is never a label."""

import re
from collections.abc import Container
from typing import NamedTuple

from thinkact.formats.fences import Fence, closer_of, fence_in
from thinkact.formats.labels import Label, Mark, mark_at, trimmed
from thinkact.formats.literals import Malformed, delimited_end, value_at
from thinkact.formats.remarks import introduces_example

_LINE = re.compile(r"\S.*")
# A label that shares its thought's line counts only where a new sentence starts.
_INLINE_LABEL = re.compile(
    r"(?<=[.!?。！？]) ?(?=(?P<action>(?:Action|Aktion|Acción|Действие) ?\d{0,4}[:：]"
    r" ?\w{1,64}(?:[\[(]|\s{0,9}\nAction Input))"
    r"|(?:\*\*)?(?:Final )?Answer(?:\*\*)?:)"
)
_BEFORE_INLINE_INPUT = re.compile(r"\W{0,9}[\w.-]{1,64}[`*\"'\],.]{0,4}[ \t]{1,9}")
_TAGGED_VALUE = re.compile(r"<(?:(parameter)(?:=| name=\")[\w-]{1,80}\"?|(arg_value))>")
_JSON_CALL = re.compile(r"(?:\S{1,80}[>\]] ?)?(?=\[?\{)")
_NAME = re.compile(r"[ \t`*\"']{0,9}([\w.\\-]{1,80})[`*\"']{0,9}[ \t]{0,9}([:：][ \t]{0,9})?")
_STEP_LINE = re.compile(r"^\W{0,4}(?:Action|(?:Final )?Answer)\b", re.MULTILINE)
# Looking for a closer that never comes reads the whole reply, so it is done only so often.
_MOST_MISSES = 8
_FAR = 200  # characters
_OPEN_TEXT = ("", "thought")


class Section(NamedTuple):
    label: Label
    text: str
    mark: Mark | None = None
    start: int = 0
    end: int = 0
    wrapper: Fence | None = None  # a fence that the model put around the labels themselves


def sections(text: str, tools: Container[str] = ()) -> list[Section]:
    """Split text at its labels. The first section is what comes before any. Lines end in a line feed."""
    found = _Scanner(text, tools, unwraps=False).scan()
    first = next((part.label for part in found if part.label in ("action", "answer", "observation")), None)
    if first in ("action", "answer") or ("```" not in text and "~~~" not in text):
        return found
    return _Scanner(text, tools, unwraps=True).scan()


def text_after(mark: Mark, text: str, end: int) -> str:
    line, newline, rest = text[mark.end : end].partition("\n")
    return trimmed((line.rstrip().removesuffix(mark.closer) if mark.closer else line) + newline + rest)


class _Scanner:
    """Reads each line once. With `unwraps` it looks into any block that starts with a label."""

    def __init__(self, text: str, tools: Container[str], *, unwraps: bool) -> None:
        self._text, self._tools, self._unwraps = text, tools, unwraps
        self._found: list[Section] = []
        self._current = Section("", "")
        self._blank = True  # the current section has nothing in it yet
        self._wrapper: Fence | None = None
        self._misses = 0
        self._last_step_line = max((line.start() for line in _STEP_LINE.finditer(text)), default=-1)

    def scan(self) -> list[Section]:
        position = 0
        while self._misses < _MOST_MISSES and (line := _LINE.search(self._text, position)):
            position = self._read_line(*line.span())
        self._close(len(self._text))
        return self._found

    def _read_line(self, start: int, end: int) -> int:
        """Returns where to go on from."""
        text = self._text
        mark = mark_at(text, start, indent=start - text.rfind("\n", 0, start) - 1)
        if mark and self._is_label(mark, end):
            start = self._open(mark)
        if self._current.label in _OPEN_TEXT and (mark := self._inline_label(start, end)):
            start = self._open(mark)
        if self._current.label == "action" and self._blank and (mark := self._inline_input(start, end)):
            start = self._open(mark)
        if not (rest := _LINE.search(text, start, end)):
            return end
        after = self._pass_argument(rest.start()) if self._blank else 0
        if self._current.label in _OPEN_TEXT:
            after = self._pass_markup(rest.start(), end)
        if after <= end and (fence := fence_in(text, rest.start(), end)):
            self._blank &= fence.start == rest.start()
            return self._pass_fence(fence)
        self._blank = False
        line_end = text.find("\n", max(after, end))
        return line_end if line_end >= 0 else len(text)

    def _is_label(self, mark: Mark, end: int) -> bool:
        label, opener = self._current.label, self._current.mark
        if mark.label == "input" and label not in (*_OPEN_TEXT, "action"):
            return False
        if mark.label == "input":
            if mark.word.startswith(("action", "tool")):
                return True
            # `Input:` alone is an everyday word, and a label only straight after its action.
            return label == "action" and "\n" not in self._before(mark.start, self._current.start).strip()
        if opener is None or label in _OPEN_TEXT or label == "question":
            return mark.label != "question" or mark.language == "en" or opener is None
        if mark.is_content_of(opener):
            return False
        if label != "input":
            return True
        # Nothing marks the end of a bare input, so only the start of another turn ends it.
        if mark.label == "action":
            return self._is_a_call(mark, end)
        if mark.label == "answer":
            return mark.word != "answer" or "Question" not in self._before(mark.start, opener.end)  # a quiz
        return mark.label == "observation" or (mark.label == "thought" and mark.word != "reasoning")

    def _is_a_call(self, mark: Mark, end: int) -> bool:
        named = _NAME.match(self._text, mark.end, end)
        if not named or named[1] in self._tools or named[1].lower() in ("finish", "final", "none"):
            return True
        following = _LINE.search(self._text, end)
        next_mark = following and mark_at(self._text, following.start())
        bracket = self._text.startswith(("[", "(", "{"), named.end())
        has_input = next_mark and next_mark.label == "input" and next_mark.word != "input"
        return bool(named[2] or bracket or has_input)

    def _inline_label(self, start: int, end: int) -> Mark | None:
        for found in _INLINE_LABEL.finditer(self._text, start, end + 30):
            if found.end() < end and (found["action"] or self._last_step_line < end):
                quoted = self._text.count("`", start, found.start()) % 2
                return None if quoted else mark_at(self._text, found.end())
        return None

    def _inline_input(self, start: int, end: int) -> Mark | None:
        named = _BEFORE_INLINE_INPUT.match(self._text, start, end)
        mark = mark_at(self._text, named.end()) if named else None
        if mark is None or mark.label != "input":
            return None
        return mark if mark.word.startswith("action") or not mark.lower_case else None

    def _pass_argument(self, start: int) -> int:
        """Where the brackets or quotes that open here are closed."""
        label = self._current.label
        if label == "action" and (named := _NAME.match(self._text, start)):
            start = named.end()
        if label not in ("action", "input") or not self._text.startswith(tuple("[({\"'"), start):
            return 0
        end, read_far = delimited_end(self._text, start)
        self._misses += read_far
        return end or 0

    def _pass_markup(self, start: int, end: int) -> int:
        """Where the arguments of a call with no label end, if they begin on this line."""
        if tags := list(_TAGGED_VALUE.finditer(self._text, start, end)):
            closer = self._text.find(f"</{tags[-1][1] or tags[-1][2]}>", tags[-1].end())
            self._misses += closer < 0
            return max(closer, 0)
        if not (found := _JSON_CALL.match(self._text, start, end)):
            return 0
        try:
            return value_at(self._text, found.end())[1]
        except Malformed as malformed:
            self._misses += malformed.position > end + _FAR
            return 0

    def _pass_fence(self, fence: Fence) -> int:
        label, expected = self._current.label, self._blank and bool(self._current.label)
        self._blank = False
        if self._wrapper and not fence.kind and not expected and not self._opens_content(fence):
            self._wrapper = None
            return self._cut(fence)
        if label in _OPEN_TEXT and not self._wrapper and self._wraps(fence):
            self._wrapper = fence
            return self._cut(fence)
        if closer := closer_of(self._text, fence):
            return closer.end
        self._misses += 1
        if label in ("action", "input", "answer") and (expected or fence.kind):
            return len(self._text)
        ends_reply = not _LINE.search(self._text, fence.end)
        stray = label in ("action", "input") or (label and ends_reply)
        return self._cut(fence) if stray else fence.end

    def _opens_content(self, fence: Fence) -> bool:
        introduced = self._before(fence.start).rstrip().endswith(":")
        closed_later = self._text.find(fence.marker, fence.end) >= 0
        return closed_later and (introduced or self._current.label == "answer")

    def _wraps(self, fence: Fence) -> bool:
        inside = _LINE.search(self._text, fence.end)
        if not (fence.may_hold_a_step and inside and mark_at(self._text, inside.start())):
            return False
        opens_reply = not self._found and not self._before(fence.start).strip()
        return opens_reply or (self._unwraps and not introduces_example(self._text, fence.start))

    def _before(self, position: int, start: int = 0) -> str:
        return self._text[max(position - 500, start) : position]

    def _open(self, mark: Mark) -> int:
        self._close(mark.start)
        self._current, self._blank = Section(mark.label, "", mark, mark.start, wrapper=self._wrapper), True
        return mark.end

    def _cut(self, fence: Fence) -> int:
        """The fence belongs to no section."""
        self._close(fence.start)
        self._current = Section("", "", start=fence.end)
        return fence.end

    def _close(self, end: int) -> None:
        part = self._current
        text = text_after(part.mark, self._text, end) if part.mark else self._text[part.start : end].strip()
        if part.label or text or not self._found:
            self._found.append(Section(part.label, text, part.mark, part.start, end, part.wrapper))

"""An answer as its sentences and rows, each of which gets a verdict of its own."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thinkact.language.sentences import sentences

_MARKER = re.compile(r"\s*(?:>\s*)*(?:[-*+•]\s+|\d{1,3}[.)]\s+(?=\D))?")
_HEADING = re.compile(r"#{1,6} .*|(\*\*|__)[^*_]*\1:?")
_LABEL = re.compile(r"(\*\*|__)[^*_]{1,80}(?::\1|\1:)")
_RULE = re.compile(r"[-=*_:|+\s]*|(?:```|~~~)\w*")
_EMPHASIS = re.compile(r"\*\*|(?<!\w)__|__(?!\w)|`")
_LONE_WORD = re.compile(r"\w{1,5}[.!]")  # such as "No.", which belongs to the sentence after it


class Statement(NamedTuple):
    written: str
    plain: str  # without markup. The capitals of a heading or a label are dropped, since they mark no name
    is_layout: bool = False  # a heading, a table's header, or a line that only leads to what follows
    is_item: bool = False  # of a list or a table


def statements(answer: str) -> list[Statement]:
    lines = [line.strip() for line in answer.split("\n") if line.strip()]
    found = list(_statements(lines))
    if len(found) > 1 and _LONE_WORD.fullmatch(found[0].written) and not found[1].is_item:
        first, second = found[:2]
        found[:2] = [
            Statement(f"{first.written} {second.written}", f"{first.plain} {second.plain}", *second[2:])
        ]
    if all(one.is_layout for one in found):
        return [Statement(one.written, _EMPHASIS.sub("", one.written.lstrip("# "))) for one in found]
    return found


def _statements(lines: list[str]) -> Iterator[Statement]:
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _RULE.fullmatch(line):
            continue
        if "|" in line and "|" in following and _RULE.fullmatch(following):
            yield Statement(line, line.lower(), is_layout=True)
        elif line.startswith("|"):
            cells = (_EMPHASIS.sub("", cell).strip() for cell in line.strip("|").split("|"))
            yield Statement(line, "; ".join(cells), is_item=True)
        elif _HEADING.fullmatch(line):
            yield Statement(line, _EMPHASIS.sub("", line.lstrip("# ")).lower(), is_layout=True)
        else:
            marker = (_MARKER.match(line) or [""])[0]
            for place, sentence in enumerate(sentences(line[len(marker) :], len(line) + 1)):
                plain = _EMPHASIS.sub("", _LABEL.sub(lambda label: label[0].lower(), sentence))
                leads = plain.endswith((":", "：")) and bool(following)
                yield Statement(sentence, plain, leads, is_item=bool(marker) and not place)

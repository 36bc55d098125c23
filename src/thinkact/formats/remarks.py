"""What a model says around a call: that it will wait for the result, or that this is only an example."""

import re

_NEAR = 300  # characters; a remark is short
_WAITING = re.compile(
    r"\W{0,3}(?:(?:now,? |then,? )?(?:I|I'll|we|we'll|let me|let's|once|after|note:) .*"
    r"\b(?:a?wait(?:ing)? (?:for )?(?:the |its |an? )?(?:\w+ )?(?:results?|observation|output|response)"
    r"|(?:have|get|see|receive|check) (?:the |its )(?:\w+ )?(?:results?|observation)|tool returns)\b.*"
    r"|(?:I will |I'll |please )?(?:a?waiting|wait)(?: (?:for )?(?:the |an? )?(?:\w+ )?"
    r"(?:results?|observation|output|response))?|please (?:provide|give|return) the observation)\W{0,4}",
    re.IGNORECASE,
)
_ANNOUNCING = re.compile(r"\b(?:I will|I'll|I need|I should|I must|I am going|let me|let's)\b", re.IGNORECASE)
_ILLUSTRATING = re.compile(
    r"\b(?:example|for instance|such as|like (?:this|so)|looks? like|template|syntax|format"
    r"|you (?:would|could|can|might|should|write|send)|(?:log|trace|transcript) (?:shows|says|reads))\b"
    r"|\be\.g\.|^to \w.*, (?:call|use|run|type|write):",
    re.IGNORECASE,
)
_ABOUT_THE_CALL = re.compile(
    r"\W{0,9}(?:(?:now|next|then),? )?(?:I will|I'll|I need|let me|let's|note\b"
    r"|(?:after|once) (?:I|we|the|this)\b|th(?:is|at)(?: \w+)? (?:will|should|would)\b)",
    re.IGNORECASE,
)
# What follows a tag that is a sentence's subject.
_PREDICATE = re.compile(
    r" (?:is|are|was|and|or|means|tags?|tokens?|blocks?|(?:mark|open|start|begin|close|end|wrap|signal)s)\b"
)
SENTENCE_ENDS = tuple(".!?…。！？")


def is_spoken_of(text: str, tag_end: int) -> bool:
    return bool(_PREDICATE.match(text, tag_end))


def leads_to_a_call(before: str) -> bool:
    """Tell whether prose ends, or announces a call, and so does not run on into an example of one."""
    line = before[-_NEAR:].rstrip().rpartition("\n")[2]
    return not line or line.rstrip("*_\"')").endswith(SENTENCE_ENDS) or bool(_ANNOUNCING.search(line))


def is_waiting(text: str) -> bool:
    return len(text) < _NEAR and bool(_WAITING.fullmatch(text.strip()))


def is_about_the_call(after: str) -> bool:
    return bool(_ABOUT_THE_CALL.match(after))


def introduces_example(text: str, position: int) -> bool:
    """Tell whether the line before `position` offers what follows as an illustration."""
    line = text[max(position - _NEAR, 0) : position].rstrip().rpartition("\n")[2]
    return line.endswith(":") and bool(_ILLUSTRATING.search(line)) and not _ANNOUNCING.search(line)


def goes_on_explaining(after: str) -> bool:
    """Tell whether the text after a quoted call is more prose, and no remark on making the call."""
    after = after.strip()
    return len(after.split(None, 2)) > 1 and not is_waiting(after) and not _ANNOUNCING.match(after)

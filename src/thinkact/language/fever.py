"""FEVER's labels and tokens. Its wiki-pages are read, and its labels grounded, outside an evaluation too."""

import re

SUPPORTS, REFUTES, NOT_ENOUGH_INFO = LABELS = ("SUPPORTS", "REFUTES", "NOT ENOUGH INFO")

_TOKENS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "-COLON-": ":"}
_TOKENS |= {"`` ": '"', " ''": '"', " -- ": " – "}
_SPACE = re.compile(r" (?=[,.;:!?%)\]}](?: |$)|'s\b|n't\b)|(?<=[(\[{$]) ")


def detokenize(text: str) -> str:
    """Return the text of one of FEVER's wiki-pages as ordinary prose."""
    for token, plain in _TOKENS.items():
        text = text.replace(token, plain)
    return _SPACE.sub("", text)

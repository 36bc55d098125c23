"""Whether the hyphen at a line's end is the word's own, as in `third-party`, or only cuts it."""

import re
from collections.abc import Container, Iterable
from functools import cache

from thinkact.language.detection import guess_language
from thinkact.language.sentences import unwrap

CUT = "\ufffe"  # stands for such a hyphen until the whole document is known
_AT_END = re.compile(r"(?<=\w)[-‐]\n(?=\w)(?!(?:and|or|to|und|oder|bis|et|ou|en) )")
_CUT_WORD = re.compile(f"(?<!\\w)(\\w*){CUT}(?=(\\w*))")
_WORD = re.compile(r"\w+(?=(-\w+)?)")


def join_lines(lines: Iterable[str]) -> str:
    """Join lines into paragraphs. An empty line always separates two."""
    return unwrap(_AT_END.sub(CUT, "\n".join(lines)))


def resolve_hyphens(texts: list[str]) -> list[str]:
    """Keep or drop each hyphen at a line's end, by the document's spelling or else an English word list."""
    whole = "\n".join(texts)
    if CUT not in whole:
        return texts
    spellings = {
        each for word in _WORD.finditer(whole.lower()) for each in (word[0], word[0] + (word[1] or ""))
    }
    is_english = guess_language(whole[:20_000]) == "english"

    def resolve(cut: re.Match[str]) -> str:
        first, second = cut[1].lower(), cut[2].lower()
        if not (first[-1:].isalpha() and second[:1].isalpha()):
            is_own = True
        elif first + second in spellings or f"{first}-{second}" in spellings:
            is_own = first + second not in spellings
        elif cut[1][-1].isupper() != cut[2][0].isupper():
            is_own = True
        else:
            known = _english() if is_english else ()
            is_own = first + second not in known and first in known and second in known
        return f"{cut[1]}-" if is_own else cut[1]

    return [_CUT_WORD.sub(resolve, text) for text in texts]


@cache
def _english() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary

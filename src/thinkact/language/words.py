"""A text's words and identifiers, reduced to what a search should compare."""

import re
import unicodedata

# Kana, Han, Hangul and Thai: a word's end is not marked, or is hidden by a particle.
UNSPACED = "\u0e01-\u0e4e\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_MARKS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u0655\u200b-\u200f\ufeff]")
_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i", "’": "'"}
_UNDECOMPOSED = re.compile(f"[{''.join(_LETTERS)}]")
# Python's \w leaves out the vowel signs of Indic scripts, without which different words look alike.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_TITLE_WORD = re.compile(f"{_WORD.pattern}[+#]*")  # C, C++ and C# are three pages
# Where a note's mark, a power or a fraction meets a number: 250¹ is not 2501, nor 3½ 31/2.
_OWN_NUMBER = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞])|(?<=[⁰¹²³⁴-⁹])(?=[0-9])")
_SUFFIX = re.compile(r"(?<=[^\s(（]) ?[(（][^()（）]*[)）]\s*$")

MONTHS = "january february march april may june july august september october november december".split()
STOP_WORDS = frozenset(
    """a about also an and are as at be been by can did do does for from had has have he her his how i if in
    into is it its many me much my of on or our s she that the their there these they this to was we were
    what when where which who whom whose why will with you your""".split()
)
_COMPOUND = re.compile(r"\w+(?:[-./:@]\w+)*(?:\+\+|#(?!\w))?", re.ASCII)
_GROUPED = re.compile(r"(?<![\w.,])\d{1,3}([,.'’ \u00a0\u202f])\d{3}(?:\1\d{3})*(?!\d)")
_CODE_LIKE = re.compile(r"\d|[a-z][A-Z]|\w[_+#@]|\w\w\.\w\w|^[B-HJ-Z]$")
_SURROUNDINGS = re.compile(r"[/:@]|\.[a-z]{2,4}$|^v(?=\d+\.)|\.00$")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HUMPED = re.compile(r"\b[A-Za-z]*?[a-z][A-Z][A-Za-z]*")
_LONGEST_IDENTIFIER = 80


def fold(text: str) -> str:
    """Return the text in lower case, with no accents and no full-width or other compatibility forms."""
    if text.isascii():
        return text.lower()
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", _OWN_NUMBER.sub(" ", text)).casefold())
    return _UNDECOMPOSED.sub(lambda letter: _LETTERS[letter[0]], unicodedata.normalize("NFC", bare))


def searchable(text: str) -> str:
    """Prepare text for a tokenizer that splits at spaces: unspaced scripts become characters and pairs."""
    return text if text.isascii() else _UNSPACED_RUN.sub(_pairs, fold(text))


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run)} {' '.join(run[i : i + 2] for i in range(len(run) - 1))} "


def weight_of_character(text: str) -> int:
    """Return how many English letters one of this text's characters costs a model to read."""
    unspaced = 0 if text.isascii() else sum(map(len, _UNSPACED_RUN.findall(text)))
    return 2 if 3 * unspaced > len(text) else 1


def words(text: str) -> list[str]:
    """Return lower-case words and nothing else, for search engines that would read the rest as syntax."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def title_key(title: str) -> str:
    folded = fold(title)
    return " ".join(_TITLE_WORD.findall(folded.replace("'", ""))) or folded.strip()


def without_suffix(title: str) -> str:
    """Drop a title's bracketed suffix: `Mercury (planet)` becomes `Mercury`."""
    return _SUFFIX.sub("", title)


def keywords(text: str) -> set[str]:
    """Return rough stems, good enough to choose between a few passages."""
    every = _WORD.findall(searchable(text).lower())
    return {word if word.isdigit() else word.rstrip("s")[:6] for word in every if word not in STOP_WORDS}


def well_formed(text: str) -> str:
    """Replace the lone surrogates of JSON escapes and undecodable file names, which cannot be stored."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def identifiers(text: str) -> set[str]:
    """Return the terms that must match exactly, such as `INV-2024-001`, `v2.1` and numbers, in lower case."""
    found = {match[0].replace(match[1], "") for match in _GROUPED.finditer(text)}
    for word in set(_COMPOUND.findall(_GROUPED.sub(" ", text) if found else text)):
        if not word.isalpha() or len(word) == 1 or not (word.islower() or word.istitle()):
            parts = (word, *_SURROUNDINGS.split(word))
            found.update(
                part.lower() for part in parts if len(part) <= _LONGEST_IDENTIFIER and _CODE_LIKE.search(part)
            )
    return found


def words_within(text: str) -> str:
    """Return the words that names such as `getUserById` are made of."""
    return " ".join(
        _HUMP.sub(" ", name) for name in _HUMPED.findall(text) if len(name) <= _LONGEST_IDENTIFIER
    )

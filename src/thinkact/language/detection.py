"""Guessing a text's language and script, which decide the models that read it and how it is stemmed."""

import re
import unicodedata
from collections import Counter

_LETTERS = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")
# Common words that are no words of English, and for English those of no other language here.
_MARKER_WORDS = {
    "english": "the and of that with for are this you what how which have from does it be by or not",
    "german": "der das und ist nicht ein eine ich wie mit für von den dem wird welche welcher wer wann wo "
    "viele viel im zu auf sind gibt habe kann",
    "other": "le les des est une pour dans que qui quel quelle du je el los las una por para cuál cuántos "
    "qué il che della sono não uma é são het een niet hoe och att är på og ikke się nie jest je ve bir için "
    "yang và của että ei",
}
_LANGUAGE_BY_WORD = {word: language for language, words in _MARKER_WORDS.items() for word in words.split()}
_SCRIPTS = {
    "russian": re.compile("[а-яё]"),
    "greek": re.compile("[α-ω]"),
    "arabic": re.compile("[\u0621-\u064a]"),
    "tamil": re.compile("[\u0b85-\u0bb9]"),
}
# Each language's commonest words, and the letters that few others have.
_SIGNS = {
    "english": (
        "the and of that with for are this you what which have from it be by or not is in to a on as at an",
        "",
    ),
    "danish": ("og at det er til på af ikke med har som en et den de om for fra skal kan hver i", "æøå"),
    "dutch": ("de het een en van is niet op te dat voor met zijn worden wordt per aan bij in", "ĳ"),
    "finnish": ("ja on ei että se ovat tai kun myös joka sekä mukaan kanssa ole voi", "äö"),
    "french": (
        "le la les des du de et est un une pour dans que qui au aux sont par sur pas en à ont",
        "éèêçàùœ",
    ),
    "german": (
        "der die das und ist nicht ein eine mit für von den dem des im zu auf sind werden wird pro in an",
        "äöüß",
    ),
    "hungarian": ("a az és hogy nem is egy van meg vagy kell minden csak már", "őűáéöü"),
    "italian": (
        "il lo la gli le di che è e per un una non sono del della dei con nel alla hanno i a in",
        "àèìòù",
    ),
    "norwegian": ("og å det er til på av ikke med har som en et den de om for fra skal kan hver i", "æøå"),
    "portuguese": (
        "o os as de do da dos das que e é não um uma para com em no na são por ao têm a",
        "ãõçêáé",
    ),
    "romanian": ("și şi de la în cu un o este sunt pe care pentru nu din să au ale", "ăâîșțşţ"),
    "spanish": ("el la los las de del que y es un una por para con en se no son al tienen a", "ñáéíóú¿"),
    "swedish": (
        "och att det är till på av inte med har som en ett den de om för från ska kan varje i",
        "åäö",
    ),
    "turkish": ("ve bir bu için ile de da değil olarak her çok daha veya olan", "ğışçöü"),
}
_WORDS = {language: frozenset(words.split()) for language, (words, _) in _SIGNS.items()}
_PLAINLY_ENGLISH = ("the ", " and ", " with ", " is a ", " was a", " from ", " by ")
_SAMPLE = 3000  # characters
_MOST_LIKELY = 4


def guess_language(text: str) -> str:
    """Return `english`, `german` or `other`. A text with no sign, such as a table, counts as English."""
    words = _LETTERS.findall(text.lower())
    if not text.isascii() and 5 * len(_NOT_LATIN.findall(text)) > sum(map(len, words)):
        return "other"
    counts = Counter(map(_LANGUAGE_BY_WORD.get, words))
    return max(_MARKER_WORDS, key=counts.__getitem__)


def guess_script(text: str) -> str:
    """Return a script such as `CYRILLIC` or `CJK`. Latin letters count less, since every text has some."""
    names = (unicodedata.name(letter, "").partition(" ")[0] for letter in text[:200] if letter.isalpha())
    counts = Counter("CJK" if name.startswith(("HIRAGANA", "KATAKANA")) else name for name in names)
    return max(counts, key=lambda name: counts[name] * (1 if name == "LATIN" else 4), default="LATIN")


def stemming_languages(text: str) -> list[str]:
    """Return the likely languages besides English that tantivy can stem. One too many does little harm."""
    sample = text[:_SAMPLE].lower()
    if 120 * sum(map(sample.count, _PLAINLY_ENGLISH)) > len(sample):
        return []
    by_script = [
        name for name, letters in _SCRIPTS.items() if 20 * len(letters.findall(sample)) > len(sample)
    ]
    words = Counter(_LETTERS.findall(sample))
    scores = {language: sum(words[word] for word in own & words.keys()) for language, own in _WORDS.items()}
    if not sample.isascii():
        accented = [word for word in words if not word.isascii()]
        for language, (_, letters) in _SIGNS.items():
            scores[language] += sum(not set(letters).isdisjoint(word) for word in accented)
    best = max(scores.values())
    if scores.pop("english") == best or 30 * best < words.total():
        return by_script
    likely = sorted((name for name in scores if scores[name] >= 0.8 * best), key=lambda name: -scores[name])
    return by_script + likely[:_MOST_LIKELY]

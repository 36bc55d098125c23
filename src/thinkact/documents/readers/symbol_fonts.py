"""The characters of the fonts in which Word's Insert Symbol writes. Each stands at a letter's place."""

import re

_SYMBOL = {
    0x22: "∀#∃%&∋()∗+,−",
    0x40: "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
}
_FONTS = {
    "symbol": {code: chr(code) for code in range(0x20, 0x40)}
    | {code: each for first, run in _SYMBOL.items() for code, each in enumerate(run, first)}
    | {0xF1: "⟩", 0xF2: "∫"},
    "wingdings": {0x20: " ", 0x6F: "☐", 0xA8: "☐", 0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑", 0xE0: "→"},
}
_PRIVATE = re.compile("[\uf020-\uf0ff]")
SYMBOL_FIELD = re.compile(r'\s*SYMBOL (\d{2,3}) \\+f "([^"]+)"')  # as older versions of Word insert one
UNKNOWN = "\N{REPLACEMENT CHARACTER}"


def in_font(text: str, font: str) -> str:
    """Return the characters that a person sees. Text in any other font is returned as it is."""
    if (table := _FONTS.get(font.lower())) is None:
        return text if text.isascii() else _PRIVATE.sub(UNKNOWN, text)
    codes = (ord(each) - 0xF000 if ord(each) >> 8 == 0xF0 else ord(each) for each in text)
    return "".join(table.get(code, UNKNOWN) if code < 0x100 else chr(code) for code in codes)


def as_seen(text: str, font: str, notes: list[str]) -> str:
    """Return `in_font`, and say in `notes`, once for each font, that a character is unknown."""
    if UNKNOWN in (seen := in_font(text, font)) and UNKNOWN not in text:
        note = f"a character of the font {font[:40] or 'for symbols'} is unknown, and stands as {UNKNOWN}"
        notes += [] if note in notes else [note]
    return seen


def is_private(text: str) -> bool:
    """Return whether the text has a character that only a font of symbols can draw."""
    return bool(_PRIVATE.search(text))

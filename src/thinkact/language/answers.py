"""When two answers are the same: by their words, their numbers' values, and the signs that carry meaning."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from thinkact.language.words import MONTHS

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in these scripts each character counts as a word
_LETTER = rf"(?:[^\W\d_{_UNSPACED}] | [\u0300-\u036f\u0900-\u0963\u0980-\u0e7f])"
_MINUS = r"(?:(?<![\w-])-)?"
_WORD = re.compile(
    rf"""(?P<ratio>{_MINUS} (?<![\d.,]) \d+ (?:(?:[ ]?/[ ]?\d+)+ | (?::\d+)+) (?![.,]?\d))
    | (?P<number>{_MINUS}
        (?:\d{{1,3}}(?:[ ']\d{{3}})+(?![\d]) (?:[.,]\d+)? | \d+(?:[.,]\d+)* | (?<![\w.])\.\d+)
        (?:e[+-]?\d{{1,3}}\b)?)
    | [{_UNSPACED}]
    | (?<![\w-]) {_LETTER}{{1,2}} - (?![\w-])  # a grade or a blood group
    | (?<![^\s`(]) (?:--? | \.) {_LETTER}+  # a flag, or a name such as .NET
    | (?<![\w*]) {_LETTER} \* (?![\w*])
    | {_LETTER}+ (?:[+\#]+ (?!\w))?
    | (?<=[\d)]) [*/] (?=[\d(]) | (?<=\d[ ]) [*/] (?=[ ]\d)
    | (?P<sign>[^\w\s])""",
    re.VERBOSE,
)
# Grouping mark and decimal mark. `1,234` and `1.234` fit the first, so they are read the English way.
_NOTATIONS = {
    re.compile(r"-?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?(e.*)?"): (",", "."),
    re.compile(r"-?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(e.*)?"): (".", ","),
}
_RESPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        (r"(?<![\w)] )(?<![\w)])− (?=[$€£¥]?\d)", "-"),
        (r"[−‐‑‒]|(?<![\w ])[–—](?=[$€£¥]?\d)|(?<=[^\d] )[–—](?=[$€£¥]?\d)|(?<=\b[a-z])–(?!\s*\w)", "-"),
        ("’", "'"),
        ("⁄", "/"),
        ("<=", "≤"),
        (">=", "≥"),
        ("!=", "≠"),
        (r"\+/?-", "±"),
        ("&", " and "),
        (r"(?<=[^\W\d])['.](?=[^\W\d])", ""),  # U.S., don't
        (r"(?<![\w+)] )(?<![\w+)])\+(?=\d)", ""),
        (r"(?<=\d) ?(?:dollars?|usd)\b|\bus\$|\busd ?(?=\d)", "$"),
        (r"(?<=\d) ?(?:euros?|eur)\b|\beur ?(?=\d)", "€"),
        (r"(?<=\d) ?(?:pounds sterling|gbp)\b|\bgbp ?(?=\d)", "£"),
        (r"(?<=\d) ?per ?cent\b", "%"),
        (r"(?<!\d)([$€£¥₹]) ?(-?\d+(?:[,.']\d+| \d{3}\b)*)", r"\2\1"),  # €50 is 50 €
    )
]
# Units that differ by their case alone: Mb is not MB, and mW is not MW.
_CASED_UNIT = re.compile(r"(?<=\d) ?(?:([kKMGT])b|M(W|Wh|J|Pa|V|Ω))\b")
_ARTICLE = re.compile(r"(?<![\w-])(?:an?|the) +(?!(?:and|or)\b)(?=[\"'“‘*(]*\w)")
_MEANINGLESS_SIGNS = "`|©®´¨"
_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4})"
_DATES = [
    re.compile(rf"\b{layout}\b")
    for layout in (
        rf"{_YEAR}[-/](?P<month>0?[1-9]|1[0-2])[-/]{_DAY}(?:[ t]00:00:00)?",
        rf"{_DAY}\.(?P<month>0?[1-9]|1[0-2])\.{_YEAR}",
        rf"{_DAY}(?: of |[ -]){_MONTH},?[ -]{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        # With slashes, only a day above 12 shows which number is the month.
        rf"(?P<day>1[3-9]|[23]\d)/(?P<month>0?[1-9]|1[0-2])/{_YEAR}",
        rf"(?P<month>0?[1-9]|1[0-2])/(?P<day>1[3-9]|[23]\d)/{_YEAR}",
    )
]

# As an amount 3.10 is 3.1, and as a version it is not. With no other clue, few versions get as far as .50.
_COULD_BE_VERSION = re.compile(r"\d+\.[1-9]\d*0")
_LIKELY_VERSION = re.compile(r"[1-9]\d?\.[1-4]0")
_OF_VERSIONS = re.compile(r"\b(?:versions?|releases?|sections?|clauses?|chapters?)\b", re.IGNORECASE)
_QUESTION_END = 5000  # characters that are read at each end of a question
_OF_AMOUNTS = re.compile(
    r"\b(?:how (?:much|many|long|far|heavy|tall|high)|price|costs?|total|sum|average|mean|rate|ratio)\b"
    r"|\d ?(?:[-+*/×]|(?:[kcm]?[gml]|s|h|lbs?|oz|mi|ft|[mb]illion)\b)",
    re.IGNORECASE,
)


def words(text: str, versions: re.Pattern[str] | None = None) -> list[str]:
    """Return lower-case words without articles, numbers and dates by value, and signs such as `<` and `$`.

    A number that `versions` matches is kept as it is written.
    """
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])", "^", text))
    text = _CASED_UNIT.sub(_spell_unit, unicodedata.normalize("NFKC", text)).casefold()
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    for date in _DATES:
        text = date.sub(_spell_date, text)
    found = (_word(match, versions) for match in _WORD.finditer(_ARTICLE.sub("", text)))
    return list(filter(None, found)) or text.split()


_remembered = lru_cache(maxsize=1024)(words)  # a vote compares each answer with every other


def side_by_side(first: str, second: str, question: str = "") -> tuple[list[str], list[str]]:
    """Return the words of each answer, for comparing. A currency or a `%` counts only if both give one."""
    everything = f"{question[:_QUESTION_END]}\n{question[-_QUESTION_END:]}\n{first}\n{second}"
    amounts = _OF_AMOUNTS.search(everything) or any(map(_is_unit, first + second))
    versions = _COULD_BE_VERSION if _OF_VERSIONS.search(everything) else None if amounts else _LIKELY_VERSION
    ours, theirs = _remembered(first, versions), _remembered(second, versions)
    if any(map(_is_unit, ours)) and any(map(_is_unit, theirs)):
        return ours, theirs
    return _without_units(ours), _without_units(theirs)


def same_answer(first: str, second: str, question: str = "") -> bool:
    ours, theirs = side_by_side(first, second, question)
    return ours == theirs


def _is_unit(word: str) -> bool:
    return len(word) == 1 and (word in "%‰°" or unicodedata.category(word) == "Sc")


def _without_units(found: list[str]) -> list[str]:
    return [word for word in found if not _is_unit(word)] or found


def _word(match: re.Match[str], versions: re.Pattern[str] | None) -> str:
    word = match[0]
    if match["ratio"]:
        return re.sub(r" |(?<![\d:])0+(?=\d)", "", word)
    if match["number"]:
        return word if versions and versions.fullmatch(word) else _value(word)
    is_symbol = _is_unit(word) or unicodedata.category(word[0]).startswith("S")
    return "" if match["sign"] and (not is_symbol or word in _MEANINGLESS_SIGNS) else word


def _spell_unit(unit: re.Match[str]) -> str:
    return f" {unit[1]}bit" if unit[1] else f" mega{unit[2]}"


def _spell_date(date: re.Match[str]) -> str:
    month = date["month"]
    name = MONTHS[int(month) - 1] if month.isdecimal() else next(m for m in MONTHS if m.startswith(month))
    return f"{date['day']} {name} {date['year']}"


def _value(number: str) -> str:
    number = re.sub("[ ']", "", number)
    for notation, (grouping, point) in _NOTATIONS.items():
        if notation.fullmatch(number):
            value = f"{Decimal(number.replace(grouping, '').replace(point, '.')):f}"
            return value.rstrip("0").rstrip(".") if "." in value else value
    return number  # such as a version

"""The checkable parts of a text: its quantities, dates, codes, names and other words."""

import re
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise

from thinkact.grounding.dates import DATE_OR_TIME, read_date_or_time
from thinkact.grounding.numerals import IMPLIED, LONGEST
from thinkact.grounding.quantities import QUANTITY, Quantity, implied_quantities, read_quantity
from thinkact.language.detection import guess_language
from thinkact.language.words import UNSPACED, fold

_COMMON_WORDS = """a about above according actually additionally after all also although an and answer any
    approximately are around as at based be because been before being between both but by can could currently
    did do does document documents during each either every final finally first for from given had has have he
    hence her here his how however i if in indeed into is it its just many may me more most much must my
    nearly neither next no nor not note now observation of on once one only or other our over overall page
    passage passages per please result roughly s said say says search she should since so some source such
    than that the their them then there therefore these they this those though thus to today total under
    unfortunately unless until up us using very was we well were what when where which while who whom whose
    why will with within without would yes you your"""
COMMON = frozenset(_COMMON_WORDS.split())

_SUPERSCRIPT = re.compile("(?<=10)[⁻⁺]?[⁰¹²³⁴-⁹]+")
# A version, a telephone number or an invoice's: its groups count in their order, and not by value.
_CODE = re.compile(
    r"(?<![\d.,])(?:\d+(?:-\d+){2,}|(?!\d{1,3}(?:\.\d{3})+(?![.\d]*\d))\d+(?:\.\d+){2,}"
    r"|(?<=[A-Z]-)\d+-\d+|\(\d{2,5}\) ?\d+[- ]\d+)"
)
_GROUPS = re.compile(r"(?<!\d)\d+(?:[-. )]{1,2}\d+)+")
_LISTED = re.compile(r"(?<![\d.,$€£])(\d+)[, ](\d+)(?: (\d+))?")  # one number, or several side by side
_TOKEN = re.compile(
    rf"(?P<unspaced>[{UNSPACED}]+)|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+(?:\+\+|#(?!\w))?"
)
_GRAMMAR = re.compile(
    "[\u3041-\u309f的是在了和与为于有]+|(?:입니다|이다|입니까|에서|으로|[은는이가을를의에와과로])$"
)
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?:\n。])[\s\"'“(*•-]*$")
_RUSSIAN_ENDING = re.compile(r"(?<=\w{3})(?:[аяоеыиую][мхийв]?[иу]?|ого|его|ия|ию|ии|ь)$")


@dataclass(frozen=True)
class Words:
    """A name, a word, a date or a code. All the parts of one of its readings must stand in one sentence."""

    readings: tuple[frozenset[str], ...]
    written: str = field(default="", compare=False)

    @classmethod
    def of(cls, parts: list[str], written: str) -> "Words":
        return cls((frozenset(parts),), written)


Term = Quantity | Words


class Text:
    def __init__(self, text: str) -> None:
        if not text.isascii():
            text = unicodedata.normalize("NFKC", _SUPERSCRIPT.sub(r"^\g<0>", text)).replace("−", "-")
            text = re.sub(r"(?<![\w%] )(?<![\w%)])–(?=[$€£]?\d)", "-", text)
        self.figures: list[Term] = []  # quantities, dates and codes
        self.names: list[Words] = []
        self.openers: dict[Words, str] = {}  # names that may only be opening a sentence, and the next word
        self.words: list[Words] = []
        # What it supports as evidence, which is more than it claims.
        self.quantities: list[Quantity] = []
        self.parts: set[str] = set()
        self._capitals_name = guess_language(text) != "german"
        if any(map(str.isdigit, text)):
            for groups in _GROUPS.findall(text):
                self.parts.update(_in_order(groups))
            text = _CODE.sub(self._take_code, DATE_OR_TIME.sub(self._take_date_or_time, text))
        self._read_words(self._without_quantities(text))

    @property
    def stated(self) -> list[Term]:
        return [*self.figures, *self.names]

    def _imply(self, *numbers: int | str) -> None:
        self.quantities += [Quantity((Decimal(str(number)[:LONGEST]),)) for number in numbers]

    def _take_date_or_time(self, match: re.Match[str]) -> str:
        moment = read_date_or_time(match)
        self.figures.append(Words(tuple(frozenset([reading]) for reading in moment.readings), match[0]))
        self.parts.update(moment.readings, moment.implied)
        self._imply(*moment.numbers)
        return " # "

    def _take_code(self, match: re.Match[str]) -> str:
        self.figures.append(Words.of(_in_order(match[0]), match[0]))
        self._imply(*re.findall(r"\d+", match[0]))
        if version := re.match(r"\d{1,9}\.\d{1,9}", match[0]):
            self._imply(version[0])
        return " # "

    def _without_quantities(self, text: str) -> str:
        kept, start = [], 0
        while match := QUANTITY.search(text, start):
            quantity, end = read_quantity(match)
            self.quantities.append(quantity)
            # "One" is more often a pronoun, unless it counts something or is all that was said.
            if match[0].lower() != "one" or quantity.units or len(text) < 5:
                self.figures.append(quantity)
            if not quantity.units and (listed := _LISTED.fullmatch(match[0])) and not _is_grouped(listed):
                self._imply(*filter(None, listed.groups()))
            # A unit's word is evidence too, and no claim.
            self.parts.update(_stem(word[0]) for word in _TOKEN.finditer(text, match.end(), end))
            kept.append(text[start : match.start()])
            start = end
        return " # ".join([*kept, text[start:]])

    def _read_words(self, text: str) -> None:
        name: list[re.Match[str]] = []
        for token in _TOKEN.finditer(text):
            word, lowered = token[0], token[0].lower()
            is_name = word[0].isupper() and (lowered not in COMMON or word in ("US", "May", "WHO"))
            is_name = is_name and self._capitals_name
            if name and not (is_name and text[name[-1].end() : token.start()] in (" ", "-", "'", "’")):
                self._take_name(name, lowered)
                name = []
            if token["unspaced"]:
                self._read_unspaced(word)
                continue
            self.parts.add(stem := _stem(word))
            if lowered in IMPLIED:
                self.quantities += implied_quantities(token)
            if is_name:
                name.append(token)
            elif lowered not in COMMON:
                self.words.append(Words.of([stem], word))
        if name:
            self._take_name(name, "")

    def _take_name(self, tokens: list[re.Match[str]], following: str) -> None:
        text, start = tokens[0].string, tokens[0].start()
        name = Words.of([_stem(token[0]) for token in tokens], text[start : tokens[-1].end()])
        self.names.append(name)
        before = f"x{text[start - 8 : start]}" if start > 8 else text[:start]
        if len(tokens) == 1 and tokens[0][0].istitle() and _OPENS_SENTENCE.search(before):
            self.openers[name] = following

    def _read_unspaced(self, run: str) -> None:
        """With no capitals and no spaces, each pair of characters counts as a word."""
        self.parts.update(run, _pairs(run))
        for piece in _GRAMMAR.split(run):
            self.words += [Words.of([pair], pair) for pair in _pairs(piece)]


def _is_grouped(listed: re.Match[str]) -> bool:
    return listed[0][len(listed[1])] == "," and len(listed[2]) == 3


def _in_order(code: str) -> list[str]:
    return [f"{first}>{second}" for first, second in pairwise(re.findall(r"\d+", code))]


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)] or list(run)


def _stem(word: str) -> str:
    word = fold(word)
    if not word.isascii():
        return _RUSSIAN_ENDING.sub("", word)
    return word.removesuffix("s") if len(word) > 3 else word

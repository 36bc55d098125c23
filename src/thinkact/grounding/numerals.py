"""Numbers as people write them: in digits of any convention, in English words, or in Chinese characters."""

import re
from decimal import Context, Decimal

LONGEST = 400  # characters
EXACT = Context(prec=LONGEST + 30)

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = {word: value for value, word in enumerate(_SMALL)} | {w: 20 + 10 * n for n, w in enumerate(_TENS)}
_VALUES |= {sign: value for value, sign in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_FACTORS = {"dozen": 12, "hundred": 100, "十": 10, "百": 100, "千": 1000}
SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "萬": 4, "亿": 8, "億": 8}
SCALES |= {"millionen": 6, "mio": 6, "milliarden": 9, "mrd": 9, "млн": 6, "млрд": 9, "만": 4, "억": 8}
SHORT_SCALES = {"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9, "tn": 12}

_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL)})\b"
_TIMES = r"(?:dozen|hundred|thousand|million|billion|trillion)\b"
SPELLED = (
    rf"\b(?:{_BELOW_100}|a(?= {_TIMES}))(?: {_TIMES}(?:(?: and)? {_BELOW_100})?){{0,8}}"
    r"|[二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,15}(?=[天年个個月周週人次元円岁歳名件小分秒倍日])"
    r"|一[十百千万亿][零一二两三四五六七八九十百千万]{0,15}|[一二两三四五六七八九]?十[一二三四五六七八九]"
)
DIGITS = (
    r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d{1,2}(?:,\d\d)+,\d{3}(?!\d)"  # 1,250.75 and 1,25,000
    r"|\d{1,3}(?:\.\d{3})+(?:,\d+|(?!\.?\d))|\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d{1,2})?(?![.,]?\d)"
    r"|(?<![\d,])\d+,\d{1,2}(?![.,]?\d)|\d+(?:\.\d+)?|(?<![\w.])\.\d+"
)

# Words that imply a number, though an answer that uses one is not held to it.
_IMPLYING = {
    "0.25": "quarter",
    "0.5": "half halve",
    "1": "a an once single first ein eine einen einem un une uno один",
    "2": "twice double doubled both pair couple second half halve squared zwei deux dos два две двух",
    "3": "thrice triple tripled third cubed drei trois tres три трех",
    "4": "fourth quarter vier quatre cuatro четыре",
    "5": "fifth funf fünf cinq cinco пять пяти",
    "6": "sixth sechs seis шесть",
    "7": "seventh sieben sept siete семь",
    "8": "eighth acht huit ocho восемь",
    "9": "ninth neun neuf nueve девять",
    "10": "tenth decade zehn dix diez десять",
    "12": "twelfth dozen zwölf douze doce двенадцать",
}
IMPLIED = {f"{word}{'es' if word == 'six' else 's'}": [Decimal(_VALUES[word])] for word in _SMALL[2:]}
for _value, _words in _IMPLYING.items():
    for _word in _words.split():
        IMPLIED.setdefault(_word, []).append(Decimal(_value))


def spelled_value(text: str) -> Decimal:
    total = group = digit = 0
    for word in re.findall(r"[a-z]+|[^a-z -]", text.lower()):
        if word in SCALES:
            total, group, digit = total + (group + digit or 1) * 10 ** SCALES[word], 0, 0
        elif word in _FACTORS:
            group, digit = group + (digit or 1) * _FACTORS[word], 0
        else:
            digit += _VALUES.get(word, 0)
    return Decimal(total + group + digit)


def digit_values(text: str) -> list[Decimal]:
    """Return the values that the digits may stand for. `1.250` has two."""
    text = re.sub("[ '’]", "", text[:LONGEST])
    if re.search(r",\d{1,2}$|\.\d{3},", text):
        return [Decimal(text.replace(".", "").replace(",", "."))]
    text = text.replace(",", "")
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        return [Decimal(text), Decimal(text.replace(".", ""))]
    return [Decimal(text.replace(".", "") if text.count(".") > 1 else text)]

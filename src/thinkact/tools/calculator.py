"""Arithmetic as models write it, worked out on the syntax tree."""

import ast
import math
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from thinkact.core.errors import Mistake
from thinkact.tools.function import tool

Number = Fraction | float  # exact for as long as possible, so that 0.1 + 0.2 is 0.3
_MOST_DIGITS = 4000
_MOST_CHARACTERS = 2000
_TOO_LARGE = f"That number is too large: the limit is {_MOST_DIGITS} digits."
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
# Scientific notation is one number, also after a division sign. `* 10**3` keeps Python's meaning.
_SCIENTIFIC = (
    r"(?<![\d.^)])(?<!\*\*)(\d+(?:\.\d+)?)\s*(?:[×xX·]|\\times|\*(?=\s*10\s*\^))\s*10\s*(?:\^|\*\*)\s*"
)
_SPELLINGS = [
    (r"[−–—]|\bminus\b", "-"),
    (_SCIENTIFIC + r"(?:[({]([-+]?\d+)[)}]|([-+]?\d+))(?![\d.]|\s*(?:\^|\*\*))", r"\1e\2\3"),
    (r"\\(?:times|cdot)|[×·⋅∗✕]|(?<=[\d)])\s*[xX]\s*(?=[\d(.])|\btimes\b", "*"),
    (r"\\div|[÷⁄]|\bdivided by\b", "/"),
    (r"\bplus\b", "+"),
    (r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\\left|\\right|\\,|[\\$€£¥`]|\bmath\.|\s*=\s*\??\s*$", ""),
    (r"\{", "("),
    (r"\}", ")"),
    (r"√\s*([\d.]+)", r"sqrt(\1)"),
    (r"√", "sqrt"),
    (r"π", " pi"),
    (r"\^", "**"),
    (r"([\d.]+)\s*%\s*of\b", r"(\1/100)*"),
    (r"([\d.]+)\s*%(?!\s*[\w(.]|\s*-[\d(])", r"(\1/100)"),
    (r"\bmod\b", "%"),
    (r"(\d+)!", r"factorial(\1)"),
    (r"(?<![\w.])0+(?=\d)", ""),
    (r"(?<![\w.])([\d.]+)\s*(?=\(|pi\b|sqrt\b)", r"\1*"),
    (r"\)\s*\(", ")*("),
]


def _whole(function: Callable[..., int]) -> Callable[..., int]:
    def checked(*numbers: Number) -> int:
        if any(number != int(number) for number in numbers):
            raise ValueError("it takes whole numbers")
        if function in (math.factorial, math.comb, math.perm) and numbers and numbers[0] > 1400:
            raise Mistake(_TOO_LARGE)
        return function(*map(int, numbers))

    return checked


def _power(base: Number, exponent: Number) -> Number:
    size = max(abs(base.numerator), base.denominator) if isinstance(base, Fraction) else 1
    if abs(float(exponent)) * math.log10(size) > _MOST_DIGITS or exponent != int(exponent):
        return math.pow(base, exponent)  # overflows at once where the exact power would take hours
    return base ** int(exponent)


def _round(number: Number, digits: Number = 0) -> Number:
    scale = Fraction(10) ** max(-_MOST_DIGITS, min(int(digits), _MOST_DIGITS))
    return math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale * (-1 if number < 0 else 1)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_REAL_FUNCTIONS = "sqrt cbrt exp log log2 log10 sin cos tan asin acos atan radians degrees hypot floor ceil"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _REAL_FUNCTIONS.split()},
    **{name: _whole(getattr(math, name)) for name in ("factorial", "gcd", "lcm", "comb", "perm")},
    **{"abs": abs, "round": _round, "ln": math.log, "pow": _power},
    **{"min": lambda *n: min(n), "max": lambda *n: max(n), "sum": lambda *n: sum(n)},
}
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}


@tool(repeatable=True)
def calculate(expression: str) -> str:
    """Work out arithmetic on numbers."""
    if len(expression) > _MOST_CHARACTERS:
        raise Mistake(f"The expression is too long: the limit is {_MOST_CHARACTERS} characters.")
    source = _as_python(expression)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source, mode="eval").body
        return _write(_evaluate(tree, source))
    except ZeroDivisionError:
        raise Mistake("That divides by zero.") from None
    except OverflowError:
        raise Mistake(_TOO_LARGE) from None
    except (SyntaxError, RecursionError, MemoryError):
        raise Mistake(
            f"Cannot read {expression!r}. Write only numbers and operators, as in (2.5e3 + 4) * 2."
        ) from None
    except (ValueError, TypeError) as error:
        raise Mistake(f"Cannot work out {expression!r}: {error}.") from None


vars(calculate)["thinkact_traits"] = {"failures": (), "general": True}
# A small model writes names and tool calls into an expression unless it is held to arithmetic.
vars(calculate)["input_grammar"] = f"""\
arithmetic ::= operand (" "? ([-+*/%^×] | "**" | "//") " "? operand)*
operand ::= "-"? (amount | "pi" | "e" | "(" arithmetic ")" | call) [%!]?
call ::= function "(" arithmetic (", " arithmetic)* ")"
amount ::= [0-9]{{1,40}} ("," [0-9]{{3}})* ("." [0-9]{{1,20}})? ("e" [-+]? [0-9]{{1,3}})?
function ::= {" | ".join(f'"{name}"' for name in _FUNCTIONS)}"""


def _as_python(expression: str) -> str:
    text = re.sub(f"[{_SUPERSCRIPTS}]+", r"^(\g<0>)", expression)
    text = re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", re.sub(r"(\d+)([¼-¾⅐-⅞])", r"(\1+\2)", text))
    text = _without_separators(" ".join(unicodedata.normalize("NFKC", text).split()))
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text.strip().lower()


def _without_separators(text: str) -> str:
    """Drop the commas in 1,200, but not those between a function's arguments, as in max(1,200)."""
    lists: list[bool] = []
    pieces = []
    for piece in re.findall(r"\w*\(|\)|(?<![\d.,])\d{1,3}(?:,\d{3})+(?!\d)|.", text):
        if piece.endswith("("):
            lists.append(
                piece[:-1].lower() in ("min", "max", "sum", "gcd", "lcm", "comb", "perm", "pow", "hypot")
            )
        elif piece == ")":
            del lists[-1:]
        # Where the arguments have a space after their commas, the other commas are separators.
        arguments = bool(lists) and lists[-1] and ", " not in text
        pieces.append(piece if piece == "," or arguments else piece.replace(",", ""))
    return "".join(pieces)


def _evaluate(node: ast.expr, source: str) -> Number:
    match node:
        case ast.Constant(value=int() | float() as value):
            exact = isinstance(value, float) and 0 < value < math.inf
            result = (
                Fraction((ast.get_source_segment(source, node) or "").replace("_", "")) if exact else value
            )
        case ast.Name(id=name) if name in _CONSTANTS:
            result = _CONSTANTS[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_evaluate(operand, source))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_evaluate(left, source), _evaluate(right, source))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            items = args[0].elts if len(args) == 1 and isinstance(args[0], ast.List | ast.Tuple) else args
            result = _FUNCTIONS[name](*(_evaluate(item, source) for item in items))
        case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)) | ast.Subscript(value=ast.Name(id=name)):
            raise Mistake(
                f'"{name}" is not a number. Find its value first, then write the number in its place.'
            )
        case _:
            raise SyntaxError
    if isinstance(result, float):
        if not math.isfinite(result):
            raise OverflowError
        return result
    fraction = Fraction(result)
    too_long = max(abs(fraction.numerator), fraction.denominator).bit_length() > _MOST_DIGITS * math.log2(10)
    return float(fraction) if too_long else fraction


def _write(number: Number) -> str:
    if isinstance(number, Fraction) and number.denominator == 1:
        digits = str(number.numerator)
        # Whole numbers are exact, unless they are mostly the zeros of scientific notation.
        if len(digits) <= 16 or len(digits.strip("-0")) > 12 or len(digits) > 300:
            return digits
    return f"{float(number):.12g}"

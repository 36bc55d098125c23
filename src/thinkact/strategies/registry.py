"""The built-in strategies by name."""

from collections.abc import Callable

from thinkact.core.errors import InputError
from thinkact.core.task import Strategy
from thinkact.strategies.methods import act, cot, plan_react, react, react_im, standard
from thinkact.strategies.reflexion import reflexion
from thinkact.strategies.votes import fallback, no_majority, vote

_PLAIN: dict[str, Callable[[], Strategy]] = {
    "standard": standard,
    "cot": cot,
    "act": act,
    "react": react,
    "react-dense": lambda: react("dense"),
    "react-sparse": lambda: react("sparse"),
    "react-im": react_im,
    "plan-react": plan_react,
}
# `NAME:N` sets the votes or attempts.
_COUNTED: dict[str, tuple[int, Callable[[int], Strategy]]] = {
    "cot-sc": (21, lambda n: vote(cot(), n)),
    "react-cot-sc": (21, lambda n: fallback(react(), vote(cot(), n))),
    "cot-sc-react": (21, lambda n: fallback(vote(cot(), n), react(), when=no_majority)),
    "reflexion": (3, reflexion),
}
NAMES = (*_PLAIN, *_COUNTED)


def named_strategy(text: str) -> Strategy:
    name, _, count = text.partition(":")
    if text in _PLAIN:
        return _PLAIN[text]()
    if name in _COUNTED and (not count or (count.isdecimal() and 0 < int(count) <= 1000)):
        default, build = _COUNTED[name]
        return build(int(count or default))
    raise InputError(f'Unknown strategy "{text}". Use FILE.py:NAME, or one of: {", ".join(NAMES)}.')

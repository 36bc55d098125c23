"""One shopper's visit to the shop, as the text pages that the authors' agent saw."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from thinkact.benchmarks.benchmark import Protocol
from thinkact.benchmarks.webshop.catalogue import Goal, Product
from thinkact.benchmarks.webshop.reward import reward
from thinkact.benchmarks.webshop.shop import Shop
from thinkact.core.task import Feedback

INVALID = Feedback("Invalid action!")
_ACTION = re.compile(r"(search|click|think)\[(.*)\]", re.DOTALL | re.IGNORECASE)
_PAGE_SIZE = 10
_SECTIONS = ("Description", "Features", "Reviews")


@dataclass(frozen=True)
class _Rules:
    shown: int  # of a page's results
    paging: bool
    any_case: bool  # in a button's name


_RULES = {"default": _Rules(_PAGE_SIZE, True, True), "paper": _Rules(3, False, False)}


def _lines(*lines: str) -> str:
    return "".join(f"\n{line} " for line in lines)


def _price_tag(product: Product) -> str:
    return " to ".join(f"${price}" for price in product.pricing)


class ShopSession:
    action_grammar = r'command ::= ("search[" | "click[") [^\]\n]{1,160} "]"' + "\n"

    def __init__(self, shop: Shop, goal: Goal, protocol: Protocol = "default") -> None:
        self._shop, self._goal, self._rules = shop, goal, _RULES[protocol]
        self._can_search = True
        self._buttons: dict[str, Callable[[], Feedback]] = {}

    def reset(self) -> str:
        return self._search_page().observation

    def step(self, action: str) -> Feedback:
        if not (found := _ACTION.fullmatch(action.strip())):
            return INVALID
        verb, argument = found[1].lower(), found[2]
        if verb == "think":
            return Feedback("OK.")
        if verb == "search":
            if not self._can_search or not argument.strip():
                return INVALID
            self._can_search = False
            return self._results_page(self._shop.search(argument), 1)
        if argument not in self._buttons and self._rules.any_case:
            argument = next((name for name in self._buttons if name.lower() == argument.strip().lower()), "")
        return self._buttons[argument]() if argument in self._buttons else INVALID

    # Each page sets what its buttons do, and returns its text.

    def _search_page(self) -> Feedback:
        self._can_search, self._buttons = True, {}
        return Feedback(_lines("Webshop", "Instruction: ", self._goal.instruction, "[Search]"))

    def _results_page(self, results: list[Product], page: int) -> Feedback:
        listed = results[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]
        back = partial(self._results_page, results, page)
        turns = {"< Prev": page - 1} if page > 1 else {}
        if page * _PAGE_SIZE < len(results):
            turns["Next >"] = page + 1
        # Each product gets a fresh choice of options, so going back to the results clears it.
        self._buttons = {product.asin: partial(self._item_page, product, {}, back) for product in listed}
        self._buttons["Back to Search"] = self._search_page
        if self._rules.paging:
            self._buttons |= {name: partial(self._results_page, results, to) for name, to in turns.items()}
        lines = ["[Back to Search]", f"Page {page} (Total results: {len(results)})"]
        lines += [f"[{name}]" for name in turns]
        for product in listed[: self._rules.shown]:
            lines += [f"[{product.asin}]", product.title, _price_tag(product)]
        return Feedback(_lines(*lines))

    def _item_page(self, product: Product, chosen: dict[str, str], back: Callable[[], Feedback]) -> Feedback:
        here = partial(self._item_page, product, chosen, back)
        values = (value for group in product.options.values() for value in group)
        self._buttons = {
            **{value: partial(_choose, product, chosen, value) for value in values},
            **{section: partial(self._section_page, product, section, here) for section in _SECTIONS},
            "Back to Search": self._search_page,
            "< Prev": back,
            "Buy Now": partial(self._buy, product, chosen),
        }
        text = _lines("[Back to Search]", "[< Prev]")
        for name, group in product.options.items():
            text += _lines(name) + "".join(f"[[{v}]]" if chosen.get(name) == v else f"[{v}]" for v in group)
        text += _lines(product.title, f"Price: {_price_tag(product)}", "Rating: N.A.")
        return Feedback(text + _lines(*(f"[{name}]" for name in (*_SECTIONS, "Buy Now"))))

    def _section_page(self, product: Product, section: str, back: Callable[[], Feedback]) -> Feedback:
        self._buttons = {"Back to Search": self._search_page, "< Prev": back}
        content = {"Description": (product.description,), "Features": product.bullets}.get(section, ())
        return Feedback(_lines("[Back to Search]", "[< Prev]", *filter(None, map(str.strip, content))))

    def _buy(self, product: Product, chosen: dict[str, str]) -> Feedback:
        self._buttons = {}
        score = reward(self._goal, product, chosen.values())
        return Feedback(f"Your score (min 0.0, max 1.0): {score}", done=True, reward=score)


def _choose(product: Product, chosen: dict[str, str], value: str) -> Feedback:
    # A value that two options share goes to one that is still open, or some goals could not be met.
    names = [name for name, group in product.options.items() if value in group]
    chosen[next((name for name in names if name not in chosen), names[-1])] = value
    return Feedback(f"You have clicked {value}.")

"""Limits on a whole run, over all its votes, attempts and nested agents."""

from dataclasses import dataclass

from thinkact.core.errors import InputError
from thinkact.core.model import Usage

_LEAST_LAST_SECONDS = 3.0


@dataclass(frozen=True, kw_only=True)
class Budget:
    """When one runs out, the model gets one last turn to answer. Prices are for a million tokens."""

    steps: int | None = None
    tokens: int | None = None
    seconds: float | None = None
    money: float | None = None
    input_price: float | None = None
    output_price: float | None = None
    cached_price: float | None = None  # the input price, unless given

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and (isinstance(value, str) or not value >= 0):
                raise InputError(f"A budget's {name} cannot be {value!r}.")
        if self.money is not None and self.cost(Usage()) is None:
            raise InputError("A budget of money needs the input and output prices, for a million tokens.")

    def cost(self, usage: Usage) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        saving = 0 if self.cached_price is None else self.input_price - self.cached_price
        full = usage.input_tokens * self.input_price + usage.output_tokens * self.output_price
        return (full - usage.cached_tokens * saving) / 1e6

    def seconds_to_reply(self, spent: float, *, last: bool) -> float | None:
        """Return the time that is left. The last turn, which comes when there is none, has a quarter more."""
        if self.seconds is None:
            return None
        if (left := self.seconds - spent) > 0 and not last:
            return left
        return max(left, 0) + max(self.seconds / 4, _LEAST_LAST_SECONDS)

    def exhausted(self, usage: Usage, steps: int, seconds: float) -> str | None:
        """Return the limit that has been reached, if any."""
        spending = {
            "seconds": (seconds, self.seconds),
            "steps": (steps, self.steps),
            "tokens": (usage.input_tokens + usage.output_tokens, self.tokens),
            "in money": (self.cost(usage) or 0, self.money),
        }
        return next(
            (f"{cap:g} {unit}" for unit, (used, cap) in spending.items() if cap is not None and used >= cap),
            None,
        )

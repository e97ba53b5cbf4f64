"""What a call cost: as the provider states it, else by the connection's price, else by the price table."""

import time
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from msgspec import Struct

from gateway.domain.money import to_pico
from providers import Provider, Usage

# Past these a reply's usage is nonsense, and is treated as unknown rather than added to anyone's bill.
_MOST_TOKENS = 10**9
_MOST_USD = 1000


class Rate(Struct, frozen=True):
    """Pico-dollars per million tokens."""

    input: int
    output: int

    def __call__(self, usage: Usage) -> int:
        return ((usage.input_tokens or 0) * self.input + usage.output_tokens * self.output + 500_000) // 1_000_000


class Prices:
    def __init__(self, provider: Provider, own_rate: Rate | None) -> None:
        self._provider = provider
        self._own_rate = own_rate
        self._listed = lru_cache(64)(self._look_up)
        self.free = own_rate == Rate(0, 0) if own_rate else provider.free

    def prices_default_model(self) -> bool:
        """Also loads the price table if it will be needed, which is too slow to leave to the first call."""
        known = self.free or self._tariff(self._provider.model) is not None
        return known or self._provider.states_cost

    def cost(self, model: str, usage: Usage) -> int | None:
        """In pico-dollars; None if unknown."""
        stated = usage.cost_usd
        if stated is not None and stated.is_finite() and 0 <= stated <= _MOST_USD:
            return to_pico(stated)
        if self.free:
            return 0
        tariff = self._tariff(model)
        return tariff(usage) if tariff and has_token_counts(usage) else None

    def _tariff(self, model: str) -> Callable[[Usage], int | None] | None:
        return self._own_rate or self._listed(model, int(time.time() // 86400))

    def _look_up(self, model: str, _day: int) -> Callable[[Usage], int | None] | None:
        """Listed prices have start dates, so a look-up holds for the day."""
        price_list = self._provider.price_list
        if price_list is None:
            return None
        import genai_prices  # seconds and 30 MB, which a gateway with its own prices is spared

        def calculate(**tokens: Any) -> genai_prices.types.PriceCalculation:
            return genai_prices.calc_price(genai_prices.Usage(**tokens), model, provider_id=price_list)

        def by_tiers(usage: Usage) -> int | None:
            try:
                calculation = calculate(
                    input_tokens=usage.input_tokens,
                    output_tokens=usage.output_tokens,
                    cache_read_tokens=usage.cache_read_tokens,
                    cache_write_tokens=usage.cache_write_tokens,
                )
            except ValueError:  # counts that contradict each other
                return None
            return to_pico(calculation.total_price)

        try:
            listed = {unit: price for unit, price in vars(calculate(input_tokens=1).model_price).items() if price}
        except LookupError:
            return None
        if listed.keys() <= {"input_mtok", "output_mtok"} and all(isinstance(it, Decimal) for it in listed.values()):
            return Rate(*(to_pico(listed.get(unit, Decimal(0))) for unit in ("input_mtok", "output_mtok")))
        return by_tiers


def has_token_counts(usage: Usage) -> bool:
    tokens = usage.input_tokens
    return tokens is not None and 0 <= tokens <= _MOST_TOKENS and 0 <= usage.output_tokens <= _MOST_TOKENS

"""What a call cost: as the provider states it, else by the connection's price, else by the price table."""

import time
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from msgspec import Struct

from gateway.domain.money import PICO, to_pico
from providers import Provider, Request, Usage

# Past these a reply's usage is nonsense, and is treated as unknown rather than added to anyone's bill.
_MAX_TOKENS = 10**9
_MAX_USD = 1000

# For an estimate where the provider gave no token counts. Each byte of text is taken to be a token.
_TOKENS_PER_CALL = 500
_TOKENS_PER_IMAGE = 5000
_OUTPUT_TOKENS_PER_QUESTION = 100
_UNLISTED_FACTOR = 2  # times the price at the standard tier, or that of the connection's own model

Tariff = Callable[[Usage], int | None]


class Rate(Struct, frozen=True):
    """Pico-dollars per million tokens."""

    input: int
    output: int
    cache_read_extra: int = 0  # what a token of the prompt cache costs beyond `input`; negative for a discount
    cache_write_extra: int = 0

    def __call__(self, usage: Usage) -> int:
        tokens, read, written = usage.input_tokens or 0, usage.cache_read_tokens, usage.cache_write_tokens
        total = tokens * self.input + usage.output_tokens * self.output
        if read >= 0 and written >= 0 and read + written <= tokens:
            total += read * self.cache_read_extra + written * self.cache_write_extra
        return (total + 500_000) // 1_000_000


_RATE_WHEN_NONE_IS_KNOWN = Rate(5 * PICO, 25 * PICO)


class Prices:
    def __init__(self, provider: Provider, own_rate: Rate | None) -> None:
        self._provider = provider
        self._own_rate = own_rate and _with_cache_prices(own_rate, provider)
        self._listed = lru_cache(64)(self._look_up)
        self.free = own_rate == Rate(0, 0) if own_rate else provider.free

    def prices_default_model(self) -> bool:
        """Also loads the price table if it will be needed, which is too slow to leave to the first call."""
        known = self.free or self._tariff(self._provider.model) is not None
        return known or self._provider.states_cost

    def guesses_default_price(self) -> bool:
        """Whether its model is priced from the list of a provider that its host may not be."""
        return self._provider.guesses_price_list and not self._own_rate and self.prices_default_model()

    def cost(self, model: str, usage: Usage) -> int | None:
        """In pico-dollars; None if unknown."""
        stated = usage.cost_usd
        if stated is not None and stated.is_finite() and 0 <= stated <= _MAX_USD:
            return to_pico(stated)
        if self.free:
            return 0
        tariff = self._tariff(model, usage.service_tier)
        return tariff(usage) if tariff and has_token_counts(usage) else None

    def estimate(self, model: str, usage: Usage, request: Request) -> int:
        """What a budget is charged for a call whose cost is unknown. It is meant to be too high rather than too low."""
        uncounted = self._provider.uncounted_usage
        tier = usage.service_tier or uncounted.service_tier
        if has_token_counts(usage):
            usage = Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
        else:
            text_bytes = len(request.state_json) + len(request.questions_json)
            usage = Usage(
                input_tokens=_TOKENS_PER_CALL + text_bytes + _TOKENS_PER_IMAGE * len(request.images),
                output_tokens=uncounted.output_tokens or _OUTPUT_TOKENS_PER_QUESTION * len(request.questions),
            )
        if (tariff := self._tariff(model, tier)) and (cost := tariff(usage)):
            return cost
        if (tariff := self._tariff(model) or self._tariff(self._provider.model)) and (cost := tariff(usage)):
            return _UNLISTED_FACTOR * cost
        return _RATE_WHEN_NONE_IS_KNOWN(usage)

    def _tariff(self, model: str, tier: str | None = None) -> Tariff | None:
        return self._own_rate or self._listed(model, tier, int(time.time() // 86400))

    def _look_up(self, model: str, tier: str | None, _day: int) -> Tariff | None:
        """Listed prices have start dates, so a look-up holds for the day."""
        price_list = self._provider.price_list_for(model)
        if price_list is None:
            return None
        import genai_prices  # takes seconds and 30 MB, so it is imported only for a connection with no `price`

        def calculate(**tokens: Any) -> genai_prices.types.PriceCalculation:
            usage, context = genai_prices.Usage(**tokens), {"service_tier": tier} if tier else None
            return genai_prices.calc_price(usage, model, provider_id=price_list, price_context=context)

        def by_table(usage: Usage) -> int | None:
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
            found = calculate(input_tokens=1)
        except LookupError:
            return None
        if tier and not any(variant.when.get("service_tier") == tier for variant in found.model.price_variants or ()):
            return None  # the table would give the standard price
        listed = {unit: price for unit, price in vars(found.model_price).items() if price}
        if listed.keys() <= {"input_mtok", "output_mtok"} and all(
            isinstance(price, Decimal) for price in listed.values()
        ):
            return Rate(*(to_pico(listed.get(unit, Decimal(0))) for unit in ("input_mtok", "output_mtok")))
        return by_table


def _with_cache_prices(rate: Rate, provider: Provider) -> Rate:
    factors = provider.cache_read_factor, provider.cache_write_factor
    return Rate(rate.input, rate.output, *(round(rate.input * (factor - 1)) for factor in factors))


def has_token_counts(usage: Usage) -> bool:
    """No request has 0 tokens, so a host that says so has not counted them."""
    tokens = usage.input_tokens
    return tokens is not None and 0 < tokens <= _MAX_TOKENS and 0 <= usage.output_tokens <= _MAX_TOKENS

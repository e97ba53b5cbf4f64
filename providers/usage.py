"""A reply's `usage`, in any host's spelling. Each field is read alone, so that an odd one does not lose the rest."""

from decimal import Decimal, InvalidOperation
from typing import Any

from providers.answers import Usage

_MAX_USD = 10**9  # keeps sums of absurd amounts from overflowing
_STANDARD_TIERS = ("", "auto", "default", "standard", "on_demand")


def read_usage(stated: Any, tier: Any) -> Usage:
    usage = as_object(stated)
    input_tokens = _count(usage.get("input_tokens") or usage.get("prompt_tokens", usage.get("input_tokens")))
    output_tokens = _count(usage.get("output_tokens") or usage.get("completion_tokens") or 0)
    if input_tokens and output_tokens is not None and (total := _count(usage.get("total_tokens"))):
        output_tokens = max(output_tokens, total - input_tokens)  # some hosts count reasoning only in the total
    cache = as_object(usage.get("input_tokens_details") or usage.get("prompt_tokens_details"))
    cost = total_cost(usage["cost"]) if "cost" in usage else None
    if usage.get("is_byok"):  # `cost` is then only the host's fee
        cost = total_cost(cost, as_object(usage.get("cost_details")).get("upstream_inference_cost"))
    return Usage(
        input_tokens=None if output_tokens is None else input_tokens,  # half of the counts would understate the cost
        output_tokens=output_tokens or 0,
        cache_read_tokens=_count(cache.get("cached_tokens")) or 0,
        cache_write_tokens=_count(cache.get("cache_write_tokens")) or 0,
        cost_usd=cost,
        service_tier=service_tier(tier or usage.get("service_tier")),
    )


def service_tier(stated: Any) -> str | None:
    return stated if isinstance(stated, str) and stated not in _STANDARD_TIERS else None


def total_cost(*parts: Any) -> Decimal | None:
    """The sum of a bill's parts, as numbers or text. It is unknown if any of them is."""
    try:
        amounts = [Decimal(str(part)) for part in parts]
        return sum(amounts, Decimal(0)) if all(0 <= amount < _MAX_USD for amount in amounts) else None
    except InvalidOperation:
        return None


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        return int(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and value >= 0 else None

"""Budgets and rate limits, which a workspace or a key may have."""

import math

from gateway.config.file_format import BudgetEntry, RateLimitEntry, checked_amount
from gateway.config.problems import Place
from gateway.workspaces.principal import KeyLimits
from gateway.workspaces.workspace import Budget, RateLimit


def load_budget(entry: BudgetEntry | None, place: Place) -> Budget | None:
    return Budget(checked_amount(entry.usd, place / "usd"), entry.per) if entry else None


def load_rate_limit(entry: RateLimitEntry | None) -> RateLimit | None:
    if entry is None:
        return None
    return RateLimit(1 / entry.requests_per_second, entry.burst or math.ceil(entry.requests_per_second))


def load_key_limits(budget: BudgetEntry | None, rate_limit: RateLimitEntry | None, place: Place) -> KeyLimits | None:
    if budget is None and rate_limit is None:
        return None
    return KeyLimits(load_budget(budget, place / "budget"), load_rate_limit(rate_limit))

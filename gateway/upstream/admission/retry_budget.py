"""Ordinary traffic earns retries, so that an outage cannot multiply the load."""

import math

_RETRIES_PER_REQUEST = 0.1
_RETRIES_PER_SECOND = 0.5  # how fast the reserve refills with no traffic
_RESERVE = 10.0
_MAX_SAVED = 50.0


class RetryBudget:
    def __init__(self) -> None:
        self._balance = _RESERVE
        self._refilled_at = -math.inf

    def earn(self) -> None:
        self._balance = min(self._balance + _RETRIES_PER_REQUEST, _MAX_SAVED)

    def spend(self) -> None:
        self._balance -= 1

    def allows_retry(self, now: float) -> bool:
        refilled = min(self._balance + (now - self._refilled_at) * _RETRIES_PER_SECOND, _RESERVE)
        self._balance, self._refilled_at = max(self._balance, refilled), now
        return self._balance >= 1

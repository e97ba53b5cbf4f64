"""One workspace's redaction, kept from stalling the others."""

import asyncio
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import regex

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.redaction import finders
from gateway.domain.redaction.allowance import Allowance
from gateway.domain.redaction.phones import PhoneFinder
from gateway.domain.redaction.placeholders import Rewriter

_MAX_BYTES_ON_THE_LOOP = 8 * 1024
_MAX_SECONDS_ON_THE_LOOP = 0.003
_BASE_CPU_SECONDS = 1.0
_CPU_SECONDS_PER_BYTE = 4e-6
_MAX_QUEUE_SECONDS = 10


class Redactor:
    def __init__(
        self, kinds: Collection[str], patterns: Mapping[str, regex.Pattern[str]], phone_region: str | None
    ) -> None:
        built_in: dict[str, finders.Finder] = {
            "email": finders.emails,
            "iban": finders.ibans,
            "card": finders.cards,
            "ip": finders.ip_addresses,
            "phone": PhoneFinder(phone_region),
        }
        # Where two find the same text, the earlier one names it.
        self._finders = [(name.upper(), finders.pattern_finder(pattern)) for name, pattern in patterns.items()]
        self._finders += [(kind.upper(), finder) for kind, finder in built_in.items() if kind in kinds]
        # With a thread of its own, a workspace's slow states queue only behind each other.
        self._thread = ThreadPoolExecutor(1, "redaction")

    async def redact(self, state_json: bytes) -> bytes:
        """Takes and gives compact JSON. If it cannot finish it raises, so that nothing is passed on unredacted."""
        if len(state_json) <= _MAX_BYTES_ON_THE_LOOP:
            with suppress(TimeoutError):
                allowance = Allowance(_MAX_SECONDS_ON_THE_LOOP, is_on_the_loop=True)
                return Rewriter(state_json, self._finders, allowance).rewritten()
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._redact_on_the_thread, state_json, time.monotonic())

    def _redact_on_the_thread(self, state_json: bytes, queued_at: float) -> bytes:
        if time.monotonic() - queued_at > _MAX_QUEUE_SECONDS:
            raise GatewayError(Reason.OVERLOADED, "Too many of this workspace's states are waiting to be redacted.")
        allowance = Allowance(_BASE_CPU_SECONDS + len(state_json) * _CPU_SECONDS_PER_BYTE, is_on_the_loop=False)
        try:
            return Rewriter(state_json, self._finders, allowance).rewritten()
        except TimeoutError:
            advice = "send fewer numbers, or simplify the workspace's `redact.patterns`"
            raise GatewayError(
                Reason.UNSUPPORTED, f"`state` took too long to redact, and was not sent: {advice}."
            ) from None

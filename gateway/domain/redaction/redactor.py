"""One workspace's redaction, kept from stalling the others."""

import asyncio
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

import regex

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.redaction import finders
from gateway.domain.redaction.allowance import Allowance
from gateway.domain.redaction.phones import PhoneFinder
from gateway.domain.redaction.placeholders import Rewriter

_MAX_BYTES_ON_THE_LOOP = 8 * 1024
_MAX_SECONDS_ON_THE_LOOP = 0.003
_SECONDS_OFF_THE_LOOP = 0.03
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
        self._patterns = {name.upper(): finders.pattern_finder(pattern) for name, pattern in patterns.items()}
        self._kinds = {kind.upper(): finder for kind, finder in built_in.items() if kind in kinds}
        self._off_the_loop_until = 0.0
        # With a thread of its own, a workspace's slow states queue only behind each other.
        self._thread = ThreadPoolExecutor(1, "redaction")

    async def redact(self, state_json: bytes) -> bytes:
        """Takes and gives compact JSON. If it cannot finish it raises, so that nothing is passed on unredacted."""
        if len(state_json) <= _MAX_BYTES_ON_THE_LOOP and time.monotonic() > self._off_the_loop_until:
            try:
                allowance = Allowance(_MAX_SECONDS_ON_THE_LOOP, is_on_the_loop=True)
                return Rewriter(state_json, self._patterns, self._kinds, allowance).rewritten()
            except TimeoutError:  # a flood of such states must not take that long from the loop each
                self._off_the_loop_until = time.monotonic() + _SECONDS_OFF_THE_LOOP
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._redact_on_the_thread, state_json, time.monotonic())

    def _redact_on_the_thread(self, state_json: bytes, queued_at: float) -> bytes:
        if time.monotonic() - queued_at > _MAX_QUEUE_SECONDS:
            raise GatewayError(Reason.OVERLOADED, "Too many of this workspace's states are waiting to be redacted.")
        allowance = Allowance(_BASE_CPU_SECONDS + len(state_json) * _CPU_SECONDS_PER_BYTE, is_on_the_loop=False)
        try:
            return Rewriter(state_json, self._patterns, self._kinds, allowance).rewritten()
        except (TimeoutError, MemoryError):
            advice = "send fewer numbers, or simplify the workspace's `redact.patterns`"
            raise GatewayError(
                Reason.UNSUPPORTED, f"`state` took too long to redact, and was not sent: {advice}."
            ) from None

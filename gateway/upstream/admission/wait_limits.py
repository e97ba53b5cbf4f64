"""The bound on how much of one workspace's work may be waiting at once."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from gateway.domain.errors import GatewayError, Reason
from providers import Request


class WaitLimit(Struct, frozen=True):
    requests: int
    bytes: int


class WaitLimits:
    """Counts each workspace's waiting requests and their bytes, and refuses those past its limit."""

    def __init__(self) -> None:
        self.requests: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()

    @contextmanager
    def hold(
        self, workspace: str, limit: WaitLimit, request: Request, *, admitted: bool = False, low_priority: bool = False
    ) -> Iterator[None]:
        """One that is `admitted` is counted but never refused. Those of low priority are refused at half the limit."""
        size = len(request.state_json) + len(request.questions_json)
        size += sum(len(image.data) for image in request.images.values())
        share = 0.5 if low_priority else 1
        full = self.requests[workspace] >= limit.requests * share or self._bytes[workspace] + size > limit.bytes * share
        if full and not admitted:
            raise GatewayError(Reason.OVERLOADED, "Too many of this workspace's requests are waiting: slow down.")
        self.requests[workspace] += 1
        self._bytes[workspace] += size
        try:
            yield
        finally:
            self.requests[workspace] -= 1
            self._bytes[workspace] -= size

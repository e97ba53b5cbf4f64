"""The bound on how much of one workspace's work may be waiting at once."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from gateway.domain.errors import GatewayError, Reason
from gateway.workspaces.workspace import Workspace
from providers import Request


class WaitingRoom:
    def __init__(self) -> None:
        self.requests: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()

    @contextmanager
    def seat(self, workspace: Workspace, request: Request, *, admitted: bool = False) -> Iterator[None]:
        """One that is `admitted` is counted but never refused."""
        name = workspace.name
        size = len(request.state_json) + len(request.questions_json)
        size += sum(len(image.data) for image in request.images.values())
        full = self.requests[name] >= workspace.max_waiting or self._bytes[name] + size > workspace.max_waiting_bytes
        if full and not admitted:
            raise GatewayError(Reason.OVERLOADED, "Too many of this workspace's requests are waiting: slow down.")
        self.requests[name] += 1
        self._bytes[name] += size
        try:
            yield
        finally:
            self.requests[name] -= 1
            self._bytes[name] -= size

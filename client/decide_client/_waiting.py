"""A wait for a person. It outlasts a restart of the gateway or its database, as asking again costs nothing."""

import math
import time
from collections.abc import Callable, Generator
from typing import Any

import httpx

from decide_client._errors import DecideError
from decide_client._handoffs import WireHandoff

WAIT_TOOL = "wait_for_handoff"
LONGEST_POLL = 30  # seconds, as are the next two
_BETWEEN_POLLS = 1.0
_LONGEST_OUTAGE = 300

Polling = Generator[httpx.Request | float, Any, WireHandoff]


def until_ended(poll: Callable[[float], Polling], timeout: float | None) -> Polling:
    """`poll` is given the seconds for which the gateway may hold it."""
    heard_at = time.monotonic()
    deadline = math.inf if timeout is None else heard_at + timeout
    while True:
        asked_at = time.monotonic()
        try:
            handoff = yield from poll(round(max(0, min(deadline - asked_at, LONGEST_POLL)), 3))
            heard_at = time.monotonic()
            if handoff.status != "open" or heard_at >= deadline:
                return handoff
        except DecideError as error:
            if not error.retryable or time.monotonic() >= min(deadline, heard_at + _LONGEST_OUTAGE):
                raise
        yield max(0.0, min(asked_at + _BETWEEN_POLLS, deadline) - time.monotonic())


def held(request: httpx.Request, seconds: float) -> httpx.Request:
    """Marks a request that the gateway may take this much longer to answer."""
    timeout = request.extensions["timeout"]
    timeout["read"] = timeout["read"] and timeout["read"] + seconds
    request.extensions["decide_held"] = True
    return request


def is_held(request: httpx.Request) -> bool:
    return "decide_held" in request.extensions

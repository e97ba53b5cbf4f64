"""The `traceparent` header of W3C Trace Context."""

import re
from typing import NamedTuple

# A later version than 00 may add fields. The version ff, and an id of all zeros, are invalid.
_TRACEPARENT = re.compile(
    r"(?!ff|00.{54})[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(?:-|$)"
)


class CallerSpan(NamedTuple):
    """Each field is in hex."""

    trace_id: str
    span_id: str
    flags: str


def caller_span(traceparent: str | None) -> CallerSpan | None:
    match = _TRACEPARENT.match(traceparent) if traceparent else None
    return CallerSpan(*match.groups()) if match else None

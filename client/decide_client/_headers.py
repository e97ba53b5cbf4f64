"""The headers that say whom a decision is about, how urgent it is, and which run and trace it belongs to."""

from collections.abc import Mapping
from typing import Literal, TypedDict
from urllib.parse import quote

from decide_client._runs import checked_id, current_run

try:
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
except ImportError:
    _HAS_OPENTELEMETRY = False
else:
    _HAS_OPENTELEMETRY = True

PRIORITY_HEADER = "decide-priority"
HANDOFF_HEADER = "decide-handoff"


class ContextOptions(TypedDict, total=False):
    subject: str | None  # whom the decision is about, for search, erasure and rollouts
    tags: Mapping[str, str | int] | None
    priority: Literal["low"] | None  # waits behind live traffic
    handoff: bool  # False: never ask a person


def option_headers(options: ContextOptions) -> dict[str, str]:
    headers = {} if options.get("handoff", True) else {HANDOFF_HEADER: "never"}
    if (subject := options.get("subject")) is not None:
        headers["decide-subject"] = checked_id(str(subject), "subject")
    if tags := options.get("tags"):
        pairs = (f"{quote(name, safe='')}={quote(str(value), safe='')}" for name, value in tags.items())
        headers["decide-tags"] = ", ".join(pairs)
    if priority := options.get("priority"):
        if priority != "low":
            raise ValueError('priority must be "low" or None.')
        headers[PRIORITY_HEADER] = priority
    return headers


def ambient_headers() -> dict[str, str]:
    """The current run, and the current OpenTelemetry trace."""
    headers = {"decide-run-id": run} if (run := current_run.get()) else {}
    if _HAS_OPENTELEMETRY:
        TraceContextTextMapPropagator().inject(headers)
    return headers

"""Which trace a decision belongs to, and whether its spans are exported. OpenTelemetry loads only if they are."""

import logging
import os
from typing import Protocol

from gateway.pipeline.decision import Decision
from gateway.telemetry.log import LibraryLines, Log
from gateway.telemetry.traceparent import caller_span


class Tracing(Protocol):
    def trace(self, decision: Decision) -> str | None:
        """Takes a finished decision, and gives the id of its trace."""

    async def close(self) -> None: ...


class TraceIdsOnly:
    """With nowhere to send spans, a decision can still be found by its caller's trace."""

    def trace(self, decision: Decision) -> str | None:
        caller = decision.context.traceparent and caller_span(decision.context.traceparent)
        return caller.trace_id if caller else None

    async def close(self) -> None:
        pass


def start_tracing(log: Log) -> Tracing:
    """A platform may set `OTEL_*` for all its services, so what cannot be honoured gets a warning and stops nothing."""
    if not _is_asked_for():
        return TraceIdsOnly()
    protocol = _setting("EXPORTER_OTLP_TRACES_PROTOCOL") or _setting("EXPORTER_OTLP_PROTOCOL")
    if protocol not in ("", "http/protobuf"):
        log.warning("no spans are exported: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf (usually on port 4318)")
        return TraceIdsOnly()
    # The SDK's warning of a malformed OTEL_EXPORTER_OTLP_HEADERS would otherwise print the token in it.
    library_log = logging.getLogger("opentelemetry")
    library_log.handlers, library_log.propagate = [LibraryLines(log)], False
    try:
        from gateway.pipeline.spans import OtlpTracing

        return OtlpTracing()
    except ImportError:
        packages = '"opentelemetry-exporter-otlp-proto-http>=1.40" "opentelemetry-sdk>=1.40"'
        log.warning(f"no spans are exported: they need the `otel` extra: run pip install {packages}")
    except ValueError as error:
        log.warning(f"no spans are exported: an OTEL_* variable is not valid: {error}")
    return TraceIdsOnly()


def _is_asked_for() -> bool:
    if _setting("SDK_DISABLED") == "true":
        return False
    if exporters := _setting("TRACES_EXPORTER"):
        return "otlp" in exporters
    return bool(_setting("EXPORTER_OTLP_TRACES_ENDPOINT") or _setting("EXPORTER_OTLP_ENDPOINT"))


def _setting(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()

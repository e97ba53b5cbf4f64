"""A finished decision as OpenTelemetry spans: one for itself, and one under it for each attempt.

The SDK samples, queues and exports them. Its `Tracer` is passed over, as it is built for spans that are still
changing, and would add half as much again to their cost.
"""

import asyncio
import threading
from functools import cached_property
from importlib.metadata import version

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, SERVICE_VERSION, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider, sampling
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import (
    NonRecordingSpan,
    SpanContext,
    SpanKind,
    Status,
    StatusCode,
    TraceFlags,
    TraceState,
    set_span_in_context,
)

from gateway.domain.calls import Attempt
from gateway.pipeline.decision import Decision
from gateway.telemetry.traceparent import caller_span
from gateway.workspaces.workspace import Workspace

Attributes = dict[str, str | int | float | bool]

_PACKAGE = "decide-gateway"
_FINAL_EXPORT_SECONDS = 2
_MAX_TRACESTATE = 512  # the characters that W3C Trace Context asks to have passed on
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_UNSET, _FAILED = Status(StatusCode.UNSET), Status(StatusCode.ERROR)


class OtlpTracing:
    def __init__(self) -> None:
        ours = Resource({SERVICE_NAME: _PACKAGE, SERVICE_VERSION: version(_PACKAGE)})
        resource = Resource.create(ours.merge(OTELResourceDetector().detect()).attributes)
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._sampler, self._ids = provider.sampler, provider.id_generator
        self._resource = _HashedOnce(resource.attributes, resource.schema_url)
        self._scope = InstrumentationScope(_PACKAGE)
        self._queue = BatchSpanProcessor(OTLPSpanExporter())

    def trace(self, decision: Decision) -> str | None:
        if decision.caller is None:  # a caller with no key must not be able to fill the collector
            return None
        if decision.parent and decision.parent.trace_id is None:  # its parent was not sampled
            return None
        remote = _remote_context(decision.context.traceparent, decision.context.tracestate)
        if decision.parent and decision.parent.trace_id:
            trace_id = int(decision.parent.trace_id, 16)
        else:
            trace_id = remote.trace_id if remote else self._ids.generate_trace_id()
        name = f"decision {decision.schema_label}" if decision.schema_label else "decision"
        context = set_span_in_context(NonRecordingSpan(remote)) if remote else Context()
        is_sampled = (
            self._sampler.should_sample(context, trace_id, name).decision is sampling.Decision.RECORD_AND_SAMPLE
        )
        if is_sampled:
            self._export(decision, decision.caller.workspace, name, trace_id, remote)
        return f"{trace_id:032x}" if is_sampled or remote else None

    async def close(self) -> None:
        """The SDK would wait half a minute for a collector that does not answer."""
        closing = threading.Thread(target=self._queue.shutdown, daemon=True)
        closing.start()
        await asyncio.to_thread(closing.join, _FINAL_EXPORT_SECONDS)

    def _export(
        self, decision: Decision, workspace: Workspace, name: str, trace_id: int, remote: SpanContext | None
    ) -> None:
        def context(span_id: int) -> SpanContext:
            state = remote.trace_state if remote else None
            return SpanContext(trace_id, span_id, is_remote=False, trace_flags=_SAMPLED, trace_state=state)

        own, began = context(_span_id(decision)), decision.time_us * 1000
        parent = context(_span_id(decision.parent)) if decision.parent else remote
        kind = SpanKind.INTERNAL if decision.parent else SpanKind.SERVER
        self._add(name, kind, own, parent, began, decision.seconds, _decision_attributes(decision, workspace))
        for attempt in decision.bill.attempts:
            child = context(self._ids.generate_span_id())
            started, attributes = int(attempt.started_at * 1e9), _attempt_attributes(attempt)
            self._add(f"decide {attempt.model}", SpanKind.CLIENT, child, own, started, attempt.seconds, attributes)

    def _add(
        self,
        name: str,
        kind: SpanKind,
        context: SpanContext,
        parent: SpanContext | None,
        start_ns: int,
        seconds: float,
        attributes: Attributes,
    ) -> None:
        span = ReadableSpan(
            name,
            context,
            parent,
            self._resource,
            attributes,
            kind=kind,
            status=_FAILED if "error.type" in attributes else _UNSET,
            start_time=start_ns,
            end_time=start_ns + int(seconds * 1e9),
            instrumentation_scope=self._scope,
        )
        self._queue.on_end(span)


class _HashedOnce(Resource):
    """The exporter hashes the resource for each span, which `Resource` does by writing itself out as JSON."""

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return super().__hash__()


def _remote_context(traceparent: str | None, tracestate: str | None) -> SpanContext | None:
    if (caller := caller_span(traceparent)) is None:
        return None
    trace_id, span_id, flags = (int(field, 16) for field in caller)
    state = TraceState.from_header([tracestate]) if tracestate and len(tracestate) <= _MAX_TRACESTATE else None
    return SpanContext(trace_id, span_id, is_remote=True, trace_flags=TraceFlags(flags), trace_state=state)


def _span_id(decision: Decision) -> int:
    """The span's id is the end of the decision's, so a shadow can name its parent's span."""
    return int(decision.id[-16:], 16)


def _decision_attributes(decision: Decision, workspace: Workspace) -> Attributes:
    """Nothing that a caller wrote is here: not the state, nor a subject, a tag, a run id or an error's message."""
    verdict, purpose = decision.verdict, decision.context.purpose
    attributes = {
        "decide.id": decision.id,
        "decide.workspace": workspace.name,
        "decide.api": decision.api,
        "decide.cache": decision.bill.cache,
        "decide.cost_usd": decision.bill.cost_usd,
        "decide.purpose": None if purpose == "live" else purpose,
        "decide.unsure": len(verdict.unsure) if verdict and verdict.unsure else None,
        "error.type": decision.error.reason.code if decision.error else None,
    }
    return {name: value for name, value in attributes.items() if value is not None}


def _attempt_attributes(attempt: Attempt) -> Attributes:
    attributes: Attributes = {
        "gen_ai.operation.name": "decide",
        "gen_ai.provider.name": attempt.provider,
        "gen_ai.request.model": attempt.asked_model,
        "decide.connection": attempt.connection,
    }
    if attempt.billed:
        attributes["gen_ai.response.model"] = attempt.model
        attributes["gen_ai.usage.input_tokens"] = attempt.input_tokens
        attributes["gen_ai.usage.output_tokens"] = attempt.output_tokens
    if attempt.escalation:
        attributes["decide.escalation"] = True
    if attempt.outcome != "ok":
        attributes["error.type"] = attempt.outcome
    return attributes

"""The last step of every decision, failed ones too: the metrics, the ledger and one log line."""

from datetime import UTC, datetime
from time import monotonic
from typing import Any

from msgspec import UNSET, Raw
from msgspec.structs import asdict

from gateway.domain.entries import Entry, Recorder
from gateway.domain.records import DecisionRecord, milliseconds
from gateway.pipeline.decision import Decision
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.workspaces.keys import Caller


class Accounting:
    def __init__(self, metrics: Metrics, ledger: Recorder, log: Log) -> None:
        self._metrics = metrics
        self._ledger = ledger
        self._log = log

    async def account(self, decision: Decision) -> None:
        decided = monotonic()
        decision.seconds = decided - decision.started
        self._count(decision)
        try:
            if decision.caller is not None:  # a caller with no key must not be able to fill the ledger
                await self._ledger.record(_entry(decision, decision.caller))
        finally:
            self._log.info("decision", **_log_fields(decision, monotonic() - decided))

    def _count(self, decision: Decision) -> None:
        workspace = decision.caller.workspace.name if decision.caller else ""
        schema = decision.schema_label or ""
        self._metrics.count_request(workspace, decision.api, schema, decision.error, decision.seconds)
        self._metrics.count_bill(workspace, decision.bill)
        if schema and decision.verdict:
            self._metrics.count_answers(workspace, schema, decision.verdict)


def _entry(decision: Decision, caller: Caller) -> Entry:
    workspace, state, plan, route = caller.workspace, decision.state, decision.plan, decision.route
    context, verdict, began_at = decision.context, decision.verdict, decision.time_us / 1e6
    # A refusal costs its caller nothing, so it must not be a way to fill the ledger with large texts.
    was_asked = bool(decision.bill.attempts or verdict)
    questions = plan.questions if plan and (was_asked or plan.schema) else None
    record = DecisionRecord(
        **asdict(decision.answer()),
        time=datetime.fromtimestamp(began_at, UTC),
        workspace=workspace.name,
        key=caller.key_name,
        run=context.run,
        api=decision.api,
        fingerprint=questions.fingerprint if questions else None,
        state_digest=state.digest if state else None,
        attempts=[attempt.record(began_at) for attempt in decision.bill.attempts],
        latency_ms=milliseconds(decision.seconds),
        error=decision.error.body() if decision.error else None,
        feedback=None,
        branch=route.branch if route else None,
        status=route.status if route else None,
        subject=context.subject,
        tags=context.tags,
        thresholds=verdict.thresholds if verdict else {},
        purpose=context.purpose,
        trace_id=decision.trace_id,
        ignored_fields=decision.ignored_fields,
        state=Raw(state.json) if state and was_asked and workspace.record_state else UNSET,
    )
    return Entry(
        record=record,
        time_us=decision.time_us,
        questions=questions,
        values=verdict.values if verdict else {},
        bill=decision.bill,
    )


def _log_fields(decision: Decision, ledger_wait: float) -> dict[str, Any]:
    caller, error, source, bill = decision.caller, decision.error, decision.source, decision.bill
    fields: dict[str, Any] = {
        "id": decision.id,
        "workspace": caller.workspace.name if caller else None,
        "key": caller.key_name if caller else None,
        "api": decision.api,
        "schema": decision.schema_label,
        "run": decision.context.run,
        "outcome": error.reason.code if error else "ok",
        "reason": error.reason.label if error else None,
        "cache": bill.cache,
        "connection": source.connection if source else None,
        "model": source.model if source and decision.result else None,
        "attempts": len(bill.attempts),
        "costUsd": bill.cost_usd,
        "latencyMs": milliseconds(decision.seconds),
        "ledgerWaitMs": milliseconds(ledger_wait),
    }
    failures = [
        {"connection": attempt.connection, "outcome": attempt.outcome, "said": attempt.provider_said}
        for attempt in bill.attempts
        if attempt.outcome != "ok"
    ]
    if failures:
        fields["failures"] = failures
    if decision.ignored_fields:
        fields["ignoredFields"] = decision.ignored_fields
    if decision.trace_id:
        fields["traceId"] = decision.trace_id
    if decision.crash:
        fields["crash"] = decision.crash
    return fields

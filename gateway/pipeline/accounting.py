"""The last step of every decision, failed ones too: the metrics, the trace, the ledger and one log line."""

import asyncio
from time import monotonic
from typing import Any

from gateway.domain.entries import Recorder
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.records import milliseconds
from gateway.domain.verdicts import Verdict
from gateway.pipeline.decision import Decision
from gateway.pipeline.grouping import let_others_catch_up
from gateway.pipeline.ledger_entry import ledger_entry
from gateway.pipeline.tracing import start_tracing
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.telemetry.scrubbing import crash_site
from gateway.workspaces.rollouts import Rollout


class _Group:
    """Decisions that ended in the same turn of the event loop, and share one write to the ledger."""

    def __init__(self) -> None:
        self.decisions: list[Decision] = []
        self.saved: asyncio.Event | None = None


class Accounting:
    def __init__(self, metrics: Metrics, ledger: Recorder, log: Log) -> None:
        self._metrics = metrics
        self._ledger = ledger
        self._log = log
        self._tracing = start_tracing(log)
        self._group = _Group()

    async def account(self, decision: Decision) -> None:
        decided = monotonic()
        decision.seconds = decided - decision.started
        try:
            group = await self._record_in_group(decision)
            if group.saved and (decision.bill.paid or decision.opens_handoff):
                await group.saved.wait()
            self._log.info("decision", **_log_fields(decision, monotonic() - decided))
        except Exception as bug:
            self._report(bug, decision)

    async def account_late_calls(self, decision: Decision) -> None:
        """A call that was overtaken by another connection's may still be billed after its decision is recorded."""
        for running in decision.bill.running:
            if (attempt := await running) is not None:
                late = decision.child(decision.context)
                late.bill.add(attempt)
                late.fail(GatewayError(Reason.TIMEOUT, "This call ended after another connection had answered."))
                await self.account(late)

    async def close(self) -> None:
        await self._tracing.close()

    async def _record_in_group(self, decision: Decision) -> _Group:
        """The first of a group to go on records all of it, even if that one has been cancelled meanwhile."""
        group = self._group
        group.decisions.append(decision)
        try:
            await let_others_catch_up()  # they join the group
        finally:
            if group is self._group:
                self._group = _Group()
                self._record(group)
        return group

    def _record(self, group: _Group) -> None:
        for step in (self._count, self._trace, self._add_to_ledger):
            for decision in group.decisions:
                try:
                    step(decision)
                except Exception as bug:
                    self._report(bug, decision)
        group.saved = self._ledger.save()

    def _trace(self, decision: Decision) -> None:
        decision.trace_id = self._tracing.trace(decision)

    def _add_to_ledger(self, decision: Decision) -> None:
        if decision.caller is not None:  # a caller with no key must not be able to fill the ledger
            self._ledger.add(ledger_entry(decision, decision.caller))

    def _report(self, bug: Exception, decision: Decision) -> None:
        """The answer is paid for, so its caller still gets it, and the log keeps its cost."""
        self._log.error("accounting failed", id=decision.id, costUsd=decision.bill.cost_usd, crash=crash_site(bug))

    def _count(self, decision: Decision) -> None:
        workspace = decision.caller.workspace.name if decision.caller else ""
        for attempt in decision.bill.attempts:
            self._metrics.count_attempt(workspace, attempt)
        if (plan := decision.plan) and plan.rollout and plan.variant:
            side_outcome = _side_outcome(decision.verdict, plan.rollout)
            self._metrics.count_rollout(workspace, plan.rollout.baseline.name, plan.variant, side_outcome)
        if decision.parent is not None:  # it costs money, but is no caller's request or answer
            return
        schema, verdict = decision.schema_label or "", decision.verdict
        low_priority = decision.context.is_low_priority
        self._metrics.count_request(workspace, decision.api, schema, decision.error, decision.seconds, low_priority)
        self._metrics.count_cache(workspace, decision.bill)
        if verdict and schema:
            self._metrics.count_answers(workspace, schema, verdict)
        if verdict and decision.escalated:
            outcome = "failed" if decision.escalated.error else "unsure" if verdict.unsure else "ok"
            self._metrics.count_escalation(workspace, schema, outcome)


def _side_outcome(verdict: Verdict | None, rollout: Rollout) -> str:
    """A shadow is never escalated, so its baseline counts as it stood before any escalation."""
    if verdict is None:
        return "failed"
    return "unsure" if verdict.unsure or (verdict.escalated and rollout.mode == "shadow") else "ok"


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
    if decision.context.purpose != "live":
        fields["purpose"] = decision.context.purpose
    if decision.parent:
        fields["parent"] = decision.parent.id
    if decision.handoff:
        fields["handoff"] = decision.handoff.id
    if decision.ignored_fields:
        fields["ignoredFields"] = decision.ignored_fields
    if decision.trace_id:
        fields["traceId"] = decision.trace_id
    if decision.crash:
        fields["crash"] = decision.crash
    return fields

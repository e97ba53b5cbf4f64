"""The last step of every decision, failed ones too: the metrics, the ledger and one log line."""

from time import monotonic
from typing import Any

from gateway.domain.shared_state import Recorder
from gateway.pipeline.decision import Decision, milliseconds
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics


class Accounting:
    def __init__(self, metrics: Metrics, ledger: Recorder, log: Log) -> None:
        self._metrics = metrics
        self._ledger = ledger
        self._log = log

    async def account(self, decision: Decision) -> None:
        decided = monotonic()
        decision.seconds = decided - decision.started
        self._metrics.count_decision(decision)
        try:
            await self._ledger.record(decision)
        finally:
            self._log.info("decision", **_log_fields(decision, monotonic() - decided))


def _log_fields(decision: Decision, ledger_wait: float) -> dict[str, Any]:
    caller, error, source = decision.caller, decision.error, decision.source
    fields: dict[str, Any] = {
        "id": decision.id,
        "workspace": caller.workspace.name if caller else None,
        "key": caller.key_name if caller else None,
        "api": decision.api,
        "schema": decision.schema.label if decision.schema else None,
        "run": decision.run,
        "outcome": error.reason.code if error else "ok",
        "reason": error.reason.label if error else None,
        "cache": decision.cache,
        "connection": source.connection if source else None,
        "model": source.model if source and decision.result else None,
        "attempts": len(decision.attempts),
        "costUsd": decision.cost_usd,
        "latencyMs": milliseconds(decision.seconds),
        "ledgerWaitMs": milliseconds(ledger_wait),
    }
    failures = [
        {"connection": attempt.connection, "outcome": attempt.outcome, "said": attempt.provider_said}
        for attempt in decision.attempts
        if attempt.outcome != "ok"
    ]
    if failures:
        fields["failures"] = failures
    if decision.crash:
        fields["crash"] = decision.crash
    return fields

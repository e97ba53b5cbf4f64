"""Prometheus metrics. Every label value comes from the config or from a provider, never from a caller."""

from collections.abc import Iterable, Sequence
from typing import get_args

from prometheus_client import CollectorRegistry

from gateway.domain.calls import Attempt, Bill, Outcome
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.labels import label_text
from gateway.domain.money import PICO
from gateway.domain.schemas import Schema
from gateway.domain.verdicts import Verdict, certainty
from gateway.telemetry.series import Counter, Histogram, Labels

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16)
_CONFIDENCE = (0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        counter, histogram = self._counter, self._histogram
        self._requests = counter("requests", "Decisions asked for", "workspace api schema outcome reason")
        self._duration = histogram("request_duration_seconds", "Time to decide", "workspace api", _SECONDS)
        self._attempts = counter("upstream_attempts", "Calls to providers", "connection outcome")
        self._upstream = histogram("upstream_duration_seconds", "Time of one call", "connection", _SECONDS)
        self._failovers = counter("failovers", "Moves away from a connection", "connection")
        self._hedges = counter("hedges", "Slow calls that were sent again", "workspace outcome")
        self._model_changes = counter("model_changes", "Times an alias began to answer as a new model", "connection")
        self._cache = counter("cache_requests", "Cache look-ups", "workspace result")
        self._cost = counter("cost_usd", "US dollars billed", "workspace connection model", PICO)
        self._unpriced = counter("unpriced", "Calls billed at an unknown price", "workspace connection model")
        self._tokens = counter("tokens", "Tokens billed", "workspace connection model direction")
        self._saved = counter("saved_usd", "US dollars saved by hits and joins", "workspace", PICO)
        self._confidence = histogram("confidence", "How sure answers were", "workspace schema question", _CONFIDENCE)
        self._unsure = counter("unsure", "Answers below their threshold", "workspace schema question")
        self._escalations = counter("escalations", "Decisions put to a second model", "workspace schema outcome")
        self._rollouts = counter("rollout_decisions", "Decisions in a rollout", "workspace schema variant outcome")
        self._handoffs = counter("handoffs", "Hand-offs opened, refused and ended", "workspace schema status")
        self._answers = counter("answers", "Answers given", "workspace schema question answer")

    def start_at_zero(self, workspace: str, models: dict[str, str], schemas: Iterable[Schema], escalates: bool) -> None:
        """Create the series that alerts need: Prometheus sees no increase in one that starts above zero.

        `models` has the model of each of the workspace's connections.
        """
        self._duration.start((workspace, "decide"))
        self._saved[workspace,] += 0
        for outcome, reason in ({reason.code: reason.label for reason in Reason} | {"ok": ""}).items():
            self._requests[workspace, "decide", "", outcome, reason] += 0
        for result in ("hit", "miss"):
            self._cache[workspace, result] += 0
        for outcome in ("won", "lost"):
            self._hedges[workspace, outcome] += 0
        for connection, model in models.items():
            self._cost[workspace, connection, model] += 0
            self._unpriced[workspace, connection, model] += 0
            self._upstream.start((connection,))
            self._failovers[connection,] += 0
            self._model_changes[connection,] += 0
            for outcome in get_args(Outcome):
                self._attempts[connection, outcome] += 0
        for schema in schemas:
            if escalates:
                for outcome in ("ok", "unsure", "failed"):
                    self._escalations[workspace, schema.label, outcome] += 0
            for question in schema.questions.questions:
                self._unsure[workspace, schema.label, question] += 0
                self._confidence.start((workspace, schema.label, question))

    def count_request(
        self, workspace: str, api: str, schema: str, error: GatewayError | None, seconds: float, low_priority: bool
    ) -> None:
        outcome, reason = (error.reason.code, error.reason.label) if error else ("ok", "")
        if low_priority and error and error.reason.status == 429:
            reason = "low_priority"  # a backlog finds its pace by these refusals, so they must not raise an alert
        self._requests[workspace, api, schema, outcome, reason] += 1
        self._duration.observe((workspace, api), seconds)

    def count_cache(self, workspace: str, bill: Bill) -> None:
        if bill.cache:
            self._cache[workspace, bill.cache] += 1
        if bill.saved:
            self._saved[workspace,] += bill.saved

    def count_answers(self, workspace: str, schema: str, verdict: Verdict) -> None:
        for question, meta in verdict.meta.items():
            self._confidence.observe((workspace, schema, question), certainty(meta) or 0)
            self._answers[workspace, schema, question, label_text(verdict.values[question])] += 1
        for question in verdict.unsure:
            self._unsure[workspace, schema, question] += 1

    def count_escalation(self, workspace: str, schema: str, outcome: str) -> None:
        self._escalations[workspace, schema, outcome] += 1

    def count_handoffs(self, workspace: str, schema: str, status: str, count: int = 1) -> None:
        self._handoffs[workspace, schema, status] += count

    def count_rollout(self, workspace: str, schema: str, variant: str, outcome: str) -> None:
        self._rollouts[workspace, schema, variant, outcome] += 1

    def count_failover(self, connection: str) -> None:
        self._failovers[connection,] += 1

    def count_hedge(self, workspace: str, outcome: str) -> None:
        self._hedges[workspace, outcome] += 1

    def count_model_change(self, connection: str) -> None:
        self._model_changes[connection,] += 1

    def count_attempt(self, workspace: str, attempt: Attempt) -> None:
        if attempt.outcome == "overtaken":  # it is counted when it ends
            return
        connection, model = attempt.connection, attempt.model
        self._attempts[connection, attempt.outcome] += 1
        self._upstream.observe((connection,), attempt.seconds)
        if not attempt.billed:
            return
        if attempt.cost is None:
            self._unpriced[workspace, connection, model] += 1
        else:
            self._cost[workspace, connection, model] += attempt.cost
        self._tokens[workspace, connection, model, "input"] += attempt.input_tokens
        self._tokens[workspace, connection, model, "output"] += attempt.output_tokens

    def _counter(self, name: str, about: str, labels: str, per_unit: int = 1) -> dict[Labels, int]:
        self.registry.register(counter := Counter(f"decide_{name}", about, labels, per_unit))
        return counter.counts

    def _histogram(self, name: str, about: str, labels: str, bounds: Sequence[float]) -> Histogram:
        self.registry.register(histogram := Histogram(f"decide_{name}", about, labels, bounds))
        return histogram

"""The figures of one side of a rollout. Counts cover all of its decisions, and the rest its newest."""

from collections.abc import Iterator
from statistics import fmean, median
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from gateway.domain.records import DecisionRecord, Variant
from gateway.quality.intervals import lower_bound, mean_interval, median_interval, share_interval, upper_bound
from gateway.quality.rollout_errors import SAMPLE, Errors
from gateway.store.reading.excerpts import Excerpt, excerpts
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window
from gateway.store.reading.search import newest_ids, shadow_ids
from gateway.store.reading.traffic import rollout_traffic
from gateway.store.rows.facts import flat_values
from gateway.workspaces.rollouts import RolloutName


class Estimate(Struct, frozen=True):
    """A figure, and its 95% interval."""

    value: float
    low: float
    high: float


class Side(Struct, kw_only=True, rename="camel"):
    """`unsureShare` is of the answered decisions. Null means no data yet.

    `audited`, `auditedWrong` and `error` are of accepted answers that were drawn for audit. `labelled` and `wrong` add
    the other labels of the latest 1,000 labelled decisions, which are no random sample and so give no rate.

    `costPerDecisionUsd` (the mean) and `latencyMs` (the median) leave out the answers that came from the cache.
    A shadow is never escalated, so these four are taken before escalation on its baseline's side too.
    """

    schema: str
    model: str | None  # of its newest answer
    connection: str | None
    decisions: int
    failures: int
    failure_share: Estimate | None
    unsure_share: Estimate | None
    escalated: int
    cost_usd: float
    unpriced: int
    cost_per_decision_usd: Estimate | None
    latency_ms: Estimate | None
    labelled: int
    wrong: int
    error: Estimate | None
    audited: int
    audited_wrong: int


def summarise_side(
    connection: Connection, workspace: str, rollout: RolloutName, variant: Variant, errors: Errors
) -> Side:
    schema, audited = (
        (rollout.candidate, errors.candidate) if variant == "candidate" else (rollout.baseline, errors.baseline)
    )
    is_shadow = variant == "candidate" and rollout.mode == "shadow"
    totals = rollout_traffic(connection, workspace, schema, rollout.identity, variant)
    answered = Filters(rollout=rollout.identity, variant=variant, outcome="ok", purpose="shadow" if is_shadow else None)

    source: tuple[str | None, str | None] | None = None
    costs, latencies, was_unsure = [], [], []
    for record in excerpts(connection, newest_ids(connection, workspace, answered, Window(SAMPLE))):
        source = source or (record.model, record.connection)
        record = _before_escalation(record) if rollout.mode == "shadow" else record
        was_unsure.append(bool(record.unsure))
        if record.attempts:
            latencies.append(record.latency_ms)
            costs += [] if record.cost_usd is None else [record.cost_usd]
    unsure_share = _share(totals.unsure, totals.answered)
    if rollout.mode == "shadow" and totals.escalated:  # the totals know only what stayed unsure
        unsure_share = _share(sum(was_unsure), len(was_unsure))
    model, connection_name = source or (None, None)

    others = [
        label.value != answers[name]
        for record, answers in _labelled_answers(connection, workspace, rollout, variant)
        for name, label in record.labels.items()
        if label.value is not None and name in answers and (record.id, name) not in audited
    ]
    counts = sum(audited.values()), len(audited)
    return Side(
        schema=schema,
        model=model,
        connection=connection_name,
        decisions=totals.decisions,
        failures=totals.failed,
        failure_share=_share(totals.failed, totals.decisions),
        unsure_share=unsure_share,
        escalated=totals.escalated,
        cost_usd=totals.cost_usd,
        unpriced=totals.unpriced,
        cost_per_decision_usd=Estimate(fmean(costs), *mean_interval(costs)) if costs else None,
        latency_ms=Estimate(median(latencies), *median_interval(sorted(latencies))) if latencies else None,
        labelled=len(audited) + len(others),
        wrong=counts[0] + sum(others),
        error=Estimate(fmean(audited.values()), lower_bound(*counts), upper_bound(*counts)) if audited else None,
        audited=len(audited),
        audited_wrong=counts[0],
    )


def first_values(record: DecisionRecord | Excerpt) -> dict[str, Any]:
    """By question, before any escalation: a shadow is never escalated, so this is what it is compared with."""
    overruled = {name: first.value for name, first in record.first_answers.items()}
    return flat_values(record.value, record.meta or ()) | overruled


def _before_escalation(record: Excerpt) -> Excerpt:
    """What was unsure, and what the first answers cost and took."""
    attempts = [attempt for attempt in record.attempts if not attempt.escalation]
    costs = [attempt.cost_usd for attempt in attempts if attempt.cost_usd is not None]
    escalated_at = (attempt.start_ms for attempt in record.attempts if attempt.escalation)
    return replace(
        record,
        unsure=record.unsure + record.escalated,
        attempts=attempts,
        cost_usd=sum(costs) if len(costs) == len(attempts) else None,
        latency_ms=min(escalated_at, default=record.latency_ms),
    )


def _labelled_answers(
    connection: Connection, workspace: str, rollout: RolloutName, variant: Variant
) -> Iterator[tuple[Excerpt, dict[str, Any]]]:
    """Each labelled decision, with this side's answers by question. A shadow has its parent's labels."""
    is_canary = rollout.mode == "canary"
    labelled = Filters(rollout=rollout.identity, variant=variant if is_canary else "baseline", labelled=True)
    ids = newest_ids(connection, workspace, labelled, Window(SAMPLE))
    if is_canary:
        return ((record, flat_values(record.value, record.meta or ())) for record in excerpts(connection, ids))
    if variant == "baseline":
        return ((record, first_values(record)) for record in excerpts(connection, ids))
    shadows = excerpts(connection, shadow_ids(connection, workspace, ids))
    by_parent = {shadow.parent or "": first_values(shadow) for shadow in shadows}
    return ((parent, by_parent[parent.id]) for parent in excerpts(connection, [*by_parent]))


def _share(count: int, total: int) -> Estimate | None:
    return Estimate(count / total, *share_interval(count, total)) if total else None

"""Each question's error on live traffic against its target, as routes, commands and pages give it."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import fmean

from msgspec import UNSET, Struct, UnsetType
from sqlalchemy import Connection

from gateway.domain.standings import Status, Stream, Tuning
from gateway.quality.audits import Audit, InForce, audits_of
from gateway.quality.tuning import is_stalled
from gateway.store.reading.audits import audited_questions

_ANSWERS_TO_RETIRE = 200
_SILENCES_TO_RETIRE = 10
ANSWERS_FOR_SHARE = 500


class Quality(Struct, kw_only=True, rename="camel"):
    """`labelled`, `wrong`, `waiting` and `skipped` count drawn answers that the threshold in force accepts.

    `errorLow` and `errorHigh` are 95% bounds, from the latest `recent` labels. `moreLabels` is about how many would
    settle an `unknown` status or lower an automatic threshold, and null if no number would. `threshold` is null while
    nothing is accepted. `automated` is the share of the latest drawn answers that it accepts.
    """

    workspace: str
    schema: str
    question: str
    model: str
    max_error: float | None
    labelled: int
    wrong: int
    waiting: int
    skipped: int
    recent: int
    error_low: float
    error_high: float
    status: Status
    more_labels: int | None
    retired: bool
    connection: str | None  # set for a canary that tries another connection
    recent_wrong: int
    other_labels: int  # on drawn answers, but not counted
    stalled: bool
    threshold: float | None
    tuning: Tuning | UnsetType = UNSET
    automated: float | None


class QualityList(Struct):
    items: list[Quality]


def list_quality(connection: Connection, config: InForce, workspace: str | None) -> QualityList:
    questions = {*audited_questions(connection, workspace)}
    for own in config.workspaces.values():
        if workspace in (None, own.name) and own.audit_rate:
            questions |= {(own.name, schema.label, name) for schema in own.served_schemas for name in schema.max_errors}
    return QualityList([item for named in sorted(questions) for _, item in quality_of(connection, config, *named)])


def quality_of(
    connection: Connection, config: InForce, workspace: str, schema: str, question: str
) -> list[tuple[Audit, Quality]]:
    """For each model. A target that is audited has an item before its first draw, which says that it is unproven."""
    audits, own = audits_of(connection, config, workspace, schema, question), config.workspaces.get(workspace)
    served = next((it for it in own.served_schemas if it.label == schema), None) if own else None
    if not audits and own and own.audit_rate and served and question in served.max_errors:
        model = own.model_name(served.model or own.default_targets[0].model)
        audits = [Audit(config, workspace, Stream(schema, question, model), [], None)]
    tried = {rollout.connection.name for rollout in own.rollouts.values() if rollout.connection} if own else set()
    in_use = [served is not None and audit.stream.canary in (None, *tried) for audit in audits]
    return [
        (audit, item_of(audit, retired=not is_in_use or _is_replaced(audit, audits)))
        for audit, is_in_use in zip(audits, in_use, strict=True)
    ]


def item_of(audit: Audit, *, retired: bool) -> Quality:
    monitor, rule, standing = audit.monitor, audit.rule, audit.standing
    threshold, more_labels = rule.threshold, monitor.labels_to_settle()
    tuning: Tuning | UnsetType = UNSET
    if audit.is_automatic:
        is_broken_canary = audit.stream.canary is not None and monitor.status() == "broken"
        threshold = standing.threshold if standing and not is_broken_canary else None
        tuning = (standing and standing.tuning) or "learning"
        if tuning != "steady" and audit.stream.canary is None:
            more_labels = audit.replay.tuner.labels_to_lower()
    elif audit.answers and all(answer.is_second for answer in audit.answers):
        threshold = rule.threshold_for(audit.answers[0])
    in_force = rule._replace(threshold=math.inf, second_threshold=None) if tuning and threshold is None else rule
    latest = [answer for answer in audit.answers if not answer.is_outdated][-ANSWERS_FOR_SHARE:]
    # An automatic threshold learns from the unsure answers too.
    wanted = audit.answers if audit.is_automatic else [answer for answer in audit.answers if rule.accepts(answer)]
    skipped, (low, high) = sum(answer.is_skipped for answer in wanted), monitor.interval()
    return Quality(
        workspace=audit.workspace,
        schema=audit.stream.schema,
        question=audit.stream.question,
        model=audit.model,
        connection=audit.stream.canary,
        max_error=audit.target,
        labelled=monitor.labelled,
        wrong=monitor.wrong,
        waiting=sum(answer.is_waiting for answer in wanted),
        skipped=skipped,
        other_labels=sum(answer.label is not None for answer in audit.answers) - monitor.labelled - skipped,
        recent=monitor.recent()[1],
        recent_wrong=monitor.recent()[0],
        error_low=low,
        error_high=high,
        status=monitor.status(),
        more_labels=more_labels,
        retired=retired,
        stalled=not retired and is_stalled(audit, datetime.now(UTC)),
        threshold=threshold,
        tuning=tuning,
        automated=fmean(map(in_force.accepts, latest)) if latest else None,
    )


def _is_replaced(audit: Audit, audits: Sequence[Audit]) -> bool:
    """A model that answers only escalations, or a small canary, is often silent for long and yet is still in use."""
    others = [answer.decision_id for other in audits if other is not audit for answer in other.answers]
    if not others:
        return False
    first, last = audit.answers[0].decision_id, audit.answers[-1].decision_id
    usual_silence = sum(first < other <= last for other in others) / len(audit.answers)
    return sum(other > last for other in others) >= max(_ANSWERS_TO_RETIRE, _SILENCES_TO_RETIRE * usual_silence)

"""What other thresholds would accept, get wrong and cost, over the same labels as the status."""

from itertools import islice
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import Connection

from gateway.domain.records import DecisionRecord
from gateway.domain.schemas import Schema
from gateway.quality.audits import Audit, as_labelled, counted_answers
from gateway.quality.evidence import Evidence
from gateway.quality.intervals import lower_bound, upper_bound
from gateway.quality.samples import first_certainties, is_answer_to
from gateway.quality.targets import ANSWERS_FOR_SHARE
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window
from gateway.store.reading.search import matching

_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Option(NamedTuple):
    """One threshold for one question. The other questions keep theirs."""

    threshold: float
    accepted: float  # a share of the answers
    labelled: int  # accepted answers with a label
    wrong: int
    error_low: float
    error_high: float
    cost_per_thousand_usd: float | None  # of whole decisions, escalation included; None if a price is unknown


class _Drawn(NamedTuple):
    certainty: float
    has_other_unsure: bool
    first_cost: float | None
    escalation_cost: float | None
    was_escalated: bool


def options_of(
    connection: Connection, audit: Audit, schema: Schema, in_use: float | None, *, escalates: bool
) -> list[Option]:
    """`escalates` says whether unsure answers go to a second model. A model that answers only those has no options."""
    if all(answer.is_second for answer in audit.answers):
        return []
    filters = Filters(schema=schema.label, model=audit.model, audit=True)
    records = islice(matching(connection, audit.workspace, filters, Window()), ANSWERS_FOR_SHARE)
    drawn = [
        _drawn(it, audit.stream.question) for it in records if it.model == audit.model and is_answer_to(it, schema)
    ]
    thresholds = sorted({*_THRESHOLDS} | ({in_use} if in_use is not None else set()))
    return [_option(audit, threshold, _cost(drawn, threshold, escalates)) for threshold in thresholds]


def recent_evidence(audit: Audit) -> Evidence:
    """The labelled answers of every certainty, in the same window as the status."""
    counted, since = counted_answers(audit.answers, audit.rule._replace(threshold=0)), audit.recent_from
    answers = [
        as_labelled(audit, answer, answer.label.value)
        for answer in counted
        if answer.decision_id >= since and answer.label and answer.label.value is not None
    ]
    return Evidence(audit.stream.question, audit.model, answers)


def _option(audit: Audit, threshold: float, cost: float | None) -> Option:
    rule, since = audit.rule._replace(threshold=threshold), audit.recent_from
    labelled = [answer for answer in counted_answers(audit.answers, rule) if answer.decision_id >= since]
    counts = sum(bool(answer.is_wrong) for answer in labelled), len(labelled)
    return Option(
        threshold=threshold,
        accepted=fmean(map(rule.accepts, audit.answers[-ANSWERS_FOR_SHARE:])),
        labelled=len(labelled),
        wrong=counts[0],
        error_low=lower_bound(*counts),
        error_high=upper_bound(*counts),
        cost_per_thousand_usd=cost,
    )


def _drawn(record: DecisionRecord, question: str) -> _Drawn:
    first, second = (
        [attempt.cost_usd for attempt in record.attempts if attempt.escalation == kind] for kind in (False, True)
    )
    others = {*record.unsure, *record.escalated} - {question}
    return _Drawn(
        first_certainties(record)[question], bool(others), _total(first), _total(second), bool(record.escalated)
    )


def _cost(drawn: list[_Drawn], threshold: float, escalates: bool) -> float | None:
    """Each decision with an unsure answer is taken to cost what the escalations so far did on average."""
    total = _total([decision.first_cost for decision in drawn]) if drawn else None
    unsure = sum(decision.has_other_unsure or decision.certainty < threshold for decision in drawn)
    if total is not None and escalates and unsure:
        escalations = [decision.escalation_cost for decision in drawn if decision.was_escalated]
        spent = _total(escalations) if escalations else None
        total = None if spent is None else total + unsure * spent / len(escalations)
    return None if total is None else 1000 * total / len(drawn)


def _total(costs: list[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)

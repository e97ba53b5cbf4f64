"""What other thresholds would accept, get wrong and cost, going by a schema's latest decisions drawn for audit."""

from collections.abc import Iterator
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import Connection

from gateway.domain.records import DecisionRecord
from gateway.domain.schemas import Schema
from gateway.quality.evidence import Evidence
from gateway.quality.intervals import Interval, share_interval
from gateway.quality.samples import audit_sample, first_certainties, is_answer_to
from gateway.quality.targets import Stream
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window
from gateway.store.reading.search import matching

_DECISIONS_READ = 1000
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Option(NamedTuple):
    """One threshold for one question. The other questions keep the schema's."""

    threshold: float
    is_current: bool
    accepted: float  # a share of the answers
    labelled: int  # accepted answers with a label
    wrong: int
    error_interval: Interval
    cost_per_thousand_usd: float | None  # of whole decisions, escalation included; None if a price is unknown


class Tradeoff(NamedTuple):
    """For one question and the model that is asked first."""

    evidence: Evidence
    options: list[Option]


class _Drawn(NamedTuple):
    certainties: dict[str, float]
    first_cost: float | None
    escalation_cost: float | None
    was_escalated: bool


def tradeoff_of(connection: Connection, stream: Stream, schema: Schema, *, escalates: bool) -> Tradeoff | None:
    """`escalates` says whether unsure answers go to a second model. None if this one gave no labelled first answer."""

    def latest(labelled: bool | None) -> Iterator[DecisionRecord]:
        filters = Filters(schema=schema.label, model=stream.model, audit=True, labelled=labelled)
        records = islice(matching(connection, stream.workspace, filters, Window()), _DECISIONS_READ)
        return (record for record in records if record.model == stream.model and is_answer_to(record, schema))

    labelled = audit_sample(latest(labelled=True), schema, keep_states=False).answers
    answers = [answer for answer in labelled if answer.question == stream.question]
    if not answers or not (drawn := [_drawn(record) for record in latest(labelled=None)]):
        return None
    evidence = Evidence(stream.question, stream.model, answers)
    thresholds = sorted({*_THRESHOLDS, schema.thresholds[stream.question]})
    return Tradeoff(evidence, [_option(evidence, drawn, schema, threshold, escalates) for threshold in thresholds])


def _drawn(record: DecisionRecord) -> _Drawn:
    first, second = (
        [attempt.cost_usd for attempt in record.attempts if attempt.escalation == kind] for kind in (False, True)
    )
    return _Drawn(first_certainties(record), _total(first), _total(second), bool(record.escalated))


def _option(evidence: Evidence, drawn: list[_Drawn], schema: Schema, threshold: float, escalates: bool) -> Option:
    accepted = [answer for answer in evidence.answers if answer.certainty >= threshold]
    wrong = sum(not answer.right for answer in accepted)
    return Option(
        threshold=threshold,
        is_current=threshold == schema.thresholds[evidence.question],
        accepted=fmean(decision.certainties[evidence.question] >= threshold for decision in drawn),
        labelled=len(accepted),
        wrong=wrong,
        error_interval=share_interval(wrong, len(accepted)),
        cost_per_thousand_usd=_cost(drawn, schema.thresholds | {evidence.question: threshold}, escalates),
    )


def _cost(drawn: list[_Drawn], thresholds: dict[str, float], escalates: bool) -> float | None:
    """Each decision with an unsure answer is taken to cost what the escalations so far did on average."""
    total = _total([decision.first_cost for decision in drawn])
    unsure = sum(any(sure < thresholds[name] for name, sure in decision.certainties.items()) for decision in drawn)
    if total is not None and escalates and unsure:
        escalations = [decision.escalation_cost for decision in drawn if decision.was_escalated]
        spent = _total(escalations) if escalations else None
        total = None if spent is None else total + unsure * spent / len(escalations)
    return None if total is None else 1000 * total / len(drawn)


def _total(costs: list[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)

"""The ledger's labels and feedback as samples to calibrate on.

A schema's threshold judges the first model's answers, so an escalated question counts with the answer it first had.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from gateway.domain.label_history import completed
from gateway.domain.labels import Label, flattened, read_labels
from gateway.domain.records import DecisionRecord
from gateway.domain.schemas import Schema
from gateway.domain.verdicts import certainty
from gateway.quality.calibration import Sample
from gateway.quality.evidence import Evidence, LabelledAnswer, by_question_and_model
from gateway.quality.intervals import share_interval
from gateway.store.rows.audited_answers import audit_labels

_EVEN_ENOUGH = 0.9


def audit_sample(drawn: Iterable[DecisionRecord], schema: Schema, *, keep_states: bool = True) -> Sample:
    """Give it the drawn decisions that have no label too: they show whether reviewers passed over unsure ones."""

    def labels(record: DecisionRecord) -> dict[str, Label]:
        given = audit_labels(completed(record.label_history, record.labels))
        return {name: label.value for name, label in given.items() if label.value is not None and label.blind}

    return _sample(drawn, schema, labels, is_random=True, keep_states=keep_states)


def feedback_sample(records: Iterable[DecisionRecord], schema: Schema) -> Sample:
    def labels(record: DecisionRecord) -> dict[str, Label]:
        return read_labels(record.feedback["value"], schema.questions) if record.feedback else {}

    return _sample(records, schema, labels, is_random=False, keep_states=True)


def is_answer_to(record: DecisionRecord, schema: Schema) -> bool:
    """Not a failure, and not from before the schema's file was edited."""
    return record.fingerprint == schema.questions.fingerprint and record.value is not None


def first_certainties(record: DecisionRecord) -> dict[str, float]:
    metas = (record.meta or {}) | {name: first.meta for name, first in record.first_answers.items()}
    return {name: certainty(meta) or 0.0 for name, meta in metas.items()}


def _sample(
    records: Iterable[DecisionRecord],
    schema: Schema,
    labels_of: Callable[[DecisionRecord], dict[str, Label]],
    *,
    is_random: bool,
    keep_states: bool,
) -> Sample:
    answers = []
    certainties: dict[tuple[str, str], list[float]] = defaultdict(list)
    for record in records:
        if not is_answer_to(record, schema):
            continue
        labels, sureness, model = labels_of(record), first_certainties(record), record.model or ""
        for name, given in flattened(record.value or {}, schema.questions):
            certainties[name, model].append(sureness[name])
            if name in labels:
                first = record.first_answers.get(name)
                answers.append(
                    LabelledAnswer(
                        question=name,
                        model=model,
                        state=bytes(record.state) if keep_states and record.state else b"",
                        state_id=(record.state_digest or record.id).encode(),
                        source=record.id,
                        gold=labels[name],
                        given=first.value if first and isinstance(first.value, Label) else given,
                        certainty=sureness[name],
                    )
                )
    sample = Sample(answers=answers, is_random=is_random, certainties=certainties)
    for evidence in by_question_and_model(answers):
        _mark_uneven_labelling(sample, evidence, schema.thresholds[evidence.question])
    return sample


def _mark_uneven_labelling(sample: Sample, evidence: Evidence, threshold: float) -> None:
    """If unsure answers are labelled less often than accepted ones, a lower threshold would look safer than it is."""
    key = evidence.question, evidence.model
    accepted = sum(certainty >= threshold for certainty in sample.certainties[key])
    accepted_labels = sum(answer.certainty >= threshold for answer in evidence.answers)
    unsure, unsure_labels = len(sample.certainties[key]) - accepted, len(evidence.answers) - accepted_labels
    if not accepted_labels:
        sample.only_unsure.add(key)
    elif not unsure_labels or share_interval(unsure_labels, unsure)[1] < _EVEN_ENOUGH * accepted_labels / accepted:
        sample.lowest_thresholds[key] = threshold

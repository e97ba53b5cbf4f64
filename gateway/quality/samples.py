"""The ledger's labels and feedback as samples to calibrate on.

A schema's threshold judges the first model's answers, so an escalated question counts with the answer it first had.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from gateway.domain.labels import Label, flattened, read_labels
from gateway.domain.records import DecisionRecord
from gateway.domain.schemas import Schema
from gateway.domain.verdicts import certainty
from gateway.quality.calibration import Sample
from gateway.quality.evidence import LabelledAnswer
from gateway.quality.intervals import share_interval


def audit_sample(drawn: Iterable[DecisionRecord], schema: Schema, *, keep_states: bool = True) -> Sample:
    """Give it the drawn decisions that have no label too: they show whether reviewers passed over unsure ones."""

    def labels(record: DecisionRecord) -> dict[str, Label]:
        return {name: label.value for name, label in record.labels.items() if label.value is not None}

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
    # Both are keyed by question, model, and whether the schema's threshold accepts the answer.
    seen: Counter[tuple[str, str, bool]] = Counter()
    labelled: Counter[tuple[str, str, bool]] = Counter()
    for record in records:
        if not is_answer_to(record, schema):
            continue
        labels, certainties, model = labels_of(record), first_certainties(record), record.model or ""
        for name, given in flattened(record.value or {}, schema.questions):
            first = record.first_answers.get(name)
            group = (name, model, certainties[name] >= schema.thresholds[name])
            seen[group] += 1
            if name in labels:
                labelled[group] += 1
                answers.append(
                    LabelledAnswer(
                        question=name,
                        model=model,
                        state=bytes(record.state) if keep_states and record.state else b"",
                        state_id=(record.state_digest or record.id).encode(),
                        source=record.id,
                        gold=labels[name],
                        given=first.value if first and isinstance(first.value, Label) else given,
                        certainty=certainties[name],
                    )
                )
    lowest_thresholds, only_unsure = {}, set()
    for name, model in {group[:2] for group in labelled}:
        accepted, unsure = (name, model, True), (name, model, False)
        if not labelled[accepted]:
            only_unsure.add((name, model))
        elif not labelled[unsure] or (
            share_interval(labelled[unsure], seen[unsure])[1] < 0.9 * labelled[accepted] / seen[accepted]
        ):
            lowest_thresholds[name, model] = schema.thresholds[name]
    return Sample(answers=answers, is_random=is_random, lowest_thresholds=lowest_thresholds, only_unsure=only_unsure)

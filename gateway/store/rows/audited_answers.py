"""What the table of audits keeps of each answer, so that working out an error rate need not read whole records."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from gateway.domain.label_history import current_labels
from gateway.domain.labels import Label
from gateway.domain.records import AnswerMeta, FirstAnswer, LabelChange, LabelRecord, Source, Variant
from gateway.domain.verdicts import certainty
from gateway.store.rows.facts import flat_values
from gateway.store.rows.row import time_of

FINGERPRINT_KEPT = 8  # characters, which are enough to tell one edit of a schema's file from another


class AuditedAnswer(Struct, array_like=True, omit_defaults=True, gc=False):
    """One model's answer to one question. An escalated question has two."""

    model: str
    value: Label
    certainty: float
    threshold: float | None  # as it was applied; None if nothing was accepted
    was_accepted: bool
    is_second: bool  # it came from escalation
    fingerprint: str
    rollout: str | None = None
    variant: Variant | None = None
    callers_threshold: float = 0  # of a first answer that was escalated
    # These are not stored with it.
    decision_id: str = ""
    label: LabelRecord | None = None
    latest_label: LabelRecord | None = None  # it differs if someone who saw the answer has corrected `label`
    is_waiting: bool = False  # a reviewer can still be asked
    is_outdated: bool = False  # it came from an escalation that the first model's threshold would no longer cause

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(time_of(self.decision_id) / 1e6, UTC)

    @property
    def is_wrong(self) -> bool | None:
        """None without a label that counts. Someone who has seen the model's answer tends to agree with it."""
        label = self.label
        return None if label is None or label.value is None or not label.blind else label.value != self.value

    @property
    def is_skipped(self) -> bool:
        return self.label is not None and self.label.blind and self.label.value is None


class _Judged(Struct, kw_only=True, rename="camel"):
    """Each field is that of `DecisionRecord`."""

    model: str | None
    fingerprint: str | None
    value: dict[str, Any] | None
    meta: dict[str, AnswerMeta] | None
    unsure: list[str]
    thresholds: dict[str, float] = {}
    first_answers: dict[str, FirstAnswer] = {}
    escalated_to: Source | None = None
    variant: Variant | None = None


_JUDGED = msgspec.json.Decoder(_Judged)


def audit_labels(history: list[LabelChange]) -> dict[str, LabelRecord]:
    """The last blind label stands. People correct only what disagrees with the model, which would hide its errors."""
    return current_labels(history) | current_labels([change for change in history if change.blind])


def audited_answers(record_text: str, rollout: str | None) -> dict[str, list[AuditedAnswer]]:
    """By question, with the first model's answer first."""
    record, found = _JUDGED.decode(record_text), {}
    model, metas = record.model or "", record.meta or {}
    origin = (record.fingerprint or "")[:FINGERPRINT_KEPT], rollout, record.variant
    for name, value in flat_values(record.value, metas).items():
        if not isinstance(value, Label):
            continue
        judged = _certainty(metas[name]), record.thresholds.get(name), name not in record.unsure
        first = record.first_answers.get(name)
        if first and record.escalated_to and isinstance(first.value, Label):
            overruled = _certainty(first.meta), first.threshold, False
            found[name] = [
                AuditedAnswer(model, first.value, *overruled, False, *origin, first.min_confidence or 0),
                AuditedAnswer(record.escalated_to.model, value, *judged, True, *origin),
            ]
        else:
            found[name] = [AuditedAnswer(model, value, *judged, False, *origin)]
    return found


def _certainty(meta: AnswerMeta) -> float:
    """An answer that does not say how sure it is passes every threshold."""
    return 1.0 if (found := certainty(meta)) is None else found

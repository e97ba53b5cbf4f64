"""Where a stream should stand, going by its audit."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from gateway.domain.standings import MoveCause, Standing
from gateway.quality.audits import Audit
from gateway.quality.history import decided_at
from gateway.quality.tuner import Tuner
from gateway.store.rows.audited_answers import AuditedAnswer

LABELS_ARE_DUE = timedelta(days=1)


def tune(audit: Audit) -> tuple[Tuner, int]:
    """With the number of answers that were drawn after the last label.

    All the labels are gone through again, so the result does not depend on when or in what order they were given.
    """
    assert audit.target is not None
    tuner, (answers, waiting) = Tuner(audit.target), _up_to_last_label(audit)
    for answer in answers:
        tuner.add(answer.certainty, answer.is_wrong)
    return tuner, waiting


def passed_over(audit: Audit) -> int:
    """The drawn answers that hold a threshold back because later ones were labelled and they were not."""
    return sum(answer.is_waiting for answer in _up_to_last_label(audit)[0])


def _up_to_last_label(audit: Audit) -> tuple[list[AuditedAnswer], int]:
    """With the number of those after it."""
    answers = [it for it in audit.answers if not it.is_skipped and it.value not in audit.rule.always_unsure]
    end = max((place + 1 for place, answer in enumerate(answers) if answer.is_wrong is not None), default=0)
    long_ago = decided_at(answers[end - 1]) - LABELS_ARE_DUE if end else datetime.min
    # An accepted answer that has long been left is taken to be like those that were labelled.
    kept = [it for it in answers[:end] if it.is_wrong is not None or not it.was_accepted or decided_at(it) > long_ago]
    return kept, len(answers) - end


def is_stalled(audit: Audit, now: datetime) -> bool:
    """Whether a drawn answer has waited for a day, in which nobody has labelled any."""
    oldest = next((answer for answer in audit.answers if answer.is_waiting), None)
    if oldest is None or _has_fresh_label(audit, now):
        return False
    return decided_at(oldest) < now - LABELS_ARE_DUE


def with_tuned_threshold(audit: Audit, standing: Standing, now: datetime) -> Standing:
    tuner, waiting = tune(audit)
    old, new = standing.threshold, tuner.threshold
    is_lower = new is not None and (old is None or new < old)
    if is_lower and standing.tuning is not None and not _has_fresh_label(audit, now):
        return replace(standing, draws_more=False)  # old labels may be pruned or withdrawn, which proves nothing new
    cause: MoveCause | None = standing.cause
    if new != old:
        cause = "proven" if is_lower else "errors" if tuner.tuning == "recovering" else "evidence_changed"
    return replace(
        standing,
        tuning=tuner.tuning,
        threshold=new,
        last_threshold=standing.last_threshold if new is None else new,
        cause=cause,
        draws_more=tuner.draws_more(waiting) and not standing.is_stalled,
    )


def _has_fresh_label(audit: Audit, now: datetime) -> bool:
    since = now - LABELS_ARE_DUE
    return any(it.label and it.label.blind and it.label.time > since for it in reversed(audit.answers))

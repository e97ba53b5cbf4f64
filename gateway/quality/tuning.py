"""Where a stream should stand, going by its audit."""

from datetime import datetime

from msgspec.structs import replace

from gateway.domain.standings import MoveCause, Standing
from gateway.quality.audits import Audit
from gateway.quality.replay import LABELS_ARE_DUE


def is_stalled(audit: Audit, now: datetime) -> bool:
    """Whether a drawn answer has waited for a day, in which nobody has labelled any."""
    oldest = next((answer for answer in audit.answers if answer.is_waiting), None)
    if oldest is None or _has_fresh_label(audit, now):
        return False
    return oldest.time < now - LABELS_ARE_DUE


def with_tuned_threshold(audit: Audit, standing: Standing, now: datetime) -> Standing:
    tuner, _, waiting = audit.replay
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

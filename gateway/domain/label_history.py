"""Every label that a decision was ever given, and which of them count now."""

from datetime import datetime

from msgspec.structs import replace

from gateway.domain.records import LabelChange, LabelRecord, Withdrawal


def as_changes(labels: dict[str, LabelRecord]) -> list[LabelChange]:
    return [
        LabelChange(question=name, value=it.value, author=it.author, time=it.time, blind=it.blind, withdrawn=None)
        for name, it in labels.items()
    ]


def current_labels(history: list[LabelChange]) -> dict[str, LabelRecord]:
    return {it.question: LabelRecord(it.value, it.author, it.time, it.blind) for it in history if not it.withdrawn}


def withdrawn(history: list[LabelChange], author: str, withdrawal: Withdrawal) -> list[LabelChange]:
    return [replace(it, withdrawn=withdrawal) if it.author == author and not it.withdrawn else it for it in history]


def merged(*histories: list[LabelChange]) -> list[LabelChange]:
    """Oldest first. A label that is withdrawn in any of them stays so."""
    changes: dict[tuple[str, datetime], LabelChange] = {}
    for change in (change for history in histories for change in history):
        if change.withdrawn or (change.question, change.time) not in changes:
            changes[change.question, change.time] = change
    return sorted(changes.values(), key=lambda change: change.time)


def completed(history: list[LabelChange], labels: dict[str, LabelRecord]) -> list[LabelChange]:
    """Release 1.1 gives and removes labels without keeping their history, so add what it has done."""
    kept = [
        it if it.question in labels or it.withdrawn else replace(it, withdrawn=Withdrawal(None, it.time))
        for it in history
    ]
    known = {(it.question, it.time) for it in history}
    return kept + [it for it in as_changes(labels) if (it.question, it.time) not in known]

"""The terms under which a decision is found in the search index.

A term is a 64-bit hash, so the index holds no subject or tag in the clear, and its rows are all equally short.
"""

from hashlib import blake2b
from typing import Any, Literal

import msgspec
from msgspec import UNSET

from gateway.domain.labels import label_text
from gateway.store.rows.facts import Facts, Series
from gateway.store.rows.row import Row, labels_of

Field = Literal[
    "model",
    "connection",
    "failed_over",
    "answer",
    "tag",
    "run",
    "subject",
    "parent",
    "rollout",
    "state",
    "labelled",
    "disagrees",
]


def term(workspace: str, field: Field, value: str = "") -> int:
    return _hashed((workspace, field, value))


def series_id(series: Series) -> int:
    return _hashed(series)


def searchable(row: Row, facts: Facts) -> list[tuple[Field, str]]:
    """What a decision is found by, apart from its series."""
    answers = facts.answers()
    found: list[tuple[Field, str]] = [("answer", f"{name}={label_text(value)}") for name, value in answers.items()]
    for name, value in facts.tags.items():
        found.append(("tag", f"{name}={value}"))
    if facts.model and facts.model != row.model:  # the series has the row's
        found.append(("model", facts.model))
    if facts.escalated_to and facts.escalated_to.model != row.model:
        found.append(("model", facts.escalated_to.model))
    for connection in facts.other_connections():
        found.append(("connection", connection))
    if facts.passed_over:
        found.append(("failed_over", ""))
    if row.run:
        found.append(("run", row.run))
    if facts.subject:
        found.append(("subject", facts.subject))
    if facts.parent:
        found.append(("parent", facts.parent))
    if row.rollout:
        found.append(("rollout", row.rollout))
    if facts.state is not UNSET:
        found.append(("state", ""))
    if row.labels:
        found.append(("labelled", ""))
    if (row.labels or row.disagreements) and _disagrees(row, answers):
        found.append(("disagrees", ""))
    return found


def _disagrees(row: Row, answers: dict[str, Any]) -> bool:
    is_wrong = any(label.value not in (None, answers.get(name)) for name, label in labels_of(row).items())
    return is_wrong or any(msgspec.json.decode(row.disagreements or "{}").values())


def _hashed(parts: tuple[object, ...]) -> int:
    return int.from_bytes(blake2b(msgspec.json.encode(parts), digest_size=8).digest(), signed=True)

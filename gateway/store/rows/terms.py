"""The terms under which a decision is found in the search index.

A term is a 64-bit hash, so the index holds no subject or tag in the clear, and its rows are all equally short.
"""

from hashlib import blake2b
from typing import Literal

import msgspec
from msgspec import UNSET

from gateway.domain.labels import label_text
from gateway.store.rows.facts import Facts, Series
from gateway.store.rows.row import Row, labels_of

Field = Literal["model", "answer", "tag", "run", "subject", "parent", "rollout", "state", "labelled", "disagrees"]


def term(workspace: str, field: Field, value: str = "") -> int:
    return _hashed((workspace, field, value))


def series_id(series: Series) -> int:
    return _hashed(series)


def terms_of(row: Row, facts: Facts) -> set[int]:
    """All but the id of its series."""
    workspace, answers, labels = row.workspace, facts.answers(), labels_of(row)
    terms = {term(workspace, "answer", f"{name}={label_text(value)}") for name, value in answers.items()}
    for name, value in facts.tags.items():
        terms.add(term(workspace, "tag", f"{name}={value}"))
    named: dict[Field, str | None] = {
        "model": facts.model if facts.model != row.model else None,  # the series has the row's
        "run": row.run,
        "subject": facts.subject,
        "parent": facts.parent,
        "rollout": row.rollout,
    }
    terms.update([term(workspace, field, value) for field, value in named.items() if value])
    if facts.escalated_to and facts.escalated_to.model != row.model:
        terms.add(term(workspace, "model", facts.escalated_to.model))
    if facts.state is not UNSET:
        terms.add(term(workspace, "state"))
    if labels:
        terms.add(term(workspace, "labelled"))
    is_wrong = labels and any(label.value not in (None, answers.get(name)) for name, label in labels.items())
    if is_wrong or (row.disagreements and any(msgspec.json.decode(row.disagreements).values())):
        terms.add(term(workspace, "disagrees"))
    return terms


def _hashed(parts: tuple[object, ...]) -> int:
    return int.from_bytes(blake2b(msgspec.json.encode(parts), digest_size=8).digest(), signed=True)

"""A few fields of many decisions, which are several times quicker to read than their whole records."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct
from sqlalchemy import Connection, select

from gateway.domain.records import AttemptRecord, FirstAnswer, LabelRecord
from gateway.store.tables import decisions

_ROWS_AT_ONCE = 20  # one record may hold megabytes


class Excerpt(Struct, kw_only=True, rename="camel", gc=False):
    """Each field is that of `DecisionRecord`."""

    id: str
    parent: str | None = None
    connection: str | None
    model: str | None
    value: dict[str, Any] | None
    meta: dict[str, Raw] | None
    unsure: list[str]
    escalated: list[str] = []
    first_answers: dict[str, FirstAnswer] = {}
    attempts: list[AttemptRecord]
    cost_usd: float | None
    latency_ms: float
    labels: dict[str, LabelRecord] = {}


_EXCERPT = msgspec.json.Decoder(Excerpt)
_LABELS = msgspec.json.Decoder(dict[str, LabelRecord])


def excerpts(connection: Connection, ids: Sequence[str]) -> Iterator[Excerpt]:
    """Newest first."""
    query = select(decisions.c.record, decisions.c.labels).where(decisions.c.id.in_(ids))
    query = query.order_by(decisions.c.id.desc()).execution_options(yield_per=_ROWS_AT_ONCE)
    with connection.execute(query) as rows:
        for record, labels in rows:
            excerpt = _EXCERPT.decode(record)
            excerpt.labels = _LABELS.decode(labels) if labels else {}
            yield excerpt

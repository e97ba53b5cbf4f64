"""What the search index and the totals need to know about a row. All of it is read from the row itself."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from gateway.domain.errors import ErrorBody
from gateway.domain.money import PICO
from gateway.domain.records import AttemptRecord, Source
from gateway.store.rows.row import Row


class Series(NamedTuple):
    """The fields that take few values, and none that a caller can make up."""

    workspace: str
    key_name: str
    schema_label: str
    model: str
    api: str
    outcome: str
    connection: str
    purpose: str
    variant: str
    unsure: bool
    escalated: bool
    audit: bool


class Facts(Struct, kw_only=True, rename="camel", gc=False):
    """Part of a stored record, which is several times quicker to decode than all of it."""

    value: dict[str, Any] | None
    meta: dict[str, Raw] | None
    unsure: list[str]
    cache: str | None
    connection: str | None
    model: str | None
    api: str
    attempts: list[AttemptRecord]
    latency_ms: float
    error: ErrorBody | None
    escalated: list[str] = []
    escalated_to: Source | None = None
    subject: str | None = None
    tags: dict[str, str] = {}
    purpose: str = "live"
    parent: str | None = None
    variant: str | None = None
    audit: bool = False
    state: Raw | UnsetType = UNSET

    def answers(self) -> dict[str, Any]:
        """By question id. Boxes are left out, as they can be neither searched for nor labelled."""
        values = flat_values(self.value, self.meta or ())
        return {name: value for name, value in values.items() if not isinstance(value, dict | list)}

    def series(self, row: Row) -> Series:
        return Series(
            row.workspace,
            row.key_name,
            row.schema_label,
            row.model,
            self.api,
            self.error.code if self.error else "ok",
            self.connection or "",
            "eval" if self.api == "eval" else self.purpose,  # release 1.0 recorded no purpose
            self.variant or "",
            bool(self.unsure),
            bool(self.escalated),
            self.audit,
        )


_FACTS = msgspec.json.Decoder(Facts)


def facts_of(row: Row) -> Facts:
    return _FACTS.decode(row.record)


def flat_values(value: dict[str, Any] | None, questions: Iterable[str]) -> dict[str, Any]:
    """Each question's value by its id, from a `value` that nests dotted ids."""
    values = {}
    for name in questions:
        node: Any = value
        for part in [name] if name in node else name.split("."):
            node = node[part]
        values[name] = node
    return values


def charges(row: Row, facts: Facts) -> list[dict[str, Any]]:
    """The row's amounts, split by model and connection. They add up to its own, whatever the attempts say."""
    own: dict[str, Any] = {
        "model": row.model,
        "connection": facts.connection or "",
        "decisions": row.decisions,
        "cost": row.cost,
        "saved": row.saved,
        "unpriced": row.unpriced,
        "estimated": row.estimated or 0,
    }
    split = [own]
    for attempt in facts.attempts if row.connection is None else ():
        if attempt.cost_usd != 0 and (attempt.model, attempt.connection) != (facts.model, facts.connection):
            name, amount = (
                ("cost", round(attempt.cost_usd * PICO)) if attempt.cost_usd else ("unpriced", own["unpriced"])
            )
            own[name] -= amount
            # A model that the caller made up is totalled under another name, and so are that request's other calls.
            model = attempt.model if attempt.escalation or row.model == facts.model else row.model
            split.append({"model": model, "connection": attempt.connection, name: amount})
    return split

"""What the search index and the totals need to know about a row. All of it is read from the row itself."""

from collections.abc import Iterable, Sequence
from operator import sub
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from gateway.domain.errors import ErrorBody
from gateway.domain.money import PICO
from gateway.domain.records import AttemptRecord, Source
from gateway.store.rows.row import Row

_BOX = (dict, list)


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
    attempts: Raw
    latency_ms: float
    error: ErrorBody | None
    escalated: list[str] = []
    escalated_to: Source | None = None
    passed_over: list[str] = []
    subject: str | None = None
    tags: dict[str, str] = {}
    purpose: str = "live"
    parent: str | None = None
    variant: str | None = None
    audit: bool = False
    state_digest: str | None = None
    state: Raw | UnsetType = UNSET

    def answers(self) -> dict[str, Any]:
        """By question id. Boxes are left out, as they can be neither searched for nor labelled."""
        values = flat_values(self.value, self.meta or ())
        return {name: value for name, value in values.items() if not isinstance(value, _BOX)}

    def other_connections(self) -> set[str]:
        """Those that were called, apart from the record's own."""
        return {attempt.connection for attempt in _CALLED.decode(self.attempts)} - {self.connection or ""}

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


class _Called(Struct, gc=False):
    connection: str


class Described(Struct, gc=False):
    """A row, with what has been read from its record."""

    row: Row
    facts: Facts
    series: Series


class Money(NamedTuple):
    """A count of decisions, and their amounts in pico-dollars. `unpriced` counts those whose cost is unknown."""

    decisions: int = 0
    cost: int = 0
    saved: int = 0
    unpriced: int = 0
    estimated: int = 0

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Money":
        each = [(row.decisions, row.cost, row.saved, row.unpriced, row.estimated or 0) for row in rows]
        return cls(*map(sum, zip(*each, strict=True)))


_FACTS = msgspec.json.Decoder(Facts)
_CALLED = msgspec.json.Decoder(list[_Called])
_ATTEMPTS = msgspec.json.Decoder(list[AttemptRecord])


def facts_of(row: Row) -> Facts:
    return _FACTS.decode(row.record)


def describe(rows: Iterable[Row]) -> list[Described]:
    return [Described(row, facts := facts_of(row), facts.series(row)) for row in rows]


def flat_values(value: dict[str, Any] | None, questions: Iterable[str]) -> dict[str, Any]:
    """Each question's value by its id, from a `value` that nests dotted ids."""
    values = {}
    for name in questions:
        node: Any = value
        for part in [name] if name in node else name.split("."):
            node = node[part]
        values[name] = node
    return values


def charges(row: Row, facts: Facts) -> list[tuple[str, str, Money]]:
    """The row's amounts by model and connection. They add up to its own, whatever the attempts say."""
    rest, split = Money.of([row]), []
    for attempt in _ATTEMPTS.decode(facts.attempts):
        if attempt.cost_usd != 0 and (attempt.model, attempt.connection) != (facts.model, facts.connection):
            part = Money(cost=round(attempt.cost_usd * PICO)) if attempt.cost_usd else Money(unpriced=rest.unpriced)
            rest = Money(*map(sub, rest, part))
            # A model that the caller made up is totalled under another name, and so are that request's other calls.
            model = attempt.model if attempt.escalation or row.model == facts.model else row.model
            split.append((model, attempt.connection, part))
    return [(row.model, facts.connection or "", rest), *split]

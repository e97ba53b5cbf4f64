"""What the routes that read the ledger take and return."""

from typing import Annotated, Any

from msgspec import Meta, Struct, defstruct
from msgspec.structs import fields

from gateway.domain.records import DecisionRecord, TokenUsage
from gateway.store.reading.filters import BOOLEAN_FILTERS, FILTERS, PAIR_FILTERS
from gateway.store.reading.paging import MAX_PAGE, Page, Window, parse_time
from gateway.store.reading.queries import RunSummary
from gateway.store.reading.usage import GROUPINGS

Limit = Annotated[int, Meta(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, Meta(description="An earlier page's `next`.")]


class NoParams(Struct, forbid_unknown_fields=True):
    """Unknown parameters are refused on these routes, as a filter that is ignored would pass for one that matched."""


class StepParams(NoParams):
    limit: Limit = MAX_PAGE
    cursor: Cursor = None


class ListParams(NoParams):
    limit: Limit = 100
    cursor: Cursor = None
    since: Annotated[str | None, Meta(description="A date or time, UTC by default.")] = None
    until: Annotated[str | None, Meta(description="As `since`, and excluded.")] = None

    def window(self) -> Window:
        since = parse_time(self.since, "since") if self.since else None
        until = parse_time(self.until, "until") if self.until else None
        return Window(self.limit, self.cursor, since, until)


def _filter_field(name: str) -> tuple[str, Any, Any]:
    meaning = Meta(description=FILTERS[name])
    if name in PAIR_FILTERS:
        return name, list[Annotated[str, meaning]], []
    return name, Annotated[bool | None if name in BOOLEAN_FILTERS else str | None, meaning], None


class SearchParams(defstruct("Filters", map(_filter_field, FILTERS), bases=(ListParams,))):  # type: ignore[misc]
    pass


class UsageParams(ListParams):
    by: list[Annotated[str, Meta(description=f"Any of {', '.join(GROUPINGS)}; day by default.")]] = []


class Feedback(Struct, forbid_unknown_fields=True):
    """The right answers, to any of the decision's questions."""

    value: dict[str, Any]


class Labels(Struct, forbid_unknown_fields=True):
    """The right answers, to any of the decision's questions. Null means "cannot tell"."""

    value: dict[str, Any]


class DecisionPage(Page[DecisionRecord]):
    pass


class RunPage(Page[RunSummary]):
    pass


class UsagePage(Page[dict[str, Any]]):
    """Each item has `decisions`, `costUsd`, `savedUsd`, `unpriced`, and the fields that `by` names."""


def feedback_receipt(record: DecisionRecord) -> DecisionRecord:
    """For a key that may not read records: the shape that clients expect, with nothing of the decision in it."""
    shown: dict[str, Any] = {field.name: None for field in fields(DecisionRecord) if field.required}
    shown |= {"unsure": [], "attempts": [], "usage": TokenUsage(0, 0), "api": "", "latency_ms": 0}
    shown |= {name: getattr(record, name) for name in ("kind", "version", "id", "time", "workspace", "feedback")}
    return DecisionRecord(**shown)

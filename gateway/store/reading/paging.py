"""Pages of a list, and the span of time that a list covers."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Table

from gateway.domain.errors import malformed
from gateway.domain.records import id_prefix

T = TypeVar("T")

MAX_PAGE = 1000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Window(Struct, frozen=True):
    """Which part of a list: `until` is excluded, and `cursor` is an earlier page's `next`."""

    limit: int = 100
    cursor: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def holds(self, decision_id: ColumnElement[str]) -> list[ColumnElement[bool]]:
        """The conditions for a list that is newest first."""
        ends = [id_prefix(microseconds(self.until))] if self.until else []
        ends += [checked_cursor(self.cursor)] if self.cursor else []
        conditions = [decision_id < min(ends)] if ends else []
        return [*conditions, decision_id >= id_prefix(microseconds(self.since))] if self.since else conditions


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None


def pages(read: Callable[[Window], Page[T]], window: Window) -> Iterator[Page[T]]:
    """One page after another, until the list ends or `limit` items have been read."""
    while True:
        page = read(window)
        yield page
        window = replace(window, limit=window.limit - len(page.items), cursor=page.next)
        if page.next is None or window.limit <= 0:
            return


def parse_time(text: str, name: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise malformed(f"`{name}` must be a date or a time, such as 2026-12-01 or 2026-12-01T09:30:00Z.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def microseconds(moment: datetime) -> int:
    return max(0, (moment - EPOCH) // timedelta(microseconds=1))


def moment_of(time_us: int) -> datetime:
    return EPOCH + timedelta(microseconds=time_us)


def checked_cursor(cursor: str) -> str:
    if not is_decision_id(cursor):
        raise malformed("`cursor` must be the `next` of an earlier page.")
    return cursor


def is_decision_id(text: str) -> bool:
    return text.startswith("dec_") and text.isascii() and text[4:].isalnum()


def within(table: Table, workspace: str | None) -> list[ColumnElement[bool]]:
    """None is every workspace."""
    return [] if workspace is None else [table.c.workspace == workspace]

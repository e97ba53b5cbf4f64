"""The spans of time that the overview and the usage page offer. Those of one name are the same on both."""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from gateway.console.visit import Visit
from gateway.domain.errors import malformed


class Period(NamedTuple):
    """Whole hours or days (UTC), since that is what the ledger keeps totals for. `until` is excluded."""

    name: str
    title: str
    since: datetime
    until: datetime


def chart_periods() -> list[Period]:
    next_hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    return [Period("24h", "24 hours", next_hour - timedelta(days=1), next_hour), *map(_last_days, (7, 30, 90))]


def usage_periods() -> list[Period]:
    tomorrow = midnight(today()) + timedelta(days=1)
    return [
        Period("today", "Today", midnight(today()), tomorrow),
        *map(_last_days, (7, 30, 90)),
        Period("month", "This month", _month_start(0), tomorrow),
        Period("last-month", "Last month", _month_start(1), _month_start(0)),
        Period("12m", "12 months", _month_start(11), tomorrow),
    ]


def chosen_period(visit: Visit, periods: list[Period], default: str) -> Period:
    name = visit.parameter("period") or default
    for period in periods:
        if period.name == name:
            return period
    raise malformed(f"`period` must be one of {', '.join(period.name for period in periods)}.")


def today() -> date:
    return datetime.now(UTC).date()


def midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def _last_days(days: int) -> Period:
    tomorrow = midnight(today()) + timedelta(days=1)
    return Period(f"{days}d", f"{days} days", tomorrow - timedelta(days=days), tomorrow)


def _month_start(months_ago: int) -> datetime:
    year, month = divmod(today().year * 12 + today().month - 1 - months_ago, 12)
    return datetime(year, month + 1, 1, tzinfo=UTC)

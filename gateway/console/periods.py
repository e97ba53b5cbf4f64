"""The spans of time that the overview and the usage page offer."""

from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from gateway.console.visit import Visit
from gateway.domain.errors import malformed
from gateway.store.reading.paging import EPOCH


class Period(NamedTuple):
    name: str
    title: str
    steps: int
    step: timedelta

    @property
    def since(self) -> datetime:
        """The start of a whole hour or day (UTC), since that is what the ledger keeps totals for."""
        steps_so_far = (datetime.now(UTC) - EPOCH) // self.step
        return EPOCH + (steps_so_far - self.steps + 1) * self.step


_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
HOURS_AND_DAYS = (
    Period("24h", "24 hours", 24, _HOUR),
    Period("7d", "7 days", 7 * 24, _HOUR),
    Period("30d", "30 days", 30, _DAY),
    Period("90d", "90 days", 90, _DAY),
)
WHOLE_DAYS = (Period("today", "Today", 1, _DAY), Period("7d", "7 days", 7, _DAY), *HOURS_AND_DAYS[2:])


def today() -> date:
    return datetime.now(UTC).date()


def chosen_period(visit: Visit, periods: tuple[Period, ...], default: str) -> Period:
    name = visit.parameter("period") or default
    for period in periods:
        if period.name == name:
            return period
    raise malformed(f"`period` must be one of {', '.join(period.name for period in periods)}.")

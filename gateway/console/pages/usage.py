"""Totals, grouped as the API groups them, on a page or as CSV."""

import io
import sys
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from litestar import Response, get
from litestar.response.base import ASGIResponse

from gateway.console.periods import WHOLE_DAYS, chosen_period, today
from gateway.console.visit import HOME, CurrentVisit, Visit
from gateway.domain.errors import malformed
from gateway.store.reading.paging import Window
from gateway.store.reading.usage import GROUPINGS, read_grouping, usage
from gateway.store.reading.usage_csv import write_usage_csv

_ROWS_PER_PAGE = 100
_AMOUNTS = ("decisions", "costUsd", "savedUsd", "unpriced")


class _Report(NamedTuple):
    by: list[str]
    first: date
    last: date

    def window(self, limit: int, cursor: str | None = None) -> Window:
        since, last_day = (datetime.combine(day, time.min, UTC) for day in (self.first, self.last))
        return Window(limit, cursor, since, last_day + timedelta(days=1))


@get(f"{HOME}/usage")
async def show_usage(visit: CurrentVisit) -> ASGIResponse:
    report, workspace = _report(visit), visit.viewer.workspace
    found = await visit.read(usage, workspace, report.by, report.window(_ROWS_PER_PAGE, visit.parameter("cursor")))
    totals = await visit.read(usage, workspace, ["workspace"], report.window(sys.maxsize))
    return await visit.page(
        "usage.html",
        found=found,
        total={name: round(sum(item[name] for item in totals.items), 12) for name in _AMOUNTS},
        groupings=[name for name in GROUPINGS if name != "workspace" or visit.viewer.is_admin],
        periods=WHOLE_DAYS,
        period=next((period for period in WHOLE_DAYS if (period.since.date(), today()) == report[1:]), None),
        **report._asdict(),
    )


@get(f"{HOME}/usage.csv")
async def download_usage(visit: CurrentVisit) -> Response[bytes]:
    report = _report(visit)
    found = await visit.read(usage, visit.viewer.workspace, report.by, report.window(sys.maxsize))
    text = io.StringIO()
    write_usage_csv(text, report.by, visit.viewer.workspace, found.items)
    headers = {"content-disposition": f'attachment; filename="usage-{report.first}-to-{report.last}.csv"'}
    return Response(text.getvalue().encode(), media_type="text/csv", headers=headers)


def _report(visit: Visit) -> _Report:
    by = read_grouping(visit.request.query_params.getall("by", ["schema"]), visit.viewer.workspace)
    first = _day(visit, "first") or chosen_period(visit, WHOLE_DAYS, "30d").since.date()
    return _Report(by, first, min(_day(visit, "last") or today(), today()))


def _day(visit: Visit, name: str) -> date | None:
    text = visit.parameter(name)
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise malformed(f"`{name}` must be a date, such as 2026-12-01.") from None


HANDLERS = (show_usage, download_usage)

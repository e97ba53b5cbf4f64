"""Totals, grouped as the API groups them, on a page or as CSV. They count all that is billed, whatever its purpose."""

import io
import sys
from datetime import date, timedelta
from typing import NamedTuple

from litestar import Response, get
from litestar.response.base import ASGIResponse

from gateway.api.status import status_for
from gateway.console.periods import chosen_period, midnight, today, usage_periods
from gateway.console.visit import HOME, CurrentVisit, Visit
from gateway.domain.errors import malformed
from gateway.store.reading.paging import Window
from gateway.store.reading.usage import GROUPINGS, read_grouping, usage
from gateway.store.reading.usage_csv import write_usage_csv

_ROWS_PER_PAGE = 100
_AMOUNTS = ("decisions", "costUsd", "savedUsd", "unpriced")
_DAY = timedelta(days=1)


class _Report(NamedTuple):
    by: list[str]
    first: date
    last: date

    @property
    def problem(self) -> str | None:
        return f"The first day, {self.first}, is after the last, {self.last}." if self.first > self.last else None

    def window(self, limit: int, cursor: str | None = None) -> Window:
        return Window(limit, cursor, midnight(self.first), midnight(min(self.last, today())) + _DAY)


@get(f"{HOME}/usage")
async def show_usage(visit: CurrentVisit) -> ASGIResponse:
    report, workspace, periods = _report(visit), visit.viewer.workspace, usage_periods()
    whole = report.window(sys.maxsize)
    found = await visit.read(usage, workspace, report.by, report.window(_ROWS_PER_PAGE, visit.parameter("cursor")))
    purposes = (await visit.read(usage, workspace, ["purpose"], whole)).items
    shown = [period for period in periods if (period.since, period.until) == (whole.since, whole.until)]
    return await visit.page(
        "usage.html",
        400 if report.problem else 200,
        report=report,
        found=found,
        purposes=purposes,
        whole=whole,
        total={name: round(sum(item[name] for item in purposes), 12) for name in _AMOUNTS},
        groupings=[name for name in GROUPINGS if name != "workspace" or visit.viewer.is_admin],
        periods=periods,
        period=max(shown, key=lambda period: period.name == visit.parameter("period"), default=None),
        status=await status_for(visit.service, visit.viewer) if visit.workspaces else None,
    )


@get(f"{HOME}/usage.csv")
async def download_usage(visit: CurrentVisit) -> Response[bytes]:
    report = _report(visit)
    if report.problem:
        raise malformed(report.problem)
    found = await visit.read(usage, visit.viewer.workspace, report.by, report.window(sys.maxsize))
    text = io.StringIO()
    write_usage_csv(text, report.by, visit.viewer.workspace, found.items)
    headers = {"content-disposition": f'attachment; filename="usage-{report.first}-to-{report.last}.csv"'}
    return Response(text.getvalue().encode(), media_type="text/csv", headers=headers)


def _report(visit: Visit) -> _Report:
    visit.refuse_other_parameters("by", "period", "first", "last")
    usual = "schema" if visit.viewer.may("records") else "month"
    by = read_grouping(visit.request.query_params.getall("by", [usual]), visit.viewer.workspace)
    period = chosen_period(visit, usage_periods(), "12m" if "month" in by else "30d")
    return _Report(by, _day(visit, "first") or period.since.date(), _day(visit, "last") or period.until.date() - _DAY)


def _day(visit: Visit, name: str) -> date | None:
    text = visit.parameter(name)
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise malformed(f"`{name}` must be a date, such as 2026-12-01.") from None


HANDLERS = (show_usage, download_usage)

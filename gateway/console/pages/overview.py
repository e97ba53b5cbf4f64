"""What needs attention, the traffic of a period as charts, and the state of budgets, connections and keys."""

from datetime import UTC, datetime

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.api.status import status_for
from gateway.console.periods import chart_periods, chosen_period
from gateway.console.traffic_panels import traffic_panels
from gateway.console.visit import HOME, CurrentVisit, Visit
from gateway.store.reading.traffic import timeline, totals_by_purpose


@get(HOME)
async def show_overview(visit: CurrentVisit) -> ASGIResponse:
    visit.refuse_other_parameters("period")
    periods, workspace = chart_periods(), visit.viewer.workspace
    period, status = chosen_period(visit, periods, "24h"), await status_for(visit.service, visit.viewer)
    traffic, purposes = None, []
    if status.ledger_up:
        traffic = await visit.read(timeline, workspace, period.since, datetime.now(UTC), "live")
        purposes = await visit.read(totals_by_purpose, workspace, period.since)
    return await visit.page(
        "overview.html",
        period=period,
        periods=periods,
        purposes=purposes,
        failing=_failing_connections(visit),
        status=status,
        keys_by_holder=[(None, status.admins or []), *((own.name, own.keys) for own in status.workspaces)],
        broken_targets=visit.service.targets.broken(workspace),
        panels=traffic_panels(traffic, visit, period) if traffic and traffic.total.decisions else [],
    )


def _failing_connections(visit: Visit) -> list[str]:
    """Those that this replica passes over for one of the visitor's workspaces."""
    return sorted(
        {
            connection.name
            for workspace in visit.workspaces
            for connection in workspace.all_connections
            if connection.health.benched or connection.gate.lane(workspace.name).breaker.is_open
        }
    )


HANDLERS = (show_overview,)

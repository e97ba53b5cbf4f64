"""What needs attention, the traffic of a period as charts, and the state of budgets, connections and keys."""

from datetime import UTC, datetime

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.api.status import status_for
from gateway.console.periods import HOURS_AND_DAYS, chosen_period
from gateway.console.traffic_panels import traffic_panels
from gateway.console.visit import HOME, CurrentVisit
from gateway.store.reading.traffic import timeline


@get(HOME)
async def show_overview(visit: CurrentVisit) -> ASGIResponse:
    period, workspace = chosen_period(visit, HOURS_AND_DAYS, "24h"), visit.viewer.workspace
    status = await status_for(visit.service, visit.viewer)
    traffic = await visit.read(timeline, workspace, period.since, datetime.now(UTC)) if status.ledger_up else None
    return await visit.page(
        "overview.html",
        period=period,
        periods=HOURS_AND_DAYS,
        status=status,
        keys_by_holder=[(None, status.admins or []), *((own.name, own.keys) for own in status.workspaces)],
        broken_targets=visit.service.targets.broken(workspace),
        panels=traffic_panels(traffic, visit, period) if traffic and traffic.total.decisions else [],
    )


HANDLERS = (show_overview,)

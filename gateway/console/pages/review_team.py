"""For a team's lead: who answered how many and how fast, and what expired."""

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.console.pages.review_labels import require_records
from gateway.console.periods import chart_periods, chosen_period
from gateway.console.visit import HOME, CurrentVisit
from gateway.reviews.workload import handoff_statuses, reviewer_totals
from gateway.store.reading.handoffs import list_handoffs
from gateway.store.reading.paging import Window

_EXPIRED_ON_A_PAGE = 20


@get(f"{HOME}/review/team")
async def show_team(visit: CurrentVisit) -> ASGIResponse:
    require_records(visit)
    visit.refuse_other_parameters("period")
    periods, workspace = chart_periods(), visit.viewer.workspace
    period = chosen_period(visit, periods, "24h")
    window = Window(_EXPIRED_ON_A_PAGE, visit.parameter("cursor"), period.since)
    return await visit.page(
        "review/team.html",
        period=period,
        periods=periods,
        reviewers=await visit.read(reviewer_totals, workspace, period.since),
        statuses=await visit.read(handoff_statuses, workspace, period.since),
        expired=await visit.read(list_handoffs, workspace, "expired", None, window),
    )

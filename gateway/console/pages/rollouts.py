"""One rollout at a time: its two sides together, their disagreements, and the lines for its next step."""

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.console.config_lines import canary_lines, publishing_lines
from gateway.console.visit import HOME, CurrentVisit
from gateway.domain.errors import GatewayError, Reason
from gateway.quality.rollout_reports import disagreements, rollout_report
from gateway.store.reading.paging import Window

_DISAGREEMENTS_PER_PAGE = 10


@get(f"{HOME}/rollouts")
async def show_rollout(visit: CurrentVisit) -> ASGIResponse:
    listed = {(own.name, name): (own, rollout) for own in visit.workspaces for name, rollout in own.rollouts.items()}
    if not listed:
        return await visit.page("rollouts.html", report=None)
    name = visit.parameter("schema")
    wanted = (visit.page_workspace() or "", name) if name else next(iter(listed))
    if wanted not in listed:
        raise GatewayError(Reason.NOT_FOUND, "That rollout is not in the config. It may have been published.")
    workspace, rollout = listed[wanted]
    window = Window(_DISAGREEMENTS_PER_PAGE, visit.parameter("cursor"))
    return await visit.page(
        "rollouts.html",
        listed=listed.values(),
        rollout=rollout,
        report=await visit.read(rollout_report, workspace.name, rollout),
        disagreements=await visit.read(disagreements, workspace.name, rollout, window),
        canary_lines=canary_lines(workspace, rollout),
        publishing_lines=publishing_lines(workspace, rollout),
    )


HANDLERS = (show_rollout,)

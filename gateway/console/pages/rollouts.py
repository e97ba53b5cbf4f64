"""One rollout at a time: its two sides together, their disagreements, and its next step."""

import asyncio

from litestar import get, post
from litestar.response.base import ASGIResponse

from gateway.api.rollouts import switch_by_hand
from gateway.console.config_lines import canary_edit, publishing_edits, stays_a_canary
from gateway.console.visit import HOME, CurrentVisit, Visit
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.standings import StopCause
from gateway.quality.rollout_reports import current_rollouts, disagreements, ended_rollouts, rollout_report
from gateway.store.reading.paging import Window
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace

_DISAGREEMENTS_PER_PAGE = 10


@get(f"{HOME}/rollouts")
async def show_rollout(visit: CurrentVisit) -> ASGIResponse:
    """`schema` names a rollout, and `ended` tells apart those of one schema that have left the config."""
    config, seen = visit.service.config, visit.viewer.workspace
    current, ended = current_rollouts(config, seen), await visit.read(ended_rollouts, config, seen)
    listed, schema, identity = current + ended, visit.parameter("schema"), visit.parameter("ended")
    if not listed:
        return await visit.page("rollouts.html", report=None)
    if schema:
        wanted = (visit.page_workspace(), schema)
        listed = [
            (own, name) for own, name in listed if (own, name.schema) == wanted and identity in (None, name.identity)
        ]
    if not listed:
        raise GatewayError(
            Reason.NOT_FOUND, "That rollout is not in the config, and is not among the latest that ended."
        )
    own, name = shown = listed[0]
    rollout = config.workspaces[own].rollouts[name.schema] if shown in current else None
    window = Window(_DISAGREEMENTS_PER_PAGE, visit.parameter("cursor"))
    return await visit.page(
        "rollouts.html",
        current=[(config.workspaces[it], config.workspaces[it].rollouts[named.schema]) for it, named in current],
        ended=ended,
        shown=shown,
        rollout=rollout,
        report=await visit.read(rollout_report, config, own, name),
        disagreements=await visit.read(disagreements, own, name, window),
        steps=rollout and await asyncio.to_thread(_next_steps, visit, config.workspaces[own], rollout),
    )


@post(f"{HOME}/rollouts/stop")
async def stop(visit: CurrentVisit) -> ASGIResponse:
    return await _switch(visit, "manual")


@post(f"{HOME}/rollouts/resume")
async def resume(visit: CurrentVisit) -> ASGIResponse:
    return await _switch(visit, None)


async def _switch(visit: Visit, cause: StopCause | None) -> ASGIResponse:
    manager, schema = visit.principal.viewer("manage", workspace=visit.page_workspace()), visit.parameter("schema")
    await switch_by_hand(visit.service, manager, schema or "", cause)
    return visit.redirect("/rollouts", within=manager.workspace, schema=schema)


def _next_steps(visit: Visit, workspace: Workspace, rollout: Rollout) -> dict[str, object]:
    config, is_admin = visit.service.config, visit.viewer.is_admin
    can_grow = rollout.mode == "shadow" or rollout.share < 1
    return {
        "canary": canary_edit(config, workspace, rollout, is_admin=is_admin) if can_grow else None,
        "publishing": publishing_edits(config, workspace, rollout, is_admin=is_admin),
        "stays_a_canary": stays_a_canary(config, workspace, rollout),
    }


HANDLERS = (show_rollout, stop, resume)

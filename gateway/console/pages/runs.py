"""Agents' runs, and one run as a trace of its steps."""

from datetime import timedelta

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.console.pages.decisions import PAGE_SIZE
from gateway.console.visit import HOME, CurrentVisit
from gateway.domain.errors import GatewayError, Reason
from gateway.store.reading.paging import Window
from gateway.store.reading.queries import find_run, list_runs

_STEPS_PER_PAGE = 100


@get(f"{HOME}/runs")
async def show_runs(visit: CurrentVisit) -> ASGIResponse:
    found = await visit.read(list_runs, visit.viewer.workspace, Window(PAGE_SIZE, visit.parameter("cursor")))
    return await visit.page("runs.html", found=found)


@get(f"{HOME}/run")
async def show_run(visit: CurrentVisit) -> ASGIResponse:
    """The id is not in the path, as a caller may choose any text for it, such as `../a`."""
    window = Window(_STEPS_PER_PAGE, visit.parameter("cursor"))
    run = await visit.read(find_run, visit.page_workspace() or "", visit.parameter("id") or "", window)
    if run is None or not run.steps:
        raise GatewayError(Reason.NOT_FOUND, "This workspace has no run with that id.")
    steps = [(step, (step.time - run.steps[0].time) / timedelta(milliseconds=1)) for step in run.steps]
    whole_ms = max(0.01, *(start_ms + step.latency_ms for step, start_ms in steps))
    return await visit.page("run.html", run=run, steps=steps, whole_ms=whole_ms)


HANDLERS = (show_runs, show_run)

"""Agents' runs, and one run as a trace of its steps."""

from datetime import timedelta

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.console.pages.decisions import PAGE_SIZE
from gateway.console.visit import HOME, CurrentVisit
from gateway.domain.errors import GatewayError, Reason
from gateway.store.reading.paging import Window
from gateway.store.reading.queries import find_run
from gateway.store.reading.run_totals import SEARCHED_RUNS, runs_named, search_runs

_STEPS_PER_PAGE = 100


@get(f"{HOME}/runs")
async def show_runs(visit: CurrentVisit) -> ASGIResponse:
    visit.refuse_other_parameters("search")
    text = visit.request.query_params.get("search", "").strip()
    window = Window(PAGE_SIZE, visit.parameter("cursor"))
    found = await visit.read(search_runs, visit.viewer.workspace, text, window) if text.isprintable() else None
    return await visit.page("runs.html", found=found, text=text, searched_runs=SEARCHED_RUNS)


@get(f"{HOME}/run")
async def show_run(visit: CurrentVisit) -> ASGIResponse:
    """The id is not in the path, as a caller may choose any text for it, such as `../a`."""
    workspace, name = visit.page_workspace() or "", visit.parameter("id") or ""
    totals = await visit.read(runs_named, workspace, name)
    run = await visit.read(find_run, workspace, name, Window(_STEPS_PER_PAGE, visit.parameter("cursor")))
    if not (totals and run and run.steps):
        raise GatewayError(Reason.NOT_FOUND, "This workspace has no run with that id.")
    steps = [(step, (step.time - run.steps[0].time) / timedelta(milliseconds=1)) for step in run.steps]
    whole_ms = max(0.01, *(start_ms + step.latency_ms for step, start_ms in steps))
    return await visit.page("run.html", run=run, total=totals[0], steps=steps, whole_ms=whole_ms)


HANDLERS = (show_runs, show_run)

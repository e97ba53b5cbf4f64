"""Reading the ledger, and saying what the right answers were. A key sees its own workspace, and an admin's all."""

import asyncio
from typing import Any
from urllib.parse import unquote

from litestar import Request, get, post
from litestar.params import FromPath

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.record_types import (
    DecisionPage,
    Feedback,
    Labels,
    ListParams,
    RunPage,
    SearchParams,
    StepParams,
    UsagePage,
    UsageParams,
    feedback_receipt,
)
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.domain.records import DecisionRecord
from gateway.pipeline.context import is_id
from gateway.service import Service
from gateway.store import labels
from gateway.store.reading import queries
from gateway.store.reading.filters import read_filters
from gateway.store.reading.paging import Window
from gateway.store.reading.queries import Run
from gateway.store.reading.search import search
from gateway.store.reading.usage import read_grouping, usage
from gateway.store.writing.writer import COMMIT_EVERY
from gateway.workspaces.principal import Viewer

_READERS = (viewer_with("records"),)


@get("/v1/decisions", summary="Decisions that match every filter, newest first.", guards=_READERS)
async def list_decisions(
    request: Request[Any, Any, Any], service: Given[Service], viewer: Given[Viewer], params: Given[SearchParams]
) -> DecisionPage:
    filters = read_filters(request.query_params.multi_items())
    page = await service.ledger.read_for(viewer.workspace, search, viewer.workspace, filters, params.window())
    return DecisionPage(page.items, page.next)


@get("/v1/decisions/{id:str}", summary="One decision.", guards=_READERS)
async def get_decision(service: Given[Service], viewer: Given[Viewer], id: FromPath[str]) -> DecisionRecord:
    return await service.ledger.decision(viewer.workspace, id)


@post(
    "/v1/decisions/{id:str}/feedback",
    summary="The application's report of the right answer. This replaces earlier feedback.",
    guards=[viewer_with("feedback")],
    status_code=200,
)
async def add_feedback(
    service: Given[Service],
    viewer: Given[Viewer],
    id: FromPath[str],
    payload: Given[Feedback],
) -> DecisionRecord:
    await service.ledger.require_stored(viewer.workspace, id)
    record = await service.ledger.write_for(viewer.workspace, labels.add_feedback, viewer.workspace, id, payload.value)
    return record if viewer.may("records") else feedback_receipt(record)


@post(
    "/v1/decisions/{id:str}/labels",
    summary="A reviewer's verdict. This replaces earlier labels of the same questions.",
    guards=_READERS,
    status_code=200,
)
async def add_labels(
    service: Given[Service], viewer: Given[Viewer], id: FromPath[str], payload: Given[Labels]
) -> DecisionRecord:
    await service.ledger.require_stored(viewer.workspace, id)
    workspace = viewer.workspace
    return await service.ledger.write_for(workspace, labels.add_labels, workspace, id, payload.value, viewer.name)


@get("/v1/runs", summary="Runs, newest first.", guards=_READERS)
async def list_runs(service: Given[Service], viewer: Given[Viewer], params: Given[ListParams]) -> RunPage:
    page = await service.ledger.read_for(viewer.workspace, queries.list_runs, viewer.workspace, params.window())
    return RunPage(page.items, page.next)


@get("/v1/runs/{run:path}", summary="One run's trace.", guards=_READERS)
async def get_run(
    request: Request[Any, Any, Any], service: Given[Service], viewer: Given[Viewer], params: Given[StepParams]
) -> Run:
    run = unquote(request.scope["raw_path"].partition(b"/runs/")[2])  # routing would tidy away an id's slashes
    read, own = service.ledger.read_for, viewer.workspace
    names = await read(own, queries.workspaces_with_run, own, run) if is_id(run) else []
    if is_id(run) and not names:
        await asyncio.sleep(2 * COMMIT_EVERY)  # a run of cache hits may be in another replica's next commit
        names = await read(own, queries.workspaces_with_run, own, run)
    if len(names) > 1:
        raise malformed(f"Several workspaces have that run: choose one of {', '.join(names)} with `workspace`.")
    found = await read(own, queries.find_run, names[0], run, Window(params.limit, params.cursor)) if names else None
    if found is None:
        raise GatewayError(Reason.NOT_FOUND, "This workspace has no run with that id.")
    return found


@get("/v1/usage", summary="Totals of decisions and their cost.", guards=[viewer_with("usage")])
async def get_usage(service: Given[Service], viewer: Given[Viewer], params: Given[UsageParams]) -> UsagePage:
    by = read_grouping(params.by or ["day"], viewer.workspace)
    page = await service.ledger.read_for(viewer.workspace, usage, viewer.workspace, by, params.window())
    return UsagePage(page.items, page.next)


HANDLERS = (list_decisions, get_decision, add_feedback, add_labels, list_runs, get_run, get_usage)

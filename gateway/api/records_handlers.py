"""Reading the ledger: a workspace's own decisions, runs and usage, and its feedback on them."""

from typing import Annotated, Any
from urllib.parse import unquote

from litestar import get, post
from litestar.params import FromPath
from litestar.types import Scope
from msgspec import Meta, Struct

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.records import DecisionRecord
from gateway.pipeline.context import is_id
from gateway.service import Service
from gateway.store.ledger import queries
from gateway.store.ledger.filters import Filters
from gateway.store.ledger.paging import MAX_PAGE, Page, Window, parse_time
from gateway.store.ledger.queries import Run, RunSummary
from gateway.store.ledger.search import search
from gateway.store.ledger.usage import GROUPINGS, read_grouping, usage
from gateway.workspaces.keys import Viewer

_RECORDS = [viewer_with("records")]

Limit = Annotated[int, Meta(ge=1, le=MAX_PAGE)]
Time = Annotated[str, Meta(description="A date or time, UTC by default. `until` is excluded.")]


class PageParams(Struct, forbid_unknown_fields=True):  # a filter that is ignored would pass for one that matched
    limit: Limit = MAX_PAGE
    cursor: Annotated[str, Meta(description="An earlier page's `next`.")] | None = None


class WindowParams(PageParams):
    limit: Limit = 100
    since: Time | None = None
    until: Time | None = None

    def window(self) -> Window:
        since = parse_time(self.since, "since") if self.since else None
        until = parse_time(self.until, "until") if self.until else None
        return Window(self.limit, self.cursor, since, until)


class UsageParams(WindowParams):
    by: Annotated[list[str], Meta(description=f"{', '.join(GROUPINGS)}; day by default.")] = []


class Feedback(Struct, forbid_unknown_fields=True):
    """The right answers, to any of the decision's questions."""

    value: dict[str, Any]


class DecisionPage(Page[DecisionRecord]):
    pass


class RunPage(Page[RunSummary]):
    pass


class UsagePage(Page[dict[str, Any]]):
    """Each item has `decisions`, `costUsd`, `savedUsd`, `unpriced`, and the field that `by` names."""


@get("/v1/decisions", summary="Decisions, newest first.", guards=_RECORDS, opt={"answer": DecisionPage})
async def list_decisions(
    service: Given[Service], viewer: Given[Viewer], params: Given[WindowParams]
) -> Page[DecisionRecord]:
    return await service.ledger.read(search, viewer.workspace, Filters(), params.window())


@get("/v1/decisions/{id:str}", summary="One decision.", guards=_RECORDS)
async def get_decision(service: Given[Service], viewer: Given[Viewer], id: FromPath[str]) -> DecisionRecord:
    return await service.ledger.decision(viewer.workspace, id)


@post(
    "/v1/decisions/{id:str}/feedback",
    summary="Say what the right answer was. This replaces earlier feedback.",
    guards=_RECORDS,
    status_code=200,
)
async def add_feedback(
    service: Given[Service], viewer: Given[Viewer], id: FromPath[str], payload: Given[Feedback]
) -> DecisionRecord:
    return await service.ledger.add_feedback(viewer.workspace, id, payload.value)


@get("/v1/runs", summary="Runs, newest first.", guards=_RECORDS, opt={"answer": RunPage})
async def list_runs(service: Given[Service], viewer: Given[Viewer], params: Given[WindowParams]) -> Page[RunSummary]:
    return await service.ledger.read(queries.list_runs, viewer.workspace, params.window())


@get("/v1/runs/{run:path}", summary="One run's trace.", guards=_RECORDS)
async def get_run(service: Given[Service], viewer: Given[Viewer], params: Given[PageParams], scope: Scope) -> Run:
    run = unquote(scope["raw_path"].partition(b"/runs/")[2])  # routing would tidy away an id's slashes
    window = Window(params.limit, params.cursor, None, None)
    found = await service.ledger.read(queries.find_run, viewer.workspace, run, window) if is_id(run) else None
    if not found:
        raise GatewayError(Reason.NOT_FOUND, "This workspace has no run with that id.")
    return found


@get("/v1/usage", summary="Totals of decisions and their cost.", guards=_RECORDS, opt={"answer": UsagePage})
async def get_usage(service: Given[Service], viewer: Given[Viewer], params: Given[UsageParams]) -> Page[dict[str, Any]]:
    by = read_grouping(params.by or ["day"], viewer.workspace)
    return await service.ledger.read(usage, viewer.workspace, by, params.window())


HANDLERS = (list_decisions, get_decision, add_feedback, list_runs, get_run, get_usage)

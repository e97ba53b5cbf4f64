"""Reading the ledger: a workspace's own decisions, runs and usage, and its feedback on them."""

from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.json import Decoder

from gateway.api.http.exchange import Endpoint, Exchange, Response, json_response
from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.json_text import check_nesting, decode
from gateway.domain.records import DecisionRecord
from gateway.pipeline.context import is_id
from gateway.store.ledger import queries
from gateway.store.ledger.filters import Filters
from gateway.store.ledger.paging import MAX_PAGE, Page, Window, parse_time
from gateway.store.ledger.queries import Run, RunSummary
from gateway.store.ledger.search import search
from gateway.store.ledger.usage import GROUPINGS, read_grouping, usage

_PAGING = {"limit": f"1 to {MAX_PAGE}", "cursor": "an earlier page's `next`"}
_WINDOW = _PAGING | {"since": "a date or time, UTC by default", "until": "as `since`, and excluded"}
_USAGE = _WINDOW | {"by": f"{', '.join(GROUPINGS)}; day by default"}


class Feedback(Struct, forbid_unknown_fields=True):
    """The right answers, to any of the decision's questions."""

    value: dict[str, Any]


class DecisionPage(Page[DecisionRecord]):
    pass


class RunPage(Page[RunSummary]):
    pass


class UsagePage(Page[dict[str, Any]]):
    """Each item has `decisions`, `costUsd`, `savedUsd`, `unpriced`, and the field that `by` names."""


_FEEDBACK = Decoder(Feedback)


async def list_decisions(exchange: Exchange) -> Response:
    workspace, window = _workspace(exchange), _window(exchange, _WINDOW)
    return json_response(await exchange.service.ledger.read(search, workspace, Filters(), window))


async def get_decision(exchange: Exchange) -> Response:
    return json_response(await exchange.service.ledger.decision(_workspace(exchange), exchange.path("id")))


async def add_feedback(exchange: Exchange) -> Response:
    workspace, body = _workspace(exchange), await exchange.body()
    check_nesting(body, "`value`", enclosing=1)
    value = decode(_FEEDBACK, body, 'The body, which is like {"value": {"<question>": <answer>}}').value
    return json_response(await exchange.service.ledger.add_feedback(workspace, exchange.path("id"), value))


async def list_runs(exchange: Exchange) -> Response:
    workspace, window = _workspace(exchange), _window(exchange, _WINDOW)
    return json_response(await exchange.service.ledger.read(queries.list_runs, workspace, window))


async def get_run(exchange: Exchange) -> Response:
    workspace, window = _workspace(exchange), _window(exchange, _PAGING, MAX_PAGE)
    run = unquote(exchange.scope["raw_path"].partition(b"/runs/")[2])  # routing would tidy away an id's slashes
    found = await exchange.service.ledger.read(queries.find_run, workspace, run, window) if is_id(run) else None
    if not found:
        raise GatewayError(Reason.NOT_FOUND, "This workspace has no run with that id.")
    return json_response(found)


async def get_usage(exchange: Exchange) -> Response:
    workspace, window = _workspace(exchange), _window(exchange, _USAGE)
    by = read_grouping([exchange.query().get("by", "day")], workspace)
    return json_response(await exchange.service.ledger.read(usage, workspace, by, window))


def _workspace(exchange: Exchange) -> str:
    return exchange.caller("records").workspace.name


def _window(exchange: Exchange, known: dict[str, str], default_limit: int = 100) -> Window:
    query = exchange.query()
    if unknown := query.keys() - known.keys():  # a filter that is ignored would pass for one that matched
        raise malformed(f"The parameter {quoted(min(unknown))} is not known here: use {', '.join(known)}.")
    limit = query.get("limit", str(default_limit))
    if not (limit.isdecimal() and len(limit) < 10 and 1 <= int(limit) <= MAX_PAGE):
        raise malformed(f"`limit` must be from 1 to {MAX_PAGE}.")
    since, until = (parse_time(query[name], name) if name in query else None for name in ("since", "until"))
    return Window(int(limit), query.get("cursor"), since, until)


ENDPOINTS = (
    Endpoint(
        method="GET",
        path="/v1/decisions",
        handle=list_decisions,
        summary="Decisions, newest first.",
        answer=DecisionPage,
        query=_WINDOW,
    ),
    Endpoint(
        method="GET", path="/v1/decisions/{id}", handle=get_decision, summary="One decision.", answer=DecisionRecord
    ),
    Endpoint(
        method="POST",
        path="/v1/decisions/{id}/feedback",
        handle=add_feedback,
        summary="Say what the right answer was. This replaces earlier feedback.",
        body=Feedback,
        answer=DecisionRecord,
    ),
    Endpoint(
        method="GET",
        path="/v1/runs",
        handle=list_runs,
        summary="Runs, newest first.",
        answer=RunPage,
        query=_WINDOW,
    ),
    Endpoint(
        method="GET", path="/v1/runs/{run}", handle=get_run, summary="One run's trace.", answer=Run, query=_PAGING
    ),
    Endpoint(
        method="GET",
        path="/v1/usage",
        handle=get_usage,
        summary="Totals of decisions and their cost.",
        answer=UsagePage,
        query=_USAGE,
    ),
)

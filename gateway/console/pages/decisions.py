"""Searching decisions, and reading one."""

from datetime import UTC, datetime
from urllib.parse import quote

import msgspec
from litestar import Response, get
from litestar.params import FromPath
from litestar.response.base import ASGIResponse

from gateway.console.visit import HOME, CurrentVisit, Visit
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.store.reading.filters import BOOLEAN_FILTERS, CHOICES, FILTERS, read_filters
from gateway.store.reading.handoffs import as_handoff, find_asked_row
from gateway.store.reading.paging import Window, parse_time
from gateway.store.reading.search import find_shadow, newest_ids, search

PAGE_SIZE = 50

_MAX_COUNTED = 1000
_FILTER_NAMES = (*FILTERS, "since", "until")
_CHOICES = CHOICES | dict.fromkeys(BOOLEAN_FILTERS, ("true", "false"))


@get(f"{HOME}/decisions")
async def list_decisions(visit: CurrentVisit) -> ASGIResponse:
    if wanted := (visit.parameter("id") or "").strip():
        return visit.redirect(f"/decisions/{quote(wanted, safe='')}")
    given = visit.request.query_params.multi_items()
    applied = [(name, text) for name, text in given if text and name in _FILTER_NAMES]
    window, found, matches, problem = Window(), None, 0, None
    try:
        window = Window(PAGE_SIZE, visit.parameter("cursor"), _time(visit, "since"), _time(visit, "until"))
        visit.refuse_other_parameters(*_FILTER_NAMES, "id")
        if window.since and window.until and window.since >= window.until:
            raise malformed("`since` must be before `until`.")
        filters, workspace = read_filters(applied), visit.viewer.workspace
        found = await visit.read(search, workspace, filters, window)
        counted = Window(_MAX_COUNTED + 1, None, window.since, window.until)
        matches = len(await visit.read(newest_ids, workspace, filters, counted))
    except GatewayError as error:
        if error.reason is not Reason.MALFORMED:
            raise
        problem = error.message  # shown beside the filters, where it can be corrected
    # Spaces around a value were probably pasted with it, but a caller may have sent them, so that is tried first.
    if not matches and any(text != text.strip() for _, text in applied):
        trimmed = {name: [text.strip() for own, text in applied if own == name] for name, _ in applied}
        return visit.redirect("/decisions", **trimmed)
    return await visit.page(
        "decisions.html",
        400 if problem else 200,
        applied=applied,
        window=window,
        found=found,
        matches=matches,
        max_counted=_MAX_COUNTED,
        problem=problem,
        filter_names=FILTERS,
        choices=_CHOICES,
        schema_names=sorted({name for schema in visit.schemas.values() for name in (schema.name, schema.label)}),
    )


@get(f"{HOME}/decisions/{{decision_id:str}}")
async def show_decision(visit: CurrentVisit, decision_id: FromPath[str]) -> ASGIResponse:
    record = await visit.decision(decision_id)
    shadow = await visit.read(find_shadow, record) if record.variant == "baseline" else None
    asked = await visit.read(find_asked_row, record.workspace, record.handoff.id) if record.handoff else None
    return await visit.page("decision.html", record=record, shadow=shadow, handoff=asked and as_handoff(asked))


@get(f"{HOME}/decisions/{{decision_id:str}}/record")
async def show_record(visit: CurrentVisit, decision_id: FromPath[str]) -> Response[bytes]:
    return Response(msgspec.json.encode(await visit.decision(decision_id)), media_type="application/json")


@get(f"{HOME}/decisions/{{decision_id:str}}/state")
async def show_state(visit: CurrentVisit, decision_id: FromPath[str]) -> Response[bytes]:
    """Apart from the record, so that a reviewer can read all of a long state and not see the answer."""
    state = (await visit.decision(decision_id)).state
    if state is msgspec.UNSET:
        raise GatewayError(Reason.NOT_FOUND, "The state of that decision was not kept.")
    return Response(bytes(state), media_type="text/plain")


def _time(visit: Visit, name: str) -> datetime | None:
    text = visit.parameter(name)
    try:
        return parse_time(text, name).astimezone(UTC) if text else None
    except OverflowError:
        raise malformed(f"`{name}` must be a date or a time in the years 1 to 9999.") from None


HANDLERS = (list_decisions, show_decision, show_record, show_state)

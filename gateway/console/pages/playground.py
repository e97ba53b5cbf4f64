"""Asking a schema, or questions of one's own, through the same pipeline as every other way in."""

import asyncio
import hashlib
import secrets
from typing import NamedTuple

import msgspec
from cachetools import TTLCache
from litestar import get, post
from litestar.response.base import ASGIResponse
from msgspec.structs import replace

from gateway.console.addresses import full_address
from gateway.console.playground_form import Form, candidates
from gateway.console.snippets import snippets
from gateway.console.visit import HOME, CurrentVisit, Visit, form_of
from gateway.domain.errors import ErrorBody, GatewayError
from gateway.domain.question_format import write_questions
from gateway.domain.records import DecisionRecord
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.context import Context
from gateway.pipeline.ledger_entry import ledger_entry
from gateway.workspaces.principal import Caller
from gateway.workspaces.workspace import Workspace

_KEPT_OUTCOMES = 32
_KEPT_SECONDS = 600


class _Outcome(NamedTuple):
    form: Form
    record: DecisionRecord | None = None
    snippets: dict[str, str] | None = None
    problem: ErrorBody | None = None  # why nothing was asked


@get(f"{HOME}/playground")
async def show_form(visit: CurrentVisit) -> ASGIResponse:
    workspace, asked = visit.configured_workspace(), visit.parameter("asked")
    if asked and (earlier := _outcomes(visit).get((visit.viewer.name, workspace.name, asked))):
        return await _page(visit, workspace, await asyncio.shield(earlier), asked=asked)
    form = Form(next((schema.label for schema in workspace.schemas), ""))
    try:
        if wanted := visit.parameter("schema"):
            form = Form(wanted if wanted in candidates(workspace) else workspace.schema(wanted).label)
    except GatewayError as error:
        return await _page(visit, workspace, _Outcome(form, problem=error.body()), status_code=error.reason.status)
    return await _page(visit, workspace, _Outcome(form))


@post(f"{HOME}/playground")
async def ask(visit: CurrentVisit) -> ASGIResponse:
    """A form that is sent again unchanged, by a double click or a reload, gets its first outcome and no second bill."""
    workspace, fields = visit.configured_workspace(), await form_of(visit.request)
    caller, form, outcomes = _caller(visit, workspace), msgspec.convert(fields, Form), _outcomes(visit)
    asked = hashlib.sha256(msgspec.json.encode([fields.get("nonce") or secrets.token_hex(), form])).hexdigest()[:32]
    key = (visit.viewer.name, workspace.name, asked)
    if (outcome := outcomes.get(key)) is None:
        outcome = outcomes[key] = asyncio.create_task(_decide(visit, caller, form))
    return await _page(visit, workspace, await asyncio.shield(outcome), asked=asked)


def _outcomes(visit: Visit) -> TTLCache[tuple[str | None, str, str], asyncio.Task[_Outcome]]:
    """They hold states as they were typed, so they stay in this replica's memory and nowhere else."""
    state = visit.request.app.state
    return state.setdefault("playground_outcomes", TTLCache(_KEPT_OUTCOMES, _KEPT_SECONDS))  # type: ignore[no-any-return]


async def _decide(visit: Visit, caller: Caller, form: Form) -> _Outcome:
    async def read(workspace: Workspace) -> Ask:
        return form.ask(workspace, visit.service.config.limits.questions)

    try:
        form.check()
    except GatewayError as error:
        return _Outcome(form, problem=error.body())
    caller = replace(caller, workspace=form.asked_in(caller.workspace))
    # As an eval, it is never drawn for audit: what people try here is no sample of real traffic.
    arrival = Arrival("console", lambda: caller, read, lambda: Context(purpose="eval"))
    decision = await visit.service.pipeline.decide_detached(arrival)
    # The ledger blanks the names that an error quotes, but this person has just typed them.
    record = replace(ledger_entry(decision, caller).record, error=decision.error and decision.error.body())
    if decision.plan is None:
        return _Outcome(form, record)
    record = replace(record, questions=write_questions(decision.plan.questions))
    if form.schema in candidates(caller.workspace):  # no caller can ask for a candidate
        return _Outcome(form, record)
    path, body = form.api_call(is_router=decision.plan.routing is not None)
    named_workspace = caller.workspace.name if visit.viewer.is_admin and visit.principal.name else None
    return _Outcome(form, record, snippets(full_address(visit.request, path), body, named_workspace))


def _caller(visit: Visit, workspace: Workspace) -> Caller:
    return visit.principal.caller(visit.service.config.workspaces, "decide", workspace.name)


async def _page(
    visit: Visit, workspace: Workspace, outcome: _Outcome, asked: str | None = None, status_code: int = 200
) -> ASGIResponse:
    return await visit.page(
        "playground.html",
        status_code,
        workspace=workspace,
        candidates=candidates(workspace),
        may_decide=_may_decide(visit, workspace),
        nonce=secrets.token_hex(16),
        asked=asked,
        **outcome._asdict(),
    )


def _may_decide(visit: Visit, workspace: Workspace) -> bool:
    try:
        _caller(visit, workspace)
    except GatewayError:
        return False
    return True


HANDLERS = (show_form, ask)
